"""From a traced program to machine code for this processor, which is kept on disk between runs."""

import contextlib
import ctypes
import functools
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite
import llvmlite.binding as llvm
import platformdirs

from paretobot.core.compiled import announce_compiling, sources_digest
from paretobot.core.errors import ParetobotError
from paretobot.core.outputs import replacing
from paretobot.lanes.program import ENTRY, tracing

MAX_CACHED = 500
"""Files of compiled code to keep, at up to a few hundred kilobytes each. The oldest go first."""
FUNCTION = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)
_CHECKSUM_BYTES, _SIZE_BYTES = 32, 8


class Processor(NamedTuple):
    name: str
    features: str
    triple: str = llvm.get_process_triple()

    @property
    def width(self) -> int:
        """The floats in one register of AVX-512 or AVX2. A robot's step is slower in any more lanes than that."""
        return 16 if "+avx512f" in self.features else 8


WEBASSEMBLY = Processor("mvp", "+nontrapping-fptoint,+sign-ext", "wasm32-unknown-unknown")
"""With only those extensions that every browser has."""


@functools.cache
def processor() -> Processor:
    """This machine's, unless Numba's variables name another: one choice then holds for all compiled code."""
    name = os.environ.get("NUMBA_CPU_NAME")
    features = os.environ.get("NUMBA_CPU_FEATURES", "" if name == "generic" else llvm.get_host_cpu_features().flatten())
    return Processor(name or llvm.get_host_cpu_name(), features)


class MachineCode:
    """A loaded function. It runs without the interpreter's lock."""

    def __init__(self, code: bytes, workspace: int, target: Processor) -> None:
        self.workspace = workspace
        """The bytes of working memory that each call needs."""
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine(target))
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        self.address: int = self._engine.get_function_address(ENTRY)
        self.run = FUNCTION(self.address)


def machine_code(trace: Callable[[], None], width: int | None, identity: bytes) -> MachineCode:
    """`identity` must tell `trace` from every other function of this package, with all the data that it closes over."""
    return MachineCode(*object_code(trace, width, identity, processor()), processor())


def object_code(trace: Callable[[], None], width: int | None, identity: bytes, target: Processor) -> tuple[bytes, int]:
    """The compiled function, and the bytes of working memory that it needs."""
    key = repr((sources_digest(), llvmlite.__version__, target, width)).encode() + identity
    path = cache_folder() / f"{hashlib.sha256(key).hexdigest()[:32]}.kernel"
    data = _read(path)
    if data is None:
        announce_compiling()
        with tracing(width) as program:
            trace()
        text, workspace = program.finished()
        data = workspace.to_bytes(_SIZE_BYTES) + _compiled(text, target)
        _write(path, data)
    return data[_SIZE_BYTES:], int.from_bytes(data[:_SIZE_BYTES])


def cache_folder() -> Path:
    return Path(os.environ.get("PARETOBOT_CACHE") or platformdirs.user_cache_dir("paretobot"))


def _machine(target: Processor) -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    kind = llvm.Target.from_triple(target.triple)
    return kind.create_target_machine(target.name, target.features, opt=2, jit=target != WEBASSEMBLY)


def _compiled(text: str, target: Processor) -> bytes:
    """Tracing has folded constants and dropped repeats, so all that is left to do is to put variables in registers."""
    machine, module = _machine(target), llvm.parse_assembly(text, llvm.create_context())
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_aggressive_dce_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(2)))
    return machine.emit_object(module)


def _read(path: Path) -> bytes | None:
    """None if it is missing or damaged."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    checksum, data = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    return data if hashlib.sha256(data).digest() == checksum else None


def _write(path: Path, data: bytes) -> None:
    """Where the folder cannot be written to, each process compiles for itself."""
    with contextlib.suppress(ParetobotError, OSError):
        with replacing(path) as draft:
            draft.write_bytes(hashlib.sha256(data).digest() + data)
        for old in sorted(path.parent.glob("*.kernel"), key=os.path.getmtime)[:-MAX_CACHED]:
            old.unlink()
