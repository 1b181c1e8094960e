"""Everything that is known of a form before it is fitted."""

import copy
import math
from collections.abc import Sequence

import numpy as np

from t4sr.data.dataset import Dataset, distinct_columns
from t4sr.expression import operators as op
from t4sr.expression.evaluate import as_columns, trace
from t4sr.expression.formula import Formula, constant, variable
from t4sr.inference.objective import CONFIRM_ROWS, Objective
from t4sr.model.model import Model
from t4sr.model.origins import Origins
from t4sr.prior.catalogue import Catalogue
from t4sr.prior.cost import (
    WALL_COST,
    cost_beside_names,
    cost_of_faintness,
    cost_of_length,
    cost_of_numbers,
    cost_of_odd_roots,
    cost_of_suiting,
    cost_of_symbols,
    credit_for_a_line,
    credit_for_linear_terms,
)
from t4sr.prior.knowledge import Knowledge
from t4sr.prior.poles import has_pole, has_wall, points_between
from t4sr.runtime.arrays import BoolArray, FloatArray

_SIGNS = {"+": "add", "-": "add", "sub": "add", "*": "mul", "/": "inv", "div": "inv", "**": "pow", "^": "pow"}
_ALWAYS_ALLOWED = [op.MUL, op.NEG, op.SQ, op.CB, op.CONSTANT, op.NUMBER, op.VARIABLE]
_POLE_COST, _POLE_COST_PER_ROW = 6.0, 0.05  # in nats
_LIMIT_COST = 4.0  # of a formula that has a value on some row only as a limit, as at log(0)
_REQUEST_CREDIT, _PLAIN_USE_CREDIT = 3.0, 4.0  # see `_credit_for_request`
_STEADY = 3e-3  # the range of a column that barely varies, as a share of its size
_UNNAMED_IN_GROUPS = 1.5  # repeated runs show a named model's small faults, which some other form will always suit
_ON_REQUEST = op.by_token(lambda operator: operator.has(op.Trait.ON_REQUEST))


def _spelt_with(operator: op.Operator) -> int:
    """The function that this one is in the normal form, as log10 is log."""
    words = operator.function and operator.function.same_as
    return next(t for t in Formula.from_words(words.split()).tokens if op.IS_FUNCTION[t]) if words else operator.token


_SPELT_WITH = op.by_token(_spelt_with)


def _credit_for_request(formula: Formula) -> float:
    """For using a function that the user has asked for; and more if it is used as people mostly mean it: once, on a
    straight line, and with nothing around it but sums and factors."""
    tokens = formula.tokens
    if not (count := np.count_nonzero(_ON_REQUEST[tokens])):
        return 0.0
    is_linear = np.isin(tokens, (op.ADD, op.MUL, op.NEG, op.CONSTANT, op.NUMBER, op.VARIABLE)) | _ON_REQUEST[tokens]
    inside = formula.subtree(int(_ON_REQUEST[tokens].argmax())).tokens
    is_plain = count == 1 and is_linear.all() and np.count_nonzero(inside == op.VARIABLE) <= op.ARITY[inside[0]]
    return _REQUEST_CREDIT + _PLAIN_USE_CREDIT * bool(is_plain)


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
        known: Knowledge | None = None,
    ) -> None:
        self.known = known or Knowledge()
        self.allowed, self.max_size, self.catalogue = allowed, max_size, catalogue or Catalogue(False)
        self.origins = origins or Origins(objective.data.inputs.shape[1], {})
        self.positive = (objective.data.inputs.min(axis=0) >= 0).tolist()
        inputs = objective.data.inputs[objective.order[: 8 * CONFIRM_ROWS], : self.origins.width]
        self.columns = distinct_columns(inputs)  # that formulas may use, besides those counted from an origin
        self.variable_cost = math.log(max(len(self.columns), 1))
        levels = [np.unique(x) for x in self.origins.extended(inputs[:CONFIRM_ROWS]).T]
        self.spans_decades = np.array([x[0] >= 0 and np.median(x) < 0.25 * x[-1] for x in levels])
        steady = [j for j in self.columns if np.ptp(levels[j]) < _STEADY * np.abs(levels[j]).min()]
        steady += [twin for column, twin in self.origins.twins.items() if column in steady]
        self.steady = {j: float(levels[j].mean()) for j in steady}  # each with its level
        self.between = as_columns(self.origins.extended(points_between(inputs[:CONFIRM_ROWS], rng)))
        self.screened = allowed.copy()  # the tokens that a trial may hold
        self.screened[[op.POW, *(self.known.template.skeleton.formula.tokens if self.known.template else ())]] = True

    def for_table(self, objective: Objective, rng: np.random.Generator, with_names: bool) -> "Prior":
        """For a table that stands in for this one."""
        catalogue = self.catalogue if with_names else None
        prior = Prior(objective, self.allowed, self.max_size, rng, catalogue, self.origins, self.known)
        prior.positive, prior.variable_cost = self.positive, self.variable_cost
        return prior

    def within(self, columns: list[int]) -> "Prior":
        """For a part of a formula, which may use only these."""
        prior = copy.copy(self)
        prior.columns, prior.known = [j for j in columns if j not in self.origins.twins.values()], Knowledge()
        return prior

    def holding_steady(self, formula: Formula) -> Formula:
        """With constants for the columns that barely vary."""
        columns = range(max(formula.columns, default=0) + 1)
        return formula.substituted([constant(self.steady[j]) if j in self.steady else variable(j) for j in columns])

    def permits(self, formula: Formula) -> bool:
        """By its operators, its size and its skeleton. What depends on its constants is `known.judge`."""
        if not self.known.template:
            return self._permits_part(formula)
        filling = self.known.template.filling_of(formula)
        return bool(filling and all(map(self._permits_part, filling.parts)))

    def _permits_part(self, formula: Formula) -> bool:
        formula = formula if self.known.template else self.origins.expanded(formula)
        tokens = _SPELT_WITH[formula.tokens]
        for node in np.flatnonzero(tokens == op.POW):
            exponent = formula.end_of(node + 1)
            if tokens[exponent] == op.NUMBER and formula.values[exponent] % 1 == 0:
                tokens[node] = op.MUL
        for node in np.flatnonzero(~self.allowed[tokens]).tolist():
            if not formula.subtree(node).columns:  # such as sqrt(2), which is only a number
                tokens[node] = op.MUL
        return formula.size <= self.max_size and bool(self.allowed[tokens].all())

    def cost(self, formula: Formula) -> float:
        return (
            cost_of_symbols(formula.tokens, self.variable_cost)
            + cost_of_numbers(formula)
            - credit_for_linear_terms(formula, self.variable_cost)
        )

    def final_cost(self, model: Model, cost: float, relative_errors: FloatArray, scale: float, data: Dataset) -> float:
        """When forms are weighed against each other. `cost` is the one that steered the search."""
        formula, traced = model.formula, trace(model.formula, as_columns(data.inputs))[0]
        if model.title:
            cost += cost_of_suiting(model, relative_errors, traced, self.spans_decades)
            cost += cost_of_faintness(relative_errors, scale / math.sqrt(len(data.y)))
        elif not model.names:
            cost += cost_of_odd_roots(formula) + cost_of_length(formula, cost)
            if self.catalogue.has_bundled:
                cost = cost_beside_names(formula, cost) + _UNNAMED_IN_GROUPS * bool(data.has_groups and formula.columns)
            else:
                cost -= credit_for_a_line(formula)
        cost += _LIMIT_COST * (not np.isfinite(traced).all())
        cost -= _credit_for_request(formula) if model.title or not model.names else 0.0
        return cost + self.cost_of_shape(formula, data.y) + WALL_COST * has_wall(formula, data)

    def cost_of_shape(self, formula: Formula, y: FloatArray) -> float:
        """Of what the fitted formula does where nothing was measured."""
        is_wild = has_pole(formula, self.between, y, self.origins.width == 1)
        return _POLE_COST + _POLE_COST_PER_ROW * len(y) if is_wild else 0.0
