"""Giving a robot motors, and changing those that it has as the settings ask."""

import math
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

import mujoco
import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.errors import ParetobotError, unknown
from paretobot.core.words import spanned
from paretobot.tasks.mujoco import anatomy
from paretobot.tasks.mujoco.anatomy import Joint, Model, Spec
from paretobot.tasks.mujoco.motors import kind_of, own_torque_limit
from paretobot.tasks.mujoco.preparing.job import Job, listed
from paretobot.tasks.mujoco.rig import TOP_SPEED

# Servo gains for each kilogram of robot, and a rotor inertia, that hold up common quadrupeds.
_STIFFNESS, _DAMPING, _ARMATURE = 6.0, 0.15, 0.01
_RESPONSE = _DAMPING / _STIFFNESS
"""A servo's damping over its stiffness, in seconds."""
_SPIN_UP = 0.01
"""The least time constant of a geared motor's rotor, in seconds."""
_USUAL_SPEED = 6.0
_PER_JOINT = ("max_torque", "max_speed", "stiffness", "damping")


class Fitter:
    """`model` is the job's spec compiled, with every part named. `joints` are those that could have a motor."""

    def __init__(self, job: Job, model: Model, base: int, joints: list[int], file_speeds: Mapping[str, float]) -> None:
        self._job, self._spec, self._settings, self._model = job, job.spec, job.task.motors, model
        self._joints = {model.joint(joint).name: joint for joint in joints}
        self._mass = model.body_subtreemass[model.body_rootid[base]]
        driven = np.array(anatomy.driven_joints(model))
        self._own = {name: np.flatnonzero(driven == joint).tolist() for name, joint in self._joints.items()}
        self._gears, self._max_commands = self._by_actuator("gear"), self._by_actuator("max_command")
        model.actuator_gear[list(self._gears), 0] = list(self._gears.values())
        for actuator, most in self._max_commands.items():
            model.actuator_ctrllimited[actuator], model.actuator_ctrlrange[actuator] = True, [-most, most]
        self._given = {key: self._by_joint(key) for key in _PER_JOINT}
        exported = {name: own.data[0] for name in self._joints if (own := self._spec.numeric(TOP_SPEED + name))}
        self._speeds = {**file_speeds, **exported, **self._given["max_speed"]}
        self._base, self._is_stiff = base, False
        self.top_speeds: dict[str, float] = {}
        self.slowed: set[str] = set()
        """By joint, these two are as in `Drives`."""
        self.untouched: set[str] = set()
        """The names of the file's actuators that stay."""

    def _matching(self, key: str, pattern: str) -> list[str]:
        """The joints that have that name, or whose motors do. It may have wildcards."""
        names = {joint: [joint, *(self._model.actuator(a).name for a in own)] for joint, own in self._own.items()}
        found = [joint for joint in names if any(n == pattern or fnmatchcase(n, pattern) for n in names[joint])]
        if not found:
            raise ParetobotError(f"task.motors.{key}: {unknown('joint', pattern, names)}")
        return found

    def _by_joint(self, key: str) -> dict[str, float]:
        """Of two patterns, the one with more plain characters wins, whatever their order."""
        given = getattr(self._settings, key)
        if not isinstance(given, dict):
            return {} if given is None else dict.fromkeys(self._joints, given)
        patterns = sorted(given, key=lambda pattern: (len(pattern.replace("*", "")), "*" not in pattern, pattern))
        return {joint: given[pattern] for pattern in patterns for joint in self._matching(key, pattern)}

    def _by_actuator(self, key: str) -> dict[int, float]:
        """For the model's own. One number is also for those that are on no joint."""
        given = getattr(self._settings, key)
        if isinstance(given, dict):
            return {actuator: value for joint, value in self._by_joint(key).items() for actuator in self._own[joint]}
        return {} if given is None else dict.fromkeys(range(self._model.nactuator), given)

    def fit(self, start: Array) -> None:
        job, model, settings = self._job, self._model, self._settings
        followers = set() if job.by_first_rules else self._followers()
        motorised = [name for name, own in self._own.items() if own]
        # A scene may have a door or a belt with a motor.
        others = [] if job.by_first_rules else [a for a, moved in enumerate(self._moved) if not moved]
        if others:
            job.say(f"Left out motors that do not move the robot: {listed(model.actuator(a).name for a in others)}.")
        if model.nactuator == len(others) or (job.by_first_rules and settings.kind and not motorised):
            motorised = [name for name, joint in self._joints.items() if joint not in followers]
        asked = {name for pattern in settings.joints or () for name in self._matching("joints", pattern)}
        driven = [name for name in self._joints if name in asked and self._joints[name] not in followers]
        driven = motorised if settings.joints is None else driven
        held, kept = [name for name in motorised if name not in driven], list(filter(self._keeps_own, driven))
        added = [name for name in driven if name not in kept]
        for key in ("gear", "max_command"):
            if getattr(settings, key) and added:
                raise ParetobotError(
                    f"task.motors: {key} is for a model's own actuators, and these motors replace them."
                )
        for actuator, gear in self._gears.items():
            self._spec.actuator(model.actuator(actuator).name).gear[0] = gear
        for actuator, most in self._max_commands.items():
            own = self._spec.actuator(model.actuator(actuator).name)
            own.ctrllimited, own.ctrlrange, own.inheritrange = True, [-most, most], 0

        replaced = dict.fromkeys(others, "") | {a: name for name in added + held for a in self._own[name]}
        if job.by_first_rules and settings.kind:
            replaced = dict.fromkeys(range(model.nactuator), "") | replaced
        self._remove(replaced, added)
        self.untouched = {actuator.name for actuator in self._spec.actuators}
        for name in kept:
            self._change(name)
        self._describe_own(kept, [a for a in range(model.nactuator) if a not in replaced])
        if added:
            self._describe_added([self._add(name, settings.kind or "position") for name in added], len(replaced))
        self._describe_ignored(added)
        if not self._spec.actuators:
            raise ParetobotError("It has no hinge or slide joints for motors to drive.")
        job.changed(held={name: self._hold(name, start) for name in held})
        if held:
            job.say(f"Held at their start by springs as stiff as their servos, with no torque limit: {listed(held)}.")
        if limp := self._limp({*driven, *held, *(model.joint(joint).name for joint in followers)}):
            job.say(f"No motor drives {listed(limp)}, which will move freely, as in its file.")
        if self.top_speeds and not job.by_first_rules:
            job.say(f"Its motors' torque falls to nothing at {spanned(self.top_speeds)} rad/s (m/s for a slide).")
        if self._is_stiff and self._spec.option.integrator != mujoco.mjtIntegrator.mjINT_IMPLICITFAST:
            # Only an implicit integrator takes a servo's damping in its stride.
            self._spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
            job.say("Chose the implicitfast integrator, for its servos' damping.")

    def _followers(self) -> set[int]:
        """The joints that only follow another. Of two that are coupled, one that has a motor leads."""
        driven = anatomy.driven_joints(self._model)
        pairs = [(joint, other) for joint, (other, _) in anatomy.couplings(self._model).items()]
        return {other if joint in driven else joint for joint, other in pairs} - set(driven)

    @cached_property
    def _moved(self) -> list[set[str]]:
        """For each actuator, the robot's joints that it moves, be it through a tendon or a site."""
        model, data = self._model, anatomy.posed(self._model, self._model.qpos0)
        on_robot = np.isin(model.dof_bodyid, anatomy.bodies_of(model, self._base))
        rows = (
            data.moment_colind[at : at + count]
            for at, count in zip(data.moment_rowadr, data.moment_rownnz, strict=True)
        )
        found = [{model.joint(model.dof_jntid[dof]).name for dof in dofs if on_robot[dof]} for dofs in rows]
        # A tendon may happen to have no lever in this pose, and suction has none until it touches.
        return [
            joints or ({""} if joint < 0 else set())
            for joints, joint in zip(found, anatomy.driven_joints(model), strict=False)
        ]

    def _keeps_own(self, name: str) -> bool:
        """The file's position servos stay, and so does whatever a plain motor could not stand in for."""
        kinds, asked = {kind_of(self._model, actuator) for actuator in self._own[name]}, self._settings.kind
        if not kinds or asked is None or self._job.by_first_rules:
            return bool(kinds) and asked is None
        return not kinds <= {"position", "velocity", "torque"} or kinds == {asked} == {"position"}

    def _remove(self, actuators: dict[int, str], added: list[str]) -> None:
        """Their sensors go to the motors that replace them, which are named after their joints."""
        successors = {self._model.actuator(actuator).name: joint for actuator, joint in actuators.items()}
        for sensor in list(self._spec.sensors):
            if sensor.objtype == mujoco.mjtObj.mjOBJ_ACTUATOR and sensor.objname in successors:
                if successors[sensor.objname] in added:
                    sensor.objname = successors[sensor.objname]
                else:
                    self._job.say(f"Left out the sensor {sensor.name}, as its motor is not used.")
                    self._spec.delete(sensor)
        for name in successors:
            self._spec.delete(self._spec.actuator(name))

    def _change(self, name: str) -> None:
        model, joint, given = self._model, self._spec.joint(name), {k: v.get(name) for k, v in self._given.items()}
        for number in self._own[name]:
            kind, actuator = kind_of(model, number), self._spec.actuator(model.actuator(number).name)
            for key in [key for key in ("stiffness", "damping") if given[key] is not None]:
                if kind != "position" and (kind, key) != ("velocity", "damping"):
                    raise ParetobotError(f'task.motors.{key}: {name} has no such servo. Set kind = "position" too.')
                # Compiled values, as a damping ratio has become a coefficient there.
                if not (key == "damping" and given["stiffness"]):
                    actuator.biasprm = model.actuator_biasprm[number]
                gain = (given[key] or 0) / actuator.gear[0] ** 2
                actuator.biasprm[1 + (key == "damping")], self._is_stiff = -gain, True
                if key == "stiffness" or kind == "velocity":
                    actuator.gainprm[0] = gain
            if given["max_torque"] and not self._job.by_first_rules:
                actuator.forcelimited = model.actuator_forcelimited[number] = False
                model.jnt_actfrclimited[self._joints[name]] = False
        if given["max_torque"]:
            _limit(joint, given["max_torque"])
        if name in self._speeds:
            torque = min(given["max_torque"] or math.inf, own_torque_limit(model, self._joints[name]))
            if torque == math.inf:
                raise ParetobotError(f"task.motors.max_speed: {name} has no torque limit. Set max_torque too.")
            if drag := self._limit_speed(name, torque):
                self._give_rotor(name, drag)

    def _limit_speed(self, name: str, torque: float) -> float:
        """The torque falls with the cube of the speed, to nothing at the top speed. Returns the mean slope of that.

        A straight line would slow the servo at every speed, and yet let a load drive the joint well past its limit.
        """
        joint, speed = self._spec.joint(name), self._speeds[name]
        self.top_speeds[name] = speed
        if self._job.by_first_rules:
            return 0.0
        joint.damping[2] = max(0.0, torque - joint.damping[:2] @ [speed, speed**2]) / speed**3
        (self._spec.numeric(TOP_SPEED + name) or self._spec.add_numeric(name=TOP_SPEED + name, size=1)).data = [speed]
        self.slowed.add(name)
        self._is_stiff = True
        return float(joint.damping[2] * speed**2)

    def _give_rotor(self, name: str, drag: float = 0.0) -> None:
        """`drag` is what `_limit_speed` gave."""
        joint, usual = self._spec.joint(name), max(_ARMATURE * min(1.0, self._mass / 10), drag * _SPIN_UP)
        joint.armature = joint.armature or self._job.choice_for("armature", name, usual)

    def _setting(self, key: str, name: str, usual: float) -> float:
        return self._given[key][name] if name in self._given[key] else self._job.choice_for(key, name, usual)

    def _usual_stiffness(self, name: str) -> float:
        # A model's own motors say how much torque its springs and rotors take.
        own = own_torque_limit(self._model, self._joints[name])
        return max(_STIFFNESS * self._mass, own if self._model.nu and own < math.inf else 0)

    def _add(self, name: str, kind: str) -> dict[str, float]:
        """Returns its numbers, each by the words that follow it."""
        job, joint, own = self._job, self._spec.joint(name), own_torque_limit(self._model, self._joints[name])
        usual, speed = self._usual_stiffness(name), self._speeds.get(name)
        if own < math.inf and name not in self._given["max_torque"]:
            torque = own
        else:
            torque = self._setting("max_torque", name, self._given["stiffness"].get(name, usual))
        drag = self._limit_speed(name, torque) if speed and kind == "position" else 0.0
        self._give_rotor(name, drag)
        if len(self._own[name]) > 1:
            job.corrected("took the least torque of a joint's motors for that of all")
        _limit(joint, torque)
        actuator = self._spec.add_actuator(name=name, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        actuator.gear, self._is_stiff = [1, 0, 0, 0, 0, 0], True
        if actuator.damping.any() or actuator.armature or actuator.delay:
            job.corrected("gave added motors the file's defaults for its own")
        actuator.ctrllimited = actuator.forcelimited = actuator.actlimited = False
        actuator.damping, actuator.actrange, actuator.dyntype = [0, 0, 0], [0, 0], mujoco.mjtDyn.mjDYN_NONE
        actuator.armature = actuator.delay = actuator.nsample = actuator.group = 0
        numbers = {"N·m at most": torque, "kg·m² of rotor": joint.armature}
        stiffness = self._given["stiffness"].get(name, usual)
        if kind == "position":
            # A slow motor needs a stiffer servo to follow its target as closely.
            stiffness = self._setting("stiffness", name, max(usual, drag / _RESPONSE))
        damping = max(_RESPONSE * stiffness, math.sqrt(stiffness * joint.armature))
        if kind == "position":
            damping = self._setting("damping", name, damping)
            actuator.set_to_position(kp=stiffness, kv=damping)
            return {"N·m/rad": stiffness, "N·m·s/rad": damping} | numbers
        reach = (speed or _USUAL_SPEED) if kind == "velocity" else torque
        actuator.ctrllimited, actuator.ctrlrange = True, [-reach, reach]
        if kind == "velocity":
            damping = self._setting("damping", name, max(damping, torque / reach))
            actuator.set_to_velocity(kv=damping)
            return {"N·m·s/rad": damping} | numbers
        actuator.set_to_motor()
        if speed:
            self.top_speeds[name] = speed
            actuator.biastype = mujoco.mjtBias.mjBIAS_AFFINE
            actuator.biasprm[:3] = 0, 0, -torque / speed
        return numbers

    def _hold(self, name: str, start: Array) -> dict[str, Any]:
        model, joint, number = self._model, self._spec.joint(name), self._joints[name]
        servos = [model.actuator(a) for a in self._own[name] if kind_of(model, a) == "position"]
        usual = servos[0].gainprm[0] * servos[0].gear[0] ** 2 if servos else self._usual_stiffness(name)
        stiffness, angle = self._setting("stiffness", name, usual), float(start[model.jnt_qposadr[number]])
        self._give_rotor(name)
        joint.stiffness[0], joint.springdamper, self._is_stiff = stiffness, [0, 0], True
        joint.damping[0] += self._setting("damping", name, _RESPONSE * stiffness)
        in_degrees = joint.compiler.degree and model.jnt_type[number] == Joint.mjJNT_HINGE.value
        joint.springref = math.degrees(angle) if in_degrees else angle
        return {
            "angle": angle,
            "stiffness": stiffness,
            "joint_damping": joint.damping.copy(),
            "armature": joint.armature,
        }

    def _limp(self, tended: set[str]) -> list[str]:
        """The robot's joints that no motor moves, not even through a tendon."""
        model, moved = self._model, set().union(*self._moved)
        balls = np.flatnonzero(model.jnt_type == Joint.mjJNT_BALL.value)
        balls = balls[np.isin(model.jnt_bodyid[balls], anatomy.bodies_of(model, self._base))]
        return [name for name in [*self._joints, *(model.joint(b).name for b in balls)] if name not in tended | moved]

    def _describe_own(self, kept: list[str], actuators: list[int]) -> None:
        model, asked = self._model, self._settings.kind
        servos = [a for a in actuators if kind_of(model, a) == "position"]
        given = {key: [values[name] for name in kept if name in values] for key, values in self._given.items()}
        if changes := [f"{key} {spanned(own)} at {len(own)} joint(s)" for key, own in given.items() if own]:
            self._job.say(f"Its own motors have the settings' {', '.join(changes)}.")
        elif asked and servos:
            gains = spanned(model.actuator_gainprm[servos, 0] * model.actuator_gear[servos, 0] ** 2)
            self._job.say(f"Kept its {len(servos)} position servo(s), of {gains} N·m/rad.")
        others = [f"{model.actuator(a).name} ({kind_of(model, a)})" for a in actuators if a not in servos]
        if asked and others:
            self._job.say(f"Kept as its file has them, as no {asked} motor can stand in for them: {listed(others)}.")

    def _describe_ignored(self, added: list[str]) -> None:
        kind, given = self._settings.kind, [key for key, values in self._given.items() if values]
        for key in {"torque": ["stiffness", "damping"], "velocity": ["stiffness"]}.get(kind or "", []) if added else []:
            if key in given:
                self._job.say(f"task.motors.{key} is no gain of a {kind} motor.")
        own = {actuator for actuators in self._own.values() for actuator in actuators}
        others = [self._model.actuator(a).name for a in range(self._model.nactuator) if a not in own]
        if given and (others := [name for name in others if name in self.untouched]):
            self._job.say(f"task.motors.{given[0]} is for motors on hinges and slides, and not for {listed(others)}.")

    def _describe_added(self, motors: list[dict[str, float]], replaced: int) -> None:
        numbers = ", ".join(f"{spanned(motor[words] for motor in motors)} {words}" for words in motors[0])
        instead = f" in place of its {replaced} actuator(s)" if replaced else ""
        self._job.say(f"Added {len(motors)} {self._settings.kind or 'position'} motor(s){instead}: {numbers}.")


def _limit(joint: Spec, torque: float) -> None:
    joint.actfrclimited, joint.actfrcrange = True, [-torque, torque]
