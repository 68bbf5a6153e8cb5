"""How widely a lineage searches, and how closely its probes follow a true trial. Both follow from its own progress."""

import math
from dataclasses import dataclass

import numpy as np

from paretobot.search import Draft

_DEVIATION, _VARIETY = 0.7, 1.6
"""The usual first one, in each gene's own scale; and the factor within which a start draws its own."""
_LOSS, _PACE = 0.35, 0.15
"""The deviation adapts until probes score this share less than their mean does, at first."""
_NARROWEST, _WIDEST = 0.5, 2.0
"""Factors on the first deviation. Falls alone would shrink it to nothing, and saturated motors let it grow for ever."""
_SLOWING = 1000
"""After this many steps the loss is half as large. Those factors and the step's length shrink as the root of that."""
_SECONDS, _LONG, _LONG_SHARE = 6.0, 4, 1 / 3
"""A first draft's length. A share of starts take several times that, as a lunge can beat a gait over a short trial."""
_WINDOW, _WINDOW_SHARE, _GAIN = 300, 1 / 5, 1.003
"""It has stalled if its mean box over so many steps, or that share of all, is not this factor above the last such."""
_COOLING, _COLDEST, _LENGTHENING = 0.4, 0.004, 1.5


@dataclass
class Schedule:
    first_deviation: float
    deviation: float
    seconds: float
    """The length of a draft."""
    coarse: bool = True
    """Whether drafts have coarser physics."""
    steps: int = 0
    heat: float = 1.0
    """It falls at each stall, and begins again when it can fall no further."""
    last_box: float = 0.0
    box_sum: float = 0.0
    box_count: int = 0

    @classmethod
    def drawn(cls, rng: np.random.Generator) -> "Schedule":
        deviation = _DEVIATION * _VARIETY ** rng.uniform(-1, 1)
        return cls(deviation, deviation, _SECONDS * (_LONG if rng.random() < _LONG_SHARE else 1))

    @property
    def draft(self) -> Draft:
        return Draft(self.seconds, self.coarse)

    @property
    def reach(self) -> float:
        """It is 1 at first, and falls."""
        return math.sqrt(self.heat / (1 + self.steps / _SLOWING))

    def note_loss(self, loss: float, lasts: bool) -> None:
        """`lasts` says whether trials have begun to last. Until then a small loss only shows that all fall alike."""
        factor = self.deviation / self.first_deviation
        factor *= math.exp(_PACE * (_LOSS * self.reach**2 - min(max(loss, -0.3), 0.6)))
        widest = _WIDEST if lasts else 1
        self.deviation = self.first_deviation * min(max(factor, _NARROWEST * self.reach), widest * self.reach)

    def note_box(self, box: float, draft_is_whole: bool) -> None:
        """At a stall the search narrows, and drafts lengthen."""
        self.box_sum, self.box_count = self.box_sum + box, self.box_count + 1
        if self.box_count < max(_WINDOW, _WINDOW_SHARE * self.steps):
            return
        box, self.box_sum, self.box_count = self.box_sum / self.box_count, 0.0, 0
        has_stalled, self.last_box = box <= self.last_box * _GAIN, box
        if has_stalled:
            self.heat = self.heat * _COOLING if self.heat > _COLDEST else 1.0
            if not draft_is_whole:
                self.seconds, self.last_box = self.seconds * _LENGTHENING, 0.0

    def leave_coarse_physics(self) -> None:
        self.coarse, self.last_box, self.box_sum, self.box_count = False, 0.0, 0.0, 0
