"""Targets that are sums of threshold units, on inputs that are codes."""

from typing import Any

import numpy as np
from numba import njit
from numba.extending import intrinsic


@intrinsic
def popcount(_: Any, bits: Any) -> Any:
    return bits(bits), lambda context, builder, _, arguments: builder.ctpop(arguments[0])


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
            pattern, allowed = units[subtask, unit], misses[subtask, unit]
            sign = signs[subtask, unit]
            for sample in range(start, stop):
                fires = popcount(type(pattern)(codes[sample] ^ pattern)) <= allowed
                targets[sample] += sign if fires else np.float32(0)
        start = stop
    return targets
