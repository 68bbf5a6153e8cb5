"""Xu et al.'s control benchmark (ICML 2020) in a plain mj_step loop, from its definitions."""

from importlib.resources import files

import mujoco
import numpy as np

PHYSICS_STEPS = {"swimmer": 4, "walker2d": 4}
"""For each action. The others have 5."""
HOPPER_MOTORS = 'ctrlrange="-2 2" gear="200"', 'ctrlrange="-2 2" gear="200"', 'ctrlrange="-4 4" gear="300"'


def replaced(text, old, new, count=-1):
    assert old in text
    return text.replace(old, new, count)


def plain_model(name):
    """Gymnasium's file, with the benchmark's changes made in its text."""
    robot = {"half-cheetah": "half_cheetah", "hopper-3": "hopper"}.get(name, name)
    text = (files("gymnasium") / f"envs/mujoco/assets/{robot}.xml").read_text()
    if robot == "swimmer":
        text = replaced(text, 'gear="150.0"', 'gear="300"')
    if robot == "ant":
        text = replaced(text, 'gear="150"', 'gear="100"')
    if robot == "walker2d":
        text = replaced(replaced(text, 'damping=".1"', 'damping="3"'), 'density="1000"', 'density="1500"')
    if robot == "hopper":
        text = replaced(text, 'damping="1" limited="true"', 'damping="40" limited="false"')
        for motor in HOPPER_MOTORS:
            text = replaced(text, 'ctrlrange="-1.0 1.0" gear="200.0"', motor, 1)
    return mujoco.MjModel.from_xml_string(text)


def observation(name, data):
    over_the_ground = 2 if name in ("swimmer", "ant", "humanoid") else 1
    clipped = name in ("walker2d", "hopper", "hopper-3")
    return np.concatenate([data.qpos[over_the_ground:], data.qvel.clip(-10, 10) if clipped else data.qvel])


def place(name, model, data):
    """What the speeds are of."""
    if name != "humanoid":
        return data.qpos[:2].copy()
    mujoco.mj_kinematics(model, data)
    return model.body_mass @ data.xipos[:, :2] / model.body_mass.sum()


def rewards(name, speeds, effort, qpos):
    speed = speeds[0]
    match name:
        case "swimmer":
            return [speed, 0.3 - 0.15 * effort]
        case "half-cheetah":
            return [min(speed, 4) + 1, 5 - effort]
        case "walker2d":
            return [speed + 1, 5 - effort]
        case "ant":
            return speeds + 1 - 0.5 * effort
        case "hopper":
            return np.array([1.5 * speed, 12 * (qpos[1] - 1.25)]) + 1 - 0.0002 * effort
        case "hopper-3":
            return [1.5 * speed + 1, 12 * (qpos[1] - 1.25) + 1, 5 - effort]
        case "humanoid":
            return [1.25 * speed + 3, 6 - 4 * effort]


def goes_on(name, qpos):
    match name:
        case "half-cheetah":
            return abs(qpos[2]) < np.radians(50)
        case "walker2d":
            return 0.8 < qpos[1] < 2 and abs(qpos[2]) < 1
        case "hopper" | "hopper-3":
            return qpos[1] > 0.4 and np.abs(qpos[2:]).max() < np.pi / 2
        case "humanoid":
            return 1 <= qpos[2] <= 2
    return True


def plain_scores(name, model, act, rng=None, start=None, steps=None):
    """The summed rewards, and the trial's length. `start` has a first qpos and qvel, in place of the problem's own."""
    data, substeps, earned = mujoco.MjData(model), PHYSICS_STEPS.get(name, 5), []
    if start:
        data.qpos, data.qvel = start
    elif name == "humanoid":
        data.qpos += rng.uniform(-0.01, 0.01, model.nq)
        data.qvel += rng.uniform(-0.01, 0.01, model.nv)
    act.reset()
    before = place(name, model, data)
    for _ in range(steps or (1000 if name == "humanoid" else 500)):
        data.ctrl = np.clip(act(observation(name, data)), *model.actuator_ctrlrange.T)
        mujoco.mj_step(model, data, substeps)
        after = place(name, model, data)
        earned.append(
            rewards(name, (after - before) / (substeps * model.opt.timestep), data.ctrl @ data.ctrl, data.qpos)
        )
        before = after
        if not goes_on(name, data.qpos):
            break
    return np.sum(earned, axis=0), len(earned)
