"""The input at which a law reaches a value, as in reading an unknown off a standard curve."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from t4sr.expression.evaluate import evaluate, value_and_jacobian
from t4sr.inference.posterior import Posterior
from t4sr.inference.profile import Profile
from t4sr.results.columns import Columns
from t4sr.runtime.arrays import FloatArray
from t4sr.runtime.lazy import pd
from t4sr.tables.names import meant, name_and_unit
from t4sr.tables.units import converter

_POINTS = 2000
_FARTHEST = 1e3  # ranges beyond the measured one


def _grid(low: float, high: float, curve: Callable[[FloatArray], FloatArray]) -> FloatArray:
    """Dense over the measured range, and ever sparser far beyond it.

    From positive inputs it follows the curve below zero as far as its first turn or pole: what lies behind those
    is another branch, which says nothing about the experiment.
    """
    beyond = (high - low) * np.geomspace(1e-4, _FARTHEST, _POINTS // 4)
    grid = np.concatenate([np.linspace(low, high, _POINTS), low - beyond, high + beyond])
    if low < 0:
        return np.unique(grid)
    below = np.append(0.0, -np.geomspace(1e-9 * (low or high), _FARTHEST * high, _POINTS))
    steps = np.diff(curve(below))
    way = next(iter(np.sign(steps[steps != 0])), 0.0)
    reached = np.logical_and.accumulate(np.isfinite(steps) & (steps * way >= 0)).sum()
    near = np.geomspace(1e-9 * (low or high), high, _POINTS)
    return np.unique(np.concatenate([grid[grid >= 0], near, below[: reached + bool(reached)]]))


def _crossings(function: Callable[[FloatArray], FloatArray], grid: FloatArray) -> FloatArray:
    """Where it passes through 0, and not through a pole."""
    values = function(grid)
    at = np.flatnonzero((np.sign(values[:-1]) * np.sign(values[1:]) < 0) | (values[:-1] == 0) & (values[1:] != 0))
    if not len(at):
        return np.empty(0)
    low, high = grid[at], grid[at + 1]
    for _ in range(60):
        middle = (low + high) / 2
        is_before = np.sign(function(middle)) * np.sign(values[at]) > 0
        low, high = np.where(is_before, middle, low), np.where(is_before, high, middle)
    return low[np.abs(function(low)) <= 1e-3 * np.abs(values[at] - values[at + 1])]


def _held(columns: Columns, at: Mapping[str, float]) -> dict[int, float]:
    """By column, in the unit that it was fitted in."""
    held = {}
    for name, value in at.items():
        if (column := meant(name, columns.names)) is None:
            raise ValueError(f"unknown column {name!r}; the inputs are {', '.join(columns.names)}")
        unit = "" if name == column else name_and_unit(name)[1]
        held[columns.names.index(column)] = converter(column, unit, columns.units.get(column), "at")(value)
    return held


def _unknown_column(posterior: Posterior, columns: Columns, held: Mapping[int, float]) -> int:
    free = [j for j in posterior.formula.columns if j not in held]
    if len(free) != 1:
        used = ", ".join(columns.names[j] for j in posterior.formula.columns) or "no input"
        raise ValueError(f"the formula uses {used}; give values, in `at`, for all of its inputs but one")
    return free[0]


def _refined(
    profile: Profile,
    posterior: Posterior,
    row_at: Callable[[FloatArray], FloatArray],
    level: float,
    noise: float,
    x: float,
    end: float,
    bound: float,
) -> float:
    """The profile limit, from one `end` of the interval that the band gives."""

    def deviations_at(own: float) -> float:
        def condition(constants: FloatArray) -> tuple[float, FloatArray]:
            model = posterior.model.with_values(constants[0])
            value, slopes = value_and_jacobian(model.formula, row_at(np.array([own])))
            return value[0] - level, np.bincount(model.ties, np.nan_to_num(slopes[0]), len(model.bounds))[None].astype(
                float
            )

        return profile.deviations(condition, noise)

    step = end - x if np.isfinite(end) else (bound - x) / _FARTHEST
    found = profile.limit(deviations_at, x, step, bound) if step else x
    return np.copysign(np.inf, step) if found == bound and (bound or not np.isfinite(end)) else found


def invert(
    whole: Posterior, columns: Columns, place: int, levels: FloatArray, at: Mapping[str, float], readings: int | None
) -> pd.DataFrame:
    """The interval holds the inputs at which the curve may be at the level. It is open where the data set no limit."""
    held, posterior = _held(columns, at), whole.of_group(place)
    with np.errstate(all="ignore"):
        profile = Profile(whole, columns.fitted_rows, [place])
    column, t = _unknown_column(posterior, columns, held), profile.reach
    if readings is not None and not (isinstance(readings, int | np.integer) and readings > 0):
        raise ValueError(f"readings must be a whole number above 0, not {readings!r}")
    others, (lowest, highest) = np.array([held.get(j, 0.0) for j in range(len(columns.names))]), columns.ranges[column]
    is_held_outside = any(columns.outside(j, others[j]) for j in posterior.formula.columns if j != column)

    def rows(x: FloatArray) -> FloatArray:
        return np.where(np.arange(len(others)) == column, x[:, None], others)

    def solutions(level: float) -> list[tuple[float, float, float, float, bool]]:
        def miss(x: FloatArray) -> FloatArray:
            return evaluate(posterior.formula, rows(x)) - level

        def beyond_the_band(x: FloatArray) -> FloatArray:
            return np.abs(miss(x)) - t * np.hypot(posterior.deviations(rows(x))[0], noise)

        noise = float(posterior.noise.std(np.array([level]), np.array([place]))[0] / np.sqrt(readings or np.inf))
        roots = _crossings(miss, grid)
        outside = columns.outside(column, roots)
        nearest = sorted(roots, key=lambda x: (x < 0 <= lowest, abs(x - (lowest + highest) / 2)))[:1]
        roots = np.array(nearest) if outside.all() else roots[~outside]
        ends = _crossings(beyond_the_band, np.union1d(grid, roots))
        found = []
        for x in roots:
            is_sharp = beyond_the_band(np.array([x]))[0] > -1e-12 * abs(level)
            low, high = (
                (x, x) if is_sharp else (ends[ends <= x].max(initial=-np.inf), ends[ends >= x].min(initial=np.inf))
            )
            if profile.has_rows and not is_sharp:
                pairs = zip((low, high), grid[[0, -1]], strict=True)
                low, high = (_refined(profile, posterior, rows, level, noise, x, *pair) for pair in pairs)
            found.append((level, x, low, high, bool(outside.all()) or is_held_outside))
        return found or [(level, np.nan, np.nan, np.nan, False)]

    with np.errstate(all="ignore"):
        grid = _grid(lowest, highest, lambda x: evaluate(posterior.formula, rows(x)))
        found = [solution for level in levels.tolist() for solution in solutions(level)]
    return pd.DataFrame(found, columns=["y", "x", "low", "high", "extrapolated"])
