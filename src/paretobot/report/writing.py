"""A study's report: the page, and the figures beside it."""

import base64
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from paretobot.analysis import sweeps
from paretobot.analysis.convergence import Convergence
from paretobot.analysis.quality import Quality
from paretobot.analysis.robustness import StaleRetestError, retest_columns
from paretobot.core.outputs import inside, not_an_input, replacing
from paretobot.report.figures.convergence import draw_convergence
from paretobot.report.figures.fronts import draw_front, draw_study_front
from paretobot.report.figures.retests import draw_retest
from paretobot.report.figures.sweeps import draw_heatmap
from paretobot.report.page.clips import record
from paretobot.report.page.html import render_page
from paretobot.report.page.pooled_fronts import PooledFronts
from paretobot.report.scenes import scene_of
from paretobot.report.text.retests import compact, heading
from paretobot.running.folders import FIGURES, REPORT
from paretobot.store.results import Results
from paretobot.store.retests import CONFIRMATION, Retest, stored_retests


def write_report(results: Results) -> Path:
    inside(results.folder, FIGURES, "any")
    pooled, name = PooledFronts(results), results.experiment.name
    clips = record(pooled)
    convergence = Convergence(Quality([results])) if pooled.size else None
    heatmaps = sweeps.heatmaps(convergence.quality) if convergence else []
    retests = [_retest_section(results, retest) for retest in stored_retests(results).values() if pooled.size]
    with replacing(results.folder / REPORT) as draft:
        draft.write_text(render_page(pooled, clips, convergence, heatmaps, retests), "utf-8", errors="replace")

    with _figure_files(results, "front") as paths:
        draw_study_front(results, *paths)
    if len(results.runs) > 1:
        with _figure_files(results, "merged front") as paths:
            draw_front(results, results.select(merged=True), f"{name}: the best across runs", *paths)
    if convergence:
        with _figure_files(results, "hypervolume") as paths:
            draw_convergence(convergence, name, *paths)
        for heatmap in heatmaps:
            with _figure_files(results, f"sweep {heatmap.name}") as paths:
                draw_heatmap(heatmap, name, sweeps.caption(convergence.quality), *paths)
    if clips.opening and clips.opening.trace["length"][0].any():
        run, solution = pooled.solution(next(iter(clips.by_point)))
        with _figure_files(results, "solution") as paths:
            title = f"{name}: solution {run.ids(solution)[0]}"
            scene_of(clips.opening.scene).draw_still(clips.opening.trace, title, *paths)
    return results.folder / REPORT


@contextmanager
def _figure_files(results: Results, name: str) -> Iterator[tuple[Path, Path]]:
    """A PDF and a PNG to draw a figure to."""
    stem = re.sub(r"\W+", "-", name)
    pdf, png = (inside(results.folder, FIGURES, f"{stem}.{ending}") for ending in ("pdf", "png"))
    with replacing(pdf) as pdf_draft, replacing(not_an_input(png, results.experiment.files)) as png_draft:
        yield pdf_draft, png_draft


def _retest_section(results: Results, retest: Retest) -> dict[str, Any]:
    """What the page shows of a retest. Its figure is written on the way."""
    section = {"title": "Confirmation" if retest.name == CONFIRMATION else "Retest", "picture": None, "cells": None}
    try:
        table = retest_columns(results, retest)
    except StaleRetestError as error:
        return section | {"heading": str(error)}
    with _figure_files(results, f"retest {retest.name}") as paths:
        draw_retest(results, retest, table, *paths)
        picture = base64.b64encode(paths[1].read_bytes()).decode()
    return section | {"heading": heading(results, retest, table), "picture": picture, "cells": compact(results, table)}
