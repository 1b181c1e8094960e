"""Finds formulas that fit every row but blow up between them, or just past the last."""

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.expression.evaluate import evaluate, trace
from t4sr.expression.formula import Formula
from t4sr.expression.operators import ADD, INV, TAN, VARIABLE
from t4sr.runtime.arrays import FloatArray

_POINTS = 256
_JUST_PAST = 0.03  # of a column's range
_WILD = 30  # ranges of y
_STEPS, _UNSEEN_TURN, _CLEAR_TURN = 20, 0.05, 0.5  # over the rows; and falls, as shares of the rise over them


def points_between(inputs: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Points where nothing was measured: along the only input, or between rows that are neighbours."""
    if inputs.shape[1] == 1:
        return np.quantile(np.unique(inputs), np.linspace(0, 1, 2 * _POINTS))[:, None]
    ranks = inputs.argsort(0).argsort(0).astype(float)
    starts = rng.integers(len(inputs), size=_POINTS)
    distances = (ranks**2).sum(1) - 2 * ranks[starts] @ ranks.T
    distances[np.arange(_POINTS), starts] = np.inf
    a, b = inputs[starts], inputs[distances.argmin(1)]
    return np.where(np.sign(a) == np.sign(b), a + rng.random((_POINTS, 1)) * (b - a), a)


def has_pole(formula: Formula, between: FloatArray, y: FloatArray, is_one_input: bool) -> bool:
    """Whether something that the formula divides by changes sign, or, along one input, the formula runs wild."""
    tokens = formula.tokens.tolist()

    def is_plain(node: int) -> bool:
        return VARIABLE in tokens[node : node + 3] and ADD not in tokens[node : formula.end_of(node)]

    dividing = [node for node, token in enumerate(tokens) if token == TAN or (token == INV and not is_plain(node))]
    if not (dividing or is_one_input):
        return False
    values = trace(formula, between)[0]
    for node in dividing:
        below = np.cos(values[node + 1]) if tokens[node] == TAN else values[node + 1]
        if below.min() < 0 < below.max():
            return True
    return is_one_input and not np.all(np.abs(values[0] - y.mean()) <= 2 * np.ptp(y) + 1e-9 * np.abs(y).max())


def has_wall(formula: Formula, data: Dataset) -> bool:
    """Whether a term serves only the rows at the very end of a column, and so runs wild just past them."""
    if ADD not in formula.tokens or not formula.columns:
        return False
    edges, past = [], []
    for column in formula.columns:
        x = data.inputs[:, column]
        is_wide = np.median(np.abs(x)) < 0.15 * np.abs(x).max()  # then steps towards zero are shares of the value
        for row, step in ((x.argmin(), -_JUST_PAST * np.ptp(x)), (x.argmax(), _JUST_PAST * np.ptp(x))):
            limit = abs(x[row]) * (0.2 if is_wide else 0.9) if step * x[row] <= 0 else np.inf
            edges.append(data.inputs[row])
            past.append(data.inputs[row] + np.clip(step, -limit, limit) * (np.arange(data.inputs.shape[1]) == column))
    return bool(
        (np.abs(evaluate(formula, np.array(past)) - evaluate(formula, np.array(edges))) > _WILD * np.ptp(data.y)).any()
    )


def turns_unseen(formula: Formula, data: Dataset) -> bool:
    """Whether a curve that only rises or falls over the rows turns back soon past them, as half of a bell does."""
    if len(formula.columns) != 1:
        return False
    (column,), rows = formula.columns, np.tile(data.inputs[0], (3 * _STEPS + 1, 1))
    low, high = data.inputs[:, column].min(), data.inputs[:, column].max()
    rows[:, column] = low + (high - low) * np.linspace(0, 3, len(rows))
    values = evaluate(formula, rows)
    values = (values - values[0]) / (values[_STEPS] - values[0])
    fallen = np.maximum.accumulate(values) - values
    return bool(fallen[: _STEPS + 1].max() < _UNSEEN_TURN and fallen.max() > _CLEAR_TURN)
