"""A task's samples for every run, in batches of whole subtasks."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from regrow.discovery.tasks import Task
from regrow.randomness import generator

BATCH_SAMPLES, BATCH_SUBTASKS = 2**17, 256  # A batch is at most this much, or one subtask.
EXACT_PROBE_BITS, SAMPLED_PROBES = 12, 1024


@dataclass(frozen=True)
class Streams:
    task: Task
    seed: int
    stream: str

    def random(self, run: int, purpose: str) -> np.random.Generator:
        return generator(self.seed, self.stream, run, purpose)

    @cached_property
    def batches(self) -> list[tuple[slice, np.ndarray]]:
        """The subtasks of each batch, and their lengths."""
        lengths = self.task.lengths(self.seed, self.stream)
        size = min(max(1, BATCH_SAMPLES // self.task.length), BATCH_SUBTASKS)
        spans = [slice(first, first + size) for first in range(0, len(lengths), size)]
        return [(span, lengths[span]) for span in spans]

    def samples(self, run: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        draw = self.task.source(partial(self.random, run))
        return (draw(lengths) for _, lengths in self.batches)

    @cached_property
    def probes(self) -> np.ndarray:
        """The inputs over which derivatives are averaged; the first is all zeros."""
        codes = self.task.random_codes(generator(0, "probes"), SAMPLED_PROBES)
        if self.task.inputs <= EXACT_PROBE_BITS:
            return np.arange(2**self.task.inputs, dtype=codes.dtype)
        return np.insert(codes[1:], 0, 0)
