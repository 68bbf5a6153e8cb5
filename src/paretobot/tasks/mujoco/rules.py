"""What happens between two physics steps: judging, recording, sensing and commanding.

It is traced, and both engines run it: lanes on rows of float32, and MuJoCo on one trial's float64 at a time.
"""

import math
from collections.abc import Iterable

import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.trace import Ending
from paretobot.lanes.flow import Variable, each_lane, loop, when
from paretobot.lanes.functions import clip
from paretobot.lanes.memory import Buffer, constants
from paretobot.lanes.values import Index, Kind, Mask, Number, converted, equal, maximum, negated, rint, sqrt, where
from paretobot.physics.spatial import normalised
from paretobot.tasks.mujoco.trial_data import LOOKOUTS, Layout, Plan, Results

# MuJoCo notices divergence late, when a robot may be kilometres away. No sound simulation passes these.
_MAX_BASE_SPEED, _MAX_JOINT_SPEED = 100.0, 2000.0


class Trial:
    """One trial in each lane. `numbers` has each lane's place in the batch."""

    def __init__(self, layout: Layout, plan: Plan, results: Results, memory: Buffer, numbers: Buffer) -> None:
        self._at, self._plan, self._results, self._memory, self._numbers = layout, plan, results, memory, numbers

    @property
    def running(self) -> Mask:
        return self._memory[self._at.running] > 0

    def _episode(self, lane: Index) -> Index:
        return self._results.episodes[self._numbers[lane]]

    def begin(self, lane: Index) -> None:
        at, plan, memory = self._at, self._plan, self._memory.lane(lane)
        for row in loop(0, at.controls):
            memory[row] = 0.0
        memory[at.step], memory[at.running] = -1.0, 1.0
        memory[at.delay] = converted(plan.delay + plan.scenarios.delays[self._episode(lane)], Kind.FLOAT)
        for slot in loop(0, 1 + plan.queue_length):
            for motor in loop(0, at.motors):
                memory[at.controls + slot * at.motors + motor] = plan.ranges[3 * motor + 2]

    def note_touch(self, links_touch: Mask) -> None:
        self._memory[self._at.touched] = where(links_touch, 1.0, self._memory[self._at.touched])

    def account(self, driven: Iterable[tuple[Index, Number, Number, Number]], kind: Kind) -> None:
        """Add the energy of the physics step just made.

        `driven` has degrees of freedom, each with its torque, what its speed cubed takes from that, and its speed.
        """
        at, plan, memory = self._at, self._plan, self._memory
        work, squares = Variable(0.0, kind), Variable(0.0, kind)
        for dof, asked, drag, speed in driven:
            torque = asked - drag * speed * speed * speed
            self._add_to_mean(at.torques + dof, torque)
            work.value += abs(torque * speed)
            squares.value += torque * torque
        memory[at.work] = converted(memory[at.work] + work.value * plan.timestep, Kind.FLOAT)
        memory[at.heat] = converted(memory[at.heat] + squares.value * plan.losses * plan.timestep, Kind.FLOAT)

    def note_support(self, foot: Index, force: Number) -> None:
        """From the ground, in the physics step just made."""
        self._add_to_mean(self._at.supports + foot, force)

    def _add_to_mean(self, row: Index, value: Number) -> None:
        share = 1 / converted(self._plan.substeps, Kind.FLOAT)
        self._memory[row] = converted(self._memory[row] + value * share, Kind.FLOAT)

    def watch_joints(self, qpos: Iterable[tuple[Index, Number]], qvel: Iterable[tuple[Index, Number]]) -> None:
        """Note how the control step just made has left them, for `judge`. Each number comes with its index."""
        at, plan, memory = self._at, self._plan, self._memory
        for index, angle in qpos:
            memory[at.strayed] = where(abs(angle) > plan.most_angles[index], 1.0, memory[at.strayed])
        for dof, speed in qvel:
            memory[at.speeding] = maximum(memory[at.speeding], abs(speed) * plan.slownesses[dof])
            memory[at.broken] = where(abs(speed) < _MAX_JOINT_SPEED, memory[at.broken], 1.0)

    def judge(self, position: Array, rotation: Array, centre: Array) -> None:
        """Record the control step just made, and end the trial if it must. A step that ends badly does not count.

        `position` and `rotation` are the base's, and `centre` is the robot's centre of mass.
        """
        at, plan, memory = self._at, self._plan, self._memory
        running, step, moved = self.running, memory[at.step], position - memory.at(at.place)[:3]
        plausible = (step < 0) | (moved @ moved < (_MAX_BASE_SPEED * plan.timestep * plan.substeps) ** 2)
        sound, touched = plausible & (memory[at.broken] < 1), memory[at.touched] > 0
        counts, scored = running & sound & negated(touched), step < converted(plan.steps, Kind.FLOAT)
        heading, before = normalised(rotation[:2] @ plan.forward[:3]), memory.at(at.heading)[:2]
        left, rate = np.array([-before[1], before[0]]), 1 / (plan.timestep * plan.substeps)
        memory.at(at.velocity)[:] = np.array([moved[:2] @ before, moved[:2] @ left, heading @ left]) * rate
        memory[at.rise] = moved[2] * rate
        memory.at(at.centre_velocity)[:] = (centre - memory.at(at.centre)[:3]) * rate
        memory.at(at.centre)[:] = centre
        for lane in each_lane(counts & scored & (step >= 0)):
            self._record(lane)

        vertical = rotation[2]
        memory.at(at.heading)[:], memory[at.speeding] = heading, 0.0
        memory.at(at.first_heading)[:] = first = where(step < 0, heading, memory.at(at.first_heading)[:2])
        memory[at.turned] = first[0] * heading[1] - first[1] * heading[0]
        upright = vertical @ plan.up[:3]
        memory.at(at.gravity)[:] = [*-vertical, upright]
        memory.at(at.place)[:] = where(counts | (step < 0), position, memory.at(at.place)[:3])
        for row in loop(at.work, at.step):
            memory[row] = 0.0
        memory[at.step] = done = where(counts, step + 1, maximum(step, 0.0))
        fallen = (upright < plan.least_upright) | (position[2] < plan.least_height) | (position[2] > plan.most_height)
        ending = where(fallen | (memory[at.strayed] > 0), float(Ending.EARLY), float(Ending.TIME))
        memory[at.ending] = ending = where(touched, plan.on_touch, where(sound, ending, float(Ending.FAILED)))
        cut_short = ending > Ending.TIME.value
        is_over = cut_short | (done >= converted(plan.last_step, Kind.FLOAT))
        memory[at.running] = where(running & negated(is_over), 1.0, 0.0)

        for lane in each_lane(running & (step < 0)):
            self._results.start.at(2 * self._numbers[lane])[:] = memory.lane(lane).at(at.place)[:2]
        for lane in each_lane(running & scored & (is_over | (done >= converted(plan.steps, Kind.FLOAT)))):
            own, number, results = memory.lane(lane), self._numbers[lane], self._results
            results.length[number], results.ending[number] = own[at.step], own[at.ending]
            results.end.at(2 * number)[:] = own.at(at.place)[:2]
        for lane in each_lane(running & negated(scored) & cut_short):
            self._results.fell_late[self._numbers[lane]] = 1

    def _record(self, lane: Index) -> None:
        results, own = self._results, self._memory.lane(lane)
        moment = self._numbers[lane] * self._plan.steps + converted(own[self._at.step], Kind.INT)
        for reading in loop(0, results.reading_count):
            source, first, width = results.readings.at(3 * reading)[:3]
            results.tape[first + moment * width] = own[source]

    def sense(self, time: Number, units: Buffer) -> None:
        """Give the controller its observation. The engine has put the state's readings in memory."""
        at, plan, memory = self._at, self._plan, self._memory
        memory.at(at.clock)[:] = [_sine_of_turns(time / plan.clock_period + quarter / 4) for quarter in range(2)]
        self._follow_scenario()
        self._survey()
        for sense in loop(0, at.senses):
            most = plan.most_sensed[sense]
            memory[at.observation + sense] = clip(memory[plan.senses[sense]], -most, most)
        self._add_noise(
            memory.at(at.observation), at.senses, plan.scenarios.sensor_noise, plan.scenarios.has_sensor_noise
        )
        for sense in loop(0, at.senses):
            units[sense] = where(self.running, memory[at.observation + sense], 0.0)

    def _follow_scenario(self) -> None:
        """Look up the command and the push for the control step that begins."""
        at, scenarios = self._at, self._plan.scenarios
        with when(scenarios.has_commands + scenarios.has_pushes > 0):
            for lane in each_lane(self.running):
                own, episode = self._memory.lane(lane), self._episode(lane)
                step = converted(own[at.step], Kind.INT)
                with when(scenarios.has_commands > 0):
                    turn = (step + scenarios.head_starts[episode]) // scenarios.command_steps
                    own.at(at.command)[:] = scenarios.commands.at(3 * (turn * scenarios.count + episode))[:3]
                with when(scenarios.has_pushes > 0):
                    push = scenarios.pushes.at(3 * (step // scenarios.push_steps * scenarios.count + episode))[:3]
                    own.at(at.shove)[:] = where(equal(push[0], step % scenarios.push_steps), push[1:], 0.0)
        command = self._memory.at(at.command)[:3]
        self._memory[at.moving] = where((command @ command > 0) | equal(scenarios.has_commands, 0), 1.0, 0.0)

    def _survey(self) -> None:
        """Work out where the feet, the ground and the target are."""
        at, plan, memory = self._at, self._plan, self._memory
        for foot in loop(0, at.slips - at.heights):
            place, velocity, contact = plan.soles.at(3 * foot)[:3]
            (x, y, z), speeds = memory.at(place)[:3], memory.at(velocity)[:2]
            memory[at.heights + foot] = z - plan.clearances[foot]
            memory[at.slips + foot] = sqrt(speeds @ speeds) * memory[contact]
            with when(plan.on_terrain > 0):
                memory[at.heights + foot] -= plan.surface.at(x, y)[0]
        with when(plan.looks_out > 0):
            (x, y, z), (cosine, sine) = memory.at(at.place)[:3], memory.at(at.heading)[:2] * plan.length
            for index in loop(0, len(LOOKOUTS)):
                ahead, left = constants(LOOKOUTS, "float32").at(2 * index)[:2]
                ground = plan.surface.at(x + cosine * ahead - sine * left, y + sine * ahead + cosine * left)[0]
                memory[at.lookouts + index] = z - plan.surface.level - ground
        with when(plan.tip >= 0):
            memory.at(at.to_target)[:] = memory.at(at.command)[:3] - memory.at(plan.tip)[:3]

    def send(self, units: Buffer, tick: Index) -> None:
        """Put the controller's action on its way to the motors. `tick` counts the engine's physics steps."""
        at, plan, memory = self._at, self._plan, self._memory
        sent = self._queued(tick)
        for motor in loop(0, at.motors):
            memory[at.action + motor] = sent[motor] = units[at.senses + motor]
        self._add_noise(sent, at.motors, plan.scenarios.motor_noise, plan.scenarios.has_motor_noise)
        for motor in loop(0, at.motors):
            command, (low, high, rest) = sent[motor], plan.ranges.at(3 * motor)[:3]
            is_number = equal(command, command)
            memory[at.broken] = where(is_number, memory[at.broken], 1.0)
            sent[motor] = where(is_number, clip(command, low, high), rest)

    def actuate(self, tick: Index) -> None:
        """Update the commands that are in force for a physics step."""
        at, plan, commands = self._at, self._plan, self._memory.at(self._at.controls)
        arrived, ring = self._memory.at(at.arrived), plan.queue_length * plan.substeps
        # From the oldest that any episode can be waiting for, to the newest.
        for newer in loop(0, plan.longest_delay - plan.delay + 1):
            age = plan.longest_delay - newer
            sent, is_there = self._queued(tick + ring - age), equal(newer, 0) | (self._memory[at.delay] <= age)
            for motor in loop(0, at.motors):
                arrived[motor] = where(is_there, sent[motor], arrived[motor])
        for motor in loop(0, at.motors):
            slew = plan.slews[motor]
            commands[motor] = clip(arrived[motor], commands[motor] - slew, commands[motor] + slew)

    def _queued(self, tick: Index) -> Buffer:
        return self._memory.at(self._at.queue + tick // self._plan.substeps % self._plan.queue_length * self._at.motors)

    def _add_noise(self, numbers: Buffer, count: Index, noise: Buffer, present: Index) -> None:
        episodes = self._plan.scenarios.noise_count
        with when(present > 0):
            for lane in each_lane(self.running):
                step = converted(self._memory.lane(lane)[self._at.step], Kind.INT)
                draws = noise.at((step * episodes + self._episode(lane) % episodes) * count)
                for index in loop(0, count):
                    numbers.lane(lane)[index] += draws[index]


def _sine_of_turns(turns: Number) -> Number:
    """Taylor's series to the precision of float64, which a long trial's phase needs."""
    angle, series = (turns - rint(turns)) * math.tau, 0.0
    for order in range(29, 0, -2):
        series = 1 / math.factorial(order) - series * (angle * angle)
    return series * angle
