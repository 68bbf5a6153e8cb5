"""Comparing single steps in lanes with MuJoCo's own."""

import math
from typing import NamedTuple

import mujoco
import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.ports import Motor, Ports, Sense
from paretobot.core.trace import Ending
from paretobot.networks.network import Activation, Network
from paretobot.physics.pairs import colliding_pairs
from paretobot.tasks.mujoco.anatomy import Joint, height_address, lowest_point
from paretobot.tasks.mujoco.lane_engine import LaneEngine
from paretobot.tasks.mujoco.log import silenced
from paretobot.tasks.mujoco.recording import Recording
from paretobot.tasks.mujoco.rig import Rig
from paretobot.tasks.mujoco.trial_data import Plan

TOLERANCE = 1e-3
"""For a joint's speed after one step, in rad/s or m/s."""
_TRIALS, _SAMPLES, _STEPS_BETWEEN = 12, 20, 4
_WILD = 1000.0


class Steps(NamedTuple):
    """Each has a row for each step."""

    states: Array
    """qpos and qvel before it."""
    commands: Array
    speeds: Array
    """qvel after it, as MuJoCo has it."""


def mujoco_steps(rig: Rig) -> Steps:
    """From a few short trials in which the motors swing at random."""
    model, rng, data, rows = rig.model, np.random.default_rng(0), mujoco.MjData(rig.model), []
    low, high = np.array([(motor.low, motor.high) for motor in rig.motors]).T
    with silenced():
        for trial in range(_TRIALS):
            mujoco.mj_resetData(model, data)
            data.qpos[:] = _on_the_ground(rig, rng if trial % 2 else None)
            phases = rng.uniform(0, math.tau, model.nu) + np.outer(range(_SAMPLES), rng.uniform(0.05, 0.4, model.nu))
            for commands in (low + high + (high - low) * (trial + 1) / _TRIALS * np.sin(phases)) / 2:
                data.ctrl[:] = commands
                try:
                    mujoco.mj_step(model, data, _STEPS_BETWEEN)
                    before = np.concatenate([data.qpos, data.qvel])
                    mujoco.mj_step(model, data)
                except mujoco.FatalError:
                    break
                if data.warning.number.any() or np.abs(data.qvel).max() > _WILD:
                    break
                rows.append((before, commands, data.qvel.copy()))
    return Steps(*(np.array([row[part] for row in rows]) for part in range(3)))


def _on_the_ground(rig: Rig, tumbler: np.random.Generator | None) -> Array:
    """The start, lowered until it touches. With a `tumbler`, a free base is first turned at random."""
    model, qpos = rig.model, rig.start.copy()
    with_ground, height = colliding_pairs(model)[0], height_address(model, rig.base)
    if with_ground and height is not None:
        if tumbler and model.jnt_type[model.body_jntadr[rig.base]] == Joint.mjJNT_FREE:
            turn = tumbler.normal(size=4)
            qpos[height + 1 : height + 5] = turn / np.linalg.norm(turn)
        geoms = np.array([pair.second for pair in with_ground])
        qpos[height] += model.geom_pos[with_ground[0].first, 2] - lowest_point(model, qpos, geoms)
    return qpos


def step_errors(engine: LaneEngine, bodies: Array | None, plan: Plan, steps: Steps) -> Array:
    """The greatest error in qvel after each step that lanes take themselves. They leave out some where links touch.

    The steps are of the first of the `bodies`, in the first episode.
    """
    (count, motors), layout = steps.commands.shape, engine.robot.layout
    # A controller whose weights are its commands. Its first units stand where a trial puts the observation.
    network = Network(Ports((Sense("unused"),) * layout.senses, (Motor("held", "", -np.inf, np.inf),) * motors, 1.0))
    network.add_layer(network.motors, [network.one], Activation.LINEAR)
    unbounded = np.tile([-np.inf, np.inf, 0.0], motors)
    plan = plan._replace(
        trials=1,
        steps=2,
        last_step=2,
        substeps=1,
        delay=0,
        longest_delay=0,
        ranges=unbounded,
        slews=np.full(motors, np.inf),
    )
    plan = plan._replace(least_upright=-math.inf, scenarios=plan.scenarios.calm())
    starts, first = steps.states.astype(np.float32), np.zeros(count, np.int64)
    recording = Recording(first, 2, {"qvel": range(layout.qvel, layout.sensors)}, 0)
    engine.run_from(
        starts, engine.variation.numbers_of(bodies, first[:1]), first, network.policy([steps.commands]), plan, recording
    )
    errors = np.abs(recording.channels["qvel"][:, 1] - steps.speeds).max(axis=1)
    taken = recording.results.length == 2
    return np.where(taken, errors, np.inf)[taken | (recording.results.ending == Ending.FAILED)]
