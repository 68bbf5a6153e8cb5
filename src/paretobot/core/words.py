"""Numbers and values in sentences."""

from collections.abc import Iterable, Mapping
from typing import Any


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shortened(text: str, limit: int = 60) -> str:
    """A value's text, cut to fit in a message or a table's cell."""
    return text if len(text) <= limit else text[: limit - 3] + "..."


def shown(value: Any) -> str:
    """One value of a table, for people."""
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def told_apart(numbers: Iterable[float], fewest_digits: int = 4) -> list[str]:
    """Each with the same significant digits: the fewest that tell apart all those which six digits would."""
    numbers = list(numbers)
    texts = [[f"{number:.{digits}g}" for number in numbers] for digits in range(fewest_digits, 7)]
    return next(option for option in texts if len(set(option)) >= len(set(texts[-1])))


def spanned(values: Mapping[str, float] | Iterable[float]) -> str:
    """As in "3" or "3 to 5"."""
    numbers = list(values.values() if isinstance(values, Mapping) else values)
    return " to ".join(dict.fromkeys(f"{pick(numbers):.3g}" for pick in (min, max)))


def rounded(number: float, figures: int) -> float:
    """To that many significant figures."""
    return float(f"{number:.{figures}g}")
