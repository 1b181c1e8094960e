"""The candidates for one state's rate, scored in the weak form."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from t4sr.expression import operators as op
from t4sr.expression.algebra import Free, skeleton
from t4sr.expression.formula import Formula, number
from t4sr.expression.normal_form import to_formula, to_normal_form
from t4sr.expression.rewrite import expanded
from t4sr.expression.tree_index import TreeIndex
from t4sr.inference.fit import relative_errors
from t4sr.model.model import Model
from t4sr.ode.weak_form import WeakForm
from t4sr.prior.prior import Prior
from t4sr.prior.rate_templates import RateTemplate
from t4sr.prior.rates import cost_of_rate
from t4sr.search.named import VAGUE

_IDLE = 0.3  # the relative error of a constant that may be 0
_ERRORS_TO_SNAP, _SHARP = 2.5, 0.15
_SAME_LOSS = 2e-3
_KEPT = 60


@dataclass(frozen=True, eq=False)
class Rate:
    key: str  # shared by rates that differ only in their fitted constants
    model: Model
    cost: float
    loss: float = math.inf  # in the weak form, as is the score
    score: float = math.inf
    is_templated: bool = False


def simpler(model: Model, errors: np.ndarray) -> Iterator[Formula]:
    """A searched rate without a constant that may be 0, or with an exponent or a frequency at a plain number."""
    formula, parts = model.formula, TreeIndex(model.formula)
    nodes, tokens = np.flatnonzero(formula.tokens == op.CONSTANT).tolist(), formula.tokens
    for j in np.argsort(-errors)[:2].tolist():
        if errors[j] > _IDLE:
            yield formula.replaced(nodes[j], number(0.0))
    for node, error in zip(nodes, errors.tolist(), strict=True):
        value, above = formula.values[node], parts.parent[node]
        while above >= 0 and tokens[above] in (op.MUL, op.ADD):
            above = parts.parent[above]
        is_frequency = above >= 0 and tokens[above] in (op.SIN, op.COS) and tokens[parts.parent[node]] == op.MUL
        plain = round(value) if node in parts.exponents else math.copysign(1, value) if is_frequency else 0
        if plain and abs(plain / value - 1) < min(_ERRORS_TO_SNAP * error + 1e-5, 2 * _SHARP):
            yield formula.replaced(node, number(plain))


def deserves_its_name(model: Model, errors: np.ndarray) -> bool:
    return not model.title or not (model.on_bounds.any() or (errors > VAGUE / 3).any())


class Rates:
    def __init__(self, state: int, weak: WeakForm, prior: Prior, partial_form: RateTemplate | None) -> None:
        self.partial_form = partial_form
        self.state, self.weak, self.prior, self.known = state, weak, prior, dict[str, Rate]()

    def unscored(self, formula: Formula) -> Rate | None:
        """In the normal form, multiplied out as rates are written."""
        try:
            terms = to_normal_form(formula, [False] * len(self.prior.positive))
            terms = min(expanded(terms), terms, key=lambda own: len(to_formula(own).constants))
        except (ArithmeticError, ValueError):
            return None
        formula = to_formula(tuple(term._replace(coefficient=Free(term.coefficient)) for term in terms))
        if not self.prior.permits(formula):
            return None
        return Rate(
            skeleton(terms), Model.of(formula), cost_of_rate(formula, self.state, self.weak.nodes.series.variables)
        )

    def add(self, rate: Rate | None, prune: bool = True) -> None:
        if not (rate and rate.is_templated == bool(self.partial_form) and (fit := self.weak.fit(rate.model))):
            return
        rate, errors = (
            replace(rate, model=fit.model, loss=fit.loss, score=rate.cost + fit.misfit),
            relative_errors(fit.precision),
        )
        known = self.known.get(rate.key)
        if not deserves_its_name(fit.model, errors) or not rate.score < (known.score - 0.01 if known else math.inf):
            return
        self.known[rate.key] = rate
        if prune and not (rate.model.names or rate.is_templated) and rate.score < self.ranked()[0].score + 60:
            for shorter in filter(None, map(self.unscored, simpler(fit.model, errors))):
                self.add(None if shorter.key in self.known else shorter)

    def add_formulas(self, formulas: list[Formula]) -> None:
        for formula in formulas:
            self.add(self.unscored(formula))

    def ranked(self) -> list[Rate]:
        """Likeliest first, with one spelling of each function."""
        found: list[Rate] = []
        for rate in sorted(self.known.values(), key=lambda rate: rate.score):
            if not any(abs(rate.loss - other.loss) < _SAME_LOSS * min(rate.loss, 1) for other in found[-6:]):
                found.append(rate)
        return found

    def front(self) -> list[Rate]:
        """Each that fits better than all cheaper ones."""
        found: list[Rate] = []
        for rate in sorted(self.known.values(), key=lambda rate: rate.cost):
            if not found or rate.loss < found[-1].loss - 1:
                found.append(rate)
        return found

    def parts(self) -> list[Formula]:
        """The factors of the best few that are no power of a state."""
        found = []
        for rate in self.ranked()[:2]:
            formula, parts = rate.model.formula.frozen(), TreeIndex(rate.model.formula)
            for node in parts.factors:
                is_outermost = parts.product_of(node) in parts.terms_of(0) and node not in parts.brackets
                own = rate.model.formula.subtree(node)
                if (
                    is_outermost
                    and own.columns
                    and not set(formula.subtree(node).tokens) <= {op.SQ, op.CB, op.VARIABLE, op.NEG}
                ):
                    found.append(own)
        return found

    def rescore(self, weak: WeakForm) -> None:
        """Along another path."""
        kept, self.weak, self.known = dict.fromkeys([*self.ranked()[:_KEPT], *self.front()]), weak, {}
        for rate in kept:
            self.add(rate, prune=False)
