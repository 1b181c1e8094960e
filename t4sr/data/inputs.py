"""What the inputs of a system do between the rows at which they were recorded."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from t4sr.runtime.arrays import FloatArray
from t4sr.runtime.lazy import interpolate

Between = str | Mapping[str, str] | None
#: Each way, with what the result says of it. Akima's curve does not ring beside a corner; a spline follows a wave.
WAYS = {
    "held": "held from each row to the next",
    "lines": "joined by straight lines",
    "smooth": "joined by a smooth curve",
    "spline": "joined by a cubic spline",
}
_FEW_LEVELS, _NEAR, _LEAP = 4, 3, 6.0  # of a switch; rows on either side; and times the usual change among those


def _moves_in_steps(values: FloatArray) -> bool:
    changes = np.abs(np.diff(values))
    if not changes.any() or len(np.unique(values)) <= min(_FEW_LEVELS, len(values) // 2):
        return True
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(changes, _NEAR, "reflect"), 2 * _NEAR + 1)
    is_leap = changes > _LEAP * np.median(windows, axis=1)
    is_leap[1:-1] |= (changes[:-2] == 0) & (changes[2:] == 0)
    is_leap[[0, -1]] &= len(changes) > 1 and changes[[1, -2]] == 0  # a quick start of a smooth decay is no step
    return bool((changes[is_leap] ** 2).sum() > 0.5 * (changes**2).sum())


def _way(runs: list[tuple[FloatArray, FloatArray]]) -> str:
    """From each run's times and values, with NaN for blanks."""
    t, values = max(runs, key=lambda run: np.nan_to_num(np.abs(np.diff(run[1][~np.isnan(run[1])]))).sum())
    known = values[~np.isnan(values)]
    if len(known) < len(values) / 2:  # a log of changes, or a slower sensor, which keeps a steady beat
        beats = np.diff(np.flatnonzero(~np.isnan(values)))
        turns = np.diff(np.sign(np.diff(known))) != 0
        if len(known) < 3 or np.ptp(beats) > 1 and np.diff(known).all() or turns.mean() > 0.8:
            return "held"
    spans = np.diff(t[~np.isnan(values)])
    if _moves_in_steps(known if spans.all() else np.cumsum(np.r_[0, np.diff(known) * (spans > 0)])):
        return "held"
    return "spline" if np.diff(known).all() and 0 < spans.max() < 1.5 * spans.min() else "smooth"


def ways_between(names: list[str], runs: list[tuple[FloatArray, FloatArray]], stated: Between) -> tuple[str, ...]:
    """For each input: as the user says, or as its values suggest."""
    by_name = dict(stated) if isinstance(stated, Mapping) else dict.fromkeys(names if stated else [], stated)
    if stated and not names or not set(by_name) <= set(names):
        raise ValueError(f"between is about the inputs, which are {', '.join(names) or 'none'}")
    if unknown := [way for way in by_name.values() if not isinstance(way, str) or way not in WAYS]:
        raise ValueError(f"between must be {', '.join(WAYS)} or None, not {unknown[0]!r}")
    for j, name in enumerate(names):
        if any(np.isnan(values[:, j]).all() for _, values in runs):
            raise ValueError(f"the input {name!r} has no value in a whole run")
    return tuple(by_name.get(name) or _way([(t, values[:, j]) for t, values in runs]) for j, name in enumerate(names))


def filled(t: FloatArray, inputs: FloatArray, ways: tuple[str, ...]) -> FloatArray:
    """A blank takes the last value of an input that is held, and is bridged by a straight line otherwise."""
    inputs = inputs.copy()
    for way, column in zip(ways, inputs.T, strict=True):
        known = np.flatnonzero(~(gaps := np.isnan(column)))
        last = known[(np.cumsum(~gaps) - 1).clip(0)]
        column[gaps] = column[last[gaps]] if way == "held" else np.interp(t[gaps], t[known], column[known])
    return inputs


def _cubics(knots: FloatArray, leaving: FloatArray, arriving: FloatArray, way: str) -> FloatArray:
    """[power, interval], the highest first. The first and the last interval are the level ones outside the rows."""
    found = np.zeros((4, len(knots) + 1))
    found[3] = np.r_[arriving[0], leaving]
    if way != "held":
        found[2, 1:-1] = (arriving[1:] - leaving[:-1]) / np.diff(knots)
    if way in ("smooth", "spline"):
        curve = interpolate.CubicSpline if way == "spline" else interpolate.Akima1DInterpolator
        for first, last in pairwise([0, *np.flatnonzero(leaving != arriving).tolist(), len(knots) - 1]):
            if last - first > 1:
                found[:, first + 1 : last + 1] = curve(
                    knots[first : last + 1], np.r_[leaving[first:last], arriving[last]]
                ).c
    return found


def between_rows(t: FloatArray, values: FloatArray, way: str, at: FloatArray) -> FloatArray:
    """[time, 4]: value and slope just after each of these times, then just before. Two rows at one time jump."""
    knots, firsts = np.unique(t, return_index=True)
    cubics, found = _cubics(knots, values[np.append(firsts[1:], len(t)) - 1], values[firsts], way), []
    for places in (knots.searchsorted(at, "right"), knots.searchsorted(at, "left")):
        (a, b, c, d), since = cubics[:, places], at - knots[(places - 1).clip(0)]
        found += [((a * since + b) * since + c) * since + d, (3 * a * since + 2 * b) * since + c]
    return np.column_stack(found)
