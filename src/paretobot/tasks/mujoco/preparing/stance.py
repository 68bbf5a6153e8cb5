"""A pose in which a legged robot stands.

Neither zero nor mid-range joint angles put common quadrupeds on their feet. So each leg is bent until its tip
is under its hip, all at one depth, with the knee clear of the ground.
"""

import mujoco
import numpy as np

from paretobot.core.arrays import Array
from paretobot.tasks.mujoco.anatomy import (
    Data,
    Joint,
    Model,
    bounds,
    limb_ends,
    limb_joints,
    lowest_point,
    outline,
    placed,
    posed,
    welded_geoms,
)

_CROUCH = 0.75
"""The depth of the feet, as a share of the furthest that every leg can reach down."""
_TRIES = 400


def within_limits(model: Model, base: int, qpos: Array) -> Array:
    inside = qpos.copy()
    for joint in limb_joints(model, base, at_base=False):
        if model.jnt_limited[joint]:
            inside[model.jnt_qposadr[joint]] = np.clip(qpos[model.jnt_qposadr[joint]], *model.jnt_range[joint])
    return inside


def standing(model: Model, base: int, any_limbs: bool) -> Array:
    """The model's own pose if it stands in it on bent legs or on two, or has no legs; and otherwise one that does.

    With `any_limbs`, every limb that can reach the ground is taken for a leg.
    """
    qpos = within_limits(model, base, model.qpos0)
    data = posed(model, qpos)
    legs = [_Leg(model, data, base, end) for end in limb_ends(model, base)]
    legs = [leg for leg in legs if len(leg.addresses) >= 2]
    if len(legs) >= 4 and not any_limbs:
        legs = [] if stands_on_two(model, base, qpos) else _in_pairs(legs)
    if len(legs) < 4:
        return qpos
    # A limb that cannot get near the depth that most can is a neck, an arm or a tail.
    hips = np.median([leg.hip[2] for leg in legs])
    legs = [leg for leg in legs if hips - leg.lowest > 0.5 * np.median([hips - other.lowest for other in legs])]
    belly = lowest_point(model, qpos, belly_geoms) if len(belly_geoms := welded_geoms(model, base)) else hips
    lowest = max((leg.lowest for leg in legs), default=belly)
    if len(legs) < 4 or lowest >= belly:
        return qpos
    tips = np.array([leg.tip(leg.rest) for leg in legs])
    centre = np.average(data.xipos, axis=0, weights=model.body_mass * (model.body_rootid == model.body_rootid[base]))
    drop = hips - lowest
    level = np.ptp(tips[:, 2]) < 0.05 * drop and tips[:, 2].max() < belly - 0.1 * drop
    balanced = np.all(np.abs(tips.mean(axis=0) - centre)[:2] < 0.1 * np.ptp(tips, axis=0)[:2])
    # Legs straight under the hips can hardly push off, but sprawling ones can.
    sprawl = np.linalg.norm(tips - [leg.hip for leg in legs], axis=1, keepdims=True) > 1.08 * (hips - tips[:, 2:])
    if level and balanced and (sprawl.all() or tips[:, 2].min() > hips - 0.92 * drop):
        return qpos
    for leg in legs:
        qpos[leg.addresses] = leg.reaching(min(hips - _CROUCH * drop, (belly + lowest) / 2))
    return qpos


def stands_on_two(model: Model, base: int, qpos: Array) -> bool:
    """Whether two limbs end well below all else, and under its centre of mass."""
    data, ends = mujoco.MjData(model), limb_ends(model, base)
    boxes = np.array([bounds([model], data, qpos, welded_geoms(model, end)) for end in ends])[:, :, 0]
    boxes, centre = boxes[boxes[:, 0, 2].argsort()], posed(model, qpos).subtree_com[base]
    height, (low, high) = centre[2] - boxes[0, 0, 2], (boxes[:2, 0].min(axis=0), boxes[:2, 1].max(axis=0))
    are_lowest = boxes[1, 0, 2] - low[2] < 0.1 * height and boxes[2, 0, 2] - low[2] > 0.3 * height
    return bool(are_lowest and np.all(np.maximum(low - centre, centre - high)[:2] < 0.15 * height))


def _in_pairs(limbs: list["_Leg"]) -> list["_Leg"]:
    """Those that have a twin, and hang no higher than most do. An arm does not, and its fingers are no twins."""
    hips = np.median([limb.hip[2] for limb in limbs])
    drop = np.median([limb.hip[2] - limb.lowest for limb in limbs])

    def are_twins(one: _Leg, other: _Leg) -> bool:
        alike = len(one.addresses) == len(other.addresses) and abs(one.hip[2] - other.hip[2]) < 0.1 * drop
        return alike and not np.intersect1d(one.addresses[-2:], other.addresses[-2:]).size

    return [limb for limb in limbs if limb.hip[2] < hips + 0.25 * drop and any(are_twins(limb, o) for o in limbs)]


class _Leg:
    def __init__(self, model: Model, data: Data, base: int, end: int) -> None:
        self._model, self._data = model, data
        chain = [end]
        while model.body_parentid[chain[0]] != base:
            chain.insert(0, model.body_parentid[chain[0]])
        joints = [
            j for j in range(model.njnt) if model.jnt_bodyid[j] in chain and model.jnt_type[j] == Joint.mjJNT_HINGE
        ]
        self.addresses = model.jnt_qposadr[joints]
        if len(joints) < 2:
            return
        self.rest, self._knee = data.qpos[self.addresses], joints[-1]
        limited = model.jnt_limited[joints].astype(bool)
        low, high = np.where(limited, model.jnt_range[joints].T, [[-np.inf], [np.inf]])
        self._low, self._high = np.maximum(low, self.rest - np.pi), np.minimum(high, self.rest + np.pi)
        self.tip_body, self._tip = end, np.zeros((1, 3))
        self.tip(self.rest)
        self.hip = data.xanchor[joints[min(len(joints) - 2, 1)]].copy()
        # The tip is the solid point furthest from the last joint.
        points = [(model.geom_bodyid[g], p[None]) for g in welded_geoms(model, end) for p in outline(model, g)]
        knee = data.xanchor[self._knee]
        self.tip_body, self._tip = max(points, key=lambda point: np.linalg.norm(placed(data, *point) - knee))
        self._poses = np.random.default_rng(0).uniform(self._low, self._high, (_TRIES, len(joints)))
        self.lowest = min(self.tip(pose)[2] for pose in self._poses)
        self.tip(self.rest)

    def tip(self, angles: Array) -> Array:
        self._data.qpos[self.addresses] = angles
        mujoco.mj_kinematics(self._model, self._data)
        return placed(self._data, self.tip_body, self._tip)[0]

    def reaching(self, ground: float) -> Array:
        """The angles nearest the model's own that put the tip on the ground below the hip."""
        from scipy.optimize import least_squares

        target, size = np.array([*self.hip[:2], ground]), self.hip[2] - self.lowest

        def misfit(angles: Array) -> Array:
            miss = (self.tip(angles) - target) / size * [1, 1, 5]
            kneeling = max(0.0, 0.25 - (self._data.xanchor[self._knee, 2] - ground) / size)
            return np.concatenate([miss, [5 * kneeling], 0.05 * (angles - self.rest)])

        margin = 0.05 * (self._high - self._low)
        bounds = self._low + margin, self._high - margin + 1e-9
        starts = sorted(self._poses, key=lambda pose: np.square(misfit(pose)).sum())[:8]
        fits = [least_squares(misfit, np.clip(start, *bounds), bounds=bounds) for start in starts]
        # A knee that can bend either way is a tie, which every leg must break alike.
        return min(fits, key=lambda fit: (round(fit.cost, 3), self._knee_at(fit.x))).x.round(4)

    def _knee_at(self, angles: Array) -> float:
        self.tip(angles)
        return float(self._data.xanchor[self._knee, :2].sum())
