"""The contact between two capsules, either of which may be a sphere."""

from collections.abc import Iterator

from paretobot.core.arrays import Array
from paretobot.lanes.flow import when
from paretobot.lanes.functions import clip
from paretobot.lanes.values import Mask, Number, maximum, where
from paretobot.physics.contacts import Touch
from paretobot.physics.shapes import Shape
from paretobot.physics.spatial import TINY, Frame, length, normalised, vector


def capsules_touch(
    first: Shape, second: Shape, margin: Number, first_frame: Frame, second_frame: Frame, lanes: Mask
) -> Iterator[Touch]:
    """It is given inside a branch that is taken only if they touch. The second's frame is relative to the first's."""
    axes = first.axes[:, 2], second_frame.rotation @ second.axes[:, 2]
    offset = second_frame.point(second.centre) - first.centre
    start, between = _nearest_on_segments(offset, axes, (first.box[2], second.box[2]))
    with when(touching := lanes & (between @ between < (first.radius + second.radius + margin) ** 2)):
        normal, distance = normalised(between), length(between) - first.radius - second.radius
        point = first_frame.point(first.centre + start + normal * (first.radius + distance * 0.5))
        normal = first_frame.rotation @ normal
        # MuJoCo's choice of tangent, which turns a pyramid.
        across = where(abs(normal[1]) < 0.5, vector(0.0, 1.0, 0.0), vector(0.0, 0.0, 1.0))
        tangent = normalised(across - normal * (normal @ across))
        yield Touch(point, normal, tangent, where(touching, distance - margin, 0.0))


def _nearest_on_segments(
    offset: Array, axes: tuple[Array, Array], halves: tuple[Number, Number]
) -> tuple[Array, Array]:
    """From the first's centre to its point nearest the second, whose centre is at `offset`; and from there across."""
    cosine = axes[0] @ axes[1]
    square_on = axes[0] - axes[1] * cosine
    along_first = clip(square_on @ offset / maximum(square_on @ square_on, TINY), -halves[0], halves[0])
    along_second = clip(along_first * cosine - axes[1] @ offset, -halves[1], halves[1])
    start = axes[0] * clip(along_second * cosine + axes[0] @ offset, -halves[0], halves[0])
    return start, offset + axes[1] * along_second - start
