"""Memory, as traced code sees it."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from paretobot.core.arrays import Array
from paretobot.lanes.program import ALIGNMENT, Instruction, current
from paretobot.lanes.values import Index, Kind, Number, Value, is_zero, operand, operation, type_name

_KINDS = {"float32": Kind.FLOAT, "float64": Kind.DOUBLE, "int32": Kind.INT, "int64": Kind.INT}


@dataclass(frozen=True)
class Buffer:
    """Numbers in memory, to index like a list. A slice gives, or takes, an array.

    If it is `varying`, each entry is a row that has a number for each lane.
    """

    pointer: Instruction
    dtype: np.dtype[Any]
    varying: bool = False
    stride: int = 1

    @property
    def _type(self) -> str:
        return "i32" if self.dtype == np.int32 else type_name(_KINDS[self.dtype.name], self.varying)

    def at(self, index: Index) -> "Buffer":
        """The part that begins at `index`."""
        if is_zero(index):
            return self
        offset = operand(index * self.stride, Kind.INT, varying=False)
        text = f"getelementptr {self._type}, ptr {self.pointer.name}, i64 {offset.name}"
        return replace(self, pointer=current().compute(text, [self.pointer, offset]))

    def as_rows(self) -> "Buffer":
        """The same memory, as rows of lanes."""
        return replace(self, varying=True)

    def lane(self, lane: Index) -> "Buffer":
        """One lane's numbers."""
        return replace(self, varying=False).column(lane, current().width) if self.varying else self

    def column(self, index: Index, width: int) -> "Buffer":
        """One column, if the memory is a matrix of that width."""
        return replace(self.at(index), stride=width)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return np.array([self[each] for each in range(index.start or 0, index.stop)], object)
        pointer = self.at(index).pointer
        loaded = current().read(f"load {self._type}, ptr {pointer.name}, align 4", [pointer])
        if self.dtype == np.int32:
            loaded = current().compute(f"sext i32 {loaded.name} to i64", [loaded])
        return Value(loaded, _KINDS[self.dtype.name], self.varying)

    def __setitem__(self, index: Any, number: Number) -> None:
        if isinstance(index, slice):
            for place, each in enumerate(np.ravel(number), index.start or 0):
                self[place] = each
            return
        pointer, stored = self.at(index).pointer, operand(number, _KINDS[self.dtype.name], self.varying)
        if self.dtype == np.int32:
            stored = current().compute(f"trunc i64 {stored.name} to i32", [stored])
        current().act(f"store {self._type} {stored.name}, ptr {pointer.name}, align 4", [stored, pointer])


def argument(number: int, dtype: DTypeLike) -> Buffer:
    """What one of the compiled function's three arguments points to."""
    return Buffer(Instruction(f"%argument{number}", "", (), needed=True), np.dtype(dtype))


def shared(count: int, dtype: DTypeLike = np.int64) -> Buffer:
    """Working memory for numbers that all lanes share. It holds finite numbers at first, but no certain ones."""
    return Buffer(current().reserve(count * np.dtype(dtype).itemsize).pointer, np.dtype(dtype))


def rows(count: int) -> Buffer:
    """Working memory for rows of lanes."""
    return shared(count * current().width, np.float32).as_rows()


def constants(numbers: ArrayLike, dtype: DTypeLike) -> Buffer:
    """Numbers that are known while tracing, to be looked up by an index that is not."""
    return Buffer(current().constant(np.asarray(numbers, dtype).tobytes()), np.dtype(dtype))


def gathered(table: Buffer, place: Value, size: int) -> Value:
    """Each lane's own entry of a float32 table. `place` is a float that holds a whole number.

    `size` is a power of two, and not even a NaN reads past that many entries.
    """
    program, floats = current(), type_name(Kind.FLOAT, place.varying)
    ints, last = floats.replace("float", "i32"), f"splat (i32 {size - 1})" if place.varying else size - 1
    index = operation(f"fptosi {{T}} {{0}} to {ints}", place).instruction
    index = program.compute(f"freeze {ints} {index.name}", [index])
    index = program.compute(f"and {ints} {index.name}, {last}", [index])
    where = program.compute(
        f"getelementptr float, ptr {table.pointer.name}, {ints} {index.name}", [table.pointer, index]
    )
    if not place.varying:
        return Value(program.read(f"load float, ptr {where.name}", [where]), Kind.FLOAT, varying=False)
    function = f"@llvm.masked.gather.v{program.width}f32.v{program.width}p0"
    pointers, masks = floats.replace("float", "ptr"), type_name(Kind.BOOL, True)
    program.declare(f"declare {floats} {function}({pointers}, i32, {masks}, {floats})")
    text = f"call {floats} {function}({pointers} {where.name}, i32 4, {masks} splat (i1 true), {floats} poison)"
    return Value(program.read(text, [where]), Kind.FLOAT, varying=True)


def call(address: Index, *buffers: Buffer) -> None:
    """Call the C function at `address`, which takes pointers and returns nothing."""
    function, pointers = operation("inttoptr i64 {0} to ptr", address).instruction, [b.pointer for b in buffers]
    current().act(f"call void {function.name}({', '.join(f'ptr {p.name}' for p in pointers)})", [function, *pointers])


def aligned_zeros(*shape: int) -> Array:
    """A float32 array that starts on a cache line, for compiled code to use as rows."""
    size = math.prod(shape)
    room = np.zeros(size + ALIGNMENT // 4, np.float32)
    skip = -room.__array_interface__["data"][0] % ALIGNMENT // 4
    return room[skip : skip + size].reshape(shape)
