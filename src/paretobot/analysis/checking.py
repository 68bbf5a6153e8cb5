"""What a run would do, found by trying a few random genomes."""

import time
from dataclasses import dataclass, field
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import numpy as np

from paretobot.analysis.confirmation import SHARE_OF_SEARCH
from paretobot.core.cores import usable_cores
from paretobot.core.trace import Ending
from paretobot.core.words import counted
from paretobot.experiments.budget import Progress, share_spent
from paretobot.experiments.dotted_keys import PARTS
from paretobot.experiments.experiment import Experiment
from paretobot.experiments.variants import Variant
from paretobot.usercode.references import shown

if TYPE_CHECKING:
    from paretobot.evaluation.problem import Problem

_GENOMES = 40
_PASSES = 10
"""Lanes are timed on this many fillings, as they stand idle at a batch's end."""
_PROBLEMS_TRIED = 12
_TRACE_BYTES = 200_000_000


@dataclass
class Findings:
    facts: dict[str, str] = field(default_factory=dict)
    """About the experiment's first variant."""
    problems: list[str] = field(default_factory=list)
    """What would waste the run."""
    warnings: list[str] = field(default_factory=list)
    """What may, or may only be true of random controllers."""
    seconds: float = 0.0
    """An estimate of the whole study's time on this machine."""
    picture: str | None = None

    def __str__(self) -> str:
        width = max(map(len, self.facts))
        lines = [
            f"{name:<{width}}  " + text.replace("\n", "\n" + " " * (width + 2)) for name, text in self.facts.items()
        ]
        remarks = [f"Problem: {text}" for text in self.problems] + [f"Warning: {text}" for text in self.warnings]
        return "\n".join([*lines, "", *(remarks or ["No problems found."])])


def check(experiment: Experiment) -> Findings:
    """Of a large sweep's problems only some are tried, and the others' times are guessed from them."""
    findings = Findings()
    distinct = list({variant.problem_key: variant for variant in reversed(experiment.variants)}.values())[::-1]
    costs = {}
    for variant in distinct[:: -(-len(distinct) // _PROBLEMS_TRIED)]:
        recipe = experiment.recipe(variant)
        problem = recipe.problem(experiment.seeds[0])
        findings.facts = findings.facts or _facts(experiment, variant, problem)
        with recipe.running():
            costs[variant.problem_key] = _try(problem, f"With {variant.title}: " if len(distinct) > 1 else "", findings)

    usual = tuple(np.mean(list(costs.values()), axis=0))
    runs, cores = len(experiment.variants) * len(experiment.seeds), usable_cores()
    for variant in experiment.variants:
        seconds, steps = costs.get(variant.problem_key, usual)
        size = variant.settings["algorithm"]["population"]
        seconds *= 1 + SHARE_OF_SEARCH * variant.confirmable
        if runs < cores and problem.task.threaded:
            seconds /= cores // runs
        # Progress grows evenly, so one generation's share of a budget says how many it lasts.
        generations = np.ceil(1 / share_spent(variant.budgets, Progress(1, size, int(size * steps), size * seconds)))
        findings.seconds += generations * size * seconds * len(experiment.seeds) / min(cores, runs)
    estimate = timedelta(seconds=min(max(1, round(findings.seconds)), 10**12))
    findings.facts["time"] = f"about {estimate} for {counted(runs, 'run')} on {counted(cores, 'core')}"
    return findings


def _facts(experiment: Experiment, variant: Variant, problem: "Problem") -> dict[str, str]:
    task, settings = problem.task, variant.settings
    blocks = [
        f"{counted(block.size, type(block).__name__.lower()[:-1])} ({block.name})"
        for block in problem.controller.space.blocks
        if block.size
    ]
    names = {part: shown(settings[part]["name"]) for part in PARTS}
    facts = {
        "task": f"{names['task']}: {counted(task.trials, 'trial')} of {task.steps:,} steps of {task.ports.period:g} s"
        f", which is {task.steps * task.ports.period:g} s",
        "engine": variant.engine,
        **task.facts(),
        "prepared": "\n".join(experiment.notes),
        "senses": _wrapped([f"{s.name} [{s.unit}]" if s.unit else s.name for s in task.ports.senses]) or "none",
        "motors": "\n".join(f"{m.name}: {m.low:.3g} to {m.high:.3g} {m.unit}".strip() for m in task.ports.motors),
        "genes": f"{problem.controller.space.size:,} for {names['controller']}"
        + (f", for each of {task.controllers} robots" if task.controllers > 1 else "")
        + f": {', '.join(blocks)}",
        "body": "\n".join(f"{trait.name}: {trait.about}" for trait in task.body.traits),
        "objectives": ", ".join(f"{'maximise' if o.maximise else 'minimise'} {o.title}" for o in experiment.objectives),
        "constraints": ", ".join(settings["constraints"]),
        "measures": _wrapped([measure.title for measure in experiment.measures]),
        "channels": _wrapped(problem.channels),
        "search": f"{names['algorithm']}, population {settings['algorithm']['population']:,}, "
        + " or ".join(f"{limit:,.12g} {name}" for name, limit in variant.budgets[0].items()),
        "sweep": f"{counted(len(experiment.variants), 'combination')} of {', '.join(experiment.axes)}"
        if experiment.axes
        else "",
    }
    return {name: text for name, text in facts.items() if text}


def _wrapped(names: list[str]) -> str:
    return ",\n".join(", ".join(names[start : start + 6]) for start in range(0, len(names), 6))


def _try(problem: "Problem", prefix: str, findings: Findings) -> tuple[float, float]:
    """Add what is amiss, and return the seconds and the control steps of an evaluation that runs to its end."""
    task = problem.task
    count = max(_GENOMES, _PASSES * task.thread_share) if task.costly else 5 * _GENOMES
    genomes = problem.sample(count + 2, seed=0)
    problem.rows(genomes[:2])
    genomes, started = genomes[2:], time.perf_counter()
    scores, violations, steps, _ = problem.outcome(problem.rows(genomes))
    seconds, whole = (time.perf_counter() - started) / count, task.steps * task.trials * task.robots
    # Lanes wait for their slowest, so a cheap task's time hardly depends on how many trials end early.
    seconds *= whole / max(steps.mean(), 1) if task.costly else 1.5

    problems = list(task.faults)
    warnings = list(task.doubts)
    failed = np.isinf(violations)
    if failed.any():
        text = f"{failed.sum()} of {count} random controllers failed: {problem.why_failed(genomes[failed.argmax()])}."
        advice = task.advice_if_unstable if "diverged" in text else ""
        (problems if failed.mean() > 0.5 else warnings).append(f"{text} {advice}".strip())
    for objective, values in zip(problem.objectives, scores[~failed].T, strict=True):
        if len(values) > 1 and np.ptp(values) <= 1e-9 * np.abs(values).max():
            problems.append(f"{objective.name} is {values[0]:.4g} for every one of {len(values)} random controllers.")

    # With scenarios, constraints say what a robot is to learn, and no random controller is expected to meet them.
    if problem.constraints and (violations > 0).all() and not failed.all() and not task.can_probe:
        names = [column.name for column in problem.objectives + problem.measures]
        values = dict(zip(names, np.hstack([scores, problem.measure(genomes)])[~failed].T, strict=True))
        for constraint in problem.constraints:
            short = constraint.shortfall(values[constraint.name])
            if short.all():
                nearest = values[constraint.name][short.argmin()]
                warnings.append(f"No random controller meets {constraint}; the nearest has {nearest:.4g}.")

    channels = task.channels.keys() & {"observation"}
    watched = genomes[: max(2, _TRACE_BYTES // (task.trace_bytes(channels, task.steps) + 1))]
    trace = problem.trace(watched, channels, task.steps)
    if (trace["length"] <= 1).all() and task.steps > 1 and (trace["ending"] == Ending.EARLY).all():
        problems.append("Every trial ends at its first step.")
    readings: Any = np.atleast_2d(trace["observation"][trace.alive].T) if channels else []
    pairs = (
        pair for i, pair in enumerate(zip(task.ports.senses, readings, strict=False)) if i not in task.ports.commands
    )
    dead = [sense.name for sense, values in pairs if len(values) and np.ptp(values) < 1e-9]
    if dead:
        warnings.append(f"These senses never changed: {', '.join(dead)}.")
    findings.problems += [prefix + text for text in problems]
    findings.warnings += [prefix + text for text in warnings]
    return seconds, whole
