"""Commands, pushes, terrain and noise on gains and delay, against MuJoCo used plainly."""

import re
import shutil

import mujoco
import numpy as np
import pytest
from driving import cli, sets, written
from stepping import PYBULLET, load
from storing import STEERING

import paretobot as pb
from paretobot.tasks.mujoco.placing import heights_at

TERRAIN = {"task.terrain": {"bumps": 0.006, "slope": 12, "steps": 0.005}}
ALL_SENSES = {"task.senses": ["joint_angles", "joint_speeds", "contacts", "gyro", "gravity", "heading", "ground"]}


@pytest.fixture(scope="module")
def rough():
    return load("steer", TERRAIN | ALL_SENSES | {"task.pushes.period": 0.06, "task.commands.period": 0.1})


def still(problem):
    return problem.space.valid(np.zeros(problem.space.size))


def ground_by_ray(model, x, y):
    """The height and the normal of the ground, which is the only geom of group 5."""
    data, normal = mujoco.MjData(model), np.zeros(3)
    mujoco.mj_kinematics(model, data)
    [field] = np.flatnonzero(model.geom_type == mujoco.mjtGeom.mjGEOM_HFIELD)
    return 5 - mujoco.mj_rayHfield(model, data, field, np.array([x, y, 5.0]), np.array([0, 0, -1.0]), normal), normal


def test_commands_change_on_time_fill_their_ranges_and_are_sensed_without_noise():
    changes = {"task.commands": {"forward": 0.3, "turning": 2.0, "period": 0.2, "standing": 0.25}}
    problem = load("steer", changes | {"task.pushes": None, "task.engine": "mujoco", "task.noise.episodes": 8})
    trace = problem.replay(still(problem))
    commands = trace["command"]
    assert np.array_equal(trace["observation"][..., -3:], commands)
    assert np.abs(commands).max(axis=(0, 1)) == pytest.approx([0.3, 0.12, 2.0], rel=0.05)
    assert 0.1 < np.mean(~commands.any(axis=-1)) < 0.3
    assert np.array_equal(trace["moving"], commands.any(axis=-1))
    for own in commands:
        assert set(np.diff(np.flatnonzero(np.diff(own, axis=0).any(axis=1)))) == {10}
    assert np.array_equal(problem.replay(still(problem), steps=300)["command"][:, :200], commands)
    assert not np.array_equal(problem.unseen.replay(still(problem))["command"], commands)


def test_a_plain_loop_with_an_episodes_gains_delay_and_pushes_makes_the_same_trial():
    noise = {"episodes": 6, "gains": 0.3, "delay": 0.04}
    problem = load("steer", {"task.noise": noise, "task.pushes": {"speed": 0.3, "period": 0.1}, "task.steps": 12})
    task, trace = problem.task, problem.replay(problem.sample(1, seed=0)[0])
    scenarios, mass = task.plan(12, 12).scenarios, task.model.body_mass.sum()
    assert len(set(scenarios.delays)) > 1
    assert 0.2 < np.linalg.norm(scenarios.pushes[..., 1:], axis=-1).max() * 0.02 / mass <= 0.3
    for episode, delay in enumerate(scenarios.delays):
        model = task.disturbances.applied(task.model, episode)
        assert not np.allclose(model.actuator_gainprm, task.model.actuator_gainprm)
        data, sent = mujoco.MjData(model), [task.rig.rest] * delay + [*trace["action"][episode].repeat(2, axis=0)]
        data.qpos[:] = trace["qpos"][episode, 0]
        for step in range(trace["length"][episode]):
            assert trace["qpos"][episode, step] == pytest.approx(data.qpos, abs=1e-3)
            moment, *force = scenarios.pushes[step // 5, episode]
            data.qfrc_applied[:2] = force if moment == step % 5 else 0
            for tick in (2 * step, 2 * step + 1):
                data.ctrl[:] = sent[tick]
                mujoco.mj_step(model, data)
    assert trace["length"].sum() > 40


def test_the_terrain_of_lanes_is_mujocos_height_field(rough):
    surface, rng = rough.task.rig.surface, np.random.default_rng(0)
    places = rng.uniform(-300, 300, (60, 2)) * surface.spacing
    rays = [ground_by_ray(rough.task.model, *place) for place in places]
    assert heights_at(surface, places) + surface.level == pytest.approx([height for height, _ in rays], abs=1e-5)
    assert np.ptp([height for height, _ in rays]) > 20 * surface.spacing * np.tan(np.radians(12))


def test_a_robot_slides_down_a_slippery_slope_as_in_mujoco():
    """Only a contact's true normal can move it."""
    changes = {"task.terrain.slope": 25, "task.chosen.floor_friction": [0.1, 0, 0], "task.pushes": None}
    changes |= {"task.robot": PYBULLET / "a1/a1.urdf", "task.noise": {"episodes": 12}, "task.steps": 25}
    moves = []
    for engine in ("lanes", "mujoco"):
        problem = load("steer", changes | {"task.engine": engine})
        trace = problem.replay(still(problem))
        moves.append(trace["end"] - trace["start"])
    assert np.linalg.norm(moves[1], axis=1).max() > 0.1
    assert np.median(np.linalg.norm(moves[0] - moves[1], axis=1)) < 0.01


def test_robots_start_on_the_terrain_and_sense_its_height(rough):
    trace, model = rough.replay(still(rough), steps=2), rough.task.model
    assert np.ptp(trace["z"][:, 0]) > 0.05
    assert np.abs(trace["foot_height"][:, 0].min(axis=-1)).max() < 0.01
    beside = [sense.name for sense in rough.task.ports.senses].index("ground 2")
    for trial in range(8):
        x, y, z = (trace[axis][trial, 0] for axis in "xyz")
        left = trace["facing"][trial, 0, ::-1] * [-1, 1] * rough.task.rig.build.length / 4
        expected = z - ground_by_ray(model, x + left[0], y + left[1])[0]
        assert trace["observation"][trial, 0, beside] == pytest.approx(expected, abs=4e-3)


def test_a_score_on_terrain_is_the_same_in_any_batch(rough):
    genomes = rough.sample(5, seed=0)
    together = rough.trace(genomes, ["qpos"], 30)["qpos"]
    assert np.array_equal(rough.trace(genomes[[3]], ["qpos"], 30)["qpos"][0], together[3])


def test_the_velocity_is_the_bases_own(rough):
    trace = rough.replay(rough.sample(1, seed=1)[0], steps=10)
    whole = trace["length"] == 10
    places, headings = (trace["x"] + 1j * trace["y"])[whole], (trace["facing"] @ [1, 1j])[whole]
    moves, turns = np.diff(places) / headings[:, :-1] / 0.02, (headings[:, 1:] / headings[:, :-1]).imag / 0.02
    assert np.abs(moves).max() > 0.05
    assert trace["velocity"][whole, :-1] == pytest.approx(np.stack([moves.real, moves.imag, turns], -1), abs=1e-3)


def test_a_symmetric_gait_does_in_the_mirror_what_it_does_half_a_cycle_later():
    """The mirror here comes from the joints' names, and the product's from the model's geometry."""
    changes = {"task.robot": PYBULLET / "a1/a1.urdf", "task.engine": "mujoco", "controller.hidden": 4}
    changes |= {"controller.smoothing": 0, "controller.min_frequency": 2.5, "controller.max_frequency": 2.5}
    problem, free = (load("steer", changes | {"controller.symmetric": tied}) for tied in (True, False))
    assert free.space.size > 1.9 * problem.space.size
    senses, motors = problem.task.ports.senses, problem.task.ports.motors

    def mirrored(values, parts, middles):
        names = [part.name for part in parts]
        twins = [names.index(n[0] + {"R": "L", "L": "R"}[n[1]] + n[2:] if n[2] == "_" else n) for n in names]
        flipped = ("hip", "gyro x", "gyro z", "gravity y", "sideways", "turning")
        signs = [-1 if any(word in name for word in flipped) else 1 for name in names]
        return middles + (values - middles)[twins] * signs

    genome, centres = problem.sample(1, seed=0)[0], np.array([sense.centre for sense in senses])
    seen = centres + np.random.default_rng(0).normal(0, 0.3, len(senses))
    act, other = problem.actor(genome), problem.actor(genome)
    actions = [act(seen) for _ in range(30)]
    in_the_mirror = [other(mirrored(seen, senses, centres)) for _ in range(30)]
    middles = np.array([(motor.low + motor.high) / 2 for motor in motors])
    assert np.ptp(actions, axis=0).min() > 0.01
    for now, later in zip(in_the_mirror, actions[10:], strict=False):
        assert now == pytest.approx(mirrored(later, motors, middles), abs=0.01)


def test_a_robots_commands_follow_from_its_size():
    tops = [
        load("steer", {"task.robot": robot, "task.engine": "mujoco"}).task.ports.senses[-3].bounds[1]
        for robot in ("hexapod", PYBULLET / "a1/a1.urdf")
    ]
    assert tops == [0.2, 1.0]


def test_an_arms_targets_are_where_its_tip_can_go():
    problem = load("reach", {"task.noise.episodes": 8})
    trace = problem.replay(problem.sample(1, seed=0)[0], steps=80)
    whole = trace["length"] == 80
    assert trace["to_target"][whole] == pytest.approx((trace["target"] - trace["sites"][..., :3])[whole], abs=1e-5)
    assert (np.linalg.norm(trace["target"][:, 0] - [0, 0, 0.12], axis=-1) <= 0.25 + 0.22 + 0.11).all()
    assert (trace["target"][whole, 74] == trace["target"][whole, 0]).all()
    assert (trace["target"][whole, 75] != trace["target"][whole, 0]).all()


def test_a_straight_arm_starts_with_its_elbow_bent():
    changes = {"task.robot": PYBULLET / "kuka_iiwa/model.urdf", "task.engine": "mujoco"}
    assert np.abs(load("reach", changes).task.rig.start).max() == pytest.approx(1.4)
    assert not load("reach", changes | {"task.bend": 0}).task.rig.start.any()


@pytest.mark.parametrize(
    ("experiment", "changes", "cause"),
    [
        ("steer", {"task.terrain.bumps": 2.5}, "are in metres"),
        ("steer", {"task.senses": ["ground"]}, "task.terrain is not set"),
        ("steer", {"task.senses": ["to_target"]}, "gives no target"),
        ("steer", {"task.commands.period": 1e-9, "task.steps": 10**6}, "too many|limit"),
        ("reach", {"task.terrain.slope": 5}, "task.terrain"),
        ("reach", {"task.tip": "fingertop"}, "fingertip"),
        ("reach", {"task.tip": "stand"}, "no motor moves it"),
        ("reach", {"task.pushes.speed": 1}, "task.pushes"),
        ("walker", {"objectives": ["tracking_error", "power"]}, "'command'"),
    ],
)
def test_scenarios_that_cannot_be_are_refused(experiment, changes, cause):
    with pytest.raises(pb.ParetobotError, match=cause):
        pb.Experiment.load(experiment, changes | {"task.engine": "mujoco"})


def link(name, size, z):
    shape = f'<origin xyz="0 0 {z}"/><geometry><box size="{size}"/></geometry>'
    return f'<link name="{name}"><collision>{shape}</collision></link>'


def hinge(parent, child, place, axis):
    joint = f'<parent link="{parent}"/><child link="{child}"/><origin xyz="{place}"/><axis xyz="{axis}"/>'
    return f'<joint name="{child}" type="revolute">{joint}<limit lower="-2" upper="2" effort="1" velocity="9"/></joint>'


def test_an_arm_whose_turret_sits_flush_on_its_base_is_bent_and_runs_in_lanes():
    parts = [link("base", ".08 .08 .04", 0.02), link("turret", ".03 .03 .03", 0.015)]
    parts += [link(name, ".02 .02 .12", 0.06) for name in ("upper", "fore")]
    parts += [hinge("base", "turret", "0 0 .04", "0 0 1"), hinge("turret", "upper", "0 0 .03", "0 1 0")]
    parts += [hinge("upper", "fore", "0 0 .12", "0 1 0")]
    robot = written("arm.urdf", f'<robot name="arm">{"".join(parts)}</robot>')
    task = pb.Experiment.load("reach", {"task.robot": robot}).problem().task
    assert task.engine() == "lanes"
    assert task.rig.start[2] == pytest.approx(1.4)


@pytest.mark.parametrize(
    ("axis", "changes", "said"),
    [
        ("0 1 0", {}, r"forward, 0 m/s sideways(.|\n)*No problems"),
        ("0 1 0", {"task.commands.forward": 30}, "suits its size"),
        ("1 0 0", {}, "taken to point forward"),
    ],
)
def test_check_says_what_a_robot_with_planar_legs_will_be_told(axis, changes, said):
    parts = [link("body", ".16 .1 .02", 0)]
    for leg, (x, y) in enumerate([(0.07, 0.06), (0.07, -0.06), (-0.07, 0.06), (-0.07, -0.06)]):
        y += 0.02 * (axis == "1 0 0")
        parts += [link(f"{part}{leg}", ".01 .01 .05", -0.025) for part in ("thigh", "shin")]
        parts += [
            hinge("body", f"thigh{leg}", f"{x} {y} 0", axis),
            hinge(f"thigh{leg}", f"shin{leg}", "0 0 -.05", axis),
        ]
    changes = changes | {"task.robot": written("cat.urdf", f'<robot name="cat">{"".join(parts)}</robot>')}
    findings = pb.check("steer", changes | {"task.engine": "mujoco", "task.noise.episodes": 1, "task.steps": 40})
    assert re.search(said, str(findings))


def test_a_gait_from_level_ground_can_be_retested_on_terrain():
    study = pb.Study(shutil.copytree(STEERING, "study"))
    level, bumpy = (
        study.retest(changes, name=name, episodes=2, quiet=True).tracking_error_mean.mean()
        for name, changes in {"level": {}, "bumpy": {"task.terrain.bumps": 0.02}}.items()
    )
    assert bumpy > 1.3 * level


def test_check_finds_nothing_wrong_with_steer():
    assert "No problems found" in cli("check", "steer", *sets({"task.noise.episodes": 4})).out
