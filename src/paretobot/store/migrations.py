"""Reading studies that were stored in an older format. docs/store.md says how the formats differ."""

import io
import json
import math
from typing import Any
from zipfile import BadZipFile

import numpy as np

from paretobot.experiments.dotted_keys import Table, is_under
from paretobot.store.arrays import damaged, json_array, to_bytes

_FIRST_RULES: Table = {"rules": 1, "pose": None, "feet": None, "floor_friction": None}
_FIRST_RULES |= {key: {} for key in ("stiffness", "damping", "max_torque", "armature")}
_FIRST_RULES |= dict.fromkeys(["leg_length", "top_speed", "sidesteps", "twins", "tip", "spacing"])


def upgraded_experiment(experiment: dict[str, Any], stored_format: int) -> dict[str, Any]:
    """With the settings that its format implied. Variants keep their keys, and so solutions keep their ids."""
    if stored_format >= 2:
        return experiment
    pinned: Table = {}
    for variant in experiment["variants"]:
        del variant["runs_users_code"]
        variant |= {"confirmable": variant["noisy"], "automatic": [], "engine": ""}
        if variant["settings"]["controller"]["name"] == "cpg":
            variant["settings"]["controller"]["max_lag"] = math.pi
        if variant["settings"]["controller"]["name"] == "mlp":
            variant["settings"]["controller"]["rate"] = None
        if variant["settings"]["task"]["name"] == "mujoco":
            pinned = {"engine": "mujoco", "chosen": _FIRST_RULES}
            variant["settings"]["task"] |= {"self_contact": "collide", "base": None, "bend": 0.0} | pinned
            variant["settings"]["task"]["motors"] |= dict.fromkeys(["joints", "damping", "max_command"])
            variant["settings"]["task"] |= dict.fromkeys(["commands", "tip", "pushes", "terrain"])
            variant["settings"]["task"] |= dict.fromkeys(["edits", "healthy", "max_sensed_velocity"])
            variant["settings"]["task"]["noise"] |= {"gains": 0.0, "delay": 0.0, "state": 0.0}
            variant |= {"automatic": list(pinned), "engine": "mujoco, the slower one, as the study is older than lanes"}
    written = {key: experiment.pop(key) for key in ("swept", "exclude")}
    # The budgets of an exhaustive search were cut to the number of its genomes.
    usual = min(experiment["variants"], key=lambda variant: variant["settings"]["algorithm"]["name"] == "exhaustive")
    budgets = [] if any(is_under(key, "budget") for key in written["swept"]) else usual["budgets"]
    return experiment | {"pinned": pinned, "written": written, "budgets": budgets, "reference": None}


def upgraded_blob(blob: bytes, stored_format: int) -> bytes:
    """Format 1 kept arrays in NumPy's .npz format, and called a recorded network's layers stages."""
    if stored_format >= 2:
        return blob
    try:
        arrays = dict(np.load(io.BytesIO(blob), allow_pickle=False))
        if ".about" in arrays:
            *others, network = json.loads(arrays[".about"].tobytes())
            arrays[".about"] = json_array([*others, network and network | {"layers": network["stages"]}])
        return to_bytes(arrays)
    except (BadZipFile, EOFError, KeyError, NotImplementedError, TypeError, ValueError) as error:
        raise damaged(error) from None


def upgraded_retest_names(names: list[str], stored_format: int) -> dict[str, str]:
    """The name that each has now. In format 1, a user's own retest could have the confirmation's."""
    renamed = "confirmation"
    while stored_format < 2 and renamed in names:
        renamed = f"own {renamed}"
    return {name: renamed if name == "confirmation" else name for name in names}
