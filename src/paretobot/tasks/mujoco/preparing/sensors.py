"""Finding the feet, and adding the sensors that senses and channels read."""

from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.errors import ParetobotError, unknown
from paretobot.physics.sensors import subtree
from paretobot.tasks.mujoco import anatomy
from paretobot.tasks.mujoco.anatomy import Data, Geom, Model, Spec
from paretobot.tasks.mujoco.preparing.ground import ground_level
from paretobot.tasks.mujoco.preparing.job import Job
from paretobot.tasks.mujoco.rig import GYRO, OURS, SELF_CONTACT, Foot, Instruments

_Object, _Sensor = mujoco.mjtObj, mujoco.mjtSensor
_WORLD = _Object.mjOBJ_BODY, "world"
_COUNT, _NET_FORCE = [1, 0, 1], [2, 3, 1]
"""A contact sensor's `data`, `reduce` and `num`."""
_FOOT_LEVEL = 0.35
"""A foot is no higher than this share of the way from the robot's lowest point to its base."""

Part = tuple[Any, str]
"""A type and a name. An XBODY has all that it carries."""


def add_sensors(job: Job, model: Model, base: int, start: Array) -> Callable[[Model], Instruments]:
    """Returns a function that finds them in the finished model."""
    spec, task, data = job.spec, job.task, anatomy.posed(model, start)
    is_body = np.isin(model.sensor_objtype, [_Object.mjOBJ_BODY, _Object.mjOBJ_XBODY])
    counts = (model.sensor_type == _Sensor.mjSENS_CONTACT) & (model.sensor_intprm[:, 0] == 1) & is_body
    contacts = {model.body(model.sensor_objid[s]).name: model.sensor(s).name for s in np.flatnonzero(counts)}
    feet = (
        task.feet
        if task.feet is not None
        else list(contacts) or job.choice("feet", lambda: _feet(job, model, data, base))
    )
    own = {sensor.name for sensor in spec.sensors if job.by_first_rules or not sensor.name.startswith(OURS)}
    bodies = [model.body(body).name for body in range(1, model.nbody)]
    for foot in set(feet).difference(bodies):
        raise ParetobotError(f"task.feet: {unknown('body', foot, bodies)}")
    if added := [foot for foot in feet if foot not in contacts]:
        job.say(f"Added contact sensors to its feet: {', '.join(added)}.")
    contacts |= {foot: _add_contact(spec, foot, (_Object.mjOBJ_XBODY, foot), _WORLD) for foot in added}
    # A robot that paretobot exported has one already.
    if ("gyro" in (task.senses or []) or (task.senses is None and not own)) and not spec.sensor(GYRO):
        spec.body(model.body(base).name).add_site(name=GYRO)
        _add_on_site(spec, GYRO, _Sensor.mjSENS_GYRO, GYRO)
    if task.self_contact == "end":
        robot = (_Object.mjOBJ_XBODY, model.body(model.body_rootid[base]).name)
        _add_contact(spec, SELF_CONTACT.removeprefix(OURS), robot, robot)

    if (level := ground_level(model, base, start)) is None:
        # The floor is yet to be compiled; or there is none, and a robot on a stand has its feet over its lowest point.
        shapes = anatomy.shape_of(model, anatomy.bodies_of(model, base))
        level = min(0.0, anatomy.lowest_point(model, start, shapes)) if len(shapes) else 0.0
    in_feet, watched = np.zeros(model.nbody, bool), {}
    for foot in feet:
        in_feet |= (carried := subtree(model, model.body(foot).id))
        point, radius = _sole(model, data, model.body(foot).id, np.flatnonzero(carried))
        site = f"{OURS}sole of {foot}"
        (spec.site(site) or spec.body(foot).add_site(name=site)).pos = point
        force = _add_contact(spec, f"force on {foot}", _WORLD, (_Object.mjOBJ_XBODY, foot), _NET_FORCE)
        place = _add_on_site(spec, site, _Sensor.mjSENS_FRAMEPOS, site)
        velocity = _add_on_site(spec, f"{OURS}velocity of {foot}", _Sensor.mjSENS_FRAMELINVEL, site)
        watched[foot] = [contacts[foot], force, place, velocity], level + radius
    links = anatomy.bodies_of(model, base)
    solid = np.unique(model.geom_bodyid[anatomy.solid_geoms(model, links[~in_feet[links]])])
    others = [model.body(link).name for link in solid]
    touches = {name: _add_contact(spec, f"touch of {name}", (_Object.mjOBJ_BODY, name), _WORLD) for name in others}
    named = [name for name in (model.site(site).name for site in range(model.nsite)) if not name.startswith(OURS)]
    sites = {name: _add_on_site(spec, f"{OURS}place of {name}", _Sensor.mjSENS_FRAMEPOS, name) for name in named}
    has_targets = task.commands and task.commands.kind == "target"
    tip = _add_on_site(spec, f"{OURS}tip", _Sensor.mjSENS_FRAMEPOS, _tip(job, model, base)) if has_targets else None

    def in_model(finished: Model) -> Instruments:
        def numbers(names: dict[str, str]) -> dict[str, int]:
            return {key: finished.sensor(name).id for key, name in names.items()}

        found = {
            foot: Foot._make([*(finished.sensor(name).id for name in names), finished.body(foot).id, clearance])
            for foot, (names, clearance) in watched.items()
        }
        own_count = sum(finished.sensor(sensor).name in own for sensor in range(finished.nsensor))
        return Instruments(found, numbers(touches), numbers(sites), own_count, finished.sensor(tip).id if tip else -1)

    return in_model


def _feet(job: Job, model: Model, data: Data, base: int) -> list[str]:
    """The ends of the limbs that it stands on; or of all, if it lies on its belly. An arm that reaches has none."""
    if job.task.commands and job.task.commands.kind == "target" and job.task.base == "fixed":
        return []
    ends = anatomy.limb_ends(model, base)
    if ends and not job.by_first_rules:
        lows = np.array([anatomy.lowest_point(model, data.qpos, anatomy.welded_geoms(model, end)) for end in ends])
        lowest = anatomy.lowest_point(model, data.qpos, anatomy.solid_geoms(model, anatomy.bodies_of(model, base)))
        is_low = lows <= lowest + _FOOT_LEVEL * (data.xipos[base, 2] - lowest)
        ends = np.array(ends)[is_low].tolist() or ends
    return [model.body(end).name for end in ends]


def _tip(job: Job, model: Model, base: int) -> str:
    """The name of a site, which is added if `task.tip` is a link."""

    def usual() -> str:
        end = anatomy.longest_limb_end(model, base)
        sites = np.flatnonzero(model.body_weldid[model.site_bodyid] == model.body_weldid[end])
        return model.site(sites[-1]).name if len(sites) else model.body(end).name

    name = job.task.tip or job.choice("tip", usual)
    if not job.task.tip:
        job.say(f"Its tip is {name}, in place of which task.tip names another site or link.")
    if job.spec.site(name):
        return name
    if not job.spec.body(name):
        known = [part.name for part in (*job.spec.sites, *job.spec.bodies[1:]) if not part.name.startswith(OURS)]
        raise ParetobotError(f"task.tip: {unknown('site or link', name, known)}")
    return (job.spec.site(f"{OURS}tip") or job.spec.body(name).add_site(name=f"{OURS}tip")).name


def _sole(model: Model, data: Data, foot: int, bodies: Array) -> tuple[Array, float]:
    """The middle of where a foot meets the ground, in its frame; for a round foot its centre, and then its radius."""
    geoms = anatomy.shape_of(model, bodies).tolist()
    if not geoms:
        return np.zeros(3), 0.0
    outlines = {g: anatomy.placed(data, model.geom_bodyid[g], anatomy.outline(model, g)) for g in geoms}
    geom, radius = min(geoms, key=lambda geom: outlines[geom][:, 2].min()), 0.0
    points = np.vstack(list(outlines.values()))
    if int(model.geom_type[geom]) in (Geom.mjGEOM_SPHERE, Geom.mjGEOM_CAPSULE):
        radius, half = model.geom_size[geom, :2] * [1, model.geom_type[geom] == Geom.mjGEOM_CAPSULE.value]
        points = data.geom_xpos[geom] + np.outer([-half, half], data.geom_xmat[geom, 2::3])
    lowest = points[points[:, 2] <= points[:, 2].min() + 0.02 * np.ptp(points, axis=0).max()]
    return (lowest.mean(axis=0) - data.xpos[foot]) @ data.xmat[foot].reshape(3, 3), float(radius)


def _add_contact(spec: Spec, name: str, one: Part, other: Part, reading: list[int] = _COUNT) -> str:
    sensor = spec.add_sensor(name=OURS + name, type=_Sensor.mjSENS_CONTACT, intprm=reading)
    (sensor.objtype, sensor.objname), (sensor.reftype, sensor.refname) = one, other
    return sensor.name


def _add_on_site(spec: Spec, name: str, kind: Any, site: str) -> str:
    return spec.add_sensor(name=name, type=kind, objtype=_Object.mjOBJ_SITE, objname=site).name
