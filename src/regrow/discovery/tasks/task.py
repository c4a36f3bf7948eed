"""What a task is: a stream of (input, target), in subtasks."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Annotated, Self

import numpy as np
from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator

from regrow.core.named import Named
from regrow.core.randomness import generator
from regrow.core.settings import later_field

MAX_SAMPLES = 2**32  # An engine's random draws count steps in 32 bits.
BATCH_SAMPLES, BATCH_SUBTASKS = 2**17, 256  # A batch is at most this much, or one subtask.

Random = Callable[[str], np.random.Generator]  # One run's generator for a purpose.
Samples = Iterator[tuple[np.ndarray, np.ndarray]]


class Task(Named):
    """A stream of samples, in subtasks. Subclass it for one of your own.

    >>> from regrow.discovery import Task, samples
    >>> class Sums(Task):
    ...     def stream(self, random, lengths):
    ...         draws = random("inputs")
    ...         for length in lengths:
    ...             x = draws.normal(size=(length, self.inputs))
    ...             yield x, x.sum(1)
    >>> samples(Sums(inputs=3, subtasks=2, length=1000)).x.shape
    (2000, 3)
    """

    known = {}

    inputs: int = Field(7, ge=1, le=50_000)
    subtasks: int = Field(4000, ge=1, le=10**6)
    length: int = Field(15_000, ge=1, le=10**6)  # Samples in a subtask.
    window: int = Field(1000, ge=1)  # The last samples of a subtask, which give its final error.
    length_spread: float = Field(0, ge=0, lt=1)  # Lengths vary uniformly, by up to this share.
    classes: int | None = later_field(None, ge=2, le=1000)  # If empty, targets are numbers.
    # The deviation of normal noise on a number, or the chance that a label is drawn at random.
    target_noise: float = later_field(0, ge=0)

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if self.window > self.shortest:
            raise ValueError(
                f"window ({self.window}) must be at most the subtask's length ({self.shortest})"
            )
        if self.classes and self.target_noise > 1:
            raise ValueError("for labels, target_noise is a chance: at most 1")
        if self.subtasks * self.longest > MAX_SAMPLES:
            raise ValueError(f"subtasks x length must be at most {MAX_SAMPLES:,}")
        return self

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one input, as a torch model gets it."""
        return (self.inputs,)

    @property
    def shortest(self) -> int:
        return self.length - int(self.length * self.length_spread)

    @property
    def longest(self) -> int:
        return 2 * self.length - self.shortest

    def lengths(self, seed: int, stream: str) -> np.ndarray:
        """Shared by all runs, which engines take in step."""
        random = generator(seed, stream, "lengths")
        return random.integers(self.shortest, self.longest, self.subtasks, endpoint=True)

    def batches(self, lengths: np.ndarray) -> list[np.ndarray]:
        """The lengths, in as many as are drawn and learned at a time."""
        size = min(max(1, BATCH_SAMPLES // self.length), BATCH_SUBTASKS)
        return np.split(lengths, range(size, len(lengths), size))

    @abstractmethod
    def stream(self, random: Random, lengths: np.ndarray) -> Samples:
        """For each subtask's length, its inputs (sample, input) and its targets (sample).

        With `classes`, the targets are labels: 0, 1 and so on.
        """


AnyTask = Annotated[SerializeAsAny[Task], BeforeValidator(Task.parse)]
