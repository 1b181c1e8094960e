"""Finds formulas that fit every row but blow up between them."""

import numpy as np

from t4sr.arrays import FloatArray
from t4sr.expression.evaluate import as_columns, trace
from t4sr.expression.formula import Formula
from t4sr.expression.operators import ADD, INV, TAN, VARIABLE

_POINTS = 256


def points_between(inputs: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Columns of points where nothing was measured: along the only input, or between rows that are neighbours."""
    if inputs.shape[1] == 1:
        return as_columns(np.quantile(np.unique(inputs), np.linspace(0, 1, 2 * _POINTS))[:, None])
    ranks = inputs.argsort(0).argsort(0).astype(float)
    starts = rng.integers(len(inputs), size=_POINTS)
    distances = (ranks**2).sum(1) - 2 * ranks[starts] @ ranks.T
    distances[np.arange(_POINTS), starts] = np.inf
    a, b = inputs[starts], inputs[distances.argmin(1)]
    return as_columns(np.where(np.sign(a) == np.sign(b), a + rng.random((_POINTS, 1)) * (b - a), a))


def has_pole(formula: Formula, between: FloatArray, y: FloatArray) -> bool:
    """Whether something that the formula divides by changes sign, or, along one input, the formula runs wild."""
    tokens, values = formula.tokens, trace(formula, between)[0]
    for node in np.flatnonzero((tokens == INV) | (tokens == TAN)):
        below = np.cos(values[node + 1]) if tokens[node] == TAN else values[node + 1]
        is_plain = (
            tokens[node] == INV and ADD not in formula.subtree(node).tokens and VARIABLE in tokens[node : node + 3]
        )
        if not is_plain and below.min() < 0 < below.max():
            return True
    return len(between) == 1 and not np.all(np.abs(values[0] - y.mean()) <= 2 * np.ptp(y) + 1e-9 * np.abs(y).max())
