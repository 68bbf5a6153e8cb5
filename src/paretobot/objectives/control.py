"""The summed rewards of Xu et al.'s control benchmark (ICML 2020). The step that ends a trial counts."""

from collections.abc import Callable

import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.trace import Trace
from paretobot.objectives import OBJECTIVES, Objective

_Score = Callable[[Trace], Array]
_HOPPER_HEIGHT = 1.25


def _of(problem: str, column: str, *needs: str) -> Callable[[_Score], _Score]:
    """Problems share their columns' names, and the benchmark takes hypervolumes from the origin."""

    def register(function: _Score) -> _Score:
        OBJECTIVES.add(f"{problem}.{column}")(Objective(column, function, needs, maximise=True, worst=0))
        return function

    return register


def _speeds(trace: Trace) -> Array:
    """Along x, over each control step."""
    end = trace["end"][..., :1]
    return np.diff(np.where(trace.alive, trace["x"], end), append=end) / trace.period


def _summed_speed(trace: Trace, axis: int = 0) -> Array:
    return (trace["end"][..., axis].astype(np.float64) - trace["start"][..., axis]) / trace.period


def _summed_height(trace: Trace) -> Array:
    """Of the hopper over its start, after each step."""
    heights = trace["z"] + trace["rise"] * trace.period
    return heights.sum(axis=-1, dtype=np.float64) - _HOPPER_HEIGHT * trace["length"]


def _effort(trace: Trace) -> Array:
    actions = trace["action"].reshape(*trace["length"].shape, -1)
    return np.square(actions, dtype=np.float64).sum(axis=-1)


@_of("swimmer", "run", "start", "end")
def swimmer_run(trace: Trace) -> Array:
    """The sum of the forward speed."""
    return _summed_speed(trace)


@_of("swimmer", "thrift", "action")
def swimmer_thrift(trace: Trace) -> Array:
    """The sum of 0.3 less 0.15 times the squared actions."""
    return 0.3 * trace["length"] - 0.15 * _effort(trace)


@_of("half-cheetah", "run", "x", "end")
def cheetah_run(trace: Trace) -> Array:
    """The sum of 1 plus the forward speed, up to 4 m/s."""
    return np.minimum(_speeds(trace), 4).sum(axis=-1) + trace["length"]


@_of("walker2d", "run", "start", "end")
def walker_run(trace: Trace) -> Array:
    """The sum of 1 plus the forward speed."""
    return _summed_speed(trace) + trace["length"]


@_of("half-cheetah", "thrift", "action")
@_of("walker2d", "thrift", "action")
@_of("hopper-3", "thrift", "action")
def thrift(trace: Trace) -> Array:
    """The sum of 5 less the squared actions."""
    return 5 * trace["length"] - _effort(trace)


@_of("ant", "run_x", "start", "end", "action")
def ant_run_x(trace: Trace) -> Array:
    """The sum of 1 plus the speed along x, less half the squared actions."""
    return _summed_speed(trace, 0) + trace["length"] - 0.5 * _effort(trace)


@_of("ant", "run_y", "start", "end", "action")
def ant_run_y(trace: Trace) -> Array:
    """The sum of 1 plus the speed along y, less half the squared actions."""
    return _summed_speed(trace, 1) + trace["length"] - 0.5 * _effort(trace)


@_of("hopper-3", "run", "start", "end")
def hopper_3_run(trace: Trace) -> Array:
    """The sum of 1 plus 1.5 times the forward speed."""
    return 1.5 * _summed_speed(trace) + trace["length"]


@_of("hopper-3", "jump", "z", "rise")
def hopper_3_jump(trace: Trace) -> Array:
    """The sum of 1 plus 12 times the height gained."""
    return 12 * _summed_height(trace) + trace["length"]


@_of("hopper", "run", "start", "end", "action")
def hopper_run(trace: Trace) -> Array:
    """The sum of 1 plus 1.5 times the forward speed, less 0.0002 times the squared actions."""
    return hopper_3_run(trace) - 0.0002 * _effort(trace)


@_of("hopper", "jump", "z", "rise", "action")
def hopper_jump(trace: Trace) -> Array:
    """The sum of 1 plus 12 times the height gained, less 0.0002 times the squared actions."""
    return hopper_3_jump(trace) - 0.0002 * _effort(trace)


@_of("humanoid", "run", "centre_velocity")
def humanoid_run(trace: Trace) -> Array:
    """The sum of 3 plus 1.25 times the forward speed of the centre of mass."""
    return 1.25 * trace["centre_velocity"][..., 0].sum(axis=-1, dtype=np.float64) + 3 * trace["length"]


@_of("humanoid", "thrift", "action")
def humanoid_thrift(trace: Trace) -> Array:
    """The sum of 6 less 4 times the squared actions."""
    return 6 * trace["length"] - 4 * _effort(trace)
