"""A robot as it was simulated, as an MJCF file."""

from pathlib import Path

from paretobot.tasks.mujoco.log import silenced_compiler
from paretobot.tasks.mujoco.rig import SELF_CONTACT, Rig


def mjcf_files(rig: Rig, path: Path, heading: str) -> dict[Path, bytes]:
    """The keyframe `home` is a trial's start. Meshes go in a folder beside the file, named by their digests."""
    spec, folder = rig.spec.copy(), f"{path.stem}_meshes"
    for key in list(spec.keys):
        spec.delete(key)
    if sensor := spec.sensor(SELF_CONTACT):
        spec.delete(sensor)
    spec.add_key(name="home", qpos=rig.start, ctrl=rig.rest)
    # Compiled values would be rounded, and trials would drift.
    spec.compiler.savecompiled = False
    spec.meshdir, spec.strippath, spec.comment = folder if spec.assets else "", False, ""
    with silenced_compiler():
        text = spec.to_xml()
    used = {asset.file for asset in (*spec.meshes, *spec.hfields)}
    meshes = {path.parent / folder / name: data for name, data in spec.assets.items() if name in used}
    return meshes | {path: f"<!-- {heading} -->\n{text}".encode()}
