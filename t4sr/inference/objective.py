"""How a model meets the data: which rows it is fitted on, under which noise, and how well it then does."""

import copy
import math
from dataclasses import replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from t4sr.data.dataset import Dataset, are_counts, typical_size
from t4sr.data.validation import MIN_ROWS
from t4sr.expression import operators as op
from t4sr.expression.evaluate import BLOCK, evaluate_columns, trace
from t4sr.expression.formula import Formula
from t4sr.expression.tree_index import TreeIndex
from t4sr.inference.fit import ENOUGH, Fit, fit_model
from t4sr.model.model import Model
from t4sr.noise import choice
from t4sr.noise.kernels import ROUNDING, normalising_loss, residuals_and_slopes, row_losses
from t4sr.noise.noise import Noise
from t4sr.noise.residuals import lie_together, neighbour_correlation, outlying
from t4sr.runtime.arrays import BoolArray, FloatArray, IntArray
from t4sr.runtime.compiled import compiled

CONFIRM_ROWS = 8 * BLOCK
_FIRST_ROWS = 4 * BLOCK  # enough until the data turn out to be noisy
_FEW_ROWS = 2 * BLOCK
_ENOUGH_ON_MANY_ROWS = 0.4  # in nats: a step that gains less ends a fit. The finalists are fitted again
_OUTLIER_COST = 6.0  # in nats, beyond that of a value drawn from the whole range of y
_MANY_OUTLIERS = 0.12  # of the rows: Student's t with four degrees breaks down not far above this
_ROWS_TO_KNOW_THE_NOISE = 150
_FOUND_NOISE_COST = 2.5  # in nats, of one that the search has tuned to the residuals
_GROSS_SCATTER = 0.3  # relative
_INERTIA = 1.0  # in nats: what another noise must gain over the one in use
_NEARLY_EXACT = 1e3  # times the floor
_AT_THE_FLOOR = 5.0  # times it
_SHARE_EXACT = 0.995
_IS_DATA = op.by_token(lambda operator: operator.token in (op.VARIABLE, op.CONSTANT))
_NORMAL_QUANTILES = np.array([NormalDist().inv_cdf((i + 0.5) / 100) for i in range(100)])


class Tangent(NamedTuple):
    """A fit to first order, in which far rows count less."""

    values: FloatArray  # [node, row]
    effects: FloatArray  # [node, row] of a change in each value
    absorbed: FloatArray  # [direction, row], orthonormal: what the constants can do
    left: FloatArray  # what they cannot, and would make the fit perfect


class Objective:
    """Some rows of a table under one noise. Losses of two objectives cannot be compared."""

    def __init__(self, data: Dataset, rng: np.random.Generator) -> None:
        self.data, self.shuffled, y = data, rng.permutation(len(data.y)), data.y
        if len(y) <= CONFIRM_ROWS:  # so that the order of a small table's rows changes nothing
            self.shuffled = np.lexsort([y, *data.inputs.T])[self.shuffled]
        is_used = data.is_measured[self.shuffled] | (np.count_nonzero(data.is_measured) < MIN_ROWS)
        self.order, self._limits = self.shuffled[is_used], self.shuffled[~is_used]  # only finalists meet the limits
        self.is_single = np.array_equal(y, y.astype(np.float32)) and not are_counts(np.abs(y))
        self.rounding = 2.0**-24 if self.is_single else 2.0**-53
        self.floor = 2 * self.rounding + ROUNDING
        self.exact_loss = math.inf  # see `with_rounding_as_noise`
        self._set(choice.first_guess(data), _FIRST_ROWS)

    def _set(self, noise: Noise, rows: int) -> None:
        self.noise, self.confirmed = noise, self.data.rows(self.order[:rows])
        self.draw_screen_rows(np.arange(min(BLOCK, len(self.confirmed.y))))
        self.confirm_rows = noise.sample(self.confirmed, self._least_scale)
        self.rows = self.confirm_rows.rows
        self.limits = self._limits[: len(self._limits) * self.rows // len(self.order)]
        self._outlier_loss = math.log(max(noise.value_range(self.confirmed.y), self.floor)) + _OUTLIER_COST

    def draw_screen_rows(self, places: IntArray) -> None:
        """These places among the confirming rows."""
        self.screen_places = places[np.arange(BLOCK).clip(max=len(places) - 1)]
        self.screen_rows = self.noise.for_screening(self.data.y).sample(self.confirmed.rows(places), self._least_scale)

    def using(self, noise: Noise, rows: int | None = None) -> "Objective":
        other = copy.copy(self)
        other._set(noise, rows or self.rows)
        return other

    def with_rounding_as_noise(self, formula: Formula, rows: int) -> "Objective":
        """Rows count by the rounding that this formula would have there, and losses differ under the floor too.

        No formula is exact, until `exact_loss` says how good one has to be.
        """
        other = self.using(self.noise, rows)
        weight = np.nan_to_num(self.noise.jacobian_at(other.confirmed.y) / other._rounding_of(formula), posinf=0.0)
        weights = self.data.weight.copy()
        weights[self.order[:rows]] = (weight / np.median(weight)).clip(1e-6, 3.0)
        other.data, other.exact_loss = replace(self.data, weight=weights), -math.inf
        return other.using(self.noise)

    @property
    def _least_scale(self) -> float:
        return self.floor if self.exact_loss == math.inf else ROUNDING

    def fit(self, model: Model, steps: int = 100) -> Fit:
        fit = fit_model(model, self.confirm_rows, steps, _ENOUGH_ON_MANY_ROWS if self.has_many_rows else ENOUGH)
        if steps and fit.scale < _AT_THE_FLOOR * self._least_scale < np.abs(fit.residuals).max():
            # A faint term shows on only a few rows, and a robust fit takes those for outliers.
            plain = fit_model(fit.model, self.confirm_rows._replace(degrees=math.inf), 6)
            fit = min(fit, fit_model(plain.model, self.confirm_rows, 0), key=lambda one: one.loss)
        return fit

    @property
    def has_many_rows(self) -> bool:
        """So many that the fit decides between forms, and the prior hardly does."""
        return self.rows > _FEW_ROWS

    @property
    def is_widened(self) -> bool:
        """To more rows than at first, as noise demands."""
        return self.rows > _FIRST_ROWS

    def tangent(self, fit: Fit, most_rows: int) -> Tangent:
        sample, rows = self.confirm_rows, min(self.rows, most_rows)
        values, adjoint = trace(fit.formula, sample.columns)
        residuals, slopes = residuals_and_slopes(sample, values[0])[:, :rows]
        weight = self.noise.influence(residuals, fit.scale)
        values, effects = (np.where(np.abs(a) < 1e140, a, 0.0) for a in (values[:, :rows], adjoint[:, :rows] * slopes))
        effects *= weight
        absorbed = np.linalg.qr((effects * values)[fit.formula.tokens == op.CONSTANT].T)[0].T
        left = -residuals * weight
        return Tangent(values, effects, absorbed, left - left @ absorbed.T @ absorbed)

    def values(self, formula: Formula) -> FloatArray:
        """On the confirming rows, filled up to whole blocks."""
        return evaluate_columns(formula, self.confirm_rows.columns)

    def working_response(self, parts: TreeIndex) -> tuple[FloatArray, FloatArray, FloatArray]:
        """What moves ask. For each [node, row]: its value, the value that would fit, and how much the row counts."""
        sample = self.confirm_rows
        values, adjoint = trace(parts.formula, sample.columns)
        slopes = np.nan_to_num(np.abs(adjoint) * sample.weight / self.noise.jacobian_at(sample.y), posinf=0.0)
        return values[:, : self.rows], parts.wanted(values, sample.y)[:, : self.rows], slopes[:, : self.rows]

    def _has_many_outliers(self, fit: Fit) -> bool:
        """Strewn at random: where a formula is wrong, its misses lie together."""
        far = outlying(fit.residuals, len(fit.precision), self.floor)
        axes = self.confirmed.inputs.T[fit.formula.columns]
        return far.mean() >= _MANY_OUTLIERS and len(axes) > 0 and not lie_together(far, axes)

    def _is_gross_scatter(self, fit: Fit) -> bool:
        """Noise, and not misfit, in a y that has no long tail. A relative fit would then lie far under the mean."""
        y, inputs = self.confirmed.y, self.confirmed.inputs[:, fit.formula.columns or slice(None)]
        is_gross = self.has_many_rows and fit.scale > _GROSS_SCATTER and typical_size(y, 0.99) < 10 * typical_size(y)
        return is_gross and neighbour_correlation(fit.residuals, inputs) < 0.5

    def likeliest(self, model: Model) -> Noise:
        """The noise that the model's residuals favour."""
        data, demanded = self.confirmed, choice.demanded_by(self.data)
        if demanded and (
            choice.requested(data) or demanded.could_leave(fit_model(model, demanded.sample(data)).residuals)
        ):
            return demanded

        def judged(noise: Noise) -> tuple[float, Noise, Fit]:
            fit = fit_model(model, noise.sample(data, self.floor), 100 if self.rows <= BLOCK else 8)
            loss = fit.loss + np.log(noise.jacobian_at(data.y)).mean() + normalising_loss(noise.degrees)
            return self.rows * loss + noise.prior_cost(self.rows) - _INERTIA * (noise == self.noise), noise, fit

        options = choice.for_search(data)
        heavy = [judged(replace(option, degrees=1.0)) for option in dict.fromkeys([options[0], options[-1]])]
        found = [*map(judged, options), *(entry for entry in heavy if self._has_many_outliers(entry[2]))]
        _, best, fit = min(found, key=lambda entry: entry[0])
        if self.has_many_rows and best in options[1:]:
            _, best, fit = min([*found, *map(judged, best.neighbours())], key=lambda entry: entry[0])
        return options[-1] if not best.fits_the_mean and self._is_gross_scatter(fit) else best

    def plausible_noises(self) -> list[tuple[Noise, float]]:
        """With their prior costs. A few rows cannot tell the kinds of noise apart, so every form is tried with each."""
        is_stated = self.data.has_stated_noise or not choice.is_left_open(self.data)
        if self.rows > _ROWS_TO_KNOW_THE_NOISE or is_stated or not self.noise.outlier_share:
            return [(self.noise, 0.0)]
        costs = choice.for_weighing(self.confirmed)
        costs = {replace(option, degrees=self.noise.degrees): cost for option, cost in costs.items()}
        return list(({self.noise: _FOUND_NOISE_COST} | costs).items())

    def misfit(self, fit: Fit) -> float:
        """Minus the log-likelihood, averaged over the values that the constants could have had."""
        losses = row_losses(fit.residuals, fit.scale, self.noise.degrees)
        if losses.max() <= self._outlier_loss:
            return float(losses.sum()) + occam_factor(fit.precision)
        excess = np.sort(losses[losses > self._outlier_loss] - self._outlier_loss)[::-1]
        return float(losses.sum() - excess[: int(self.noise.outlier_share * self.rows)].sum()) + occam_factor(
            fit.precision
        )

    def typical_error(self, fit: Fit) -> float:
        """The loss, as the size of Gaussian noise that would give it: in y's unit, or as a share of y."""
        offset = row_losses(_NORMAL_QUANTILES, 1.0, self.noise.degrees).mean()
        return math.exp(min(fit.loss - offset, 700)) * self.noise.unit(self.confirmed.y)

    def _rounding_of(self, formula: Formula) -> FloatArray:
        """On each confirming row, the most that rounding, of the data or within the formula, can do."""
        values, adjoint = (a[:, : self.rows] for a in trace(formula, self.confirm_rows.columns))
        of_nodes = 4 * 2.0**-53 + 1.5 * self.rounding * _IS_DATA[formula.tokens]
        return of_nodes @ np.fmax(np.abs(values * adjoint), 0.0) + 1.5 * self.rounding * np.abs(self.confirmed.y)

    def rounding_only(self, fit: Fit) -> BoolArray:
        """For each confirming row, whether rounding explains its residual."""
        y, bound = self.confirmed.y, self._rounding_of(fit.formula)
        return np.abs(self.values(fit.formula)[: self.rows] - y) <= bound + self.floor * self.noise.jacobian_at(y)

    def is_nearly_exact(self, fit: Fit) -> bool:
        """Whether most rows are met to within a little more than rounding."""
        return fit.scale <= _NEARLY_EXACT * self.floor

    def is_exact(self, fit: Fit) -> bool:
        has_rows_to_spare = self.rows > 2 * len(fit.precision)
        if not (fit.defined and has_rows_to_spare and self.is_nearly_exact(fit) and fit.loss < self.exact_loss):
            return False
        enough = _SHARE_EXACT * self.rows
        if np.count_nonzero(np.abs(fit.residuals) <= self.floor * self.confirmed.weight) >= enough:
            return True
        return bool(np.count_nonzero(self.rounding_only(fit)) >= enough)


@compiled
def _half_log_determinant(precision: FloatArray) -> float:
    """Of 1 + `precision`, by Cholesky's method."""
    lower, total = np.empty((len(precision), len(precision))), 0.0
    for j in range(len(precision)):
        for i in range(j + 1):
            entry = precision[j, i]
            for k in range(i):
                entry -= lower[j, k] * lower[i, k]
            lower[j, i] = entry / lower[i, i] if i < j else math.sqrt(max(entry, 0.0) + 1 + 1e-13 * precision[j, j])
        total += math.log(lower[j, j])
    return total


def occam_factor(precision: FloatArray) -> float:
    """In nats, by Laplace's method: how much narrower the constants' range is after the fit than before it."""
    return _half_log_determinant(np.array(precision, float, order="C"))
