"""Short float32 vectors that stay in registers, for Numba, which leaves loops this short scalar."""

# mypy: allow-untyped-defs
import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model


class Vector(types.Type):
    """Held in pieces whose lengths are powers of two: LLVM takes any other length apart."""

    def __init__(self, length: int) -> None:
        lengths = [16] * (length // 16) + [bit for bit in (8, 4, 2, 1) if length & bit]
        self.llvm = ir.LiteralStructType([ir.VectorType(ir.FloatType(), n) for n in lengths])
        super().__init__(f"Vector({length})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager, vector):
        super().__init__(manager, vector, vector.llvm)


def _addresses(context, builder, signature, arguments, vector):
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    address = builder.gep(data, [arguments[1]])
    for piece in vector.llvm.elements:
        yield builder.bitcast(address, piece.as_pointer())
        address = builder.gep(address, [cgutils.intp_t(piece.count)])


def _pieces(builder, value):
    return cgutils.unpack_tuple(builder, value)


@intrinsic(prefer_literal=True)
def load(_, array, start, length):
    """`array.flat[start : start + length]`; the length must be a compile-time constant."""
    vector = Vector(length.literal_value)

    def generate(context, builder, signature, arguments):
        addresses = _addresses(context, builder, signature, arguments, vector)
        return cgutils.pack_struct(builder, [builder.load(at, align=4) for at in addresses])

    return vector(array, types.intp, length), generate


@intrinsic
def store(_, array, start, vector):
    """`array.flat[start : start + len(vector)] = vector`."""

    def generate(context, builder, signature, arguments):
        addresses = _addresses(context, builder, signature, arguments, vector)
        for piece, address in zip(_pieces(builder, arguments[2]), addresses, strict=True):
            builder.store(piece, address, align=4)

    return types.void(array, types.intp, vector), generate


@intrinsic
def add_scaled(_, total, scale, vector):
    """`total + scale * vector`."""

    def generate(context, builder, signature, arguments):
        def add(total, piece):
            first = builder.insert_element(piece, arguments[1], cgutils.int32_t(0))
            all_first = ir.VectorType(cgutils.int32_t, piece.type.count)(None)
            scales = builder.shuffle_vector(first, first, all_first)
            product = builder.fmul(scales, piece, flags=["contract"])
            return builder.fadd(total, product, flags=["contract"])

        sums = map(add, _pieces(builder, arguments[0]), _pieces(builder, arguments[2]))
        return cgutils.pack_struct(builder, list(sums))

    return vector(vector, types.float32, vector), generate


@njit
def aligned_empty(size: int) -> np.ndarray:
    """Starts on a cache line: a vector that straddles two is several times slower to update."""
    padded = np.empty(size + 16, np.float32)
    start = 16 - np.intp(padded.ctypes.data) % 64 // 4
    return padded[start : start + size]
