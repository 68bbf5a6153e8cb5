"""One start of `auto`'s race: evolution strategies that descend from one random genome.

It begins as one strategy, the knee, which enlarges the box between its scores and the reference point. Later it gains
flanks, each of which enlarges a product of the box's sides to other powers, and so moves to another part of the front.
All take a step that they share and a step of their own, so no skill has to be learned twice.

Steps follow the ranks of opposite pairs of probes (Salimans et al., arXiv:1703.03864). The worse half count alike, so
that a few falls do not hold back a faster gait.
"""

from dataclasses import dataclass, fields

import numpy as np

from paretobot.core.arrays import Array, State
from paretobot.core.genome import Space
from paretobot.search import Draft, Probe
from paretobot.search.whitening import whitened

_ALONE, _EACH = 64, 32
"""Probes in a step: of the knee while it is alone, and otherwise of each strategy."""
_DEVIATION, _DEVIATIONS = 0.7, 2.0
"""The usual first one, in each gene's own scale; and the factor within which a start draws its own."""
_BOUNDED = 0.3
"""A gene with bounds, such as a frequency, changes far more than one weight does, so its steps are this much shorter."""
_STEP, _APART = 0.28, 0.7
"""The shared step as a share of the deviation, and a strategy's own as a share of that."""
_LOSS, _PACE, _WIDEST, _NARROWEST = 0.35, 0.15, 2.0, 0.02
"""The deviation adapts until probes score this share less than their mean does, within factors of the first one."""
_SLOWING = 1500
"""After this many steps that share is half as large. The step and the widest deviation shrink as the root of that."""
_MOMENTUM, _MEMORY = 0.7, 0.99
_DECAY = 0.01
_AVERAGED = 0.02
"""Candidates come from the average of the means over about this last share of the steps."""
_LOUDNESS, _LEAST_SPREAD, _WATCHED = 0.25, 0.3, 8
_BONUS = 0.9
"""The most of a trial's reward for merely lasting that is left out. With all of it, a robot would rather fall."""
_SECONDS, _LENGTHENING = 6.0, 8000
"""How long a draft lasts at first. After this many steps it is twice as long."""
_FLANK = 1.7
"""The logarithm of the factor between two neighbouring strategies' powers."""
_SHARING = 2.0


def homes(objectives: int) -> Array:
    """(strategy, objective) The logarithms of each one's powers. The knee is first."""
    own = np.eye(objectives) * _FLANK
    return np.vstack(
        [np.zeros(objectives), *([own, 2 * own] if objectives > 1 else []), *[-1.5 * own] * (objectives > 2)]
    )


@dataclass
class Lineage:
    means: Array
    """(strategy, genes)"""
    averages: Array
    momenta: Array
    """(1 + strategy, genes) The first is for the shared step, as in `sizes`."""
    sizes: Array
    senses: Array
    """(2, sense) The means and the standard deviations of what its controllers sense."""
    sides: Array
    """(strategy, objective) How far the recent candidates of each have been from the reference point."""
    idle: Array
    """(objective,) Those of its first genome, if that had lasted the whole of a draft."""
    lean: Array
    """(objective,) Added to the knee's home at first, so that starts differ in what they learn first."""
    first_deviation: float
    deviation: float
    steps: int = 0
    bonus: float = 1.0
    """The share of the reward for lasting that is still left out. It falls as trials get longer."""
    box: float = 0.0
    """The knee's, by its recent candidates."""
    record: float = 0.0
    record_steps: int = 0
    """When it last enlarged its box."""
    drafts: bool = True
    """Whether its probes are still drafts."""

    @classmethod
    def starting(cls, space: Space, objectives: int, rng: np.random.Generator, genome: Array | None) -> "Lineage":
        """Without a genome, from small random weights. Large ones make a robot fall at once, which says nothing."""
        if genome is None:
            genome = space.sample(1, rng)[0] * np.where(space.bounded, 1, rng.uniform(0.05, 0.3))
        means, deviation = genome[None].astype(float), _DEVIATION * _DEVIATIONS ** rng.uniform(-1, 1)
        nothing, lean = np.empty(0), rng.normal(0, 0.5, objectives)
        momenta, sizes = np.zeros((2, space.size)), np.zeros((2, 1))
        return cls(means, means, momenta, sizes, nothing, nothing, nothing, lean, deviation, deviation)

    def state(self) -> State:
        return {field.name: np.asarray(getattr(self, field.name)) for field in fields(self)}

    @classmethod
    def restored(cls, state: State) -> "Lineage":
        return cls(**{name: array if array.ndim else array.item() for name, array in state.items()})

    def widen(self) -> None:
        """Give it its flanks, if it has none."""
        if len(self.means) == 1:
            count = len(homes(len(self.lean)))
            self.means, self.averages, self.sides = (
                a.repeat(count, 0) for a in (self.means, self.averages, self.sides)
            )
            self.momenta, self.sizes = (a.repeat([1, count], 0) for a in (self.momenta, self.sizes))

    def advance(self, steps: int, space: Space, probe: Probe, rng: np.random.Generator) -> int:
        """Returns the control steps that it took."""
        draft = Draft(_SECONDS * (1 + self.steps / _LENGTHENING)) if self.drafts else None
        watched = space.valid(self.means[0] + self.deviation * space.scales * np.zeros((_WATCHED, 1)))
        watched = space.valid(watched + rng.normal(size=watched.shape) * space.scales * self.deviation * 0.1)
        draws = rng.random(_WATCHED)
        senses = np.array(probe.senses(watched, draws, draft))
        if not self.steps:
            trials = probe.trials(watched, draws, draft)
            self.idle = np.nansum(probe.reference - trials.costs, axis=0) / max(trials.lasted.sum(), 1e-9)
        self.senses = 0.6 * self.senses + 0.4 * senses if self.steps else senses
        return sum(self._step(space, probe, rng, draft) for _ in range(steps))

    def _step(self, space: Space, probe: Probe, rng: np.random.Generator, draft: Draft | None) -> int:
        slowed, self.steps, count = 1 / (1 + self.steps / _SLOWING), self.steps + 1, len(self.means)
        scales = (space.scales * np.where(space.bounded, _BOUNDED, 1)).astype(np.float32)

        def in_genes(steps: Array) -> Array:
            inputs = probe.inputs._replace(loudness=_LOUDNESS)
            return whitened(steps * (scales * self.deviation), inputs, self.senses, _LEAST_SPREAD)

        pairs = (_ALONE if count == 1 else _EACH) // 2
        draws = rng.standard_normal((count, pairs, space.size), np.float32)
        # The knee's first pair stays all but at its mean, to show what the deviation costs.
        draws[0, 0] *= 0.02
        moves, centres = (
            in_genes(draws.reshape(-1, space.size)).reshape(draws.shape),
            self.means[:, None].astype(np.float32),
        )
        genomes = space.valid(np.stack([centres + moves, centres - moves], axis=2).reshape(-1, space.size))
        trials = probe.trials(genomes, rng.random(count * pairs).repeat(2), draft)
        sides, lasted = (probe.reference - trials.costs).reshape(count, 2 * pairs, -1), trials.lasted.reshape(count, -1)
        places = homes(len(self.lean))[:count] + self.lean * max(0, 1 - self.steps / 400) * (count == 1)
        values, loss = self._values(sides, lasted, np.exp(places))

        utilities = np.maximum(values.argsort(axis=1, kind="stable").argsort(axis=1) / (2 * pairs - 1) - 0.5, 0)
        own = np.einsum("sp,spg->sg", (utilities[:, ::2] - utilities[:, 1::2]).astype(np.float32), draws) / pairs
        shares = np.exp(-np.ptp(places, axis=1) / _SHARING)
        gradients = np.vstack([np.average(own, axis=0, weights=shares), own])
        self.momenta = _MOMENTUM * self.momenta + (1 - _MOMENTUM) * gradients
        self.sizes = _MEMORY * self.sizes + (1 - _MEMORY) * np.square(gradients).mean(axis=1, keepdims=True)
        steps = self.momenta / (1 - _MOMENTUM**self.steps) / np.sqrt(self.sizes / (1 - _MEMORY**self.steps) + 1e-30)
        steps = steps[:1] if count == 1 else (steps[:1] * _SHARED + steps[1:] * _APART)
        pulls = _DECAY * self.deviation * self.means * ~space.bounded
        self.means = space.valid(self.means + _STEP * np.sqrt(slowed) * (in_genes(steps) - pulls)).astype(float)
        self.averages = self.averages + (self.means - self.averages) / (1 + _AVERAGED * self.steps)

        widest = _WIDEST * np.sqrt(slowed) if self.bonus < 1 else 1
        factor = self.deviation / self.first_deviation * np.exp(_PACE * (_LOSS * slowed - np.clip(loss, -0.3, 0.6)))
        self.deviation = float(self.first_deviation * np.clip(factor, _NARROWEST, widest))
        return trials.steps

    def _values(self, sides: Array, lasted: Array, powers: Array) -> tuple[Array, float]:
        """(strategy, probe) How good each is for its strategy; and the share by which the knee's fall short of it."""
        failed = np.isnan(sides).any(axis=2)
        sides = np.where(failed[..., None], 0, sides)
        usual, length = sides.mean(axis=1), np.maximum(lasted.mean(axis=1), 1e-9)
        # These weights are the slope of the product's logarithm. A side may still be near 0, or below.
        least = np.maximum(0.3 * np.abs(self.idle) * length[:, None], sides.std(axis=1))
        weights = powers / np.maximum(np.maximum(usual, least), 1e-12)
        values = np.einsum("spo,so->sp", sides, weights)
        loss = 1 - values[0, 2:].mean() / max(values[0, :2].mean(), 1e-9)

        self.bonus = min(self.bonus, float(2 * (1 - length[0])))
        rewards = np.clip(np.minimum((weights * self.idle).sum(axis=1), _BONUS * values.mean(axis=1) / length), 0, None)
        return np.where(failed, -np.inf, values - self.bonus * rewards[:, None] * lasted), loss


_SHARED = 0.7
