"""Whether robots' files mean what they say: python benchmarks/robot_files.py [corpus] [exports] [speeds]

corpus   `check blind-walker` on every jointed file that pybullet_data, Gymnasium and $MENAGERIE have.
exports  The manual's drive.py on the original file, against the confirmed distance.
speeds   How often an evolved gait's joints pass 1.2 times their URDF's speed limits.
"""

import re
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import chdir
from pathlib import Path
from xml.etree import ElementTree

import gymnasium
import numpy as np
import pybullet_data
from timing import MENAGERIE, walker_on

import paretobot as pb
from paretobot.tasks.mujoco.source import ROBOTS

PYBULLET, GYMNASIUM = Path(pybullet_data.getDataPath()), Path(gymnasium.__file__).parent / "envs/mujoco/assets"
A1, MANUAL = PYBULLET / "a1/a1.urdf", Path(__file__).absolute().parents[1] / "docs/hardware.md"
MOVING_JOINT = re.compile(
    r'<joint[^>]*type="(revolute|continuous|prismatic|spherical)"|<mujoco.*<joint(?![^>]*"free")[^>]*(axis|name)=',
    re.DOTALL,
)


def corpus():
    files = sorted(path for ending in ("urdf", "xml") for path in PYBULLET.rglob(f"*.{ending}"))
    files = [path for path in files if MOVING_JOINT.search(path.read_text(errors="replace"))]
    counts = Counter()
    for path in [*files, *sorted(GYMNASIUM.glob("*.xml")), *MENAGERIE.values()]:
        try:
            findings = pb.check("blind-walker", {"task.robot": path, "task.steps": 25, "task.engine": "mujoco"})
            falls = any("does not balance" in warning for warning in findings.warnings)
            verdict = "a problem" if findings.problems else "passes, does not balance" if falls else "passes"
            detail = " ".join(findings.problems)
        except pb.ParetobotError as error:
            verdict, detail = "refused", str(error).replace(str(path), "")
        counts[verdict] += 1
        print(f"{path.parent.name}/{path.name}: {verdict}. {detail}", flush=True)
    print(dict(counts))


def exports():
    Path("drive.py").write_text(re.search(r"```py drive.py\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1])
    for number, path in enumerate([*MENAGERIE.values(), A1, ROBOTS["hexapod"], PYBULLET / "quadruped/minitaur.urdf"]):
        experiment = "hexapod" if path.stem == "hexapod" else "blind-walker"
        study = pb.run(experiment, walker_on(path), out=f"exports-{number}", quiet=True)
        chosen = study.pick(best="distance")
        for ending in ("py", "json"):
            study.export(chosen.id, f"gait.{ending}")
        driven = float(subprocess.check_output([sys.executable, "-B", "drive.py", path], text=True).split()[0])
        confirmed = chosen.get("distance_confirmed", chosen.distance)
        print(
            f"{path.parent.name}/{path.name}: {driven:.3f} m against {confirmed:.3f} m, {driven / confirmed - 1:+.2%}"
        )


def speeds():
    files = [A1, PYBULLET / "quadruped/spirit40.urdf", PYBULLET / "quadruped/vision60.urdf"]
    for limit in (1, 3):
        files.append(Path(f"a1 at {limit} rad per s.urdf"))
        text = re.sub(r'velocity="[^"]*"', f'velocity="{limit}"', A1.read_text())
        files[-1].write_text(text.replace('filename="', f'filename="{A1.parent}/'))
    for number, path in enumerate(files):
        joints = ElementTree.parse(path).findall("joint/limit/..")
        limits = {joint.get("name"): float(joint.find("limit").get("velocity", 0)) or np.inf for joint in joints}
        changes = {"task.robot": path, "budget.evaluations": 3000, "constraints": ["survived"]}
        study = pb.run("blind-walker", changes, out=f"speeds-{number}", quiet=True)
        chosen = study.pick(best="distance")
        trace = study.replay(chosen.id)
        shares = abs(trace["joint_speeds"][0]) / [limits[name] for name in trace.channels["joint_speeds"].features]
        print(
            f"{path.name}: {chosen.distance:.2f} m; the fastest joint reaches {shares.max():.2f} of its limit, "
            f"and the worst passes 1.2 in {(shares > 1.2).mean(axis=0).max():.1%} of the steps"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for part in sys.argv[1:] or ["corpus", "exports", "speeds"]:
            {"corpus": corpus, "exports": exports, "speeds": speeds}[part]()
