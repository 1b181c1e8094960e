"""The frequencies in unevenly sampled signals. A fit finds a frequency only from a start within a cycle of it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from t4sr.expression import vector_math as vm
from t4sr.runtime.arrays import FloatArray
from t4sr.runtime.compiled import nogil, summing

_STEP = 0.8  # between frequencies, in radians across the rows


@summing
def _project(x: FloatArray, signals: FloatArray, frequency: float, waves: FloatArray, result: FloatArray) -> None:
    sines, cosines = waves[0], waves[1]
    for row in range(len(x)):
        sines[row], cosines[row] = vm.sin_cos(frequency * x[row])
    for i in range(len(signals)):
        signal, on_sine, on_cosine = signals[i], 0.0, 0.0
        for row in range(len(x)):
            on_sine += signal[row] * sines[row]
            on_cosine += signal[row] * cosines[row]
        result[i, 0], result[i, 1] = on_sine, on_cosine


@nogil
def periodogram(x: FloatArray, signals: FloatArray, frequencies: FloatArray) -> FloatArray:
    """Products [frequency, signal, 2] with the sine and the cosine."""
    result, waves = np.empty((len(frequencies), len(signals), 2)), np.empty((2, len(x)))
    for i in range(len(frequencies)):
        _project(x, signals, frequencies[i], waves, result[i])
    return result


def frequencies_along(x: FloatArray, most_radians: float) -> FloatArray:
    """Those that the rows can show, up to this many radians across the middle four fifths of them."""
    span = np.ptp(np.quantile(x, [0.1, 0.9]))
    if not 0 < span < np.inf:
        return np.empty(0)
    steps = np.diff(np.unique(x))  # beyond pi radians to a step, a regular grid shows only aliases
    is_grid = len(steps) < 20 or np.median(steps) < 1.5 * steps.min()
    return np.arange(2, max(4, min(most_radians, np.pi * span / steps.min() if is_grid else 6 * len(x))), _STEP) / span


class Peak(NamedTuple):
    power: float
    signal: int
    frequency: float
    phasor: complex  # the amplitude and phase of the sine


def peaks(x: FloatArray, signals: FloatArray, frequencies: FloatArray, most: int) -> Iterator[Peak]:
    """The strongest in each of the signals, whose means are zero."""
    products = periodogram(x, signals, frequencies)
    power = np.pad(np.nan_to_num((products**2).sum(2) / (signals**2).sum(1)), ((1, 1), (0, 0)))
    power = np.where((power[1:-1] >= power[:-2]) & (power[1:-1] >= power[2:]), power[1:-1], 0.0)
    for signal in range(len(signals)):
        for at in np.argsort(-power[:, signal])[:most]:
            yield Peak(power[at, signal], signal, frequencies[at], complex(*products[at, signal]) * 2 / len(x))
