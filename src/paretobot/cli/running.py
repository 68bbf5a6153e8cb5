"""The commands that make experiments and run them."""

import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from paretobot.cli.command_lines import command, read_seeds, read_settings
from paretobot.core.streams import printing_to_stderr

Overrides = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting. May be repeated.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Cores to use.  [default: all]")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster that has this scheduler.")]


@contextmanager
def _stoppable(again: Callable[[Path], str]) -> Iterator[None]:
    """A first Ctrl-C during a search saves it. Any other ends the process at once, which the store survives."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    from paretobot.running.starting import Stopped

    try:
        with printing_to_stderr():
            yield
    except Stopped as stop:
        print(f"{stop} To go on: {again(stop.folder)}", file=sys.stderr)
        raise Exit(128 + stop.signal) from None


def check(
    experiment: Annotated[str, Argument(help="A built-in experiment, a TOML file or a study's folder.")],
    settings: Overrides = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="For the picture.  [default: runs/NAME-start.png]")] = None,
) -> None:
    """Show what a run would do, and catch what would waste it."""
    from paretobot import api

    out = out or Path("runs", f"{Path(experiment).stem}-start.png")
    with printing_to_stderr():
        findings = api.check(experiment, read_settings(settings), out=out)
    print(findings)
    if findings.picture:
        print(f"The start is drawn in {findings.picture}")
    raise Exit(1 if findings.problems else 0)


def reproduce(
    paper: Annotated[str, Argument(metavar="katada|teo")],
    out: Annotated[Path | None, Option(metavar="DIR", help="For all results.  [default: runs/PAPER]")] = None,
    seeds: Annotated[str | None, Option(metavar="N", help="Seeds to run.  [default: the paper's]")] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Run a paper's whole protocol, draw its figures, and judge its claims."""
    with _stoppable(lambda _: "give the same command again."):
        from paretobot import api

        claims = api.reproduce(paper, out=out, seeds=read_seeds(seeds, None), jobs=jobs, executor=scheduler)
    for claim in claims.itertuples():
        alone, resampled = claim.share_of_single_seeds, claim.share_of_resamples
        lines = [
            f"paper: {claim.paper}",
            f"here:  {claim.measured}",
            f"true of {alone:.0%} of single seeds and {resampled:.0%} of resamples",
        ]
        print(f"{'HOLDS' if claim.holds else 'FAILS'}  {claim.claim}", *lines, sep="\n       ")
    for note in claims.attrs.get("notes", []):
        print(note)
    print(f"Wrote claims.csv and figures/ in {out or Path('runs', paper.lower())}")


def init(
    experiment: Annotated[str, Argument(help="A built-in experiment.")],
    file: Annotated[Path | None, Argument(help="Where to write it.  [default: EXPERIMENT.toml]")] = None,
) -> None:
    """Write a commented experiment file to edit. Never overwrites."""
    from paretobot import api

    path = api.init(experiment, file)
    print(f"Wrote {path}. Edit it, then: {command('run', path)}")


def run(
    experiment: Annotated[str, Argument(help="A built-in experiment, a TOML file, or a study's folder.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="The study's folder.  [default: runs/NAME]")] = None,
    seeds: Annotated[str | None, Option(metavar="N|A-B", help="Run the seeds 0 to N-1, or A to B.")] = None,
    seed: Annotated[int | None, Option(metavar="K", help="Run this one seed.")] = None,
    settings: Overrides = None,
    start_from: Annotated[
        Path | None, Option("--from", metavar="DIR", help="Begin with that study's solutions.")
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Start, resume or extend a study."""
    started = time.perf_counter()
    with _stoppable(lambda folder: command("run", folder, *(["--scheduler", scheduler] if scheduler else []))):
        from paretobot import api
        from paretobot.analysis import picking
        from paretobot.analysis.summary import ADVICE_IF_EMPTY, nearest_to_feasible
        from paretobot.running.folders import FRONT_PICTURE

        study = api.run(
            experiment,
            read_settings(settings),
            out=out,
            seeds=read_seeds(seeds, seed),
            start_from=start_from,
            jobs=jobs,
            executor=scheduler,
        )
    print(study.summary())
    took = f"Took {time.perf_counter() - started:.1f} s."
    if not any(run.front.size for run in study.runs):
        run, nearest = nearest_to_feasible(study, study.runs)
        longer = f"budget.total_steps={2 * run.progress.total_steps}"
        print(f"{took} {ADVICE_IF_EMPTY}")
        print(f"See the nearest:   {command('replay', study.folder, nearest['id'][0])}")
        print(f"Go on for as long: {command('run', study.folder, '--set', longer)}")
        return
    print(f"{took} The front is drawn in {study.folder / FRONT_PICTURE}")
    example = picking.pick(study).row["id"][0]
    print(f"Next: {command('report', study.folder)}")
    print(f"      {command('front', study.folder, *(['--merged'] if len(study.runs) > 1 else []))}")
    print(f"      {command('replay', study.folder, example)}")
