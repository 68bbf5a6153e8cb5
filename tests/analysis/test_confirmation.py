"""A front is confirmed as its run ends, and `pick` and `export` go by that."""

import re
import warnings
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from driving import cli, csv_of, run_small, snapshot, written

import paretobot as pb
from paretobot.analysis import confirmation
from paretobot.analysis.verdicts import ConfirmationWarning
from paretobot.store.retests import stored_confirmation, stored_retest
from paretobot.store.writing import locked
from paretobot.tasks.mujoco.lane_engine import LaneEngine

WALKER = {"constraints": [], "budget.generations": 40, "task.steps": 50}
NOISY = {"task.noise.motors": 0.1, "task.noise.episodes": 1}
# A pole on a base that is too light for it. It falls within a few seconds, sooner the harder it is shaken.
POLE = """<mujoco><worldbody><geom type="plane" size="0 0 1"/><body pos="0 0 .02"><freejoint/>
<geom type="sphere" size=".02"/><body pos="0 0 1"><joint axis="0 0 1" range="-9 9"/><geom size=".02" pos=".0004 0 0"/>
</body></body></worldbody></mujoco>"""


@pytest.fixture
def study():
    return run_small("blind-walker", WALKER, out="study")


def test_it_gives_mujocos_own_scores_for_the_knee_and_the_extremes_first(study):
    front, stored = study.front(), stored_confirmation(study)
    wanted = [front.id[front.distance.idxmax()], front.id[front.energy.idxmin()], study.pick().id]
    assert set(wanted) <= set(stored.ids) < set(front.id)
    mujoco = pb.Experiment.load(
        "blind-walker", WALKER | {"task.engine": "mujoco", "algorithm.population": 20}
    ).problem()
    assert np.array_equal(stored.scores[:, 0], mujoco.evaluate([study.genome(name) for name in stored.ids]))
    assert re.search(
        r"confirmation +5 of 5 passed in MuJoCo itself; \d+ untested\n +median difference", study.summary()
    )


def test_its_size_follows_the_steps_searched_and_nothing_is_done_twice(study, monkeypatch):
    before = snapshot("study")[Path("study/study.sqlite")]
    assert "Confirming" not in cli("run", "study", "--jobs", 1).err
    assert snapshot("study")[Path("study/study.sqlite")] == before

    monkeypatch.setattr(confirmation, "SHARE_OF_SEARCH", 1.0)
    assert "Confirming" in cli("run", "study", "--jobs", 1).err
    (run,), stored = study.runs, stored_confirmation(study)
    price = 50 * study.experiment.recipe(run.variant).task.cost_of_confirming()
    assert len(stored.ids) == len(set(stored.ids)) == run.progress.total_steps // price


@pytest.mark.parametrize(
    ("experiment", "changes"),
    [("looping-maze", {}), ("blind-walker", WALKER | {"task.engine": "mujoco", "budget.generations": 2})],
)
def test_a_study_with_no_noise_on_its_own_simulator_needs_none(experiment, changes):
    study = run_small(experiment, changes)
    assert stored_confirmation(study) is None
    assert "confirmation" not in study.summary()
    assert "confirmation" not in study.pick()


def test_a_noisy_study_meets_episodes_that_nothing_else_has():
    study = run_small(overrides=NOISY, out="study")
    stored, problem = stored_confirmation(study), study.experiment.problem()
    study.retest(name="later", episodes=20, quiet=True)
    retest, genome = stored_retest(study, "later"), [study.genome(stored.ids[0])]
    met = [problem.evaluate(genome), problem.unseen.evaluate(genome), retest.scores[retest.ids == stored.ids[0]][0]]
    assert len(np.unique(np.vstack([*met, stored.scores[0]]), axis=0)) == 42
    assert "passed on 20 new episodes" in study.summary()
    assert "takes no settings" in cli("retest", "study", "--name", "confirmation", "--set", "task.steps=9").err


def test_a_late_fall_fails_and_the_scores_keep_the_trials_own_length():
    changes = {"task.robot": written("pole.xml", POLE), "constraints": ["survived"], "budget.generations": 2}
    fall = pb.Experiment.load("blind-walker", changes).problem().replay(np.zeros(4))["length"][0]
    study = run_small("blind-walker", changes | {"task.steps": int(0.7 * fall)})
    stored, front = stored_confirmation(study), study.front().set_index("id")
    assert stored.arrays["fell_late"].all()
    assert stored.scores[:, 0, 0] == pytest.approx(front.distance[stored.ids].to_numpy(), abs=1e-4)
    assert f"0 of {len(stored.ids)} passed in MuJoCo itself; {len(stored.ids)} fell or touched" in study.summary()
    outcome = cli("export", study.folder, stored.ids[0], "--out", "gait.py")
    assert "Warning" in outcome.err
    assert "after the trial's end" in Path("gait.py").read_text()


@pytest.mark.parametrize(("flattery", "verdict"), [(0.5, "passed"), (1.3, "passed"), (1.4, "failed")])
def test_a_score_that_is_far_worse_in_mujoco_fails(monkeypatch, flattery, verdict):
    honest = LaneEngine.run

    def flattering(engine, policy, bodies, plan, recording):
        honest(engine, policy, bodies, plan, recording)
        results = recording.results
        results.end[:] = results.start + flattery * (results.end - results.start)

    monkeypatch.setattr(LaneEngine, "run", flattering)
    study = run_small("blind-walker", WALKER)
    front = study.front().sort_values("distance")
    assert study.pick(f"distance >= {front.distance.max()}").confirmation == verdict
    assert ("scored far worse than shown" in study.summary()) == (verdict == "failed")
    assert ("it scored far worse" in cli("export", study.folder, front.id.iloc[-1], "--out", "gait.py").err) == (
        verdict == "failed"
    )


def test_a_score_near_zero_is_judged_by_its_fronts_range():
    front = SimpleNamespace(scores=np.array([[0.01, 0], [4, 8], [4, 8], [4, 8]]), size=4)
    confirmed = np.array([[-0.9, 1.9], [2.9, 8], [4, 10.1], [np.nan, np.nan]])
    found = confirmation._fell_short([(SimpleNamespace(front=front), front)], confirmed, np.array([-1, 1]))
    assert found.tolist() == [False, True, True, False]


def rewrite(study, failures):
    """Leave only some solutions confirmed, each with that many of 20 episodes failed."""
    failed = np.arange(20) < np.array(list(failures.values()))[:, None]
    never, ones = np.zeros_like(failed), np.ones((len(failed), 20, 2))
    arrays = {"scores": ones, "measures": ones[..., :1], "failed": failed, "fell": failed, "broke": never}
    arrays |= {"fell_late": never, "fell_short": never[:, 0]}
    changed = replace(stored_confirmation(study), ids=np.array(list(failures)), arrays=arrays)
    with study.locked() as writer, writer.transaction() as store:
        store.put_retest("confirmation", changed.to_bytes(), {})


def test_pick_prefers_passed_to_untested_to_failed_and_says_which():
    study = run_small(overrides=NOISY | {"budget.generations": 20}, out="study")
    front = study.front()
    first, second, third = front.id[:3]
    rewrite(study, {first: 3, third: 2})
    assert study.pick(best="move_forward")[["id", "confirmation", "avoid"]].tolist() == [third, "passed", 1]
    above = f"move_forward_first > {front.move_forward[2]}"
    assert study.pick(above, best="move_forward")[["id", "confirmation"]].tolist() == [second, "untested"]
    shown = cli("pick", "study", "--where", f"move_forward_first > {front.move_forward[1]}").out
    assert re.match(rf"{first}\n.*confirmation +failed", shown, re.S)
    assert f"{first} has move_forward" in cli("pick", "study", "--best", "move_forward").err
    assert study.pick("confirmation = untested", best="move_forward").id == second


def test_export_confirms_an_untested_solution_first_even_in_a_busy_study(study):
    first, second = sorted(set(study.front().id) - set(stored_confirmation(study).ids))[:2]
    before = csv_of("study")
    with warnings.catch_warnings(action="error"):
        study.export(first, "first.py")
        with locked(study.folder):
            study.export(second, "second.py")
    assert {first, second} & set(stored_confirmation(study).ids) == {first}
    assert Path("second.py").exists()
    assert csv_of("study") == before


def test_export_warns_of_a_failed_solution():
    study = run_small(overrides=NOISY, out="study")
    rewrite(study, {study.front().id[0]: 3})
    with pytest.warns(ConfirmationWarning, match="failed its confirmation on 20 new episodes.* in 3 of"):
        study.export(study.front().id[0], "maze.h")


def test_a_retest_of_that_name_confirms_the_rest(study):
    assert "untested" in study.summary()
    assert set(study.retest(name="confirmation", quiet=True).id) == set(study.front().id)
    assert "untested" not in study.summary()
    assert study.pick(best="distance_confirmed").distance_confirmed == stored_confirmation(study).scores[:, 0, 0].max()


def test_in_a_sweep_what_needs_no_confirmation_is_trusted_and_verdicts_outlast_a_noisy_addition():
    changes = WALKER | {
        "budget.generations": 3,
        "sweep.task.engine": ["lanes", "mujoco"],
        "sweep.task.noise.motors": [0],
    }
    study = run_small("blind-walker", changes, out="study")
    front, before = study.front(), stored_confirmation(study)
    exact = front[front["task.engine"] == "mujoco"]
    chosen = study.pick(f"distance >= {exact.distance.max()}, distance <= {exact.distance.max() + 1e-12}")
    assert chosen.confirmation == "unneeded"
    assert study.pick(best="energy").energy <= exact.energy.min()

    grown = pb.run("study", {"sweep.task.noise.motors": [0.5]}, jobs=1, quiet=True)
    # The run's own confirmation takes the best across runs first, and so may reach no noisy solution.
    grown.retest(name="confirmation", quiet=True)
    after = stored_confirmation(grown)
    assert after.scores.shape[1] == 20
    assert np.array_equal(after.scores[: len(before.ids), -1], before.scores[:, 0])
    assert study.report().stat().st_size
