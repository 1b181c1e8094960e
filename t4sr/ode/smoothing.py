"""A smooth path through the rows, for want of a system: it stands for the states until one fits as well."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.linalg import LinAlgError, cho_solve_banded, cholesky_banded

from t4sr.data.series import Record, Series
from t4sr.noise.by_column import NEARLY_CLEAN, ByColumn, noises_for
from t4sr.noise.noise import Noise
from t4sr.runtime.arrays import FloatArray

_ORDER = 3  # of the derivative that is taken for white noise
_ROUGHNESS = 10.0 ** np.arange(-8, 5.1, 1.0)  # its variance against that which the errors of measurement give it
_DECADES = 20  # the ratio of a state's largest value to its least
_HOPELESS = 0.35  # noise, as a share of the deviation, that is more likely a swing which few rows fall on
_GEOMETRIC = 60  # the last gap between times over the first: a spline would ring through such rows
_ROUGH = 0.02  # noise, as a share of the deviation, where nothing shows it yet
_ROWS_TO_SEARCH_ON, _ROWS_PER_DEVIATION = 450, 6  # that a state travels: more than enough to follow it
_NEIGHBOURS = np.array([1, 2, 3, 4, 3, 2, 1]) / 16


class Path(NamedTuple):
    """Each function maps a run's place, and times, to an array [time, ...]."""

    states: Callable[[int, FloatArray], FloatArray]  # the integrated variables
    rates: Callable[[int, FloatArray], FloatArray]
    doubt: Callable[[int, FloatArray], FloatArray]  # what the rows leave open between them, over the states' deviations
    noise: ByColumn
    noise_left: float  # the share of the noise that is still in the path


def divided_differences(t: FloatArray, order: int) -> FloatArray:
    """The weights [first row, row after it] that estimate a derivative from neighbouring rows."""
    weights = np.ones((len(t), 1))
    for step in range(1, order + 1):
        later, earlier = np.pad(weights[1:], ((0, 0), (1, 0))), np.pad(weights[:-1], ((0, 0), (0, 1)))
        weights = step * (later - earlier) / (t[step:] - t[:-step])[:, None]
    return weights


class _Smoothed(NamedTuple):
    loss: float  # minus the log of the marginal likelihood
    scale: float
    values: FloatArray
    largest_scale: float  # that is about as likely: quick changes can hide the noise


class _Smoother:
    """Whittaker's, for one state in one run, with a stiffness that may change along the way.

    Under a noise that grows with it, a state that spans decades is smoothed in its logarithm.
    """

    def __init__(self, run: Record, state: int, noise: Noise) -> None:
        t, y, self.counts = run.measured(state)
        gaps, self.first, self.last = np.diff(t), t[0], t[-1]
        is_geometric = gaps[-1] > _GEOMETRIC * gaps[0] and np.median(gaps[1:] / gaps[:-1]) > 1.05
        self.lead = float(gaps[0]) if is_geometric else 0.0  # with it, the time counts by its logarithm
        self.t = self._clock(t)[0]
        sizes = noise.size_at(y)
        self.is_logarithmic = bool(np.ptp(sizes) and 0 < _DECADES * y.min() < y.max())
        self.y: FloatArray = np.log(y) if self.is_logarithmic else y
        self.sizes: FloatArray = sizes / y if self.is_logarithmic else sizes
        self.weights = divided_differences((self.t - self.t[0]) / np.ptp(self.t) * len(self.t), _ORDER)
        self.rows = np.arange(len(self.weights))[:, None] + np.arange(_ORDER + 1)
        self.fit = self._smoothed()
        if is_hopeless := self.fit.scale * np.sqrt(np.mean(self.sizes**2)) > _HOPELESS * self.y.std():
            self.fit = self.fit._replace(values=self.y, scale=self.fit.scale / 10, largest_scale=self.fit.scale / 10)
        self.loss = self.fit.loss + self.is_logarithmic * len(self.weights) * self.y.mean()
        is_clean = self.fit.largest_scale * np.median(self.sizes) < NEARLY_CLEAN * self.y.std()
        self.scale = self.fit.scale if is_clean or is_hopeless else self.fit.largest_scale

    def _clock(self, t: FloatArray) -> tuple[FloatArray, FloatArray | float]:
        """The time as the smoother counts it, and how fast that runs."""
        return (np.log(t - self.first + self.lead), 1 / (t - self.first + self.lead)) if self.lead else (t, 1.0)

    def _derivative(self, values: FloatArray) -> FloatArray:
        return (self.weights * values[self.rows]).sum(axis=1)

    def _likeliest(self, shape: FloatArray) -> _Smoothed:
        weights, count, slopes = self.weights, len(self.weights), self._derivative(self.y)
        scaled, bands = weights * (self.sizes**2 / self.counts)[self.rows], np.zeros((_ORDER + 1, count))
        for lag in range(min(_ORDER + 1, count)):
            bands[lag, : count - lag] = (scaled[: count - lag, lag:] * weights[lag:, : _ORDER + 1 - lag]).sum(axis=1)
        shape, found = shape * np.median(bands[0] / shape), []
        for roughness in _ROUGHNESS:
            with suppress(LinAlgError):
                factor = cholesky_banded(np.vstack([bands[0] + roughness * shape, bands[1:]]), True, True, False)
                solved = cho_solve_banded((factor, True), slopes, check_finite=False)
                scale = np.sqrt(max(solved @ slopes / count, 0.0)) + 1e-14 * np.abs(self.y / self.sizes).max() + 1e-99
                found.append((count * np.log(scale) + np.log(factor[0]).sum(), scale, solved))
        loss, scale, solved = min(found, key=lambda entry: entry[0])
        errors = np.bincount(self.rows.ravel(), (scaled * solved[:, None]).ravel())
        return _Smoothed(loss, scale, self.y - errors, max(own for other, own, _ in found if other < loss + 1.5))

    def _smoothed(self) -> _Smoothed:
        best = self._likeliest(1 / (self.t[_ORDER:] - self.t[:-_ORDER]))
        for _ in range(2):  # quick transients and long calms need different stiffness
            squares = np.pad(self._derivative(best.values) ** 2, len(_NEIGHBOURS) // 2, "edge")
            local = np.convolve(squares, _NEIGHBOURS, "valid")
            again = self._likeliest(local + np.quantile(local, 0.3) + 1e-12 * local.max() + 1e-250)
            best = again if again.loss < best.loss - 0.05 * len(self.weights) - 3 else best
        return best

    def curve(self, degree: int) -> Callable[[FloatArray, int], FloatArray]:
        """It maps times to the state or a derivative, and is level before and after the state's measurements."""
        spline = make_interp_spline(self.t, self.fit.values, degree - 2 * (len(self.t) < 10))

        def derivative(t: FloatArray, order: int) -> FloatArray:
            t, speed = self._clock(t.clip(self.first, self.last))
            found = spline(t, order) - (spline(t, 1) if order == 2 and self.lead else 0.0)
            if self.is_logarithmic:
                found = np.exp(spline(t)) * (spline(t, 1) ** order + (found if order == 2 else 0.0))
            return found * speed**order

        return derivative


def smooth_path(series: Series) -> Path:
    order, std, found = series.variables.order, series.std, []
    for kind in noises_for(series):
        smoothers = [[_Smoother(run, *own) for own in enumerate(kind.columns)] for run in series.runs]
        noise = kind.with_scales(np.sqrt(np.mean([[own.scale**2 for own in run] for run in smoothers], axis=0)))
        found.append((sum(own.loss for run in smoothers for own in run) + noise.cost, noise, smoothers))
        if (found[0][1].scales < NEARLY_CLEAN * std).all():
            break
    _, noise, smoothers = min(found, key=lambda entry: entry[0])
    curves, finer = ([[own.curve(degree) for own in run] for run in smoothers] for degree in (5, 7))

    def derivatives(run: int, t: FloatArray, *orders: int) -> FloatArray:
        return np.column_stack([curve(t, n) for n in orders for curve in curves[run]])

    def doubt(run: int, t: FloatArray) -> FloatArray:
        return (np.abs(np.column_stack([f(t, 0) for f in finer[run]]) - derivatives(run, t, 0)) / std).max(axis=1)

    return Path(
        lambda run, t: derivatives(run, t, *range(order)), lambda run, t: derivatives(run, t, order), doubt, noise, 1.0
    )


def rough_path(series: Series) -> Path:
    """Straight lines between the rows, where they are too few to be smoothed, or jump with doses."""
    means, kind = np.nanmean(series.y, axis=0), noises_for(series)[0]

    def states(place: int, t: FloatArray) -> FloatArray:
        found = np.zeros((len(t), len(series.variables.integrated)))
        for j, mean in enumerate(means):
            times, values, _ = series.runs[place].measured(j)
            found[:, j] = np.interp(t, times, values) if len(times) else mean
        return found

    noise = kind.with_scales(_ROUGH * series.std / kind.size_at(np.nanmax(np.abs(series.y), axis=0)))
    return Path(states, lambda run, t: 0 * states(run, t), lambda _, t: np.zeros(len(t)), noise, 1.0)


def _distance(values: FloatArray, std: FloatArray) -> float:
    return float((np.abs(np.diff(values, axis=0)).sum(axis=0) / (std + 1e-300)).max(initial=0.0))


def distance_travelled(series: Series, path: Path, run: int) -> float:
    """By the state that moves most, in standard deviations. One full swing is about 6."""
    return _distance(path.states(run, series.runs[run].t)[:, : len(series.std)], series.std)


def excerpt(series: Series, path: Path) -> tuple[Series, Path]:
    """Few enough rows to try many systems on, as far apart as the states and the smooth inputs allow."""
    strides = []
    for place, run in enumerate(series.runs):
        inputs = run.drive[:, np.array(run.ways, str) != "held"]
        distance = max(distance_travelled(series, path, place), _distance(inputs, inputs.std(axis=0)))
        strides.append(max(int(len(run.t) / (_ROWS_PER_DEVIATION * distance + 1)), 1))
    some = series.excerpt(_ROWS_TO_SEARCH_ON, strides)
    return (series, path) if some is series else (some, smooth_path(some))
