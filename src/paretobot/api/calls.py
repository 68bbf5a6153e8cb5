"""The calls that make studies, and that compare them."""

import os
from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from paretobot.analysis.confirmation import confirm_front
from paretobot.api.study import PathLike, Study
from paretobot.core.cores import usable_cores
from paretobot.core.errors import ParetobotError
from paretobot.core.outputs import STUDY_FILE, ending, not_an_input, replacing
from paretobot.core.settings import locate
from paretobot.experiments.budget import in_words
from paretobot.experiments.document import EXPERIMENTS
from paretobot.experiments.experiment import Experiment
from paretobot.experiments.overrides import Overrides
from paretobot.report.scenes import scene_of
from paretobot.running.folders import FRONT_PICTURE, placed
from paretobot.running.playback import Player
from paretobot.running.progress import Display
from paretobot.store.results import Results

if TYPE_CHECKING:
    import pandas as pd

    from paretobot.analysis.checking import Findings
    from paretobot.report.text.comparisons import Compared


def run(
    experiment: Experiment | PathLike,
    overrides: Mapping[str, Any] | None = None,
    *,
    out: PathLike | None = None,
    seeds: int | Iterable[int] | None = None,
    start_from: Results | PathLike | None = None,
    jobs: int | None = None,
    executor: Any = None,
    quiet: bool = False,
) -> Study:
    """Start, resume or extend a study, and draw its front as `front.png` in its folder.

    A study in lanes or with noise ends by confirming its front on new episodes, in MuJoCo itself for a jointed robot.

    `experiment` may also be a built-in's name, a TOML file or a study's folder. `out` defaults to `runs/NAME`,
    and `jobs` to every core. Ctrl-C saves the study, and then raises KeyboardInterrupt.

    `start_from` is another study, whose best solutions every run begins with.

    `executor` does the work in place of this machine's cores: a Dask client, a Dask scheduler's address, or any
    `concurrent.futures.Executor`. `jobs` is then how many runs to keep under way; on a cluster, one for each thread.
    """
    from paretobot.running.starting import run_study

    if start_from is not None:
        from paretobot.running.starting_solutions import solutions_of

        earlier = start_from.folder if isinstance(start_from, Results) else Path(start_from)
        overrides = {**(overrides or {}), "start_from": solutions_of(earlier)}
    placement, display = placed(experiment, overrides or {}, seeds, None if out is None else Path(out)), Display(quiet)
    if Overrides.of(overrides or {}).budget:
        display.say(f"The budget given ({in_words(placement.experiment.budgets[0])}) replaces the experiment's own.")
    has_run = run_study(placement, jobs, executor, display, lambda: import_module("paretobot.report.figures.fronts"))
    study = Study(placement.folder)
    study.experiment.files.update(placement.experiment.files | study.experiment.files)
    if any(variant.runs_users_code for variant in study.experiment.variants):
        Player(study).record()
    picture = study.folder / FRONT_PICTURE
    if has_run or not picture.exists() or picture.stat().st_mtime < (study.folder / STUDY_FILE).stat().st_mtime:
        from paretobot.report.figures.fronts import draw_study_front

        with replacing(picture) as draft:
            draw_study_front(study, draft)
    confirm_front(study, usable_cores() if executor or not jobs else jobs, display)
    return study


def check(
    experiment: Experiment | PathLike, overrides: Mapping[str, Any] | None = None, *, out: PathLike | None = None
) -> "Findings":
    """What a run would do, how long it would take, and what would waste it. `out` is a PNG file for its start."""
    from paretobot.analysis import checking
    from paretobot.experiments.document import EXPERIMENTS
    from paretobot.running.folders import stored_experiment

    if out is not None:
        ending(Path(out), [".png"])
    if not isinstance(experiment, Experiment) and os.fspath(experiment) not in EXPERIMENTS:
        experiment = stored_experiment(Path(experiment)) or experiment
    loaded = (
        experiment.with_changes(overrides or {})
        if isinstance(experiment, Experiment)
        else Experiment.load(experiment, overrides)
    )
    picture = None if out is None else not_an_input(Path(out), loaded.files)
    findings = checking.check(loaded)
    problem = loaded.recipe(loaded.variants[0]).unscored(loaded.seeds[0])
    genome = problem.sample(1, seed=0)[0]
    if picture and (scene := scene_of(problem.embodied(genome).scene())).has_film:
        title = f"{loaded.name}: the start" + (", with a random body" if problem.task.body.blocks else "")
        with replacing(picture) as draft:
            scene.film(problem.replay(genome, steps=1), title).frame(0).save(draft)
        findings.picture = str(out)
    return findings


def compare(*studies: Results | PathLike, reference: Sequence[float] | None = None) -> "Compared":
    """Compare studies, or the variants of a sweep. Print the result, or use its DataFrames and `plot`."""
    from paretobot.analysis import comparison
    from paretobot.report.text.comparisons import Compared

    if not studies or not all(isinstance(study, Results | str | os.PathLike) for study in studies):
        raise ParetobotError('Give each study or folder as an argument, as in pb.compare("runs/a", "runs/b").')
    opened = [study if isinstance(study, Results) else Results(study) for study in studies]
    files = {key: value for study in opened for key, value in study.experiment.files.items()}
    return Compared(**vars(comparison.compare(opened, reference)), files=files)


def reproduce(
    paper: str,
    *,
    out: PathLike | None = None,
    seeds: int | Iterable[int] | None = None,
    jobs: int | None = None,
    executor: Any = None,
    quiet: bool = False,
) -> "pd.DataFrame":
    """Run a paper's protocol, "katada" or "teo", resuming if it was begun, and return the verdicts on its claims.

    The studies, `figures/` and `claims.csv` go in `out`, which defaults to `runs/PAPER`.
    """
    from paretobot.papers.protocols import protocol_of, write_results

    protocol, folder = protocol_of(paper), Path("runs", paper.lower()) if out is None else Path(out)
    chosen = protocol.SEEDS if seeds is None else seeds
    experiments = [Experiment.load(name) for name in protocol.EXPERIMENTS]
    chosen = experiments[0].with_seeds(chosen).seeds
    studies = [
        run(one, out=folder / one.name, seeds=chosen, jobs=jobs, executor=executor, quiet=quiet) for one in experiments
    ]
    return write_results(protocol, list(studies), folder)


def init(experiment: str, file: PathLike | None = None) -> Path:
    """Write a built-in experiment as a commented TOML file to edit, `NAME.toml` by default. Never overwrites."""
    source = locate(experiment, "experiment", EXPERIMENTS)
    path = Path(source.name if file is None else file)
    if experiment not in EXPERIMENTS:
        raise ParetobotError(f"init starts from a built-in experiment: {', '.join(EXPERIMENTS)}.")
    if os.path.lexists(path):
        raise ParetobotError(f"Cannot write {path}: it exists already.")
    with replacing(path) as draft:
        draft.write_bytes(source.read_bytes())
    return path
