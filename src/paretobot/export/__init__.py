"""A controller as a file that needs no paretobot. Every format is written from one `Program`."""

import importlib

from paretobot.export.program import Program, as_comment, program_of

__all__ = ["BODY_FORMATS", "FORMATS", "MARK", "as_comment", "exported", "program_of"]

MARK = "Evolved by paretobot. Solution"
"""How every export begins. No other file is ever written over."""
FORMATS = {".h": "header", ".py": "script", ".onnx": "graph"}
BODY_FORMATS = (".xml", ".toml")
"""These hold the robot and not its controller. Its task writes them."""


def exported(program: Program, ending: str, stem: str) -> bytes:
    """Each format loads only the libraries that it needs."""
    return importlib.import_module(f"{__name__}.{FORMATS[ending]}").write(program, stem)
