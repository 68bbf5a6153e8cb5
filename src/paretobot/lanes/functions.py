"""Elementary functions as polynomials, since the C library's take one number at a time.

Each is within 5e-7 of the true value, and lets a NaN through.
"""

import math

from paretobot.lanes.values import Number, maximum, minimum, rint, shifted_to_exponent, where

_LN2 = math.log(2)
# Adding 1.5 * 2^23 rounds a float32 to a whole number in its lowest bits; 127 is the exponent's bias.
_ROUNDER = 1.5 * 2**23 + 127


def clip(x: Number, low: Number, high: Number) -> Number:
    return minimum(maximum(x, low), high)


def sigmoid(x: Number) -> Number:
    """1 / (1 + exp(-x)), with exp(-x) = 2^k exp(r) for a whole k and |r| <= ln(2) / 2."""
    x = clip(x, -60.0, 60.0)
    rounded = x * (-1 / _LN2) + _ROUNDER
    r = (_ROUNDER - rounded) * _LN2 - x
    square = r * r
    series = (1 + r) + square * ((1 / 2 + r * (1 / 6)) + square * (1 / 24 + r * (1 / 120) + square * (1 / 720)))
    return 1 / (1 + series * shifted_to_exponent(rounded))


def wrap(angle: Number) -> Number:
    """The same direction, in -pi .. pi."""
    return angle - rint(angle * (1 / math.tau)) * math.tau


def quarter_sine(x: Number) -> Number:
    """Taylor's series, for |x| <= pi / 2."""
    s = x * x
    high = 1 / 120 + s * (-1 / 5040) + s * s * (1 / 362880 + s * (-1 / 39916800))
    return x + x * s * (-1 / 6 + s * high)


def sine(angle: Number) -> Number:
    """For an angle in -pi .. pi."""
    mirrored = where(angle < 0, -math.pi, math.pi) - angle
    return quarter_sine(where(abs(angle) > math.pi / 2, mirrored, angle))


def cosine(angle: Number) -> Number:
    """For an angle in -pi .. pi."""
    return quarter_sine(math.pi / 2 - abs(angle))
