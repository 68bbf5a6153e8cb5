"""What the steps of preparing a robot share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import mujoco

from paretobot.core.words import shortened
from paretobot.tasks.mujoco import Chosen, Mujoco
from paretobot.tasks.mujoco.anatomy import Spec
from paretobot.tasks.mujoco.rig import Remarks
from paretobot.tasks.mujoco.source import ROBOTS

T = TypeVar("T")


@dataclass
class Job:
    spec: Spec
    task: Mujoco
    remarks: Remarks = field(default_factory=lambda: Remarks([], [], [], {}, {}))

    def __post_init__(self) -> None:
        self.remarks.chosen.update((self.task.chosen or Chosen()).model_dump(mode="json"))

    @property
    def by_first_rules(self) -> bool:
        """Whether it is for a study in store format 1, which did not store what was chosen."""
        return self.remarks.chosen["rules"] == 1

    @property
    def is_preset(self) -> bool:
        """paretobot's own robots start as their files have it, and Teo's is as light as his paper has it."""
        if (path := ROBOTS.get(self.spec.modelname)) is None:
            return False
        # A user's own robot may be called "arm" too.
        return all(self.spec.body(link.name) for link in mujoco.MjSpec.from_file(str(path)).bodies if link.name)

    def say(self, note: str) -> None:
        self.remarks.notes.append(note)

    def corrected(self, fault: str) -> None:
        """`fault` is what the first rules did here."""
        if self.by_first_rules:
            self.remarks.corrections.append(fault)

    def choice(self, key: str, rule: Callable[[], T]) -> T:
        """What the study stores, or else what the rule of thumb gives."""
        if self.remarks.chosen[key] is None:
            self.remarks.chosen[key] = rule()
        return self.remarks.chosen[key]

    def choice_for(self, key: str, joint: str, usual: float) -> float:
        return self.remarks.chosen[key].setdefault(joint, float(usual))

    def changed(self, **changes: Any) -> None:
        self.remarks.changes.update(changes)


def listed(names: Iterable[str]) -> str:
    return shortened(", ".join(names), 2000)
