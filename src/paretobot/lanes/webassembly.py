"""A traced function as WebAssembly, with one lane, for a browser to run.

LLVM's object file runs as it is, with no linker. It imports its memory and its stack pointer, and expects its constants
at address 0. The memory holds those, then the stack, the packed arguments, their arrays, and the workspace.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from paretobot.core.arrays import Array
from paretobot.lanes.compiler import WEBASSEMBLY, object_code
from paretobot.lanes.kernels import named_fields, packed, signature, stand_in
from paretobot.lanes.program import aligned

_STACK_BYTES = 2**20
_PADDING = 4
"""Aligning the constants leaves them less than this many times as large as the code that holds them."""


class Module(NamedTuple):
    code: bytes
    """It exports `kernel`, which takes the addresses `arguments`, `workspace` and 0."""
    arguments: int
    """The stack grows down from here."""
    workspace: int
    size: int
    """Of the memory, in bytes."""
    contents: dict[str, tuple[int, Array]]
    """What to put in memory before the first call, and where: each array by its dotted name, and then `arguments`."""


def webassembly(function: Callable[[Any], None], arguments: tuple[Any, ...], identity: bytes) -> Module:
    """It takes what a `Kernel` does."""
    fields = dict(named_fields(arguments))
    identity += repr(signature(fields.values())).encode()
    code, workspace = object_code(lambda: function(stand_in(arguments)), 1, identity, WEBASSEMBLY)
    contents, slots = {}, []
    first = aligned(_PADDING * len(code) + _STACK_BYTES)
    free = aligned(first + 8 * len(fields))
    for name, field in fields.items():
        if isinstance(field, np.ndarray):
            contents[name] = free, _as_bytes(field.tobytes())
            slots.append(packed(free))
            free = aligned(free + field.nbytes)
        else:
            slots.append(packed(field))
    contents["arguments"] = first, _as_bytes(b"".join(slots))
    return Module(code, first, free, free + workspace, contents)


def _as_bytes(data: bytes) -> Array:
    return np.frombuffer(data, np.uint8)
