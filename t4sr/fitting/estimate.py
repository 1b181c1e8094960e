"""The final values of a model's constants, and their errors."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from t4sr.arrays import BoolArray, FloatArray
from t4sr.expression.evaluate import evaluate, value_and_jacobian
from t4sr.expression.formula import Formula
from t4sr.fitting.dataset import Dataset
from t4sr.fitting.fit import fit_model
from t4sr.fitting.likelihood import Likelihood
from t4sr.fitting.model import Model
from t4sr.fitting.residuals import outlying

KNOWN = 10**9  # the degrees of freedom of a noise whose size is not estimated
_CONVERGED = 1e-12  # in nats
_RESTARTS = 6  # of the fitter, whose damping a long curved valley can wear out
_SINGULAR, _NEARLY_SINGULAR = 1e-12, 1e-6  # singular values of the Jacobian, with columns of length 1
_HOPELESS = 1e3  # a relative error


class Estimate(NamedTuple):
    model: Model
    spread: FloatArray  # a matrix whose product with its transpose is the constants' covariance
    undetermined: BoolArray  # the constants that the data cannot tell apart, or say nothing of
    likelihood: Likelihood
    scatter: float  # the noise's standard deviation, in units of `likelihood.size_at`
    freedom: int  # rows, less constants

    @property
    def formula(self) -> Formula:
        return self.model.formula

    @property
    def errors(self) -> FloatArray:
        return np.where(self.undetermined, np.inf, np.hypot.reduce(self.spread, axis=1, initial=0.0))

    def deviations(self, inputs: FloatArray) -> tuple[FloatArray, FloatArray]:
        """At each row, the standard deviation of the formula's value, and that of the noise."""
        value, jacobian = value_and_jacobian(self.formula, inputs)
        effects = np.nan_to_num(jacobian) @ self.spread[self.model.ties]
        return np.hypot.reduce(effects, axis=1, initial=0.0), self.scatter * self.likelihood.size_at(value)


def outliers(formula: Formula, data: Dataset, likelihood: Likelihood) -> BoolArray:
    if not likelihood.has_outliers:
        return np.zeros(len(data.y), bool)
    return outlying(likelihood.residuals(formula, data), len(formula.constants), 1e-7 * likelihood.unit(data.y))


def estimate(model: Model, data: Dataset, likelihood: Likelihood, steps: int) -> Estimate:
    """By least squares, in at most about this many steps; with none, only the errors are worked out.

    The size of the noise comes from the residuals, unless the data or the likelihood state it.
    """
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
    scatter = float(np.hypot.reduce(fit.residuals, initial=0.0) / np.sqrt(freedom))
    lowest, highest = (data.sigma, data.sigma) if data.absolute_sigma and data.sigma else likelihood.scales
    if not lowest < scatter * unit < highest and lowest:
        scatter, freedom = min(max(scatter * unit, lowest), highest) / unit, KNOWN
    lengths = np.linalg.norm(fit.jacobian, axis=1) + 1e-100
    _, singular, directions = np.linalg.svd(fit.jacobian.T / lengths, full_matrices=False)
    relative = directions.T / lengths[:, None] * scatter / np.maximum(singular, _SINGULAR)  # [constant, direction]
    is_flat = (singular < _SINGULAR) | (singular < _NEARLY_SINGULAR) & (np.abs(relative) > _HOPELESS)
    spread, undetermined, values = np.zeros((len(free), len(free))), np.zeros(len(free), bool), fit.model.values[free]
    spread[np.ix_(free, free)] = np.where(values != 0, np.abs(values), 1.0)[:, None] * relative
    undetermined[free] = (is_flat & (np.abs(directions.T) > 1e-3)).any(axis=1)
    return Estimate(fit.model, spread, undetermined, likelihood, scatter * unit, freedom)
