"""Vectors, rotations and spatial vectors, as NumPy arrays of objects.

A spatial vector has six numbers, the angular three first (Featherstone, Rigid Body Dynamics Algorithms, chapter 2).
All are in the world's axes, and about one origin near the robot's base.
"""

from typing import Any, NamedTuple

import numpy as np

from paretobot.core.arrays import Array
from paretobot.lanes.functions import cosine, sine, wrap
from paretobot.lanes.values import Number, Value, maximum, sqrt

TINY = 1e-20
"""Keeps the square root of 0 from being divided by."""


def vector(*numbers: Number) -> Array:
    return np.array(numbers, object)


def zeros(*shape: int) -> Array:
    return np.full(shape, 0.0, object)


def identity(size: int = 3) -> Array:
    return np.eye(size).astype(object)


def tidied(numbers: Any) -> Array:
    """With constants rounded, so that a quarter turn's cosine is the 0 that vanishes from formulas."""
    return np.frompyfunc(lambda x: x if isinstance(x, Value) else round(float(x), 13) + 0.0, 1, 1)(numbers)


def cross(a: Array, b: Array) -> Array:
    return vector(a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0])


def length(a: Array) -> Number:
    """Never quite 0."""
    return sqrt(maximum(a @ a, TINY))


def normalised(a: Array) -> Array:
    return a * (1 / length(a))


def symmetric(matrix: Array) -> Array:
    """The upper triangle and its mirror image. Whatever made the lower triangle is then never computed."""
    return np.where(np.tri(len(matrix), dtype=bool), matrix.T, matrix)


def rotation(quaternion: Array) -> Array:
    w, x, y, z = quaternion
    matrix = [
        [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)],
        [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)],
        [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)],
    ]
    return tidied(np.array(matrix, object))


def rotation_about(axis: Array, angle: Number) -> Array:
    """Rodrigues' formula."""
    along, angle = np.outer(axis, axis), wrap(angle)
    across = np.array([cross(unit, axis) for unit in identity()])
    return along + tidied(identity() - along) * cosine(angle) + across * sine(angle)


def quaternion_about(axis: Array, angle: Number) -> Array:
    half = wrap(angle * 0.5)
    return vector(cosine(half), *axis * sine(half))


def quaternion_product(a: Array, b: Array) -> Array:
    return vector(a[0] * b[0] - a[1:] @ b[1:], *(b[1:] * a[0] + a[1:] * b[0] + cross(a[1:], b[1:])))


class Frame(NamedTuple):
    position: Array
    rotation: Array

    def point(self, local: Array) -> Array:
        return self.position + self.rotation @ local


def at_point(motion: Array, point: Array) -> Array:
    """The linear velocity of a point of a body that has this spatial velocity."""
    return motion[3:] + cross(motion[:3], point)


def force_at(force: Array, point: Array) -> Array:
    """The spatial force of a force through a point. Its dot product with a motion is that point's motion along it."""
    return vector(*cross(point, force), *force)


def torque(moment: Array) -> Array:
    """The spatial force of a pure torque."""
    return vector(*moment, *zeros(3))


def motion_cross(velocity: Array, motion: Array) -> Array:
    """How fast a motion vector changes if it is fixed in a body that has this velocity."""
    turn, move = velocity[:3], velocity[3:]
    return vector(*cross(turn, motion[:3]), *(cross(turn, motion[3:]) + cross(move, motion[:3])))


def spatial_inertia(linear: Array, angular: Array, point: Array) -> Array:
    """(6, 6) from the symmetric (3, 3) matrices that resist a point's moving and the turning about it."""
    mixed = np.array([cross(point, column) for column in linear]).T
    turning = np.array([cross(point, row) for row in mixed]) + angular
    return symmetric(np.block([[turning, mixed], [zeros(3, 3), linear]]))
