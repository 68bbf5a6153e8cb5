"""Writing a file that a user asked for."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from paretobot.core.errors import ParetobotError


def ending(path: Path, known: Collection[str]) -> str:
    """The file's ending, which chooses its format."""
    if path.suffix.lower() not in known:
        raise ParetobotError(f"Cannot tell what to write to {path}: it must end in {', '.join(known)}.")
    return path.suffix.lower()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write in place of `path`, which it replaces only once it is whole."""
    draft = path.with_name(f".{uuid4().hex[:8]}{path.suffix.lower()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise ParetobotError(f"Cannot write {path}: {error.strerror or error}.") from None
