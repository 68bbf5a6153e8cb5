"""Trials in lanes: paretobot's own compiled copy of MuJoCo's equations, for many robots at once."""

import functools
from collections.abc import Collection

import numpy as np

from paretobot.core.arrays import Array
from paretobot.lanes.compiler import processor
from paretobot.lanes.kernels import Kernel
from paretobot.lanes.memory import aligned_zeros
from paretobot.networks.policy import Policy
from paretobot.networks.step import InlineStep, Step, step_of
from paretobot.physics.model import digest
from paretobot.tasks.mujoco.lane_trials import Arguments, Robot, run_trials
from paretobot.tasks.mujoco.recording import Recording
from paretobot.tasks.mujoco.rig import Rig
from paretobot.tasks.mujoco.trial_data import Layout, Plan
from paretobot.tasks.mujoco.variation import LaneNumbers, Variation


class LaneEngine:
    def __init__(self, variation: Variation, rig: Rig, sensors: Collection[int], layout: Layout, collide: bool) -> None:
        """With `collide`, round links collide. Any other contact between links ends the trial as the plan says."""
        self.variation, self.width = variation, processor().width
        feet = [foot.body for foot in rig.instruments.feet.values()]
        self.robot = Robot(
            variation.model,
            variation.varied,
            rig.base,
            feet,
            rig.drives.slowed,
            sorted(sensors),
            layout,
            collide,
            bool(rig.surface),
        )

    @functools.cached_property
    def identity(self) -> bytes:
        """Equal for two engines only if they are the same code."""
        return (
            b"trials"
            + digest(self.robot.model, self.robot.varied)
            + repr(self.robot._replace(model=None, varied={})).encode()
        )

    @functools.cached_property
    def _kernel(self) -> Kernel:
        return Kernel(functools.partial(run_trials, self.robot), self.width, self.identity)

    def run(self, policy: Policy, bodies: Array | None, plan: Plan, recording: Recording) -> None:
        """Run all the trials of a batch."""
        self.run_from(*self.starts_of(bodies, recording), policy, plan, recording)

    def starts_of(self, bodies: Array | None, recording: Recording) -> tuple[Array, LaneNumbers, Array]:
        """The first three arguments of `run_from`. It records the robots' masses and sizes."""
        episodes = recording.results.episodes
        numbers = self.variation.numbers_of(bodies, episodes)
        chosen = episodes if bodies is None else np.arange(len(episodes))
        recording.masses[:], recording.sizes[:] = numbers.masses[chosen], numbers.sizes[chosen]
        starts = np.hstack([numbers.starts[chosen], self.variation.start_speeds[episodes]], dtype=np.float32)
        return starts, numbers, chosen

    def run_from(
        self, starts: Array, numbers: LaneNumbers, chosen: Array, policy: Policy, plan: Plan, recording: Recording
    ) -> None:
        """`starts` has each trial's qpos and qvel, and `chosen` its row of the numbers."""
        with step_of(policy, self.width) as step:
            self._kernel(self.arguments(starts, numbers, chosen, policy, step, plan, recording, self.width))

    def arguments(
        self,
        starts: Array,
        numbers: LaneNumbers,
        chosen: Array,
        policy: Policy,
        step: Step | InlineStep,
        plan: Plan,
        recording: Recording,
        width: int,
    ) -> Arguments:
        at, weights = self.robot.layout, np.ascontiguousarray(policy.weights, np.float32)
        base = at.positions + 3 * self.robot.base
        poses = any(
            at.positions <= source < at.gravity and not base <= source < base + 3 for source in recording.sources
        )
        return Arguments(
            plan,
            recording.results,
            len(starts),
            starts,
            chosen,
            numbers.varied,
            weights,
            weights.shape[1],
            policy.units,
            step,
            int(poses),
            int(not recording.sources.isdisjoint(range(at.supports, at.step))),
            aligned_zeros(weights.shape[1] + policy.units + at.queue + plan.queue_length * at.motors, width),
        )
