"""The report's one HTML file."""

import os
import shlex
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from paretobot.analysis.convergence import Convergence
from paretobot.analysis.summary import ADVICE_IF_EMPTY, nothing_feasible
from paretobot.analysis.sweeps import Heatmap, as_text, caption, levels_of
from paretobot.core.words import counted
from paretobot.experiments.dotted_keys import flatten
from paretobot.report.figures import style
from paretobot.report.figures.convergence import MAX_SHADED
from paretobot.report.packing import pack
from paretobot.report.page.clips import Clips
from paretobot.report.page.points import points_of
from paretobot.report.page.pooled_fronts import PooledFronts
from paretobot.report.scenes import scene_of
from paretobot.running.playback import Playback
from paretobot.usercode.references import shown

_ASSETS = Path(__file__).parent / "assets"
_SCRIPTS = (
    "unpack drawing colours views front arena solids ground body driving signals network gait player charts retests"
    " main"
)
_ID = "\0"
"""Stands for a solution's id. No path can hold it."""


def render_page(
    pooled: PooledFronts,
    clips: Clips,
    convergence: Convergence | None,
    heatmaps: list[Heatmap],
    retests: list[dict[str, Any]],
) -> str:
    results, experiment = pooled.results, pooled.experiment
    levels = {axis: levels_of(results.runs, axis) for axis in experiment.axes}
    data = {
        "points": points_of(pooled, clips.by_point),
        "seeds": [str(run.seed) for run in results.runs],
        "swept": [{"name": axis, "levels": names, "ofRun": of.tolist()} for axis, (names, of) in levels.items()],
        "commands": _commands(results.folder, clips.opening, bool(experiment.variants[0].settings["body"])),
        "convergence": convergence and _curves(convergence),
        "heatmaps": [heatmap._asdict() for heatmap in heatmaps],
        "retests": [section["cells"] for section in retests],
        "colours": {
            "palette": style.PALETTE,
            "team": style.TEAM,
            "grey": style.GREY,
            "told": style.GREEN,
            "roles": style.ROLES,
            "viridis": style.ramp("viridis"),
        },
    }
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    return templates.get_template("page.html").render(
        name=experiment.name,
        facts=_facts(pooled),
        unfinished=results.unfinished and counted(results.unfinished, "run"),
        empty_runs=nothing_feasible(results),
        advice=ADVICE_IF_EMPTY,
        convergence=convergence,
        sweep_caption=convergence and heatmaps and caption(convergence.quality).replace("`", ""),
        retests=retests,
        settings=_settings(pooled),
        notes=experiment.notes,
        versions=[*results.versions, {"processors": ", ".join(results.processors)}],
        data=pack(data),
        clips=clips.by_point.values(),
        shared=clips.shared,
        css=(_ASSETS / "page.css").read_text("utf-8"),
        scripts=[(_ASSETS / f"{script}.js").read_text("utf-8") for script in _SCRIPTS.split()],
        plotly=(resources.files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8"),
    )


def _commands(folder: Path, opening: Playback | None, has_body: bool) -> list[dict[str, Any]]:
    """What a reader can do with a solution. The page joins each command's `parts` with the id."""
    path = f"./{folder}" if str(folder).startswith("-") else str(folder)
    quoted = f'"{path}"' if os.name == "nt" else shlex.quote(path)
    scene, is_team = (scene_of(opening.scene), opening.trace.robots > 1) if opening else (None, False)
    commands = {"Draw it": f"paretobot replay {quoted} {_ID}"}
    if scene is None or scene.has_film:
        commands["Film it"] = f"paretobot replay {quoted} {_ID} --out {_ID}.gif"
        commands["Watch it in a window"] = f"paretobot replay {quoted} {_ID} --view"
    commands["Export it"] = f"paretobot export {quoted} {_ID} --out controller.h{' --robot 0' if is_team else ''}"
    if has_body and scene and scene.robot_file_ending:
        commands["Export its body"] = f"paretobot export {quoted} {_ID} --out body{scene.robot_file_ending}"
    commands["Use it in Python"] = (
        f"import paretobot as pb\nstudy = pb.Study({path!r})\n"
        f"act = study.controller('{_ID}'{', robot=0' if is_team else ''})"
    )
    return [{"about": about, "parts": command.split(_ID)} for about, command in commands.items()]


def _curves(convergence: Convergence) -> dict[str, Any]:
    groups = [(f"by {axis}", convergence.by_axis(axis)) for axis in convergence.axes]
    groups.append(("all runs", convergence.overall()))
    if len(convergence.axes) > 1:
        groups += [(band.name, [band]) for band in convergence.by_group()]
    return {
        "title": convergence.title,
        "maxShaded": MAX_SHADED,
        "groups": [
            {"name": name, "bands": [b._asdict() | {"evaluations": b.evaluations.tolist()} for b in bands]}
            for name, bands in groups
        ],
    }


def _facts(pooled: PooledFronts) -> list[str]:
    runs = pooled.results.runs
    evaluations, failures = np.sum([(run.progress.evaluations, run.progress.failures) for run in runs], axis=0)
    facts = [
        counted(len(runs), "run"),
        counted(evaluations, "evaluation") + (f" ({failures:,} failed)" if failures else ""),
        counted(pooled.size, "solution"),
    ]
    return [*facts, f"{pooled.merged.sum():,} best across runs"] if len(runs) > 1 else facts


def _settings(pooled: PooledFronts) -> dict[str, str]:
    """Every setting by its dotted key, with each value that it takes."""
    seeds = pooled.experiment.seeds
    in_a_row = len(seeds) > 2 and seeds == list(range(seeds[0], seeds[-1] + 1))
    values: dict[str, dict[str, None]] = {"seeds": {f"{seeds[0]} to {seeds[-1]}" if in_a_row else as_text(seeds): None}}
    values |= {"reference": {as_text(pooled.experiment.reference): None}} if pooled.experiment.reference else {}
    for variant in pooled.experiment.variants:
        for table in (variant.settings, *({"budget": budget} for budget in variant.budgets)):
            for key, value in flatten(table).items():
                if key in ("objectives", "measures"):
                    value = list(map(shown, value))
                if value not in (None, {}):
                    values.setdefault(key, {})[shown(value) if key.endswith(".name") else as_text(value)] = None
    return {key: " | ".join(texts) for key, texts in values.items()}
