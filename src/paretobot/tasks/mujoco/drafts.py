"""Coarser physics for a search's drafts."""

import copy
import math
from dataclasses import replace

import mujoco

from paretobot.tasks.mujoco.rig import Rig

_LONGEST_STEP = 0.005
"""In seconds. A step is at most doubled. With longer ones, a method of first order makes feet bounce."""


def coarser(rig: Rig) -> Rig | None:
    """RK4 works out the forces four times in each step, and a draft once. Other integrators have no such saving."""
    own = rig.model.opt.timestep
    if rig.model.opt.integrator != mujoco.mjtIntegrator.mjINT_RK4:
        return None
    period = own * rig.substeps
    substeps = math.ceil(period / min(2 * own, _LONGEST_STEP) - 1e-9)
    if substeps >= 4 * rig.substeps:
        return None
    spec, model = rig.spec.copy(), copy.copy(rig.model)
    for options in (spec.option, model.opt):
        options.integrator, options.timestep = mujoco.mjtIntegrator.mjINT_IMPLICITFAST, period / substeps
    return replace(rig, spec=spec, model=model, substeps=substeps)
