"""Doing as one is told: keeping to commanded speeds, and reaching targets."""

import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.compiled import kernel
from paretobot.core.trace import Trace
from paretobot.objectives import built_in

_SMOOTHING, _SETTLING = 0.2, 0.5
"""In seconds. Velocities are averaged over the first, and errors do not count for the second after a new command."""
_TURN_WEIGHT, _FALLEN = 0.5, 2.0
_HOLDING = 0.25
"""The last share of a target's time, in which the miss is measured."""


@kernel
def _sum_misses(velocities: Array, commands: Array, lengths: Array, window: int, settling: int) -> Array:
    """(trial, step, 3) -> (trial, 3): the sums of the errors in speed and in turning, and the steps that count."""
    sums = np.zeros((len(lengths), 3))
    for trial in range(len(lengths)):
        velocity, command = velocities[trial], commands[trial]
        recent, changed = np.zeros(3), 0
        for step in range(lengths[trial]):
            for part in range(3):
                recent[part] += velocity[step, part] - (velocity[step - window, part] if step >= window else 0)
                if step and command[step, part] != command[step - 1, part]:
                    changed = step
            if step - changed >= settling:
                ahead, left = recent[0] / window - command[step, 0], recent[1] / window - command[step, 1]
                sums[trial, 0] += np.sqrt(ahead * ahead + left * left)
                sums[trial, 1] += abs(recent[2] / window - command[step, 2])
                sums[trial, 2] += 1
    return sums


def _errors(trace: Trace) -> tuple[Array, Array]:
    """(genome, trial) The mean errors in speed and in turning; or the top commands, if no step counts."""
    velocities, commands = (trace[name].reshape(-1, trace.steps, 3) for name in ("velocity", "command"))
    window, settling = (max(1, round(seconds / trace.period)) for seconds in (_SMOOTHING, _SETTLING))
    sums = _sum_misses(velocities, commands, trace["length"].ravel(), window, settling)
    means = np.where(sums[:, 2:] > 0, sums[:, :2] / np.maximum(sums[:, 2:], 1), _tops(trace))
    return means[:, 0].reshape(trace["length"].shape), means[:, 1].reshape(trace["length"].shape)


def _tops(trace: Trace) -> list[float]:
    """The fastest commands to go forward and to turn."""
    return [trace.ports.senses[index].scale for index in trace.ports.commands[::2]]


@built_in("velocity", "command", maximise=False, unit="m/s")
def speed_error(trace: Trace) -> Array:
    """How far its velocity over the ground is from the command: smoothed over 0.2 s, less 0.5 s after each change."""
    return _errors(trace)[0]


@built_in("velocity", "command", maximise=False, unit="rad/s")
def turn_error(trace: Trace) -> Array:
    """The same, for its rate of turning."""
    return _errors(trace)[1]


@built_in("velocity", "command", maximise=False)
def tracking_error(trace: Trace) -> Array:
    """`speed_error` plus half `turn_error`, each as a share of its top command. The time after a fall counts as 2."""
    (speed, turn), (top_speed, top_turn) = _errors(trace), _tops(trace)
    lasted = trace["length"] / trace.steps
    return lasted * (speed / top_speed + _TURN_WEIGHT * turn / top_turn) + (1 - lasted) * _FALLEN


@built_in("to_target", "target_steps", maximise=False, unit="m")
def reach_error(trace: Trace) -> Array:
    """The tip's mean distance from its target, in the last quarter of the time that it has for each."""
    steps, misses = np.arange(trace.steps), np.sqrt(np.einsum("...i,...i", trace["to_target"], trace["to_target"]))
    counts = steps % trace["target_steps"][..., None] >= (1 - _HOLDING) * trace["target_steps"][..., None] - 1
    counts[..., -1] |= ~counts.any(axis=-1)
    # A trial that has ended stays as far off as it began, or as a target usually is if it never began.
    misses = np.where(trace.alive, misses, np.where(trace.alive[..., :1], misses[..., :1], _tops(trace)[0]))
    return (misses * counts).sum(axis=-1, dtype=np.float64) / counts.sum(axis=-1)


@built_in("to_target", "target_steps", maximise=False)
def relative_miss(trace: Trace) -> Array:
    """`reach_error` over the targets' usual distance from their middle: about 1 for an arm that ignores them."""
    return reach_error(trace) / _tops(trace)[0]
