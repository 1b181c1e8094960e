"""The catalogue's rate laws, as candidates for one state's rate."""

import math
from collections.abc import Iterator, Sequence
from itertools import permutations

import numpy as np

from t4sr.expression import operators as op
from t4sr.expression.formula import variable
from t4sr.inference.objective import Objective
from t4sr.inference.starts import best_starts
from t4sr.model.model import Model
from t4sr.prior.catalogue import MAX_INPUTS, Catalogue
from t4sr.prior.experiments import Experiment
from t4sr.prior.rates import cost_of_rate_law
from t4sr.runtime.run import Run
from t4sr.search.dynamics.rates import Rate, Rates

_POLYNOMIAL = {op.ADD, op.MUL, op.SQ, op.CB, op.CONSTANT, op.VARIABLE, op.NUMBER, op.NEG}
_DRAWS, _ROWS, _MATCHED = 48, 32, 12
_WORK_PER_FIT, _WORK_PER_KEY = 3e-3, 4e-4


class NamedRates:
    """`own` is the variable whose rate it is, which is the first input of every entry."""

    def __init__(self, catalogue: Catalogue, rates: Rates, own: int, run: Run, experiment: Experiment) -> None:
        self.experiment = experiment
        self.catalogue, self.rates, self.own, self.run = catalogue, rates, own, run
        self.fitted: set[str] = set()
        self.polynomials: dict[str, str | None] = {}  # the key of the searched rate that each entry is, if it is one

    def _unfitted(self, others: Sequence[int]) -> Iterator[Rate]:
        picking = math.log(max(len(self.rates.prior.columns) - 1, 1))
        for columns in (some for count in range(MAX_INPUTS) for some in permutations(others, count)):
            for entry in self.catalogue.for_width(1 + len(columns)):
                if (key := f"{entry.model.title} {columns}") not in self.fitted:
                    formula = entry.model.formula.substituted([variable(j) for j in (self.own, *columns)])
                    yield Rate(
                        key,
                        entry.model._replace(formula=formula),
                        cost_of_rate_law(entry, self.experiment) + picking * (1 + len(columns)),
                    )

    def _polynomial(self, model: Model) -> str | None:
        self.run.spend(_WORK_PER_KEY)
        rate = self.rates.unscored(model.with_values(np.sqrt(2.0 + np.arange(len(model.bounds)))).formula)
        return rate.key if rate and set(rate.model.formula.tokens.tolist()) <= _POLYNOMIAL else None

    def fit(self, table: Objective, columns: Sequence[int], curved: bool) -> None:
        """The polynomials that the library has found to suit the data; and all others, if `curved`."""
        likely = {rate.key for rate in sorted(self.rates.known.values(), key=lambda rate: rate.score)[:_MATCHED]}
        for rate in self._unfitted([j for j in columns if j != self.own]):
            if self.run.is_late():
                return
            if rate.key not in self.polynomials:
                self.polynomials[rate.key] = self._polynomial(rate.model)
            is_due = self.polynomials[rate.key] in likely if self.polynomials[rate.key] else curved
            if is_due and self.rates.prior.permits(rate.model.formula):
                self.fitted.add(rate.key)
                self.run.spend(_WORK_PER_FIT)
                for model in best_starts(rate.model, table, self.run.rng, _DRAWS, _ROWS)[:1]:
                    self.rates.add(Rate(rate.key, model.with_names_in_order(), rate.cost))
