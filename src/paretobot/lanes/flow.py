"""Variables, branches and loops in traced code. The Python inside a branch or a loop runs once, to be written down.

All lanes take the same path, so a branch is skipped only if no lane needs it. What it does must therefore leave the
other lanes exactly as they were, or a robot's score would depend on its neighbours.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from paretobot.lanes.program import current
from paretobot.lanes.values import Index, Kind, Mask, Number, Value, operand, operation, type_name


class Variable:
    """A number, or an array of them, that keeps what is assigned to its `value` inside a branch or a loop.

    A whole number is shared by all lanes, and so is any variable that is made inside `each_lane`.
    """

    def __init__(self, first: Any, kind: Kind = Kind.FLOAT) -> None:
        self._kind, self._shape = kind, np.shape(first)
        self._varying = kind != Kind.INT and not current().one_lane
        self._type = type_name(kind, self._varying)
        self._pointers = [current().local(self._type) for _ in range(np.size(first))]
        self.value = first

    @property
    def value(self) -> Any:
        loads = [current().read(f"load {self._type}, ptr {pointer}", ()) for pointer in self._pointers]
        values = [Value(load, self._kind, self._varying) for load in loads]
        return np.array(values, object).reshape(self._shape) if self._shape else values[0]

    @value.setter
    def value(self, numbers: Any) -> None:
        for pointer, number in zip(self._pointers, np.ravel(numbers), strict=True):
            stored = operand(number, self._kind, self._varying)
            current().act(f"store {self._type} {stored.name}, ptr {pointer}", [stored])


def _lane_bits(mask: Mask) -> Index:
    """The mask as a whole number, in which bit i is lane i."""
    program = current()
    lanes, whole = operand(mask, Kind.BOOL, varying=True), f"i{program.width}"
    bits = program.compute(f"bitcast {type_name(Kind.BOOL, True)} {lanes.name} to {whole}", [lanes])
    return Value(program.compute(f"zext {whole} {bits.name} to i64", [bits]), Kind.INT, varying=False)


def any_lane(mask: Mask) -> Mask:
    """Whether it is set in any lane, which all lanes then share."""
    return _lane_bits(mask) > 0 if isinstance(mask, Value) and mask.varying else mask


def _enter_if(mask: Mask, otherwise: str) -> None:
    condition, inside = operand(any_lane(mask), Kind.BOOL, varying=False), current().new_name("block")
    current().act(f"br i1 {condition.name}, label %{inside}, label %{otherwise}\n{inside}:", [condition])


@contextmanager
def when(mask: Mask) -> Iterator[None]:
    """A block that runs if the mask is set in any lane."""
    if mask is True:
        yield
        return
    program = current()
    after = program.new_name("block")
    _enter_if(mask, after)
    with program.block():
        yield
    program.act(f"br label %{after}\n{after}:")


@contextmanager
def repeat_while(condition: Callable[[], Mask]) -> Iterator[None]:
    """A block that runs again and again while the condition holds in any lane."""
    program = current()
    top, after = program.new_name("block"), program.new_name("block")
    program.act(f"br label %{top}\n{top}:")
    with program.block():
        _enter_if(condition(), after)
        yield
    program.act(f"br label %{top}\n{after}:")


def loop(start: Index, stop: Index, while_any: Variable | None = None) -> Iterator[Index]:
    """Like `range`, for a `for` statement that has no `break` or `continue`. It ends early if `while_any` is clear."""
    index = Variable(start, Kind.INT)
    with repeat_while(lambda: (index.value < stop) & (any_lane(while_any.value) if while_any else True)):
        now = index.value
        yield now
        index.value = now + 1


def each_lane(mask: Mask) -> Iterator[Index]:
    """The lanes in which the mask is set, one at a time: for work that is rare, or that goes its own way in each.

    A lane's own numbers are reached through `Buffer.lane`. Code that has no lanes counts as lane 0.
    """
    program = current()
    if not mask.varying:
        with when(mask):
            yield 0
        return
    remaining = Variable(_lane_bits(mask), Kind.INT)
    program.declare("declare i64 @llvm.cttz.i64(i64, i1)")
    with repeat_while(lambda: remaining.value > 0):
        bits: Number = remaining.value
        program.one_lane = True
        yield operation("call i64 @llvm.cttz.i64(i64 {0}, i1 true)", bits)
        program.one_lane = False
        remaining.value = bits & (bits - 1)
