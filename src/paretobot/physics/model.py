"""A compiled model as the traced step reads it."""

import hashlib
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import mujoco
import numpy as np

from paretobot.core.arrays import Array
from paretobot.lanes.memory import Buffer

_OWN_FIELDS = {"geom_stretch": np.eye(3), "geom_shift": np.zeros(3)}
"""Two that MuJoCo lacks: in its body's frame, a mesh's point p is at geom_stretch @ p + geom_shift."""

Varied = Mapping[str, Array]
"""For some fields of a model, a mask of the entries that differ from lane to lane."""


def field_of(model: Any, name: str) -> Array:
    return np.array([_OWN_FIELDS[name]] * model.ngeom) if name in _OWN_FIELDS else getattr(model, name)


def packed(varied: Varied, fields: Mapping[str, Array], count: int) -> Array:
    """(count, number) The entries that differ, from (count, ...) fields, in the order that `Model` reads them."""
    parts = [fields[name][:, varied[name]] for name in sorted(varied)]
    return np.ascontiguousarray(np.hstack([np.empty((count, 0)), *parts]), np.float32)


def digest(model: Any, varied: Varied) -> bytes:
    """Equal for two models only if their steps are the same code."""
    saved = np.zeros(mujoco.mj_sizeModel(model), np.uint8)
    mujoco.mj_saveModel(model, None, saved)
    masks = b"".join(name.encode() + varied[name].tobytes() for name in sorted(varied))
    return hashlib.sha256(saved.data).digest() + hashlib.sha256(masks).digest()


class Model:
    """Has the fields of an MjModel. Real numbers are plain floats, or Values where they differ between lanes."""

    def __init__(self, compiled: Any, varied: Varied, numbers: Buffer) -> None:
        self.compiled, self.varied = compiled, varied
        used = 0
        for name in sorted(varied):
            count = int(varied[name].sum())
            getattr(self, name)[varied[name]] = numbers[used : used + count]
            used += count

    def __getattr__(self, name: str) -> Any:
        field = field_of(self.compiled, name)
        if isinstance(field, np.ndarray) and field.dtype == np.float64:
            field = field.astype(object)
        setattr(self, name, field)
        return field

    @cached_property
    def moving(self) -> list[int]:
        """The bodies that are not fixed to the world, each after its parent."""
        return np.flatnonzero(self.body_weldid).tolist()

    def joints_of(self, body: int) -> range:
        return range(self.body_jntadr[body], self.body_jntadr[body] + self.body_jntnum[body])

    def dofs_of(self, body: int) -> range:
        return range(self.body_dofadr[body], self.body_dofadr[body] + self.body_dofnum[body])

    def is_free(self, joint: int) -> bool:
        return int(self.jnt_type[joint]) == mujoco.mjtJoint.mjJNT_FREE

    def is_slide(self, joint: int) -> bool:
        return int(self.jnt_type[joint]) == mujoco.mjtJoint.mjJNT_SLIDE
