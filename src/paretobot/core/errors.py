"""The error that users are meant to read."""

import difflib
import re
from collections.abc import Iterable

from paretobot.core.words import shortened


class ParetobotError(ValueError):
    """Bad input, or a run that cannot go on. The message names the cause and needs no traceback."""


def missing_extra(what: str, extra: str) -> ParetobotError:
    """The command names the extra's own packages, so it works however paretobot was installed."""
    from importlib.metadata import requires

    markers = [line.partition(";") for line in requires("paretobot") or []]
    packages = " ".join(f'"{package.strip()}"' for package, _, marker in markers if extra in re.findall(r"\w+", marker))
    return ParetobotError(f"{what} needs paretobot's extra `{extra}`: pip install {packages}")


def unknown(what: str, name: str, valid: Iterable[str]) -> ParetobotError:
    """The error for a name that is not among `valid`, with the nearest that are."""
    choices, name = sorted(valid), shortened(name, 80)
    by_case = {choice.lower(): choice for choice in choices}
    nearest = [by_case[match] for match in difflib.get_close_matches(name.lower(), by_case, n=3)]
    if nearest:
        return ParetobotError(f"Unknown {what} {name!r}. Did you mean {' or '.join(nearest)}?")
    return ParetobotError(f"Unknown {what} {name!r}. Choose from: {shortened(', '.join(choices), 1000)}.")
