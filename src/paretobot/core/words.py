"""Numbers and values in sentences."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shortened(text: str, limit: int = 60) -> str:
    """A value's text, cut to fit in a message or a table's cell."""
    return text if len(text) <= limit else text[: limit - 3] + "..."
