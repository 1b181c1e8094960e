"""Of the values of a model's constants that give one and the same function, the customary ones."""

import math
from itertools import combinations

import numpy as np

from t4sr.expression.evaluate import evaluate
from t4sr.expression.operators import ADD, COS, NEG, SIN
from t4sr.expression.tree_index import TreeIndex
from t4sr.model.model import Model
from t4sr.runtime.arrays import BoolArray, FloatArray


def _phases(model: Model) -> list[int]:
    """The constants that are nothing but a term of a sine's or cosine's argument."""
    tokens, parent = model.formula.tokens, TreeIndex(model.formula).parent

    def is_phase(node: int) -> bool:
        while node and tokens[parent[node]] in (ADD, NEG):
            node = parent[node]
        return node > 0 and tokens[parent[node]] in (SIN, COS)

    return [j for j in range(len(model.bounds)) if all(map(is_phase, model.nodes_of(j)))]


def canonical(model: Model, may_turn: BoolArray, inputs: FloatArray) -> Model:
    """With phases between -pi and pi, and with those constants that `may_turn` positive where signs do not matter."""
    (low, high), phases = model.bounds.T, [j for j in _phases(model) if model.free[j]]
    values, curve = model.values, evaluate(model.formula, inputs)

    def is_alias(trial: FloatArray) -> bool:
        other = model.with_values(trial)
        return (
            other.is_within_bounds
            and np.abs(evaluate(other.formula, inputs) - curve).max() <= 1e-9 * np.abs(curve).max()
        )

    def variants(turned: tuple[int, ...]) -> list[FloatArray]:
        plain, places = values.copy(), np.arange(len(values))
        plain[list(turned)] *= -1
        shifts = [(j, phase) for j in phases for phase in (values[j] + math.pi, math.pi - values[j], -values[j])]
        return [plain, *(np.where(places == j, phase, plain) for j, phase in shifts)]

    negative = [j for j in np.flatnonzero(may_turn & (values < 0)).tolist() if j not in phases][:8]
    for turned in [*combinations(negative, 1), *combinations(negative, 2)]:
        if (values[list(turned)] < 0).all():
            values = next(filter(is_alias, variants(turned)), values)
    for j in phases:
        reduced = np.where(np.arange(len(values)) == j, math.remainder(values[j], math.tau), values)
        values = reduced if low[j] <= reduced[j] <= high[j] else values
    return model.with_values(values)
