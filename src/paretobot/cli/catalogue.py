"""The `list` command."""

from typing import Annotated

from typer import Argument, Option

from paretobot.core.errors import unknown


def list_parts(
    name: Annotated[str | None, Argument(help="A task, controller or algorithm; or body or budget.")] = None,
    markdown: Annotated[bool, Option("--markdown", help="Everything, as the manual's page of settings.")] = False,
) -> None:
    """List the built-in experiments and what they can be made of, or one part's settings."""
    from paretobot.cli import reference

    if markdown:
        print(reference.as_markdown())
    elif name is None:
        for title, rows in reference.built_ins().items():
            _section(title, rows)
        print("`paretobot list NAME` shows the settings of a task, a controller, an algorithm, the body or the budget.")
    else:
        parts = {
            key: part for table in (*reference.REGISTRIES.values(), reference.TABLES) for key, part in table.items()
        }
        if name not in parts:
            raise unknown("task, controller or algorithm", name, parts)
        rows = {f"{s.key} = {s.default}".removesuffix(" = "): s.about for s in reference.settings_of(parts[name])}
        _section(f"{name}: {reference.headline(parts[name])}", rows)


def _section(title: str, rows: dict[str, str]) -> None:
    width = max(map(len, rows))
    print(title, *(f"  {key:<{width}}  {text}" for key, text in rows.items()), "", sep="\n")
