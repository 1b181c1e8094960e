"""A smooth path through the rows, for want of a system: it stands for the states until one fits as well."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.linalg import LinAlgError, cho_solve_banded, cholesky_banded

from t4sr.arrays import FloatArray
from t4sr.dynamics.noise import NEARLY_CLEAN, Noise, kinds_of_noise
from t4sr.dynamics.series import Run, Series

_ORDER = 3  # of the derivative that is taken for white noise
_ROUGHNESS = 10.0 ** np.arange(-8, 5.1, 1.0)  # its variance against that which the errors of measurement give it
_NEIGHBOURS = np.array([1, 2, 3, 4, 3, 2, 1]) / 16


class Path(NamedTuple):
    """Each function maps a run's place, and times, to an array [time, ...]."""

    states: Callable[[int, FloatArray], FloatArray]  # the integrated variables
    rates: Callable[[int, FloatArray], FloatArray]
    doubt: Callable[[int, FloatArray], FloatArray]  # what the rows leave open between them, over the states' spread
    noise: Noise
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


class _Smoother:
    """Whittaker's, for one state in one run, with a stiffness that may change along the way."""

    def __init__(self, run: Run, state: int) -> None:
        self.t, self.y, self.counts = run.measured(state)
        self.weights = divided_differences((self.t - self.t[0]) / np.ptp(self.t) * len(self.t), _ORDER)
        self.rows = np.arange(len(self.weights))[:, None] + np.arange(_ORDER + 1)

    def _derivative(self, values: FloatArray) -> FloatArray:
        return (self.weights * values[self.rows]).sum(axis=1)

    def _likeliest(self, variance: FloatArray, shape: FloatArray) -> _Smoothed:
        weights, count, slopes = self.weights, len(self.weights), self._derivative(self.y)
        scaled, bands = weights * variance[self.rows], np.zeros((_ORDER + 1, count))
        for lag in range(min(_ORDER + 1, count)):
            bands[lag, : count - lag] = (scaled[: count - lag, lag:] * weights[lag:, : _ORDER + 1 - lag]).sum(axis=1)
        shape, best = shape * np.median(bands[0] / shape), _Smoothed(np.inf, 0.0, self.y)
        for roughness in _ROUGHNESS:
            try:
                factor = cholesky_banded(np.vstack([bands[0] + roughness * shape, bands[1:]]), True, True, False)
            except LinAlgError:
                continue
            solved = cho_solve_banded((factor, True), slopes, check_finite=False)
            scale = (
                np.sqrt(max(solved @ slopes / count, 0.0)) + 1e-14 * np.abs(self.y / np.sqrt(variance)).max() + 1e-99
            )
            if (loss := count * np.log(scale) + np.log(factor[0]).sum()) < best.loss:
                errors = np.bincount(self.rows.ravel(), (scaled * solved[:, None]).ravel())
                best = _Smoothed(loss, scale, self.y - errors)
        return best

    def smoothed(self, sizes: FloatArray) -> _Smoothed:
        variance, spans = sizes**2 / self.counts, self.t[_ORDER:] - self.t[:-_ORDER]
        best = self._likeliest(variance, 1 / spans)
        for _ in range(2):  # quick transients and long calms need different stiffness
            squares = np.pad(self._derivative(best.values) ** 2, len(_NEIGHBOURS) // 2, "edge")
            local = np.convolve(squares, _NEIGHBOURS, "valid")
            again = self._likeliest(variance, local + np.quantile(local, 0.3) + 1e-12 * local.max() + 1e-250)
            best = again if again.loss < best.loss - 0.05 * len(spans) - 3 else best
        return best


def _under(noise: Noise, smoothers: list[list[_Smoother]]) -> tuple[float, Noise, list[list[_Smoothed]]]:
    def sizes(own: _Smoother, knee: float) -> FloatArray:
        return Noise(np.array(knee), noise.scales).size_at(own.y)

    fits = [[own.smoothed(sizes(own, knee)) for own, knee in zip(run, noise.knees, strict=True)] for run in smoothers]
    scales = np.sqrt(np.mean([[fit.scale**2 for fit in run] for run in fits], axis=0))
    return sum(fit.loss for run in fits for fit in run) + noise.cost, noise._replace(scales=scales), fits


def smooth_path(series: Series, known: Noise | None = None) -> Path:
    order, spread, kinds = series.variables.order, series.spread, [known] if known else kinds_of_noise(series)
    smoothers = [[_Smoother(run, state) for state in range(len(spread))] for run in series.runs]
    found = [_under(kinds[0], smoothers)]
    if (found[0][1].scales > NEARLY_CLEAN * spread).any():
        found += [_under(kind, smoothers) for kind in kinds[1:]]
    _, noise, fits = min(found, key=lambda entry: entry[0])

    def splines(degree: int) -> list[list[Callable[..., FloatArray]]]:
        return [
            [
                make_interp_spline(own.t, fit.values, min(degree, len(own.t) // 8 * 2 + degree - 4))
                for own, fit in zip(*pair, strict=True)
            ]
            for pair in zip(smoothers, fits, strict=True)
        ]

    curves, finer = splines(5 if min(run.fewest_times for run in series.runs) >= 8 else 7), splines(7)

    def derivatives(run: int, t: FloatArray, *orders: int) -> FloatArray:
        ends = [own.t[[0, -1]] for own in smoothers[run]]  # a state is held where it was not yet measured
        return np.column_stack([f(t.clip(*end), n) for n in orders for f, end in zip(curves[run], ends, strict=True)])

    def doubt(run: int, t: FloatArray) -> FloatArray:
        return (np.abs(np.column_stack([f(t) for f in finer[run]]) - derivatives(run, t, 0)) / spread).max(axis=1)

    return Path(
        lambda run, t: derivatives(run, t, *range(order)), lambda run, t: derivatives(run, t, order), doubt, noise, 1.0
    )
