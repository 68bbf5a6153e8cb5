"""Mending masses and inertias that no real link could have."""

import numpy as np

from paretobot.core.arrays import Array
from paretobot.tasks.mujoco import anatomy
from paretobot.tasks.mujoco.anatomy import Model, Spec
from paretobot.tasks.mujoco.preparing.job import Job, listed

_LEAST_MASS, _LEAST_INERTIA = 1e-3, 1e-6
_REMEDIES: dict[str, dict[str, float]] = {
    "A + B >= C": {"balanceinertia": True},
    "mass and inertia of moving bodies": {"boundmass": _LEAST_MASS, "boundinertia": _LEAST_INERTIA},
}
_LEAST_DENSITY = 0.1
"""In kg for each cubic metre of a cube as long as the robot. Real robots have 5 to 100."""


def compiled(spec: Spec) -> Model:
    """Compile, trying each safe remedy when MuJoCo names its fault."""
    remedies = dict(_REMEDIES)
    while True:
        try:
            return spec.compile()
        except ValueError as error:
            fault = next((fault for fault in remedies if fault in str(error)), None)
            if fault is None:
                raise
            for option, value in remedies.pop(fault).items():
                setattr(spec.compiler, option, value)


def mended(job: Job) -> Model:
    spec, compiler = job.spec, job.spec.compiler
    before = compiler.balanceinertia, compiler.boundmass
    moments = {body.name: _principal_moments(body) for body in spec.bodies}
    impossible = [name for name, (least, middle, most) in moments.items() if least + middle < most]
    flat = [
        name for name, own in moments.items() if own[0] <= 0 < own[2] and not np.isnan(spec.body(name).fullinertia[0])
    ]
    for name in flat:
        spec.body(name).fullinertia = [max(moments[name].mean(), _LEAST_INERTIA)] * 3 + [0] * 3
    model, changed = compiled(spec), []
    if flat or compiler.balanceinertia > before[0]:
        job.say(f"Evened out inertias that no real body could have, of {listed(dict.fromkeys(flat + impossible))}.")
    if compiler.boundmass > before[1]:
        weightless = (model.body_mass <= _LEAST_MASS) | (model.body_inertia.min(axis=1) <= _LEAST_INERTIA)
        names = listed(model.body(body).name for body in np.flatnonzero(weightless & (model.body_weldid > 0)))
        job.say(f"Gave at least a gram, and {_LEAST_INERTIA:g} kg·m², to moving links that had none: {names}.")

    links = anatomy.bodies_of(model, anatomy.base_of(model))
    data, length = anatomy.posed(model, model.qpos0), _extent(model, links)
    may_mend = not job.by_first_rules and len(anatomy.shape_of(model, links))
    for link in links[model.body_weldid[links] > 0] if may_mend else []:
        # No part of a link can be further from its centre than the robot is long.
        mass = model.body_mass[link]
        if model.body_inertia[link].max() > max(mass * length**2, _LEAST_INERTIA):
            body, geoms = spec.body(model.body(link).name), anatomy.shape_of(model, np.array([link]))
            axes = data.xmat[link].reshape(3, 3).T @ data.ximat[link].reshape(3, 3)
            points = np.vstack([anatomy.outline(model, geom) for geom in geoms] or [np.eye(3) * length / 20]) @ axes
            squares = np.maximum(np.ptp(points, axis=0), length / 100) ** 2
            anatomy.set_inertia(body, model.body(link), mass * (squares.sum() - squares) / 12)
            changed.append(f"{body.name} ({mass:.3g} kg had {model.body_inertia[link].max():.3g} kg·m²)")
    if changed:
        job.say(
            f"Gave the inertia of a box of its own size to each link with an impossibly large one: {listed(changed)}."
        )
        model = spec.compile()
    if changed or flat or (compiler.balanceinertia, compiler.boundmass) != before:
        links_now = map(model.body, links)
        job.changed(
            inertias={b.name: {key: getattr(b, key) for key in ("mass", "inertia", "ipos", "iquat")} for b in links_now}
        )

    mass = model.body_mass[links].sum()
    if mass < _LEAST_DENSITY * length**3 and length < 20 and not job.is_preset:
        job.remarks.doubts.append(
            f"The robot is {length:.3g} m across, and only {mass:.3g} kg. Check its masses, and that lengths are in m."
        )
    return model


def _principal_moments(body: Spec) -> Array:
    """The least first."""
    xx, yy, zz, xy, xz, yz = body.fullinertia
    full = [[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]]
    return np.sort(body.inertia) if np.isnan(xx) else np.linalg.eigvalsh(full)


def _extent(model: Model, links: Array) -> float:
    """The longest side of the box round the robot's shapes and its links' origins."""
    data, geoms = anatomy.posed(model, model.qpos0), anatomy.shape_of(model, links)
    corners = anatomy.bounds([model], data, model.qpos0, geoms) if len(geoms) else ()
    return float(np.ptp(np.vstack([data.xpos[links], *corners]), axis=0).max())
