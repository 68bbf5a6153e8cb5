"""A robot's file means what it says. MuJoCo's own loading of the same file is the oracle wherever it can be."""

import json
import shutil
import sqlite3
from contextlib import chdir, closing
from pathlib import Path

import mujoco
import numpy as np
import pytest
from driving import cli, run_small, written
from storing import STORED

import paretobot as pb
from paretobot.store.retests import stored_retests

FLOOR = '<geom type="plane" size="0 0 1"/>'
SERVO = '<position name="servo" joint="waist" kp="5" kv=".1" forcerange="-2 2"/>'
TETRAHEDRON = "v 0 0 0\nv .2 0 0\nv 0 .2 0\nv 0 0 .2\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
BRIEF = {"algorithm.population": 4, "budget.generations": 1, "constraints": [], "task.engine": "mujoco"}


def worm(actuators="", world=FLOOR, root="<freejoint/>", joint='axis="0 1 0" range="-60 60"', extra="", shape=""):
    return f"""<mujoco>{extra}<worldbody>{world}<body name="head" pos="0 0 .021">{root}
      <geom type="box" size=".1 .04 .02" {shape}/><site name="nose" pos=".1 0 0"/>
      <body name="tail" pos="-.11 0 0"><joint name="waist" damping=".02" {joint}/>
      <geom type="box" pos="-.07 0 0" size=".06 .04 .02" {shape}/></body></body></worldbody>
      <actuator>{actuators}</actuator></mujoco>"""


def chain(*joints, mass=0.3, inertia=0.001, shape='<box size="0.1 0.1 0.04"/>', extra=""):
    """A URDF of links in a row. Each joint is its type and what is inside its tag."""
    links = [
        f"""<link name="link{n}"><inertial><mass value="{mass}"/>
        <inertia ixx="{inertia}" iyy="{inertia}" izz="{inertia}" ixy="0" ixz="0" iyz="0"/></inertial>
        <collision><origin xyz="0.06 0 0"/><geometry>{shape}</geometry></collision></link>"""
        for n in range(len(joints) + 1)
    ]
    tags = [
        f"""<joint name="joint{n}" type="{kind}"><parent link="link{n}"/><child link="link{n + 1}"/>
        <origin xyz="0.12 0 0"/><axis xyz="0 1 0"/>{inside}</joint>"""
        for n, (kind, inside) in enumerate(joints)
    ]
    return f'<robot name="chain">{"".join(links + tags)}{extra}</robot>'


def hinge(velocity=6, inside=""):
    return "revolute", f'<limit lower="-1" upper="1" effort="1.5" velocity="{velocity}"/>{inside}'


def limb(name, place, direction, joints=2, foot=""):
    """Links of 0.15 m in a straight line."""
    x, y, z = np.multiply(direction, 0.15)
    bodies = [
        f"""<body name="{name}{n}" pos="{place if n == 0 else f"{x} {y} {z}"}">
        <joint name="{name}{n}" axis="0 1 0" range="-150 150"/>
        <geom type="capsule" fromto="0 0 0 {x} {y} {z}" size=".015"/>"""
        for n in range(joints)
    ]
    return "".join(bodies) + foot + "</body>" * joints


def legged(limbs, world="", trunk=".2 .08 .03"):
    return f"""<mujoco><worldbody>{world}<body name="trunk" pos="0 0 .6"><freejoint/>
      <geom type="box" size="{trunk}"/>{"".join(limbs)}</body></worldbody></mujoco>"""


def legs(xs):
    return [
        limb(f"leg{n}{side}_", f"{x} {y} 0", [0, 0, -1])
        for n, x in enumerate(xs)
        for side, y in zip("lr", (0.11, -0.11), strict=True)
    ]


def experiment(text, name="robot.xml", **settings):
    changes = {"task.robot": written(name, text), "task.engine": "mujoco", "task.steps": 100}
    return pb.Experiment.load(
        "blind-walker", changes | {f"task.{k.replace('__', '.')}": v for k, v in settings.items()}
    )


def problem_of(text, name="robot.xml", **settings):
    return experiment(text, name, **settings).problem(threads=1)


def at_rest(problem):
    trace = problem.replay(np.zeros(problem.space.size, np.float32))
    return {name: trace[name][0] for name in problem.task.channels}


def moving(problem, *channels):
    trace = problem.trace(problem.sample(12, seed=0), channels, problem.task.steps)
    return [trace[name][trace.alive] for name in channels]


def test_a_files_position_servos_keep_their_gains_unless_a_setting_changes_them():
    own = mujoco.MjModel.from_xml_string(worm(SERVO))
    model = problem_of(worm(SERVO)).task.model
    for field in ("actuator_gainprm", "actuator_biasprm", "actuator_forcerange", "dof_armature", "dof_damping"):
        assert np.array_equal(getattr(model, field), getattr(own, field))
    assert model.opt.integrator == own.opt.integrator
    for settings, bias in [({"motors__damping": 0.3}, [-5, -0.3]), ({"motors__stiffness": {"ser*": 9}}, [-9, -0.1])]:
        model = problem_of(worm(SERVO), **settings).task.model
        assert (model.actuator_gainprm[0, 0], *model.actuator_biasprm[0, 1:3]) == (-bias[0], *bias)


def test_gains_and_limits_go_by_name_or_by_pattern():
    words = ["--set", "task.motors.stiffness.joint1=7", "--set", "task.motors.stiffness.joint*=4"]
    words += ["--set", f"task.robot={written('r.urdf', chain(hinge(), hinge()))}", "--set", "task.engine=mujoco"]
    assert "4 to 7 N·m/rad" in cli("check", "blind-walker", *words).out
    model = problem_of(chain(hinge(), hinge()), "r.urdf", motors__max_torque={"*1": 0.5}).task.model
    assert model.jnt_actfrcrange[1:, 1].tolist() == [1.5, 0.5]
    with pytest.raises(pb.ParetobotError, match=r"task\.motors\.damping: Unknown joint 'jiont0'\. Did you mean joint0"):
        problem_of(chain(hinge()), "r.urdf", motors__damping={"jiont0": 1})


@pytest.mark.parametrize("in_degrees", [True, False])
def test_joints_that_are_not_driven_hold_their_start(in_degrees):
    text = legged(legs([0.15, -0.15])) if in_degrees else chain(hinge(), hinge())
    driven, held = ("leg*0", "leg0l_1") if in_degrees else ("joint0", "joint1")
    problem = problem_of(text, "r.xml", motors__joints=[driven], base="fixed", pose={held: 0.5})
    column = problem.task.channels["joint_angles"].features.index(held)
    assert len(problem.task.ports.motors) == (4 if in_degrees else 1)
    assert at_rest(problem)["joint_angles"][-1, column] == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("text", [chain(hinge(velocity=1)), chain(hinge(1)).replace('effort="1.5"', 'effort="100"')])
def test_a_urdfs_speed_limit_binds_the_joint(text):
    problem = problem_of(text, "r.urdf")
    assert 0.8 < abs(moving(problem, "joint_speeds")[0]).max() < 1.2
    model = problem.task.model
    data = mujoco.MjData(model)
    data.qpos[2], data.ctrl[0] = 5, 1
    assert max(mujoco.mj_step(model, data) or data.qvel[-1] for _ in range(50)) == pytest.approx(1, abs=0.02)


def test_a_mimic_joint_follows_its_leader_with_no_motor_of_its_own():
    problem = problem_of(
        chain(hinge(), hinge(inside='<mimic joint="joint0" multiplier="-0.5" offset="0.1"/>')), "r.urdf"
    )
    assert [motor.name for motor in problem.task.ports.motors] == ["joint0"]
    leader, follower = moving(problem, "joint_angles")[0].T
    assert np.ptp(leader) > 0.5
    assert follower == pytest.approx(0.1 - 0.5 * leader, abs=0.01)
    with pytest.raises(pb.ParetobotError, match="joint0 mimics 'nothing'"):
        problem_of(chain(hinge(inside='<mimic joint="nothing"/>')), "r.urdf")


@pytest.mark.parametrize(
    ("actuator", "joint", "most"),
    [
        ('<position tendon="cord" kp="5" ctrlrange="-1 1" forcerange="-.03 .03"/>', 'axis="0 1 0"', 0.03),
        ('<dcmotor joint="waist" motorconst=".01" resistance="2" ctrlrange="-6 6"/>', 'axis="0 1 0"', 0.03),
        ('<motor joint="waist" gear="0 .03 0" ctrlrange="-1 1"/>', 'type="ball"', 0.03),
    ],
    ids=["tendon", "dcmotor", "ball"],
)
def test_a_motor_that_no_servo_can_stand_in_for_keeps_its_limits(actuator, joint, most):
    tendon = '<tendon><fixed name="cord"><joint joint="waist" coef="1"/></fixed></tendon>' * ("cord" in actuator)
    loaded = experiment(worm(actuator, joint=joint, extra=tendon))
    assert any("Kept as its file has them" in note for note in loaded.notes)
    model = loaded.problem().task.model
    data = mujoco.MjData(model)
    data.ctrl[:] = 100
    mujoco.mj_forward(model, data)
    assert abs(data.qfrc_actuator).max() == pytest.approx(most)


def test_a_joint_with_no_motor_is_announced():
    text = legged(legs([0.15])).replace("</mujoco>", '<actuator><motor joint="leg0l_0"/></actuator></mujoco>')
    assert any("No motor drives leg0l_1, leg0r_0, leg0r_1" in note for note in experiment(text).notes)


@pytest.mark.parametrize(
    ("actuator", "unit", "rest"),
    [
        ('<intvelocity joint="waist" kp="5" actrange="-1 1" ctrlrange="-3 3"/>', "rad/s", 0),
        ('<position joint="waist" kp="5" timeconst=".5"/>', "rad", 0.5),
    ],
)
def test_an_actuator_with_a_state_starts_by_holding_the_pose(actuator, unit, rest):
    key = '<option gravity="0 0 0"/><keyframe><key name="home" qpos="0 0 1 1 0 0 0 .5"/></keyframe>'
    problem = problem_of(worm(actuator, extra=key))
    assert (problem.task.ports.motors[0].unit, problem.task.rig.rest[0]) == (unit, rest)
    assert at_rest(problem)["joint_angles"][:5] == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("engine", ["mujoco", "lanes"])
def test_a_keyframe_gives_speeds_and_commands_too(engine):
    key = '<keyframe><key name="home" qpos="0 0 .5 1 0 0 0 .1" qvel="1 0 0 0 0 0 0" ctrl=".3"/></keyframe>'
    model = mujoco.MjModel.from_xml_string(text := worm(SERVO, extra=key))
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    mujoco.mj_step(model, data, 100)
    assert at_rest(problem_of(text, engine=engine))["qpos"][10] == pytest.approx(data.qpos, abs=1e-3)


def test_a_keyframe_moves_mocap_bodies():
    world = f'{FLOOR}<body name="box" mocap="true"><geom type="box" size=".2 .2 .2"/></body>'
    task = problem_of(worm(SERVO, world, extra='<keyframe><key name="home" mpos="3 0 0"/></keyframe>')).task
    assert task.model.body("box").pos.tolist() == [3, 0, 0]
    assert not task.faults


def test_a_freed_base_leaves_the_keyframes_angles_to_the_joints():
    qpos = at_rest(problem_of(worm(SERVO, root="", extra='<keyframe><key name="home" qpos=".4"/></keyframe>')))["qpos"]
    assert qpos[0, [0, 1, 7]] == pytest.approx([0, 0, 0.4])


@pytest.mark.parametrize("actuators", ["", f'<motor joint="neck" ctrlrange="-1 1"/>{SERVO}'])
def test_a_hinge_at_the_root_is_driven(actuators):
    problem = problem_of(worm(actuators, world="", root='<joint name="neck" axis="0 0 1"/>'))
    assert "neck" in [motor.name for motor in problem.task.ports.motors]
    assert np.ptp(moving(problem, "joint_angles")[0], axis=0).min() > 0.3


@pytest.mark.parametrize(("text", "engine"), [(chain(hinge(), hinge()), "lanes"), (worm(SERVO), "mujoco")])
def test_a_fixed_base_stays_where_it_is(text, engine):
    x, z, angles = moving(problem_of(text, base="fixed", engine=engine), "x", "z", "joint_angles")
    assert np.ptp(x) == np.ptp(z) == 0
    assert np.ptp(angles, axis=0).min() > 0.3


def test_a_biped_stands_on_its_two_feet():
    sole = '<geom type="box" pos="0 0 -.16" size=".1 .04 .01"/>'
    limbs = [
        limb(f"leg{side}", f"0 {y} -.1", [0, 0, -1], foot=sole) for side, y in zip("lr", (0.06, -0.06), strict=True)
    ]
    limbs += [limb(f"arm{side}", f"0 {y} .1", [0, 0, -0.7]) for side, y in zip("lr", (0.14, -0.14), strict=True)]
    problem = problem_of(legged([*limbs, limb("head", "0 0 .13", [0, 0, 0.3])], trunk=".04 .1 .1"))
    trace = at_rest(problem)
    assert problem.task.channels["contacts"].features == ("legl1", "legr1")
    assert abs(trace["joint_angles"]).max() < 0.05
    assert trace["contacts"][-1].all()
    assert not problem.task.doubts
    on_stilts = problem_of(legged(limbs, trunk=".04 .1 .1").replace(sole, ""), pose={"legl0": 0.05, "legr0": 0.05})
    assert "does not balance" in on_stilts.task.doubts[0]


@pytest.mark.parametrize(
    "limbs",
    [legs([0.15, -0.15]), legs([0.18, 0, -0.18]), [*legs([0.15, -0.15]), limb("arm", "0 0 .05", [0, 0, 1], 4)]],
    ids=["four legs", "six legs", "four legs and an arm"],
)
def test_straight_legs_are_bent_alike_with_and_without_a_floor(limbs):
    bare, floored = (problem_of(legged(limbs, world)) for world in ("", FLOOR))
    on_a_stand = problem_of(legged(limbs), base="fixed").task
    assert np.array_equal(bare.task.rig.start, floored.task.rig.start)
    assert on_a_stand.rig.start == pytest.approx(bare.task.rig.start[7:], abs=1e-3)
    assert on_a_stand.channels["contacts"] == bare.task.channels["contacts"]
    trace, channels = at_rest(floored), floored.task.channels
    is_leg = np.char.startswith(channels["joint_angles"].features, "leg")
    assert len(channels["contacts"].features) == is_leg.sum() / 2
    assert abs(trace["joint_angles"][0, is_leg]).min() > 0.3
    assert not trace["joint_angles"][0, ~is_leg].any()
    assert trace["contacts"][-1].all()
    assert not trace["touches"].any()


@pytest.mark.parametrize(
    "world",
    [
        f'<body name="ground">{FLOOR}</body>',
        '<body pos="0 0 -.3"><body pos="0 0 .1"><geom type="box" size="3 3 .2"/></body></body>',
        '<geom type="box" pos="2 0 .1" size=".1 .1 .1"/>',
    ],
    ids=["floor in a body", "box in a body", "only an obstacle"],
)
def test_it_has_ground_and_feels_it(world):
    trace = at_rest(problem_of(worm(SERVO, world)))
    assert trace["contacts"][-1].all()
    assert trace["z"][-1] == pytest.approx(0.02, abs=0.002)


@pytest.mark.parametrize(
    "text",
    [
        worm(SERVO, "", shape='friction=".2"'),
        worm(SERVO, "", extra='<default><geom friction=".2" euler="0 20 0"/></default>', shape='euler="0 0 0"'),
        chain(hinge(), extra="".join(f'<gazebo reference="link{n}"><mu1>0.2</mu1></gazebo>' for n in "01")),
        chain(hinge()).replace("<inertial>", '<contact><lateral_friction value="0.2"/></contact><inertial>'),
    ],
    ids=["its own", "defaults", "gazebo", "pybullet"],
)
def test_an_added_floor_is_level_and_leaves_the_robot_its_friction(text):
    model = problem_of(text).task.model
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, 200)
    assert set(data.contact.friction[:, 0]) == {0.2}
    assert abs(data.contact.frame[:, 2]) == pytest.approx(1)


def test_impossible_inertias_are_repaired_by_name_and_a_robot_that_is_too_light_is_doubted():
    loaded = experiment(chain(hinge(), mass=0.1, inertia=100), "r.urdf")
    assert any("link0 (0.1 kg had 100 kg·m²), link1" in note for note in loaded.notes)
    box = 0.1 / 12 * np.array([0.1**2 + 0.04**2, 0.1**2 + 0.04**2, 2 * 0.1**2])
    assert np.sort(loaded.problem().task.model.body("link1").inertia) == pytest.approx(box)
    feather = chain(*[hinge()] * 12, mass=0.02, inertia=1e-5)
    assert "1.55 m across, and only 0.26 kg" in problem_of(feather, "r.urdf").task.doubts[0]


def test_attached_models_and_their_meshes_are_loaded_and_kept():
    def part(folder, scale):
        written(f"{folder}/shapes/part.obj", TETRAHEDRON.replace(".2", scale))
        assets = '<compiler meshdir="shapes"/><asset><mesh file="part.obj"/></asset>'
        body = '<body name="b" pos=".3 0 0"><joint axis="0 1 0"/><geom type="mesh" mesh="part"/></body>'
        written(f"{folder}/part.xml", f"<mujoco>{assets}<worldbody>{body}</worldbody></mujoco>")

    part("robot/small", ".1")
    part("robot/large", ".2")
    written("robot/included/own.obj", TETRAHEDRON.replace(".2", ".15"))
    written("robot/included/assets.xml", '<mujoco><asset><mesh file="own.obj"/></asset></mujoco>')
    main = written(
        "robot/main.xml",
        """<mujoco><include file="included/assets.xml"/>
        <asset><model name="s" file="small/part.xml"/><model name="l" file="large/part.xml"/></asset>
        <worldbody><body><freejoint/><geom type="mesh" mesh="own"/><attach model="s" body="b" prefix="s/"/>
        <frame pos="0 .3 0"><attach model="l" body="b" prefix="l/"/></frame></body></worldbody></mujoco>""",
    )
    masses = mujoco.MjModel.from_xml_path(str(Path(main).absolute())).body_mass
    run_small("blind-walker", BRIEF | {"task.robot": main}, out="study")
    shutil.rmtree("robot")
    assert pb.Study("study").experiment.problem().task.model.body_mass == pytest.approx(masses)
    assert masses[3] == pytest.approx(8 * masses[2])


def test_a_sensor_on_a_motor_that_is_replaced_reads_the_new_one():
    sensor = '<sensor><actuatorfrc actuator="old"/></sensor>'
    problem = problem_of(worm('<motor name="old" joint="waist" ctrlrange="-.1 .1"/>', extra=sensor), senses=["sensors"])
    assert abs(moving(problem, "observation")[0]).max() > 0


def test_a_foot_can_be_a_link_that_is_fixed_to_its_leg():
    problem = problem_of(chain(hinge(), ("fixed", "")), "r.urdf", feet=["link2"])
    assert at_rest(problem)["contacts"][-1].tolist() == [1]
    assert problem.task.channels["touches"].features == ("link0", "link1")


@pytest.mark.parametrize(("named", "kept"), [("meshes/part.obj", "legs/meshes"), ("part.obj", "legs/urdf/two")])
def test_meshes_in_a_neighbouring_folder_are_found(named, kept):
    written(f"{kept}/part.obj", TETRAHEDRON)
    assert problem_of(chain(hinge(), shape=f'<mesh filename="{named}"/>'), "legs/urdf/two.urdf").task.model.nmesh == 1


def test_a_xacro_template_is_its_expansion_and_an_edit_to_a_part_is_another_study():
    head = '<robot name="chain" xmlns:xacro="http://www.ros.org/wiki/xacro">'
    written("legs/package.xml", "<package><name>legs</name></package>")
    written("legs/urdf/sizes.xacro", f'{head}<xacro:property name="weight" value="0.2"/></robot>')
    text = chain(hinge(), mass="${2 * weight}").replace('<robot name="chain">', "")
    robot = written("legs/urdf/r.urdf.xacro", f'{head}<xacro:include filename="$(find legs)/urdf/sizes.xacro"/>{text}')
    study = run_small("blind-walker", BRIEF | {"task.robot": robot}, out="study")
    assert study.experiment.problem().task.model.body_mass.tolist() == [0, 0.4, 0.4]
    written("legs/urdf/sizes.xacro", Path("legs/urdf/sizes.xacro").read_text().replace("0.2", "0.3"))
    with pytest.raises(pb.ParetobotError, match=r"another study: task\.robot"):
        run_small("blind-walker", BRIEF | {"task.robot": robot}, out="study")


def test_a_collada_mesh_is_read_in_its_own_unit():
    written(
        "part.DAE",
        """<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
        <asset><unit name="mm" meter="0.001"/></asset><library_geometries><geometry id="g"><mesh><source id="p">
        <float_array id="a" count="12">0 0 0 50 0 0 0 50 0 0 0 50</float_array><technique_common>
        <accessor source="#a" count="4" stride="3"><param name="X" type="float"/><param name="Y" type="float"/>
        <param name="Z" type="float"/></accessor></technique_common></source>
        <vertices id="v"><input semantic="POSITION" source="#p"/></vertices><triangles count="4">
        <input semantic="VERTEX" source="#v" offset="0"/><p>0 2 1 0 1 3 0 3 2 1 2 3</p></triangles></mesh></geometry>
        </library_geometries><library_visual_scenes><visual_scene id="s"><node><scale>2 2 2</scale>
        <instance_geometry url="#g"/></node></visual_scene></library_visual_scenes>
        <scene><instance_visual_scene url="#s"/></scene></COLLADA>""",
    )
    assert problem_of(chain(hinge(), shape='<mesh filename="part.DAE"/>'), "r.urdf").task.size == pytest.approx(0.22)


def test_a_file_that_mujoco_cannot_read_is_refused_with_the_joint_at_fault():
    with pytest.raises(pb.ParetobotError, match=r"in the joint joint1\. Mend: .*lower=\"-1\.\.5\""):
        problem_of(chain(hinge(), ("revolute", '<limit lower="-1..5" upper="1"/>')), "r.urdf")


def test_a_height_field_is_drawn():
    field = '<asset><hfield name="hill" nrow="3" ncol="3" size="1 2 .3 .1" elevation="0 0 0 0 1 0 0 0 0"/></asset>'
    task = problem_of(worm(SERVO, '<geom type="hfield" hfield="hill"/>', root="", extra=field)).task
    (points,) = [np.array(shape["vertices"]) for shape in task.scene()["shapes"] if shape["role"] == "scenery"]
    assert [points.min(axis=0).tolist(), points.max(axis=0).tolist()] == [[-1, -2, 0], [1, 2, 0.3]]
    assert task.rig.start[2] == pytest.approx(0.321)


def test_the_channels_of_feet_and_motors_are_what_mujoco_computes():
    """On both engines, against a plain loop. The robot's speed limit takes from its motors' torque."""
    settings = {"motors__max_speed": 8, "steps": 12, "self_contact": "collide"}
    text = legged(legs([0.15, -0.15])).replace("<freejoint/>", '<freejoint/><site name="nose" pos=".2 0 0"/>')
    for engine in ("mujoco", "lanes"):
        problem = problem_of(text, engine=engine, **settings)
        trace, task = problem.replay(problem.sample(1, seed=1)[0] * 0.3), problem.task
        model, feet = task.model, [task.model.body(foot) for foot in task.channels["contacts"].features]
        data, expected, wrench = mujoco.MjData(model), [], np.zeros(6)
        data.qpos[:], data.ctrl[:] = task.rig.start, task.rig.rest
        for action in trace["action"][0]:
            mujoco.mj_forward(model, data)
            tips = np.array([data.xpos[f.id] + data.xmat[f.id, 2::3] * -0.15 for f in feet])
            jacobians = np.zeros((len(feet), 3, model.nv))
            for foot, tip, jacobian in zip(feet, tips, jacobians, strict=True):
                mujoco.mj_jac(model, data, jacobian, None, tip, foot.id)
            down = np.isin([foot.id for foot in feet], model.geom_bodyid[data.contact.geom])
            slips = np.linalg.norm((jacobians @ data.qvel)[:, :2], axis=1) * down
            nose, torques, forces = data.site("nose").xpos.copy(), [], np.zeros(model.nbody)
            for _ in range(task.rig.substeps):
                data.ctrl[:] = action
                mujoco.mj_step(model, data)
                torques.append((data.qfrc_actuator - model.dof_dampingpoly[:, 1] * data.qvel**3)[6:])
                for number, contact in enumerate(data.contact):
                    mujoco.mj_contactForce(model, data, number, wrench)
                    forces[model.geom_bodyid[contact.geom2]] += wrench[0] / task.rig.substeps
            expected.append([tips[:, 2] - 0.015, slips, nose, np.mean(torques, axis=0), forces[[f.id for f in feet]]])
        names = ["foot_height", "foot_slip", "sites", "joint_torques", "contact_forces"]
        for name, values in zip(names, map(np.array, zip(*expected, strict=True)), strict=True):
            assert trace[name][0] == pytest.approx(values, abs=0.01 * abs(values).max()), f"{name} on {engine}"
    assert at_rest(problem_of(worm(SERVO), engine="lanes"))["touches"][-1].tolist() == [1]


def test_a_study_stores_what_was_chosen_and_better_rules_do_not_change_it(monkeypatch):
    from paretobot.tasks.mujoco import preparing
    from paretobot.tasks.mujoco.preparing import sensors, servos, start

    settings = BRIEF | {"task.robot": written("r.xml", legged(legs([0.15, -0.15])))}
    study = run_small("blind-walker", settings, out="study")
    chosen = study.pick()
    monkeypatch.setattr(preparing, "_prepared", {})
    monkeypatch.setattr(servos, "_STIFFNESS", 60)
    monkeypatch.setattr(start, "standing", lambda model, *_: model.qpos0)
    monkeypatch.setattr(sensors, "_feet", lambda *_: ["trunk"])
    assert pb.Study("study").experiment.problem().evaluate([study.genome(chosen.id)])[0, 0] == chosen.distance
    assert len(run_small("blind-walker", settings, out="study", seeds=2).runs) == 2


def test_an_older_study_whose_robot_was_wrong_says_so_and_is_not_extended():
    shutil.copytree(STORED / "format-1/meshes-and-body", "study")
    with closing(sqlite3.connect("study/study.sqlite")) as connection, connection:
        task = json.loads(connection.execute("SELECT experiment FROM study").fetchone()[0])["variants"][0]["settings"][
            "task"
        ]
        (text,) = connection.execute("SELECT data FROM files WHERE digest = ?", [task["robot"]["xml"]]).fetchone()
        text = text.replace(b"<worldbody>", b'<worldbody><geom size=".1" pos="5 0 0"/>')
        connection.execute("UPDATE files SET data = ? WHERE digest = ?", [text, task["robot"]["xml"]])
    from paretobot.tasks.mujoco import preparing

    preparing._prepared.clear()
    chosen = pb.Study("study").pick().id
    assert "gave no floor to a file that has an obstacle" in cli("replay", "study", chosen).err
    assert cli("export", "study", chosen, "--out", "gait.py").code == 0
    with chdir("study"), pytest.raises(pb.ParetobotError, match="another study: it is from a release that gave no"):
        pb.run(".", {"budget.generations": 5}, out=".", quiet=True)
    preparing._prepared.clear()


def free_speed(model):
    """Of the last joint, at full torque, in empty space and with no stops."""
    model.jnt_limited[:], model.opt.gravity, model.actuator_ctrllimited[:] = 0, 0, model.actuator_biastype == 0
    data = mujoco.MjData(model)
    data.qpos[2], data.ctrl[:] = 5, 1e3
    mujoco.mj_step(model, data, 150)
    return data.qvel[-1]


def test_a_top_speed_holds_for_any_strength_any_gear_and_an_exported_body():
    strong = {"body.power": {"sets": "strength", "range": [0.5, 4]}, "task.motors.max_speed": 2, "task.steps": 50}
    study = run_small(
        "blind-walker", BRIEF | strong | {"task.robot": written("r.xml", worm(SERVO)), "task.engine": "lanes"}
    )
    best, problem = study.pick(best="distance"), study.experiment.problem()
    assert best.energy_confirmed == pytest.approx(best.energy, rel=0.02)
    for genome in problem.sample(3, seed=0):
        assert free_speed(problem.embodied(genome).model) == pytest.approx(2, rel=0.01)
    again = problem_of(study.export(best.id, "body.xml").read_text(), steps=50)
    assert again.evaluate([study.genome(best.id)[: again.space.size]])[0, 1] == pytest.approx(best.energy, rel=0.02)
    geared = worm('<motor joint="waist" gear="2" ctrlrange="-1 1"/>', extra='<option integrator="RK4"/>')
    changes = {"task.robot": written("g.xml", geared), "task.motors": {"gear": 16, "max_speed": 5}} | BRIEF
    assert free_speed(pb.Experiment.load("quadruped", changes).problem().task.model) == pytest.approx(5, rel=0.01)


def test_a_retest_of_slower_motors_keeps_the_gains():
    study = run_small("blind-walker", BRIEF | {"task.robot": written("r.urdf", chain(hinge(2)))})
    study.retest({"task.motors.max_speed": 0.5}, name="slow", quiet=True)
    assert stored_retests(study)["slow"].changes == {"task.motors.max_speed": 0.5}


def test_settings_win_over_the_files_limit_and_keyframe():
    key = '<keyframe><key name="home" qpos="0 0 .1 1 0 0 0 .5" ctrl=".5"/></keyframe>'
    task = problem_of(worm(SERVO, extra=key), pose={"waist": -0.5}, motors__max_torque=10).task
    assert (task.rig.rest[0], task.setup()["motors"][0]["max_torque"]) == (-0.5, 10)


def test_only_the_robots_own_joints_are_driven():
    door = '<body pos="2 0 1"><joint name="door"/><geom size=".1"/></body>'
    ball = '<body pos="-2 0 1"><freejoint/><geom size=".1"/></body>'
    defaults = '<default><intvelocity actrange="-1 1" damping="2"/></default>'
    task = problem_of(worm('<intvelocity joint="door"/>', FLOOR + ball + door, extra=defaults)).task
    assert [motor.name for motor in task.ports.motors] == ["waist"]
    assert not task.model.actuator_damping.any()
