"""Everything that is known of a form before it is fitted. A new constraint is a test in `permits`."""

import math
from collections.abc import Sequence

import numpy as np

from t4sr.arrays import BoolArray, FloatArray
from t4sr.expression import operators as op
from t4sr.expression.evaluate import as_columns
from t4sr.expression.formula import Formula
from t4sr.fitting.dataset import distinct_columns
from t4sr.fitting.objective import CONFIRM_ROWS, Objective
from t4sr.fitting.origins import Origins
from t4sr.prior.catalogue import Catalogue
from t4sr.prior.cost import cost_of_numbers, cost_of_symbols
from t4sr.prior.poles import has_pole, points_between

_SIGNS = {"+": "add", "-": "add", "sub": "add", "*": "mul", "/": "inv", "div": "inv", "**": "pow", "^": "pow"}
_ALWAYS_ALLOWED = [op.MUL, op.NEG, op.SQ, op.CB, op.CONSTANT, op.NUMBER, op.VARIABLE]
_POLE_COST, _POLE_COST_PER_ROW = 6.0, 0.05  # in nats


def _spelt_with(operator: op.Operator) -> int:
    """The function that this one is in the normal form, as log10 is log."""
    words = operator.function and operator.function.same_as
    return next(t for t in Formula.from_words(words.split()).tokens if op.IS_FUNCTION[t]) if words else operator.token


_SPELT_WITH = op.by_token(_spelt_with)


def allowed_tokens(operators: Sequence[str] | None) -> BoolArray:
    """For each token, whether formulas may hold it."""
    allowed = op.by_token(lambda operator: operators is None and not operator.has(op.Trait.ON_REQUEST))
    allowed[_ALWAYS_ALLOWED] = True
    known = {operator.name: operator for operator in op.OPERATORS if operator.arity}
    for name in operators or ():
        if not (operator := known.get(_SIGNS.get(name, name))):
            raise ValueError(f"unknown operator {name!r}; choose from + - * / ** {' '.join(known)}")
        allowed[_SPELT_WITH[operator.token]] = True
    allowed[op.SQRT] |= allowed[op.POW]
    return allowed


class Prior:
    def __init__(
        self,
        objective: Objective,
        allowed: BoolArray,
        max_size: int,
        rng: np.random.Generator,
        catalogue: Catalogue | None = None,
        origins: Origins | None = None,
    ) -> None:
        self.allowed, self.max_size, self.catalogue = allowed, max_size, catalogue or Catalogue(False)
        self.origins = origins or Origins(objective.data.inputs.shape[1], {})
        self.positive = (objective.data.inputs.min(axis=0) >= 0).tolist()
        inputs = objective.data.inputs[objective.order[: 8 * CONFIRM_ROWS], : self.origins.width]
        self.columns = distinct_columns(inputs)  # that formulas may use, besides those counted from an origin
        self.variable_cost = math.log(max(len(self.columns), 1))
        self.between = as_columns(self.origins.extended(points_between(inputs[:CONFIRM_ROWS], rng)))

    def permits(self, formula: Formula) -> bool:
        formula = self.origins.expanded(formula)
        tokens = _SPELT_WITH[formula.tokens]
        for node in np.flatnonzero(tokens == op.POW):
            exponent = formula.end_of(node + 1)
            if tokens[exponent] == op.NUMBER and formula.values[exponent] % 1 == 0:
                tokens[node] = op.MUL
        return formula.size <= self.max_size and bool(self.allowed[tokens].all())

    def cost(self, formula: Formula) -> float:
        return cost_of_symbols(formula.tokens, self.variable_cost) + cost_of_numbers(formula)

    def cost_of_shape(self, formula: Formula, y: FloatArray) -> float:
        """Of what the fitted formula does where nothing was measured."""
        is_wild = has_pole(formula, self.between, y, self.origins.width == 1)
        return _POLE_COST + _POLE_COST_PER_ROW * len(y) if is_wild else 0.0
