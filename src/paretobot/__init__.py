"""Evolve the whole Pareto set of neural controllers for a robot."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from paretobot.api import *  # noqa: F403
    from paretobot.extending import *  # noqa: F403

_MODULES = {
    "api": ["Experiment", "ParetobotError", "Study", "Trace", "check", "compare", "init", "reproduce", "run"],
    "extending": [
        "Activation",
        "Algorithm",
        "Bits",
        "Brains",
        "Channel",
        "Controller",
        "Encoding",
        "Ending",
        "Feedback",
        "Motor",
        "Network",
        "Ports",
        "Reals",
        "Search",
        "Sense",
        "Simulator",
        "Space",
        "StepController",
        "Task",
        "objective",
    ],
}
__all__ = [name for names in _MODULES.values() for name in names]


def __getattr__(name: str) -> Any:
    """The names load on first use, so that `paretobot --help` and each worker import only what they need."""
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(f"paretobot.{module}"), name)
    raise AttributeError(f"module 'paretobot' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
