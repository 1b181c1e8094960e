"""Fits a formula that the user gives."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from t4sr.api.settings import varying_constants
from t4sr.data.dataset import Dataset
from t4sr.data.validation import training_data
from t4sr.inference.answer import Answer, Finding
from t4sr.inference.group_noise import far_rows, under_plausible_noises
from t4sr.inference.objective import Objective
from t4sr.inference.posterior import Posterior
from t4sr.inference.rows import Rows
from t4sr.inference.starts import best_fit
from t4sr.inference.varying import fit_groups
from t4sr.inference.whole_table import AllGroups, WholeTable
from t4sr.model.given import Bounds, given_model, with_fixed
from t4sr.model.model import Model
from t4sr.model.origins import Origins
from t4sr.noise import choice
from t4sr.noise.noise import Additive, Noise
from t4sr.prior.units import Units
from t4sr.results.assemble import Assembler
from t4sr.results.result import Result
from t4sr.runtime.arrays import BoolArray
from t4sr.search.options import OPTIONS
from t4sr.search.warm_up import numerical_work

_STEPS = 5000
_ROWS_TO_CHOOSE_ON, _GROUPS_TO_START_FROM = 4096, 2


def _fit_rows(
    model: Model, data: Dataset, noise: Noise | None, origins: Origins
) -> tuple[Posterior, WholeTable] | None:
    """With no noise, the residuals choose one."""
    rng = np.random.default_rng(0)
    objective = Objective(data, rng).using(noise or choice.demanded_by(data) or Additive(), _ROWS_TO_CHOOSE_ON)
    if not (best := best_fit(model, objective, rng)):
        return None
    table = WholeTable(data, origins, objective.order)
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
    if fits and not noise:
        best = min(fits, key=lambda pair: pair[0].misfit)[0]
        options = [own.without(far_rows(best, some, own.noise)) for own in under_plausible_noises(some)]
        fits = [(fit, own) for own in options for fit in fit_groups(best.model, own, rng, varies)[:1]]
    if not fits:
        return None
    (best, rows), table = (
        min(fits, key=lambda pair: pair[0].misfit),
        AllGroups(data, origins, rng.permutation(len(data.y)), rng),
    )
    if not (fit := table.widened(best, rows)):
        return None
    return table.posterior_by_group(fit if noise else table.without_outliers(fit, rows), rows, _STEPS // 10), table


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
    data = training_data(X, y, sample_weight, absolute_sigma, groups, units)
    model, origins = given_model(formula, data.names, start, with_fixed(bounds, fixed)), Origins(len(data.names), {})
    if model.free.sum() >= len(data.y):
        raise ValueError(f"too few rows: {len(data.y)}, for {model.free.sum()} constants")
    varies, stated = varying_constants(model, varying, len(data.labels), "groups"), choice.requested(noise, data)
    with numerical_work():
        found = (
            _fit_groups(model, data, stated, origins, varies)
            if data.has_groups
            else _fit_rows(model, data, stated, origins)
        )
        if not found:
            raise ValueError(f"{formula!r} has no finite value on some rows; check it, or give other starting values")
        assembler = Assembler(data, found[1].order, Units(data, origins, True) if data.stated_units else None)
        return assembler.result(Answer(Finding(found[0]), "given", found[1].far))
