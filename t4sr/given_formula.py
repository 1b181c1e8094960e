"""Fits a formula that the user gives."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from t4sr.fitting.dataset import Dataset
from t4sr.fitting.estimate import estimate
from t4sr.fitting.given import Bounds, given_model
from t4sr.fitting.likelihood import Binomial, Likelihood, Poisson, are_counts, likelihoods_for
from t4sr.fitting.objective import Objective
from t4sr.fitting.starts import best_fit
from t4sr.results.assemble import Assembler
from t4sr.results.result import Result
from t4sr.search.warm_up import numerical_work
from t4sr.validation import training_data

_NOISES = ("additive", "relative", "poisson", "binomial", "auto")
_STEPS = 5000
_ROWS_TO_CHOOSE_ON = 4096


def _likelihood(noise: str, data: Dataset) -> Likelihood:
    if noise not in ("additive", "auto") and data.absolute_sigma:
        raise ValueError(f"absolute_sigma states the noise, so it cannot be {noise}")
    if noise in ("poisson", "binomial"):
        if not are_counts(data.y) or (noise == "binomial" and data.y.max() > 1):
            raise ValueError(f"{noise} noise needs a target of {'0 and 1' if noise == 'binomial' else 'whole counts'}")
        return Binomial() if noise == "binomial" else Poisson()
    return likelihoods_for(data.y)[0] if noise == "relative" else Likelihood()


def fit_formula(
    formula: str,
    X: Any,
    y: Any,
    start: Mapping[str, float | None] | None = None,
    *,
    bounds: Bounds | None = None,
    fixed: Mapping[str, float] | None = None,
    sample_weight: Any = None,
    absolute_sigma: bool = False,
    noise: str = "additive",
) -> Result:
    """Fits the constants of a formula such as `"Vmax*conc/(Km + conc)"`, with the same statistics as a search gives.

    Any name that is not a column or a function is a constant. Those without a `start` get many tries. `bounds` maps
    a name to (low, high), either of which may be None, and `fixed` to a value to hold. `noise` is "additive" (plain
    least squares), "relative", "poisson", "binomial", or "auto", which infers the noise and sets outliers aside as
    the search does. With `absolute_sigma`, `sample_weight` is 1/sigma**2 and the errors are not scaled to the scatter.
    """
    if noise not in _NOISES:
        raise ValueError(f"unknown noise {noise!r}; choose from {', '.join(_NOISES)}")
    data, held = (
        training_data(X, y, sample_weight, absolute_sigma),
        {name: (value, value) for name, value in (fixed or {}).items()},
    )
    model = given_model(formula, data.names, start, {**(bounds or {}), **held})
    if model.free.sum() >= len(data.y):
        raise ValueError(f"too few rows: {len(data.y)}, for {model.free.sum()} constants")
    with numerical_work():
        rng = np.random.default_rng(0)
        likelihood = _likelihood(noise, data)
        objective = Objective(data, rng).using(
            likelihood if noise == "auto" else likelihood.gaussian(), _ROWS_TO_CHOOSE_ON
        )
        if not (best := best_fit(model, objective, rng)):
            raise ValueError(f"{formula!r} has no finite value on some rows; check it, or give other starting values")
        if noise == "auto":
            objective = objective.using(objective.likeliest(best))
        assembler = Assembler(data, objective.order)
        if noise == "auto":
            assembler.set_outliers_aside((best := objective.fit(best).model).formula, objective.likelihood)
        law = assembler.law(estimate(best, assembler.inliers(len(data.y)), objective.likelihood, _STEPS))
        return assembler.result(law, [law], "given")
