"""Nested tables of settings, addressed by dotted keys such as `task.robot.radius`."""

from collections.abc import Mapping
from typing import Any

from paretobot.core.errors import ParetobotError

Table = dict[str, Any]

PARTS = ("task", "controller", "algorithm")
NAMED = (*PARTS, "task.robot", "task.arena")
"""The tables whose `name` chooses a part, a preset or a file. Their other keys are changes to that choice."""


def flatten(table: Mapping[str, Any], prefix: str = "") -> Table:
    """Every value that is not itself a table, and every empty table, by its dotted key."""
    flat: Table = {}
    for key, value in table.items():
        is_table = isinstance(value, Mapping) and value
        inner = flatten(value, f"{prefix}{key}.") if is_table else {f"{prefix}{key}": value}
        for dotted in inner.keys() & flat.keys():
            raise ParetobotError(f"{dotted} is set twice.")
        flat |= inner
    return flat


def is_under(key: str, parent: str) -> bool:
    return key == parent or key.startswith(parent + ".")


def table_named_by(key: str) -> str | None:
    """The table that a key chooses the name of: `task.robot` for both `task.robot` and `task.robot.name`."""
    table = key.removesuffix(".name")
    return table if table in NAMED else None


def value_at(table: Table, key: str) -> Any:
    """None if it is not set."""
    value: Any = table
    for step in key.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    return value


def without(table: Table, key: str) -> Table:
    head, _, rest = key.partition(".")
    if not rest:
        return {name: value for name, value in table.items() if name != head}
    return table | {head: without(table[head], rest)} if isinstance(table.get(head), dict) else table


def with_value(table: Table, key: str, value: Any) -> Table:
    """A copy with one setting replaced."""

    def replaced(inner: Table, head: str, *rest: str) -> Table:
        if not rest:
            return inner | {head: value}
        child = {} if inner.get(head) is None else inner[head]
        # A preset that is given a change becomes a table that names it.
        child = {"name": child} if isinstance(child, str) else child
        if not isinstance(child, dict):
            raise ParetobotError(f"Cannot set {key}: {head} is not a table.")
        return inner | {head: replaced(child, *rest)}

    return replaced(table, *key.split("."))


def _outermost_first(changes: Table) -> list[tuple[str, Any]]:
    return sorted(changes.items(), key=lambda pair: (pair[0].count("."), not pair[0].endswith(".name")))


def overridden(table: Table, changes: Table) -> Table:
    """A copy with the flat `changes` made. A new name clears its table, all but an algorithm's population."""
    for key, value in _outermost_first(changes):
        named = table_named_by(key)
        old = value_at(table, named) if named and named != key else None
        # A part that has no name yet is only being given one. A robot or an arena with none is defined in place.
        if named and isinstance(old, dict) and old.get("name", value if named in PARTS else None) != value:
            table = with_value(table, named, {kept: old[kept] for kept in ["population"] if kept in old})
        table = with_value(table, key, value)
    return table


def combined(table: Table, changes: Table) -> Table:
    """A copy with the changes of one combination of a sweep. A new name keeps the other keys of its table."""
    for key, value in _outermost_first(changes):
        old = value_at(table, key)
        others = without(old, "name") if isinstance(old, dict) else {}
        if others and key in NAMED and isinstance(value, str) and not value.startswith("{"):
            value = {"name": value} | others
        elif others and value and isinstance(value, dict):
            value = value | others
        table = with_value(table, key, value)
    return table
