"""Starting values for each group, from values that suit one of them or all of them together."""

import numpy as np

from t4sr.inference.fit import Fit, fit_many, fit_model
from t4sr.inference.objective import Objective
from t4sr.inference.rows import Rows
from t4sr.inference.starts import best_starts
from t4sr.model.aliases import canonical
from t4sr.model.model import Model
from t4sr.noise.kernels import Sample
from t4sr.runtime.arrays import FloatArray

_STEPS, _DONORS, _MOST_REDRAWN = 20, 12, 24
_ROWS_TO_REDRAW_ON = 256  # a narrow peak shows on few
_STUCK = 3.0  # times the scale of residuals that the better groups have
_MATTERS = 100.0  # a constant's precision if the others were known: with less, a vague one is only near 0
_MUCH_LEFT = 0.1  # of the scatter about a constant


def _misses(fit: Fit) -> float:
    """Not its robust scale, to which a peak that it misses is only a few outliers."""
    return float(np.sqrt(np.mean(fit.residuals**2)))


def _best_from(starts: list[FloatArray], model: Model, sample: Sample) -> Fit:
    """Of equal fits, the one nearest to the model's own values: its terms are then in the same order."""
    reached, losses = fit_many(model, np.array(starts), sample, 2 * _STEPS)
    distances = np.nan_to_num(np.abs(reached - model.values) / (np.abs(reached) + np.abs(model.values))).sum(axis=1)
    best = model.with_values(reached[np.argmin(sample.rows * losses + 0.5 * distances)])
    return fit_model(canonical(best, model.values > 0, sample.columns.T[:256]), sample, 2)


def _redrawn(model: Model, alone: Objective, rng: np.random.Generator) -> list[FloatArray]:
    """With each constant in turn drawn afresh, such as the place of a peak that the others' values miss."""
    unknown = (np.where(np.arange(len(model.bounds)) == j, np.nan, model.values) for j in range(len(model.bounds)))
    rows = min(alone.rows, _ROWS_TO_REDRAW_ON)
    return [
        start.values for values in unknown for start in best_starts(model.with_values(values), alone, rng, 48, rows)[:2]
    ]


def group_starts(model: Model, rows: Rows, rng: np.random.Generator) -> FloatArray:
    """[group, constant]: each group's own best fit, where it has rows enough to have one."""
    samples, count = rows.samples, len(model.bounds)
    values = np.tile(model.values, (len(samples), 1))
    fits = {group: fit_model(model, own, _STEPS) for group, own in enumerate(samples) if own.rows > count + 1 > 1}
    usual = float(np.quantile([_misses(fit) for fit in fits.values()] or [0.0], 0.1, method="lower"))
    donors = [fit.model.values for fit in fits.values() if _misses(fit) <= _STUCK * usual][:_DONORS]
    y, means = rows.data.y, np.bincount(rows.groups, rows.data.y) / rows.counts
    about_means = (y - means[rows.groups]) / rows.noise.jacobian_at(y)
    scatters, redrawn = np.sqrt(np.bincount(rows.groups, about_means**2) / rows.counts), 0
    for group, fit in fits.items():
        sample, first = samples[group], rows.firsts[group]
        limit = max(_STUCK * usual, _MUCH_LEFT * scatters[group])
        if _misses(fit) > limit:
            fit = _best_from([fit.model.values, *donors], model, sample)
        if _misses(fit) > limit and (redrawn := redrawn + 1) <= _MOST_REDRAWN:
            alone = Objective(rows.data.rows(np.arange(first, first + sample.rows)), rng)
            fit = _best_from([fit.model.values, *_redrawn(model, alone.using(rows.noise), rng)], model, sample)
            rows.evaluations += 6 * count
        has_run_off = (np.abs(fit.model.values) > 3 * np.abs(model.values)) & (fit.precision.diagonal() > _MATTERS)
        if fit.defined and not (has_run_off.any() and (fit.relative_errors[has_run_off] > 1).any()):
            values[group] = fit.model.values
    return values
