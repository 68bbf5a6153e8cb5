"""Learning the shape of a search's steps, with no decomposition (Beyer and Sendhoff's MA-ES, IEEE TEVC 2017).

A shape is a (genes, genes) matrix. A row of independent draws times it is a step.
"""

import numpy as np

from paretobot.core.arrays import Array
from paretobot.core.compiled import kernel

MOST_GENES = 300
"""With more, a shape is learned too slowly to repay its cost, and steps stay round."""


def round_shape(genes: int) -> Array:
    return np.eye(genes if genes <= MOST_GENES else 0, dtype=np.float32)


def shaped(draws: Array, shape: Array) -> Array:
    return _product(draws, shape) if len(shape) else draws


def adapted(shape: Array, draws: Array, steps: Array, merits: Array) -> Array:
    """Stretched along the steps whose `merits` are above 0, and shrunk along the others. Its size stays the same."""
    if not len(shape) or not merits.any():
        return shape
    rate = 1 / ((len(shape) + 2) ** 2 + len(merits))
    weights = (rate * merits / np.sqrt(np.square(merits).mean())).astype(np.float32)
    shape = shape + _product(np.ascontiguousarray(draws.T * weights), steps)
    return shape * np.float32(np.sqrt(len(shape) / np.square(shape).sum()))


@kernel
def _product(left: Array, right: Array) -> Array:
    """NumPy's rounding can depend on the number of threads, and its threads would compete with the simulator's."""
    product = np.zeros((left.shape[0], right.shape[1]), np.float32)
    for row in range(left.shape[0]):
        for inner in range(left.shape[1]):
            factor = left[row, inner]
            for column in range(right.shape[1]):
                product[row, column] += factor * right[inner, column]
    return product
