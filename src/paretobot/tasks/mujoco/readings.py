"""Senses and channels, as a table of where to read each number."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import mujoco
import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.errors import ParetobotError
from paretobot.core.ports import Sense
from paretobot.core.trace import Channel
from paretobot.physics.sensors import kind_of
from paretobot.physics.terrain import Surface
from paretobot.tasks.mujoco.anatomy import Joint, height_address, name_of
from paretobot.tasks.mujoco.commands import Speeds, Targets
from paretobot.tasks.mujoco.rig import GYRO, Rig
from paretobot.tasks.mujoco.trial_data import LOOKOUTS

if TYPE_CHECKING:
    from paretobot.tasks.mujoco import SenseKind


class Reading(NamedTuple):
    block: str
    """A field of `Layout`."""
    at: int
    sense: Sense
    most: float = math.inf
    """It is clipped to this much each way."""


_USUAL: tuple["SenseKind", ...] = ("joint_angles", "joint_speeds", "contacts", "gyro", "gravity")
_Sensor = mujoco.mjtSensor
# The size of a brisk movement, so that a network's inputs are all near 1.
_HEIGHT, _TILT, _ANGLE = 0.1, 0.3, 0.6
_SPEED, _TURN_RATE, _JOINT_SPEED = 1.5, 3.0, 10.0
_UNITS = {"jointpos": "rad", "framepos": "m", "subtreecom": "m", "rangefinder": "m", "touch": "N", "force": "N"}
_UNITS |= dict.fromkeys(["jointvel", "gyro", "frameangvel"], "rad/s") | {"torque": "N·m", "jointactfrc": "N·m"}
_UNITS |= dict.fromkeys(["velocimeter", "framelinvel", "subtreelinvel"], "m/s") | {"accelerometer": "m/s²"}
_MOVES = ("forward", "sideways", "turning")
_OF_JOINT, _IN_MUJOCO = "with the file's zero and direction", "that entry of MuJoCo's, with the base's joints first"
_ON_GROUND, _FROM_TIP = "1 on the ground, and 0 in the air", "the target less the tip's position, in the world"


def sense_readings(rig: Rig, kinds: list["SenseKind"] | None, commands: Speeds | Targets | None) -> list[Reading]:
    """Commands come last."""
    for kind in kinds or ():
        if not _of_kind(rig, kind, commands):
            lack = {"ground": "task.terrain is not set", "to_target": "task.commands gives no target"}
            raise ParetobotError(f"task.senses asks for {kind}, but {lack.get(kind, 'the robot has none')}.")
    own = _own_sensors(rig) if kinds is None else []
    chosen = own or [each for kind in (_USUAL if kinds is None else kinds) for each in _of_kind(rig, kind, commands)]
    return chosen + [
        Reading("command", index, sense) for index, sense in enumerate(commands.senses if commands else ())
    ]


def with_velocities_clipped(readings: list[Reading], most: float | None) -> list[Reading]:
    """Only those of the sense `velocities` change."""
    if most is None:
        return readings
    if not any(reading.sense.name.startswith("qvel") for reading in readings):
        raise ParetobotError("task.max_sensed_velocity needs velocities among task.senses.")
    about = f"{_IN_MUJOCO}, clipped to ±{most:g}"
    return [
        each._replace(sense=replace(each.sense, about=about), most=most) if each.sense.name.startswith("qvel") else each
        for each in readings
    ]


def _of_kind(rig: Rig, kind: "SenseKind", commands: Speeds | Targets | None = None) -> list[Reading]:
    model = rig.model
    in_base = f"in the frame of {model.body(rig.base).name}"
    if kind in ("joint_angles", "joint_speeds"):
        readings = []
        for joint in rig.joints:
            name, unit = name_of(model, "joint", joint), "rad" if model.jnt_type[joint] == Joint.mjJNT_HINGE else "m"
            at = int(model.jnt_qposadr[joint])
            angle = Reading("qpos", at, Sense(f"{name} angle", unit, centre=float(rig.start[at]), about=_OF_JOINT))
            speed = Sense(f"{name} speed", f"{unit}/s", scale=_JOINT_SPEED, about=_OF_JOINT)
            readings.append(angle if kind == "joint_angles" else Reading("qvel", model.jnt_dofadr[joint], speed))
        return readings
    if kind == "posture":
        joints = np.flatnonzero(model.jnt_bodyid == rig.base)
        slides = joints[(model.jnt_type[joints] == Joint.mjJNT_SLIDE) & (model.jnt_axis[joints, 2] == 0)]
        free = model.jnt_qposadr[joints[model.jnt_type[joints] == Joint.mjJNT_FREE]]
        kept = sorted(set(range(model.nq)) - {*model.jnt_qposadr[slides], *free, *free + 1})
        scales = _scales(rig, model.jnt_qposadr, model.nq, _HEIGHT, _TILT, _ANGLE)
        return [
            Reading("qpos", at, Sense(f"qpos{at}", "", float(rig.start[at]), scales[at], about=_IN_MUJOCO))
            for at in kept
        ]
    if kind == "velocities":
        scales = _scales(rig, model.jnt_dofadr, model.nv, _SPEED, _TURN_RATE, _JOINT_SPEED)
        return [Reading("qvel", at, Sense(f"qvel{at}", scale=scales[at], about=_IN_MUJOCO)) for at in range(model.nv)]
    if kind == "contacts":
        return [
            Reading("sensors", model.sensor_adr[foot.contact], Sense(f"{name} touch", bounds=(0, 1), about=_ON_GROUND))
            for name, foot in rig.instruments.feet.items()
        ]
    if kind == "gyro":
        first = model.sensor(GYRO).adr[0]
        senses = [Sense(f"gyro {axis}", "rad/s", scale=_TURN_RATE, about=f"right-handed, {in_base}") for axis in "xyz"]
        return [Reading("sensors", first + index, sense) for index, sense in enumerate(senses)]
    if kind == "gravity":
        return [
            Reading("gravity", index, Sense(f"gravity {axis}", about=f"a unit vector that points down, {in_base}"))
            for index, axis in enumerate("xyz")
        ]
    if kind == "clock":
        return [
            Reading(
                "clock",
                index,
                Sense(f"clock {wave}", about="of a phase that turns once in each period of the clock, from 0"),
            )
            for index, wave in enumerate(("sine", "cosine"))
        ]
    if kind == "heading":
        about = "the sine of the angle by which the base has turned left since the reset"
        return [Reading("turned", 0, Sense("heading", bounds=(-1, 1), about=about))]
    if kind == "ground":
        return _lookouts(rig, rig.surface) if rig.surface else []
    if kind == "to_target":
        return [
            Reading(kind, index, Sense(f"to target {axis}", "m", scale=commands.spread / 2, about=_FROM_TIP))
            for index, axis in enumerate("xyz")
            if isinstance(commands, Targets)
        ]
    return _own_sensors(rig)


def _lookouts(rig: Rig, surface: Surface) -> list[Reading]:
    height, length = float(rig.start[height_address(rig.model, rig.base)] - surface.level), rig.build.length
    places = [f"{ahead * length:.3g} m ahead and {left * length:.3g} m to the left" for ahead, left in LOOKOUTS]
    return [
        Reading(
            "lookouts", i, Sense(f"ground {i}", "m", height, length / 4, about=f"the base's height over it, {place}")
        )
        for i, place in enumerate(places)
    ]


def _scales(rig: Rig, firsts: Array, size: int, along: float, about: float, limbs: float) -> list[float]:
    """For qpos or qvel, in which each joint begins at `firsts`: the base's moves and turns, and all else."""
    model, scales = rig.model, np.full(size, limbs)
    for joint in np.flatnonzero(model.jnt_bodyid == rig.base):
        own = scales[firsts[joint] : np.append(firsts, size)[joint + 1]]
        own[:] = about
        if int(model.jnt_type[joint]) in (Joint.mjJNT_FREE, Joint.mjJNT_SLIDE):
            own[:3] = along
    return scales.tolist()


def _own_sensors(rig: Rig) -> list[Reading]:
    model, readings = rig.model, []
    for index in range(rig.instruments.own_count):
        sensor, kind = model.sensor(index), model.sensor_type[index]
        counts = kind == _Sensor.mjSENS_CONTACT and model.sensor_intprm[index, 0] == 1
        for part in range(sensor.dim[0]):
            sense = Sense(
                sensor.name + (f" {part}" if sensor.dim[0] > 1 else ""),
                _UNITS.get(kind_of(model, index), ""),
                bounds=(0, 1) if counts else None,
                about=f"the file's {kind_of(model, index)} sensor, as MuJoCo defines it",
            )
            readings.append(Reading("sensors", sensor.adr[0] + part, sense))
    return readings


def step_channels(
    rig: Rig, senses: list[Reading], commands: Speeds | Targets | None
) -> dict[str, tuple[Channel, list[tuple[str, int]]]]:
    """Each channel that has a value at every step, with where its numbers are in `Layout`."""
    model = rig.model
    joints = tuple(name_of(model, "joint", joint) for joint in rig.joints)
    bodies, (feet, touches, sites, *_) = range(1, model.nbody), rig.instruments
    parts = [("positions", 3, i, axis) for i, axis in enumerate("xyz")]
    parts += [("quaternions", 4, i, f"q{axis}") for i, axis in enumerate("wxyz")]

    def where(kind: "SenseKind") -> list[tuple[str, int]]:
        return [reading[:2] for reading in _of_kind(rig, kind)]

    def numbered(block: str, count: int) -> list[tuple[str, int]]:
        return [(block, index) for index in range(count)]

    def of_sensors(sensors: Iterable[int], *parts: int) -> list[tuple[str, int]]:
        return [("sensors", model.sensor_adr[sensor] + part) for sensor in sensors for part in parts]

    told = {}
    if isinstance(commands, Speeds):
        told["command"] = Channel("The speeds that it is told to keep to.", _MOVES), numbered("command", 3)
    if isinstance(commands, Targets):
        told["target"] = Channel("Where its tip is told to be, in m.", ("x", "y", "z")), numbered("command", 3)
        told["to_target"] = Channel("That, less where the tip is.", ("x", "y", "z")), numbered("to_target", 3)
    return {
        **{
            axis: (Channel("The base's position when the senses are read, in m."), [("positions", 3 * rig.base + i)])
            for i, axis in enumerate("xyz")
        },
        "upright": (Channel("The cosine of the base's tilt from its start pose."), [("upright", 0)]),
        "facing": (Channel("The way that the base faces, as a unit vector.", ("x", "y")), numbered("heading", 2)),
        "velocity": (Channel("The base's mean during the step, in m/s and rad/s.", _MOVES), numbered("velocity", 3)),
        "rise": (Channel("The base's mean upward speed during the step, in m/s."), [("rise", 0)]),
        "centre_velocity": (
            Channel("The centre of mass's mean during the step, along the world's axes, in m/s.", ("x", "y", "z")),
            numbered("centre_velocity", 3),
        ),
        **told,
        "moving": (Channel("0 while it is told to stand still, and otherwise 1."), [("moving", 0)]),
        "observation": (
            Channel("What the controller senses.", tuple(reading.sense.name for reading in senses)),
            numbered("observation", len(senses)),
        ),
        "action": (
            Channel("What the controller asks of each motor.", tuple(motor.name for motor in rig.motors)),
            numbered("action", len(rig.motors)),
        ),
        "joint_angles": (Channel("In radians, or metres for a slide.", joints), where("joint_angles")),
        "joint_speeds": (Channel("In rad/s, or m/s for a slide.", joints), where("joint_speeds")),
        "contacts": (Channel("1 for each foot that is on the ground.", tuple(feet)), where("contacts")),
        "joint_torques": (
            Channel("The motors' mean during the step, in N·m, or N for a slide.", joints),
            [("torques", model.jnt_dofadr[joint]) for joint in rig.joints],
        ),
        "speeding": (Channel("The greatest of the joints' speeds over their top speeds."), [("speeding", 0)]),
        "contact_forces": (
            Channel("The ground's mean upward force on each foot during the step, in N.", tuple(feet)),
            numbered("supports", len(feet)),
        ),
        "foot_height": (
            Channel("Of each foot's sole over the ground under it, in m.", tuple(feet)),
            numbered("heights", len(feet)),
        ),
        "foot_slip": (
            Channel("How fast each foot moves over the ground that it touches, in m/s.", tuple(feet)),
            numbered("slips", len(feet)),
        ),
        "touches": (
            Channel("1 for each link that is on the ground, and is no part of a foot.", tuple(touches)),
            of_sensors(touches.values(), 0),
        ),
        "sites": (
            Channel("The position of each of the file's sites, in m.", tuple(f"{s} {a}" for s in sites for a in "xyz")),
            of_sensors(sites.values(), 0, 1, 2),
        ),
        "qpos": (Channel("MuJoCo's.", tuple(map(str, np.arange(model.nq)))), numbered("qpos", model.nq)),
        "poses": (
            Channel(
                "Each body's position and quaternion.",
                tuple(f"{name_of(model, 'body', body)} {name}" for body in bodies for *_, name in parts),
                in_tables=False,
            ),
            [(block, size * body + part) for body in bodies for block, size, part, _ in parts],
        ),
        "work": (Channel("What the motors did during the step, braking included, in J."), [("work", 0)]),
        "heat": (Channel("What their torque cost besides, in J."), [("heat", 0)]),
    }
