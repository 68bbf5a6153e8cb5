"""What tells a sound gait from one that only scores well. Those on feet are 0 for a robot that has no legs."""

import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.compiled import kernel
from paretobot.core.trace import Trace
from paretobot.objectives import built_in

_HIGH_STEP, _KNEELING = 0.2, 0.2
"""In leg lengths."""
_BIPED = 0.4
"""A biped's high step is this share of another's: its legs are nearly straight, and shorten little as they bend."""
_STRIDE = 1.0
"""Seconds in which every foot of a moving robot swings."""
_CREEP = 1.0
"""In leg lengths a second. A slower base counts as moving this fast."""


@kernel
def _swing_heights(heights: Array, contacts: Array, moving: Array, stride: int) -> Array:
    """(trial, step, foot) and (trial, step) -> (trial, foot, 2), or infinity for a trial in which it hardly moves.

    The first is the median of a foot's highest points in the swings that it lands, and 0 if there are none. The second
    is the mean of its highest points in each `stride` steps of moving.
    """
    trials, steps, feet = heights.shape
    found, peaks = np.full((trials, feet, 2), np.inf), np.empty(steps, np.float32)
    for trial in range(trials):
        for foot in range(feet):
            swings, peak, has_stood = 0, -np.inf, False
            moved, highest, total = 0, -np.inf, 0.0
            for step in range(steps):
                if not moving[trial, step]:
                    peak, has_stood = -np.inf, False
                    continue
                moved, highest = moved + 1, max(highest, heights[trial, step, foot])
                if moved % stride == 0:
                    total, highest = total + highest, -np.inf
                if contacts[trial, step, foot] == 0:
                    peak = max(peak, heights[trial, step, foot])
                    continue
                if has_stood and peak > -np.inf:
                    peaks[swings], swings = peak, swings + 1
                peak, has_stood = -np.inf, True
            if moved >= stride:
                found[trial, foot, 0] = np.median(peaks[:swings]) if swings else 0
                found[trial, foot, 1] = total / (moved // stride)
    return found


def _lifts(trace: Trace) -> Array:
    """(genome, trial, 2) The worst foot's two heights, as `_swing_heights` has them."""
    shape = trace["length"].size, *trace["contacts"].shape[-2:]
    heights, contacts = (trace[name].reshape(shape) for name in ("foot_height", "contacts"))
    moving = (trace["moving"] > 0).reshape(len(heights), trace.steps)
    found = _swing_heights(heights, contacts, moving, max(1, round(_STRIDE / trace.period)))
    return found.min(axis=1, initial=np.inf).reshape(*trace["length"].shape, 2)


def _per_step(totals: Array, trace: Trace) -> Array:
    """(genome, trial) The mean over the steps that were completed, or 0 without legs."""
    return totals / np.maximum(trace["length"], 1) * (trace["leg_length"] > 0)


@built_in("foot_height", "contacts", "moving", maximise=True, unit="m", worst=0)
def foot_lift(trace: Trace) -> Array:
    """The worst foot's median swing height, while it is told to move."""
    lifts = _lifts(trace)[..., 0]
    moved = np.isfinite(lifts)
    return sum(np.where(moved, lifts, 0).T) / np.maximum(moved.sum(axis=1), 1)


@built_in("foot_height", "contacts", "moving", "leg_length", maximise=False)
def dragging(trace: Trace) -> Array:
    """1 if a foot never leaves the ground while it is told to move, and 0 if all swing a fifth of a leg's length up."""
    legs = trace["leg_length"]
    # Either height alone can be had by a trick: one high step, or a foot that stays in the air.
    lifts = _lifts(trace)
    lifts = 0.75 * lifts.min(axis=-1) + 0.25 * lifts.max(axis=-1)
    high = _HIGH_STEP * (_BIPED if trace["contacts"].shape[-1] == 2 else 1)
    return np.maximum(1 - lifts / (high * np.where(legs > 0, legs, 1)), 0) * (legs > 0)


@built_in("foot_slip", "contact_forces", "velocity", "leg_length", maximise=False)
def skating(trace: Trace) -> Array:
    """How fast the feet that bear its weight move over the ground, as a share of the base's speed. Rolling counts."""
    forces, velocity = trace["contact_forces"], trace["velocity"]
    loaded = (forces * trace["foot_slip"]).sum(axis=(-2, -1)) / np.maximum(forces.sum(axis=(-2, -1)), 1e-9)
    speed = _per_step(np.hypot(velocity[..., 0], velocity[..., 1]).sum(axis=-1), trace)
    return loaded / np.maximum(speed, _CREEP * trace["leg_length"] + 1e-9) * (trace["leg_length"] > 0)


@built_in("touches", "contacts", "foot_height", "leg_length", maximise=False)
def scraping(trace: Trace) -> Array:
    """The mean number of links on the ground other than feet. A foot that touches with its sole in the air is one."""
    kneels = trace["contacts"] * (trace["foot_height"] > _KNEELING * trace["leg_length"][..., None, None])
    return _per_step(trace["touches"].sum(axis=(-2, -1)) + kneels.sum(axis=(-2, -1)), trace)


@built_in("speeding", maximise=False)
def overspeed(trace: Trace) -> Array:
    """The share of steps in which a joint turns faster than its motor's top speed. Torques never pass their limits."""
    return trace["speeding"] > 1
