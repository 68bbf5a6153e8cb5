"""Any jointed robot, on MuJoCo's physics. MuJoCo itself loads only when such a task is used."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from paretobot.core.files import Files
from paretobot.core.settings import FREE_KEYS, Settings
from paretobot.tasks import MAX_STEPS, TASKS, RobotTask, Simulator
from paretobot.tasks.body import Entry
from paretobot.tasks.mujoco.scenarios import Commands, Pushes, Terrain
from paretobot.tasks.mujoco.source import ROBOTS, Source
from paretobot.tasks.noise import Episodes, Noise

_LANES_GAIN = 35
"""About how many times as fast a search is in lanes. docs/speed.md has the measurements."""

SenseKind = Literal[
    "joint_angles",
    "joint_speeds",
    "contacts",
    "gyro",
    "gravity",
    "clock",
    "sensors",
    "posture",
    "velocities",
    "heading",
    "ground",
    "to_target",
]


_Positive = Annotated[float, Field(gt=0)]
_NotNegative = Annotated[float, Field(ge=0)]
PerJoint = Annotated[_Positive | dict[str, _Positive] | None, FREE_KEYS]
"""One number for all joints, or a table by name or by pattern."""


class Motors(Settings):
    """The `[task.motors]` table. Gains and limits are one number, or a table such as { "*_knee" = 40, hip = 20 }."""

    kind: Literal["position", "velocity", "torque"] | None = None
    """Replaces the model's motors with these; but its own position servos stay, if those are asked for.
    A model that has none gets position servos."""
    joints: list[str] | None = Field(None, min_length=1)
    """The joints to drive, by name or by pattern. The other motors hold the start pose."""
    max_torque: PerJoint = None
    """At each joint, in N·m. The model's own limit if not set."""
    max_speed: PerJoint = None
    """In rad/s: where a motor's torque runs out, or a velocity servo's range. A URDF file's own limit if not set."""
    gear: PerJoint = None
    """Replaces the gears of the model's own actuators."""
    max_command: PerJoint = None
    """Replaces their control ranges, with this much each way."""
    delay: float = Field(0.0, ge=0, le=10)
    """Seconds before a command takes effect."""
    span: float = Field(0.7, gt=0, le=7)
    """How far a position servo may turn each way from the start pose, in radians."""
    stiffness: PerJoint = None
    """A position servo's kp, in N·m/rad. If not set: the file's, or else it follows from the robot's mass."""
    damping: Annotated[_NotNegative | dict[str, _NotNegative] | None, FREE_KEYS] = None
    """A servo's kd, in N·m·s/rad. If not set: the file's, or else it follows from the stiffness."""
    losses: float = Field(0.1, ge=0)
    """The heat that torque makes, in W per (N·m)², which `energy` counts."""


class Edits(Settings):
    """The `[task.edits]` table: changes to a robot's file that is not yours to edit."""

    joint_damping: float | None = Field(None, ge=0)
    """Of each joint of its limbs, in N·m·s/rad."""
    joint_limits: bool = True
    """Whether those joints keep their limits."""
    density: float | None = Field(None, gt=0)
    """Of each shape, in kg/m³, if the file leaves the masses to follow from that."""


class Healthy(Settings):
    """The `[task.healthy]` table: a trial ends, as at a fall, when the robot leaves these bounds."""

    min_height: float | None = None
    """Of the base: its z, in m."""
    max_height: float | None = None
    """In m."""
    joint_angle: float | None = Field(default=None, gt=0)
    """The most that a hinge of a limb may be from its zero, in degrees."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_height is not None and self.max_height is not None and self.min_height >= self.max_height:
            raise ValueError("min_height must be below max_height.")
        return self


class Chosen(Settings):
    """What rules of thumb chose where the file and the settings are silent. A study fills this in."""

    rules: Literal[1, 2] = 2
    """Their revision. Studies in store format 1 have the first."""
    pose: dict[str, float] | None = None
    """Start angles."""
    feet: list[str] | None = None
    """The links that it stands on."""
    floor_friction: list[float] | None = Field(default=None, min_length=3, max_length=3)
    """Of an added floor: sliding, spinning and rolling."""
    stiffness: dict[str, _NotNegative] = {}  # noqa: RUF012
    """By joint, as are the next three."""
    damping: dict[str, _NotNegative] = {}  # noqa: RUF012
    """Of servos."""
    max_torque: dict[str, _NotNegative] = {}  # noqa: RUF012
    """Where the file has no limit."""
    armature: dict[str, _NotNegative] = {}  # noqa: RUF012
    """A rotor's inertia, in kg·m²."""
    leg_length: float | None = Field(default=None, ge=0)
    """The base's height over the feet, in m; 0 for a robot with no legs."""
    top_speed: float | None = Field(default=None, gt=0)
    """For commands and pushes, in m/s."""
    sidesteps: bool | None = None
    """Whether it has a joint that can move a foot sideways."""
    twins: dict[str, str] | None = None
    """Each joint's mirror image, if the robot is the same on its left and right."""
    tip: str | None = None
    """Of an arm."""
    spacing: float | None = Field(default=None, gt=0)
    """Of terrain, in m."""


class BodyNoise(Noise):
    friction: float = Field(0.0, ge=0, le=2)
    """Of the logarithm of a factor on every friction, for each episode."""
    mass: float = Field(0.0, ge=0, le=2)
    """Of the logarithm of a factor on each body's mass, for each episode."""
    state: float = Field(0.0, ge=0, le=1)
    """Not a deviation: each number of the first qpos and qvel moves by up to this much, as in Gymnasium."""
    gains: float = Field(0.0, ge=0, le=2)
    """Of the logarithm of a factor on each motor's gains, for each episode."""
    delay: float = Field(0.0, ge=0, le=1)
    """Not a deviation: each episode adds from 0 to this many seconds to `motors.delay`."""


@TASKS.add("mujoco")
class Mujoco(RobotTask):
    """A jointed robot from an MJCF or URDF file, on MuJoCo's physics."""

    presets = {"robot": ROBOTS}  # noqa: RUF012

    robot: Source = Field("teo-quadruped", validate_default=True)
    """A preset, or an MJCF or URDF file."""
    base: Literal["free", "fixed"] | None = None
    """fixed bolts the robot down, and adds no floor. If not set, it is free unless its file joins it to the world."""
    steps: int = Field(500, ge=1, le=MAX_STEPS)
    """Control steps in a trial."""
    control_period: float | None = Field(None, ge=1e-5, le=10)
    """Seconds between two actions. One physics step if not set."""
    timestep: float | None = Field(None, ge=1e-5, le=1)
    """The longest physics step, in seconds. The model's own if not set."""
    senses: list[SenseKind] | None = None
    """Of joint_angles, joint_speeds, contacts, gyro, gravity, clock, sensors (the model's own), posture (qpos, less
    the position over the ground), velocities (qvel), heading, ground (the terrain's heights) and to_target, or [] for
    none. If not set: the model's sensors, or the first five if it has none."""
    max_sensed_velocity: float | None = Field(None, gt=0)
    """The sense `velocities` is clipped to this much each way."""
    clock_period: float = Field(1.0, gt=0)
    """Of the clock sense, in seconds."""
    feet: list[str] | None = None
    """The links whose ground contacts count. If not set: those with contact sensors, or else those it stands on."""
    pose: Annotated[dict[str, float] | Literal["own"] | None, FREE_KEYS] = None
    """Start angles by joint, in radians, in place of a pose that is found. Others are the model's own.
    "own" is the file's pose just as it is, even past the joints' limits."""
    bend: float = Field(0.0, ge=0, le=2.5)
    """How far to bend a biped's knees or a fixed arm's elbow, in radians, if they would start straight.
    A keyframe or a pose comes first."""
    fall_angle: float | None = Field(None, gt=0, le=180)
    """A trial ends when the robot tilts further than this, in degrees."""
    healthy: Healthy | None = None
    """Other bounds whose breach ends a trial."""
    self_contact: Literal["collide", "end"] = "collide"
    """What happens when two of the robot's own links touch: they collide, or the trial ends as at a fall."""
    engine: Literal["auto", "lanes", "mujoco"] = "auto"
    """lanes runs MuJoCo's equations for many robots at once, and is far faster than mujoco itself.
    auto takes lanes if they cover the model. A study stores the choice."""
    motors: Motors = Field({}, validate_default=True)
    """What drives the joints, and its limits."""
    edits: Edits | None = None
    """Changes to the robot's file."""
    noise: BodyNoise = Field({}, validate_default=True)
    """Each is a standard deviation. With any, users see scores from episodes that the search never met."""
    commands: Commands | None = None
    """Speeds to keep to, or targets to reach, which change during a trial."""
    tip: str | None = None
    """The site or link that is to reach targets. If not set: the last site of its longest limb, or that limb's end."""
    pushes: Pushes | None = None
    """Shoves, at random moments."""
    terrain: Terrain | None = None
    """Slopes, bumps and steps."""
    chosen: Chosen | None = None
    """What was chosen for this robot. A study stores it, so that better rules never change an old study."""

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        for key in ("senses", "feet"):
            names = getattr(self, key) or []
            if len(set(names)) < len(names):
                raise ValueError(f"{key} lists something twice.")
        if self.terrain and self.healthy and {self.healthy.min_height, self.healthy.max_height} != {None}:
            raise ValueError("healthy's heights are for level ground. On terrain, use fall_angle.")
        return self

    @property
    def noisy(self) -> bool:
        return super().noisy or any(table is not None for table in (self.commands, self.pushes, self.terrain))

    @property
    def can_fall(self) -> bool:
        return bool(self.fall_angle or self.healthy) or self.self_contact == "end"

    def with_choices(self, choices: Mapping[str, Any]) -> Self:
        chosen = {"chosen": Chosen(**choices["chosen"])} if "chosen" in choices else {}
        return super().with_choices({**choices, **chosen})

    def choices_that_hold(self, changed: Collection[str]) -> list[str]:
        return ["chosen"] if {"robot", "base", "bend", "motors.kind"}.isdisjoint(changed) else []

    def reference_settings(self) -> dict[str, Any]:
        return {} if self.engine == "mujoco" else {"engine": "mujoco"}

    def cost_of_confirming(self) -> float:
        slower = 1 if self.engine == "mujoco" else _LANES_GAIN
        return super().cost_of_confirming() * slower * (2 if self.can_fall else 1)

    def build(self, files: Files, episodes: Episodes, body: Mapping[str, Entry]) -> Simulator:
        from paretobot.tasks.mujoco.preparing import prepare
        from paretobot.tasks.mujoco.simulator import MujocoSimulator

        return MujocoSimulator(self, prepare(self, files), episodes, body)
