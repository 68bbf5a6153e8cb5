"""The compiled loop of the lanes engine. As soon as a lane's trial ends, it takes the next one of the batch."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import numpy as np

from paretobot.core.arrays import Array
from paretobot.lanes.flow import Variable, any_lane, each_lane, loop, repeat_while, when
from paretobot.lanes.memory import Buffer, constants, rows, shared
from paretobot.lanes.program import current
from paretobot.lanes.values import Index, Kind, Mask, Number, converted, equal, is_zero, negated, where
from paretobot.networks.step import InlineStep, Step
from paretobot.physics.integrators import Forward, State
from paretobot.physics.kinematics import Motion, quaternions
from paretobot.physics.model import Model, Varied
from paretobot.physics.sensors import centre_of_mass, force_sensor, is_lagging, state_sensor, subtree
from paretobot.physics.spatial import zeros
from paretobot.physics.step import Physics
from paretobot.tasks.mujoco.rules import Trial
from paretobot.tasks.mujoco.trial_data import Layout, Plan, Results


class Robot(NamedTuple):
    """All that the loop is compiled for."""

    model: Any
    varied: Varied
    base: int
    feet: list[int]
    slowed: list[int]
    sensors: Collection[int]
    """Those of the model's sensors that are read."""
    layout: Layout
    simulate_links: bool
    on_terrain: bool


class Arguments(NamedTuple):
    plan: Plan
    results: Results
    count: Index
    starts: Any
    """(trial, nq + nv)"""
    chosen: Any
    """(trial,) Which row of `variations` it has."""
    variations: Any
    """(row, number) The model's entries that differ between lanes."""
    weights: Any
    """(genome, weight)"""
    weight_count: Index
    unit_count: Index
    step: Step | InlineStep
    wants_poses: Index
    wants_supports: Index
    lane_rows: Any
    """Rows for the weights, the units and the trials' memory, in that order."""


class Paused(NamedTuple):
    """A batch that stops after each control step."""

    batch: Arguments
    counters: Any
    """(2,) The trials begun and the physics steps taken, which are 0 at first."""


def run_trials(robot: Robot, given: Arguments) -> None:
    lanes = _Lanes(robot, given)
    lanes.clear()
    with repeat_while(lanes.has_work):
        physics = lanes.refilled()
        with repeat_while(lanes.can_go_on):
            lanes.take_control_step(physics)


def take_one_step(robot: Robot, given: Paused) -> None:
    """The arrays and the workspace must be zero at first, and be kept from call to call."""
    lanes, is_due = _Lanes(robot, given.batch, *given.counters[:2]), Variable(True, Kind.BOOL)
    with repeat_while(lambda: is_due.value):
        physics = lanes.refilled()
        is_due.value = lanes.priming
        lanes.take_control_step(physics)
    given.counters[:] = lanes.counters()


class _Lanes:
    """The trials that are under way. It is the physics' `Driver`."""

    def __init__(self, robot: Robot, given: Arguments, begun: Index = 0, tick: Index = 0) -> None:
        self._robot, self._given, self._at = robot, given, robot.layout
        self._sizes = robot.model.nq, robot.model.nv
        self._weights = given.lane_rows.as_rows()
        self._units = self._weights.at(given.weight_count)
        self._memory = self._units.at(given.unit_count)
        self._varied_count = sum(int(mask.sum()) for mask in robot.varied.values())
        self._state, self._varied = rows(robot.model.nq + 2 * robot.model.nv), rows(self._varied_count)
        self._numbers = shared(current().width)
        self._trial = Trial(self._at, given.plan, given.results, self._memory, self._numbers)
        self._next, self._tick = Variable(begun, Kind.INT), Variable(tick, Kind.INT)
        self._lagging = [sensor for sensor in robot.sensors if is_lagging(robot.model, sensor)]
        # A lagging sensor's first reading needs the forces at the start. So a lane first takes a step that only
        # `primes` those readings, and then goes back to the start.
        self._primes, self._primed = Variable(False, Kind.BOOL), Variable(False, Kind.BOOL)
        self._lag = rows(robot.model.nsensordata)

    def clear(self) -> None:
        self._memory[self._at.running] = 0.0
        # A user's step meets only real genomes, even in lanes that never get a trial.
        for index in loop(0, self._given.weight_count):
            self._weights[index] = self._given.weights[index]

    def counters(self) -> list[Index]:
        return [self._next.value, self._tick.value]

    @property
    def priming(self) -> Mask:
        return self._primes.value if self._lagging else False

    def has_work(self) -> Mask:
        return any_lane(self.active()) | (self._next.value < self._given.count)

    def can_go_on(self) -> Mask:
        """Whether another control step is due, before any lane needs attention."""
        idle = any_lane(negated(self.active())) & (self._next.value < self._given.count)
        return any_lane(self.active()) & negated(idle | any_lane(self._primed.value))

    def refilled(self) -> Physics:
        """Give the idle lanes new trials. Returns the physics of all that are then under way."""
        robot, fresh = self._robot, self._refill()
        self._model = Model(robot.model, robot.varied, self._varied)
        surface = self._given.plan.surface if robot.on_terrain else None
        return Physics(self._model, robot.simulate_links, self.state(), fresh, surface)

    def _refill(self) -> Mask:
        """Returns the lanes that now stand at the start of a trial."""
        given, fresh = self._given, rows(1)
        fresh[0] = where(self._primed.value, 1.0, 0.0)
        for lane in each_lane(negated(self.active())):
            with when(self._next.value < given.count):
                self._numbers[lane] = number = self._next.value
                self._next.value += 1
                genome = given.weights.at(number // given.plan.trials * given.weight_count)
                variation = given.variations.at(given.chosen[number] * self._varied_count)
                for index in loop(0, given.weight_count):
                    self._weights.lane(lane)[index] = genome[index]
                for index in loop(0, self._varied_count):
                    self._varied.lane(lane)[index] = variation[index]
                fresh.lane(lane)[0] = 1.0
        for lane in each_lane(fresh[0] > 0):
            self._put_at_start(lane)
        if self._lagging:
            self._primes.value, self._primed.value = (fresh[0] > 0) & negated(self._primed.value), False
            self._memory[self._at.running] = where(self.priming, 0.0, self._memory[self._at.running])
        return fresh[0] > 0

    def _put_at_start(self, lane: Index) -> None:
        size, state = sum(self._sizes), self._state.lane(lane)
        for index in loop(0, size):
            state[index] = self._given.starts[self._numbers[lane] * size + index]
        for index in loop(0, self._sizes[1]):
            state[size + index] = 0.0
        for unit in loop(0, self._given.unit_count):
            self._units.lane(lane)[unit] = 0.0
        self._trial.begin(lane)

    def state(self) -> State:
        return State(*np.split(self._state[: self._sizes[0] + 2 * self._sizes[1]], np.cumsum(self._sizes)))

    def take_control_step(self, physics: Physics) -> None:
        for substep in loop(0, self._given.plan.substeps):
            self._substep = substep
            state, torques = physics.step(self.state(), self)
            self._state[:] = np.concatenate(state)
            drags = self._model.dof_dampingpoly[:, 1] * np.isin(range(len(torques)), self._robot.slowed).astype(float)
            driven = [(dof, torques[dof], drags[dof], speed) for dof, speed in enumerate(state.qvel)]
            driven = [each for each in driven if not is_zero(each[1])]
            self._trial.account(driven, Kind.FLOAT)
            self._tick.value += 1
        self._primed.value = self.priming

    def active(self) -> Mask:
        return self._trial.running | self.priming

    def note_touch(self, lanes: Mask) -> None:
        self._trial.note_touch(lanes)

    def control(self, motion: Motion, on_ground: Buffer) -> None:
        with when(equal(self._substep, 0)):
            base = motion.frames[self._robot.base]
            self._trial.watch_joints(enumerate(motion.qpos), enumerate(motion.qvel))
            centre = centre_of_mass(self._model, self._robot.base, motion)
            self._trial.judge(motion.origin + base.position, base.rotation, centre)
            self._read(motion, on_ground)
            plan = self._given.plan
            time = converted(self._memory[self._at.step], Kind.DOUBLE) * (plan.timestep * plan.substeps)
            self._trial.sense(time, self._units)
            self._given.step.take(self._weights, self._units)
            self._trial.send(self._units, self._tick.value)
        self._trial.actuate(self._tick.value)

    def _read(self, motion: Motion, on_ground: Buffer) -> None:
        at, memory, model, base = self._at, self._memory, self._model, self._robot.base
        memory.at(at.qpos)[:] = [*motion.qpos, *motion.qvel]
        memory.at(at.positions + 3 * base)[:] = motion.origin + motion.frames[base].position
        for sensor in self._robot.sensors:
            first = model.sensor_adr[sensor]
            lagged = self._lag[first : first + model.sensor_dim[sensor]]
            reading = lagged if sensor in self._lagging else state_sensor(model, sensor, motion, on_ground)
            memory.at(at.sensors + first)[:] = reading
        with when(self._given.wants_poses > 0):
            memory.at(at.positions)[:] = [motion.origin + frame.position for frame in motion.frames]
            memory.at(at.quaternions)[:] = quaternions(model, motion.qpos)

    def commands(self) -> Array:
        commands = self._memory.at(self._at.controls)[: self._at.motors]
        rest = self._given.plan.ranges.column(2, 3)[: self._at.motors]
        return where(self.priming, rest, commands)

    def applied_forces(self) -> Array:
        forces, joint = zeros(self._sizes[1]), self._robot.model.body_jntadr[self._robot.base]
        if joint >= 0 and self._model.is_free(joint):
            forces[self._model.jnt_dofadr[joint] :][:2] = self._memory.at(self._at.shove)[:2]
        return forces

    def read_forces(self, forward: Forward, pushes: Iterable[tuple[Index, Number]]) -> None:
        model, feet = self._robot.model, self._robot.feet
        owners = np.full(model.nbody, len(feet))
        for number, foot in sorted(enumerate(feet), key=lambda pair: pair[1]):
            owners[subtree(model, foot)] = number
        with when(self._given.wants_supports > 0):
            for body, force in pushes:
                self._trial.note_support(constants(owners, np.int64)[body], force)
        later = self.priming & (self._substep > 0)
        for sensor in self._lagging:
            own = self._lag.at(self._model.sensor_adr[sensor])
            reading = force_sensor(self._model, sensor, forward)
            own[:] = where(later, own[: len(reading)], reading)
