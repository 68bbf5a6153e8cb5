"""Starting from another study's solutions."""

import shutil

import numpy as np
import pytest
from driving import SMALL, cli, csv_of, run_small, sets

import paretobot as pb
from paretobot.analysis.groups import groups_of

MAZE = {"controller.name": "mlp", "controller.hidden": 2}


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    return run_small(overrides=MAZE | {"budget.generations": 30}, out=tmp_path_factory.mktemp("earlier"))


@pytest.mark.parametrize("algorithm", ["auto", "nsga2", "pde", "rnsga2", "pymoo:nsga2", "pymoo:smsemoa"])
def test_every_algorithm_begins_with_them_and_breeds_from_them(earlier, algorithm):
    changes = MAZE | {"algorithm.name": algorithm, "budget.generations": 4, "task.steps": 70}
    changes |= {"algorithm.reference_points": [[1, 1]]} if algorithm == "rnsga2" else {}
    warm, cold = (
        run_small(overrides=changes, out=out, start_from=study) for out, study in (("a", earlier), ("b", None))
    )
    genomes = np.array([earlier.genome(name) for name in earlier.front().id])
    names = [objective.name for objective in earlier.experiment.objectives]
    there = warm.experiment.problem().evaluate(genomes)
    assert warm.front(generation=1)[names].max().to_numpy() == pytest.approx(there.max(axis=0), rel=0.03)

    def distance(study):
        last = study.experiment.problem().space.unpack(study.runs[0].population.genomes)
        return np.median(np.linalg.norm(last[:, None] - genomes, axis=2).min(axis=1))

    assert distance(warm) < 0.7 * distance(cold)


def test_the_new_study_stands_alone_and_is_not_pooled_with_a_new_start(earlier):
    shutil.copytree(earlier.folder, "old café")
    words = ["run", "looping-maze", *sets(SMALL | MAZE), "--from", "old café", "--jobs", 1]
    assert cli(*words, "--out", "parts").code == cli(*words, "--out", "parts").code == 0
    assert cli(*words, "--out", "whole", "--set", "budget.generations=12").code == 0
    shutil.rmtree("old café")
    pb.run("parts", {"budget.generations": 12}, jobs=1, quiet=True)
    assert csv_of("parts") == csv_of("whole")
    cold = run_small(overrides=MAZE | {"budget.generations": 12}, out="cold")
    assert len(groups_of([pb.Study("whole"), cold])[0]) == 2


def test_a_study_is_not_written_over_by_one_that_starts_from_it(earlier):
    shutil.copytree(earlier.folder, "study")
    before = csv_of("study")
    outcome = cli("run", "looping-maze", *sets(SMALL | MAZE), "--from", "study", "--out", "study")
    assert outcome.code == 1
    assert "--from" in outcome.err
    assert csv_of("study") == before


@pytest.mark.parametrize(
    ("experiment", "changes", "cause"),
    [
        ("looping-maze", {}, "controller: mlp there, and sceann here"),
        ("looping-maze", MAZE | {"controller.hidden": 3}, "genes: .* there, and .* here"),
        ("quadruped", MAZE, r"number of senses: \d+ there, and 12 here"),
    ],
)
def test_genomes_that_do_not_fit_are_refused_with_what_differs(earlier, experiment, changes, cause):
    with pytest.raises(pb.ParetobotError, match=cause):
        run_small(experiment, changes, out="study", start_from=earlier)


def test_a_folder_that_is_no_study_is_refused():
    outcome = cli("run", "looping-maze", "--from", "nowhere")
    assert outcome.code == 1
    assert "nowhere" in outcome.err
