"""How probable the data are under a form, whatever its constants, its noise and its outliers are."""

import math
from typing import NamedTuple

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.inference.fit import Fit, fit_model
from t4sr.inference.objective import Objective, occam_factor
from t4sr.model import beliefs
from t4sr.noise.noise import Noise
from t4sr.runtime.arrays import BoolArray, FloatArray

_CONVERGED = 1e-5  # in nats: close enough that two spellings of one function end at one loss
_FIRST_OUTLIER_COST = 3.0  # in nats, besides saying which rows they are and where in the range of y they lie


class Evidence(NamedTuple):
    robust: Fit
    fit: Fit  # by least squares, without any outliers
    noise: Noise
    misfit: float  # minus the log of the marginal likelihood
    far: BoolArray | None = None  # the outliers among the confirming rows


def occam_of_constants(
    precision: FloatArray, of_the_signal: float, effects: FloatArray | None = None, is_designed: bool = True
) -> float:
    """A constant's prior is as wide as its own size, or as the change that would move the curve by the whole signal.

    So one that is near 0 is not free; and nor is one that the rows cannot tell from a third more or less, if they were
    designed to show the law. The signal and the constants' `effects` are sums of squares in units of the noise; the
    latter are as a rule the diagonal.
    """
    effects = precision.diagonal() if effects is None else effects
    widths = np.sqrt(np.maximum(of_the_signal / (effects + 1e-200), 1.0))
    if not np.isfinite(scaled := precision * widths * widths[:, None]).all():
        return math.inf
    unseen = np.sum(1 / (1 + np.linalg.eigvalsh(precision).clip(0) / 3**2))
    return occam_factor(scaled) + beliefs.UNSEEN_CONSTANT * float(unseen) * is_designed


def marginal(fit: Fit, data: Dataset, noise: Noise) -> float:
    """The constants are integrated out by Laplace's method, and the noise's scale exactly."""
    rows, freedom = len(data.y), len(data.y) - len(fit.precision)
    if not (fit.defined and freedom > 0 and np.isfinite(fit.precision).all()):
        return math.inf
    losses = noise.loss(fit.residuals, fit.scale, freedom)
    occam = occam_of_constants(fit.precision, rows * (noise.signal(data.y) / fit.scale) ** 2)
    return float(losses + noise.log_jacobian(data) + occam + 0.5 * math.log(freedom))


def cost_of_outliers(far: BoolArray, data: Dataset, noise: Noise) -> float:
    rows, count = len(far), int(far.sum())
    which = math.lgamma(rows + 1) - math.lgamma(count + 1) - math.lgamma(rows - count + 1) + 2 * math.log(count)
    where = np.log(noise.value_range(data.y) * noise.jacobian_at(data.y)[far]).sum()
    return _FIRST_OUTLIER_COST + which + float(where)


def evidence(robust: Fit, objective: Objective, noise: Noise) -> Evidence:
    """`robust` is the form's fit under the objective."""
    data, gaussian = objective.confirmed, noise.gaussian()
    if noise != objective.noise:
        robust = fit_model(robust.model, noise.sample(data, objective.floor), 30)
    fit = fit_model(robust.model, gaussian.sample(data, objective.floor), 30, _CONVERGED)
    found = [Evidence(robust, fit, noise, marginal(fit, data, noise))]
    if (far := noise.outliers_among(data, robust.residuals, len(robust.precision), objective.floor)).any():
        inliers = data.rows(~far)
        fit = fit_model(robust.model, gaussian.sample(inliers, objective.floor), 30, _CONVERGED)
        misfit = marginal(fit, inliers, noise) + cost_of_outliers(far, data, noise)
        found.append(Evidence(robust, fit, noise, misfit, far))
    return min(found, key=lambda one: one.misfit)
