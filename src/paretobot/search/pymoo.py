"""pymoo's algorithms as `pymoo:NAME`. pymoo itself loads only when one is used."""

from typing import Any, ClassVar

import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.errors import ParetobotError, missing_extra
from paretobot.core.genome import Space
from paretobot.search import ALGORITHMS, Algorithm, Search

# The module and the class of each, and whether it takes reference directions in place of a population size.
KNOWN = {
    "nsga2": ("nsga2", "NSGA2", False),
    "nsga3": ("nsga3", "NSGA3", True),
    "moead": ("moead", "ParallelMOEAD", True),
    "smsemoa": ("sms", "SMSEMOA", False),
    "spea2": ("spea2", "SPEA2", False),
    "agemoea2": ("age2", "AGEMOEA2", False),
}


class Pymoo(Algorithm):
    where: ClassVar[tuple[str, str, bool]]

    def start(self, space: Space, signs: Array, rng: np.random.Generator) -> Search:
        if len(signs) < 2:
            raise ParetobotError("pymoo's algorithms here need at least two objectives.")
        try:
            from paretobot.search.adapters.pymoo import PymooRun
        except ModuleNotFoundError:
            raise missing_extra("That algorithm", "pymoo") from None
        return PymooRun(*self.where, self.population, space, len(signs), rng)


for _name, _where in KNOWN.items():
    _kind: Any = type(
        _where[1], (Pymoo,), {"__doc__": f"pymoo's {_where[1]}. It saves no state.", "__module__": __name__}
    )
    _kind.where = _where
    ALGORITHMS.add(f"pymoo:{_name}")(_kind)
