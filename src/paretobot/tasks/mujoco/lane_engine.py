"""Trials in lanes: paretobot's own compiled copy of MuJoCo's equations, for many robots at once."""

import functools
from collections.abc import Collection

import numpy as np

from paretobot.core.arrays import Array
from paretobot.lanes.compiler import processor
from paretobot.lanes.kernels import Kernel
from paretobot.lanes.memory import aligned_zeros
from paretobot.networks.policy import Policy
from paretobot.networks.step import step_of
from paretobot.physics.model import digest
from paretobot.tasks.mujoco.lane_trials import Arguments, Robot, run_trials
from paretobot.tasks.mujoco.recording import Recording
from paretobot.tasks.mujoco.rules import Layout, Plan
from paretobot.tasks.mujoco.variation import Variants, Variation


class LaneEngine:
    def __init__(
        self, variation: Variation, base: int, sensors: Collection[int], layout: Layout, collide: bool
    ) -> None:
        """With `collide`, round links collide. Any other contact between links ends the trial as the plan says."""
        self.variation, self.width = variation, processor().width
        self.robot = Robot(variation.model, variation.varied, base, sorted(sensors), layout, collide)

    @functools.cached_property
    def identity(self) -> bytes:
        """Equal for two engines only if they are the same code."""
        return b"trials" + digest(self.robot.model, self.robot.varied) + repr(self.robot[2:]).encode()

    @functools.cached_property
    def _kernel(self) -> Kernel:
        return Kernel(functools.partial(run_trials, self.robot), self.width, self.identity)

    def run(self, policy: Policy, bodies: Array | None, plan: Plan, recording: Recording) -> None:
        """Run all the trials of a batch."""
        variants = self.variation.variants(bodies)
        chosen = np.arange(len(policy.weights) * plan.episodes) % len(variants.numbers)
        recording.masses[:], recording.sizes[:] = variants.masses[chosen], variants.sizes[chosen]
        starts = np.zeros((len(chosen), self.robot.model.nq + self.robot.model.nv), np.float32)
        starts[:, : self.robot.model.nq] = variants.starts[chosen]
        self.run_from(starts, variants, chosen, policy, plan, recording)

    def run_from(
        self, starts: Array, variants: Variants, chosen: Array, policy: Policy, plan: Plan, recording: Recording
    ) -> None:
        """`starts` has each trial's qpos and qvel, and `chosen` its variant."""
        at, weights = self.robot.layout, np.ascontiguousarray(policy.weights, np.float32)
        base = at.positions + 3 * self.robot.base
        poses = any(
            at.positions <= source < at.gravity and not base <= source < base + 3 for source in recording.sources
        )
        room = aligned_zeros(weights.shape[1] + policy.units + at.queue + plan.queue_length * at.motors, self.width)
        with step_of(policy, self.width) as step:
            self._kernel(
                Arguments(
                    plan,
                    recording.results,
                    len(starts),
                    starts,
                    chosen,
                    variants.numbers,
                    weights,
                    weights.shape[1],
                    policy.units,
                    step,
                    int(poses),
                    room,
                )
            )
