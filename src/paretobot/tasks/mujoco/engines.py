"""Choosing between lanes and MuJoCo itself."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.errors import ParetobotError
from paretobot.physics.coverage import not_covered
from paretobot.tasks.mujoco.agreement import TOLERANCE, mujoco_steps, step_errors
from paretobot.tasks.mujoco.anatomy import posed
from paretobot.tasks.mujoco.episodes import Disturbances
from paretobot.tasks.mujoco.lane_engine import LaneEngine
from paretobot.tasks.mujoco.log import silenced
from paretobot.tasks.mujoco.rig import Rig
from paretobot.tasks.mujoco.shaping import Shaper
from paretobot.tasks.mujoco.trial_data import Layout, Plan
from paretobot.tasks.mujoco.variation import Variation

if TYPE_CHECKING:
    from paretobot.tasks.mujoco import Mujoco

MOST_MISSES = 0.05
"""The share of the short comparison's steps that may be off. At the very edge of a contact, rounding decides."""
FURTHEST_START = 10.0
_objections: dict[bytes, str | None] = {}
"""By robot, as a sweep may have thousands of controllers for one."""


class Choice(NamedTuple):
    lanes: LaneEngine | None
    why_not: str = ""


def choose_engine(
    task: "Mujoco", shaper: Shaper, disturbances: Disturbances, sensors: list[int], layout: Layout, plan: Plan
) -> Choice:
    """`sensors` are those of the model's that are read."""
    if task.engine == "mujoco":
        return Choice(None, "task.engine asks for it")
    if gap := not_covered(shaper.rig.model, sensors, bool(shaper.rig.surface)) or _too_far_out(shaper.rig):
        if task.engine == "lanes":
            raise ParetobotError(f"task.engine: lanes do not cover {gap}. Use auto, or mujoco.")
        return Choice(None, f"lanes do not cover {gap}")
    lanes = LaneEngine(Variation(shaper, disturbances), shaper.rig, sensors, layout, task.self_contact == "collide")
    # On terrain, single steps differ by design, and confirmation judges whole trials.
    if task.engine == "lanes" or shaper.rig.surface:
        return Choice(lanes)
    # The comparison is in the first episode, with any body at the middle of its ranges.
    body = shaper.body
    bodies = (body.low + body.high)[None] / 2 if body.blocks else None
    numbers = lanes.variation.numbers_of(bodies, np.zeros(1, int))
    key = lanes.identity + numbers.varied[0].tobytes() + repr((shaper.rig.start.tolist(), shaper.rig.motors)).encode()
    if key not in _objections:
        rig = shaper.rig if bodies is None else shaper.shaped(bodies[0])
        steps = mujoco_steps(replace(rig, model=disturbances.applied(rig.model, 0)))
        _objections[key] = _objection(step_errors(lanes, bodies, plan, steps) if len(steps.states) else np.empty(0))
    objection = _objections[key]
    return Choice(None, objection) if objection else Choice(lanes)


def _too_far_out(rig: Rig) -> str | None:
    """float32 resolves a millionth of a metre only near the origin."""
    with silenced():
        place = posed(rig.model, rig.start).xpos[rig.base]
    return f"robots that start over {FURTHEST_START:g} m from the origin" if abs(place).max() > FURTHEST_START else None


def _objection(errors: Array) -> str | None:
    if not len(errors):
        return "the robot explodes or touches itself at once, so lanes could not be compared with it"
    misses = np.mean(~(errors < TOLERANCE))
    return f"lanes differ from it in {misses:.0%} of some test steps" if misses > MOST_MISSES else None
