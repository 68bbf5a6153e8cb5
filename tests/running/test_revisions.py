"""Runs that outlive the revision of their algorithm."""

import paretobot as pb
from paretobot.search.breeding import Breeding

SMALL = {"algorithm": {"name": "auto"}, "task.steps": 100, "budget": {"generations": 10}}


def test_a_run_goes_on_from_its_solutions_and_says_so_and_revisions_are_never_pooled(monkeypatch):
    old = pb.run("looping-maze", SMALL, seeds=2, out="old", jobs=1, quiet=True)
    before = pb.run("looping-maze", SMALL, seeds=1, out="both", jobs=1, quiet=True).front()
    monkeypatch.setattr(Breeding, "revision", 2)
    monkeypatch.setattr(Breeding, "restore", None)
    new = pb.run("looping-maze", SMALL, seeds=[1, 2], out="new", jobs=1, quiet=True)
    both = pb.run("both", {"budget.generations": 11}, jobs=1, quiet=True)

    assert [study.runs[0].revisions for study in (old, new, both)] == [(1,), (2,), (1, 2)]
    assert ["another revision" in study.summary() for study in (old, new, both)] == [False, False, True]
    assert (
        both.runs[0].population.scores[:, 0].max()
        >= before.iloc[:, before.columns.get_loc(old.experiment.objectives[0].name)].max()
    )
    groups = pb.compare(old, new, both).groups
    assert dict(zip(groups.group.str.removeprefix("old + new + both, "), groups.seeds, strict=True)) == {
        "revision 1": 2,
        "revision 2": 2,
        "revision 1 then 2": 1,
    }
