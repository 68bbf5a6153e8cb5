"""Lists of records, so that one loop can serve many shapes or contacts where unrolled code would be slow to compile.

A record is a NamedTuple of numbers, arrays and other records. A number that is the same constant in every record of
a list is never loaded: it stays a constant, and vanishes from the arithmetic if it can.
"""

from collections.abc import Iterator, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from paretobot.lanes.flow import Variable, loop
from paretobot.lanes.memory import Buffer, constants, rows
from paretobot.lanes.program import current
from paretobot.lanes.values import Index, Kind, Number, Value

R = TypeVar("R")


def leaves(record: Any) -> list[Number]:
    """All of its numbers, in order."""
    if isinstance(record, np.ndarray):
        return record.ravel().tolist()
    return [leaf for field in record for leaf in leaves(field)] if isinstance(record, tuple) else [record]


def rebuilt(like: Any, numbers: Iterator[Number]) -> Any:
    """A record with the form of `like`, which holds those numbers."""
    if isinstance(like, np.ndarray):
        return np.array([next(numbers) for _ in range(like.size)], object).reshape(like.shape)
    return type(like)(*(rebuilt(field, numbers) for field in like)) if isinstance(like, tuple) else next(numbers)


def _is_whole(number: Number) -> bool:
    return number.kind == Kind.INT if isinstance(number, Value) else isinstance(number, int | np.integer)


def _same_constant(first: Number, second: Number) -> bool:
    return not (isinstance(first, Value) or isinstance(second, Value)) and first == second


class Table(Generic[R]):
    """Records that are all at hand while tracing, to be looked up by an index that is not."""

    def __init__(self, records: Sequence[R]) -> None:
        self._like, self._count = records[0] if records else None, len(records)
        self._columns = [self._stored(column) for column in zip(*map(leaves, records), strict=True)]

    @staticmethod
    def _stored(column: Sequence[Number]) -> Number | Buffer:
        if all(_same_constant(column[0], number) for number in column):
            return column[0]
        if not any(isinstance(number, Value) for number in column):
            return constants(column, np.int32 if all(map(_is_whole, column)) else np.float32)
        buffer = rows(len(column))
        buffer[:] = column
        return buffer

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Index) -> R:
        return rebuilt(self._like, (c[index] if isinstance(c, Buffer) else c for c in self._columns))

    def of_lane(self, lane: Index, index: Index) -> R:
        """The record as one lane has it."""
        return rebuilt(self._like, (c.lane(lane)[index] if isinstance(c, Buffer) else c for c in self._columns))


class Records(Generic[R]):
    """A list that traced code fills, and whose length all lanes share.

    Every `append` must be traced before the list is first read.
    """

    def __init__(self) -> None:
        self._length, self._reservation = Variable(0, Kind.INT), current().reserve(0)
        self._rows = Buffer(self._reservation.pointer, np.dtype(np.float32)).as_rows()
        self._notes, self._note_rows = self._rows, 0
        self.capacity = 0
        self.example: Any = None
        """The last record that was appended, for its form."""
        self._columns: list[Number] = []
        """For each of a record's numbers, the constant that all records have there, or else a Value."""

    def append(self, record: R, times: int = 1) -> None:
        """`times` is the most that this line can run between two reads, if it stands in a loop."""
        numbers = leaves(record)
        pairs = zip(self._columns or numbers, numbers, strict=True)
        self.example, self._columns = record, [old if _same_constant(old, new) else _unknown(new) for old, new in pairs]
        self.capacity += times
        self._reservation.size = 4 * current().width * self.capacity * len(numbers)
        for cell, number in zip(self._cells(self._length.value), numbers, strict=True):
            cell[0] = number
        self._length.value += 1

    def reserve_notes(self, count: int) -> None:
        """Give each record that many more rows, for its readers' own use."""
        self._notes, self._note_rows = rows(count * self.capacity), count

    @property
    def length(self) -> Index:
        return self._length.value

    def __iter__(self) -> Iterator[tuple[R, Buffer]]:
        """A loop over each record and its notes."""
        for index in loop(0, self.length) if self.capacity else ():
            pairs = zip(self._cells(index), self._columns, strict=True)
            numbers = (cell[0] if isinstance(known, Value) else known for cell, known in pairs)
            yield rebuilt(self.example, numbers), self._notes.at(index * self._note_rows)

    def _cells(self, index: Index) -> Iterator[Buffer]:
        """Each number has a row. A whole number, which all lanes share, uses only the start of it."""
        for column, known in enumerate(self._columns):
            row = self._rows.at(index * len(self._columns)).at(column)
            yield Buffer(row.pointer, np.dtype(np.int32)) if _is_whole(known) else row


def _unknown(number: Number) -> Value:
    """Marks a column that must be loaded, and says whether it holds whole numbers."""
    return Value(current().read("poison", ()), Kind.INT if _is_whole(number) else Kind.FLOAT, varying=False)
