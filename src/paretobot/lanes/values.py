"""Stand-ins for numbers, whose arithmetic is written down as it is done.

Plain Python numbers mix freely with them, and stay plain. So the zeros and ones of a robot's model vanish from its
code, and one formula serves whether a mass is a constant or differs between lanes. NumPy arrays of objects make
vectors and matrices of either.

A product is fused with a sum here, and never by LLVM, so that every lane width rounds alike.
"""

import math
import operator
import struct
from collections.abc import Callable
from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np

from paretobot.lanes.program import Instruction, current

Number: TypeAlias = Any
"""A Value, or a plain number."""
Mask: TypeAlias = Any
"""A Value that is true or false, or a plain bool."""
Index: TypeAlias = Any
"""A whole number that all lanes share, or a plain int."""


class Kind(IntEnum):
    """Of two operands, the result has the later kind."""

    BOOL = 0
    INT = 1
    FLOAT = 2
    DOUBLE = 3


_SCALARS = {Kind.BOOL: "i1", Kind.INT: "i64", Kind.FLOAT: "float", Kind.DOUBLE: "double"}


def type_name(kind: Kind, varying: bool) -> str:
    return f"<{current().width} x {_SCALARS[kind]}>" if varying else _SCALARS[kind]


class Value:
    """A number for each lane if it is `varying`, and otherwise one that all lanes share."""

    __slots__ = ("factors", "instruction", "kind", "varying")

    def __init__(self, instruction: Instruction, kind: Kind, varying: bool) -> None:
        self.instruction, self.kind, self.varying = instruction, kind, varying
        self.factors: tuple[Number, Number] | None = None
        """Those that it is the product of."""

    def __bool__(self) -> bool:
        raise TypeError("A Value is not known while tracing: use `where` or `when` in place of `if`.")

    def __add__(self, other: Number) -> Number:
        if isinstance(other, np.ndarray):
            return NotImplemented
        if is_zero(other):
            return self
        kind, varying = _common(self, other)
        if kind == Kind.INT:
            return operation("add {T} {0}, {1}", self, other)
        for product, addend in ((self, other), (other, self)):
            if isinstance(product, Value) and product.factors and (product.kind, product.varying) == (kind, varying):
                return intrinsic("fmuladd", *product.factors, addend)
        return operation("fadd {T} {0}, {1}", self, other)

    def __mul__(self, other: Number) -> Number:
        if isinstance(other, np.ndarray):
            return NotImplemented
        if not isinstance(other, Value) and other in (0, 1, -1):
            zero = 0 if self.kind == Kind.INT else 0.0
            return zero if other == 0 else self if other == 1 else -self
        if _common(self, other)[0] == Kind.INT:
            return operation("mul {T} {0}, {1}", self, other)
        # One order for the two factors lets a repeated product be recognised.
        swap = isinstance(other, Value) and other.instruction.name < self.instruction.name
        product = operation("fmul {T} {1}, {0}" if swap else "fmul {T} {0}, {1}", self, other)
        product.factors = self, other
        return product

    def __neg__(self) -> "Value":
        opposite = operation("sub {T} 0, {0}" if self.kind == Kind.INT else "fneg {T} {0}", self)
        opposite.factors = self.factors and (-self.factors[0], self.factors[1])
        return opposite

    def __sub__(self, other: Number) -> Number:
        return self + -other

    def __rsub__(self, other: Number) -> Number:
        return -self + other

    def __truediv__(self, other: Number) -> Number:
        if isinstance(other, np.ndarray):
            return NotImplemented
        return operation("fdiv {T} {0}, {1}", self, other) if isinstance(other, Value) else self * (1 / other)

    def __rtruediv__(self, other: Number) -> Number:
        return 0.0 if other == 0 else operation("fdiv {T} {0}, {1}", other, self)

    def __floordiv__(self, other: Index) -> Index:
        """Of whole numbers that are not negative, as is %."""
        return operation("udiv {T} {0}, {1}", self, other)

    def __mod__(self, other: Index) -> Index:
        return operation("urem {T} {0}, {1}", self, other)

    def __pow__(self, power: int) -> Number:
        return math.prod([self] * power)

    def __abs__(self) -> "Value":
        return intrinsic("fabs", self)

    def __lt__(self, other: Number) -> Mask:
        return _compared("lt", self, other)

    def __le__(self, other: Number) -> Mask:
        return _compared("le", self, other)

    def __gt__(self, other: Number) -> Mask:
        return _compared("gt", self, other)

    def __ge__(self, other: Number) -> Mask:
        return _compared("ge", self, other)

    def __and__(self, other: Mask) -> Mask:
        return operation("and {T} {0}, {1}", self, other) if isinstance(other, Value) else other and self

    def __or__(self, other: Mask) -> Mask:
        return operation("or {T} {0}, {1}", self, other) if isinstance(other, Value) else other or self

    __radd__, __rmul__, __rand__, __ror__ = __add__, __mul__, __and__, __or__


def is_zero(number: Number) -> bool:
    """Whether it is known to be 0 while tracing."""
    return not isinstance(number, Value) and number == 0


def _common(*operands: Number) -> tuple[Kind, bool]:
    """The type of an operation's result. A shared double does not make the lanes' floats any wider."""
    values = [operand for operand in operands if isinstance(operand, Value)]
    varying = [value for value in values if value.varying]
    kind = max((value.kind for value in varying or values), default=Kind.INT)
    if kind == Kind.INT and any(isinstance(operand, float) for operand in operands):
        kind = Kind.FLOAT
    return kind, bool(varying)


def converted(number: Number, kind: Kind) -> Number:
    """As another kind of number. A fraction is dropped."""
    if not isinstance(number, Value) or number.kind == kind:
        return number
    between_floats = "fpext" if kind == Kind.DOUBLE else "fptrunc"
    how = "sitofp" if number.kind == Kind.INT else "fptosi" if kind == Kind.INT else between_floats
    return operation(f"{how} {{T}} {{0}} to {type_name(kind, number.varying)}", number, result=kind)


def operand(number: Number, kind: Kind, varying: bool) -> Instruction:
    """What stands for a number in an instruction of that type."""
    if not isinstance(number, Value):
        if kind <= Kind.INT:
            text = str(bool(number)).lower() if kind == Kind.BOOL else str(int(number))
        else:
            with np.errstate(over="ignore"):
                text = "0x" + struct.pack(">d", np.float32(number) if kind == Kind.FLOAT else number).hex()
        return Instruction(f"splat ({_SCALARS[kind]} {text})" if varying else text, "", (), needed=True)
    instruction = converted(number, kind).instruction
    if number.varying == varying:
        return instruction
    if number.varying:
        raise TypeError("A number that differs between lanes was used where they must share one.")
    program, vector = current(), type_name(kind, True)
    first = program.compute(f"insertelement {vector} poison, {_SCALARS[kind]} {instruction.name}, i32 0", [instruction])
    order = f"<{program.width} x i32> zeroinitializer"
    return program.compute(f"shufflevector {vector} {first.name}, {vector} poison, {order}", [first])


def operation(template: str, *numbers: Number, result: Kind | None = None) -> Value:
    """One LLVM instruction, in which {T} stands for the operands' common type, and {0}, {1} ... for themselves."""
    kind, varying = _common(*numbers)
    operands = [operand(number, kind, varying) for number in numbers]
    text = template.format(*[each.name for each in operands], T=type_name(kind, varying))
    return Value(current().compute(text, operands), kind if result is None else result, varying)


def intrinsic(name: str, *numbers: Number) -> Value:
    """One of LLVM's built-in functions of floating-point numbers."""
    kind, varying = _common(*numbers)
    function = f"@llvm.{name}.{f'v{current().width}' if varying else ''}{'f32' if kind == Kind.FLOAT else 'f64'}"
    typed = type_name(kind, varying)
    current().declare(f"declare {typed} {function}({', '.join([typed] * len(numbers))})")
    return operation(f"call {{T}} {function}({', '.join(f'{{T}} {{{i}}}' for i in range(len(numbers)))})", *numbers)


def _compared(relation: str, left: Number, right: Number) -> Mask:
    """False where either is NaN."""
    if not (isinstance(left, Value) or isinstance(right, Value)):
        return bool(getattr(operator, relation)(left, right))
    whole = _common(left, right)[0] == Kind.INT
    how = "fcmp o" if not whole else "icmp " if relation == "eq" else "icmp s"
    return operation(f"{how}{relation} {{T}} {{0}}, {{1}}", left, right, result=Kind.BOOL)


def equal(left: Number, right: Number) -> Mask:
    return _compared("eq", left, right)


def negated(mask: Mask) -> Mask:
    return operation("xor {T} {0}, {1}", mask, True) if isinstance(mask, Value) else not mask


def where(mask: Mask, yes: Number, no: Number) -> Number:
    """In each lane, `yes` if the mask is set and otherwise `no`. Either may be an array."""
    if isinstance(yes, np.ndarray) or isinstance(no, np.ndarray):
        return np.frompyfunc(lambda one, other: where(mask, one, other), 2, 1)(yes, no)
    if not isinstance(mask, Value):
        return yes if mask else no
    if yes is no or (not isinstance(yes, Value) and not isinstance(no, Value) and yes == no):
        return yes
    kind, varying = _common(yes, no)
    varying = varying or mask.varying
    first, second, typed = operand(yes, kind, varying), operand(no, kind, varying), type_name(kind, varying)
    condition = f"{type_name(Kind.BOOL, mask.varying)} {mask.instruction.name}"
    text = f"select {condition}, {typed} {first.name}, {typed} {second.name}"
    return Value(current().compute(text, [mask.instruction, first, second]), kind, varying)


def minimum(first: Number, second: Number) -> Number:
    """One instruction on x86. A NaN comes through if it is the first operand, as it does in `maximum`."""
    return where(second < first, second, first)


def maximum(first: Number, second: Number) -> Number:
    return where(second > first, second, first)


def _elementary(name: str, plain: Callable[[float], float], number: Number) -> Number:
    return intrinsic(name, number) if isinstance(number, Value) else plain(number)


def sqrt(number: Number) -> Number:
    return _elementary("sqrt", math.sqrt, number)


def rint(number: Number) -> Number:
    """The nearest whole number."""
    return _elementary("rint", np.rint, number)


def floor(number: Number) -> Number:
    return _elementary("floor", np.floor, number)


def shifted_to_exponent(number: Value) -> Value:
    """The float whose sign and exponent are the lowest nine bits of this one."""
    program, floats = current(), type_name(Kind.FLOAT, number.varying)
    ints, places = floats.replace("float", "i32"), "splat (i32 23)" if number.varying else "23"
    bits = program.compute(f"bitcast {floats} {number.instruction.name} to {ints}", [number.instruction])
    shifted = program.compute(f"shl {ints} {bits.name}, {places}", [bits])
    return Value(program.compute(f"bitcast {ints} {shifted.name} to {floats}", [shifted]), Kind.FLOAT, number.varying)
