"""Fits a formula that the user gives."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from t4sr.api.settings import as_list, varying_constants
from t4sr.api.warm_up import numerical_work
from t4sr.data.dataset import Dataset
from t4sr.data.stated import Stated
from t4sr.data.validation import training_data
from t4sr.expression.definitions import defined
from t4sr.inference.answer import Answer, Finding
from t4sr.inference.group_noise import far_rows, under_plausible_noises, with_its_structure
from t4sr.inference.objective import Objective
from t4sr.inference.posterior import Posterior
from t4sr.inference.rows import Rows
from t4sr.inference.starts import best_fit
from t4sr.inference.varying import fit_groups, refitted
from t4sr.inference.whole_table import AllGroups, WholeTable
from t4sr.model.given import Bounds, given_model, with_fixed
from t4sr.model.model import Model
from t4sr.model.origins import Origins
from t4sr.noise import choice
from t4sr.noise.noise import Additive, Noise
from t4sr.prior.by_name import models_named
from t4sr.prior.catalogue import Catalogue
from t4sr.prior.units import Units
from t4sr.results.assemble import Assembler
from t4sr.results.result import Result
from t4sr.runtime.arrays import BoolArray
from t4sr.runtime.files import PathLike
from t4sr.search.options import OPTIONS

_STEPS = 5000
_OUT_OF_ORDER = 1.0  # in nats, of a fit whose Top is under its Bottom
_ROWS_TO_CHOOSE_ON, _GROUPS_TO_START_FROM = 4096, 2


def _fit_rows(
    model: Model, data: Dataset, noise: Noise | None, origins: Origins
) -> tuple[Posterior, WholeTable] | None:
    """With no noise, the residuals choose one."""
    rng = np.random.default_rng(0)
    objective = Objective(data, rng).using(noise or choice.demanded_by(data) or Additive(), _ROWS_TO_CHOOSE_ON)
    if not (best := best_fit(model, objective, rng)):
        return None
    table = WholeTable(data, origins, objective.shuffled)
    if not noise:
        objective = objective.using(objective.likeliest(best))
        table.set_outliers_aside(best := objective.fit(best).model, objective.noise)
    return table.posterior(best, objective.noise, _STEPS, len(data.y)), table


def _fit_groups(
    model: Model, data: Dataset, noise: Noise | None, origins: Origins, varies: BoolArray | None
) -> tuple[Posterior, WholeTable] | None:
    rng = np.random.default_rng(0)
    some = data.of_some_groups(*OPTIONS.weighed, rng)
    rows = Rows(some, noise) if noise else under_plausible_noises(some)[-1]
    largest = sorted(rows.each_group(), key=lambda own: -len(own.y))[:_GROUPS_TO_START_FROM]
    tables = [*(own for own in largest if len(own.y) > model.free.sum()), some]
    starts = filter(None, (best_fit(model, Objective(own, rng).using(rows.noise), rng) for own in tables))
    fits = [(fit, rows) for start in starts for fit in fit_groups(start, rows, rng, varies)[:1]]
    if not fits:
        return None
    best, rows = min(fits, key=lambda pair: pair[0].misfit)
    if not noise or (varies is None and data.noise is None):  # a noisy group must not decide what varies
        plain = [rows] if noise else under_plausible_noises(some)
        options = list(dict.fromkeys([*plain, *(with_its_structure(best, own) for own in plain)]))
        options = [own.without(far_rows(best, some, own.noise)) for own in options]
        fits = [
            (fit, own) for own in options for fit in fit_groups(best.model, own, rng, varies)[:1] if own is not rows
        ]
        best, chosen = min([(best, rows), *fits], key=lambda pair: pair[0].misfit)
        best, rows = (best if chosen is rows else refitted(best, rows), rows) if noise else (best, chosen)
    table = AllGroups(data, origins, rng.permutation(len(data.y)), rng)
    if not (fit := table.widened(best, rows)):
        return None
    return table.posterior_by_group(fit if noise else table.without_outliers(fit, rows), rows, _STEPS // 10), table


def best_suited(models: list[Model], data: Dataset) -> Model:
    """Of the ways to lay a named model on the columns and the user's values."""
    if len(models) == 1:
        return models[0]
    rng = np.random.default_rng(0)
    objective = Objective(data, rng).using(choice.demanded_by(data) or Additive(), _ROWS_TO_CHOOSE_ON)

    def loss(model: Model) -> float:
        if not (best := best_fit(model, objective, rng)):
            return math.inf
        return objective.rows * objective.fit(best, 0).loss + _OUT_OF_ORDER * (
            best.with_names_in_order().names != best.names
        )

    return min(models, key=loss)


def fit_given(
    formula: str,
    data: Dataset,
    start: Mapping[str, float | None] | None = None,
    bounds: Bounds | None = None,
    varying: Sequence[str] | None = None,
    catalogue: bool | PathLike = True,
) -> Result:
    choice.check(data)
    named = models_named(formula, listed := Catalogue(catalogue or True), data.names, start, bounds, as_list(varying))
    with numerical_work():
        models = named or [given_model(formula, data.names, start, bounds)]
        model, origins = best_suited(models, data), Origins(len(data.names), {})
        model = model._replace(order=()) if len({own.names for own in models}) > 1 else model
        if model.free.sum() >= (measured := np.count_nonzero(data.is_measured)):
            raise ValueError(f"too few rows: {measured}, for {model.free.sum()} constants")
        varies, noise = varying_constants(model, varying, len(data.labels), "groups"), choice.requested(data)
        if data.noise is None and data.censored is None:  # beside limits, the wrong family would bias the values
            noise = Additive()
        found = (
            _fit_groups(model, data, noise, origins, varies)
            if data.has_groups
            else _fit_rows(model, data, noise, origins)
        )
        if not found:
            raise ValueError(f"{formula!r} has no finite value on some rows; check it, or give other starting values")
        assembler = Assembler(
            data, found[1].order, Units(data, origins, True) if data.stated_units else None, catalogue=listed
        )
        return assembler.result(Answer(Finding(found[0]), "given", found[1].far))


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
    noise: str | None = None,
    groups: Any = None,
    varying: Sequence[str] | None = None,
    units: Mapping[str, str | None] | None = None,
    censored: Any = None,
    trials: Any = None,
    x_uncertainty: Any = None,
    functions: Sequence[str] | None = None,
) -> Result:
    """Fits a formula such as `"Vmax*conc/(Km + conc)"`, or a model by its name, with the statistics of a search.

    `X` may be a whole table from `read_table`, with its target, weights, groups, units and limits.
    Any name that is not a column or a function is a constant. Those without a `start` get many tries. `bounds` maps
    a name to (low, high), either of which may be None, and `fixed` to a value to hold.
    With no `noise`, the values are those of least squares, and their errors allow for what the residuals show.
    "additive" gives the textbook errors. The others are "relative", "laplace", "poisson", "binomial", "by_group",
    "drifting", "replicates", and "auto", which infers the noise and sets outliers aside as the search does.
    With `absolute_sigma`, `sample_weight` is 1/sigma**2 and the errors are not scaled to the scatter.
    `censored` is -1 where the value is below y, +1 where it is above, and 0 where it was measured. `trials` holds the
    totals that counts are out of. `x_uncertainty` maps inputs to their standard deviations.
    With `groups`, the constants in `varying` get a value for each; if it is not given, the evidence decides which do.
    `units` maps columns, and the target or "y", to their units; each constant is then reported with its own.
    `functions` are your own, as in `["sat(u) = u/(1 + u)"]`.
    """
    stated = Stated(censored, trials, x_uncertainty)
    data = training_data(X, y, sample_weight, absolute_sigma, groups, units, stated, noise)
    with defined(functions):
        return fit_given(formula, data, start, with_fixed(bounds, fixed), varying)
