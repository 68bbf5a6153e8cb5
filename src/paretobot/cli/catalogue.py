"""The `list` command."""

import inspect
import json
from typing import Annotated, Any

from typer import Argument

from paretobot.core.errors import unknown


def list_parts(
    name: Annotated[str | None, Argument(help="A task, controller or algorithm whose settings to show.")] = None,
) -> None:
    """List the built-in experiments, and what they can be made of."""
    from paretobot.controllers import CONTROLLERS
    from paretobot.objectives import OBJECTIVES
    from paretobot.search import ALGORITHMS
    from paretobot.study.budget import Budget
    from paretobot.study.document import EXPERIMENTS
    from paretobot.tasks import TASKS
    from paretobot.tasks.body import Entry

    registries: dict[str, dict[str, Any]] = {
        "Tasks": TASKS.all,
        "Controllers": CONTROLLERS.all,
        "Algorithms": ALGORITHMS.all,
    }
    if name is not None:
        parts = {key: part for registry in registries.values() for key, part in registry.items()}
        parts |= {"body": Entry, "budget": Budget}
        if name not in parts:
            raise unknown("task, controller or algorithm", name, parts)
        _section(f"{name}: {_headline(parts[name])}", _settings(parts[name]))
        return

    def described(files: dict[str, Any]) -> dict[str, str]:
        return {key: path.read_text("utf-8").partition("\n")[0].strip("#<!-> ") for key, path in files.items()}

    _section("Experiments", described(EXPERIMENTS))
    for title, registry in registries.items():
        _section(title, {key: _headline(part) for key, part in registry.items()})
    for key, task in TASKS.all.items():
        for setting, files in task.presets.items():
            _section(f"task.{setting} for {key}", described(files))
    _section(
        "Objectives and measures",
        {
            key: f"{'max' if part.maximise else 'min'}  {part.about}{f' [{part.unit}]' if part.unit else ''}"
            for key, part in OBJECTIVES.all.items()
        },
    )
    print("`paretobot list NAME` shows the settings of a task, a controller, an algorithm, the body or the budget.")


def _headline(part: Any) -> str:
    return (inspect.getdoc(part) or "").partition("\n")[0]


def _settings(part: Any, prefix: str = "") -> dict[str, str]:
    rows = {}
    for key, field in part.model_fields.items():
        default = "" if field.is_required() or field.default in (None, [], {}) else f" = {json.dumps(field.default)}"
        rows[prefix + key + default] = " ".join((field.description or "").split())
        if hasattr(field.annotation, "model_fields"):
            rows |= _settings(field.annotation, f"{prefix}{key}.")
    return rows


def _section(title: str, rows: dict[str, str]) -> None:
    width = max(map(len, rows))
    print(title, *(f"  {key:<{width}}  {text}" for key, text in rows.items()), "", sep="\n")
