"""Which models the step in lanes is true of. Whatever is not listed here is not covered."""

from collections.abc import Collection, Iterator
from typing import Any

import mujoco
import numpy as np

from paretobot.core.arrays import Array
from paretobot.physics import sensors
from paretobot.physics.hulls import hull_vertices
from paretobot.physics.pairs import Pair, colliding_pairs, deciding_geoms
from paretobot.physics.shapes import BOX, CAPSULE, CYLINDER, ELLIPSOID, MESH, SPHERE

MAX_DOFS, MAX_BODIES, MAX_PAIRS, MAX_HULL_VERTICES = 100, 150, 20_000, 100_000
"""Past these, compiling would take longer than it is worth."""
LEAST_PYRAMID_FRICTION = 0.04

_CHOICES = {
    "jnt_type": (mujoco.mjtJoint, "joints", "free hinge slide"),
    "actuator_trntype": (mujoco.mjtTrn, "transmissions", "joint jointinparent"),
    "actuator_dyntype": (mujoco.mjtDyn, "actuator dynamics", "none"),
    "actuator_gaintype": (mujoco.mjtGain, "actuator gains", "fixed"),
    "actuator_biastype": (mujoco.mjtBias, "actuator biases", "none affine"),
}
_OPTIONS = {
    "integrator": (mujoco.mjtIntegrator, "euler rk4 implicitfast"),
    "fricmix": (mujoco.mjtFricMix, "max"),
    "solmix": (mujoco.mjtSolMix, "average"),
}
_FLAGS = {
    "disableflags": (mujoco.mjtDisableBit, "contact warmstart filterparent refsafe midphase eulerdamp island"),
    "enableflags": (mujoco.mjtEnableBit, "energy fwdinv invdiscrete"),
}
_FIELDS = {
    "body": "pos quat ipos iquat mass subtreemass inertia invweight0 gravcomp margin user",
    "jnt": "limited actfrclimited solref solimp pos axis stiffness range actfrcrange margin user",
    "dof": "solref solimp frictionloss armature damping dampingpoly invweight0 M0 length",
    "geom": "castshadow solref solimp size aabb rbound pos quat friction margin user",
    "pair": "solref solimp margin friction",
    "actuator": "dynprm gainprm biasprm actrange user forcelimited forcerange ctrllimited ctrlrange gear acc0 length0"
    " lengthrange cranklength",
    # A tendon that only measures is no part of the physics.
    "tendon": "width solref_lim solimp_lim solref_fri solimp_fri range actfrcrange margin lengthspring length0"
    " invweight0 user",
}
"""The real numbers and switches that the step reads, or that have no effect on it. All others must be 0."""
_HEIGHT_FIELD = mujoco.mjtGeom.mjGEOM_HFIELD.value
_SHAPES = (SPHERE, CAPSULE, ELLIPSOID, CYLINDER, BOX, MESH)


def not_covered(model: Any, read_sensors: Collection[int], has_surface: bool = False) -> str | None:
    """The first thing in the model that lanes cannot simulate, as a plural or a name.

    `has_surface` says that its ground is a height field which the step is given as a `Surface`.
    """
    return next(_gaps(model, read_sensors, has_surface), None)


def _word(choices: Any, value: int) -> str:
    return choices(value).name.partition("_")[2].lower()


def _gaps(model: Any, read_sensors: Collection[int], has_surface: bool) -> Iterator[str]:
    for count, what in (("nflex", "flexes"), ("nplugin", "plugins"), ("nmocap", "mocap bodies")):
        if getattr(model, count):
            yield what
    if model.nv > MAX_DOFS or model.nbody > MAX_BODIES:
        yield f"more than {MAX_DOFS} degrees of freedom or {MAX_BODIES} bodies"
    if len(set(model.body_rootid[model.jnt_bodyid])) > 1:
        yield "objects that move apart from the robot"
    yield from _option_gaps(model.opt)
    yield from _field_gaps(model)
    yield from _joint_gaps(model)
    with_ground, between_links = colliding_pairs(model)
    if not has_surface and any(model.geom_type[pair.first] == _HEIGHT_FIELD for pair in with_ground):
        yield "hfield geoms"
    yield from _contact_gaps(model, with_ground, between_links)
    for sensor in read_sensors:
        if not sensors.is_covered(model, sensor, between_links):
            yield f"the {sensors.kind_of(model, sensor)} sensor {model.sensor(sensor).name}"


def _option_gaps(options: Any) -> Iterator[str]:
    for name, (choices, covered) in _OPTIONS.items():
        if (word := _word(choices, getattr(options, name))) not in covered.split():
            yield f"the {name} {word}"
    for name, (choices, covered) in _FLAGS.items():
        bits = [1 << place for place in range(31) if getattr(options, name) >> place & 1]
        yield from (f"the flag {_word(choices, bit)}" for bit in bits if _word(choices, bit) not in covered.split())
    yield from (f"the option {name}" for name in ("noslip_iterations", "disableactuator") if getattr(options, name))


def _field_gaps(model: Any) -> Iterator[str]:
    for name, (choices, what, covered) in _CHOICES.items():
        words = {_word(choices, value) for value in set(getattr(model, name).tolist())}
        yield from (f"{word} {what}" for word in sorted(words - {*covered.split()}))
    for name in dir(model):
        element, _, attribute = name.partition("_")
        if element in _FIELDS and attribute and attribute not in _FIELDS[element].split():
            values = getattr(model, name)
            if values.dtype in (np.float64, np.bool_) and values.any():
                yield f"the model's {name}"


def _joint_gaps(model: Any) -> Iterator[str]:
    free = model.jnt_type == mujoco.mjtJoint.mjJNT_FREE.value
    if free[model.actuator_trnid[:, 0]].any() or model.jnt_stiffness[free].any():
        yield "actuators or springs on a free joint"
    if (model.jnt_limited & (np.ptp(model.jnt_range, axis=1) <= 2 * model.jnt_margin)).any():
        yield "joints that can be at both limits at once"
    kinds = {_word(mujoco.mjtEq, kind) for kind in model.eq_type[model.eq_active0].tolist()}
    yield from (f"{kind} equalities" for kind in sorted(kinds - {"joint"}))
    limited, rubbing = model.jnt_limited, model.dof_frictionloss > 0
    yield from _reference_gaps(np.vstack([model.jnt_solref[limited], model.dof_solref[rubbing], model.eq_solref]))
    yield from _impedance_gaps(np.vstack([model.jnt_solimp[limited], model.dof_solimp[rubbing], model.eq_solimp]))


def _contact_gaps(model: Any, with_ground: list[Pair], between_links: list[Pair]) -> Iterator[str]:
    if len(between_links) > MAX_PAIRS:
        yield f"more than {MAX_PAIRS:,} pairs of geoms that can collide"
    planes = sorted({pair.first for pair in with_ground})
    if len(planes) > 1 or any(model.geom_bodyid[plane] or model.geom_quat[plane, 1:3].any() for plane in planes):
        yield "ground other than one level plane in the world's own body"
    shapes = sorted({geom for pair in with_ground + between_links for geom in pair[:2]} - {*planes})
    robot = model.body_rootid[model.jnt_bodyid[0]]
    for geom in shapes:
        if model.geom_type[geom] not in _SHAPES:
            yield f"{_word(mujoco.mjtGeom, model.geom_type[geom])} geoms"
        if model.body_rootid[model.geom_bodyid[geom]] != robot:
            yield f"obstacles, such as {model.geom(geom).name}"
    meshes = {model.geom_dataid[geom] for geom in shapes if model.geom_type[geom] == MESH}
    if any(model.mesh_graphadr[mesh] < 0 for mesh in meshes):
        yield "meshes that have no hull"
    if sum(len(hull_vertices(model, mesh)) for mesh in meshes) > MAX_HULL_VERTICES:
        yield f"hulls of more than {MAX_HULL_VERTICES:,} vertices in all"
    if (model.pair_friction[:, [0, 3]] != model.pair_friction[:, [1, 4]]).any():
        yield "friction that differs by direction"
    yield from _reference_gaps(np.vstack([model.geom_solref[planes + shapes], model.pair_solref]))
    unusual = np.any(model.geom_solimp[:, 4] != 2) or np.any(_is_slippery(model, model.geom_friction[:, 0]))
    mixed = [deciding_geoms(model, pair) for pair in with_ground + between_links if unusual and pair.listed < 0]
    yield from _impedance_gaps(np.vstack([model.pair_solimp, *(model.geom_solimp[geoms].mean(0) for geoms in mixed)]))
    frictions = [model.geom_friction[geoms, 0].max() for geoms in mixed if model.geom_condim[geoms].max() > 1]
    if _is_slippery(model, np.concatenate([frictions, model.pair_friction[model.pair_dim > 1, 0]])).any():
        yield "pyramidal cones with almost no friction"


def _is_slippery(model: Any, friction: Array) -> Array:
    """A pyramid's stiffness grows with 1 / friction squared, until float32 cannot hold it beside a mass."""
    pyramidal = model.opt.cone == mujoco.mjtCone.mjCONE_PYRAMIDAL
    return pyramidal & (friction < LEAST_PYRAMID_FRICTION * np.sqrt(model.opt.impratio))


def _reference_gaps(solrefs: Array) -> Iterator[str]:
    if ((solrefs[:, 0] > 0) != (solrefs[:, 1] > 0)).any():
        yield "a solref with one number above 0 and one not"


def _impedance_gaps(solimps: Array) -> Iterator[str]:
    if not np.isin(solimps[:, 4], range(7)).all():
        yield "a solimp whose power is not a whole number up to 6"
