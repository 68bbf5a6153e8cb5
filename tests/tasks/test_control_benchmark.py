"""The seven built-ins of the control benchmark, and the settings that they are made of."""

import json
from pathlib import Path

import mujoco
import numpy as np
import pytest
from control_oracle import plain_model, plain_scores
from driving import written

import paretobot as pb

NAMES = ["swimmer", "half-cheetah", "walker2d", "hopper", "hopper-3", "ant", "humanoid"]
LINEAR = {"controller": {"name": "mlp", "hidden": 0, "spread": 1.0}}
ONE_START = {"task.noise.episodes": 1}


def load(name, changes):
    return pb.Experiment.load(name, changes).problem()


def by_the_oracle(name, problem, genome, steps=None):
    """The humanoid starts as in the problem's first episode."""
    model, noise = plain_model(name), problem.task.disturbances
    start = (
        (noise.starts(model.qpos0[None], model.jnt_range[None], [0])[0], noise.speeds[0])
        if name == "humanoid"
        else None
    )
    return plain_scores(name, model, problem.actor(genome), start=start, steps=steps)


@pytest.mark.parametrize("name", NAMES)
def test_whole_trials_on_mujoco_score_as_the_definitions_do(name):
    problem = load(name, LINEAR | ONE_START | {"task.engine": "mujoco"})
    sizes = [0.001, 0.003, 0.01] if name in ("ant", "humanoid") else [2] * 8 + [0.01, 0.1]
    genomes = problem.sample(len(sizes), seed=0) * np.float32(sizes)[:, None]
    scores, lengths = zip(*(by_the_oracle(name, problem, genome) for genome in genomes), strict=True)
    outcome = problem.outcome(problem.rows(genomes))
    assert outcome.steps.tolist() == list(lengths)
    assert outcome.scores == pytest.approx(np.array(scores), abs=0.02, rel=1e-4)
    assert (min(lengths) < problem.task.steps) == (name not in ("swimmer", "ant"))


@pytest.mark.parametrize("name", ["hopper", "walker2d", "ant", "humanoid"])
def test_each_runs_in_lanes_and_starts_as_the_definitions_do(name):
    problem = load(name, ONE_START | {"task.steps": 25})
    assert problem.task.engine() == "lanes"
    genomes = problem.sample(6, seed=0)
    expected = np.array([by_the_oracle(name, problem, genome, 25)[0] for genome in genomes])
    assert np.median(np.abs(problem.evaluate(genomes) - expected)) < 0.01 * np.ptp(expected, axis=0).min()


def test_the_humanoids_starts_differ_by_up_to_a_hundredth_in_every_number():
    problem = load("humanoid", {"task.engine": "mujoco", "task.noise.episodes": 50, "task.steps": 1})
    first = problem.replay(problem.sample(1, seed=0)[0])["observation"][:, 0]
    shifts = first - np.append(plain_model("humanoid").qpos0[2:], np.zeros(23))
    # The quaternion is made a unit one again, which takes its first number back to 1.
    shifts = np.delete(shifts, 1, axis=1)
    assert (np.abs(shifts).max(axis=0) > 0.008).all()
    assert np.abs(shifts).max() < 0.0102


def test_an_export_says_what_was_edited_and_clipped():
    study = pb.run("hopper", {"budget.generations": 1, "task.steps": 5, "task.engine": "mujoco"}, quiet=True)
    study.export(study.front().id.iloc[0], out="hopper.json")
    described = json.loads(Path("hopper.json").read_text())
    assert described["simulation"]["edits"]["joints"] == ["thigh_joint", "leg_joint", "foot_joint"]
    assert [(motor["gear"], motor["high"]) for motor in described["motors"]] == [(200, 2), (200, 2), (300, 4)]
    assert ["±10" in sense["meaning"] for sense in described["senses"]] == [False] * 5 + [True] * 6


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("half-cheetah", {"task.edits.density": 500}, "density has no effect"),
        ("hopper", {"task.healthy.max_height": 0.1}, "min_height must be below"),
        ("hopper", {"task.senses": ["posture"]}, "needs velocities"),
        ("hopper", {"task.motors.gear": {"elbow": 3}}, "task.motors.gear: .*elbow"),
        (
            "half-cheetah",
            {"task.motors.max_command": 2, "task.motors.kind": "position"},
            "max_command is for a model's",
        ),
        ("hopper", {"task.healthy.min_height": 1.5}, "starts outside these bounds. Its base is at 1.25 m"),
        ("humanoid", {"task.terrain.bumps": 0.01}, "level ground"),
    ],
)
def test_a_setting_that_cannot_hold_is_refused(name, changes, message):
    with pytest.raises(pb.ParetobotError, match=message):
        load(name, changes)


def test_a_servo_that_takes_its_range_from_a_joint_keeps_it_when_the_joints_limits_go():
    written(
        "arm.xml",
        """<mujoco><worldbody><body><geom size=".1"/><body pos="0 0 .3"><joint name="j" range="-20 20"/>
        <geom size=".1" pos=".2 0 0"/></body></body></worldbody>
        <actuator><position joint="j" kp="50" inheritrange="1"/></actuator></mujoco>""",
    )
    task = {"name": "mujoco", "robot": "arm.xml", "base": "fixed", "engine": "mujoco", "senses": ["joint_angles"]}
    model = load("half-cheetah", {"task": task | {"edits": {"joint_limits": False}}}).task.model
    assert not model.jnt_limited.any()
    assert model.actuator_ctrlrange[0] == pytest.approx(np.radians([-20, 20]))


def test_a_planar_bipeds_legs_are_each_others_mirror_image():
    ports = load("walker2d", {"task.engine": "mujoco"}).task.ports
    assert ports.mirror.motors == ((3, 1), (4, 1), (5, 1), (0, 1), (1, 1), (2, 1))


def test_the_humanoids_mirror_image_moves_as_the_mirror_image_of_its_movement():
    model, mirror = plain_model("humanoid"), load("humanoid", {"task.engine": "mujoco"}).task.ports.mirror
    rng = np.random.default_rng(0)

    def mirrored(values, twins):
        return np.array([values[twin] * sign for twin, sign in twins])

    def after(state, commands):
        data = mujoco.MjData(model)
        data.qpos[2:], data.qvel, data.ctrl = state[:22], state[22:], commands
        mujoco.mj_step(model, data, 5)
        return np.append(data.qpos[2:], data.qvel) - state

    state = np.append(model.qpos0[2:], np.zeros(23)) + rng.normal(0, 0.02, 45)
    state[1:5] /= np.linalg.norm(state[1:5])
    commands = rng.uniform(-0.4, 0.4, 17)
    image = after(mirrored(state, mirror.senses), mirrored(commands, mirror.motors))
    # The file's two sides differ a little.
    assert np.corrcoef(image, mirrored(after(state, commands), mirror.senses))[0, 1] > 0.98
