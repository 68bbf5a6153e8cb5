"""Python functions that are traced and compiled when they are first called with arrays."""

import functools
import itertools
import struct
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from paretobot.lanes.compiler import MachineCode, machine_code, processor
from paretobot.lanes.memory import Buffer, aligned_zeros, argument
from paretobot.lanes.program import current
from paretobot.lanes.values import Kind, Value

_MAX_LOADED = 64
_loaded: dict[tuple[Any, ...], MachineCode] = {}
_loading = threading.Lock()


class Kernel:
    """A function of one NamedTuple, whose fields are contiguous arrays, ints, floats, or more such tuples.

    While it is traced, each array is a Buffer, and each number a Value that all lanes share. So one compiled function
    serves arrays of any size, and any values of those numbers.
    """

    def __init__(self, function: Callable[[Any], None], width: int | None, identity: bytes) -> None:
        """With no `width`, it has no lanes. `identity` must differ between functions that would give different code."""
        self._function, self._width, self._identity = function, width, identity
        self._threads = threading.local()

    def bound(self, arguments: tuple[Any, ...]) -> Callable[[], None]:
        """A call that is ready to be made by this thread, as often as needed."""
        fields = list(_fields(arguments))
        code = self._code(arguments, signature(fields))
        if getattr(self._threads, "code", None) is not code:
            self._threads.code, self._threads.workspace = code, aligned_zeros(code.workspace // 4)
        slots = b"".join(map(packed, fields))
        call = functools.partial(code.run, slots, _address(self._threads.workspace), None)
        # The compiled code holds only addresses, so the call keeps their owners alive.
        call.owners = arguments, code, self._threads.workspace  # type: ignore[attr-defined]
        return call

    def __call__(self, arguments: tuple[Any, ...]) -> None:
        self.bound(arguments)()

    def _code(self, arguments: tuple[Any, ...], types: tuple[str, ...]) -> MachineCode:
        key = self._identity, types, self._width, processor()
        with _loading:
            if key not in _loaded:
                if len(_loaded) >= _MAX_LOADED:
                    del _loaded[next(iter(_loaded))]
                identity = self._identity + repr(types).encode()
                _loaded[key] = machine_code(lambda: self._function(stand_in(arguments)), self._width, identity)
            return _loaded[key]


def _fields(arguments: Any) -> Iterator[Any]:
    for field in arguments:
        if isinstance(field, tuple):
            yield from _fields(field)
        else:
            yield field


def named_fields(arguments: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each array and number, in order, with its dotted name."""
    for name, field in arguments._asdict().items():
        if isinstance(field, tuple):
            yield from named_fields(field, f"{prefix}{name}.")
        else:
            yield prefix + name, field


def signature(fields: Iterable[Any]) -> tuple[str, ...]:
    return tuple(map(_type_of, fields))


def _type_of(field: Any) -> str:
    return field.dtype.str if isinstance(field, np.ndarray) else "float" if isinstance(field, float) else "int"


def _address(array: np.ndarray[Any, Any]) -> int:
    if not array.flags.c_contiguous:
        raise ValueError("Compiled code needs contiguous arrays.")
    return array.ctypes.data


def packed(field: Any) -> bytes:
    """The eight bytes by which compiled code is given it."""
    if isinstance(field, float):
        return struct.pack("d", field)
    return struct.pack("q", _address(field) if isinstance(field, np.ndarray) else field)


def stand_in(arguments: Any) -> Any:
    """What a function is given in their place while it is traced."""
    return _traced(arguments, itertools.count())


def _traced(given: Any, slots: Iterator[int]) -> Any:
    """The stand-in for an argument, loaded from the next slots of the packed ones."""
    if isinstance(given, tuple):
        return type(given)(*(_traced(field, slots) for field in given))
    slot = argument(0, np.int64).at(next(slots)).pointer
    if isinstance(given, np.ndarray):
        return Buffer(current().read(f"load ptr, ptr {slot.name}", [slot]), given.dtype)
    kind, name = (Kind.DOUBLE, "double") if isinstance(given, float) else (Kind.INT, "i64")
    return Value(current().read(f"load {name}, ptr {slot.name}", [slot]), kind, varying=False)
