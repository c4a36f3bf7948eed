"""Random numbers inside the kernel: hashes of a counter, so they have no state and vectorise."""

import numpy as np
from numba import uint32

from regrow.discovery.compiling import inlined


@inlined
def evenly_spread(counter: int) -> int:
    """Multiples of the golden ratio, in 32 bits."""
    return uint32(uint32(counter) * uint32(0x9E3779B9))


@inlined
def draw_bits(key: int, counter: int) -> int:
    """32 random bits, by the mixing constants of MurmurHash3."""
    bits = uint32(uint32(key) + evenly_spread(counter))
    bits = uint32(uint32(bits ^ (bits >> uint32(16))) * uint32(0x85EBCA6B))
    bits = uint32(uint32(bits ^ (bits >> uint32(13))) * uint32(0xC2B2AE35))
    return uint32(bits ^ (bits >> uint32(16)))


@inlined
def uniform(bits: int) -> np.float32:
    return np.float32(np.int32(bits >> uint32(8))) * np.float32(2**-24)


@inlined
def normal(bits: int) -> float:
    """Box and Muller's transform, in float64 so that C libraries agree after rounding."""
    radius = np.sqrt(-2 * np.log((np.float64(bits) + 1) / 2**32))
    return radius * np.cos(np.float64(draw_bits(bits, 1)) * (2 * np.pi / 2**32))
