"""What is worked out from a fit: an expression of its constants, and the input at which it reaches a value."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from t4sr.arrays import FloatArray
from t4sr.expression.evaluate import evaluate, value_and_jacobian
from t4sr.expression.parse import parse
from t4sr.fitting.estimate import Estimate
from t4sr.lazy import pd, special
from t4sr.results.columns import Columns

_POINTS = 2000
_FARTHEST = 1e3  # ranges beyond the measured one

_FISHER = [([1], 1), ([1, 1], 4), ([5, 16, 3], 96), ([3, 19, 17, -15], 384), ([79, 776, 1482, -1920, -945], 92160)]


class Interval(NamedTuple):
    value: float
    error: float
    low: float
    high: float


def _reach_of_95(freedom: float) -> float:
    """Student's t. From 30 degrees on, Fisher's expansion (Abramowitz and Stegun, 26.7.5) spares loading SciPy."""
    if not freedom >= 30:
        return float(special.stdtrit(freedom, 0.975))
    z = NormalDist().inv_cdf(0.975)
    return float(sum(z * np.polyval(terms, z * z) / (over * freedom**n) for n, (terms, over) in enumerate(_FISHER)))


def intervals(estimate: Estimate, values: FloatArray, errors: FloatArray) -> list[Interval]:
    """Of 95%."""
    reach = _reach_of_95(estimate.freedom) * errors if len(errors) else errors
    return [Interval(*row) for row in np.column_stack([values, errors, values - reach, values + reach]).tolist()]


def as_frame(names: Sequence[str], found: list[Interval]) -> pd.DataFrame:
    return pd.DataFrame(found, names, Interval._fields, float)


def rows_of(frame: pd.DataFrame) -> list[tuple[str, Interval]]:
    return [(name, Interval(*row)) for name, *row in frame.itertuples()]


def derive(estimate: Estimate, names: list[str], texts: Sequence[str]) -> pd.DataFrame:
    """Errors are carried through to first order, with the constants' correlations."""
    found = []
    for text in texts:
        formula, slots = parse(text, [], names, "constant")
        if unknown := [name for name in slots if name not in names]:
            raise ValueError(f"unknown name {unknown[0]!r} in {text!r}; the constants are {', '.join(names) or 'none'}")
        ties = [names.index(name) for name in slots]
        value, slopes = value_and_jacobian(formula.with_constants(estimate.model.values[ties]), np.zeros((1, 1)))
        error = np.hypot.reduce(slopes[0] @ estimate.spread[ties], initial=0.0)
        is_vague = estimate.undetermined[ties].any() and error > abs(value[0])
        found.append((value[0], np.inf if is_vague else error))
    values, errors = np.reshape(found, (-1, 2)).T
    return as_frame(texts, intervals(estimate, values, errors))


def _grid(low: float, high: float) -> FloatArray:
    """Dense over the measured range, and ever sparser far beyond it, on its side of zero if it keeps to one."""
    beyond = (high - low) * np.geomspace(1e-4, _FARTHEST, _POINTS // 4)
    parts = [np.linspace(low, high, _POINTS), low - beyond, high + beyond]
    if low >= 0:
        parts = [part[part >= 0] for part in parts] + [np.geomspace(1e-9 * (low or high), high, _POINTS)]
    return np.unique(np.concatenate(parts))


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


def _unknown_column(estimate: Estimate, columns: Columns, at: Mapping[str, float]) -> int:
    if unknown := [name for name in at if name not in columns.names]:
        raise ValueError(f"unknown column {unknown[0]!r}; the inputs are {', '.join(columns.names)}")
    free = [j for j in estimate.formula.columns if columns.names[j] not in at]
    if len(free) != 1:
        used = ", ".join(columns.names[j] for j in estimate.formula.columns) or "no input"
        raise ValueError(f"the formula uses {used}; give values, in `at`, for all of its inputs but one")
    return free[0]


def invert(
    estimate: Estimate, columns: Columns, levels: FloatArray, at: Mapping[str, float], readings: int | None
) -> pd.DataFrame:
    """The interval holds the inputs at which the band includes the level. It is open where the band never leaves it."""
    column, t = _unknown_column(estimate, columns, at), _reach_of_95(estimate.freedom)
    if readings is not None and not (isinstance(readings, int | np.integer) and readings > 0):
        raise ValueError(f"readings must be a whole number above 0, not {readings!r}")
    others, grid = np.array([at.get(name, 0.0) for name in columns.names], float), _grid(*columns.ranges[column])

    def rows(x: FloatArray) -> FloatArray:
        return np.where(np.arange(len(others)) == column, x[:, None], others)

    def solutions(level: float) -> list[tuple[float, float, float, float, bool]]:
        def miss(x: FloatArray) -> FloatArray:
            return evaluate(estimate.formula, rows(x)) - level

        def beyond_the_band(x: FloatArray) -> FloatArray:
            of_curve, of_noise = estimate.deviations(rows(x))
            return np.abs(miss(x)) - t * np.hypot(of_curve, of_noise / np.sqrt(readings or np.inf))

        roots = _crossings(miss, grid)
        outside = columns.outside(column, roots)
        roots = (
            roots[~outside]
            if not outside.all()
            else roots[np.argsort(np.abs(roots - columns.ranges[column].mean()))[:1]]
        )
        ends = _crossings(beyond_the_band, np.union1d(grid, roots))
        found = []
        for x in roots:
            is_sharp = beyond_the_band(np.array([x]))[0] > -1e-12 * abs(level)
            low, high = (
                (x, x) if is_sharp else (ends[ends <= x].max(initial=-np.inf), ends[ends >= x].min(initial=np.inf))
            )
            found.append((level, x, low, high, bool(outside.all())))
        return found or [(level, np.nan, np.nan, np.nan, False)]

    with np.errstate(all="ignore"):
        found = [solution for level in levels.tolist() for solution in solutions(level)]
    return pd.DataFrame(found, columns=["y", "x", "low", "high", "extrapolated"])
