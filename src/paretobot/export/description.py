"""All that firmware must know of a controller's robot: as data, and as lines for people."""

import json
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from paretobot.core.ports import Ports

Description = dict[str, Any]
_MOTOR_NUMBERS = {
    "stiffness": "kp {:.6g}",
    "damping": "kd {:.6g}",
    "max_torque": "torque up to {:.6g}",
    "max_speed": "speed up to {:.6g}",
    "time_constant": "target filtered over {:.6g} s",
    "own_delay": "a delay of its own of {:.6g} s",
    "rest": "rests at {:.6g}",
}
_SERVO_LAW = [
    "A position servo's torque is kp (target - angle) - kd speed, within its limit. With a top speed, its torque",
    "falls with the cube of its speed, to nothing there. Units are SI.",
]


def description_of(
    ports: Ports, setup: Mapping[str, Any], origin: list[str], offsets: Mapping[str, float], reverse: Collection[str]
) -> Description:
    """`setup` is the task's. The ports have the calibration of `offsets` and `reverse` built in."""
    senses = []
    for sense in ports.senses:
        low, high = sense.bounds or (sense.centre - sense.scale, sense.centre + sense.scale)
        senses.append({"name": sense.name, "unit": sense.unit, "meaning": sense.about, "low": low, "high": high})
        senses[-1] |= {"centre": sense.centre, "scale": sense.scale}
    motors = [
        {"name": motor.name, "unit": motor.unit, "low": motor.low, "high": motor.high}
        | {"offset": offsets.get(motor.name, 0.0), "direction": -1 if motor.name in reverse else 1}
        | more
        for motor, more in zip(ports.motors, setup.get("motors") or [{}] * len(ports.motors), strict=True)
    ]
    for motor in [motor for motor in motors if "rest" in motor]:
        motor["rest"] = motor["direction"] * motor["rest"] + motor["offset"] * (motor["kind"] == "position")
    choices = [{"first": first, "count": count} for first, count in ports.choices]
    found = {"origin": origin, "control_period": ports.period, **setup, "senses": senses}
    found |= {"motors": [] if choices else motors, "choices": choices}
    return json.loads(json.dumps(found, default=lambda numbers: np.asarray(numbers).tolist()))


def in_words(found: Description) -> list[str]:
    lines = [*found["origin"], "", f"Reset it before a run, then step it every {found['control_period']:g} s."]
    if "delay" in found:
        delay = f"{found['delay']:g}" + (f" to {found['delay'] + more:g}" if (more := found.get("added_delay")) else "")
        lines.append(f"It evolved with a delay of {delay} s between a reading and its command's effect.")
    if found.get("clock_period"):
        lines.append(f"The period of the clock is {found['clock_period']:g} s. It starts at the reset.")
    lines += ["", "Inputs, with their usual ranges. Give them as they are, as any scaling is built in:"]
    for index, sense in enumerate(found["senses"]):
        lines.append(_port(index, sense) + (f" ({sense['meaning']})" if sense["meaning"] else ""))
    lines += ["", "Outputs:"] if found["senses"] else ["   none", "", "Outputs:"]
    for index, choice in enumerate(found["choices"]):
        last = choice["first"] + choice["count"] - 1
        lines.append(f"  {index:2}  action{index}: a whole number from {choice['first']} to {last}")
    lines += [_port(index, motor) for index, motor in enumerate(found["motors"])]
    return lines + _motors(found) + _calibration(found["motors"])


def _port(index: int, port: Mapping[str, Any]) -> str:
    return f"  {index:2}  {port['name']}: {port['low']:.4g} to {port['high']:.4g} {port['unit']}".rstrip()


def _motors(found: Description) -> list[str]:
    if "start_pose" not in found:
        return []
    lines = ["", "It works only with these motors:"]
    for index, motor in enumerate(found["motors"]):
        numbers = [form.format(motor[key]) for key, form in _MOTOR_NUMBERS.items() if motor.get(key) is not None]
        numbers += [f"gear {motor['gear']:g}"] if motor.get("gear", 1) != 1 else []
        lines.append(f"  {index:2}  {motor['name']}: {', '.join([motor['kind'], *numbers])}")
    lines += _SERVO_LAW if any(motor["kind"] == "position" for motor in found["motors"]) else []
    if any(motor["kind"] == "torque" and motor.get("damping") for motor in found["motors"]):
        lines.append("A torque motor gives its command less kd times its speed, within its limit.")
    held = found["simulation"]["held"]
    lines += ["", "The start pose, in the model's own angles:"]
    for joint, angle in found["start_pose"].items():
        lines.append(f"  {joint}: {angle:.6g}")
        if joint in held:
            lines[-1] += (
                f", held there with kp {held[joint]['stiffness']:.6g}, kd {held[joint]['joint_damping'][0]:.6g}"
            )
    return lines


def _calibration(motors: list[dict[str, Any]]) -> list[str]:
    joints = [
        f"  {motor['name']}: offset {motor['offset']:g}" + (", reversed" if motor["direction"] < 0 else "")
        for motor in motors
        if motor["offset"] or motor["direction"] < 0
    ]
    return (
        ["", "The ranges of inputs and outputs, and where the motors rest, include this calibration:", *joints]
        if joints
        else []
    )
