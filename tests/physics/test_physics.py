"""One float32 step in lanes gives MuJoCo's qvel."""

import mujoco
import numpy as np
import pytest
from driving import written
from random_robots import SHAPES, random_robot
from stepping import AS_IT_IS, PYBULLET, assert_agrees, errors, evolved, load, steps_met

from paretobot.physics import solver
from paretobot.tasks.mujoco import ROBOTS as FILES
from paretobot.tasks.mujoco.agreement import Steps

GYMNASIUM = ["ant", "hopper", "walker2d", "humanoid"]
QUADRUPEDS = [
    "a1/a1.urdf",
    "aliengo/aliengo.urdf",
    "laikago/laikago_toes_zup.urdf",
    "mini_cheetah/mini_cheetah.urdf",
    "quadruped/minitaur.urdf",
    "quadruped/spirit40.urdf",
    "quadruped/vision60.urdf",
]
ROBOTS = {
    **{name: (name, {"task.steps": 100}) for name in ["quadruped", "swimmer", "half-cheetah"]},
    "hexapod": ("hexapod", {"task.steps": 100, "task.noise": {"mass": 0, "friction": 0}}),
    **{name: ("quadruped", AS_IT_IS | {"task.robot": f"gymnasium:{name}.xml"}) for name in GYMNASIUM},
    **{path: ("blind-walker", {"task.robot": PYBULLET / path, "task.steps": 100}) for path in QUADRUPEDS},
}


@pytest.mark.parametrize("name", ROBOTS)
def test_real_robots_in_random_and_evolved_trials(name):
    problem = load(*ROBOTS[name])
    assert_agrees(problem, steps_met(problem, np.vstack([problem.sample(12, seed=0), evolved(problem)])))


def random_problem(seed, shapes=SHAPES, **more):
    return load("quadruped", AS_IT_IS | {"task.robot": written("robot.xml", random_robot(seed, shapes))} | more)


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 4, 5, 6, 8, 13, 14, 15, 23])
def test_random_robots_that_mix_all_the_features(seed):
    """Every fifth has only round links, whose contacts with each other are all simulated."""
    problem = random_problem(seed, SHAPES if seed % 5 else SHAPES[:2])
    assert_agrees(problem, steps_met(problem, problem.sample(10, seed=0)))


def tangled(model, start, count):
    """Steps from random poses in the air, and how deep the links get in each other before, after and a step later."""
    rng, data, rows, depths = np.random.default_rng(0), mujoco.MjData(model), [], np.empty((count, 3))
    hinges = model.jnt_qposadr[model.jnt_type == mujoco.mjtJoint.mjJNT_HINGE.value]
    for pose in range(count):
        mujoco.mj_resetData(model, data)
        data.qpos[:] = start
        data.qpos[2] += 2
        data.qpos[hinges] += rng.normal(0, 1, len(hinges))
        before = np.concatenate([data.qpos, data.qvel])
        for step in range(3):
            mujoco.mj_step(model, data)
            depths[pose, step] = (data.contact.dist - data.contact.includemargin).min(initial=1)
            if step == 0:
                rows.append((before, data.ctrl.copy(), data.qvel.copy()))
    return Steps(*map(np.array, zip(*rows, strict=True))), depths


def test_round_links_push_each_other_apart_as_in_mujoco():
    problem = load(*ROBOTS["humanoid"])
    steps, depths = tangled(problem.task.model, problem.task.rig.start, 400)
    touching = Steps(*(part[depths[:, 0] < 0] for part in steps))
    found = errors(problem, touching)
    assert len(found) == len(touching.states) > 100
    assert np.median(found) < 1e-4


@pytest.mark.parametrize("robot", ["a1/a1.urdf", "mini_cheetah/mini_cheetah.urdf", 4, 6])
def test_lanes_and_mujoco_see_the_same_contacts_between_links(robot):
    problem = load(*ROBOTS[robot]) if robot in ROBOTS else random_problem(robot, **{"task.self_contact": "end"})
    model = problem.task.model
    steps, depths = tangled(model, problem.task.rig.start, 600)
    touching = Steps(*(part[depths[:, 0] < -1e-5] for part in steps))
    assert len(touching.states) > 10
    assert not len(errors(problem, touching))
    clear = Steps(*(part[(depths == 1).all(axis=1)] for part in steps))
    assert len(errors(problem, clear)) == len(clear.states) > 100


@pytest.mark.parametrize("seed", [2, 4])
def test_the_search_for_when_whole_rounds_go_in_circles_gives_the_same_steps(monkeypatch, tmp_path, seed):
    monkeypatch.setenv("PARETOBOT_CACHE", str(tmp_path))
    monkeypatch.setattr(solver, "WHOLE_ROUNDS", 0)
    problem = random_problem(seed, **{"task.timestep": 0.0025})
    assert_agrees(problem, steps_met(problem, problem.sample(6, seed=0)))


PAIRED = """<mujoco><option cone="{cone}"><flag {flag}="disable"/></option><worldbody>
<geom name="floor" type="plane" size="0 0 1" contype="0" conaffinity="0"/>
<body pos="0 0 .12"><freejoint/><geom name="body" type="box" size=".1 .06 .03"/>
<body pos=".1 0 0"><joint name="a" axis="0 1 0" damping=".2" armature=".01"/><geom name="leg" type="capsule" size=".02"
 fromto=".05 0 0 .15 .03 0"/></body></body></worldbody>
<contact><pair geom1="floor" geom2="body" condim="4" friction=".4 .4 .02 .001 .001" solref=".003 1" margin=".002"/>
<pair geom1="leg" geom2="floor" solimp=".8 .9 0"/></contact><tendon><fixed><joint joint="a" coef="1"/></fixed></tendon>
<actuator><position joint="a" kp="3" ctrlrange="-.6 .6"/></actuator></mujoco>"""


@pytest.mark.parametrize(("cone", "flag"), [("pyramidal", "eulerdamp"), ("elliptic", "refsafe")])
def test_listed_pairs_and_flags(cone, flag):
    problem = load("quadruped", AS_IT_IS | {"task.robot": written("robot.xml", PAIRED.format(cone=cone, flag=flag))})
    assert_agrees(problem, steps_met(problem, problem.sample(5, seed=0)))


@pytest.mark.parametrize(("friction", "impratio"), [(0.05, 1), (0.5, 100)])
def test_slippery_pyramids_which_are_very_stiff(friction, impratio):
    text = FILES["teo-quadruped"].read_text().replace("<option", f'<option impratio="{impratio}"')
    text = text.replace('name="ground"', f'name="ground" priority="1" friction="{friction}"')
    problem = load("quadruped", AS_IT_IS | {"task.robot": written("robot.xml", text)})
    assert_agrees(problem, steps_met(problem, problem.sample(10, seed=0)))


EVERYTHING = {kind: {"sets": kind, "range": [0.9, 1.1]} for kind in ("length", "size", "mass", "travel", "strength")}


@pytest.mark.parametrize(
    "name",
    ["quadruped", "hexapod", "swimmer", "mini_cheetah/mini_cheetah.urdf", 2],
)
def test_an_evolving_body_in_a_noisy_episode_steps_as_its_compiled_model_does(name):
    # The mini cheetah's joints have no limits.
    body = {kind: entry for kind, entry in EVERYTHING.items() if kind != "travel" or "mini" not in str(name)}
    more = {"body": body, "task.noise": {"mass": 0.2, "friction": 0.3, "episodes": 1}}
    problem = load(ROBOTS[name][0], ROBOTS[name][1] | more) if name in ROBOTS else random_problem(name, **more)
    genomes, genes = problem.sample(16, seed=0), problem.controller.space.size
    genomes[:, genes:] = genomes[0, genes:]
    embodied, bodies = problem.embodied(genomes[0]), problem.genotype.bodies(genomes[:1])
    assert_agrees(problem, steps_met(problem, genomes, embodied.disturbances.applied(embodied.model, 0)), bodies)
    trace = problem.replay(genomes[0])
    assert trace["qpos"][0, 0] == pytest.approx(embodied.rig.start, abs=1e-6)
    assert trace["size"] == pytest.approx(embodied.size, rel=1e-5)
