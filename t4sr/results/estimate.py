"""The final values of a formula's constants and their errors, by weighted least squares."""

from typing import NamedTuple

import numpy as np

from t4sr.arrays import BoolArray, FloatArray, IntArray
from t4sr.expression.evaluate import evaluate, value_and_jacobian
from t4sr.expression.formula import Formula
from t4sr.search.noise import Noise, typical_size
from t4sr.search.residuals import outlying


class Measurements(NamedTuple):
    inputs: FloatArray
    y: FloatArray
    weight: FloatArray  # multiplies each residual; the median is 1

    def rows(self, which: IntArray | BoolArray) -> "Measurements":
        return Measurements(self.inputs[which], self.y[which], self.weight[which])


class Estimate(NamedTuple):
    formula: Formula
    ties: IntArray  # for each constant in the formula, which of the distinct constants it is
    spread: FloatArray  # a matrix whose product with its transpose is the distinct constants' covariance
    noise: Noise
    scatter: float  # the noise's standard deviation, in units of `noise.size_at`
    freedom: int  # rows, less constants

    @property
    def values(self) -> FloatArray:
        return self.formula.constants[np.unique(self.ties, return_index=True)[1]]

    @property
    def errors(self) -> FloatArray:
        return np.hypot.reduce(self.spread, axis=1, initial=0.0)

    def deviations(self, inputs: FloatArray) -> tuple[FloatArray, FloatArray]:
        """At each row, the standard deviation of the formula's value, and that of the noise."""
        value, jacobian = value_and_jacobian(self.formula, inputs)
        effects = np.nan_to_num(jacobian) @ self.spread[self.ties]
        return np.hypot.reduce(effects, axis=1, initial=0.0), self.scatter * self.noise.size_at(value)


def residuals(formula: Formula, data: Measurements, noise: Noise) -> FloatArray:
    """Measured less predicted, on the scale where the noise is even."""
    return -noise.errors(evaluate(formula, data.inputs), data.y) * data.weight


def outliers(formula: Formula, data: Measurements, noise: Noise) -> BoolArray:
    rounding = 1e-7 * (typical_size(data.y, 0.9) if noise.additive else 1.0)
    return outlying(residuals(formula, data, noise), len(formula.constants), rounding)


def estimate(formula: Formula, ties: IntArray, data: Measurements, noise: Noise, evaluations: int) -> Estimate:
    """Refits with at most this many evaluations; with none, only the errors are worked out."""
    distinct, firsts = np.unique(ties, return_index=True)
    sizes = np.where(formula.constants[firsts] != 0, np.abs(formula.constants[firsts]), 1.0)
    spreading = (ties[:, None] == distinct) * sizes  # from the distinct constants, in units of their sizes
    relative, unit = formula.constants[firsts] / sizes, typical_size(data.y, 0.9) if noise.additive else 1.0

    def misses(relative: FloatArray, weight: FloatArray) -> FloatArray:
        return (evaluate(formula.with_constants(spreading @ relative), data.inputs) - data.y) * weight

    def slopes(relative: FloatArray, weight: FloatArray) -> FloatArray:
        jacobian = value_and_jacobian(formula.with_constants(spreading @ relative), data.inputs)[1]
        return np.nan_to_num(np.nan_to_num(jacobian) @ spreading * weight[:, None], posinf=0.0, neginf=0.0)

    for _ in range(2 if evaluations and not noise.additive else 1):  # relative weights follow the fit
        fitted = evaluate(formula.with_constants(spreading @ relative), data.inputs)
        weight = data.weight / unit / noise.size_at(np.maximum(np.abs(fitted), 0.5 * np.abs(data.y)))
        if evaluations and len(distinct) and np.isfinite(np.sum(misses(relative, weight) ** 2)):
            from scipy.optimize import least_squares  # slow to import, and an exact formula does without

            limits = {"ftol": 1e-13, "xtol": 1e-14, "gtol": None, "max_nfev": evaluations}
            relative = least_squares(misses, relative, slopes, args=(weight,), x_scale="jac", **limits).x
    freedom = max(len(data.y) - len(distinct), 1)
    scatter = float(np.hypot.reduce(misses(relative, weight), initial=0.0) / np.sqrt(freedom))
    jacobian = slopes(relative, weight).clip(-1e150, 1e150)
    lengths = np.linalg.norm(jacobian, axis=0) + 1e-100
    _, singular, directions = np.linalg.svd(jacobian / lengths, full_matrices=False)
    spread = (sizes / lengths)[:, None] * directions.T * scatter / np.maximum(singular, 1e-16)
    return Estimate(formula.with_constants(spreading @ relative), ties, spread, noise, scatter * unit, freedom)
