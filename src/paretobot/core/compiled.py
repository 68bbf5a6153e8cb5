"""How the package's loops are compiled, and kept on disk between runs."""

import functools
import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

# NumPy's error model drops the test for zero before each division.
_OPTIONS = {"error_model": "numpy"}


@functools.cache
def _digest(folder: Path) -> str:
    sources = sorted({*folder.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    return hashlib.blake2b(b"".join(path.read_bytes() for path in sources), digest_size=4).hexdigest()


def _stamped(function: F) -> F:
    """Numba's disk cache watches only the function's own file, and misses a change to what it calls.

    Cache files are named after the function, so a digest of its folder and of `core` goes into that name.
    """
    function.__qualname__ += "_" + _digest(Path(function.__code__.co_filename).parent)
    return function


def _cached(decorator: Callable[..., Any], function: Callable[..., Any]) -> Any:
    """Numba refuses to cache where neither the package's folder nor the user's home can be written to."""
    try:
        return decorator(cache=True, **_OPTIONS)(_stamped(function))
    except RuntimeError:
        return decorator(**_OPTIONS)(function)


def kernel(function: F) -> F:
    """A compiled function that Python calls. It releases the interpreter's lock."""
    return _cached(functools.partial(numba.njit, nogil=True), function)


def stage(function: F) -> F:
    """A named part of a kernel. It is inlined, and cannot allocate, so it counts no references."""
    return register_jitable(forceinline=True, _nrt=False, **_OPTIONS)(function)


def callback(function: Callable[..., None], signature: Any) -> Any:
    """A compiled function with an `address`, which kernels call without being compiled again for it."""
    return _cached(functools.partial(numba.cfunc, signature), function)


@contextmanager
def when_compiling(notify: Callable[[], None]) -> Iterator[None]:
    """Call `notify` once if anything has to be compiled inside the block."""

    class Listener(event.Listener):  # type: ignore[misc]
        told = False

        def on_start(self, _: Any) -> None:
            if not self.told:
                self.told = True
                notify()

        def on_end(self, _: Any) -> None:
            """Numba requires it; only the start is news."""

    with event.install_listener("numba:compile", Listener()):
        yield
