"""Setting a robot down on terrain."""

from typing import Any, NamedTuple

import numpy as np

from paretobot.core.arrays import Array
from paretobot.lanes.flow import loop
from paretobot.lanes.kernels import Kernel
from paretobot.lanes.values import Index
from paretobot.physics.terrain import Surface
from paretobot.tasks.mujoco import anatomy
from paretobot.tasks.mujoco.rig import Rig

_LOW = 0.1
"""The robot rests on those of its points that are in this lowest share of its height."""


class _Arguments(NamedTuple):
    surface: Surface
    count: Index
    places: Any
    heights: Any


def _look_up(given: _Arguments) -> None:
    for index in loop(0, given.count):
        given.heights[index] = given.surface.at(*given.places.at(2 * index)[:2])[0]


_LOOK_UP = Kernel(_look_up, None, b"terrain's heights")


def heights_at(surface: Surface, places: Array) -> Array:
    """(..., 2) places -> (...) heights over the level."""
    heights = np.empty(places.shape[:-1])
    _LOOK_UP(_Arguments(surface, heights.size, np.ascontiguousarray(places, float), heights))
    return heights


def set_down(rig: Rig, surface: Surface, places: Array) -> tuple[Array, Array]:
    """For (episode, 2) places: how far the base moves from its usual start, and its quaternion there.

    It is tilted as the ground under it is, and then is as near to that as it was to the level floor.
    """
    from scipy.spatial.transform import Rotation

    model, data = rig.model, anatomy.posed(rig.model, rig.start)
    geoms = anatomy.shape_of(model, anatomy.bodies_of(model, rig.base))
    points = np.vstack([anatomy.placed(data, model.geom_bodyid[g], anatomy.outline(model, g)) for g in geoms])
    points -= data.xpos[rig.base]
    points = points[points[:, 2] <= points[:, 2].min() + _LOW * np.ptp(points[:, 2])]
    footprint = points[:, :2] - points[:, :2].mean(axis=0)
    slopes = heights_at(surface, places[:, None] + points[:, :2]) @ np.linalg.pinv(footprint).T
    tilts = Rotation.from_rotvec(np.column_stack([np.arctan(slopes[:, ::-1]) * [1, -1], np.zeros(len(places))]))
    tilted = points @ tilts.as_matrix().mT
    gaps = tilted[..., 2] - heights_at(surface, places[:, None] + tilted[..., :2])
    turned = tilts * Rotation.from_quat(data.xquat[rig.base], scalar_first=True)
    moves = np.column_stack([places - data.xpos[rig.base, :2], points[:, 2].min() - gaps.min(axis=1)])
    return moves, turned.as_quat(scalar_first=True)
