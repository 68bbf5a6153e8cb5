"""Getting somewhere, and what it costs."""

import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.trace import Ending, Trace
from paretobot.objectives import built_in

_NOWHERE = 1e-3


@built_in("start", "end", maximise=True, unit="m", worst=0)
def distance(trace: Trace) -> Array:
    """How far from its start the robot ends, over the ground."""
    return np.linalg.norm(trace["end"] - trace["start"], axis=-1)


@built_in("start", "end", maximise=True, unit="m/s", worst=0)
def speed(trace: Trace) -> Array:
    """Distance over the length of a whole trial, so that falling early gains nothing."""
    return distance(trace) / (trace.steps * trace.period)


@built_in("start", "end", "size", maximise=True, worst=0)
def body_lengths(trace: Trace) -> Array:
    """Distance over the robot's own length."""
    return distance(trace) / trace["size"]


@built_in("work", "heat", maximise=False, unit="J")
def energy(trace: Trace) -> Array:
    """The motors' mechanical work, plus a loss that grows with torque squared: straining is not free."""
    return (trace["work"] + trace["heat"]).astype(np.float64).sum(axis=-1)


@built_in("work", "heat", "start", "end", "weight", maximise=False)
def cost_of_transport(trace: Trace) -> Array:
    """Energy over weight times distance. A robot that moves less than a millimetre has none, and fails."""
    travelled = distance(trace)
    return energy(trace) / (trace["weight"] * np.where(travelled < _NOWHERE, np.nan, travelled))


@built_in("upright", maximise=True, worst=-1)
def upright(trace: Trace) -> Array:
    """The mean cosine of the base's tilt: 1 when level, 0 on its side or after a fall."""
    return trace["upright"]


@built_in(maximise=True, worst=0, flag=True)
def survived(trace: Trace) -> Array:
    """Whether every trial ran to its end, with no fall or collision."""
    return np.min(trace["ending"] == Ending.TIME, axis=-1)


@built_in("action", maximise=True, worst=0)
def smoothness(trace: Trace) -> Array:
    """One less the mean change in a command from step to step, as a fraction of the motor's range."""
    total = np.zeros(trace["action"].shape[:-1], np.float32)
    for index, motor in enumerate(trace.ports.motors):
        total[..., 1:] += np.abs(np.diff(trace["action"][..., index])) / (motor.high - motor.low)
    return 1 - total / len(trace.ports.motors)


@built_in("work", "heat", maximise=False, unit="W")
def power(trace: Trace) -> Array:
    """`energy` for each second that the trial lasted."""
    return energy(trace) / (np.maximum(trace["length"], 1) * trace.period)


@built_in("start", "end", "facing", "size", maximise=True)
def advance(trace: Trace) -> Array:
    """How far it gets in the way that it first faced, over its own length."""
    return ((trace["end"] - trace["start"]) * trace["facing"][..., 0, :]).sum(axis=-1) / trace["size"]


@built_in("start", "end", "facing", maximise=False, unit="°")
def veer(trace: Trace) -> Array:
    """The larger of two angles from its first heading: to where it ends, and to its last heading."""
    last = np.maximum(trace["length"] - 1, 0)[..., None, None]
    first, final = trace["facing"][..., 0, :], np.take_along_axis(trace["facing"], last, axis=-2)[..., 0, :]
    ways = np.array([trace["end"] - trace["start"], final])
    across = first[..., 0] * ways[..., 1] - first[..., 1] * ways[..., 0]
    return np.degrees(np.abs(np.arctan2(across, (first * ways).sum(axis=-1)))).max(axis=0)
