"""Trials on MuJoCo itself, through `mujoco.batch`. One compiled call between physics steps serves the whole batch."""

import copy
import threading
from typing import Any, NamedTuple

import mujoco
import numpy as np
from mujoco.batch import Batch, SimulationError

from paretobot.core.arrays import Array
from paretobot.lanes.flow import loop, when
from paretobot.lanes.kernels import Kernel
from paretobot.lanes.memory import Buffer
from paretobot.lanes.values import Index, Kind, equal, minimum, where
from paretobot.networks.brains import BLOCK, Brains
from paretobot.networks.policy import Policy
from paretobot.networks.step import Step, step_of
from paretobot.physics.spatial import rotation
from paretobot.tasks.mujoco.anatomy import Model
from paretobot.tasks.mujoco.episodes import Disturbances
from paretobot.tasks.mujoco.log import silenced
from paretobot.tasks.mujoco.recording import Recording
from paretobot.tasks.mujoco.rig import SELF_CONTACT
from paretobot.tasks.mujoco.rules import Trial
from paretobot.tasks.mujoco.shaping import Builds, Shaper
from paretobot.tasks.mujoco.trial_data import Layout, Plan, Results

_FRESH, _STALE = mujoco.mjtStage.mjSTAGE_VEL.value, mujoco.mjtStage.mjSTAGE_NONE.value


class _Matrix(NamedTuple):
    """An array that has a row for each simulation."""

    numbers: Any
    width: Index

    @classmethod
    def of(cls, array: Array) -> "_Matrix":
        return cls(array, array[0].size)

    def row(self, simulation: Index) -> Buffer:
        return self.numbers.at(simulation * self.width)


class _Live(NamedTuple):
    """The batch's own arrays."""

    state: _Matrix
    """The time, qpos and qvel, and further on the commands."""
    sensors: _Matrix
    positions: _Matrix
    quaternions: _Matrix
    centres: _Matrix
    torques: _Matrix
    warnings: _Matrix


class _Arguments(NamedTuple):
    layout: Layout
    plan: Plan
    results: Results
    live: _Live
    base: Index
    commands: Index
    """Where they are in a row of the state."""
    shove: Index
    """Where the force on the base is in such a row, if it gets any."""
    self_contact: Index
    """Where that sensor's reading is, or -1."""
    ceilings: Any
    """For each of the sensors' numbers: 1 for a count of contacts, which is sensed as 0 or 1."""
    supports: Any
    """(foot,) Where the upward force on each is among those numbers."""
    drags: _Matrix
    metered: Index
    count: Index
    numbers: Any
    memory: _Matrix
    step: Step
    weights: _Matrix
    units: _Matrix
    tick: Any
    """(1,) The number of the next physics step."""
    running: Any
    """(1,) Gets how many trials still run."""


def _between_steps(given: _Arguments) -> None:
    """Before each physics step, and once after the last."""
    at, plan, live, tick = given.layout, given.plan, given.live, given.tick[0]
    deciding, motors = equal(tick % plan.substeps, 0), at.motors

    def trial_of(sim: Index) -> tuple[Trial, Buffer]:
        trial = Trial(at, plan, given.results, given.memory.row(sim), given.numbers.at(sim))
        return trial, given.units.row(sim // BLOCK).column(sim % BLOCK, BLOCK)

    for sim in loop(0, given.count):
        trial, units = trial_of(sim)
        with when(equal(tick, 0)):
            # The batch may have failed at the start already.
            broken = given.memory.row(sim)[at.broken]
            trial.begin(0)
            given.memory.row(sim)[at.broken] = broken
        with when(trial.running):
            _close_physics_step(given, sim, trial, tick)
            with when(deciding):
                _close_control_step(given, sim, trial, units)
    with when(deciding):
        for block in loop(0, (given.count + BLOCK - 1) // BLOCK):
            given.step.take(given.weights.row(block), given.units.row(block))
    given.running[0] = 0
    for sim in loop(0, given.count):
        trial, units = trial_of(sim)
        with when(trial.running):
            with when(deciding):
                trial.send(units, tick)
                with when(plan.scenarios.has_pushes > 0):
                    _copy(given.memory.row(sim).at(at.shove), live.state.row(sim).at(given.shove), 2)
            trial.actuate(tick)
            _copy(given.memory.row(sim).at(at.controls), live.state.row(sim).at(given.commands), motors)
            given.running[0] += 1


def _close_physics_step(given: _Arguments, sim: Index, trial: Trial, tick: Index) -> None:
    live, at = given.live, given.layout
    torques, drags, speeds = live.torques.row(sim), given.drags.row(sim), live.state.row(sim).at(1 + at.qvel)
    with when((given.metered > 0) & (tick > 0)):
        trial.account(
            ((dof, torques[dof], drags[dof], speeds[dof]) for dof in loop(0, at.sensors - at.qvel)), Kind.DOUBLE
        )
        for foot in loop(0, at.step - at.supports - 1):
            trial.note_support(foot, live.sensors.row(sim)[given.supports[foot]])
    with when(given.self_contact >= 0):
        trial.note_touch(live.sensors.row(sim)[given.self_contact] > 0)


def _close_control_step(given: _Arguments, sim: Index, trial: Trial, units: Buffer) -> None:
    live, at, memory = given.live, given.layout, given.memory.row(sim)
    state = live.state.row(sim)
    for kind in loop(0, live.warnings.width // 2):
        memory[at.broken] = where(live.warnings.row(sim)[2 * kind + 1] > 0, 1.0, memory[at.broken])
    position, quaternion = live.positions.row(sim).at(3 * given.base), live.quaternions.row(sim).at(4 * given.base)
    qpos = ((index, state[1 + index]) for index in loop(0, at.qvel))
    trial.watch_joints(qpos, ((dof, state[1 + at.qvel + dof]) for dof in loop(0, at.sensors - at.qvel)))
    trial.judge(position[:3], rotation(quaternion[:4]), live.centres.row(sim).at(3 * given.base)[:3])
    _copy(state.at(1), memory, at.sensors)
    _copy(live.positions.row(sim), memory.at(at.positions), live.positions.width)
    _copy(live.quaternions.row(sim), memory.at(at.quaternions), live.quaternions.width)
    for index in loop(0, live.sensors.width):
        memory[at.sensors + index] = minimum(live.sensors.row(sim)[index], given.ceilings[index])
    trial.sense(state[0], units)


def _copy(source: Buffer, target: Buffer, count: Index) -> None:
    for index in loop(0, count):
        target[index] = source[index]


_BETWEEN_STEPS = Kernel(_between_steps, None, b"between MuJoCo's steps")


class MujocoEngine:
    def __init__(self, shaper: Shaper, disturbances: Disturbances, layout: Layout) -> None:
        self._shaper, self._disturbances, self._layout = shaper, disturbances, layout
        self._rig, self._model = shaper.rig, shaper.rig.model
        model = self._model
        counts = (model.sensor_type == mujoco.mjtSensor.mjSENS_CONTACT.value) & (model.sensor_intprm[:, 0] == 1)
        self._ceilings = np.repeat(np.where(counts, 1.0, np.inf), model.sensor_dim)
        sensor = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_SENSOR, SELF_CONTACT)
        self._self_contact = int(model.sensor_adr[sensor]) if sensor >= 0 else -1
        feet = self._rig.instruments.feet.values()
        self._supports = np.array([model.sensor_adr[foot.force] + 2 for foot in feet], np.int64)
        self._fixed = Builds([model], self._rig.start[None], np.array([shaper.size]))
        self._kept = threading.local()

    def run(
        self, policy: Policy, bodies: Array | None, plan: Plan, recording: Recording, trials: Array, threads: int
    ) -> None:
        """Run some of a batch's `trials`."""
        genomes, episodes = trials // plan.trials, recording.results.episodes[trials]
        builds, owners = self._fixed, np.zeros_like(genomes)
        if bodies is not None:
            distinct, owners = np.unique(genomes, return_inverse=True)
            builds = self._shaper.built(bodies[distinct])
        recording.masses[trials] = np.array([model.body_mass for model in builds.models])[owners]
        recording.sizes[trials] = builds.sizes[owners]
        stops = np.array([model.jnt_range for model in builds.models])
        starts = self._disturbances.starts(builds.starts[owners], stops[owners], episodes)
        is_slowed = np.isin(range(self._model.nv), self._rig.drives.slowed)
        drags = np.array([model.dof_dampingpoly[:, 1] * is_slowed for model in builds.models])[owners]
        brains = Brains(policy._replace(weights=policy.weights[genomes]))
        with silenced(), step_of(policy, BLOCK) as step:
            batch = self._batch_for(builds, owners, episodes, threads, self._idle_sensors(recording))
            self._simulate(batch, starts, drags, plan, recording, trials, brains, step)

    def _simulate(
        self,
        batch: Batch,
        starts: Array,
        drags: Array,
        plan: Plan,
        recording: Recording,
        trials: Array,
        brains: Brains,
        step: Step,
    ) -> None:
        at, count, state = self._layout, len(trials), mujoco.mjtState
        metered = not recording.sources.isdisjoint(range(at.work, at.step))
        memory = np.zeros((count, at.queue + plan.queue_length * at.motors))
        tick, running = np.zeros((2, 1), np.int64)
        outputs = map(
            batch.bind, ("sensordata", "xpos", "xquat", "subtree_com", "qfrc_actuator" if metered else "xpos")
        )
        between_steps = _BETWEEN_STEPS.bound(
            _Arguments(
                at,
                plan,
                recording.results,
                _Live(*map(_Matrix.of, (batch.state, *outputs, batch.warning))),
                self._rig.base,
                self._place_in_state(state.mjSTATE_CTRL),
                self._place_in_state(state.mjSTATE_QFRC_APPLIED) + int(self._model.body_dofadr[self._rig.base]),
                self._self_contact,
                self._ceilings,
                self._supports,
                _Matrix.of(drags),
                int(metered),
                count,
                trials,
                _Matrix.of(memory),
                step,
                _Matrix.of(brains.weights),
                _Matrix.of(brains.units),
                tick,
                running,
            )
        )
        ids = np.arange(count, dtype=np.int32)
        batch.reset(ids, stage=_STALE)
        batch.bind("qpos")[:count], batch.bind("ctrl")[:count] = starts, self._rig.rest
        batch.bind("qvel")[:count] = self._disturbances.speeds[recording.results.episodes[trials]]
        if self._model.na:
            batch.bind("act")[:count] = self._rig.start_activations
        try:
            batch.forward(ids)
        except SimulationError as error:
            memory[error.ids, at.broken] = 1
        # With nothing to add up, look out for or change in between, a control step is one call.
        watched = self._self_contact >= 0
        stride = 1 if metered or watched or plan.longest_delay or np.isfinite(plan.slews).any() else plan.substeps
        between_steps()
        stepping = count
        while running[0]:
            if running[0] != stepping:
                sound = (memory[:, at.running] > 0) & (memory[:, at.broken] == 0)
                ids, stepping = np.flatnonzero(sound).astype(np.int32), running[0]
            tick[0] += stride
            stage = _STALE if tick[0] % plan.substeps and not watched else _FRESH
            try:
                batch.step(None if len(ids) == batch.nsim else ids, stride, stage)
            except SimulationError as error:
                memory[error.ids, at.broken], stepping = 1, 0
            between_steps()

    def _place_in_state(self, part: Any) -> int:
        return mujoco.mj_stateSize(self._model, mujoco.mjtState.mjSTATE_INTEGRATION & (part.value - 1))

    def _idle_sensors(self, recording: Recording) -> list[int]:
        """Those that are only for channels, unless one of those is recorded. They would slow a step by a fifth."""
        at, (feet, touches, sites, *_) = self._layout, self._rig.instruments
        extra = [
            *touches.values(),
            *sites.values(),
            *(s for f in feet.values() for s in (f.force, f.place, f.velocity)),
        ]
        rows = [at.sensors + self._model.sensor_adr[s] + n for s in extra for n in range(self._model.sensor_dim[s])]
        return (
            extra
            if recording.sources.isdisjoint([*rows, *range(at.heights, at.observation), *range(at.supports, at.step)])
            else []
        )

    def _batch_for(self, builds: Builds, owners: Array, episodes: Array, threads: int, idle: list[int]) -> Batch:
        """Each thread keeps its batch from call to call, as making one costs as much as many steps."""
        kept, count = self._kept, len(owners)
        batch = getattr(kept, "batch", None)

        def without_idle(model: Model) -> Model:
            model.sensor_needstage[idle] = _STALE
            return model

        if batch is None or batch.nsim < count or batch.nthread != min(threads, batch.nsim) or kept.idle != idle:
            batch = Batch(without_idle(copy.copy(self._model)), count, min(threads, count), persistent=True)
            kept.batch, kept.idle, kept.episodes = batch, idle, episodes[:0]
        if builds is not self._fixed or (
            self._disturbances.factors and not np.array_equal(kept.episodes[:count], episodes)
        ):
            cases = list(zip(owners.tolist(), episodes.tolist(), strict=True))
            models = {case: self._disturbances.applied(builds.models[case[0]], case[1]) for case in set(cases)}
            batch.set_models([without_idle(models[cases[sim % count]]) for sim in range(batch.nsim)])
            kept.episodes = np.resize(episodes, batch.nsim)
        return batch
