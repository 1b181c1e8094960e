"""Everything that is known of a form before it is fitted."""

import copy
import math
from collections.abc import Sequence

import numpy as np

from t4sr.data.dataset import Dataset, distinct_columns
from t4sr.expression import operators as op
from t4sr.expression.evaluate import as_columns, trace
from t4sr.expression.formula import Formula, constant, variable
from t4sr.expression.normal_form import to_normal_form
from t4sr.expression.own_functions import IN_USE
from t4sr.inference.objective import CONFIRM_ROWS, Objective
from t4sr.model import beliefs
from t4sr.model.like_terms import parts_of, taken_apart
from t4sr.model.model import Model
from t4sr.model.origins import Origins
from t4sr.model.thresholds import CORNERS, has_corner, places_in
from t4sr.prior.catalogue import Catalogue
from t4sr.prior.cost import cost_of_numbers, cost_of_symbols, credit_for_linear_terms
from t4sr.prior.forms import cost_of_unnamed
from t4sr.prior.knowledge import Knowledge
from t4sr.prior.poles import has_pole, has_wall, points_between, turns_unseen
from t4sr.runtime.arrays import BoolArray, FloatArray

_SIGNS = {"+": "add", "-": "add", "sub": "add", "*": "mul", "/": "inv", "div": "inv", "**": "pow", "^": "pow"}
_ALWAYS_ALLOWED = [op.MUL, op.NEG, op.SQ, op.CB, op.CONSTANT, op.NUMBER, op.VARIABLE]
_POLE_COST, _POLE_COST_PER_ROW = 6.0, 0.05  # in nats, while the search goes on
_STEADY = 3e-3  # the range of a column that barely varies, as a share of its size


def _spelt_with(operator: op.Operator) -> int:
    """The function that this one is in the normal form, as log10 is log."""
    words = operator.function and operator.function.same_as
    return next(t for t in Formula.from_words(words.split()).tokens if op.IS_FUNCTION[t]) if words else operator.token


_SPELT_WITH = op.by_token(_spelt_with)
_USUAL = op.by_token(lambda operator: not operator.has(op.Trait.ON_REQUEST))


def allowed_tokens(operators: Sequence[str] | None) -> BoolArray:
    """For each token, whether formulas may hold it."""
    allowed = op.by_token(lambda operator: operators is None and not operator.has(op.Trait.ON_REQUEST))
    allowed[_ALWAYS_ALLOWED] = True
    known = {operator.name: operator for operator in op.OPERATORS if operator.arity}
    own = {name: op.BY_TOKEN[function.token] for name, function in IN_USE.get({}).items() if function.token}
    allowed[[operator.token for operator in own.values()]] = True
    for name in operators or ():
        if not (operator := (known | own).get(_SIGNS.get(name, name))):
            raise ValueError(f"unknown operator {name!r}; choose from + - * / ** {' '.join(known)}")
        allowed[_SPELT_WITH[operator.token]] = True
    allowed[op.SQRT] |= allowed[op.POW]
    return allowed


def _cost_of_signs(model: Model) -> float:
    """Peaks mostly all point one way, by Laplace's rule of succession. The sign of a wave is only its phase."""
    sizes = [own["A"] for own in taken_apart(model)[1] if "phi" not in own]
    return math.log((len(sizes) + 1) * math.comb(len(sizes), sum(size < 0 for size in sizes)))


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
        self.known, self.guesses = known or Knowledge(), 1  # how many the user has made
        self.allowed, self.max_size, self.catalogue = allowed, max_size, catalogue or Catalogue(False)
        self.origins = origins or Origins(objective.data.inputs.shape[1], {})
        self.positive = (objective.data.inputs.min(axis=0) >= 0).tolist()
        inputs = objective.data.inputs[objective.order[: 8 * CONFIRM_ROWS], : self.origins.width]
        self.columns = distinct_columns(inputs)  # that formulas may use, besides those counted from an origin
        self.variable_cost = math.log(max(len(self.columns), 1))
        levels = [np.unique(x) for x in self.origins.extended(inputs[:CONFIRM_ROWS]).T]
        steady = [j for j in self.columns if np.ptp(levels[j]) < _STEADY * np.abs(levels[j]).min()]
        steady += [twin for column, twin in self.origins.twins.items() if column in steady]
        self.steady = {j: float(levels[j].mean()) for j in steady}  # each with its level
        self.between = as_columns(self.origins.extended(points_between(inputs[:CONFIRM_ROWS], rng)))
        self.has_usual_operators = bool(allowed[_USUAL].all())
        self.spans = np.ptp(objective.data.inputs[objective.order[: 8 * CONFIRM_ROWS]], axis=0)
        self.screened = allowed.copy()  # the tokens that a trial may hold
        self.screened[[op.POW, *(self.known.template.skeleton.formula.tokens if self.known.template else ())]] = True

    def for_table(self, objective: Objective, rng: np.random.Generator, with_names: bool) -> "Prior":
        """For a table that stands in for this one."""
        catalogue = self.catalogue if with_names else None
        prior = Prior(objective, self.allowed, self.max_size, rng, catalogue, self.origins, self.known)
        prior.positive, prior.variable_cost, prior.guesses = self.positive, self.variable_cost, self.guesses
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

    def permits_model(self, model: Model) -> bool:
        """A sum of like terms counts as one of them. With the usual operators, a named model may have corners."""
        if not (model.title and self.has_usual_operators and not self.known.template):
            return self.permits(model.formula)
        if model.terms:
            return sum(part.formula.size for part in filter(None, parts_of(model.terms, False))) <= self.max_size
        tokens = np.where(np.isin(model.formula.tokens, CORNERS), op.ADD, model.formula.tokens)
        return self.permits(Formula(tokens, model.formula.values))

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

    def _cost_of_unnamed(self, formula: Formula, width: int) -> float:
        """A column and its twin are one input."""
        own = {twin: column for column, twin in self.origins.twins.items()}
        plain = formula.substituted([variable(own.get(j, j)) for j in range(max(formula.columns, default=0) + 1)])
        try:
            terms = to_normal_form(
                plain,
                [
                    self.positive[j] if j < len(self.positive) else False
                    for j in range(max(plain.columns, default=0) + 1)
                ],
            )
        except (ArithmeticError, ValueError):
            return math.inf
        return cost_of_unnamed(terms, width, self.catalogue.experiment.chance_of_none)

    def cost_of_places(self, model: Model) -> float:
        """A break or peak may be anywhere among the rows. The evidence gives it a normal prior as wide as its value."""
        widths = math.sqrt(math.tau) * np.abs(np.nan_to_num(model.values))
        return -sum(math.log(max(widths[j] / self.spans[column], 1.0)) for j, column in places_in(model).items())

    def cost_of_form(self, model: Model) -> float:
        """Minus the log of its probability before the data are seen, with the ranges of its constants."""
        filling = self.known.template.filling_of(model.formula) if self.known.template else None
        if filling:
            cost = sum(self._cost_of_unnamed(part, len(part.columns)) for part in filling.parts)
        elif model.terms:
            cost = self.catalogue.cost_of_terms(model.terms) + self.variable_cost + self.cost_of_places(model)
            cost += _cost_of_signs(model)
        elif entry := self.catalogue.entry(model.title):
            choices = math.comb(max(len(self.columns), entry.width), entry.width) * (
                1 + (len(self.columns) > entry.width)
            )
            cost = self.catalogue.cost(entry) + math.log(choices)
            cost += self.cost_of_places(model) if has_corner(model.formula) else 0.0
        elif model.names:
            cost = -math.log(beliefs.SHARE_OF_GUESSES / self.guesses)
        else:
            cost = self._cost_of_unnamed(model.formula, len(self.columns))
        return cost + beliefs.RANGE * np.count_nonzero(model.free)

    def final_cost(self, model: Model, data: Dataset, is_at_a_limit: bool) -> float:
        """When forms are weighed against each other: that of the form, and of what it does with these constants."""
        formula, traced = model.formula, trace(model.formula, as_columns(data.inputs))[0]
        only_as_a_limit = not (model.names or np.isfinite(traced).all())  # as at log(0); a named model means it so
        is_wild = has_pole(formula, self.between, data.y, self.origins.width == 1) + 2 * has_wall(formula, data)
        is_doubtful = only_as_a_limit / 2 + turns_unseen(formula, data) / 3
        return self.cost_of_form(model) + beliefs.WILD * (is_wild + is_doubtful + is_at_a_limit)

    def cost_of_shape(self, formula: Formula, y: FloatArray) -> float:
        """Of what the fitted formula does where nothing was measured."""
        is_wild = has_pole(formula, self.between, y, self.origins.width == 1)
        return _POLE_COST + _POLE_COST_PER_ROW * len(y) if is_wild else 0.0
