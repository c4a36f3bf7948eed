"""Compiles a function that writes vector code, and runs it on arrays."""

from collections.abc import Callable, Hashable
from functools import cache
from threading import Lock
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from regrow.vectors.code import Code, Memory

COMPILING = Lock()  # Or each thread would compile a kernel of its own.


def run(write: Callable[..., None], options: Hashable, **arrays: np.ndarray) -> None:
    """Runs the kernel that `write(code, options, **arrays)` gives. Only first axes may vary."""
    bind(write, options, **arrays)()


def bind(write: Callable[..., None], options: Hashable, **arrays: np.ndarray) -> Callable[[], None]:
    """Likewise, as a call that can be repeated at almost no cost."""
    assert all(each.flags.c_contiguous for each in arrays.values())
    items = tuple((name, np.dtype((each.dtype, each.shape[1:]))) for name, each in arrays.items())
    with COMPILING:
        kernel = _compile(write, options, items)
    table = np.array([(each.ctypes.data, len(each)) for each in arrays.values()], np.int64)
    return lambda _keeps_alive=arrays: kernel(table)  # type: ignore[misc]


@cache
def _compile(write: Callable[..., None], options: Hashable, items: Any) -> Callable[..., None]:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        code, arrays = Code(context, builder), {}
        start = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        table = Memory(code, builder.bitcast(start, cgutils.voidptr_t), np.dtype(np.int64))
        for n, (name, dtype) in enumerate(items):
            address = builder.inttoptr(table[2 * n].llvm, cgutils.voidptr_t)
            arrays[name] = Memory(code, address, dtype, _length=table[2 * n + 1])
        write(code, options, **arrays)

    body = intrinsic(lambda _, table: (types.void(table), generate))
    options_ = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return njit("void(int64[:, ::1])", **options_)(lambda table: body(table))
