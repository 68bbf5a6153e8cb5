import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pybullet_data
import pytest
from driving import cli, csv_of, run_small, snapshot, written

import paretobot as pb
from paretobot.tasks.mujoco import source

GYMNASIUM, PYBULLET = Path(gymnasium.__file__).parent / "envs/mujoco/assets", Path(pybullet_data.getDataPath())
BOX = '<box size="0.2 0.1 0.1"/>'
TETRAHEDRON = "v 0 0 0\nv .2 0 0\nv 0 .2 0\nv 0 0 .2\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
WALK = {"budget.generations": 3, "algorithm.population": 6, "constraints": []}


def urdf(shape=BOX, inertia=0.01, kind="revolute", reach=0.25):
    def link(name):
        return f"""<link name="{name}">
          <inertial><mass value="1"/><inertia ixx="{inertia}" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
          <visual><geometry><mesh filename="package://gone/looks.dae"/></geometry></visual>
          <collision><geometry>{shape}</geometry></collision></link>"""

    return f"""<?xml version="1.0"?>\n<robot name="two">{link("front")}{link("back")}
      <joint name="hinge" type="{kind}"><parent link="front"/><child link="back"/><origin xyz="{reach} 0 0"/>
      <axis xyz="0 1 0"/><limit lower="-1" upper="1" effort="3" velocity="5"/></joint></robot>"""


def walker(robot, **overrides):
    return pb.Experiment.load("blind-walker", {"task.robot": robot} | overrides)


def test_two_links_and_a_hinge_get_a_motor_a_free_base_and_a_floor_and_fall():
    import mujoco

    before = Path(written("two.urdf", urdf())).read_bytes()
    experiment = pb.Experiment.load("quadruped", {"task.robot": "two.urdf"})
    assert all(
        any(word in note for note in experiment.notes) for word in ["Freed the base", "floor", "1 position motor"]
    )
    model = experiment.problem().task.model
    assert (model.nu, model.nq, model.jnt_actfrcrange[1, 1]) == (1, 8, 3)
    data = mujoco.MjData(model)
    data.qpos[2] = 1
    mujoco.mj_step(model, data, 500)
    assert data.qpos[2] == pytest.approx(0.05, abs=0.005)
    assert snapshot() == {Path("two.urdf"): before}


@pytest.mark.parametrize(
    "path",
    [
        GYMNASIUM / "ant.xml",
        GYMNASIUM / "half_cheetah.xml",
        PYBULLET / "a1/a1.urdf",
        PYBULLET / "quadruped/spirit40.urdf",
        PYBULLET / "mini_cheetah/mini_cheetah.urdf",
    ],
    ids=lambda path: path.name,
)
def test_real_robots_stand_on_their_feet_and_standing_is_not_on_the_front(path, capfd):
    problem = walker(path).problem()
    still = np.zeros((1, problem.space.size), np.float32)
    trace = problem.replay(still[0])
    assert trace["contacts"][0, -1].all()
    assert trace["upright"].min() > 0.95
    assert trace["z"][0, -1] > 0.2 * problem.task.size
    assert problem.outcome(problem.rows(still)).violations > 0
    assert capfd.readouterr() == ("", "")
    assert snapshot() == {}


def test_a_walker_evolves():
    study = pb.run(walker(GYMNASIUM / "half_cheetah.xml", **{"budget.generations": 5}), jobs=1, quiet=True)
    front = study.front()
    assert front.distance.max() > 2
    assert front.upright.min() >= 0.8
    assert front.survived.all()


@pytest.mark.parametrize(
    ("changes", "note"),
    [({"inertia": 5}, "Evened out inertias"), ({"reach": 0.0, "shape": BOX}, "Set it on the ground")],
)
def test_faults_that_are_safe_to_mend_are(changes, note):
    assert any(note in text for text in walker(written("two.urdf", urdf(**changes))).notes)


@pytest.mark.parametrize(
    "named", ["package://legs/meshes/pièce.obj", "package://renamed/meshes/pièce.obj", "../meshes/pièce.obj"]
)
def test_meshes_are_found_and_the_study_keeps_them(named):
    written("legs/meshes/pièce.obj", TETRAHEDRON)
    robot = written("legs/urdf/two.urdf", urdf(f'<mesh filename="{named}"/>'))
    run_small("blind-walker", WALK | {"task.robot": robot}, seeds=2, out="whole")
    run_small("blind-walker", WALK | {"task.robot": robot}, out="part")
    shutil.rmtree("legs")
    study = pb.run("part", seeds=2, jobs=1, quiet=True)
    assert csv_of("part") == csv_of("whole")
    assert study.replay(study.pick().id)["length"] > 0


def test_includes_are_kept_and_a_change_to_one_is_another_study():
    written("parts/leg.xml", '<mujoco><body pos=".2 0 0"><joint axis="0 1 0"/><geom size=".05"/></body></mujoco>')
    main = '<mujoco><!-- <include file="old.xml"/> --><worldbody><body><geom size=".1"/>'
    main += '<include file="parts/leg.xml"/></body></worldbody></mujoco>'
    run_small("blind-walker", WALK | {"task.robot": written("main.xml", main)}, out="study")
    written("parts/leg.xml", Path("parts/leg.xml").read_text().replace(".05", ".06"))
    with pytest.raises(pb.ParetobotError, match=r"another study: task\.robot"):
        run_small("blind-walker", WALK | {"task.robot": "main.xml"}, out="study")


def test_a_robot_saved_in_other_ways_is_the_same():
    other = written("Mes robots/DEUX.URDF", "\ufeff" + urdf().replace("\n", "\r\n") + "\r\n\r\n")
    assert walker(other).variants == walker(written("two.urdf", urdf())).variants


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            urdf('<mesh filename="package://legs/lost.stl"/>'),
            "needs the mesh package://legs/lost.stl, which is missing",
        ),
        (urdf(kind="fixed"), "has no joints"),
        (urdf()[:-20], "XML"),
        ("", "XML"),
        (urdf().replace("<collision>", "<!--").replace("</collision>", "-->"), "no collision shapes"),
        (urdf().replace("<joint", "<xacro:leg/><joint"), "xacro"),
        ('<mujoco><include file="bad.urdf"/></mujoco>', "includes itself"),
        (urdf() + " " * 20_000, "larger than the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_named_with_its_cause(monkeypatch, text, cause):
    monkeypatch.setattr(source, "MAX_XML_BYTES", 20_000)
    outcome = cli("run", "blind-walker", "--set", f"task.robot={written('bad.urdf', text)}")
    assert outcome.code == 1
    assert "bad.urdf" in outcome.err
    assert cause in outcome.err
    assert list(snapshot()) == [Path("bad.urdf")]


def test_check_catches_a_start_in_the_ground():
    sunk = (GYMNASIUM / "hopper.xml").read_text().replace('name="floor" pos="0 0 0"', 'name="floor" pos="0 0 0.5"')
    assert (
        "inside the ground"
        in pb.check("blind-walker", {"task.robot": written("sunk.xml", sunk), "task.steps": 10}).problems[0]
    )


def test_a_text_stl_is_read_and_a_mesh_in_millimetres_is_doubted():
    corners = np.array([[0, 0, 0], [200, 0, 0], [0, 200, 0], [0, 0, 200]])
    facets = [
        "".join(f"vertex {x} {y} {z}\r\n" for x, y, z in corners[face])
        for face in ([0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3])
    ]
    written(
        "part.STL", "solid a\n" + "".join(f"facet normal 0 0 0\nouter loop\n{f}endloop\nendfacet\n" for f in facets)
    )
    for scale, doubted in [("0.001 0.001 0.001", False), ("1 1 1", True)]:
        robot = written("two.urdf", urdf(f'<mesh filename="part.STL" scale="{scale}"/>'))
        findings = pb.check("blind-walker", {"task.robot": robot, "task.steps": 5})
        assert any("a mesh in mm" in text for text in findings.warnings) == doubted
        assert "2 kg, joint torques limited to 3 N·m" in findings.facts["robot"]


def test_a_given_pose_is_the_start():
    outcome = cli(
        "check", "blind-walker", "--set", f"task.robot={written('two.urdf', urdf())}", "--set", "task.pose.hinge=0.2"
    )
    assert "hinge: -0.5 to 0.9 rad" in outcome.out
