"""The keys at the top of an experiment file."""

from collections.abc import Iterable
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from paretobot.core.errors import ParetobotError, unknown
from paretobot.core.settings import Settings
from paretobot.experiments.budget import Budget

MAX_RUNS = 1_000_000


class Seeds(Settings):
    seeds: int | list[Annotated[int, Field(ge=0, lt=2**63)]] = 1
    """One run for each of the seeds 0 .. N-1, or for each in a list."""

    @field_validator("seeds")
    @classmethod
    def _some(cls, seeds: int | list[int]) -> int | list[int]:
        if not 1 <= (seeds if isinstance(seeds, int) else len(seeds)) <= MAX_RUNS:
            raise ValueError(f"Give from 1 to {MAX_RUNS:,} seeds.")
        return seeds

    def seed_list(self) -> list[int]:
        return list(range(self.seeds)) if isinstance(self.seeds, int) else sorted(set(self.seeds))


class TopLevel(Seeds):
    """The keys at the top of an experiment file."""

    objectives: list[Any] = Field(min_length=1, max_length=16)
    """What to optimise."""
    measures: list[Any] | None = None
    """What else to report for each solution that is kept. The task has its usual ones."""
    constraints: list[Any] = Field([])
    """Such as "upright >= 0.8". A solution that meets them all beats any that does not."""
    reference: list[float] | None = None
    """The point from which hypervolumes are measured: a bad score for each objective. It does not steer the search."""
    start_from: str | None = None
    """A digest of the solutions that `run --from` gave. Only that sets it."""
    task: dict[str, Any]
    controller: dict[str, Any]
    algorithm: dict[str, Any]
    body: dict[str, Any] = Field({})
    budget: dict[str, Any] = Field({})

    @field_validator("objectives", "measures")
    @classmethod
    def _distinct(cls, names: list[Any] | None) -> list[Any] | None:
        for name in names or []:
            if names and names.count(name) > 1:
                raise ValueError(f"{name} is listed twice.")
        return names

    @model_validator(mode="after")
    def _one_for_each_objective(self) -> Self:
        if self.reference is not None and len(self.reference) != len(self.objectives):
            raise ValueError(f"reference needs one number for each of the {len(self.objectives)} objectives.")
        return self


def require_known(keys: Iterable[str]) -> None:
    """Refuse a dotted key that begins with no top-level key. The usual slip is to leave out its table."""
    for key in keys:
        if key.partition(".")[0] in TopLevel.model_fields:
            continue
        inner = [*(f"budget.{name}" for name in Budget.model_fields), "algorithm.population", "controller.hidden"]
        inner += [f"task.{name}" for name in ("steps", "robot", "arena", "arena.walls", "arena.posts", "arena.starts")]
        for meant in (name for name in inner if name.endswith(f".{key}")):
            raise ParetobotError(f"Unknown setting {key!r}. Did you mean {meant}?")
        raise unknown("setting", key.partition(".")[0], [*TopLevel.model_fields, "sweep"])


def require_few_enough_runs(count: int) -> None:
    if count > MAX_RUNS:
        raise ParetobotError(f"That makes {count:,} runs; the limit is {MAX_RUNS:,}.")
