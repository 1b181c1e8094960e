"""Fits formulas and scores them: the prior's cost and the objective's misfit, with the work that this takes."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from t4sr.expression.algebra import Sum, skeleton
from t4sr.expression.batch import Batch
from t4sr.expression.evaluate import definitions
from t4sr.expression.formula import Formula
from t4sr.expression.normal_form import loosened, to_formula, to_normal_form
from t4sr.inference.fit import Fit, fit_model
from t4sr.inference.objective import Objective
from t4sr.model.model import Model
from t4sr.noise.kernels import Sample
from t4sr.prior.cost import structural_cost_of
from t4sr.prior.prior import Prior
from t4sr.runtime.arrays import FloatArray
from t4sr.runtime.run import Run
from t4sr.search.options import OPTIONS, Options
from t4sr.search.screening import screen
from t4sr.search.selection import score_of

_EXACT = -1e6  # in the place of an exact formula's misfit
_IDLE_COST, _IDLE_PRECISION = 15.0, 4.0  # of a constant that does nothing, but may hold a short spelling together
_WORK_PER_NODE_AND_ROW = 5e-10
_WORK_PER_NODE_ASSESSED = 1.2e-5


@dataclass(eq=False)
class Candidate:
    key: str  # shared by formulas that differ only in their fitted constants
    fit: Fit
    structural_cost: float  # what steers the search: the cost of its form, wherever its coefficients stand
    cost: float  # by the prior
    misfit: float  # by the objective
    exact: bool
    unit_cost: float = 0.0  # of its constants' units
    broken: str = ""  # what the user stated and it does not keep to. It is then only a parent of others
    origin: str = ""  # the move that made it
    visits: dict[str, int] = field(default_factory=dict)  # by each move

    @property
    def formula(self) -> Formula:
        return self.fit.formula

    @property
    def defined(self) -> bool:
        return self.fit.defined

    @cached_property
    def score(self) -> float:
        """The length of the description. Exact formulas come before all others, and differ only by their cost."""
        misfit = _EXACT + 4 * len(self.fit.precision) if self.exact else self.misfit
        return score_of(self.cost + self.unit_cost, misfit, broken=self.broken)


@dataclass
class Scorer:
    objective: Objective
    prior: Prior
    run: Run
    options: Options = OPTIONS

    def screen(
        self, batch: Batch, sample: Sample, steps: int, loss_threshold: float = np.inf, only_new: bool = False
    ) -> tuple[FloatArray, FloatArray]:
        """Fits the batch in place; returns the losses and structural costs.

        With `only_new`, a formula that was seen before or has a forbidden operator keeps an infinite loss.
        """
        allowed = self.prior.screened | (not only_new)
        seen = self.run.seen if only_new else np.zeros(256, np.int64)
        losses, costs, evaluated = screen(
            batch, sample, allowed, seen, steps, loss_threshold, self.prior.variable_cost, definitions()
        )
        self.run.spend(1e-4 + evaluated * _WORK_PER_NODE_AND_ROW)
        return losses, costs

    def screening_loss(self, formula: Formula) -> float:
        return fit_model(Model.of(formula), self.objective.screen_rows, 3).loss

    def normalised(self, formula: Formula, loosen: bool = True, pivot: int | None = None) -> Sum | None:
        self.run.spend(_WORK_PER_NODE_ASSESSED * formula.size)
        try:
            terms = to_normal_form(formula, self.prior.positive)
            return loosened(terms, pivot) if loosen else terms
        except (ArithmeticError, ValueError):
            return None

    def terms(self, candidate: Candidate) -> Sum:
        return self.normalised(candidate.formula, loosen=False) or ()

    def assess(self, terms: Sum | None, steps: int = 100) -> Candidate | None:
        """Fits a normal form on the confirming rows, and scores it. None if it cannot be a law."""
        if terms is None or (formula := to_formula(terms)).size > 2 * self.prior.max_size + 8:
            return None
        return self.assess_model(Model.of(formula), skeleton(terms), self.prior.cost(formula), steps)

    def reassess(self, candidate: Candidate, steps: int = 100) -> Candidate | None:
        """One that was scored under another objective."""
        if candidate.fit.model.names:
            return self.assess_model(candidate.fit.model, candidate.key, candidate.cost, steps)
        return self.assess(self.terms(candidate), steps)

    def assess_model(self, model: Model, key: str, cost: float, steps: int = 100) -> Candidate | None:
        objective, size = self.objective, model.formula.size
        if np.count_nonzero(model.free) > max(objective.rows - 2, 1):
            return None
        fit = objective.fit(model, steps)
        self.run.spend(_WORK_PER_NODE_ASSESSED * (size + 10))
        self.run.spend(_WORK_PER_NODE_AND_ROW * (fit.steps + 2) * (size + 20) * len(objective.confirm_rows.y))
        if not math.isfinite(fit.formula.values.sum() + fit.precision.sum()):
            return None
        structural_cost = structural_cost_of(fit.formula.tokens, self.prior.variable_cost) - _credit_for_ones(
            fit.formula
        )
        unit_cost, broken = self.prior.known.judge(fit.model)
        self.run.spend(_WORK_PER_NODE_ASSESSED * size * sum(map(bool, self.prior.known[:2])))
        if objective.is_exact(fit):
            cost += _IDLE_COST * np.count_nonzero(fit.precision.diagonal() < _IDLE_PRECISION) * (not model.names)
            return Candidate(
                key,
                fit,
                structural_cost,
                cost,
                objective.rows * math.log(objective.floor),
                not broken,
                unit_cost,
                broken,
            )
        misfit = objective.misfit(fit) + self.prior.cost_of_shape(fit.formula, objective.confirmed.y)
        return Candidate(key, fit, structural_cost, cost, misfit, False, unit_cost, broken)


def _credit_for_ones(formula: Formula) -> float:
    """A constant that the fit has left near 1 or -1 is a sign of the right form, and may yet be dropped."""
    return 2.0 * sum(0.98 < abs(value) < 1.02 for value in formula.constants.tolist())
