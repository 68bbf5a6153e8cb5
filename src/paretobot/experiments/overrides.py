"""Overrides, from the command line or from Python, in the form that an experiment file gives settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from paretobot.core.errors import ParetobotError
from paretobot.core.files import Files, Origin, digest_of, with_origin
from paretobot.core.settings import Settings, Typed
from paretobot.experiments.dotted_keys import PARTS, Table, flatten, is_under, table_named_by
from paretobot.usercode.references import is_code, refer


@dataclass(frozen=True)
class Overrides:
    """Each table is flat, with dotted keys."""

    settings: Table
    budget: Table
    sweep: Table
    files: Files
    """The Python objects among them, which the tables name by reference."""

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        files: Files = {}
        flat = flat_settings(with_origin(_plain(given, files), Origin(Path())))
        for key in flat.keys() & {"budget", "sweep"}:
            raise ParetobotError(f"{key} is a table: set one of its keys, as in {key}.KEY=VALUE.")

        def take(table: str) -> Table:
            keys = [key for key in flat if is_under(key, table)]
            return {key.removeprefix(f"{table}.").replace('"', ""): flat.pop(key) for key in keys}

        budget, sweep = take("budget"), take("sweep")
        return cls(flat, budget, sweep, files)

    @property
    def bring_code(self) -> bool:
        """Whether any of them names users' code."""
        return is_code(repr([self.settings, self.sweep]))


def flat_settings(table: Table) -> Table:
    """By dotted keys, with `task`, `controller` or `algorithm` alone spelled out as that table's keys."""
    tables = {}
    for key, value in table.items():
        if key in (*PARTS, "budget", "sweep"):
            value = value.read_as(Table | str) if isinstance(value, Typed) else value
            if isinstance(value, dict) and not value:
                continue
        tables[key] = {"name": value} if key in PARTS and isinstance(value, str) else value
    flat = flatten(tables)
    # A name may have been typed in quotes.
    names = [key for key in flat if key.endswith(".name") and table_named_by(key) and isinstance(flat[key], Typed)]
    return flat | {key: flat[key].read_as(str) for key in names}


def _plain(value: Any, files: Files) -> Any:
    """A value from Python as TOML would have given it."""
    if isinstance(value, Mapping):
        return {key: _plain(item, files) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item, files) for item in value]
    if isinstance(value, Settings):
        return {"name": refer(type(value), files), **value.model_dump()}
    if isinstance(value, bytes):
        files[digest_of(value)] = value
        return digest_of(value)
    if isinstance(value, Path):
        return str(value)
    if callable(value):
        return refer(value, files)
    return value.tolist() if hasattr(value, "tolist") else value
