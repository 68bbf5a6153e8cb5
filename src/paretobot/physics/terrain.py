"""Ground that is not level: a square of heights that repeats for ever, in the triangles of a MuJoCo height field."""

from typing import Any, NamedTuple

from paretobot.core.arrays import Array
from paretobot.lanes.memory import gathered
from paretobot.lanes.values import Number, floor, sqrt, where
from paretobot.physics.spatial import vector

SIDE = 128
"""The points along each side of the square. It is a power of two."""


class Surface(NamedTuple):
    heights: Any
    """(SIDE, SIDE) float32 over the `level`. Row j and column i are at x = i * spacing, y = j * spacing."""
    level: Number
    spacing: Number
    steepest: Number
    """The greatest rise for each metre, anywhere."""

    def at(self, x: Number, y: Number) -> tuple[Number, Array]:
        """The height over the level, and the unit normal."""
        per_metre = 1 / self.spacing
        column, row = floor(x * per_metre), floor(y * per_metre)
        across, up = x * per_metre - column, y * per_metre - row

        def corner(right: Number, above: Number) -> Number:
            return gathered(self.heights, _wrapped(row + above) * SIDE + _wrapped(column + right), SIDE * SIDE)

        # Each cell is cut along the diagonal from its first corner to its last.
        below = across > up
        first, middle, last = corner(0, 0), corner(where(below, 1.0, 0.0), where(below, 0.0, 1.0)), corner(1, 1)
        rise_x, rise_y = where(below, middle - first, last - middle), where(below, last - middle, middle - first)
        normal = vector(-rise_x * per_metre, -rise_y * per_metre, 1.0)
        return first + rise_x * across + rise_y * up, normal * (1 / sqrt(normal @ normal))


def _wrapped(index: Number) -> Number:
    return index - floor(index * (1 / SIDE)) * SIDE
