"""Which geoms can collide, and what their contacts are like, by the rules of MuJoCo's manual."""

from typing import Any, NamedTuple

import mujoco
import numpy as np

from paretobot.core.arrays import Array
from paretobot.lanes.values import Number, maximum
from paretobot.physics.constraints import Softness, softness
from paretobot.physics.model import Model
from paretobot.physics.spatial import vector

_Off = mujoco.mjtDisableBit


class Pair(NamedTuple):
    """Two geoms, in the order of their types. A plane is thus the first."""

    first: int
    second: int
    listed: int
    """Its place among the model's explicit pairs, or -1."""


class Material(NamedTuple):
    margin: Number
    friction: Array
    """For each of a contact's rows but the normal."""
    softness: Softness
    mobility: Number
    """About the acceleration that a unit of force between the two bodies gives."""

    @property
    def form(self) -> tuple[int, int]:
        """Contacts of one form are the same code."""
        return len(self.friction), self.softness.power


def colliding_pairs(model: Any) -> tuple[list[Pair], list[Pair]]:
    """Those with a plane or a height field, and all others."""
    if model.opt.disableflags & _Off.mjDSBL_CONTACT.value:
        return [], []
    solid = np.flatnonzero(model.geom_contype | model.geom_conaffinity)
    first, second = (solid[places] for places in np.triu_indices(len(solid), 1))
    types, affinities = model.geom_contype, model.geom_conaffinity
    bodies = np.sort(model.geom_bodyid[[first, second]], axis=0).astype(np.int64)
    welds = model.body_weldid[bodies]
    parents = model.body_weldid[model.body_parentid[welds]]
    related = (welds > 0).all(axis=0) & (welds == parents[::-1]).any(axis=0)
    allowed = (types[first] & affinities[second] | types[second] & affinities[first]) != 0
    allowed &= (welds[0] != welds[1]) & ~np.isin((bodies[0] << 16) + bodies[1], model.exclude_signature)
    if not model.opt.disableflags & _Off.mjDSBL_FILTERPARENT.value:
        allowed &= ~related
    found = dict.fromkeys(zip(first[allowed].tolist(), second[allowed].tolist(), strict=True), -1)
    for listed, geoms in enumerate(zip(model.pair_geom1.tolist(), model.pair_geom2.tolist(), strict=True)):
        if model.body_weldid[model.geom_bodyid[list(geoms)]].any():
            found[min(geoms), max(geoms)] = listed
    kinds = model.geom_type.tolist()
    pairs = [Pair(a, b, listed) if kinds[a] <= kinds[b] else Pair(b, a, listed) for (a, b), listed in found.items()]
    ground = mujoco.mjtGeom.mjGEOM_PLANE.value, mujoco.mjtGeom.mjGEOM_HFIELD.value
    return [p for p in pairs if kinds[p.first] in ground], [p for p in pairs if kinds[p.first] not in ground]


def deciding_geoms(model: Any, pair: Pair) -> list[int]:
    """Those whose parameters count: both, unless one has the higher priority."""
    priority = max(model.geom_priority[pair.first], model.geom_priority[pair.second])
    return [geom for geom in pair[:2] if model.geom_priority[geom] == priority]


def margin_of(model: Model, pair: Pair) -> float:
    return model.pair_margin[pair.listed] if pair.listed >= 0 else sum(model.geom_margin[list(pair[:2])])


def material_of(model: Model, pair: Pair) -> Material:
    if pair.listed >= 0:
        rows, friction = model.pair_dim[pair.listed], model.pair_friction[pair.listed]
        solref, solimp = model.pair_solref[pair.listed], model.pair_solimp[pair.listed]
    else:
        geoms = deciding_geoms(model, pair)
        rows, solrefs = model.geom_condim[geoms].max(), model.geom_solref[geoms]
        friction = np.frompyfunc(maximum, 2, 1).reduce(model.geom_friction[geoms])[[0, 0, 1, 2, 2]]
        solref = solrefs.mean(axis=0) if (solrefs[:, 0] > 0).all() else solrefs.min(axis=0)
        solimp = model.geom_solimp[geoms].mean(axis=0)
    friction = vector(*(maximum(each, mujoco.mjMINMU) for each in friction[: rows - 1]))
    mobility = sum(model.body_invweight0[model.geom_bodyid[list(pair[:2])], 0])
    return Material(margin_of(model, pair), friction, softness(model, solref, solimp), mobility)
