"""The curves of a formula that is still being searched for."""

from collections.abc import Mapping

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.expression.evaluate import evaluate
from t4sr.expression.formula import Formula
from t4sr.results.scales import Scale, most_varied
from t4sr.runtime.run import Sketch

_POINTS, _ROWS = 200, 500


def sketched(data: Dataset, by_group: Mapping[int | None, Formula]) -> list[Sketch]:
    """A line along a formula's only input, or else its values at some of the rows."""
    found = []
    for group, formula in by_group.items():
        inputs = data.inputs if group is None else data.inputs[data.groups == group]
        first = most_varied(inputs, formula.columns or [0])
        if has_others := len(formula.columns) > 1:
            inputs = inputs[:: -(-len(inputs) // _ROWS)]
        else:
            along = Scale.of(data.inputs[:_ROWS, first], data.names[first]).grid(inputs[:, first], _POINTS)
            inputs = np.repeat(along[:, None], len(data.names), axis=1)
        columns = {data.names[first]: inputs[:, first], data.target: evaluate(formula, inputs)}
        found.append(Sketch(columns, not has_others, group))
    return found
