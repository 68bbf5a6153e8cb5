"""A trial that never ends, for a page to run in WebAssembly while its reader gives the commands and the pushes."""

import functools
from typing import Any

import numpy as np

from paretobot.core.arrays import Array
from paretobot.lanes.webassembly import webassembly
from paretobot.networks.policy import Policy
from paretobot.networks.step import InlineStep
from paretobot.tasks.mujoco.lane_engine import LaneEngine
from paretobot.tasks.mujoco.lane_trials import Paused, take_one_step
from paretobot.tasks.mujoco.recording import Recording
from paretobot.tasks.mujoco.trial_data import Plan

_FOR_EVER = 2**24
"""A trial counts its steps in a float32."""
_SHARED_BYTES = 20_000
"""A larger array, such as the terrain's, is likely to be the same for every solution."""


def live_trial(
    engine: LaneEngine, policy: Policy, bodies: Array | None, plan: Plan, push: float
) -> tuple[dict[str, Any], dict[str, Any]]:
    """What is the same for many solutions, and what is this one's own. `push` is the force of a shove, in N.

    The robot is as in the plan's first episode, but its senses and motors have no noise.
    """
    scenarios = plan.scenarios.calm()._replace(
        count=1,
        command_steps=_FOR_EVER,
        head_starts=np.zeros(1, np.int64),
        commands=np.zeros(3, np.float32),
        has_pushes=1,
        push_steps=_FOR_EVER,
        pushes=np.zeros(3, np.float32),
        sensor_noise=plan.scenarios.sensor_noise[:0],
        motor_noise=plan.scenarios.motor_noise[:0],
    )
    plan = plan._replace(trials=1, steps=0, last_step=_FOR_EVER, scenarios=scenarios)
    recording = Recording(np.zeros(1, np.int64), 0, {}, engine.robot.model.nbody)
    starts = engine.starts_of(bodies, recording)
    batch = engine.arguments(*starts, policy, InlineStep(policy.layout), plan, recording, width=1)
    paused = Paused(batch._replace(wants_poses=1), np.zeros(2, np.int64))
    module = webassembly(functools.partial(take_one_step, engine.robot), paused, b"live " + engine.identity)

    def address(name: str) -> int:
        return module.contents[name][0]

    at, memory = engine.robot.layout, address("batch.lane_rows") + 4 * (batch.weight_count + batch.unit_count)
    read = ("positions", "quaternions", "heading", "velocity", "step", "running", "touched")
    large, small = (
        [part for part in module.contents.values() if (part[1].nbytes > _SHARED_BYTES) == wanted]
        for wanted in (True, False)
    )
    shared = {
        "code": np.frombuffer(module.code, np.uint8),
        "contents": large,
        "size": module.size,
        "arguments": module.arguments,
        "workspace": module.workspace,
        "addresses": {name: memory + 4 * getattr(at, name) for name in read}
        | {"command": address("batch.plan.scenarios.commands"), "push": address("batch.plan.scenarios.pushes")},
        "bodies": engine.robot.model.nbody,
        "period": plan.timestep * plan.substeps,
        "push": push,
    }
    return shared, {"contents": small}
