"""Makes a small study of each kind in today's format: python tests/helpers/storing.py

Run it once for each new format. The studies of a format that has been released are never made again.
"""

import contextlib
import json
import shutil
import sqlite3
import tempfile
from pathlib import Path

import paretobot as pb
from paretobot.core.outputs import STUDY_FILE
from paretobot.store.database import FORMAT
from paretobot.store.retests import stored_retests

STORED = Path(__file__).parents[1] / "stored"
SMALL = {"algorithm.population": 6, "budget.generations": 3, "task.steps": 15}
LONG = {"budget.total_steps": 30_000_000}
OWN_FILES = {
    "mine.py": """
import numpy as np
import paretobot as pb

@pb.objective(maximise=True)
def north(trace):
    return trace["end"][..., 1]

class Reflex(pb.StepController):
    def genes(self, ports):
        return pb.Space(pb.Reals("weights", len(ports.senses), -1, 1))

    def step(self, genomes, observation, memory, ports):
        turn = np.tanh((genomes * observation).sum(axis=1))
        return np.column_stack([1 - turn, 1 + turn]) / 20
""",
    "wedge.obj": "v 0 0 0\nv .2 0 0\nv 0 .1 0\nv 0 0 .1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n",
    "worm.xml": """<mujoco><asset><mesh name="wedge" file="wedge.obj"/></asset><worldbody><body name="head">
<geom type="box" size=".1 .05 .03"/><body name="tail" pos=".1 0 0"><joint axis="0 1 0"/><geom type="mesh" mesh="wedge"/>
</body></body></worldbody></mujoco>""",
}


@pb.objective(maximise=False)
def turning(trace):
    return abs(trace["steering"])


KINDS = {
    "sweep": ("looping-maze", {"seeds": 2, "sweep.algorithm.name": ["nsga2", "pde", "pymoo:nsga3"]}),
    "noise-and-constraints": ("e-puck-avoid", {"constraints": ["move >= 0.05"]}),
    "team": ("looping-maze-team", {"task.controllers": "own", "algorithm.diversity": True}),
    "wheeled-body": ("looping-maze-sensors", {"task.steps": 60}),
    "legged": ("quadruped", {}),
    "legged-on-mujoco": ("hexapod", {"constraints": [], "task.engine": "mujoco"}),
    "meshes-and-body": (
        "blind-walker",
        {"task.robot": "worm.xml", "constraints": [], "body.tail": {"sets": "length", "of": "tail", "range": [0.5, 2]}},
    ),
    "environment": ("quadruped", {"task.name": "gymnasium", "task.env": "Pendulum-v1", "objectives": ["reward"]}),
    "own-code": ("looping-maze", {"objectives": ["move", "mine.py:north"], "controller.name": "mine.py:Reflex"}),
    "python-object": ("looping-maze", {"objectives": ["move", turning]}),
    "steering": ("steer", {"task.steps": 100, "task.noise.episodes": 8}),
    "terrain": ("walker", {"task.terrain.bumps": 0.002, "task.noise.episodes": 2, "constraints": []}),
    "arm": ("reach", {"task.noise.episodes": 2, "constraints": []}),
}
STEERING = STORED / "format-2/steering"
"""It started from a long run of `steer`, so other tests use its gaits."""


def contents(study):
    """What a user can get out of a study without running anything."""
    tables = {"front": {}, "final population": {"final_population": True}, "first generation": {"generation": 1}}
    return {
        **{name: study.front(**options).to_dict("list") for name, options in tables.items()},
        "evaluations": [run.evaluations_by_generation.tolist() for run in study.runs],
        "processors": study.processors,
        "versions": study.versions,
        "retests": {name: retest.scores.tolist() for name, retest in stored_retests(study).items()},
    }


if __name__ == "__main__":
    target = STORED.absolute() / f"format-{FORMAT}"
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, text in OWN_FILES.items():
            Path(name).write_text(text)
        for kind, (name, changes) in KINDS.items():
            earlier = pb.run(name, LONG, out="earlier", quiet=True) if kind == "steering" else None
            study = pb.run(name, SMALL | changes, out=kind, start_from=earlier, jobs=1, quiet=True)
            study.retest({"task.steps": 10}, name="shorter", episodes=2, quiet=True)
            with contextlib.closing(sqlite3.connect(study.folder / STUDY_FILE, isolation_level=None)) as connection:
                connection.execute("UPDATE files SET data = ? WHERE digest LIKE '%.folder'", [b"."])
                for table, column in (("study", "experiment"), ("files", "digest")):
                    connection.execute(f"UPDATE {table} SET {column} = replace({column}, ?, '.')", [str(Path.cwd())])
                connection.executescript("PRAGMA page_size = 1024; VACUUM")
            (target / kind).mkdir(parents=True)
            shutil.copy(study.folder / STUDY_FILE, target / kind)
            (target / kind / "contents.json").write_text(json.dumps(contents(study)) + "\n")
