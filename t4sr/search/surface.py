"""A smooth surface through the rows, by Gaussian kernels. Its slopes show structure that no formula has yet caught."""

from typing import NamedTuple

import numpy as np

from t4sr.runtime.arrays import FloatArray

_HELD_OUT, _WIDTH, _RIDGE = 48, 1.5, 1e-9  # the width is in standard deviations


class Surface(NamedTuple):
    error: float  # typical and relative, on rows held out
    slopes: FloatArray  # [column, row] of the logarithm
    inputs: FloatArray  # [column, row]


def _kernel(a: FloatArray, b: FloatArray) -> FloatArray:
    return np.exp(a @ b.T - 0.5 * (a**2).sum(axis=1)[:, None] - 0.5 * (b**2).sum(axis=1))


def surface_through(inputs: FloatArray, y: FloatArray) -> Surface:
    """The better of those through y and through its logarithm. A column that spans decades enters by its logarithm."""
    is_wide = (inputs.min(axis=0) > 0) & (inputs.max(axis=0) > 20 * inputs.min(axis=0))
    places = np.where(is_wide, np.log(np.abs(inputs)), inputs)
    widths = _WIDTH * places.std(axis=0)
    places = (places - places.mean(axis=0)) / widths
    known, every = places[_HELD_OUT:], _kernel(places, places[_HELD_OUT:])
    targets = np.column_stack([y, np.log(np.abs(y) + 1e-300)])
    level = targets.mean(axis=0)
    weights = np.linalg.solve(every[_HELD_OUT:] + _RIDGE * np.eye(len(known)), targets[_HELD_OUT:] - level)
    divisors = np.column_stack([y, np.ones_like(y)])
    errors = np.quantile(np.abs((every @ weights + level - targets) / divisors)[:_HELD_OUT], 0.6, axis=0)
    best = int(np.nan_to_num(errors, nan=np.inf).argmin())
    pulls = every * weights[:, best]
    slopes = (pulls @ known - pulls.sum(axis=1)[:, None] * places) / widths / np.where(is_wide, inputs, 1.0)
    inner = np.argsort(np.abs(places).max(axis=1))[: len(y) // 2]  # it is worst at the edges, and near zeros
    inner = inner[np.abs(divisors[inner, best]) >= np.quantile(np.abs(divisors[inner, best]), 0.3)]
    return Surface(float(errors[best]), (slopes / divisors[:, [best]])[inner].T, inputs[inner].T)
