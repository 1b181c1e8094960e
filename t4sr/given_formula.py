"""Fits a formula that the user gives."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np

from t4sr.arrays import BoolArray
from t4sr.fitting.dataset import Dataset
from t4sr.fitting.estimate import estimate
from t4sr.fitting.given import Bounds, given_model
from t4sr.fitting.group_noise import far_rows, plausible_objectives
from t4sr.fitting.group_objective import GroupObjective
from t4sr.fitting.likelihood import Binomial, Likelihood, Poisson, are_counts, discrete_likelihood, likelihoods_for
from t4sr.fitting.model import Model
from t4sr.fitting.objective import Objective
from t4sr.fitting.origins import Origins
from t4sr.fitting.starts import best_fit
from t4sr.fitting.varying import fit_groups
from t4sr.prior.knowledge import Knowledge
from t4sr.prior.units import Units
from t4sr.results.assemble import Assembler
from t4sr.results.assemble_groups import GroupAssembler
from t4sr.results.result import Result
from t4sr.search.options import OPTIONS
from t4sr.search.warm_up import numerical_work
from t4sr.settings import as_list
from t4sr.validation import training_data

_NOISES = ("additive", "relative", "poisson", "binomial", "auto")
_STEPS = 5000
_ROWS_TO_CHOOSE_ON, _GROUPS_TO_START_FROM = 4096, 2


def _likelihood(noise: str, data: Dataset) -> Likelihood:
    if noise != "additive" and data.absolute_sigma:
        raise ValueError(f"absolute_sigma states the noise, so it cannot be {noise}")
    if noise in ("poisson", "binomial"):
        if not are_counts(data.y) or (noise == "binomial" and data.y.max() > 1):
            raise ValueError(f"{noise} noise needs a target of {'0 and 1' if noise == 'binomial' else 'whole counts'}")
        return Binomial() if noise == "binomial" else Poisson()
    return likelihoods_for(data.y)[0] if noise == "relative" else Likelihood()


def _varies(model: Model, varying: Sequence[str] | None, data: Dataset) -> BoolArray | None:
    """Of the free constants."""
    if varying is None:
        return None
    if not data.labels:
        raise ValueError("varying needs groups")
    free = list(compress(model.names, model.free))
    if unknown := [name for name in as_list(varying) if name not in free]:
        raise ValueError(f"varying names {unknown[0]!r}, but the fitted constants are {', '.join(free) or 'none'}")
    return np.array([name in as_list(varying) for name in free], bool)


def _fit_rows(model: Model, data: Dataset, likelihood: Likelihood | None, known: Knowledge) -> Result | None:
    """With no likelihood, the residuals choose one."""
    rng = np.random.default_rng(0)
    objective = Objective(data, rng).using(
        likelihood or discrete_likelihood(data.y) or Likelihood(), _ROWS_TO_CHOOSE_ON
    )
    if not (best := best_fit(model, objective, rng)):
        return None
    assembler = Assembler(data, objective.order, known)
    if not likelihood:
        objective = objective.using(objective.likeliest(best))
        assembler.set_outliers_aside((best := objective.fit(best).model).formula, objective.likelihood)
    law = assembler.law(estimate(best, assembler.inliers(len(data.y)), objective.likelihood, _STEPS))
    return assembler.result(law, [law], "given")


def _fit_groups(
    model: Model, data: Dataset, likelihood: Likelihood | None, varies: BoolArray | None, known: Knowledge
) -> Result | None:
    rng = np.random.default_rng(0)
    some = data.of_some_groups(*OPTIONS.weighed, rng)
    objective = GroupObjective(some, likelihood) if likelihood else plausible_objectives(some)[-1]
    largest = sorted(objective.each_group(), key=lambda own: -len(own.y))[:_GROUPS_TO_START_FROM]
    tables = [*(own for own in largest if len(own.y) > model.free.sum()), some]
    starts = filter(None, (best_fit(model, Objective(own, rng).using(objective.likelihood), rng) for own in tables))
    fits = [(fit, objective) for start in starts for fit in fit_groups(start, objective, rng, varies)[:1]]
    if fits and not likelihood:
        best = min(fits, key=lambda pair: pair[0].misfit)[0]
        options = [own.without(far_rows(best, some, own.likelihood)) for own in plausible_objectives(some)]
        fits = [(fit, own) for own in options for fit in fit_groups(best.model, own, rng, varies)[:1]]
    if not fits:
        return None
    best, objective = min(fits, key=lambda pair: pair[0].misfit)
    assembler = GroupAssembler(data, Origins(len(data.names), {}), rng, known)
    if not (fit := assembler.on_all_groups(best, objective)):
        return None
    if not likelihood and objective.rows < len(data.y):
        fit = assembler.set_far_rows_aside(fit, objective)
    law = assembler.law(assembler.estimate(fit, objective, _STEPS // 10))
    return assembler.result(law, [law], "given")


def fit_formula(
    formula: str,
    X: Any,
    y: Any = None,
    start: Mapping[str, float | None] | None = None,
    *,
    bounds: Bounds | None = None,
    fixed: Mapping[str, float] | None = None,
    sample_weight: Any = None,
    absolute_sigma: bool = False,
    noise: str = "additive",
    groups: Any = None,
    varying: Sequence[str] | None = None,
    units: Mapping[str, str | None] | None = None,
) -> Result:
    """Fits the constants of a formula such as `"Vmax*conc/(Km + conc)"`, with the same statistics as a search gives.

    `X` may be a whole table from `read_table`, with its target, weights, groups and units.
    Any name that is not a column or a function is a constant. Those without a `start` get many tries. `bounds` maps
    a name to (low, high), either of which may be None, and `fixed` to a value to hold. `noise` is "additive" (plain
    least squares), "relative", "poisson", "binomial", or "auto", which infers the noise and sets outliers aside as
    the search does. With `absolute_sigma`, `sample_weight` is 1/sigma**2 and the errors are not scaled to the scatter.
    With `groups`, the constants in `varying` get a value for each; if it is not given, the evidence decides which do.
    `units` maps columns, and the target or "y", to their units; each constant is then reported with its own.
    """
    if noise not in _NOISES:
        raise ValueError(f"unknown noise {noise!r}; choose from {', '.join(_NOISES)}")
    data = training_data(X, y, sample_weight, absolute_sigma, groups, units)
    known = Knowledge(Units(data, Origins(len(data.names), {}), True) if data.stated_units else None)
    held = {name: (value, value) for name, value in (fixed or {}).items()}
    model = given_model(formula, data.names, start, {**(bounds or {}), **held})
    if model.free.sum() >= len(data.y):
        raise ValueError(f"too few rows: {len(data.y)}, for {model.free.sum()} constants")
    varies = _varies(model, varying, data)
    with numerical_work():
        likelihood = None if noise == "auto" else _likelihood(noise, data).gaussian()
        result = (
            _fit_groups(model, data, likelihood, varies, known)
            if data.labels
            else _fit_rows(model, data, likelihood, known)
        )
    if not result:
        raise ValueError(f"{formula!r} has no finite value on some rows; check it, or give other starting values")
    return result
