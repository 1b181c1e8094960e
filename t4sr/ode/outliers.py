"""The outliers of a time series. Spikes are kept from the search, and the fitted system has the last word."""

import numpy as np

from t4sr.data.series import Series
from t4sr.noise.by_column import NEARLY_CLEAN
from t4sr.ode.smoothing import Path, divided_differences
from t4sr.ode.trajectories import Shooting, SystemFit
from t4sr.runtime.arrays import BoolArray, FloatArray

_ORDER = 4  # of the differences: each compares a value with the cubic through two neighbours on either side
_SPIKE = 7.0  # times the differences around it
_NEAR = 6  # differences on either side


def _roughness(t: FloatArray, y: FloatArray) -> FloatArray:
    """Differences that have the size of the noise where the state is smooth."""
    weights = divided_differences((t - t[0]) / np.ptp(t), _ORDER)
    windows = np.lib.stride_tricks.sliding_window_view(y, _ORDER + 1)
    return np.abs((weights * windows).sum(axis=1)) / np.linalg.norm(weights, axis=1)


def _spiking_times(t: FloatArray, y: FloatArray, floor: float) -> list[float]:
    """A quick change of the state stays rough when one value is taken out, and a spike does not."""
    rough, found = _roughness(t, y), list[float]()
    suspects = np.flatnonzero(rough > _SPIKE * max(1.4826 * float(np.median(rough)), floor))
    for first in suspects[np.argsort(-rough[suspects])][: 5 + len(t) // 10].tolist():
        near = [i for i in range(max(first - _NEAR, 0), min(first + _ORDER + _NEAR + 1, len(t))) if t[i] not in found]
        if len(near) < 2 * _ORDER + 2:
            continue
        without = {i: [j for j in near if j != i] for i in near if first <= i <= first + _ORDER and 0 < i < len(t) - 1}
        left = {i: np.sqrt(np.mean(_roughness(t[rest], y[rest]) ** 2)) for i, rest in without.items()}
        if left and _roughness(t[near], y[near]).max() > _SPIKE * left[best := min(left, key=left.__getitem__)]:
            found.append(t[best])
    return found


def spikes(series: Series) -> BoolArray:
    """For each cell, whether it leaps from its neighbours in time."""
    found = [np.zeros(run.y.shape, bool) for run in series.runs]
    for run, own in zip(series.runs, found, strict=True):
        for state, floor in enumerate(NEARLY_CLEAN * series.std):
            t, y, _ = run.measured(state)
            own[:, state] = np.isin(run.t, _spiking_times(t, y, floor)) & ~np.isnan(run.y[:, state])
    return np.vstack(found)


def far_cells(series: Series, path: Path, constants: int) -> BoolArray:
    """For each cell, whether the noise would hardly put it so far from a system's path."""
    y, found = series.y, np.zeros(series.y.shape, bool)
    fitted = np.vstack([path.states(place, run.t) for place, run in enumerate(series.runs)])[:, : y.shape[1]]
    sizes = path.noise.size_at(fitted)
    residuals, floors = (y - fitted) * series.weight / sizes, NEARLY_CLEAN * series.std / np.median(sizes, axis=0)
    for state, (noise, is_known) in enumerate(zip(path.noise.columns, ~np.isnan(y.T), strict=True)):
        found[is_known, state] = noise.outliers(residuals[is_known, state], constants, floors[state])
    return found


def without_spikes(whole: Series) -> Series:
    return whole.without(spikes(whole)) if whole.noise == "auto" and whole.can_be_smoothed else whole


def cells_set_aside(whole: Series, kept: Series) -> BoolArray:
    return np.isnan(kept.y) & ~np.isnan(whole.y)


def without_far_cells(whole: Series, shooting: Shooting, fit: SystemFit) -> Shooting | None:
    """None if those are the cells set aside already. While a system leaves more than noise, only spikes can be told."""
    if whole.noise != "auto" or not (path := shooting.path_of(fit)):
        return None
    aside = cells_set_aside(whole, shooting.series)
    far = far_cells(whole, path, len(fit.varies)) & (aside | shooting.leaves_only_noise(fit))
    return None if np.array_equal(far, aside) else Shooting(whole.without(far), path, shooting.reach, shooting.origin)
