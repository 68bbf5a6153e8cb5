"""Turning a level floor into a height field."""

import math

import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.errors import ParetobotError
from paretobot.core.words import rounded
from paretobot.physics.terrain import SIDE, Surface
from paretobot.tasks.mujoco import anatomy
from paretobot.tasks.mujoco.anatomy import Geom, Model
from paretobot.tasks.mujoco.preparing.job import Job
from paretobot.tasks.mujoco.rig import TERRAIN
from paretobot.tasks.mujoco.scenarios import Terrain

_REPEATS = 6
"""How many squares MuJoCo's height field has along each side. Lanes repeat the square for ever."""
_SPACINGS_IN_ROBOT = 6
# In spacings. The hills surround level hollows, and have level tops.
_HOLLOW, _HILLTOP, _BUMP, _STEP = 6, 30, 2, 8
_STEEPEST = 2.0


def add_terrain(job: Job, model: Model, base: int, start: Array, settings: Terrain) -> Surface:
    planes = [geom for geom in job.spec.geoms if geom.type == Geom.mjGEOM_PLANE]
    if len(planes) != 1 or planes[0].parent != job.spec.worldbody or model.geom(planes[0].id).quat[1:3].any():
        raise ParetobotError("task.terrain takes the place of one level floor, and this file has other ground.")
    if not anatomy.is_free(model, base):
        raise ParetobotError("task.terrain needs a robot with a free base.")
    length = anatomy.length_of(model, base, start)
    spacing = settings.spacing or job.choice("spacing", lambda: rounded(length / _SPACINGS_IN_ROBOT, 1))
    heights, floor = _heights(settings, spacing).astype(np.float32), planes[0]
    level, lowest = float(model.geom(floor.id).pos[2]), float(heights.min())
    steepest = math.hypot(*(np.abs(heights - np.roll(heights, 1, axis)).max() / spacing for axis in range(2)))
    if steepest > _STEEPEST * math.sqrt(2):
        raise ParetobotError(
            f"task.terrain: bumps and steps are in metres, and these are too high for points {spacing:g} m apart."
        )
    points, half = _REPEATS * SIDE + 1, _REPEATS * SIDE * spacing / 2
    job.spec.add_hfield(
        name=TERRAIN,
        nrow=points,
        ncol=points,
        size=[half, half, max(float(np.ptp(heights)), 1e-6), length],
        userdata=np.pad(heights, (0, points - SIDE), "wrap").ravel(),
    )
    floor.type, floor.hfieldname, floor.quat = Geom.mjGEOM_HFIELD, TERRAIN, [1, 0, 0, 0]
    floor.set_frame(job.spec.worldbody.add_frame())
    floor.pos = [0, 0, level + lowest]
    job.say(f"Its floor is a height field {2 * half:.3g} m wide, with points {spacing:g} m apart.")
    return Surface(heights, level, float(spacing), float(steepest))


def _heights(settings: Terrain, spacing: float) -> Array:
    """(SIDE, SIDE) The same settings always give the same ground. It is level round the origin."""
    rng, places = np.random.default_rng(0), np.arange(SIDE)

    def from_nearest(period: int) -> Array:
        offsets = (places + period // 2) % period - period // 2
        return np.hypot(offsets, offsets[:, None])

    hills = (np.clip(from_nearest(SIDE // 2), _HOLLOW, _HILLTOP) - _HOLLOW) * spacing
    bumps = rng.uniform(-1, 1, (SIDE // _BUMP,) * 2)
    for axis in range(2):
        bumps = np.apply_along_axis(lambda row: np.interp(places, places[::_BUMP], row, period=SIDE), axis, bumps)
    steps = np.kron(rng.random((SIDE // _STEP,) * 2) < 0.5, np.ones((_STEP, _STEP)))
    rough = (settings.bumps * bumps + settings.steps * steps) * (from_nearest(SIDE) > _HOLLOW)
    return hills * math.tan(math.radians(settings.slope)) + rough
