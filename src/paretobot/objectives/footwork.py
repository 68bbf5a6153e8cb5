"""What tells a sound gait from one that only scores well. Those on feet are 0 for a robot that has no legs."""

import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.compiled import kernel
from paretobot.core.trace import Trace
from paretobot.objectives import built_in

_HIGH_STEP, _KNEELING = 0.2, 0.2
"""In leg lengths."""
_SWINGING = 0.15
"""The share of the time that a foot is near the top of its swing."""
_CREEP = 0.25
"""In leg lengths a second. A slower base counts as moving this fast."""


@kernel
def _swing_heights(heights: Array, contacts: Array, moving: Array) -> Array:
    """(trial, step, foot) and (trial, step) -> (trial, foot, 2), or infinity for a trial in which it never moves.

    The first is the median of a foot's highest points in the swings that it lands, and 0 if there are none. The second
    is the height that it passes for a share `_SWINGING` of the time.
    """
    trials, steps, feet = heights.shape
    found = np.full((trials, feet, 2), np.inf)
    peaks, levels = np.empty(steps, np.float32), np.empty(steps, np.float32)
    for trial in range(trials):
        for foot in range(feet):
            swings, count, peak, has_stood = 0, 0, -np.inf, False
            for step in range(steps):
                if not moving[trial, step]:
                    peak, has_stood = -np.inf, False
                    continue
                levels[count] = heights[trial, step, foot]
                count += 1
                if contacts[trial, step, foot] == 0:
                    peak = max(peak, heights[trial, step, foot])
                    continue
                if has_stood and peak > -np.inf:
                    peaks[swings] = peak
                    swings += 1
                peak, has_stood = -np.inf, True
            if count:
                place = int(count * (1 - _SWINGING))
                found[trial, foot, 0] = np.median(peaks[:swings]) if swings else 0
                found[trial, foot, 1] = np.partition(levels[:count], place)[place]
    return found


def _lifts(trace: Trace) -> Array:
    """(genome, trial, 2) The worst foot's two heights, as `_swing_heights` has them."""
    heights, contacts = (trace[n].reshape(trace["length"].size, trace.steps, -1) for n in ("foot_height", "contacts"))
    found = _swing_heights(heights, contacts, (trace["moving"] > 0).reshape(len(heights), -1))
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
    lifts = np.where(lifts[..., 1] < 0, lifts[..., 1], lifts.min(axis=-1))
    return np.maximum(1 - lifts / (_HIGH_STEP * np.where(legs > 0, legs, 1)), 0) * (legs > 0)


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
