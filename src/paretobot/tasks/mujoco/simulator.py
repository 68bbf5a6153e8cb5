"""Trials on `mujoco.batch`."""

import copy
import math
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mujoco
import numpy as np
from mujoco.batch import Batch, SimulationError

from paretobot.core.arrays import Array, State
from paretobot.core.errors import ParetobotError
from paretobot.core.policy import Brains, Policy
from paretobot.core.ports import Ports
from paretobot.core.trace import Channel, Ending, Trace
from paretobot.tasks import Simulator
from paretobot.tasks.body import Entry
from paretobot.tasks.mujoco import anatomy
from paretobot.tasks.mujoco.anatomy import Model
from paretobot.tasks.mujoco.control import HEAT, RUNNING, WORK, Books, Physics, Plan, between_steps
from paretobot.tasks.mujoco.log import silenced, silenced_compiler
from paretobot.tasks.mujoco.mjcf import mjcf_files
from paretobot.tasks.mujoco.motors import own_torque_limit
from paretobot.tasks.mujoco.probes import sense_probes, step_channels
from paretobot.tasks.mujoco.rig import Rig
from paretobot.tasks.mujoco.shaping import Builds, Shaper
from paretobot.tasks.noise import Episodes

if TYPE_CHECKING:
    from paretobot.tasks.mujoco import Mujoco

_FRESH, _STALE = mujoco.mjtStage.mjSTAGE_VEL.value, mujoco.mjtStage.mjSTAGE_NONE.value
_SHORT_SECONDS = 1.5


class MujocoSimulator(Simulator):
    threaded = True

    def __init__(self, task: "Mujoco", rig: Rig, episodes: Episodes, body: Mapping[str, Entry]) -> None:
        self._shaper = Shaper(rig, body, task.motors.span)
        self.rig = rig = self._shaper.rig
        self.model, self.notes, self.body, self.size = rig.model, rig.notes, self._shaper.body, self._shaper.size
        self.steps, self.trials = task.steps, task.noise.repeats
        self._task, self._episodes = task, episodes
        self._senses = sense_probes(rig, task.senses)
        period = float(self.model.opt.timestep * rig.substeps)
        self.ports = Ports(tuple(probe.sense for probe in self._senses), rig.motors, task.control_period or period)
        self._probed = step_channels(rig, self._senses)
        self.channels = {name: channel for name, (channel, _) in self._probed.items()} | {
            "work": Channel("What the motors did during the step, braking included, in J."),
            "heat": Channel("What their torque cost besides, in J."),
            "start": Channel("The base's first position, in m.", ("x", "y"), per_step=False),
            "end": Channel("The base's last position, in m.", ("x", "y"), per_step=False),
            "weight": Channel("The robot's, in N.", per_step=False),
            "mass": Channel("The robot's before any noise, in kg.", per_step=False),
            "size": Channel("The robot's greatest horizontal extent at the start, in m.", per_step=False),
        }
        with silenced():
            data = anatomy.posed(self.model, rig.start)
        self._bodies = anatomy.bodies_of(self.model, rig.base)
        depth = -data.contact.dist.min(initial=0)
        if depth > 0.05 * self.size:
            self.faults = [f"The robot starts {depth:.2g} m inside the ground or an obstacle. Raise it in its file."]
        if not 0.01 < self.size < 20:
            self.doubts = [
                f"The robot is {self.size:.3g} m long. Lengths are in metres: a mesh in mm needs a scale of 0.001."
            ]
        elif self.steps * self.ports.period < _SHORT_SECONDS and not task.control_period:
            self.doubts = [
                f"A trial lasts only {self.steps * self.ports.period:g} s. Set task.control_period, as to 0.02."
            ]
        self._up = data.xmat[rig.base, 6:].copy()
        self._masses = self._factors("mass", task.noise.mass, self.model.nbody)
        self._frictions = self._factors("friction", task.noise.friction, 1)
        self._fixed = Builds([self.model], rig.start[None], np.array([self.size]))
        self._batch: Batch | None = None

    def run(self, policy: Policy, bodies: Array | None, channels: Collection[str], steps: int, threads: int) -> Trace:
        count = len(policy.weights) * self.trials
        recorded = {name: probes for name, (_, probes) in self._probed.items() if name in channels}
        plan = self._plan(steps)
        senses, motors = len(self.ports.senses), len(self.ports.motors)
        probes = np.array([probe for probes in recorded.values() for probe in probes], np.int64).reshape(-1, 2)
        books = Books(
            probes,
            np.zeros((count, steps, len(probes)), np.float32),
            np.zeros((2, count, steps), np.float32),
            np.zeros((count, senses), np.float32),
            np.zeros((count, motors), np.float32),
            np.zeros((count, plan.delay // plan.substeps + 2, motors)),
            np.zeros((count, 3)),
            np.zeros(count, np.int32),
            np.full(count, RUNNING),
        )
        brains = Brains.of(policy._replace(weights=np.repeat(policy.weights, self.trials, axis=0)))
        metered = "work" in channels or "heat" in channels
        with silenced() if bodies is None else silenced_compiler():
            builds = self._fixed if bodies is None else self._shaper.built(bodies)
            batch = self._batch_for(count, threads, builds)
            start = self._simulate(
                batch, np.resize(self._starts(builds), (count, self.model.nq)), plan, books, brains, metered
            )

        arrays: State = {}
        first = 0
        for name, columns in recorded.items():
            values = books.tape[..., first : first + len(columns)]
            arrays[name] = np.ascontiguousarray(values if self.channels[name].features is not None else values[..., 0])
            first += len(columns)
        masses = np.array([model.body_mass[self._bodies] for model in builds.models])
        weights = (masses[:, None] * self._masses[:, self._bodies]).sum(axis=2) * np.linalg.norm(self.model.opt.gravity)
        others = {
            "work": books.energy[WORK],
            "heat": books.energy[HEAT],
            "start": start,
            "end": books.place[:, :2],
            "weight": np.resize(weights, count),
            "mass": np.resize(masses.sum(axis=1).repeat(self.trials), count),
            "size": np.resize(builds.sizes.repeat(self.trials), count),
        }
        arrays |= {name: values for name, values in others.items() if name in channels}
        for sim in np.flatnonzero(books.ending == Ending.FAILED):
            for name in (name for name in arrays if self.channels[name].per_step):
                arrays[name][sim, books.length[sim] :] = 0
        arrays |= {"length": books.length, "ending": books.ending}
        by_genome = {name: a.reshape(len(policy.weights), self.trials, *a.shape[1:]) for name, a in arrays.items()}
        return Trace(by_genome, self.channels, steps, self.ports)

    def _simulate(self, batch: Batch, starts: Array, plan: Plan, books: Books, brains: Brains, metered: bool) -> Array:
        """Fill the books, and return where each base started."""
        count = len(books.ending)
        flat = [batch.bind(name).reshape(batch.nsim, -1) for name in ("sensordata", "xpos", "xquat")]
        torques = batch.bind("qfrc_actuator") if metered else flat[0][:0, :0]
        live = tuple(Physics(batch.state, flat[0], flat[1], flat[2], torques, batch.warning))
        ids: Array | None = None if count == batch.nsim else np.arange(count, dtype=np.int32)
        batch.reset(ids, stage=_STALE)
        batch.bind("qpos")[:count] = starts
        batch.bind("ctrl")[:count] = self.rig.rest
        try:
            batch.forward(ids)
        except SimulationError as error:
            books.ending[error.ids] = Ending.FAILED
        start = batch.bind("xpos")[:count, self.rig.base, :2].copy()

        arguments = live, tuple(plan), tuple(books), tuple(brains)
        # With no energy to add up and no command that changes in between, a control step is one call.
        stride = 1 if metered or plan.delay or plan.slew < math.inf else plan.substeps
        tick, stepping = 0, count
        while running := between_steps(tick, *arguments):
            if running != stepping:
                ids, stepping = np.flatnonzero(books.ending == RUNNING).astype(np.int32), running
            tick += stride
            try:
                batch.step(ids, stride, _STALE if tick % plan.substeps else _FRESH)
            except SimulationError as error:
                books.ending[error.ids] = Ending.FAILED
        return start

    def _batch_for(self, count: int, threads: int, builds: Builds) -> Batch:
        """A batch is kept from call to call, as making one costs as much as many steps."""
        batch, noise = self._batch, self._task.noise
        if batch is None or batch.nsim < count or batch.nthread != min(threads, batch.nsim):
            self._batch = batch = Batch(self.model, count, min(threads, count), persistent=True)
        if builds is not self._fixed or (batch.models is None and (noise.friction or noise.mass)):
            models = [self._disturbed(model, trial) for model in builds.models for trial in range(self.trials)]
            batch.set_models([models[sim % len(models)] for sim in range(batch.nsim)])
        return batch

    def _disturbed(self, model: Model, trial: int) -> Model:
        if not (self._task.noise.friction or self._task.noise.mass):
            return model
        model = copy.copy(model)
        # Every geom's, as a contact takes the larger friction of its two.
        model.geom_friction *= self._frictions[trial]
        model.pair_friction *= self._frictions[trial]
        model.body_mass *= self._masses[trial]
        model.body_inertia *= self._masses[trial, :, None]
        mujoco.mj_setConst(model, self._scratch)
        return model

    @cached_property
    def _scratch(self) -> anatomy.Data:
        return mujoco.MjData(self.model)

    def _factors(self, use: str, deviation: float, count: int) -> Array:
        return np.exp(self._episodes.stream(use).normal(0, deviation, (self.trials, count)))

    def _starts(self, builds: Builds) -> Array:
        """(body, trial, nq)"""
        starts = builds.starts[:, None].repeat(self.trials, axis=1)
        if self._task.noise.starts:
            rng, stops = self._episodes.stream("starts"), np.array([model.jnt_range for model in builds.models])
            for joint in anatomy.limb_joints(self.model, self.rig.base):
                low, high = stops[:, joint].T[..., None] if self.model.jnt_limited[joint] else (-np.inf, np.inf)
                at, shifts = self.model.jnt_qposadr[joint], rng.normal(0, self._task.noise.starts, self.trials)
                starts[..., at] = np.clip(starts[..., at] + shifts, low, high)
        return starts

    def _plan(self, steps: int) -> Plan:
        task, model, ports = self._task, self.model, self.ports
        ranges = np.array([[motor.low for motor in ports.motors], [m.high for m in ports.motors], self.rig.rest])
        sensor_noise, motor_noise = self._episodes.noise(task.noise, ports, self.trials, steps)
        slews = task.motors.max_speed and task.motors.kind in (None, "position")
        timestep = float(model.opt.timestep)
        state = mujoco.mjtState
        return Plan(
            base=self.rig.base,
            qvel=1 + model.nq,
            dofs=model.nv,
            ctrl=mujoco.mj_stateSize(model, state.mjSTATE_INTEGRATION & (state.mjSTATE_CTRL.value - 1)),
            substeps=self.rig.substeps,
            delay=round(task.motors.delay / timestep),
            timestep=timestep,
            clock_period=task.clock_period,
            least_upright=math.cos(math.radians(task.fall_angle)) if task.fall_angle else -math.inf,
            slew=(task.motors.max_speed or 0) * timestep if slews else math.inf,
            losses=task.motors.losses,
            up=self._up,
            ranges=ranges,
            senses=np.array([probe[:2] for probe in self._senses], np.int64).reshape(-1, 2),
            sensor_noise=sensor_noise,
            motor_noise=motor_noise,
        )

    def shaped(self, body: Array) -> Simulator:
        return MujocoSimulator(self._task, self._shaper.shaped(body), self._episodes, {})

    def robot_files(self, path: Path, heading: str) -> dict[Path, bytes]:
        if path.suffix.lower() != ".xml":
            raise ParetobotError("A jointed robot's body is written as MJCF, to FILE.xml.")
        return mjcf_files(self.rig, path, heading)

    def facts(self) -> dict[str, str]:
        limits = {own_torque_limit(self.model, joint) for joint in anatomy.driven_joints(self.model) if joint >= 0}
        torques = " to ".join(dict.fromkeys(f"{pick(limits):.3g}" for pick in (min, max))) if limits else "inf"
        body = f"{self.size:.3g} m long, {self.model.body_mass[self._bodies].sum():.3g} kg"
        return {"robot": body + ("" if torques == "inf" else f", joint torques limited to {torques} N·m")}

    def scene(self) -> dict[str, Any]:
        from paretobot.tasks.mujoco.scene import scene_of

        return scene_of(self.rig, self.size)
