"""Conditions such as `upright >= 0.8`, for constraints and for picking. They are parsed, never run as code."""

import math
import operator
import re
from typing import Any, NamedTuple

import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.errors import ParetobotError

_TESTS = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
}
_SIGN = re.compile(r"[<>=!]+")
_JOINT = re.compile(r",|&&?|\sand\s", re.IGNORECASE)
_MAX_LENGTH = 2000
# What a value that is not a number falls short by.
_HOPELESS = 1e12


class Condition(NamedTuple):
    name: str
    sign: str
    bound: float | str

    @classmethod
    def parse(cls, text: str) -> "Condition":
        """`NAME SIGN VALUE`, or `NAME` or `not NAME` for something true or false."""
        signs = _SIGN.findall(text)
        if not signs and text.strip():
            negated = text.strip().lower().startswith("not ")
            return cls(text.strip()[4 * negated :].strip(), "==" if negated else "!=", 0.0)
        name, _, value = (part.strip() for part in text.partition(signs[0] if signs else "="))
        sign = {"=": "=="}.get(signs[0], signs[0]) if len(signs) == 1 else ""
        if not (name and value and sign in _TESTS):
            raise ParetobotError(f"Cannot read the condition {text[:80]!r}. Write it like: avoid >= 0.4")
        return cls(name, sign, _value(value))

    def __str__(self) -> str:
        if self.bound == 0 and self.sign in ("==", "!="):
            return self.name if self.sign == "!=" else f"not {self.name}"
        return f"{self.name} {self.sign} {self.bound}"

    def shortfall(self, values: Array) -> Array:
        """0 where it holds, and otherwise how far off the value is, in its own unit; 1 for other text."""
        if values.dtype.kind in "OU":
            if self.sign not in ("==", "!="):
                raise ParetobotError(f"{self.name} is text, which only == and != compare.")
            return np.array([not _TESTS[self.sign](_value(str(value)), self.bound) for value in values], float)
        if isinstance(self.bound, str):
            raise ParetobotError(f"{self.name} must be compared with a number, true or false; got {self.bound[:80]!r}.")
        values = values.astype(float)
        gap = np.ones(len(values)) if self.sign == "!=" else np.clip(np.abs(values - self.bound), 1e-12, _HOPELESS)
        return np.where(np.isnan(values), _HOPELESS, np.where(_TESTS[self.sign](values, self.bound), 0, gap))

    @property
    def scale(self) -> float:
        """What a shortfall is a share of."""
        return abs(float(self.bound)) or 1

    def excess(self, values: Array) -> Array:
        """As `shortfall`, but below 0 by the room that a value has to spare under an upper or over a lower bound."""
        short = self.shortfall(values)
        return short if self.sign in ("==", "!=") else np.where(short > 0, short, -np.abs(values - float(self.bound)))


def _value(text: str) -> Any:
    try:
        number = float({"true": "1", "false": "0"}.get(text.lower(), text))
    except ValueError:
        return text.strip("\"'")
    return number if math.isfinite(number) else text


def parse_conditions(text: str) -> list[Condition]:
    """Several, joined by commas or `and`."""
    if len(text) > _MAX_LENGTH:
        raise ParetobotError(f"The conditions are longer than the limit of {_MAX_LENGTH} characters.")
    return [Condition.parse(part) for part in _JOINT.split(text)]
