"""Studies from every format that there has been open whole. tests/storing.py made them."""

import json
import shutil

import numpy as np
import pytest
from storing import KINDS, STORED, contents

import paretobot as pb
from paretobot.study.playback import Player
from paretobot.study.store import FORMAT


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
        return
    problem = study.experiment.recipe(run.variant).problem(run.seed).unseen
    assert problem.evaluate([study.genome(best.id)]) == pytest.approx(solution.scores, rel=1e-3)
    longer = pb.run("study", {"budget.generations": 5}, jobs=1, quiet=True)
    assert {run.progress.generations for run in longer.runs} == {5}
    assert len(longer.front(generation=3)) == len(study.front())
