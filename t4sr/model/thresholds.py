"""Where a model breaks or peaks: constants that are places along an input, whatever that one's origin is."""

import numpy as np

from t4sr.expression.evaluate import as_columns, trace
from t4sr.expression.formula import Formula
from t4sr.expression.operators import ADD, BY_NAME, CONSTANT, NEG, VARIABLE
from t4sr.model.model import Model
from t4sr.runtime.arrays import FloatArray

CORNERS = [BY_NAME["min"].token, BY_NAME["max"].token]
_DISTANCE = [ADD, VARIABLE, NEG, CONSTANT]
_FEWEST_A_SIDE = 2  # settings


def has_corner(formula: Formula) -> bool:
    return bool(np.isin(formula.tokens, CORNERS).any())


def places_in(model: Model) -> dict[int, int]:
    """The column of each free constant that is subtracted from one."""
    tokens, ties = model.formula.tokens.tolist(), np.cumsum(model.formula.tokens == CONSTANT) - 1
    found = (node for node in range(len(tokens)) if tokens[node : node + 4] == _DISTANCE)
    columns = {int(model.ties[ties[node + 3]]): int(model.formula.values[node + 1]) for node in found}
    return {constant: column for constant, column in columns.items() if model.free[constant]}


def has_rows_on_both_sides(formula: Formula, inputs: FloatArray) -> bool:
    """Of each corner. With fewer, its place is only that of a stray row."""
    values = trace(formula, as_columns(inputs))[0]
    for node in np.flatnonzero(np.isin(formula.tokens, CORNERS)).tolist():
        gaps = np.unique(values[node + 1] - values[formula.end_of(node + 1)])
        if min(np.count_nonzero(gaps < 0), np.count_nonzero(gaps > 0)) < _FEWEST_A_SIDE:
            return False
    return True
