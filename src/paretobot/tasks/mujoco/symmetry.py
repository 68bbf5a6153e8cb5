"""What each sense and each motor becomes in a robot's mirror image."""

import numpy as np

from paretobot.core.ports import Mirror
from paretobot.tasks.mujoco.anatomy import Joint, driven_joints
from paretobot.tasks.mujoco.readings import Reading
from paretobot.tasks.mujoco.rig import GYRO, Rig
from paretobot.tasks.mujoco.trial_data import LOOKOUTS

_Place = tuple[str, int]
_SAME_RANGE = 0.05


def mirror_of(rig: Rig, senses: list[Reading]) -> Mirror | None:
    """None unless the robot is symmetric, and all its senses and motors have twins."""
    images, places = _images(rig), [(reading.block, int(reading.at)) for reading in senses]
    if not rig.build.mirror or not all(place in images and images[place][0] in places for place in places):
        return None
    joints, gears, motors = driven_joints(rig.model), rig.model.actuator_gear[:, 0], []
    for motor, joint in enumerate(joints):
        twin, sign = rig.build.mirror.get(joint, (-2, 0))
        if joints.count(twin) != 1:
            return None
        widths = [rig.motors[each].high - rig.motors[each].low for each in (motor, joints.index(twin))]
        if np.ptp(widths) > _SAME_RANGE * max(widths):
            return None
        motors.append((joints.index(twin), sign * int(np.sign(gears[motor] * gears[joints.index(twin)]))))
    return Mirror(tuple((places.index(images[place][0]), images[place][1]) for place in places), tuple(motors))


def _base_signs(rig: Rig, joint: int) -> tuple[list[int], list[int]]:
    """Of the qpos and qvel of one of the base's joints, in the world's x-z plane. Empty if that is not its mirror."""
    model, base = rig.model, rig.base
    at, kind = model.jnt_qposadr[joint], int(model.jnt_type[joint])
    turn = rig.start[at + 3 : at + 7] if kind == Joint.mjJNT_FREE else model.body_quat[base]
    if model.body_parentid[base] or turn[[1, 3]].any() or rig.build.forward[1] or kind == Joint.mjJNT_BALL:
        return [], []
    if kind == Joint.mjJNT_FREE:
        return [1, -1, 1, 1, -1, 1, -1], [1, -1, 1, -1, 1, -1]
    is_across = abs(model.jnt_axis[joint, 1]) == 1
    if model.jnt_axis[joint, 1] and not is_across:
        return [], []
    sign = 1 if is_across == (kind == Joint.mjJNT_HINGE) else -1
    return [sign], [sign]


def _images(rig: Rig) -> dict[_Place, tuple[_Place, int]]:
    """By the place of a reading in a trial's memory: its twin's place, and a sign."""
    model, images = rig.model, {}

    def add(block: str, at: int, twin: int, sign: int) -> None:
        images[block, int(at)] = (block, int(twin)), sign

    feet = {int(model.body_jntadr[model.body_weldid[foot.body]]): foot for foot in rig.instruments.feet.values()}
    for joint, (twin, sign) in rig.build.mirror.items():
        add("qpos", model.jnt_qposadr[joint], model.jnt_qposadr[twin], sign)
        add("qvel", model.jnt_dofadr[joint], model.jnt_dofadr[twin], sign)
        if joint in feet and twin in feet:
            add("sensors", model.sensor_adr[feet[joint].contact], model.sensor_adr[feet[twin].contact], 1)
    for joint in np.flatnonzero(model.jnt_bodyid == rig.base).tolist():
        positions, speeds = _base_signs(rig, joint)
        for block, first, signs in (("qpos", model.jnt_qposadr, positions), ("qvel", model.jnt_dofadr, speeds)):
            for at, sign in enumerate(signs, first[joint]):
                add(block, at, at, sign)
    for axis, sign in enumerate((1, -1, 1)):
        add("gravity", axis, axis, sign)
        if rig.spec.sensor(GYRO):
            add("sensors", model.sensor(GYRO).adr[0] + axis, model.sensor(GYRO).adr[0] + axis, -sign)
    add("turned", 0, 0, -1)
    if rig.instruments.tip < 0:
        for part, sign in enumerate((1, -1, -1)):
            add("command", part, part, sign)
    for index, (ahead, left) in enumerate(LOOKOUTS):
        add("lookouts", index, LOOKOUTS.index((ahead, -left)), 1)
    return images
