"""Finding the pairs of bodies that may touch, by a sphere and then a box round each."""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from paretobot.core.arrays import Array
from paretobot.lanes.flow import loop, when
from paretobot.lanes.functions import clip
from paretobot.lanes.tables import Table
from paretobot.lanes.values import Index, Mask, Number, maximum, minimum, negated
from paretobot.physics.shapes import Shape
from paretobot.physics.spatial import Frame, length, vector, zeros

_SLACK = 1e-5
"""Added to each box, for rounding."""


class _Box(NamedTuple):
    """In its body's frame, and along its axes."""

    centre: Array
    halves: Array
    radius: Number


class Near(NamedTuple):
    pair: Index
    second: Frame
    """In the frame of the first."""
    lanes: Mask


class Bounds:
    def __init__(self, shapes: list[Shape], bodies: int, pairs: list[tuple[int, int]], margin: float) -> None:
        """Two shapes touch when they are within `margin`."""
        owned = [[shape for shape in shapes if shape.body == body] for body in range(bodies)]
        self._boxes = [_box_round(own, margin / 2 + _SLACK) for own in owned]
        self._table, self._pairs = Table(self._boxes), Table(list(map(np.array, pairs)))

    def near(self, frames: Table[Frame], active: Mask) -> Iterator[Near]:
        """A loop over the pairs whose boxes may overlap in some lane."""
        centres = Table([frames[body].point(box.centre) for body, box in enumerate(self._boxes)])
        for index in loop(0, len(self._pairs)):
            first, second = self._pairs[index]
            one, other, between = self._table[first], self._table[second], centres[second] - centres[first]
            with when(close := active & (between @ between < (one.radius + other.radius) ** 2)):
                axes = frames[first].rotation
                turned, between = axes.T @ frames[second].rotation, between @ axes
                with when(near := close & negated(_apart(one.halves, other.halves, turned, between))):
                    yield Near(index, Frame(one.centre + between - turned @ other.centre, turned), near)


def _box_round(shapes: list[Shape], margin: float) -> _Box:
    if not shapes:
        return _Box(zeros(3), zeros(3), 0.0)
    reaches = [vector(*map(shape.reach, shape.axes)) + (shape.radius + margin) for shape in shapes]
    lows, highs = ([s.centre + sign * reach for s, reach in zip(shapes, reaches, strict=True)] for sign in (-1, 1))
    low, high = reduce(np.frompyfunc(minimum, 2, 1), lows), reduce(np.frompyfunc(maximum, 2, 1), highs)
    return _Box((low + high) * 0.5, (high - low) * 0.5, length(high - low) * 0.5)


def _apart(first: Array, second: Array, turned: Array, between: Array) -> Mask:
    """True only if two boxes are. It tries one direction, from a few steps toward their nearest points."""

    def within(point: Array, halves: Array) -> Array:
        return vector(*(clip(part, -half, half) for part, half in zip(point, halves, strict=True)))

    on_second = between + turned @ within((within(between, first) - between) @ turned, second)
    direction = on_second - within(on_second, first)
    return direction @ between > first @ abs(direction) + second @ abs(direction @ turned)
