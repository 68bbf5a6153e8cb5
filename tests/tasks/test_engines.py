"""Whole trials on the two engines, and the choice between them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from driving import cli, csv_of, run_small, written
from killing import killed_until_done
from random_robots import random_robot
from stepping import AS_IT_IS, PYBULLET, load

import paretobot as pb
from paretobot.lanes import compiler, kernels
from paretobot.networks import step
from paretobot.tasks.mujoco import ROBOTS, engines, lane_engine
from paretobot.tasks.mujoco.mujoco_engine import MujocoEngine

A1 = {"task.robot": PYBULLET / "a1/a1.urdf", "task.steps": 100}
SENSES = ["joint_angles", "joint_speeds", "contacts", "gyro", "gravity", "clock", "posture", "velocities"]
NOISE = {"sensors": 0.02, "motors": 0.02, "starts": 0.03, "mass": 0.1, "friction": 0.2, "episodes": 2}
BODY = {
    "legs": {"sets": "length", "of": "*_lower", "range": [0.9, 1.1]},
    "motors": {"sets": "strength", "range": [0.8, 1]},
}
ALL_AT_ONCE = A1 | {
    "task.senses": SENSES,
    "task.noise": NOISE,
    "task.motors": {"delay": 0.03, "max_speed": 6.0},
    "controller.feedback": True,
    "body": BODY,
}
SENSORS = """<sensor><jointpos joint="j0"/><jointvel joint="j1" cutoff="0.5"/><actuatorpos actuator="a0"/>
<actuatorvel actuator="a0"/><actuatorfrc actuator="a0"/><jointactuatorfrc joint="j0"/><gyro site="s1"/>
<velocimeter site="s2"/><accelerometer site="s1"/><framepos objtype="site" objname="s2"/>
<framequat objtype="body" objname="s1"/><framexaxis objtype="xbody" objname="s0"/>
<framezaxis objtype="site" objname="s0"/>
<framelinvel objtype="site" objname="s3"/><frameangvel objtype="body" objname="s3"/><subtreecom body="s0"/>
<subtreelinvel body="base"/><contact subtree1="base" geom2="floor" data="found"/></sensor></mujoco>"""


def both(experiment, overrides):
    return [load(experiment, overrides | {"task.engine": engine}) for engine in ("lanes", "mujoco")]


def assert_alike(ours, theirs):
    assert ours.keys() == theirs.keys()
    for name in theirs:
        assert ours[name] == pytest.approx(theirs[name], rel=2e-3, abs=2e-3), name


def test_every_sense_and_channel_is_alike_on_both_engines_with_delay_noise_and_a_body():
    """Only for some steps, as contacts soon magnify rounding."""
    problems = both("blind-walker", ALL_AT_ONCE)
    for genome in problems[0].sample(3, seed=0):
        assert_alike(*(problem.replay(genome, steps=8) for problem in problems))


@pytest.mark.parametrize(("seed", "period"), [(0, 0.003), (2, 0.012)])
def test_a_models_own_sensors_are_alike_on_both_engines(seed, period):
    text = random_robot(seed).replace("</mujoco>", SENSORS).replace(' joint="j0"/>', ' joint="j0" name="a0"/>', 1)
    changes = {"task.robot": written("robot.xml", text), "task.senses": ["sensors"], "task.control_period": period}
    problems = both("quadruped", AS_IT_IS | changes)
    assert len(problems[0].task.ports.senses) == 41
    genomes = problems[0].sample(20, seed=0)
    assert_alike(*(problem.trace(genomes, problem.channels, 6) for problem in problems))


@pytest.mark.parametrize(
    ("shape", "height", "drop", "sensed", "held"),
    [
        ('type="box" size=".5 .5 .5"', 0.75, 0.25, 1, False),
        ('size=".1"', 0.3, 0.2, 1, True),
        ('size=".1"', 0.4, 0.3, 0, False),
        ('type="mesh" mesh="wedge"', 0.5 - 1e-7, 0.25, 1, True),
    ],
)
def test_a_foot_that_starts_on_the_ground_is_on_the_side_of_it_that_mujocos_rounding_gives(
    shape, height, drop, sensed, held
):
    """A controller's first action depends on it, and so may its whole gait."""
    text = f"""<mujoco><asset><mesh name="wedge" vertex="0 0 -.25  .2 0 .1  -.2 .2 .1  -.2 -.2 .1"/></asset>
    <worldbody><geom type="plane" size="0 0 1"/><body pos="0 0 {height}"><freejoint/><geom size=".02"/>
    <body name="foot" pos="0 0 {-drop}"><joint name="ankle" axis="1 0 0" armature=".1"/><geom {shape}/></body></body>
    </worldbody><actuator><motor joint="ankle" ctrlrange="-.01 .01"/></actuator>
    <sensor><contact body1="foot" data="found"/></sensor></mujoco>"""
    changes = {"task.robot": written("robot.xml", text), "task.senses": ["sensors"], "task.control_period": 0.002}
    problems = both("quadruped", AS_IT_IS | changes)
    for trace in (problem.trace(problem.sample(20, seed=0), ["observation", "qpos"], 2) for problem in problems):
        assert (trace["observation"][:, 0, 0] == sensed).all()
        assert ((height - trace["qpos"][:, 0, 1, 2] < 0.8 * 9.81 * 0.002**2) == held).all()


def test_teos_quadruped_starts_alike_on_both_engines():
    problems = both("quadruped", {})
    genomes = problems[0].sample(20, seed=0)
    assert_alike(*(problem.trace(genomes, ["observation", "qpos"], 5) for problem in problems))


def test_a_swimmers_whole_trial_is_alike_on_both_engines():
    lanes, mujoco = both("swimmer", {"measures": ["energy"], "controller": {"name": "mlp", "hidden": 0, "spread": 0.3}})
    genomes = lanes.sample(5, seed=0)
    assert lanes.evaluate(genomes) == pytest.approx(mujoco.evaluate(genomes), rel=0.01)
    assert lanes.measure(genomes) == pytest.approx(mujoco.measure(genomes), rel=1e-3)


@pytest.mark.parametrize(
    ("experiment", "overrides"),
    [
        ("blind-walker", ALL_AT_ONCE),
        ("blind-walker", A1 | {"task.robot": PYBULLET / "mini_cheetah/mini_cheetah.urdf"}),
        ("quadruped", AS_IT_IS | {"task.robot": "gymnasium:humanoid.xml", "task.fall_angle": 100.0}),
        ("quadruped", AS_IT_IS | {"task.robot": "robot.xml", "task.steps": 40}),
        # Only some lanes' contacts are stiff enough to have their solution refined.
        ("hexapod", {"task.robot": "slippery.xml", "task.steps": 30, "task.noise": {"episodes": 3, "friction": 0.6}}),
    ],
)
def test_a_score_is_the_same_alone_in_any_batch_in_replay_and_at_either_width(monkeypatch, experiment, overrides):
    written("robot.xml", random_robot(4))
    written("slippery.xml", ROBOTS["hexapod"].read_text().replace('friction="0.8"', 'friction="0.25"'))
    problem = load(experiment, overrides)
    genomes = problem.sample(50, seed=0)
    rows = problem.rows(genomes)
    assert len(np.unique(rows[:, 1])) > 40
    assert np.array_equal(load(experiment, overrides, threads=2).rows(genomes[::-1]), rows[::-1])
    alone = load(experiment, overrides)
    for index in (0, 17, 49):
        assert np.array_equal(alone.rows(genomes[[index]]), rows[[index]])
        one = problem.replay(genomes[index])
        batch = pb.Trace({name: array[None] for name, array in one.items()}, one.channels, one.steps, one.ports)
        assert problem.objectives[0](batch)[0] == rows[index, 1]

    # With AVX-512 this is the code that a processor with only AVX2 gets. Without it, LLVM splits each wide operation.
    host = compiler.processor()
    wide = host.width == 16
    other = mock_processor(compiler.Processor("x86-64-v3", "") if wide else host, 8 if wide else 16)
    for module in (compiler, kernels, lane_engine):
        monkeypatch.setattr(module, "processor", lambda: other)
    narrow = load(experiment, overrides)
    assert narrow.task.lanes.width != problem.task.lanes.width
    assert np.array_equal(narrow.rows(genomes), rows)


def mock_processor(processor, lanes):
    return type("Processor", (compiler.Processor,), {"width": lanes})(*processor)


def test_a_front_in_lanes_is_the_same_on_any_jobs_and_after_kills():
    words = ["run", "blind-walker", "--set", f"task.robot={A1['task.robot']}", "--set", "task.steps=100"]
    words += ["--set", "budget.evaluations=20000"]
    assert "Engine: lanes" in cli(*words, "--jobs", 1, "--out", "whole").err
    assert killed_until_done([*words, "--jobs", 2], "killed", [2.5, 3.0]) > 0
    assert csv_of("killed") == csv_of("whole")
    assert pb.Study("killed").summary() == pb.Study("whole").summary()


def test_threads_that_all_need_the_networks_step_at_once_share_one(monkeypatch):
    """Simulators hold only its address, so a second copy must never replace the first."""
    monkeypatch.setattr(step, "_steps", {})
    with ThreadPoolExecutor(8) as pool:
        assert len({id(code) for code in list(pool.map(step._compiled, [16] * 8))}) == 1


def test_a_lane_that_diverges_fails_alone_and_leaves_nothing_for_the_next_trial():
    problem = load("blind-walker", A1 | {"controller.name": "mlp", "task.senses": ["gyro"]})
    genomes = problem.sample(60, seed=0)
    clean = problem.trace(genomes, ["qpos"], 30)
    policy = problem.genotype.policy(genomes)
    policy.weights[:40:3] = np.nan
    spoiled, sound = problem.task.run(policy, None, ["qpos"], 30, 1), ~np.isnan(policy.weights[:, 0])
    assert (spoiled["ending"][~sound] == pb.Ending.FAILED).all()
    assert all(np.array_equal(spoiled[name][sound], clean[name][sound]) for name in clean)


def test_a_trial_ends_where_links_touch_on_both_engines():
    problems = both("blind-walker", A1 | {"task.fall_angle": None, "task.motors.span": 1.2})
    lanes, mujoco = (problem.trace(problem.sample(60, seed=0), ["end", "z"], 25) for problem in problems)
    assert 15 < np.sum(mujoco["ending"] == pb.Ending.EARLY) < 60
    same = (lanes["length"] == mujoco["length"]) & (lanes["ending"] == mujoco["ending"])
    assert same.mean() > 0.95
    assert np.median(abs(lanes["end"] - mujoco["end"])) < 1e-5
    assert np.array_equal(lanes["z"] != 0, lanes.alive)


@pytest.mark.parametrize("overrides", [A1, ALL_AT_ONCE])
def test_a_trial_in_which_boxes_collide_is_mujocos_own(monkeypatch, overrides):
    lanes, mujoco = both("blind-walker", overrides | {"task.self_contact": "collide", "task.motors.span": 1.2})
    genomes, sent, run = lanes.sample(30, seed=0), [], MujocoEngine.run
    theirs = mujoco.trace(genomes, mujoco.channels, 15)
    monkeypatch.setattr(MujocoEngine, "run", lambda *given: (sent.extend(given[5]), run(*given)))
    ours = lanes.trace(genomes, lanes.channels, 15)
    assert 0 < len(sent) < theirs["length"].size
    where = np.divmod(sent, lanes.task.trials)
    for name in lanes.task.channels:
        assert np.array_equal(ours[name][where], theirs[name][where]), name


class Reflex(pb.StepController):
    width: float = 1.0

    def genes(self, ports):
        return pb.Space(pb.Reals("gains", len(ports.motors), 1, 4))

    def step(self, genomes, observation, memory, ports):
        assert (genomes >= 1).all()
        return genomes * np.cos(observation[:, :1] * (9 / self.width))


def test_a_step_in_python_runs_in_lanes_and_its_error_comes_through():
    problems = both("quadruped", {"controller": Reflex()})
    genomes = problems[0].sample(3, seed=0)
    assert_alike(*(problem.trace(genomes, ["action", "qpos"], 5) for problem in problems))
    with pytest.raises(pb.ParetobotError, match="ZeroDivisionError"):
        load("quadruped", {"controller": Reflex(width=0.0)}).evaluate(genomes)


PLAIN = ROBOTS["teo-quadruped"].read_text()
TENDON = '<tendon><fixed {}><joint joint="UBL" coef="1"/></fixed></tendon><actuator>'
NOT_COVERED = {
    "ball joints": ('<geom name="torso"', '<body><joint type="ball"/><geom/></body><geom name="torso"'),
    "tendon_stiffness": ("<actuator>", TENDON.format('stiffness="1"')),
    "tendon_limited": ("<actuator>", TENDON.format('range="-1 1"')),
    "connect equalities": ("<actuator>", '<equality><connect body1="LBL" anchor="0 0 0"/></equality><actuator>'),
    "filter actuator dynamics": ('<velocity name="UBL"', '<general dyntype="filter" dynprm="0.1" name="UBL"'),
    "actuator_armature": ('<velocity name="UBL"', '<velocity armature="0.1" name="UBL"'),
    "the integrator implicit": ('"implicitfast"', '"implicit"'),
    "the option noslip_iterations": ("<option", '<option noslip_iterations="2"'),
    "the flag gravity": ("<default>\n    <!--", '<option><flag gravity="disable"/></option><default><!--'),
    "geom_gap": ('<geom name="torso"', '<geom gap="0.1" name="torso"'),
    "geom_adhesion": ('<geom name="torso"', '<geom adhesion="1" name="torso"'),
    "geom_fluid": ('<geom name="torso"', '<geom fluidshape="ellipsoid" name="torso"'),
    "obstacles": ("<worldbody>", '<worldbody><geom pos="9 0 0" conaffinity="1"/>'),
    "one level plane": ('type="plane"', 'type="plane" euler="0.01 0 0"'),
    "objects that move": ("</worldbody>", '<body pos="9 0 1"><freejoint/><geom/></body></worldbody>'),
    "mocap bodies": ("</worldbody>", '<body mocap="true" pos="9 0 1"/></worldbody>'),
    "subtreeangmom sensor": ("<sensor>", '<sensor><subtreeangmom body="torso"/>'),
    "almost no friction": ('<geom name="torso"', '<geom priority="1" friction="0.01" name="torso"'),
    "solref": ('<geom name="torso"', '<geom solref="0.02 0" name="torso"'),
    "from the origin": ('pos="0 0 0.5"', 'pos="3000 0 0.5"'),
    "power": ('<geom name="torso"', '<geom solimp=".9 .95 .001 .5 3" name="torso"'),
}


@pytest.mark.parametrize("gap", NOT_COVERED)
def test_a_model_with_anything_not_covered_falls_back(gap):
    changes = {"task.robot": written("robot.xml", PLAIN.replace(*NOT_COVERED[gap])), "task.steps": 5}
    experiment = pb.Experiment.load("quadruped", changes)
    (variant,) = experiment.variants
    assert variant.settings["task"]["engine"] == "mujoco"
    assert gap in variant.engine
    assert np.isfinite(experiment.problem().evaluate(experiment.problem().sample(1, seed=0))).all()
    with pytest.raises(pb.ParetobotError, match=f"task.engine: lanes do not cover .*{gap}"):
        pb.Experiment.load("quadruped", changes | {"task.engine": "lanes"})


def test_a_file_whose_links_cannot_touch_is_named():
    notes = [pb.Experiment.load("blind-walker", changes).notes for changes in ({}, A1)]
    assert ["lets none of its links collide" in str(some) for some in notes] == [True, False]


def test_a_sensor_that_nothing_reads_need_not_be_covered():
    robot = written("robot.xml", PLAIN.replace(*NOT_COVERED["subtreeangmom sensor"]))
    assert pb.Experiment.load("blind-walker", {"task.robot": robot}).variants[0].engine == "lanes"


def test_a_model_on_which_mujoco_gives_other_steps_falls_back_and_check_and_run_say_why():
    """Lanes always solve to the end, and this MuJoCo stops short. That shows only once the robot has landed."""
    text = PLAIN.replace("<option", '<option iterations="1" solver="CG"').replace('pos="0 0 0.5"', 'pos="0 0 9"')
    robot = written("robot.xml", text)
    words = ["quadruped", "--set", f"task.robot={robot}", "--set", "budget.generations=1", "--set", "task.steps=20"]
    assert "engine      mujoco, the slower one, as lanes differ from it in" in cli("check", *words).out
    assert "Engine: mujoco, the slower one, as lanes differ from it in" in cli("run", *words, "--jobs", 1).err
    assert "engine      lanes" in cli("check", "quadruped").out


def test_a_study_keeps_its_engine_whatever_would_be_chosen_today(monkeypatch):
    with monkeypatch.context() as then:
        then.setattr(engines, "not_covered", lambda *_: "this robot yet")
        first = run_small("quadruped", {"budget.generations": 2})
    for again in ("quadruped", first.folder):
        study = run_small(again, {"budget.generations": 3})
        assert (study.folder, len(study.runs)) == (first.folder, 1)
        assert study.experiment.variants[0].settings["task"]["engine"] == "mujoco"
    assert run_small("quadruped", {"budget.generations": 2, "task.engine": "lanes"}).folder != first.folder


def test_a_retest_or_a_sweep_chooses_again_for_another_robot():
    robot = written("robot.xml", PLAIN.replace(*NOT_COVERED["tendon_stiffness"]))
    study = run_small("quadruped", {"budget.generations": 2, "sweep.task.robot": ["teo-quadruped"]}, out="study")
    assert study.retest({"task.robot": robot}, quiet=True).distance_mean.notna().all()
    wider = pb.run("study", {"sweep.task.robot": ["teo-quadruped", robot]}, jobs=1, quiet=True)
    assert wider.folder == study.folder
    assert [variant.settings["task"]["engine"] for variant in wider.experiment.variants] == ["lanes", "mujoco"]
