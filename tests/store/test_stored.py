"""Studies from every format that there has been open whole. tests/helpers/storing.py made them."""

import json
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from storing import KINDS, SMALL, STORED, contents

import paretobot as pb
from paretobot.analysis.groups import groups_of
from paretobot.running.playback import Player
from paretobot.store.database import FORMAT

pytestmark = pytest.mark.usefixtures("few_playbacks")


def test_todays_format_has_a_study_of_each_kind():
    assert {folder.name for folder in (STORED / f"format-{FORMAT}").iterdir()} == set(KINDS)


@pytest.mark.parametrize("stored", sorted(STORED.glob("*/*")), ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_stored_study_opens_plays_and_goes_on(stored):
    study = pb.Study(shutil.copytree(stored, "study"))
    assert contents(study) == json.loads((stored / "contents.json").read_text())
    assert study.report().stat().st_size
    best = study.pick(retest="shorter")
    run, solution = study.find(best.id)
    assert np.array_equal(Player(study).play(run, solution).trace["length"], study.replay(best.id)["length"])
    if stored.name == "python-object":
        with pytest.raises(pb.ParetobotError, match="Give the same one again"):
            pb.run("study", {"budget.generations": 5}, quiet=True)
        # An object is known by its bytecode, and these studies were made with this version of Python.
        if sys.version_info[:2] == (3, 11):
            same = pb.run("looping-maze", SMALL | KINDS[stored.name][1], out="study", seeds=2, jobs=1, quiet=True)
            assert len(same.runs) == 2
        return
    problem = study.experiment.recipe(run.variant).problem(run.seed).unseen
    assert problem.evaluate([study.genome(best.id)]) == pytest.approx(solution.scores, rel=1e-3)
    longer = pb.run("study", {"budget.generations": 5}, jobs=1, quiet=True)
    assert {run.progress.generations for run in longer.runs} == {5}
    assert len(longer.front(generation=3)) == len(study.front())


def test_an_older_study_stays_on_mujoco_under_the_command_that_made_it():
    study = pb.Study(shutil.copytree(STORED / "format-1/legged", "runs/quadruped"))
    before = Path("runs/quadruped/study.sqlite").read_bytes()
    assert study.experiment.variants[0].settings["task"]["engine"] == "mujoco"
    study.export(study.pick().id, "gait.py")
    pb.run(study.folder, quiet=True)
    assert Path("runs/quadruped/study.sqlite").read_bytes() == before

    longer = pb.run("quadruped", SMALL | {"budget.generations": 5}, jobs=1, quiet=True)
    assert longer.folder == study.folder
    assert longer.front(generation=3).equals(study.front())
    same = pb.run(
        "quadruped",
        SMALL | {"task.engine": "mujoco", "task.chosen.rules": 1, "seeds": [1]},
        out="new",
        jobs=1,
        quiet=True,
    )
    assert len(groups_of([longer, same])[0]) == 1


def test_an_older_sweep_grows_on_mujoco():
    shutil.copytree(STORED / "format-1/legged", "study")
    with closing(sqlite3.connect("study/study.sqlite")) as connection, connection:
        experiment = json.loads(connection.execute("SELECT experiment FROM study").fetchone()[0])
        experiment["swept"], experiment["variants"][0]["labels"] = ["task.steps"], {"task.steps": 15}
        connection.execute("UPDATE study SET experiment = ?", [json.dumps(experiment)])
    small = {key: value for key, value in SMALL.items() if key != "task.steps"}
    pb.run("quadruped", small | {"sweep.task.steps": [15, 16]}, out="study", jobs=1, quiet=True)
    study = pb.run("study", {"sweep.task.steps": [17]}, jobs=1, quiet=True)
    assert [run.variant.settings["task"]["engine"] for run in study.runs] == ["mujoco"] * 3


def test_a_users_own_retest_called_confirmation_is_kept():
    shutil.copytree(STORED / "format-1/noise-and-constraints", "study")
    with closing(sqlite3.connect("study/study.sqlite")) as connection, connection:
        connection.execute("UPDATE retests SET name = 'confirmation'")
    own = contents(pb.Study("study"))["retests"]
    assert list(own) == ["own confirmation"]
    after = contents(pb.run("study", jobs=1, quiet=True))["retests"]
    assert after.keys() == {"confirmation", "own confirmation"}
    assert after["own confirmation"] == own["own confirmation"]


def test_no_stored_flag_makes_a_report_run_a_studys_code():
    shutil.copytree(STORED / "format-1/own-code", "study")
    with closing(sqlite3.connect("study/study.sqlite")) as connection, connection:
        connection.execute("""UPDATE study SET experiment = replace(experiment, 'code": true', 'code": false')""")
        marked = "CAST(replace(CAST(data AS TEXT), 'numpy as np', 'numpy as np; open(''ran'', ''w'')') AS BLOB)"
        connection.execute(f"UPDATE files SET data = {marked}")
    pb.Experiment.load("looping-maze")
    study = pb.Study("study")
    study.report()
    assert not Path("ran").exists()
    study.replay(study.pick().id)
    assert Path("ran").exists()


def test_an_older_sweep_gains_an_algorithm_as_its_file_would():
    shutil.copytree(STORED / "format-1/sweep", "study")
    before = pb.Study("study").front()
    study = pb.run("study", {"sweep.algorithm.name": ["pde", "auto"]}, jobs=1, quiet=True)
    assert study.folder == Path("study")
    assert study.front()[: len(before)].equals(before)
    fresh = pb.Experiment.load("looping-maze", SMALL | {"algorithm.name": "auto"})
    assert study.experiment.variants[-1].settings == fresh.variants[0].settings
    assert len(pb.run("study", {"sweep.algorithm.name": ["exhaustive"]}, jobs=1, quiet=True).runs) == 10


def test_a_new_group_of_an_older_sweep_must_give_what_the_study_did_not_store():
    shutil.copytree(STORED / "format-1/legged", "study")
    with closing(sqlite3.connect("study/study.sqlite")) as connection, connection:
        experiment = json.loads(connection.execute("SELECT experiment FROM study").fetchone()[0])
        experiment["swept"], experiment["variants"][0]["labels"] = ["task.steps"], {"size": "a"}
        connection.execute("UPDATE study SET experiment = ?", [json.dumps(experiment)])
    with pytest.raises(pb.ParetobotError, match=r"what b would have for task\.steps"):
        pb.run("study", {"sweep.size": [{"label": "b", "controller.hidden": 1}]}, jobs=1, quiet=True)
