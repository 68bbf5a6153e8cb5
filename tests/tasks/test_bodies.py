from pathlib import Path

import mujoco
import numpy as np
import pybullet_data
import pytest
import wheeled_oracle as oracle
from driving import cli, run_small, sets, written
from hypothesis import given, settings
from hypothesis import strategies as st

import paretobot as pb

A1 = Path(pybullet_data.getDataPath()) / "a1/a1.urdf"
CHEETAH = Path(pybullet_data.getDataPath()) / "mini_cheetah/mini_cheetah.urdf"
# A pogo stick. Each figure in braces follows from the factors, as its maker would have worked it out.
POGO = """<mujoco><compiler angle="degree"/><worldbody><geom type="plane" size="0 0 1"/>
<body name="trunk" pos="0 0 {height}"><freejoint/><geom type="box" size=".2 .1 .05"/>
 <frame euler="0 90 0"><body name="thigh" pos=".1 0 0">
  <joint name="hip" axis="0 1 0" range="{low} {high}"/>
  <frame pos="{half} 0 0" euler="0 0 90"><geom type="box" size="{wide} {half} {wide}" density="{density}"/></frame>
  <body name="shin" pos="{thigh} 0 0"><joint name="knee" axis="0 1 0"/>
   <geom type="cylinder" fromto="0 0 0 {shin} 0 0" size=".02"/><site name="toe" pos="{shin} 0 0"/>
  </body></body></frame></body></worldbody>
<actuator><position joint="hip" kp="{kp}" kv="{kv}" forcerange="-{kp} {kp}"/></actuator></mujoco>"""
POGO_BODY = {
    "a": {"sets": "length", "of": "thigh"},
    "b": {"sets": "size", "of": "thigh"},
    "c": {"sets": "mass", "of": "thigh"},
    "d": {"sets": "length", "of": "shin"},
    "e": {"sets": "travel"},
    "f": {"sets": "strength"},
}
EVERYTHING = {kind: {"sets": kind, "range": [0.9, 1.2]} for kind in ("length", "mass", "travel", "strength")}


def pogo(length=1, size=1, mass=1, shin=1, travel=1, strength=1):
    return POGO.format(
        height=0.101 + 0.3 * length + 0.2 * shin,
        low=-30 * travel,
        high=60 * travel,
        half=0.15 * length,
        thigh=0.3 * length,
        wide=0.03 * size,
        density=1000 * mass,
        shin=0.2 * shin,
        kp=20 * strength,
        kv=strength,
    )


def walker(robot, body, **more):
    changes = {
        "task.robot": robot,
        "body": body,
        "task.steps": 40,
        "constraints": [],
        "objectives": ["distance", "mass"],
    }
    return pb.Experiment.load("blind-walker", changes | more)


def tensors(model):
    turns = np.empty((model.nbody, 9))
    for turn, quat in zip(turns, model.body_iquat, strict=True):
        mujoco.mju_quat2Mat(turn, quat)
    turns = turns.reshape(-1, 3, 3)
    return turns * model.body_inertia[:, None] @ turns.mT


@settings(max_examples=15)
@given(factors=st.lists(st.floats(0.5, 2, width=32), min_size=6, max_size=6))
def test_a_shaped_body_is_the_one_that_a_person_would_write(factors):
    task = {"name": "mujoco", "robot": written("pogo.xml", pogo()), "engine": "mujoco"}
    body = {name: entry | {"range": [0.5, 2]} for name, entry in POGO_BODY.items()}
    problem = pb.Experiment.load("quadruped", {"task": task, "body": body}).problem()
    rig = problem.embodied(np.array([*problem.sample(1, seed=0)[0, :-6], *factors])).rig
    expected = mujoco.MjModel.from_xml_string(pogo(*factors))
    fields = "body_mass body_ipos geom_size geom_pos jnt_range actuator_gainprm actuator_biasprm actuator_forcerange"
    for field in fields.split():
        assert getattr(rig.model, field) == pytest.approx(getattr(expected, field), abs=1e-9), field
    assert rig.model.body_pos[2:] == pytest.approx(expected.body_pos[2:])
    assert rig.model.site("toe").pos == pytest.approx(expected.site("toe").pos)
    assert tensors(rig.model) == pytest.approx(tensors(expected), abs=1e-9)
    assert rig.start == pytest.approx(expected.qpos0)


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("quadruped", {kind: {"sets": kind, "range": [1, 1]} for kind in (*EVERYTHING, "size")}),
        (
            "looping-maze",
            {
                "outer": {"sets": "angle", "of": "ray0", "mirror": "ray6", "range": [-90, -90]},
                "reach": {"sets": "reach", "range": [0.1, 0.1]},
                "axle": {"sets": "wheelbase", "range": [0.055, 0.055]},
            },
        ),
    ],
)
def test_ranges_of_single_values_score_exactly_as_no_body(name, body):
    plain = run_small(name, out="plain").front().drop(columns="id")
    assert run_small(name, {"body": body}).front()[plain.columns].equals(plain)


def test_genes_at_the_files_own_values_give_its_trial():
    plain, evolving = (
        pb.Experiment.load("quadruped", {"body": body, "task.engine": "mujoco"}).problem() for body in ({}, EVERYTHING)
    )
    genomes = plain.sample(4, seed=0)
    with_body = np.hstack([genomes, np.ones((4, evolving.space.size - plain.space.size))])
    assert evolving.evaluate(with_body) == pytest.approx(plain.evaluate(genomes), abs=1e-6)


def test_a_single_value_is_the_robot_with_that_value():
    body = {"reach": {"sets": "reach", "range": [0.07, 0.07]}}
    first, second = (
        pb.Experiment.load("looping-maze", c).problem() for c in ({"body": body}, {"task.robot.ray_range": 0.07})
    )
    assert np.array_equal(first.evaluate(first.sample(50, seed=0)), second.evaluate(second.sample(50, seed=0)))


@pytest.mark.parametrize("robot", ["teo-quadruped", "gymnasium:half_cheetah.xml", "gymnasium:ant.xml", A1, CHEETAH])
def test_an_exported_body_loads_in_plain_mujoco_with_its_mass_and_its_trial(robot):
    body = {kind: entry for kind, entry in EVERYTHING.items() if kind != "travel" or robot != CHEETAH}
    experiment = walker(robot, body, **{"budget.generations": 1, "algorithm.population": 4, "task.engine": "mujoco"})
    study = pb.run(experiment, jobs=1, quiet=True)
    best = study.pick(best="distance")
    trace, act = study.replay(best.id), study.controller(best.id)
    assert cli("export", study.folder, best.id, "--out", "my bodies/best.xml").code == 0
    model = mujoco.MjModel.from_xml_path("my bodies/best.xml")
    assert model.body_mass.sum() == pytest.approx(best.mass, rel=1e-12)
    assert abs(best.mass / walker(robot, {}).problem().task.model.body_mass.sum() - 1) > 0.01
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, model.key("home").id)
    for qpos in trace["qpos"][0, : trace["length"][0]]:
        assert data.qpos == pytest.approx(qpos, abs=1e-5)
        data.ctrl[:] = act([])
        mujoco.mj_step(model, data, round(0.02 / model.opt.timestep))
    assert (
        cli(
            "check",
            "blind-walker",
            "--set",
            "task.robot=my bodies/best.xml",
            *sets({"task.steps": 5, "task.engine": "mujoco"}),
        ).err
        == ""
    )


@pytest.mark.parametrize("robot", ["gymnasium:half_cheetah.xml", A1, CHEETAH])
def test_every_body_starts_as_high_above_the_ground(robot):
    legs = {"legs": {"sets": "length", "of": ["*thigh*"] if robot != A1 else "*upper", "range": [0.8, 1.2]}}
    problem, gaps, heights = walker(robot, legs).problem(), [], []
    for genome in problem.sample(3, seed=0):
        rig = problem.embodied(genome).rig
        data = mujoco.MjData(rig.model)
        data.qpos[:] = rig.start
        mujoco.mj_forward(rig.model, data)
        solid = np.flatnonzero((rig.model.geom_bodyid > 0) & (rig.model.geom_contype > 0))
        floor = int(np.flatnonzero(rig.model.geom_bodyid == 0)[0])
        gaps.append(min(mujoco.mj_geomDistance(rig.model, data, floor, geom, 1, None) for geom in solid))
        heights.append(data.xpos[rig.base, 2])
    assert np.ptp(gaps) < 1e-6 < 1e-3 < np.ptp(heights)


def test_a_bodys_score_is_the_same_in_any_batch_and_with_noise():
    noisy = {"task.noise": {"episodes": 2, "mass": 0.1, "friction": 0.2, "starts": 0.1}, "task.steps": 60}
    experiment = pb.Experiment.load("quadruped-body", noisy)
    problem = experiment.problem()
    genomes = problem.sample(9, seed=0)
    scores = problem.evaluate(genomes)
    assert np.array_equal(experiment.problem(threads=1).evaluate(genomes[::-2]), scores[::-2])
    assert problem.replay(genomes[3])["mass"].tolist() == [scores[3, 2]] * 2


def test_wheeled_bodies_agree_with_the_oracle_and_are_exported():
    changes = {"objectives": ["move_forward", "sensors"], "body.axle": {"sets": "wheelbase", "range": [0.03, 0.055]}}
    study = run_small("looping-maze-sensors", changes | {"algorithm.population": 100, "budget.generations": 30})
    front, task = study.front(), study.experiment.variants[0].settings["task"]
    assert len(front) > 2
    for _, row in front.iterrows():
        on = np.array([row[f"body.on.ray{ray}"] for ray in range(7)])
        right = [row[f"body.angle.ray{ray}"] for ray in range(3)]
        robot = task["robot"] | {
            "ray_angles": [*right, 0, *[-angle for angle in right[::-1]]],
            "ray_range": np.where(on, row["body.reach"], 1e-9),
            "wheelbase": row["body.axle"],
        }
        assert row.sensors == on.sum()
        controller = study.genome(row.id)[:30]
        assert oracle.scores(controller, task | {"robot": robot})[0] == pytest.approx(row.move_forward, abs=1e-3)
        study.export(row.id, "robot.toml")
        plain = pb.Experiment.load("looping-maze", {"task.robot": "robot.toml", "task.steps": 60}).problem()
        assert plain.evaluate([controller])[0, 0] == row.move_forward
    header = study.export(row.id, "brain.h").read_text()
    assert header.count("switched off") == 7 - row.sensors
    assert "no MJCF" in cli("export", study.folder, row.id, "--out", "robot.xml").err


def test_a_blind_robot_is_not_the_best_at_keeping_clear_and_senses_no_noise():
    changes = {"body.on.sets": "on", "task.noise.sensors": 0.2}
    problem = pb.Experiment.load("looping-maze", changes).problem()
    trace = problem.replay([*[1] * 30, *[0] * 7])
    assert not trace["observation"].any()
    assert trace["proximity"].max() > 0.8


@pytest.mark.parametrize(
    ("experiment", "entry", "cause"),
    [
        ("quadruped", '{sets="length", of="UBX", range=[1, 2]}', "body.x: Unknown link 'UBX'. Did you mean UB"),
        ("quadruped", '{sets="lenght", range=[1, 2]}', "Did you mean length?"),
        ("quadruped", '{sets="length", range=[0, 2]}', "No body has a length of 0"),
        ("quadruped", '{sets="length", range=[2, 1]}', "range is [low, high]"),
        ("quadruped", '{sets="length"}', "It needs a range"),
        ("quadruped", '{sets="mass", of="U*", mirror="LBL", range=[1, 2]}', "they must pair up"),
        ("quadruped", "[1, 2]", "body.x must be a table"),
        ("quadruped-body", '{sets="length", of="LBR", range=[1, 2]}', "length of LBR, and so does body.lower"),
        ("looping-maze", '{sets="wheelbase", range=[0.03, 0.2]}', "must be from 0.0001 to 0.055"),
        ("looping-maze", '{sets="on", of="ray7"}', "Unknown ray 'ray7'"),
        ("looping-maze", '{sets="mass", range=[1, 2]}', "Choose from: angle, on, reach, wheelbase"),
        ("a1.toml", '{sets="size", of="*_upper", tied=true, range=[1, 12]}', "With body.x = 12, the links"),
        ("pole.toml", '{sets="length", range=[1, 2]}', "An environment's body cannot evolve"),
    ],
)
def test_an_impossible_body_is_refused_with_the_cause(experiment, entry, cause):
    rest = 'objectives = ["trial_length"]\nbudget.generations = 1\n'
    written("a1.toml", rest + f"task = {{ name = 'mujoco', robot = '{A1}' }}")
    written("pole.toml", rest + "task.name = 'gymnasium'")
    assert cause in cli("run", experiment, "--set", f"body.x={entry}").err
    assert not Path("runs").exists()


def test_a_study_with_a_body_resumes_sweeps_and_retests():
    groups = [{"label": "fixed"}, {"label": "evolved", "body.legs": {"sets": "length", "of": "L*", "range": [0.5, 2]}}]
    study = run_small("quadruped", {"sweep.shape": groups, "budget.generations": 2})
    assert list(study.front().columns) == ["id", "seed", "shape", "distance", "hidden_units"]
    assert list(pb.compare(study).settings.columns) == ["body"]
    assert "Extending" in cli("run", study.folder, "--set", "budget.generations=3", "--jobs", 1).err
    retest = pb.Study(study.folder).retest(quiet=True)
    assert retest.distance_mean.tolist() == retest.distance.tolist()
    assert "body.legs" in cli("run", study.folder, "--out", study.folder, "--set", "body.legs.tied=true").err


ODD = """<mujoco><worldbody><body name="trunk" pos="0 0 1"><freejoint/><geom size=".05"/><site name="top"/>
<body name="thigh" pos="0 0 -.1"><joint name="hip" axis="0 1 0"/><joint name="twist" pos="0 0 -.15"/>
 <inertial pos="0 0 -.15" mass="1" diaginertia=".01 .02 .03"/><geom type="capsule" fromto="0 0 0 0 0 -.3" size=".02"/>
 <body name="camera" pos=".35 0 0"><geom size=".01"/></body>
 <body name="shin" pos="0 0 -.3"><joint axis="0 1 0"/><geom size=".02"/><site name="knee"/></body>
</body></body></worldbody>
<tendon><spatial name="cord" range="0 .8"><site site="top"/><site site="knee"/></spatial></tendon>
<equality><connect body1="thigh" body2="trunk" anchor="0 0 -.2"/></equality>
<actuator><position joint="hip" kp="5"/><velocity joint="hip"/></actuator></mujoco>"""


def test_a_flat_link_with_a_camera_two_joints_two_motors_and_a_tendon():
    def odd(longest):
        body = {
            "leg": {"sets": "length", "of": "thigh", "range": [0.5, longest]},
            "s": {"sets": "strength", "range": [0.1, 2]},
        }
        task = {"name": "mujoco", "robot": written("odd.xml", ODD), "steps": 2, "motors.max_torque": 5}
        return pb.Experiment.load("quadruped", {"task": task, "body": body}).problem()

    problem = odd(2)
    assert [measure.name for measure in problem.measures] == ["body.leg", "body.s.hip", "body.s.hip_1"]
    assert np.isfinite(problem.evaluate(problem.sample(100, seed=0))).all()
    model = problem.task.shaped(np.array([2, 2, 0.1])).model
    assert [model.body("shin").pos[2], model.joint("twist").pos[2], model.eq_data[0, 2]] == pytest.approx(
        [-0.6, -0.3, -0.4]
    )
    assert model.body("camera").pos == pytest.approx([0.35, 0, 0])
    assert model.jnt_actfrcrange[model.joint("hip").id] == pytest.approx([-10, 10])
    with pytest.raises(pb.ParetobotError, match="the tendon cord starts past its limit"):
        odd(3)
