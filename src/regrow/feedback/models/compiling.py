"""Kernels that take seconds to compile, and so are kept on disk.

Numba does not notice a change to a callee in another file, so such a kernel calls into none.
"""

from collections.abc import Callable
from typing import Any

from numba import njit


def kernel(*liberties: str) -> Callable[[Any], Any]:
    """A decorator. `liberties` are LLVM's fast-math flags."""

    def compile_(function: Any) -> Any:
        options = {"nogil": True, "error_model": "numpy", "fastmath": set(liberties) or False}
        try:
            return njit(function, cache=True, **options)
        except RuntimeError:  # No folder can be written, as in many a deployment.
            return njit(function, **options)

    return compile_
