"""Memory for kernels."""

import math
from typing import Any

import numpy as np

LINE = 64  # Bytes.
TINY = 1e-25  # Kernels set smaller numbers to 0, before they decay into slow denormals.


def aligned_zeros(dtype: Any, *shape: int) -> np.ndarray:
    """Starts on a cache line, so that no vector straddles two."""
    size = int(math.prod(shape)) * np.dtype(dtype).itemsize
    padded = np.zeros(size + LINE, np.uint8)
    start = -padded.ctypes.data % LINE
    return padded[start : start + size].view(dtype).reshape(shape)
