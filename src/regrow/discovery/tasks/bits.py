"""The built-in tasks, whose inputs are bits."""

import math
from abc import abstractmethod
from fractions import Fraction
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from regrow.core.settings import later_field
from regrow.discovery.tasks.task import Random, Samples, Task

MAX_BITS = 64


class BitTask(Task):
    """It can also give each input as one integer, its code, which is far quicker to draw."""

    inputs: int = Field(7, ge=1, le=MAX_BITS)
    classes: None = later_field(None)

    @abstractmethod
    def coded(self, random: Random, batches: list[np.ndarray]) -> Samples:
        """For each batch of subtasks' lengths, their codes and targets."""

    def stream(self, random: Random, lengths: np.ndarray) -> Samples:
        batches = self.batches(lengths)
        for batch, (codes, targets) in zip(batches, self.coded(random, batches), strict=True):
            parts = (np.split(each, batch.cumsum()[:-1]) for each in (self.bits(codes), targets))
            yield from zip(*parts, strict=True)

    @property
    def code_type(self) -> np.dtype:
        return np.min_scalar_type(2**self.inputs - 1)

    def bits(self, codes: np.ndarray) -> np.ndarray:
        return np.unpackbits(codes[:, None].view(np.uint8), 1, self.inputs, bitorder="little")

    def random_codes(self, random: np.random.Generator, count: int) -> np.ndarray:
        words = random.bit_generator.random_raw(-(-count * self.code_type.itemsize // 8))
        return words.view(self.code_type)[:count] & (2**self.inputs - 1)


class GCFD(BitTask):
    """Rahman's task: a sum of threshold units, all of whose weights change each subtask."""

    target_features: int = Field(2, ge=1, le=10_000)
    threshold: float = Field(0.6, ge=0, le=1)  # The share of a unit's bits that must match.
    # The share of a subtask over which the last target fades into the new one.
    fade: float = later_field(0, ge=0, le=1)

    def coded(self, random: Random, batches: list[np.ndarray]) -> Samples:
        inputs, patterns, signs = random("inputs"), random("patterns"), random("signs")
        needed = math.ceil(Fraction(str(self.threshold)) * self.inputs)  # 0.6 x 25 is just 15.
        last: tuple[Any, Any] = 0, 0  # The first target fades in from 0.
        for lengths in batches:
            shape = len(lengths), self.target_features
            codes = self.random_codes(inputs, lengths.sum())
            units = self.random_codes(patterns, math.prod(shape)).reshape(shape)
            misses = np.full(shape, self.inputs - needed, codes.dtype)
            weights = random_signs(signs, shape)
            targets = sum_units(codes, lengths, units, misses, weights)
            if self.fade:
                old_units, old_weights = np.roll(units, 1, 0), np.roll(weights, 1, 0)
                (old_units[0], old_weights[0]), last = last, (units[-1], weights[-1])
                old = sum_units(codes, lengths, old_units, misses, old_weights)
                left = np.concatenate([1 - np.arange(n) / (self.fade * n) for n in lengths])
                targets += left.clip(0).astype(np.float32) * (old - targets)
            yield codes, targets


class Linear(BitTask):
    """The dot product of the input with a vector of -1 and 1."""

    inputs: int = Field(5, ge=1, le=MAX_BITS)
    subtasks: int = Field(1, ge=1, le=10**6)
    length: int = Field(1000, ge=1, le=10**6)
    window: int = Field(1, ge=1)

    def coded(self, random: Random, batches: list[np.ndarray]) -> Samples:
        inputs, patterns = random("inputs"), random("patterns")
        for lengths in batches:
            codes = self.random_codes(inputs, lengths.sum())
            positive = self.random_codes(patterns, len(lengths)).repeat(lengths)
            added = np.bitwise_count(codes & positive).astype(np.float32)
            yield codes, added - np.bitwise_count(codes & ~positive)


class SlowlyChanging(BitTask):
    """Dohare et al. 2024: the target is fixed, and the slow bits change between subtasks."""

    inputs: int = Field(20, ge=1, le=MAX_BITS)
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

    def coded(self, random: Random, batches: list[np.ndarray]) -> Samples:
        inputs, target, slow = random("inputs"), random("target"), random("slow")
        units = self.random_codes(target, self.target_features)
        misses = (self.inputs - target.choice(self.matches, len(units))).astype(units.dtype)
        signs, bias = random_signs(target, len(units)), random_signs(target, 1)
        slow_mask = units.dtype.type(2**self.slow_inputs - 1)
        held = self.random_codes(slow, 1)
        for lengths in batches:
            if self.change == "flip":
                flips = 1 << slow.integers(self.slow_inputs, size=len(lengths)).astype(held.dtype)
                held = held[-1] ^ np.bitwise_xor.accumulate(flips)
            else:
                held = self.random_codes(slow, len(lengths))
            fresh = self.random_codes(inputs, lengths.sum()) & ~slow_mask
            codes = fresh | (held & slow_mask).repeat(lengths)
            total = lengths.sum(keepdims=True)
            yield codes, sum_units(codes, total, units[None], misses[None], signs[None]) + bias


def random_signs(random: np.random.Generator, shape: int | tuple[int, ...]) -> np.ndarray:
    return np.where(random.random(shape) < 0.5, np.float32(-1), np.float32(1))


def sum_units(*arrays: np.ndarray) -> np.ndarray:
    from regrow.discovery.tasks import loops  # Late: reading a config needs no Numba.

    return loops.sum_units(*arrays)
