"""Collecting a study's solutions, for another to start from."""

from pathlib import Path

import numpy as np

from paretobot.core.errors import ParetobotError
from paretobot.experiments.earlier import describe_genome, pack_earlier
from paretobot.store.results import Results

MAX_SOLUTIONS = 1000


def solutions_of(folder: Path) -> bytes:
    """The best across its runs; or its last populations, if it found nothing feasible."""
    results = Results(folder)
    chosen = [(run, front) for run, front in results.select(merged=True) if front.size]
    chosen = chosen or [(run, run.population) for run in results.runs if run.population.size]
    if not chosen:
        raise ParetobotError(f"The study in {folder} has no solutions to start from yet.")
    variants = {run.variant.problem_key: run.variant for run, _ in chosen}
    problems = [(results.experiment.recipe(v).unscored(0), v.settings["controller"]["name"]) for v in variants.values()]
    first, *others = (describe_genome(*each) for each in problems)
    if any(other != first for other in others):
        raise ParetobotError(f"The best solutions of the sweep in {folder} have genomes of several kinds.")
    order = np.concatenate([some.scores[:, 0] for _, some in chosen]).argsort(kind="stable")
    order = order[np.linspace(0, len(order) - 1, min(len(order), MAX_SOLUTIONS)).round().astype(int)]
    genomes = problems[0][0].space.unpack(np.concatenate([some.genomes for _, some in chosen])[order])
    return pack_earlier(genomes, first)
