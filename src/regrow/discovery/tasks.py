"""Streams of samples. An input is a vector of bits, held as one integer: its code."""

import math
from abc import abstractmethod
from collections.abc import Callable
from fractions import Fraction
from typing import Annotated, Literal, Self

import numpy as np
from numba import njit
from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator

from regrow.discovery.compiling import popcount
from regrow.named import Named
from regrow.randomness import generator

MAX_SAMPLES = 2**32  # The kernel's random draws count steps in 32 bits.

Random = Callable[[str], np.random.Generator]  # One run's generator for a purpose.
Source = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


class Task(Named):
    inputs: int = Field(7, ge=1, le=64)
    subtasks: int = Field(4000, ge=1, le=10**6)
    length: int = Field(15_000, ge=1, le=10**6)  # Samples in a subtask.
    window: int = Field(1000, ge=1)  # The last samples of a subtask, which give its final error.
    length_spread: float = Field(0, ge=0, lt=1)  # Lengths vary uniformly, by up to this share.

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if self.window > self.shortest:
            raise ValueError(
                f"window ({self.window}) must be at most the subtask's length ({self.shortest})"
            )
        if self.subtasks * self.longest > MAX_SAMPLES:
            raise ValueError(f"subtasks x length must be at most {MAX_SAMPLES:,}")
        return self

    @property
    def shortest(self) -> int:
        return self.length - int(self.length * self.length_spread)

    @property
    def longest(self) -> int:
        return 2 * self.length - self.shortest

    def lengths(self, seed: int, stream: str) -> np.ndarray:
        """Shared by all runs, which the kernel takes in step."""
        random = generator(seed, stream, "lengths")
        return random.integers(self.shortest, self.longest, self.subtasks, endpoint=True)

    @abstractmethod
    def source(self, random: Random) -> Source:
        """A function from the lengths of a run's next subtasks to their codes and targets."""

    def random_codes(self, random: np.random.Generator, count: int) -> np.ndarray:
        mask = np.array(2**self.inputs - 1, np.min_scalar_type(2**self.inputs - 1))
        words = random.bit_generator.random_raw(-(-count * mask.itemsize // 8))
        return words.view(mask.dtype)[:count] & mask


AnyTask = Annotated[SerializeAsAny[Task], BeforeValidator(Task.parse)]


class GCFD(Task):
    """The thesis's task: a sum of threshold units, all of whose weights change each subtask."""

    target_features: int = Field(2, ge=1, le=10_000)
    threshold: float = Field(0.6, ge=0, le=1)  # The share of a unit's bits that must match.

    def source(self, random: Random) -> Source:
        inputs, patterns, signs = random("inputs"), random("patterns"), random("signs")
        needed = math.ceil(Fraction(str(self.threshold)) * self.inputs)  # 0.6 x 25 is just 15.

        def draw(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            shape = len(lengths), self.target_features
            codes = self.random_codes(inputs, lengths.sum())
            units = self.random_codes(patterns, math.prod(shape)).reshape(shape)
            misses = np.full(shape, self.inputs - needed, codes.dtype)
            return codes, sum_units(codes, lengths, units, misses, random_signs(signs, shape))

        return draw


class Linear(Task):
    """Chapter 3's task: the dot product of the input with a vector of -1 and 1."""

    inputs: int = Field(5, ge=1, le=64)
    subtasks: int = Field(1, ge=1, le=10**6)
    length: int = Field(1000, ge=1, le=10**6)
    window: int = Field(1, ge=1)

    def source(self, random: Random) -> Source:
        inputs, patterns = random("inputs"), random("patterns")

        def draw(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            codes = self.random_codes(inputs, lengths.sum())
            positive = self.random_codes(patterns, len(lengths)).repeat(lengths)
            added = np.bitwise_count(codes & positive).astype(np.float32)
            return codes, added - np.bitwise_count(codes & ~positive)

        return draw


class SlowlyChanging(Task):
    """Dohare et al. 2024: the target is fixed, and the slow bits change between subtasks."""

    inputs: int = Field(20, ge=1, le=64)
    subtasks: int = Field(100, ge=1, le=10**6)
    length: int = Field(10_000, ge=1, le=10**6)
    slow_inputs: int = Field(15, ge=1)
    change: Literal["redraw", "flip"] = "redraw"  # All the slow bits, or one of them.
    target_features: int = Field(100, ge=1, le=10_000)
    # The matching bits that a unit needs, if its bias is +1 and if it is -1.
    matches: tuple[int, int] = (14, 17)

    @model_validator(mode="after")
    def _check_counts(self) -> Self:
        if not all(0 <= count <= self.inputs for count in (self.slow_inputs, *self.matches)):
            raise ValueError(f"slow_inputs and matches must be from 0 to inputs ({self.inputs})")
        return self

    def source(self, random: Random) -> Source:
        inputs, target, slow = random("inputs"), random("target"), random("slow")
        units = self.random_codes(target, self.target_features)
        misses = (self.inputs - target.choice(self.matches, len(units))).astype(units.dtype)
        signs, bias = random_signs(target, len(units)), random_signs(target, 1)
        slow_mask = units.dtype.type(2**self.slow_inputs - 1)
        held = self.random_codes(slow, 1)

        def draw(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            nonlocal held
            if self.change == "flip":
                flips = 1 << slow.integers(self.slow_inputs, size=len(lengths)).astype(held.dtype)
                held = held[-1] ^ np.bitwise_xor.accumulate(flips)
            else:
                held = self.random_codes(slow, len(lengths))
            fresh = self.random_codes(inputs, lengths.sum()) & ~slow_mask
            codes = fresh | (held & slow_mask).repeat(lengths)
            total = lengths.sum(keepdims=True)
            return codes, sum_units(codes, total, units[None], misses[None], signs[None]) + bias

        return draw


def random_signs(random: np.random.Generator, shape: int | tuple[int, ...]) -> np.ndarray:
    return np.where(random.random(shape) < 0.5, np.float32(-1), np.float32(1))


@njit(nogil=True)
def sum_units(
    codes: np.ndarray, lengths: np.ndarray, units: np.ndarray, misses: np.ndarray, signs: np.ndarray
) -> np.ndarray:
    """A unit adds its sign when at most `misses` input bits differ from its pattern."""
    targets = np.zeros(len(codes), np.float32)
    start = np.uintp(0)
    for subtask in range(len(lengths)):
        stop = start + np.uintp(lengths[subtask])
        for unit in range(units.shape[1]):
            pattern, allowed, sign = (
                units[subtask, unit],
                misses[subtask, unit],
                signs[subtask, unit],
            )
            for sample in range(start, stop):
                fires = popcount(type(pattern)(codes[sample] ^ pattern)) <= allowed
                targets[sample] += sign if fires else np.float32(0)
        start = stop
    return targets
