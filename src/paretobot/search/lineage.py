"""One start of `auto`'s race: evolution strategies that descend from one genome.

It begins as one strategy, the knee, which enlarges the box between its scores and the reference point. Later it gains
flanks, each of which enlarges a product of the box's sides to other powers, and so moves to another part of the front.
All take a step that they share and a step of their own, so no skill has to be learned twice.

Steps follow the ranks of opposite pairs of probes, with the weights of CMA-ES. Those count
the worse half alike, so a few falls do not hold back a faster gait.
"""

from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np

from paretobot.core.arrays import Array, State
from paretobot.core.genome import Space
from paretobot.search import Probe, covariance
from paretobot.search.schedule import Schedule
from paretobot.search.whitening import whitened

_ALONE, _EACH = 64, 24
"""Pairs of probes in a step: of the knee while it is alone, and otherwise of each strategy."""
_STEP, _SHARED, _OWN = 0.35, 0.7, 0.7
"""A step's length at first, as a share of the deviation; and those of its two parts, as shares of that."""
_BOUNDED = 0.3
"""A gene with bounds, such as a frequency, changes far more than one weight does. Its steps are shorter by this."""
_MOMENTUM, _MEMORY = 0.7, 0.99
_DECAY = 0.01
"""How far a step draws the weights to 0, for each unit of its length."""
_AVERAGED = 0.02
"""Candidates come from the average of the means over about this last share of the steps."""
_LOUDNESS, _LEAST_SPREAD, _WATCHED = 0.25, 0.3, 8
_BONUS = 0.9
"""The most of a trial's reward for merely lasting that is left out. With all of it, a robot might rather fall."""
_LEAN, _LEANING = 0.5, 250
"""Starts differ in what they learn first. Their powers' logarithms have this deviation, for about so many steps."""
_FLANK = 1.5
"""The logarithm of the factor between two neighbouring strategies' powers."""
_SWEEP, _SWEEP_STEPS = 0.35, 500
"""Flanks go to and fro by this share of their distance from the knee, and so trace the front between them."""
_BEATEN = 0.03
"""The share by which another strategy must be better, on its own terms, to take its place."""


def homes(objectives: int) -> Array:
    """(strategy, objective) The logarithms of each one's powers. The knee is first."""
    favoured = np.eye(objectives) * _FLANK
    flanks = [favoured, 2 * favoured] if objectives > 1 else []
    return np.vstack([np.zeros(objectives), *flanks, *([-1.5 * favoured] if objectives > 2 else [])])


@dataclass
class Lineage:
    schedule: Schedule
    means: Array
    """(strategy, genes)"""
    averages: Array
    momenta: Array
    """(1 + strategy, genes) The first is for the shared step, as in `sizes`."""
    sizes: Array
    shape: Array
    """Of its steps."""
    lean: Array
    """(objective,)"""
    senses: Array
    """(2, sense) The means and the standard deviations of what its controllers sense."""
    sides: Array
    """(strategy, objective) How far the recent candidates of each have been from the reference point."""
    idle: Array
    """(objective,) Those of its first genome, if that had lasted the whole of a draft."""
    luck: float = 0.0
    """The share by which a candidate's sides differ from trial to trial."""
    bonus: float = 1.0
    """The share of the reward for lasting that is still left out. It falls to 0 as trials begin to last."""

    @classmethod
    def starting(
        cls, space: Space, objectives: int, rng: np.random.Generator, genome: Array | None = None
    ) -> "Lineage":
        """Without a genome, from small random weights. Large ones make a robot fall at once, which says nothing."""
        if genome is None:
            genome = space.sample(1, rng)[0] * np.where(space.bounded, 1, rng.uniform(0.05, 0.3))
        means, unknown = genome[None].astype(float), np.empty(0)
        return cls(
            Schedule.drawn(rng),
            means=means,
            averages=means,
            momenta=np.zeros((2, space.size)),
            sizes=np.zeros((2, 1)),
            shape=covariance.round_shape(space.size),
            lean=rng.normal(0, _LEAN, objectives),
            senses=unknown,
            sides=unknown,
            idle=unknown,
        )

    def state(self) -> State:
        own = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "schedule"}
        return {name: np.asarray(value) for name, value in (own | asdict(self.schedule)).items()}

    @classmethod
    def restored(cls, state: State) -> "Lineage":
        values: dict[str, Any] = {name: array if array.ndim else array.item() for name, array in state.items()}
        return cls(Schedule(**{field.name: values.pop(field.name) for field in fields(Schedule)}), **values)

    @property
    def box(self) -> float:
        """The knee's, by its recent candidates."""
        return float(self.sides[0].prod())

    def widen(self) -> None:
        """Give it its flanks, if it has none."""
        if len(self.means) == 1:
            count = len(homes(len(self.lean)))
            self._take(np.zeros(count, int))
            self.momenta, self.sizes = self.momenta.repeat([1, count], axis=0), self.sizes.repeat([1, count], axis=0)

    def note_sides(self, knees: Array, flanks: Array) -> None:
        """Of its latest candidates. A strategy that a neighbour beats on its own terms goes on from there.

        The spread among the `knees`, which are all but alike, shows how much of a lead may be luck.
        """
        sides = np.vstack([knees.mean(axis=0), flanks])
        self.luck = 0.8 * self.luck + 0.2 * float((knees.std(axis=0) / np.maximum(sides[0], 1e-300)).mean())
        self.sides = 0.6 * self.sides + 0.4 * sides if len(self.sides) else sides
        products = np.einsum("so,no->sn", self._powers(), np.log(np.maximum(self.sides, 1e-300)))
        self._take((products + (_BEATEN + 2 * self.luck) * np.eye(len(products))).argmax(axis=1))

    def _take(self, strategies: Array) -> None:
        self.means, self.averages, self.sides = (
            self.means[strategies],
            self.averages[strategies],
            self.sides[strategies],
        )

    def _powers(self) -> Array:
        """(strategy, objective) They add up to 1."""
        steps = self.schedule.steps
        if len(self.means) == 1:
            powers = np.exp(self.lean[None] * max(0, 1 - steps / _LEANING))
        else:
            powers = np.exp(homes(len(self.lean)) * (1 + _SWEEP * np.sin(2 * np.pi * steps / _SWEEP_STEPS)))
        return powers / powers.sum(axis=1, keepdims=True)

    def advance(self, steps: int, space: Space, probe: Probe, rng: np.random.Generator) -> int:
        """Returns the control steps that its probes took."""
        nudges = rng.normal(0, 0.1 * self.schedule.deviation, (_WATCHED, space.size)) * space.scales
        watched = space.valid(self.means[0] + nudges), rng.random(_WATCHED), self.schedule.draft
        senses = np.array(probe.senses(*watched))
        if self.schedule.steps:
            self.senses = 0.6 * self.senses + 0.4 * senses
        else:
            trials = probe.trials(*watched)
            self.senses = senses
            self.idle = np.nansum(probe.reference - trials.costs, axis=0) / max(trials.lasted.sum(), 1e-9)
        return sum(self._step(space, probe, rng) for _ in range(steps))

    def _step(self, space: Space, probe: Probe, rng: np.random.Generator) -> int:
        schedule, count, inputs = self.schedule, len(self.means), probe.inputs._replace(loudness=_LOUDNESS)
        scales = (space.scales * np.where(space.bounded, _BOUNDED, 1) * schedule.deviation).astype(np.float32)
        pairs, powers, schedule.steps = _ALONE if count == 1 else _EACH, self._powers(), schedule.steps + 1

        draws = rng.standard_normal((count * pairs, space.size), np.float32)
        # The knee's first pair stays all but at its mean, to show what the deviation costs.
        draws[0] *= 0.02
        moves = covariance.shaped(draws, self.shape)
        centres = self.means.astype(np.float32).repeat(pairs, axis=0)
        offsets = whitened(moves * scales, inputs, self.senses, _LEAST_SPREAD)
        genomes = space.valid(np.stack([centres + offsets, centres - offsets], axis=1).reshape(-1, space.size))
        trials = probe.trials(genomes, rng.random(count * pairs).repeat(2), schedule.draft)

        sides = (probe.reference - trials.costs).reshape(count, 2 * pairs, -1)
        values, loss = self._values(sides, trials.lasted.reshape(count, -1), powers)
        utilities = _utilities(values).reshape(count, pairs, 2)
        gains = (utilities[..., 0] - utilities[..., 1]).astype(np.float32)
        steps = self._smoothed(np.einsum("sp,spg->sg", gains, moves.reshape(count, pairs, -1)) / pairs, powers)
        pulls = _DECAY * schedule.deviation * self.means * ~space.bounded
        steps = whitened(steps * scales, inputs, self.senses, _LEAST_SPREAD) - pulls
        self.means = space.valid(self.means + _STEP * schedule.reach * steps).astype(float)
        self.averages = self.averages + (self.means - self.averages) / (1 + _AVERAGED * schedule.steps)

        merits = utilities.sum(axis=2)
        merits[0, 0] = merits[0, 1:].mean()
        self.shape = covariance.adapted(self.shape, draws, moves, (merits - merits.mean(axis=1, keepdims=True)).ravel())
        schedule.note_loss(loss, self.bonus < 1)
        schedule.note_box(float(np.fmax(sides[0, :2], 0).mean(axis=0).prod()), schedule.seconds >= probe.seconds)
        return trials.steps

    def _values(self, sides: Array, lasted: Array, powers: Array) -> tuple[Array, float]:
        """(strategy, probe) How good each is for its strategy; and the share by which the knee's fall short of it."""
        failed = np.asarray(np.isnan(sides).any(axis=2))
        sides = np.where(failed[..., None], 0, sides)
        usual, length = sides.mean(axis=1), np.maximum(lasted.mean(axis=1), 1e-9)
        # These weights are the slope of the product's logarithm. A side may still be near 0, or below.
        least = np.maximum(0.3 * np.abs(self.idle) * length[:, None], sides.std(axis=1))
        weights = powers / np.maximum(np.maximum(usual, least), 1e-12)
        values = np.einsum("spo,so->sp", sides, weights)
        loss = 1 - values[0, 2:].mean() / max(values[0, :2].mean(), 1e-9)

        self.bonus = min(self.bonus, float(2 * (1 - length[0])))
        rewards = np.minimum((weights * self.idle).sum(axis=1), _BONUS * values.mean(axis=1) / length).clip(0)
        return np.where(failed, -np.inf, values - self.bonus * rewards[:, None] * lasted), float(loss)

    def _smoothed(self, gradients: Array, powers: Array) -> Array:
        """(strategy, genes) Steps of Adam's (Kingma and Ba, ICLR 2015), with one size for all the genes."""
        nearness = np.sqrt(powers.min(axis=1) / powers.max(axis=1))
        gradients, count = np.vstack([np.average(gradients, axis=0, weights=nearness), gradients]), self.schedule.steps
        self.momenta = _MOMENTUM * self.momenta + (1 - _MOMENTUM) * gradients
        self.sizes = _MEMORY * self.sizes + (1 - _MEMORY) * np.square(gradients).mean(axis=1, keepdims=True)
        steps = self.momenta / (1 - _MOMENTUM**count) / np.sqrt(self.sizes / (1 - _MEMORY**count) + 1e-30)
        return steps[:1] if len(self.means) == 1 else _SHARED * steps[:1] + _OWN * steps[1:]


def _utilities(values: Array) -> Array:
    """Along each row, more for a greater value, and 0 for the worse half. Equal values get the same."""
    places = (values[:, None, :] >= values[:, :, None]).sum(axis=2)
    return np.maximum(0, np.log((values.shape[1] + 1) / 2 / places))
