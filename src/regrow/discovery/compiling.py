"""The few things that the kernel needs from LLVM and that Numba does not offer."""

# mypy: allow-untyped-defs
from collections import namedtuple
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic


def inlined(function: Any) -> Any:
    """Compiles a function into its callers, with literals such as `0.5` in float32.

    Python's literals are float64, and one of them would halve the width of every vector after it.
    """
    code = function.__code__
    constants = tuple(np.float32(c) if isinstance(c, float) else c for c in code.co_consts)
    narrowed = FunctionType(
        code.replace(co_consts=constants),
        function.__globals__,
        argdefs=function.__defaults__,
        closure=function.__closure__,
    )
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
    return njit(forceinline=True, **options)(narrowed)


@intrinsic
def fma(_, factor, other, addend):
    """`factor * other + addend` in float32, rounded once, with the same bits on every CPU."""
    signature = types.float32(types.float32, types.float32, types.float32)
    return signature, lambda context, builder, _, arguments: builder.fma(*arguments)


@intrinsic
def popcount(_, bits):
    return bits(bits), lambda context, builder, _, arguments: builder.ctpop(arguments[0])


@intrinsic
def pointer(_, array):
    """An array's first element. Pointers carry no reference counts or checks into a hot loop."""

    def generate(context, builder, _, arguments):
        return context.make_array(array)(context, builder, arguments[0]).data

    return types.CPointer(array.dtype)(array), generate


@intrinsic
def offset(_, start, count):
    """The pointer `count` elements after `start`."""

    def generate(context, builder, _, arguments):
        return builder.gep(arguments[0], [arguments[1]], inbounds=True)

    return start(start, types.intp), generate


@intrinsic(prefer_literal=True)
def stack(_, kind, size):
    """Uninitialised memory that LLVM knows to overlap nothing else."""

    def generate(context, builder, _, arguments):
        memory = cgutils.alloca_once(builder, context.get_data_type(kind.dtype), size.literal_value)
        memory.align = 64
        return memory

    return types.CPointer(kind.dtype)(kind, size), generate


def unrolled(body: Callable[..., Any], count: int) -> Any:
    """`for index in range(count): total = body(index, total, *arguments)`, written out in full.

    LLVM vectorises only innermost loops, and stops unrolling by itself at a dozen inputs or so.
    """
    compiled = inlined(body)

    @intrinsic
    def fold(_, total, arguments):
        call = _caller(compiled, total(types.intp, total, *arguments))

        def generate(context, builder, _, values):
            so_far, rest = values[0], cgutils.unpack_tuple(builder, values[1])
            for index in range(count):
                so_far = call(context, builder, [cgutils.intp_t(index), so_far, *rest])
            return so_far

        return total(total, arguments), generate

    return fold


def across(lanes: int) -> Callable[[Callable[..., None]], Any]:
    """Decorates `body(lane, *arguments)`, giving a function that runs it for all lanes at once.

    Left to itself, LLVM turns some of these short loops into scalar code, ten times slower.
    """

    def decorate(body):
        compiled = inlined(body)

        @intrinsic
        def loop(_, *arguments):
            call = _caller(compiled, types.void(types.intp, *arguments))

            def generate(context, builder, _, values):
                rest = cgutils.unpack_tuple(builder, values[0])
                with cgutils.for_range(builder, cgutils.intp_t(lanes)) as each:
                    call(context, builder, [each.index, *rest])
                    last_block = builder.block
                _force_vectors(last_block.terminator, lanes)

            return types.void(types.StarArgTuple.from_types(arguments)), generate

        return loop

    return decorate


def _caller(compiled, signature):
    compiled.compile(signature)
    result = compiled.overloads[signature.args]

    def call(context, builder, arguments):
        context.add_linking_libs([result.library])
        # Not `call_internal`, whose early exit for exceptions would stop vectorisation.
        callee = context.declare_function(builder.module, result.fndesc)
        invoke = context.call_conv.call_function
        return invoke(builder, callee, signature.return_type, signature.args, arguments)[1]

    return call


def _force_vectors(loop_branch, width):
    module = loop_branch.module
    hints = [
        module.add_metadata(["llvm.loop.unroll.disable"]),
        module.add_metadata(["llvm.loop.vectorize.enable", cgutils.true_bit]),
        module.add_metadata(["llvm.loop.vectorize.width", cgutils.int32_t(width)]),
    ]
    loop = ir.values.MDValue(module, hints, name=str(len(module.metadata)))
    loop.operands = (loop, *hints)  # LLVM wants a loop's hints to begin with themselves.
    loop_branch.set_metadata("llvm.loop", loop)


def named_rows(names: tuple[str, ...], start: int, lanes: int) -> tuple[Any, Any]:
    """`read(lane)` and `write(lane, values)` for a named tuple whose fields are rows of lanes."""
    row_type = types.NamedUniTuple(types.float32, len(names), namedtuple("Row", names))  # type: ignore[misc]

    def addresses(builder, lane):
        return [builder.gep(lane, [cgutils.intp_t(start + n * lanes)]) for n in range(len(names))]

    @intrinsic
    def read(_, lane):
        def generate(context, builder, _, arguments):
            values = [builder.load(address) for address in addresses(builder, arguments[0])]
            return context.make_tuple(builder, row_type, values)

        return row_type(lane), generate

    @intrinsic
    def write(_, lane, values):
        def generate(context, builder, _, arguments):
            items = cgutils.unpack_tuple(builder, arguments[1])
            targets = addresses(builder, arguments[0])
            for item, kind, address in zip(items, values, targets, strict=True):
                builder.store(context.cast(builder, item, kind, types.float32), address)

        return types.void(lane, values), generate

    return read, write
