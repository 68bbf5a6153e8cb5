"""From a task's settings to the plan of its trials, with every episode's random draws."""

import math

import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.errors import ParetobotError
from paretobot.core.ports import Ports
from paretobot.core.trace import Ending
from paretobot.physics.terrain import Surface
from paretobot.tasks.mujoco import Healthy, Mujoco, anatomy
from paretobot.tasks.mujoco.commands import Speeds, Targets
from paretobot.tasks.mujoco.log import silenced
from paretobot.tasks.mujoco.motors import kind_of
from paretobot.tasks.mujoco.readings import Reading
from paretobot.tasks.mujoco.rig import Rig
from paretobot.tasks.mujoco.trial_data import NEEDS_MUJOCO, Layout, Plan, Scenarios
from paretobot.tasks.noise import MAX_DRAWS, Episodes

_USUAL_PUSH = 0.5
"""Of the top speed."""
_NO_TERRAIN = Surface(np.zeros(1, np.float32), 0.0, 1.0, 0.0)


def scenarios_of(
    task: Mujoco,
    rig: Rig,
    ports: Ports,
    commands: Speeds | Targets | None,
    episodes: Episodes,
    counts: tuple[int, int],
    steps: int,
) -> Scenarios:
    """`counts` are those of the episodes, and of those that have noise of their own. A longer trial starts the same."""
    (count, noise_count), timestep = counts, float(rig.model.opt.timestep)
    command_steps, push_steps = (
        max(1, round(table.period / ports.period)) if table else steps for table in (task.commands, task.pushes)
    )
    if count * steps // min(command_steps, push_steps) > MAX_DRAWS // 10:
        raise ParetobotError("That makes too many commands or pushes. Use a longer period, or fewer steps or episodes.")
    told = commands.draw(episodes, steps // command_steps + 2, count) if commands else np.empty(0)
    # Speeds change at any moment of a stride, and an arm has as long for its first target as for any.
    head_starts = episodes.stream("head starts").integers((command_steps + 1) // 2, size=count)
    pushes = _pushes(task, rig, ports.period, episodes, (steps // push_steps + 1, count), push_steps)
    sensor_noise, motor_noise = episodes.noise(task.noise, ports, noise_count, steps)
    return Scenarios(
        count=count,
        delays=episodes.stream("delays").integers(round(task.noise.delay / timestep) + 1, size=count),
        has_commands=len(told),
        command_steps=command_steps,
        head_starts=head_starts * isinstance(commands, Speeds),
        commands=told.astype(np.float32),
        has_pushes=len(pushes),
        push_steps=push_steps,
        pushes=pushes.astype(np.float32),
        noise_count=noise_count,
        has_sensor_noise=len(sensor_noise),
        sensor_noise=sensor_noise,
        has_motor_noise=len(motor_noise),
        motor_noise=motor_noise,
    )


def strongest_push(task: Mujoco, rig: Rig, period: float) -> float:
    """In N."""
    speed = task.pushes.speed if task.pushes and task.pushes.speed is not None else _USUAL_PUSH * rig.build.top_speed
    return float(rig.model.body_subtreemass[rig.base] * speed / period)


def _pushes(task: Mujoco, rig: Rig, period: float, episodes: Episodes, shape: tuple[int, int], steps: int) -> Array:
    if not task.pushes:
        return np.empty(0)
    moments, turns, strengths = np.moveaxis(episodes.stream("pushes").random((*shape, 3)), 2, 0)
    forces = strengths * strongest_push(task, rig, period)
    return np.stack(
        [np.floor(moments * steps), forces * np.cos(math.tau * turns), forces * np.sin(math.tau * turns)], 2
    )


def plan_of(
    task: Mujoco, rig: Rig, at: Layout, senses: list[Reading], scenarios: Scenarios, steps: int, last_step: int
) -> Plan:
    model, timestep, feet = rig.model, float(rig.model.opt.timestep), rig.instruments.feet.values()
    # The first rules kept to a top speed by slowing the target alone.
    slowed = rig.remarks.chosen["rules"] == 1
    are_servos = [slowed and kind_of(model, motor) == "position" for motor in range(model.nu)]
    slews = np.full(model.nu, np.inf)
    slews[are_servos] = rig.drives.top_speeds[are_servos] * np.abs(model.actuator_gear[are_servos, 0]) * timestep
    slownesses, joints = np.zeros(model.nv), np.array(anatomy.driven_joints(model))
    slownesses[model.jnt_dofadr[joints[joints >= 0]]] = 1 / rig.drives.top_speeds[joints >= 0]
    with silenced():
        posed = anatomy.posed(model, rig.start)
    up, height = posed.xmat[rig.base, 6:].copy(), posed.xpos[rig.base, 2]
    sensors, delay = at.sensors + model.sensor_adr.astype(np.int64), round(task.motors.delay / timestep)
    sensed, healthy = [getattr(at, sense.block) + int(sense.at) for sense in senses], task.healthy or Healthy()
    least_height = -math.inf if healthy.min_height is None else float(healthy.min_height)
    most_height = math.inf if healthy.max_height is None else float(healthy.max_height)
    most_angles = np.full(model.nq, np.inf)
    if healthy.joint_angle:
        hinges = [joint for joint in rig.joints if model.jnt_type[joint] == anatomy.Joint.mjJNT_HINGE.value]
        most_angles[model.jnt_qposadr[hinges]] = math.radians(healthy.joint_angle)
    if not (least_height <= height <= most_height) or (np.abs(rig.start) > most_angles).any():
        raise ParetobotError(f"task.healthy: the robot starts outside these bounds. Its base is at {height:.3g} m.")
    return Plan(
        trials=scenarios.count,
        steps=steps,
        last_step=last_step,
        substeps=rig.substeps,
        delay=delay,
        longest_delay=delay + round(task.noise.delay / timestep),
        timestep=timestep,
        clock_period=float(task.clock_period),
        least_upright=math.cos(math.radians(task.fall_angle)) if task.fall_angle else -math.inf,
        least_height=least_height,
        most_height=most_height,
        most_angles=most_angles,
        on_touch=float(Ending.EARLY if task.self_contact == "end" else NEEDS_MUJOCO),
        slews=slews,
        losses=float(task.motors.losses),
        up=up,
        forward=rig.build.forward,
        slownesses=slownesses,
        soles=sensors[np.array([(foot.place, foot.velocity, foot.contact) for foot in feet], int)],
        clearances=np.array([foot.clearance for foot in feet], float),
        tip=int(sensors[rig.instruments.tip]) if rig.instruments.tip >= 0 else -1,
        length=rig.build.length,
        on_terrain=int(bool(rig.surface)),
        surface=rig.surface or _NO_TERRAIN,
        looks_out=int(at.lookouts in sensed),
        ranges=np.array([(motor.low, motor.high, rest) for motor, rest in zip(rig.motors, rig.rest, strict=True)]),
        senses=np.array(sensed, np.int64),
        most_sensed=np.array([sense.most for sense in senses], float),
        scenarios=scenarios,
    )
