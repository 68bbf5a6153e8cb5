"""What a result depends on besides the experiment: the software, and the processor."""

import functools
import hashlib
import platform
from importlib.metadata import version
from pathlib import Path

_LIBRARIES = ("paretobot", "numpy", "numba", "moocore", "mujoco-core")


@functools.cache
def versions() -> dict[str, str]:
    here = {"python": platform.python_version(), "system": f"{platform.system()} {platform.machine()}"}
    return here | {library: version(library) for library in _LIBRARIES}


@functools.cache
def software() -> dict[str, str]:
    """What a worker must share with the process that gives it slices. Two commits can have one version number."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"), key=Path.as_posix)
    digest = hashlib.blake2b("".join(path.read_text("utf-8") for path in sources).encode(), digest_size=6).hexdigest()
    libraries = {library: versions()[library] for library in _LIBRARIES}
    return {"Python": ".".join(platform.python_version_tuple()[:2]), **libraries, "paretobot's code": digest}


@functools.cache
def processor() -> str:
    """The type that kernels are compiled for, such as "x86_64 znver5"."""
    from llvmlite.binding import get_host_cpu_name
    from numba import config

    return f"{platform.machine()} {config.CPU_NAME or get_host_cpu_name()}"
