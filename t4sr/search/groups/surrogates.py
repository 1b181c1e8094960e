"""Tables without groups, on which the search by rows finds forms for all of them."""

from dataclasses import replace

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.expression.evaluate import evaluate
from t4sr.inference.rows import Rows
from t4sr.inference.varying import GroupFit

_FEWEST_ROWS = 6
_TURNS = {  # by whether an input changes only from group to group
    False: ("one", "aligned", "one", "aligned", "pooled", "aligned"),
    True: ("pooled", "one", "pooled", "aligned"),
}


def aligned(rows: Rows, best: GroupFit) -> Dataset:
    """Each row keeps its residual, and is moved to the typical group. What the form lacks then shows in all rows."""
    data = rows.data
    y = rows.noise.moved(data.y, best.point.mean, evaluate(best.model.formula, data.inputs))
    return replace(data, y=np.where(np.abs(y - data.y) < 100 * np.ptp(data.y), y, data.y))


def has_input_by_group(rows: Rows) -> bool:
    """Whether a column changes only from group to group, and so might explain what varies."""
    inputs = rows.data.inputs
    return bool(((inputs == inputs[rows.firsts[rows.groups]]).all(axis=0) & (np.ptp(inputs, axis=0) > 0)).any())


def surrogate(turn: int, rows: Rows, best: GroupFit) -> Dataset:
    """One group shows the form itself, and the pooled rows show inputs that change only from group to group."""
    kinds = (_TURNS[has_input_by_group(rows)] * (turn + 1))[: turn + 1]
    large = sorted(rows.each_group(), key=lambda own: (-len(own.y), -np.std(own.y)))
    large = [own for own in large if len(own.y) >= _FEWEST_ROWS and np.ptp(own.y)]
    if kinds[-1] == "one" and large:
        return large[(kinds.count("one") - 1) % len(large)]
    is_pooled = kinds[-1] == "pooled" or not (turn and best.varies.any())
    return replace(rows.data if is_pooled else aligned(rows, best), groups=None)
