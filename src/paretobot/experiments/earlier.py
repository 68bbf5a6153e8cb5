"""Another study's solutions, as the start of a new one. The new study keeps a copy, and never needs the other again."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.errors import ParetobotError
from paretobot.core.files import digest_of
from paretobot.core.words import shortened
from paretobot.usercode.references import shown

if TYPE_CHECKING:
    from paretobot.evaluation.problem import Problem


def describe_genome(problem: "Problem", controller: str) -> dict[str, Any]:
    """What two problems must share for a genome to mean the same in both. Messages use the keys."""
    ports, network = problem.task.ports, problem.controller.network
    return {
        "controller": shown(controller),
        "number of senses": len(ports.senses),
        "number of motors": len(ports.motors),
        "genes": ", ".join(f"{b.size} {type(b).__name__.lower()} ({b.name})" for b in problem.space.blocks if b.size),
        "senses' units": [sense.unit for sense in ports.senses],
        "motors' units": [motor.unit for motor in ports.motors],
        "network's wiring": network and digest_of(network.layout.tobytes() + problem.controller.ties().tobytes()),
        "names": [sense.name for sense in ports.senses] + [motor.name for motor in ports.motors],
    }


def pack_earlier(genomes: Array, description: dict[str, Any]) -> bytes:
    return json.dumps([description, len(genomes)]).encode() + b"\n" + genomes.astype("<f4").tobytes()


def earlier_genomes(packed: bytes, problem: "Problem", controller: str) -> Array:
    """(n, genes) in the order of their first objective, and within this problem's bounds."""
    header, _, numbers = packed.partition(b"\n")
    (there, count), here = json.loads(header), describe_genome(problem, controller)
    # Another robot's joints may have other names, but the same names in another order are a mistake.
    names = there.pop("names"), here.pop("names")
    if sorted(names[0]) == sorted(names[1]):
        there["order of senses and motors"], here["order of senses and motors"] = names
    for what in (key for key in here if there[key] != here[key]):
        advice = (
            "" if sorted(names[0]) == sorted(names[1]) else " If it is to be the same robot, give task.robot again."
        )
        raise ParetobotError(
            f"The solutions to start from do not fit this experiment. {_in_words(what, there, here)}{advice}"
        )
    return problem.space.valid(np.frombuffer(numbers, "<f4").reshape(count, -1))


def _in_words(what: str, *sides: dict[str, Any]) -> str:
    there, here = (side[what] for side in sides)
    if what == "network's wiring":
        return "Their network is wired another way: compare the controller's settings, and the robots' symmetry."
    if isinstance(here, list):
        there, here = next((repr(one), repr(other)) for one, other in zip(there, here, strict=True) if one != other)
    return f"The {what}: {shortened(str(there), 300)} there, and {shortened(str(here), 300)} here."
