"""Vector code, written as Python and compiled by Numba.

A function that is given to `compiling.run` is called once. Each operation on a `Value` adds an
instruction to the kernel, and so do `code.loop` and `code.when`. Python's own `for` and `if` take
effect at once: they unroll a loop, or leave a part out.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype
from numba.core import cgutils
from numpy.lib.mixins import NDArrayOperatorsMixin

from regrow.vectors import functions

SIGNS = dict(less="<", less_equal="<=", greater=">", greater_equal=">=", equal="==", not_equal="!=")
ON_FLOATS = dict(add="fadd", subtract="fsub", multiply="fmul", divide="fdiv", negative="fneg")
ON_INTEGERS = {
    **dict(add="add", subtract="sub", multiply="mul", negative="neg", right_shift="lshr"),
    **dict(left_shift="shl"),
    **dict(bitwise_and="and_", bitwise_or="or_", bitwise_xor="xor", logical_not="not_"),
    **dict(logical_and="and_", logical_or="or_", logical_xor="xor"),
}
INTRINSICS = {"absolute": "fabs"} | {
    name: name for name in ("fma", "sqrt", "floor", "ceil", "trunc")
}


class Value(NDArrayOperatorsMixin):
    """One number, or one for each lane. Integers wrap around, and compare as signed."""

    def __init__(self, code: "Code", llvm: Any, dtype: Any) -> None:
        self.code, self.llvm, self.dtype = code, llvm, np.dtype(dtype)
        self.width = getattr(llvm.type, "count", None)

    def __array_ufunc__(self, ufunc: Any, *operands: Any, **_: Any) -> "Value":
        return self.code.apply(ufunc.__name__, *operands[1:])

    def __getitem__(self, lane: Any) -> "Value":
        index = self.code.value(lane, np.int64).llvm
        return Value(self.code, self.code.builder.extract_element(self.llvm, index), self.dtype)

    def astype(self, dtype: Any) -> "Value":
        old, new = self.dtype, np.dtype(dtype)
        is_wider = new.itemsize > old.itemsize
        if old.kind == "f":
            return self._cast(
                "fptosi" if new.kind != "f" else "fpext" if is_wider else "fptrunc", new
            )
        if new.kind == "f":
            return self._cast("sitofp" if old.kind == "i" else "uitofp", new)
        return self._cast("zext" if is_wider else "trunc", new)

    def view(self, dtype: Any) -> "Value":
        return self._cast("bitcast", dtype)

    def _cast(self, how: str, dtype: Any) -> "Value":
        cast = getattr(self.code.builder, how)(self.llvm, self.code.type(dtype, self.width))
        return Value(self.code, cast, dtype)

    def bits(self) -> "Value":
        """Of conditions: one bit for each lane."""
        packed = self.code.builder.bitcast(self.llvm, ir.IntType(self.width))
        return Value(self.code, self.code.builder.zext(packed, cgutils.int32_t), np.uint32)

    def any(self) -> "Value":
        return self.bits() != 0

    def ones(self) -> "Value":
        """Of an integer: how many of its bits are set."""
        return Value(self.code, self.code.builder.ctpop(self.llvm), self.dtype)

    def pick(self, lanes: Sequence[int], after: "Value | None" = None) -> "Value":
        """Lanes past its own are those of `after`."""
        places = ir.VectorType(cgutils.int32_t, len(lanes))(list(lanes))
        picked = self.code.builder.shuffle_vector(self.llvm, (after or self).llvm, places)
        return Value(self.code, picked, self.dtype)

    def fold(self, join: Callable[[Any, Any], Any]) -> "Value":
        """Joins the lanes into one number, as a fixed tree, which has the same bits on any CPU."""
        if not (half := (self.width or 0) // 2):
            return self[0]
        return join(self.pick(range(half)), self.pick(range(half, 2 * half))).fold(join)


class Memory:
    """A NumPy array or record, indexed likewise. Its last axis is read and written as the lanes."""

    def __init__(self, code: "Code", address: Any, dtype: np.dtype, **more: Any) -> None:
        vars(self).update(_code=code, _address=address, _dtype=dtype, _lanes=None)
        vars(self).update(more)

    def _part(self, key: Any) -> "Memory":
        dtype, start = self._dtype.fields[key] if isinstance(key, str) else (self._dtype, None)
        offset = self._code.value(key * dtype.itemsize if start is None else start, np.int64)
        address = self._code.builder.gep(self._address, [offset.llvm], inbounds=True)
        return Memory(self._code, address, dtype, _lanes=self._lanes)

    def _pointer(self) -> Any:
        code, base, address = self._code, self._dtype.base, self._address
        if self._lanes:
            address = code.numbers(self, self._lanes[0])._address
        return code.builder.bitcast(address, code.type(base, self._width()).as_pointer())

    def _width(self) -> int | None:
        return self._lanes[1] if self._lanes else next(iter(self._dtype.shape), None)

    def __getitem__(self, key: Any) -> Any:
        part = self._part(key.start if isinstance(key, slice) else key)
        dtype = part._dtype
        if isinstance(key, slice) or dtype.names is not None:
            return part
        if dtype.ndim > 1:
            row = np.dtype((dtype.base, dtype.shape[1:]))
            return Memory(self._code, part._address, row, _lanes=self._lanes)
        return Value(self._code, self._code.builder.load(part._pointer(), align=1), dtype.base)

    def __setitem__(self, key: Any, value: Any) -> None:
        part = self._part(key)
        stored = self._code.value(value, part._dtype.base, part._width())
        llvm = stored.llvm
        if isinstance(llvm, ir.SelectInstr) and stored.width and stored.dtype.kind == "f":
            # Or LLVM may make it a masked store, which takes AMD's chips twenty times as long.
            llvm = self._code.intrinsic("arithmetic.fence", stored).llvm
        self._code.builder.store(llvm, part._pointer(), align=1)

    def names(self) -> tuple[str, ...]:
        return self._dtype.names or ()

    def update(self, names: Sequence[str], values: Sequence[Any]) -> None:
        for name, value in zip(names, values, strict=True):
            self[name] = value

    def __getattr__(self, field: str) -> Any:
        return self[field]

    def __setattr__(self, field: str, value: Any) -> None:
        self[field] = value


class Code:
    """The kernel that is being written."""

    def __init__(self, context: Any, builder: ir.IRBuilder) -> None:
        self.context, self.builder = context, builder

    def type(self, dtype: Any, width: int | None = None) -> Any:
        one = self.context.get_value_type(from_dtype(np.dtype(dtype)))
        return ir.VectorType(one, width) if width else one

    def value(self, given: Any, dtype: Any, width: int | None = None) -> Value:
        """Takes a Python number too. A narrower value is repeated to fill `width` lanes."""
        if not isinstance(given, Value):
            number = np.array(given).astype(dtype).tolist()
            return Value(self, self.type(dtype, width)(number), dtype)
        assert given.dtype == dtype, "a conversion must be asked for"
        if (width or 0) <= (given.width or 0):
            return given
        vector = given if given.width else self.stack([given])
        return vector.pick(np.resize(range(given.width or 1), width or 1).tolist())

    def join(self, vectors: list[Value]) -> Value:
        """End to end. They are equally wide, and their count is a power of two."""
        if not (half := len(vectors) // 2):
            return vectors[0]
        first, second = self.join(vectors[:half]), self.join(vectors[half:])
        return first.pick(range(2 * (first.width or 0)), second)

    def stack(self, numbers: list[Value]) -> Value:
        vector = self.type(numbers[0].dtype, len(numbers))(ir.Undefined)
        for lane, number in enumerate(numbers):
            vector = self.builder.insert_element(vector, number.llvm, cgutils.int32_t(lane))
        return Value(self, vector, numbers[0].dtype)

    def transposed(self, vectors: list[Value]) -> list[Value]:
        """Of a square. Swaps each bit of a number's lane with that of its vector's place."""
        side, vectors = len(vectors), list(vectors)
        for power, low in product(range(side.bit_length() - 1), range(side)):
            if not low & (bit := 1 << power):
                one, other = vectors[low], vectors[low + bit]
                lanes = [side + n - bit if n & bit else n for n in range(side)]
                vectors[low] = one.pick(lanes, other)
                vectors[low + bit] = one.pick([lane + bit for lane in lanes], other)
        return vectors

    def apply(self, operation: str, *operands: Any) -> Value:
        """By the name of NumPy's function. Python's numbers take the type of their company."""
        width = max((each.width or 0 for each in operands if isinstance(each, Value)), default=0)
        numbers = operands[operation == "where" :]
        dtype = next((each.dtype for each in numbers if isinstance(each, Value)), np.dtype("f4"))
        values, builder = [self.value(each, dtype, width) for each in numbers], self.builder
        llvm, instructions = (
            [v.llvm for v in values],
            ON_FLOATS if dtype.kind == "f" else ON_INTEGERS,
        )
        if operation == "where":
            condition = self.value(operands[0], bool, operands[0].width and width)
            return Value(self, builder.select(condition.llvm, *llvm), dtype)
        if operation in SIGNS:
            on_floats = builder.fcmp_unordered if operation == "not_equal" else builder.fcmp_ordered
            compare = on_floats if dtype.kind == "f" else builder.icmp_signed
            return Value(self, compare(SIGNS[operation], *llvm), bool)
        if operation in instructions:
            return Value(self, getattr(builder, instructions[operation])(*llvm), dtype)
        if operation in INTRINSICS:
            return self.intrinsic(INTRINSICS[operation], *values)
        if operation in functions.OWN and dtype == np.float32:
            return functions.OWN[operation](self.apply, *values)
        # The rest are the C library's, one lane at a time.
        ufunc = getattr(np if hasattr(np, operation) else math, operation)
        one = (lambda a: ufunc(a)) if len(values) == 1 else (lambda a, b: ufunc(a, b))
        if not width:
            return self.call(one, dtype, *values)
        return self.stack([self.call(one, dtype, *(v[n] for v in values)) for n in range(width)])

    def intrinsic(self, name: str, *floats: Value) -> Value:
        first, llvm = floats[0], [each.llvm for each in floats]
        name = f"llvm.{name}.{f'v{first.width}' * bool(first.width)}f{8 * first.dtype.itemsize}"
        signature = ir.FunctionType(first.llvm.type, [each.type for each in llvm])
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return Value(self, self.builder.call(function, llvm), first.dtype)

    def call(self, function: Callable[..., Any], dtype: Any, *numbers: Value) -> Value:
        """Calls a function of single numbers, which Numba compiles."""
        signature = from_dtype(np.dtype(dtype))(*(from_dtype(each.dtype) for each in numbers))
        arguments = [each.llvm for each in numbers]
        result = self.context.compile_internal(self.builder, function, signature, arguments)
        return Value(self, result, dtype)

    def loop(self, start: Any, stop: Any) -> Iterator[Value]:
        start, stop = (self.value(each, np.int64).llvm for each in (start, stop))
        with cgutils.for_range(self.builder, stop, start) as loop:
            yield Value(self, loop.index, np.int64)

    @contextmanager
    def repeat_while(self, condition: Callable[[], Value]) -> Iterator[None]:
        test = self.builder.append_basic_block()
        self.builder.branch(test)
        self.builder.position_at_end(test)
        with self.when(condition()):
            yield
            self.builder.branch(test)

    def lanes_of(self, condition: Value) -> Iterator[Value]:
        """A loop over the lanes in which it holds."""
        builder = self.builder
        left = cgutils.alloca_once_value(builder, condition.bits().llvm)
        with self.repeat_while(lambda: Value(self, builder.load(left), np.uint32) != 0):
            bits = Value(self, builder.load(left), np.uint32)
            builder.store((bits & (bits - 1)).llvm, left)
            yield Value(self, builder.cttz(bits.llvm, cgutils.true_bit), np.uint32).astype(np.int64)

    def some_lanes(self, record: Memory, first: Any, width: int | None = None) -> Memory:
        """Of each of its fields. With no width, the one lane is read as a single number."""
        first = first + record._lanes[0] if record._lanes else first
        return Memory(self, record._address, record._dtype, _lanes=(first, width))

    def numbers(self, array: Memory, start: Any = 0, width: int | None = None) -> Memory:
        """The same memory from its number `start` on: as single numbers, or as vectors."""
        base = array._dtype.base
        address = Memory(self, array._address, base)[start:]._address
        return Memory(self, address, np.dtype((base, (width,) if width else ())))

    def variable(self, first: Any, dtype: Any = np.float32, width: int | None = None) -> Memory:
        """A register, whose `value` a loop can change."""
        record = np.dtype([("value", dtype, (width,) if width else ())])
        room = cgutils.alloca_once(self.builder, self.type(dtype, width))
        variable = Memory(self, self.builder.bitcast(room, cgutils.voidptr_t), record)
        variable.value = first
        return variable

    def registers(self, count: int, width: int) -> Memory:
        """Vectors, to be indexed by Python's numbers."""
        room = cgutils.alloca_once(self.builder, ir.ArrayType(self.type("f4", width), count))
        return Memory(
            self, self.builder.bitcast(room, cgutils.voidptr_t), np.dtype(("f4", (width,)))
        )

    def prefetch(self, array: Memory) -> None:
        """Asks for the cache line at its start."""
        arguments = [array._address, *map(cgutils.int32_t, (0, 3, 1))]  # To read, keep, as data.
        signature = ir.FunctionType(ir.VoidType(), [each.type for each in arguments])
        function = cgutils.get_or_insert_function(
            self.builder.module, signature, "llvm.prefetch.p0"
        )
        self.builder.call(function, arguments)

    def when(self, condition: Value, likely: bool | None = None) -> Any:
        return self.builder.if_then(condition.llvm, likely)

    def length(self, array: Memory) -> Value:
        return array._length

    @contextmanager
    def in_registers(self, array: Memory) -> Iterator[Memory]:
        """The array's one record, where LLVM can see that nothing else writes to it."""
        size = cgutils.intp_t(array._dtype.itemsize)
        copy = cgutils.alloca_once(self.builder, cgutils.int8_t, size)
        copy.align = 64
        cgutils.raw_memcpy(self.builder, copy, array._address, size, 1)
        yield Memory(self, copy, array._dtype)
        cgutils.raw_memcpy(self.builder, array._address, copy, size, 1)
