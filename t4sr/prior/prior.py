"""Everything that is known of a form before it is fitted. A new constraint is a test in `permits`."""

import math
from collections.abc import Sequence

import numpy as np

from t4sr.arrays import BoolArray, FloatArray
from t4sr.expression import operators as op
from t4sr.expression.formula import Formula
from t4sr.fitting.dataset import distinct_columns
from t4sr.fitting.objective import CONFIRM_ROWS, Objective
from t4sr.prior.cost import cost_of_numbers, cost_of_symbols
from t4sr.prior.poles import has_pole, points_between

_SIGNS = {"+": "add", "-": "add", "sub": "add", "*": "mul", "/": "inv", "div": "inv", "**": "pow", "^": "pow"}
_ALWAYS_ALLOWED = [op.MUL, op.NEG, op.SQ, op.CB, op.CONSTANT, op.NUMBER, op.VARIABLE]
_POLE_COST, _POLE_COST_PER_ROW = 6.0, 0.05  # in nats


def allowed_tokens(operators: Sequence[str] | None) -> BoolArray:
    """For each token, whether formulas may hold it."""
    allowed = op.by_token(lambda operator: operators is None and not operator.has(op.Trait.ON_REQUEST))
    allowed[_ALWAYS_ALLOWED] = True
    known = {operator.name: operator for operator in op.OPERATORS if operator.arity}
    for name in operators or ():
        if not (operator := known.get(_SIGNS.get(name, name))):
            raise ValueError(f"unknown operator {name!r}; choose from + - * / ** {' '.join(known)}")
        same_as = operator.function and operator.function.same_as
        allowed[Formula.from_words(same_as.split()).tokens if same_as else operator.token] = True
    allowed[op.SQRT] |= allowed[op.POW]
    return allowed


class Prior:
    def __init__(self, objective: Objective, allowed: BoolArray, max_size: int, rng: np.random.Generator) -> None:
        inputs, self.allowed, self.max_size = objective.data.inputs, allowed, max_size
        self.columns = distinct_columns(inputs[objective.order[: 8 * CONFIRM_ROWS]])  # that formulas may use
        self.positive = (inputs.min(axis=0) >= 0).tolist()
        self.variable_cost = math.log(max(len(self.columns), 1))
        self.between = points_between(inputs[objective.order[:CONFIRM_ROWS]], rng)

    def permits(self, formula: Formula) -> bool:
        tokens = formula.tokens.copy()
        for node in np.flatnonzero(tokens == op.POW):
            exponent = formula.end_of(node + 1)
            if tokens[exponent] == op.NUMBER and formula.values[exponent] % 1 == 0:
                tokens[node] = op.MUL
        return formula.size <= self.max_size and bool(self.allowed[tokens].all())

    def cost(self, formula: Formula) -> float:
        return cost_of_symbols(formula.tokens, self.variable_cost) + cost_of_numbers(formula)

    def cost_of_shape(self, formula: Formula, y: FloatArray) -> float:
        """Of what the fitted formula does where nothing was measured."""
        return _POLE_COST + _POLE_COST_PER_ROW * len(y) if has_pole(formula, self.between, y) else 0.0
