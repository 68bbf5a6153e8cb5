import ctypes
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import mujoco
import numpy as np
import onnx
import onnxruntime
import pybullet_data
import pytest
from driving import cli, run_small, written
from storing import STEERING

import paretobot as pb
from paretobot.export import write_export
from paretobot.tasks.mujoco import ROBOTS

STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic"]
ONCE = {"budget.generations": 1, "algorithm.population": 8, "task.steps": 300}
CASES = {
    "sceann": ("looping-maze", {}),
    "mlp": ("quadruped", {}),
    "recurrent mlp": (
        "goal-maze",
        {"controller.recurrent": True, "controller.activation": "relu", "controller.spread": 0.2},
    ),
    "linear mlp": ("half-cheetah", {"controller.activation": "linear"}),
    "ctrnn": ("quadruped", {"controller.name": "ctrnn", "controller.spread": 1.0}),
    "cpg": ("hexapod", {"constraints": []}),
    "cpg with feedback": ("quadruped", {"controller": {"name": "cpg", "feedback": True}}),
    "gait": ("steer", {"controller.hidden": 2, "task.noise.episodes": 1, "constraints": []}),
    "mlp with a rate": ("reach", {"task.noise.episodes": 1, "constraints": []}),
    "discrete": ("quadruped", {"task": {"name": "gymnasium", "env": "Acrobot-v1"}, "objectives": ["reward"]}),
}


def program(name, package):
    found = shutil.which(name)
    if not (found or os.environ.get("CI")):
        pytest.skip(f"needs {name}, from the package {package}")
    return found or name


@pytest.fixture(scope="module", params=CASES)
def case(request, tmp_path_factory):
    name, changes = CASES[request.param]
    study = run_small(name, changes | ONCE, out=tmp_path_factory.mktemp("export"))
    solution = study.pick(best=study.experiment.objectives[0].name).id
    trace, act = study.replay(solution), study.controller(solution)
    observations = trace["observation"][0, : trace["length"][0]]
    assert len(observations) > 20
    return study, solution, observations, np.array([act(seen) for seen in observations]).reshape(len(observations), -1)


def compiled(header, *options):
    name = Path(header).stem
    written(
        "glue.c",
        f'#include "{header}"\nstatic {name}_state state;\nvoid reset(void) {{ {name}_reset(&state); }}\n'
        f"void step(const float *in, float *out) {{ {name}_step(&state, in, out); }}\n"
        f"int outputs(void) {{ return {name}_OUTPUTS; }}\n",
    )
    subprocess.run(
        [
            program("cc", "gcc"),
            "-std=c99",
            *STRICT,
            *options,
            "-O2",
            "-shared",
            "-fPIC",
            "glue.c",
            "-o",
            f"{name}.so",
            "-lm",
        ],
        check=True,
    )
    library = ctypes.CDLL(str(Path(f"{name}.so").absolute()))

    def step(observation):
        given, action = np.array(observation, np.float32), np.zeros(library.outputs(), np.float32)
        library.step(given.ctypes, action.ctypes)
        return action

    return library.reset, step


def test_c(case):
    study, solution, observations, expected = case
    reset, step = compiled(study.export(solution, "brain.h"))
    assert re.findall("#include (.*)", Path("brain.h").read_text()) == ["<math.h>", "<avr/pgmspace.h>"]
    for _ in range(2):
        reset()
        assert np.array([step(seen) for seen in observations]) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("interpreter", ["python3", "micropython"])
def test_python(case, interpreter):
    study, solution, observations, expected = case
    study.export(solution, "brain.py")
    assert re.findall("^(?:import|from) .*", Path("brain.py").read_text(), re.M) == ["import math"]
    written("seen.txt", "\n".join(json.dumps(seen) for seen in observations.tolist()))
    script = "import json, brain\nc = brain.Controller()\nfor line in open('seen.txt'): print(c.step(json.loads(line)))"
    printed = subprocess.run(
        [program(interpreter, interpreter), "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert np.reshape([json.loads(line) for line in printed.splitlines()], expected.shape) == pytest.approx(
        expected, abs=1e-4
    )


def test_onnx(case):
    study, solution, observations, expected = case
    onnx.checker.check_model(study.export(solution, "brain.onnx"), full_check=True)
    session = onnxruntime.InferenceSession("brain.onnx")
    state = {port.name: np.zeros((2, port.shape[1]), np.float32) for port in session.get_inputs()[1:]}
    for seen, action in zip(observations, expected, strict=True):
        actions, *following = session.run(None, {"observation": np.array([0 * seen, seen])} | state)
        state = dict(zip(state, following, strict=True))
        assert actions[1] == pytest.approx(action, abs=1e-4)
    assert solution in session.get_modelmeta().description
    described = json.loads(study.export(solution, "brain.json").read_text())
    assert json.loads(session.get_modelmeta().custom_metadata_map["paretobot"]) == described
    assert len(described["senses"]) == observations.shape[1]
    assert len(described["motors"] or described["choices"]) == expected.shape[1]


def test_on_an_avr_the_tables_stay_in_flash(case):
    """The stand-in for its library gives flash a section, and aborts on a read from anywhere else."""
    study, solution, observations, expected = case
    written(
        "avr/pgmspace.h",
        """#include <stdlib.h>
        extern const char __start_flash[], __stop_flash[];
        static int reads;
        static inline const void *in_flash(const void *at) {
            if ((const char *)at < __start_flash || (const char *)at >= __stop_flash) abort();
            return reads++, at;
        }
        int flash_reads(void) { return reads; }
        #define PROGMEM __attribute__((section("flash")))
        #define pgm_read_float(at) (*(const float *)in_flash(at))
        #define pgm_read_byte(at) (*(const unsigned char *)in_flash(at))
        #define pgm_read_word(at) (*(const unsigned short *)in_flash(at))
        """,
    )
    _, step = compiled(study.export(solution, "uno.h"), "-D__AVR__", "-I.", "-fno-strict-aliasing", "-Wno-array-bounds")
    assert np.array([step(seen) for seen in observations]) == pytest.approx(expected, abs=1e-4)
    assert ctypes.CDLL(str(Path("uno.so").absolute())).flash_reads() > len(observations)


def test_the_exported_c_steers_the_robot_in_a_plain_mujoco_loop():
    study = pb.Study(shutil.copytree(STEERING, "study"))
    reset, step = compiled(study.export(study.pick().id, "gait.h"))
    robot = json.loads(study.export(study.pick().id, "gait.json").read_text())
    assert [sense["name"] for sense in robot["senses"][-3:]] == [
        f"command {n}" for n in ("forward", "sideways", "turning")
    ]
    model = study.experiment.problem().task.model
    data = mujoco.MjData(model)
    data.qpos = robot["simulation"]["qpos"]
    reset()
    for command in [(0.15, 0, 0), (0, 0, 0.8), (-0.1, 0.06, -0.5), (0, 0, 0)]:
        speeds, turned = [], np.empty(9)
        for _ in range(150):
            mujoco.mju_quat2Mat(turned, data.qpos[3:7])
            data.ctrl = step([*data.qpos[7:], *data.qvel[6:], *data.qvel[3:6], *-turned[6:], *command])
            for _ in range(2):
                mujoco.mj_step(model, data)
                speeds.append([*(data.qvel[:3] @ turned.reshape(3, 3))[:2], data.qvel[5]])
        assert (np.abs(np.mean(speeds[50:], axis=0) - command) < [0.04, 0.03, 0.12]).all(), command


def test_the_manuals_script_drives_the_original_file_from_the_export_alone():
    manual = (Path(__file__).parents[2] / "docs/hardware.md").read_text("utf-8")
    written("drive.py", re.search(r"```py drive.py\n(.*?)```", manual, re.S)[1])
    robot = Path(pybullet_data.getDataPath(), "a1/a1.urdf")
    changes = {"task.robot": robot, "task.motors.joints": ["*upper*", "*lower*"], "budget.evaluations": 640}
    study = pb.run("blind-walker", changes, jobs=1, quiet=True)
    chosen = study.pick(best="distance")
    for ending in ("py", "json", "h"):
        study.export(chosen.id, f"gait.{ending}")
    confirmed = study.pick(where=f"id={chosen.id}").distance_confirmed
    driven = subprocess.run([sys.executable, "drive.py", robot], capture_output=True, text=True, check=True).stdout
    assert float(driven.split()[0]) == pytest.approx(confirmed, rel=0.05)
    assert confirmed > 0.5
    motor = json.loads(Path("gait.json").read_text())["motors"][0]
    assert (motor["max_torque"], motor["max_speed"]) == (55, 28.6)
    study.export(chosen.id, "real.json", offsets={"*": 1.5}, reverse=[motor["name"]])
    assert json.loads(Path("real.json").read_text())["motors"][0]["rest"] == pytest.approx(1.5 - motor["rest"])
    for ending in ("py", "h"):
        assert f"position, kp {motor['stiffness']:.6g}, kd" in Path(f"gait.{ending}").read_text()


def test_two_headers_in_one_cpp_program_and_the_size_on_a_cortex_m4():
    study = run_small()
    first, last = study.front().id.iloc[[0, -1]]
    assert cli("export", study.folder, first, "--out", "maze.h").code == 0
    study.export(last, "2nd go.h")
    body = "float in[7] = {0.5f}, out[2]; {0}_state s; {0}_reset(&s); {0}_step(&s, in, out);"
    body += 'printf("%f %f ", out[0], out[1]);'
    blocks = "".join("{" + body.replace("{0}", name) + "}" for name in ("maze", "controller_2nd_go"))
    written(
        "both.cpp",
        f'#include <stdio.h>\n#include "maze.h"\n#include "2nd go.h"\n#include "maze.h"\nint main() {{{blocks}}}\n',
    )
    subprocess.run([program("c++", "g++"), *STRICT, "both.cpp", "-o", "both"], check=True)
    printed = subprocess.run(["./both"], capture_output=True, text=True, check=True).stdout
    expected = [study.controller(name)([0.5, *[0] * 6]) for name in (first, last)]
    assert [float(word) for word in printed.split()] == pytest.approx(np.ravel(expected), abs=1e-5)

    compiled("maze.h")
    arm = [
        program("arm-none-eabi-gcc", "gcc-arm-none-eabi libnewlib-dev"),
        "-mcpu=cortex-m4",
        "-mthumb",
        "-mfloat-abi=hard",
    ]
    subprocess.run([*arm, "-std=c99", *STRICT, "-Os", "-c", "glue.c"], check=True)
    sizes = subprocess.run(["arm-none-eabi-size", "glue.o"], capture_output=True, text=True, check=True).stdout
    print(sizes)
    assert 200 < int(sizes.split()[9]) < 2000


def test_switched_off_units_are_left_out_and_the_head_says_what_goes_in_and_out():
    study = run_small("quadruped", {"budget.generations": 2})
    best = study.pick(best="distance")
    text = study.export(best.id, "brain.h").read_text()
    assert f"float units[{1 + 12 + best.hidden_units + 8 + 8}]" in text
    head = text.partition("*/")[0]
    wanted = [
        best.id,
        f"distance {best.distance:.4g} m",
        "quadruped",
        "every 0.01 s",
        " 8  LBL touch: 0 to 1",
        " 7  LFR: -4 to 4 rad/s",
    ]
    assert [words for words in wanted if words not in head] == []


def test_calibration_and_hostile_names():
    name = "*/ #error ??/ \\ é\n''' coding: x"
    model = ROBOTS["hexapod"].read_text().replace("LF_swing", name.replace("\n", "&#10;"))
    changes = {
        "task.robot": written("odd.xml", model),
        "task.senses": ["joint_angles", "joint_speeds"],
        "controller.name": "mlp",
    }
    study = run_small("hexapod", changes | {"constraints": [], "budget.generations": 1})
    solution, seen = study.pick().id, np.linspace(-0.3, 0.3, 24)
    expected, real = study.controller(solution)(seen), seen.copy()
    real[[0, 12, 1]] = 1.5 - seen[0], -seen[12], seen[1] + 0.25
    expected[:2] = 1.5 - expected[0], expected[1] + 0.25
    for file in ("brain.h", "brain.py"):
        assert (
            cli(
                "export",
                study.folder,
                solution,
                "--out",
                file,
                "--offset",
                f"{name}=1.5",
                "--offset",
                "LF_lift=0.25",
                "--reverse",
                name,
            ).code
            == 0
        )
    assert compiled("brain.h")[1](real) == pytest.approx(expected, abs=1e-4)
    assert runpy.run_path("brain.py")["Controller"]()(real) == pytest.approx(expected, abs=1e-4)
    assert "in radians" in cli("export", study.folder, solution, "--out", "a.h", "--offset", 90).err
    assert "Did you mean LF_lift" in cli("export", study.folder, solution, "--out", "a.h", "--reverse", "LF_lif").err


def test_what_cannot_be_exported_says_why_and_no_other_file_is_lost():
    class Mine(pb.StepController):
        def genes(self, ports):
            return pb.Space(pb.Reals("speeds", 2, 0, 0.1))

        def step(self, genomes, observation, memory, ports):
            return genomes

    study = run_small(overrides={"controller": Mine, "budget.generations": 1}, out="mine")
    with pytest.raises(pb.ParetobotError, match="with a `network`"):
        study.export(study.pick().id, "brain.h")
    study = run_small()
    assert "not an export" in cli("export", study.folder, study.pick().id, "--out", written("main.py", "mine")).err
    assert Path("main.py").read_text() == "mine"
    assert "must end in .h, .py, .onnx" in cli("export", study.folder, study.pick().id, "--out", "brain.c").err


def test_the_hexapods_c_walks_a_plain_mujoco_loop_as_far_as_its_score():
    study = pb.run("hexapod", {"budget.evaluations": 250}, jobs=1, quiet=True)
    best = study.pick(best="distance")
    reset, step = compiled(study.export(best.id, "gait.h"))
    model = mujoco.MjModel.from_xml_path(str(ROBOTS["hexapod"]))
    data = mujoco.MjData(model)
    reset()
    for _ in range(250):
        data.ctrl[:] = step([])
        mujoco.mj_step(model, data, 5)
    print(best.distance, np.hypot(*data.qpos[:2]))
    assert best.distance > 0.3
    assert np.hypot(*data.qpos[:2]) == pytest.approx(best.distance, rel=0.1)


def test_an_exported_avoider_transfers_to_enki():
    if subprocess.run(
        [program("/usr/bin/python3", "python3-enki2"), "-c", "import pyenki"], capture_output=True
    ).returncode:
        program("pyenki", "python3-enki2")
    study = pb.run("e-puck-avoid", jobs=1, quiet=True)
    study.retest({"task.noise.motors": 0.05, "task.steps": 600}, name="rough", episodes=50, quiet=True)
    study.export(study.pick("failure_rate = 0", "clearance", retest="rough").id, "avoider.py")
    example = Path(__file__).parents[2] / "examples" / "enki_transfer.py"
    printed = subprocess.run(
        ["/usr/bin/python3", example, "avoider.py"], capture_output=True, text=True, check=True
    ).stdout
    print(printed)
    assert int(printed.splitlines()[-1].split()[0]) >= 18


def test_oscillators_whose_lags_are_at_their_bounds_export_truly():
    problem = pb.Experiment.load("hexapod", {"task.engine": "mujoco", "task.fall_angle": 180}).problem()
    genome = problem.sample(1, seed=0)[0]
    genome[problem.space["lags"]] = np.resize([-1, 1], 12) * problem.space.valid(np.full_like(genome[None], 9))[0, 13]
    write_export(Path("gait.py"), problem, genome, ["a"], {}, [], None, {})
    controller, actions = runpy.run_path("gait.py")["Controller"](), problem.replay(genome)["action"][0]
    assert np.array([controller.step() for _ in actions]) == pytest.approx(actions, abs=1e-3)
