"""Keeping apart, and covering ground."""

import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.trace import Ending, Trace
from paretobot.objectives import built_in


@built_in("collided", maximise=False)
def collisions(trace: Trace) -> Array:
    """How many of a robot's moves in a trial run into something."""
    return np.count_nonzero(trace["collided"], axis=-1) + (trace["ending"] == Ending.EARLY)


@built_in("teammate_distance", maximise=True, unit="m", worst=0)
def spread(trace: Trace) -> Array:
    """How far a robot keeps from its nearest teammate, centre to centre."""
    return trace["teammate_distance"]


@built_in("x", "y", "size", maximise=True, unit="m²", worst=0, team=True)
def coverage(trace: Trace) -> Array:
    """The ground that any robot visits, counted in squares as wide as one."""
    side = trace["size"][..., None]
    column, row = (np.floor(trace[axis] / side).astype(np.int64) for axis in "xy")
    nowhere = np.iinfo(np.int64).min
    squares = np.where(trace.alive, (column << 32) + row, nowhere).swapaxes(1, 2)
    squares = np.sort(squares.reshape(*squares.shape[:2], -1), axis=-1)
    return np.count_nonzero(np.diff(squares, prepend=nowhere), axis=-1) * np.square(side[:, 0, :, 0], dtype=float)
