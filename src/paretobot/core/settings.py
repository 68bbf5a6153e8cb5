"""Settings: strict, frozen tables whose errors name the key at fault."""

import contextlib
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, JsonValue, TypeAdapter, ValidationError, model_validator

from paretobot.core.errors import ParetobotError, unknown
from paretobot.core.files import Written, with_origin
from paretobot.core.words import shortened


class Typed(Written):
    """Text from the command line. The setting that it is given to decides what it means."""

    def items(self) -> list[Any]:
        """The text as a list: a TOML array, or words between commas."""
        value = self._as_toml()
        if isinstance(value, list):
            return value
        return [Typed.like(self, item.strip()) for item in self.strip().strip("[]").split(",") if item.strip()]

    def _as_toml(self) -> Any:
        text = self.lower() if self.lower() in ("true", "false") else str(self)
        with contextlib.suppress(tomllib.TOMLDecodeError):
            return with_origin(tomllib.loads(f"value = {text}")["value"], self.origin)
        # TOML has no .5 or 5.
        with contextlib.suppress(ValueError):
            return float(text)
        return Written.like(self, self)

    def read_as(self, kind: Any) -> Any:
        """The first reading of the text that is a `kind`; or else the plainest, for the error to show."""
        value = self._as_toml()
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        words = [item._as_toml() if isinstance(item, Typed) else item for item in self.items()]
        adapter = TypeAdapter(kind)
        for reading in (value, Written.like(self, self), words):
            with contextlib.suppress(ValidationError):
                adapter.validate_python(reading, strict=True)
                return reading
        return value


def _untyped(table: Any) -> Any:
    if not isinstance(table, dict):
        return table
    return {key: value.read_as(JsonValue) if isinstance(value, Typed) else value for key, value in table.items()}


FREE_KEYS = BeforeValidator(_untyped)
"""Marks a table whose keys are the user's, so that values from the command line mean what they look like."""


class Settings(BaseModel):
    """The base of every table of an experiment. A field's docstring is its help."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        strict=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _read_typed(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        table = cls._expanded(table)
        read = dict(table)
        for key, value in table.items():
            if key not in cls.model_fields:
                raise ValueError(unknown("setting", key, cls.model_fields))
            kind = cls.model_fields[key].annotation
            if isinstance(value, Typed):
                # A table's own validator reads a name as a preset or a file.
                nested = isinstance(kind, type) and issubclass(kind, Settings)
                read[key] = value.read_as(dict[str, Any] | str if nested else kind)
        return read

    @classmethod
    def _expanded(cls, table: dict[str, Any]) -> dict[str, Any]:
        """A chance to replace the names of presets and files with what they hold."""
        return table

    @classmethod
    def takes(cls, key: str, table: dict[str, Any]) -> bool:
        """Whether `key` is one of its settings, given the others in `table`."""
        return key in cls.model_fields

    @classmethod
    def parse(cls, table: Any, where: str, files: dict[str, bytes] | None = None) -> Self:
        """Check a user's table, which messages call `where`. `files` holds the study's copies of files."""
        try:
            return cls.model_validate(table, context=files)
        except ValidationError as errors:
            # Of a union's members, the one that got furthest is the one that was meant.
            found = errors.errors()
            error = max((e for e in found if e["loc"][:1] == found[0]["loc"][:1]), key=lambda e: len(e["loc"]))
        path = "".join(_step(part) for part in error["loc"])
        key = where + (path.removeprefix(".") if not where or where.endswith(" ") else path)
        if error["type"] == "value_error":
            cause = str(error["ctx"]["error"])
        elif error["type"] == "missing":
            cause = "This setting is required."
        else:
            rule = "Input should be a table" if error["type"] == "model_type" else error["msg"]
            cause = f"{rule.replace(' after validation', '')}; got {_shown(error['input'])}."
        raise ParetobotError(f"{key.removesuffix(': ')}: {cause}" if key else cause)


def _step(part: str | int) -> str:
    """One step of pydantic's path to an error, less the names that it gives the members of a union."""
    if isinstance(part, int):
        return f"[{part}]"
    return f".{part}" if part.isidentifier() and part not in ("int", "float", "str") else ""


def _shown(value: Any) -> str:
    return shortened(repr(value))


def presets(folder: Path, suffix: str = ".toml") -> dict[str, Path]:
    """The files that the package ships in `folder`, by name."""
    return {path.stem: path for path in sorted(folder.glob(f"*{suffix}"))}


def split_preset(value: Any) -> tuple[Any, Any]:
    """The preset or file that a value names, or None, and the changes to it. A table names one as `name`."""
    value = value.read_as(dict[str, Any] | str) if isinstance(value, Typed) else value
    if isinstance(value, str):
        return value, {}
    if isinstance(value, dict) and "name" in value:
        return value["name"], {key: item for key, item in value.items() if key != "name"}
    return None, value


def locate(name: Any, what: str, known: Mapping[str, Path]) -> Path:
    """The file that a preset's name or a path stands for."""
    if not isinstance(name, str):
        raise ParetobotError(f"The {what} must be a name or a file's path; got {_shown(name)}.")
    if name in known:
        return known[name]
    origin = getattr(name, "origin", None)
    # Unlike pathlib's, these take any text without raising.
    path = Path(origin.folder if origin else "", os.path.expanduser(name))  # noqa: PTH111
    if os.path.isfile(path):  # noqa: PTH113
        return path
    if path.suffix or len(Path(name).parts) > 1:
        raise ParetobotError(f"No such {what} file: {shortened(str(path), 500)}")
    raise unknown(what, name, known)


def ordered(name: str) -> Any:
    """A check for a class of settings: that its `min_NAME` is not above its `max_NAME`."""

    def check(settings: Settings) -> Settings:
        if getattr(settings, f"min_{name}") > getattr(settings, f"max_{name}"):
            raise ValueError(f"min_{name} must not be above max_{name}.")
        return settings

    return model_validator(mode="after")(check)
