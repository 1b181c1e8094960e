"""The final values of a model's constants, and their errors."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from t4sr.arrays import BoolArray, FloatArray, IntArray
from t4sr.expression.evaluate import evaluate, value_and_jacobian
from t4sr.expression.formula import Formula
from t4sr.expression.operators import CONSTANT
from t4sr.fitting.dataset import Dataset
from t4sr.fitting.fit import fit_model
from t4sr.fitting.labels import UNSEEN
from t4sr.fitting.likelihood import Likelihood
from t4sr.fitting.model import Model
from t4sr.fitting.residuals import outlying

KNOWN = 10**9  # the degrees of freedom of a noise whose size is not estimated
_CONVERGED = 1e-12  # in nats
_RESTARTS = 6  # of the fitter, whose damping a long curved valley can wear out
_SINGULAR, _NEARLY_SINGULAR = 1e-12, 1e-6  # singular values of the Jacobian, with columns of length 1
_HOPELESS = 1e3  # a relative error


class ByGroup(NamedTuple):
    """All of a model's constants as each group has them."""

    varies: BoolArray
    values: FloatArray  # [group, constant]
    spreads: FloatArray  # [group, constant, constant], each like `Estimate.spread`
    between: FloatArray  # each constant's standard deviation over the groups
    borrowed: BoolArray  # the groups whose own rows do not fix their values


class Estimate(NamedTuple):
    """With groups, `model` and `spread` are those of a new group: the means, and how far it may be from them."""

    model: Model
    spread: FloatArray  # a matrix whose product with its transpose is the constants' covariance
    undetermined: BoolArray  # the constants that the data cannot tell apart, or say nothing of
    likelihood: Likelihood
    scatter: float  # the noise's standard deviation, in units of `likelihood.size_at`
    freedom: int  # rows, less constants
    by_group: ByGroup | None = None

    @property
    def formula(self) -> Formula:
        return self.model.formula

    @property
    def errors(self) -> FloatArray:
        return np.where(self.undetermined, np.inf, np.hypot.reduce(self.spread, axis=1, initial=0.0))

    @property
    def varies(self) -> BoolArray:
        return self.by_group.varies if self.by_group else np.zeros(len(self.spread), bool)

    def of_group(self, place: int) -> "Estimate":
        if not self.by_group or place == UNSEEN:
            return self._replace(by_group=None)
        model = self.model.with_values(self.by_group.values[place])
        return self._replace(model=model, spread=self.by_group.spreads[place], by_group=None)

    def _by_row(self, inputs: FloatArray, groups: IntArray) -> FloatArray:
        """The inputs, with the constants of each row's group as further columns. `UNSEEN` picks the means."""
        assert self.by_group
        return np.hstack([inputs, np.vstack([self.by_group.values, self.model.values])[groups]])

    def predict(self, inputs: FloatArray, groups: IntArray | None = None) -> FloatArray:
        if groups is None or not self.by_group:
            return evaluate(self.formula, inputs)
        return evaluate(self.model.as_inputs(inputs.shape[1]), self._by_row(inputs, groups))

    def deviations(self, inputs: FloatArray, groups: IntArray | None = None) -> tuple[FloatArray, FloatArray]:
        """At each row, the standard deviation of the formula's value, and that of the noise."""
        if groups is None or not self.by_group:
            value, jacobian = value_and_jacobian(self.formula, inputs)
            effects = np.nan_to_num(jacobian) @ self.spread[self.model.ties]
        else:
            formula, nodes = self.model.as_inputs(inputs.shape[1]), self.formula.tokens == CONSTANT
            value, jacobian = value_and_jacobian(formula, self._by_row(inputs, groups), nodes)
            spreads = np.concatenate([self.by_group.spreads, self.spread[None]])
            effects = np.zeros((len(inputs), len(self.spread)))
            for slopes, constant in zip(np.nan_to_num(jacobian).T, self.model.ties, strict=True):
                effects += slopes[:, None] * spreads[groups, constant]
        return np.hypot.reduce(effects, axis=1, initial=0.0), self.scatter * self.likelihood.size_at(value)

    def residuals(self, data: Dataset) -> FloatArray:
        return self.likelihood.residuals(self.predict(data.inputs, data.groups), data)


def outliers(formula: Formula, data: Dataset, likelihood: Likelihood) -> BoolArray:
    if not likelihood.has_outliers:
        return np.zeros(len(data.y), bool)
    residuals = likelihood.residuals(evaluate(formula, data.inputs), data)
    return outlying(residuals, len(formula.constants), 1e-7 * likelihood.unit(data.y))


def noise_size(residuals: FloatArray, freedom: int, unit: float, data: Dataset, kind: Likelihood) -> tuple[float, int]:
    """As a residual, with its degrees of freedom: from the scatter, unless the data or the likelihood state it."""
    scatter = float(np.hypot.reduce(residuals, initial=0.0) / np.sqrt(freedom))
    lowest, highest = (data.sigma, data.sigma) if data.absolute_sigma and data.sigma else kind.scales
    if not lowest < scatter * unit < highest and lowest:
        return min(max(scatter * unit, lowest), highest) / unit, KNOWN
    return scatter, freedom


def estimate(model: Model, data: Dataset, likelihood: Likelihood, steps: int) -> Estimate:
    """By least squares, in at most about this many steps; with none, only the errors are worked out."""
    sample = likelihood.gaussian().sample(data)
    fit = fit_model(model, sample, steps, _CONVERGED)
    for _ in range(_RESTARTS):
        if (steps := steps - fit.steps) <= 0 or fit.steps < 4:
            break
        fit = fit_model(fit.model, sample, steps, _CONVERGED)
    unit = likelihood.unit(data.y)
    if not likelihood.has_outliers:  # for counts, the errors come from Pearson's residuals
        data = replace(data, weight=data.weight / likelihood.size_at(evaluate(fit.formula, data.inputs)))
        fit, unit = fit_model(fit.model, Likelihood().gaussian().sample(data), 0), Likelihood().unit(data.y)
    free, freedom = model.free, max(sample.rows - len(fit.precision), 1)
    scatter, freedom = noise_size(fit.residuals, freedom, unit, data, likelihood)
    lengths = np.linalg.norm(fit.jacobian, axis=1) + 1e-100
    _, singular, directions = np.linalg.svd(fit.jacobian.T / lengths, full_matrices=False)
    relative = directions.T / lengths[:, None] * scatter / np.maximum(singular, _SINGULAR)  # [constant, direction]
    is_flat = (singular < _SINGULAR) | (singular < _NEARLY_SINGULAR) & (np.abs(relative) > _HOPELESS)
    spread, undetermined, values = np.zeros((len(free), len(free))), np.zeros(len(free), bool), fit.model.values[free]
    spread[np.ix_(free, free)] = np.where(values != 0, np.abs(values), 1.0)[:, None] * relative
    undetermined[free] = (is_flat & (np.abs(directions.T) > 1e-3)).any(axis=1)
    return Estimate(fit.model, spread, undetermined, likelihood, scatter * unit, freedom)
