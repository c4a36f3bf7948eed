"""A task's samples for every run, in batches of whole subtasks."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from regrow.core.randomness import generator
from regrow.discovery.tasks.bits import BitTask
from regrow.discovery.tasks.task import Samples, Task

EXACT_PROBE_BITS, SAMPLED_PROBES = 12, 1024


@dataclass(frozen=True)
class Streams:
    task: Task
    seed: int
    stream: str

    def random(self, run: int, purpose: str) -> np.random.Generator:
        return generator(self.seed, self.stream, run, purpose)

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.task.lengths(self.seed, self.stream)

    @cached_property
    def batches(self) -> list[np.ndarray]:
        return self.task.batches(self.lengths)

    @property
    def bit_task(self) -> BitTask | None:
        """The task, if its codes say all there is: a subclass may have changed its stream."""
        task = self.task
        return task if isinstance(task, BitTask) and type(task).stream is BitTask.stream else None

    def samples(self, run: int, as_codes: bool = False) -> Samples:
        if as_codes and self.bit_task:
            yield from self.bit_task.coded(partial(self.random, run), self.batches)
            return
        subtasks = iter(self.task.stream(partial(self.random, run), self.lengths))
        for lengths in self.batches:
            checked = [self._checked(length, *next(subtasks, ((), ()))) for length in lengths]
            x, y = map(np.concatenate, zip(*checked, strict=True))
            yield x, y

    def _checked(self, length: int, *samples: np.ndarray | tuple[()]) -> list[np.ndarray]:
        name, arrays = type(self.task).__name__, list(map(np.asarray, samples))
        found, wanted = (
            [each.shape for each in arrays],
            [(int(length), self.task.inputs), (int(length),)],
        )
        if found != wanted:
            raise ValueError(f"{name}.stream gave a subtask the shapes {found}, not {wanted}")
        if not all(np.isfinite(each).all() for each in arrays):
            raise ValueError(f"{name}.stream gave NaN or infinity")
        return arrays

    @cached_property
    def probes(self) -> np.ndarray:
        """The inputs over which derivatives are averaged; the first is all zeros."""
        if not (task := self.bit_task):
            others = next(Streams(self.task, 0, "probes").samples(0))[0][: SAMPLED_PROBES - 1]
        elif task.inputs <= EXACT_PROBE_BITS:
            others = task.bits(np.arange(1, 2**task.inputs, dtype=task.code_type))
        else:
            others = task.bits(task.random_codes(generator(0, "probes"), SAMPLED_PROBES)[1:])
        return np.insert(others, 0, 0, axis=0)
