"""How a model meets the data: which rows it is fitted on, under which likelihood, and how well it then does."""

import copy
import math

import numpy as np

from t4sr.arrays import BoolArray, FloatArray
from t4sr.expression import operators as op
from t4sr.expression.evaluate import BLOCK, evaluate_columns, trace
from t4sr.expression.formula import Formula, number
from t4sr.expression.tree_index import TreeIndex
from t4sr.fitting.dataset import Dataset
from t4sr.fitting.fit import Fit, fit_model
from t4sr.fitting.likelihood import ROUNDING, Likelihood, likelihoods_for, row_losses
from t4sr.fitting.model import Model

CONFIRM_ROWS = 8 * BLOCK
_OUTLIER_COST = 6.0  # in nats, beyond that of a value drawn from the whole range of y
_MOST_OUTLIERS = 0.1  # of the rows
_INERTIA = 1.0  # in nats: what another likelihood must gain over the one in use
_NEARLY_EXACT = 1e3  # times the floor
_SHARE_EXACT = 0.995


class Objective:
    """Row by row. Losses of two objectives cannot be compared."""

    def __init__(self, data: Dataset, rng: np.random.Generator) -> None:
        self.data, self.order, y = data, rng.permutation(len(data.y)), data.y
        are_counts = np.array_equal(y, np.rint(y)) and np.abs(y).max() < 2**24
        is_single = np.array_equal(y, y.astype(np.float32)) and not are_counts
        self.rounding = 2.0**-24 if is_single else 2.0**-53
        self.floor = 2 * self.rounding + ROUNDING
        self._set(Likelihood() if data.is_weighted else likelihoods_for(y)[0].for_screening(y), CONFIRM_ROWS)

    def _set(self, likelihood: Likelihood, rows: int) -> None:
        self.likelihood, self.confirmed = likelihood, self.data.rows(self.order[:rows])
        self.screen_rows = likelihood.for_screening(self.data.y).sample(self.data.rows(self.order[:BLOCK]), self.floor)
        self.confirm_rows = likelihood.sample(self.confirmed, self.floor)
        self.rows, y = self.confirm_rows.rows, self.confirmed.y
        spread = float(np.ptp(likelihood.residuals(number(0.0), Dataset.of(y[:, None], y))))
        self._outlier_loss = math.log(max(spread / likelihood.unit(y), self.floor)) + _OUTLIER_COST

    def using(self, likelihood: Likelihood, rows: int | None = None) -> "Objective":
        other = copy.copy(self)
        other._set(likelihood, rows or self.rows)
        return other

    def fit(self, model: Model, steps: int = 100) -> Fit:
        return fit_model(model, self.confirm_rows, steps)

    def values(self, formula: Formula) -> FloatArray:
        """On the confirming rows, filled up to whole blocks."""
        return evaluate_columns(formula, self.confirm_rows.columns)

    def working_response(self, parts: TreeIndex) -> tuple[FloatArray, FloatArray, FloatArray]:
        """What moves ask. For each [node, row]: its value, the value that would fit, and how much the row counts."""
        sample = self.confirm_rows
        values, adjoint = trace(parts.formula, sample.columns)
        slopes = np.nan_to_num(np.abs(adjoint) * sample.weight / self.likelihood.size_at(sample.y), posinf=0.0)
        return values[:, : self.rows], parts.wanted(values, sample.y)[:, : self.rows], slopes[:, : self.rows]

    def likeliest(self, model: Model) -> Likelihood:
        """The likelihood that the model's residuals favour. The user's own weights leave none to choose."""
        y = self.confirmed.y

        def score(likelihood: Likelihood) -> float:
            loss = fit_model(model, likelihood.sample(self.confirmed, self.floor)).loss
            loss += np.log(likelihood.unit(y) * likelihood.size_at(y)).mean()
            return self.rows * loss + likelihood.prior_cost(self.rows) - _INERTIA * (likelihood == self.likelihood)

        return Likelihood() if self.data.is_weighted else min(likelihoods_for(y), key=score)

    def misfit(self, fit: Fit) -> float:
        """Minus the log-likelihood, averaged over the values that the constants could have had."""
        losses = row_losses(fit.residuals, fit.scale, self.likelihood.degrees)
        excess = np.sort(losses[losses > self._outlier_loss] - self._outlier_loss)[::-1]
        return float(losses.sum() - excess[: int(_MOST_OUTLIERS * self.rows)].sum()) + occam_factor(fit.precision)

    def rounding_only(self, fit: Fit) -> BoolArray:
        """For each confirming row, whether rounding, of the data or within the formula, explains its residual."""
        y = self.confirmed.y
        values, adjoint = (a[:, : self.rows] for a in trace(fit.formula, self.confirm_rows.columns))
        effects = np.nan_to_num(np.abs(values * adjoint))
        of_data = effects[np.isin(fit.formula.tokens, (op.VARIABLE, op.CONSTANT))].sum(0) + np.abs(y)
        bound = 4 * 2.0**-53 * effects.sum(0) + 1.5 * self.rounding * of_data
        return np.abs(values[0] - y) <= bound + self.floor * self.likelihood.unit(y) * self.likelihood.size_at(y)

    def is_nearly_exact(self, fit: Fit) -> bool:
        """On most rows."""
        return fit.scale <= _NEARLY_EXACT * self.floor

    def is_exact(self, fit: Fit) -> bool:
        has_rows_to_spare = self.rows > 2 * len(fit.precision)
        if not (fit.defined and has_rows_to_spare and self.is_nearly_exact(fit)):
            return False
        return bool(self.rounding_only(fit).mean() >= _SHARE_EXACT)


def occam_factor(precision: FloatArray) -> float:
    """In nats, by Laplace's method: how much narrower the constants' range is after the fit than before it."""
    diagonal = 1 + precision.diagonal()
    correlation = (precision + np.diag(1 + 1e-13 * diagonal)) / np.outer(np.sqrt(diagonal), np.sqrt(diagonal))
    return 0.5 * float(np.log(diagonal).sum() + np.linalg.slogdet(correlation)[1])
