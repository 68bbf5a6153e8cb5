"""The numbers that both engines share with `rules`: a trial's memory, a batch's plan, and its results."""

import itertools
from typing import Any, NamedTuple

from paretobot.core.trace import Ending
from paretobot.lanes.values import Index, Number
from paretobot.physics.terrain import Surface

NEEDS_MUJOCO = max(Ending) + 1
"""In place of an Ending: links met in a way that lanes cannot simulate."""
LOOKOUTS = [(ahead, left) for ahead in (-0.4, 0.0, 0.4, 0.8) for left in (0.25, -0.25)]
"""Where the ground's height is sensed, from the base, in lengths of the robot."""


class Layout(NamedTuple):
    """Where each block of numbers begins in a trial's memory.

    Those up to `supports` can be sensed and recorded. They describe the control step that is under way, from its start.
    """

    qpos: Index
    qvel: Index
    sensors: Index
    positions: Index
    quaternions: Index
    gravity: Index
    upright: Index
    clock: Index
    command: Index
    """What the robot is told to do."""
    moving: Index
    """0 while that is to stand still."""
    to_target: Index
    heading: Index
    """A unit vector over the ground."""
    turned: Index
    """The sine of its angle from the first heading."""
    velocity: Index
    """The base's mean during the step: forward, sideways and turning."""
    rise: Index
    """Its mean upward speed during the step."""
    centre_velocity: Index
    """The same for the centre of mass, along the world's axes."""
    speeding: Index
    """The greatest of the joints' speeds, as a share of its top speed."""
    lookouts: Index
    heights: Index
    """Of each foot, as is the next."""
    slips: Index
    observation: Index
    action: Index
    work: Index
    heat: Index
    torques: Index
    """The motors' mean on each degree of freedom."""
    supports: Index
    """The ground's mean upward force on each foot, and then on all else."""
    step: Index
    """The number of that control step, or -1 before the first."""
    running: Index
    touched: Index
    """1 once links have touched."""
    broken: Index
    """1 once the controller or the engine has failed."""
    ending: Index
    place: Index
    """Where the base was after the last step that counted."""
    centre: Index
    """Where the centre of mass was at the start of the step."""
    strayed: Index
    """1 once a joint has left its bounds."""
    first_heading: Index
    shove: Index
    """The force on the base, along x and y."""
    delay: Index
    """This episode's, in physics steps."""
    arrived: Index
    """The motors' latest commands."""
    controls: Index
    """Those in force."""
    queue: Index
    """A ring of the commands that are on their way to the motors. It runs to the memory's end."""

    @classmethod
    def of(cls, model: Any, senses: int, feet: int) -> "Layout":
        sizes = {"qpos": model.nq, "qvel": model.nv, "sensors": model.nsensordata, "observation": senses}
        sizes |= {"positions": 3 * model.nbody, "quaternions": 4 * model.nbody, "gravity": 3, "clock": 2, "place": 3}
        sizes |= {"action": model.nu, "controls": model.nu, "torques": model.nv, "supports": feet + 1}
        sizes |= {
            "command": 3,
            "to_target": 3,
            "heading": 2,
            "first_heading": 2,
            "velocity": 3,
            "centre": 3,
            "centre_velocity": 3,
            "lookouts": len(LOOKOUTS),
            "shove": 2,
        }
        sizes |= {"heights": feet, "slips": feet, "arrived": model.nu}
        return cls(*itertools.accumulate((sizes.get(name, 1) for name in cls._fields[:-1]), initial=0))

    @property
    def senses(self) -> Index:
        return self.action - self.observation

    @property
    def motors(self) -> Index:
        return self.work - self.action


class Scenarios(NamedTuple):
    """What differs from episode to episode, other than the model and the start."""

    count: Index
    delays: Any
    """(episode,) Added to the plan's."""
    has_commands: Index
    command_steps: Index
    """How long a command lasts. The first is shorter, by its episode's `head_starts`."""
    head_starts: Any
    commands: Any
    """(turn, episode, 3)"""
    has_pushes: Index
    push_steps: Index
    """There is one push in each turn of this many steps."""
    pushes: Any
    """(turn, episode, 3) The step of the turn in which it comes, and its force along x and y."""
    noise_count: Index
    """Episodes that are this far apart share their noise."""
    has_sensor_noise: Index
    sensor_noise: Any
    """(step, episode, sense)"""
    has_motor_noise: Index
    motor_noise: Any

    def calm(self) -> "Scenarios":
        """With no noise and no pushes."""
        return self._replace(has_pushes=0, has_sensor_noise=0, has_motor_noise=0)


class Plan(NamedTuple):
    """What is the same for all trials of a batch."""

    trials: Index
    """Of each genome."""
    steps: Index
    last_step: Index
    """A trial that lasts its `steps` goes on until this one, unrecorded, to show a late fall.
    A draft's comes before its `steps` are over."""
    substeps: Index
    delay: Index
    """In physics steps."""
    longest_delay: Index
    timestep: Number
    clock_period: Number
    least_upright: Number
    least_height: Number
    most_height: Number
    most_angles: Any
    """(nq,) A trial ends when a number of qpos is further than this from 0."""
    on_touch: Number
    """The ending of a trial in which links touch."""
    slews: Any
    """(motor,) How far a command may change in one physics step."""
    losses: Number
    up: Any
    """(3,) The vertical at the start, in the base's frame."""
    forward: Any
    """(3,) In that frame too."""
    slownesses: Any
    """(dof,) One over its top speed."""
    soles: Any
    """(foot, 3) Where its position, its velocity and its contact are in a trial's memory."""
    clearances: Any
    """(foot,) That position's height when the foot is on level ground."""
    tip: Index
    """Where its position is in a trial's memory, or -1."""
    length: Number
    """The robot's."""
    on_terrain: Index
    surface: Surface
    looks_out: Index
    ranges: Any
    """(motor, 3) The lowest, highest and resting commands."""
    senses: Any
    """(sense,) Where each is in a trial's memory."""
    most_sensed: Any
    """(sense,) Each is clipped to this much each way."""
    scenarios: Scenarios

    @property
    def queue_length(self) -> Index:
        return self.longest_delay // self.substeps + 2


class Results(NamedTuple):
    """What the trials of a batch leave behind. All but the first three have a row for each trial."""

    reading_count: Index
    readings: Any
    """(reading, 3) Where it is in a trial's memory, where it first goes on the tape, and its channel's width."""
    tape: Any
    episodes: Any
    """This one is given."""
    length: Any
    ending: Any
    fell_late: Any
    start: Any
    end: Any
