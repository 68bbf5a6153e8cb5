import numpy as np
import pytest
from numba import njit

from paretobot.lanes.functions import cosine, sigmoid, sine, wrap
from paretobot.tasks.wheeled import lanes


@njit
def apply(values, results):
    for row in range(len(values)):
        x, out = lanes.rows_at(values[row], 0)[0], lanes.rows_at(results[row], 0)
        out[0], out[1], out[2] = sigmoid(x), sine(wrap(x)), cosine(wrap(x))


def computed(values):
    results = lanes.zeros(len(values), 3)
    apply(values.astype(np.float32), results)
    return results


def test_elementary_functions_match_numpy():
    x = np.linspace(-7, 7, 500 * lanes.WIDTH, dtype=np.float32).astype(float).reshape(500, -1)
    assert computed(x) == pytest.approx(np.stack([1 / (1 + np.exp(-x)), np.sin(x), np.cos(x)], 1), abs=5e-7)


def test_sigmoid_saturates_and_keeps_nan():
    x = np.resize([1e30, -1e30, np.inf, -np.inf, np.nan], (1, lanes.WIDTH))
    assert computed(x)[0, 0, :5] == pytest.approx([1, 0, 1, 0, np.nan], nan_ok=True)
