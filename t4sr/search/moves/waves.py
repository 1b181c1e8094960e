"""Sines, with frequencies from a periodogram: a fit finds a frequency only from a start within a cycle of it."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from t4sr.arrays import FloatArray
from t4sr.compiled import lengthy, summing
from t4sr.expression import vector_math as vm
from t4sr.expression.formula import Formula, apply, constant
from t4sr.expression.operators import ADD, COS, INV, MUL, SIN, SQ, SQRT
from t4sr.search.batch import Batch
from t4sr.search.context import Context
from t4sr.search.noise import typical_size

_ROWS, _MOST_RADIANS = 512, 250  # across the middle four fifths of the rows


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


@lengthy
def periodogram(x: FloatArray, signals: FloatArray, frequencies: FloatArray) -> FloatArray:
    """Products [frequency, signal, 2] with the sine and the cosine."""
    result, waves = np.empty((len(frequencies), len(signals), 2)), np.empty((2, len(x)))
    for i in range(len(frequencies)):
        _project(x, signals, frequencies[i], waves, result[i])
    return result


def _phases(context: Context) -> list[Formula]:
    """What a wave may run along."""
    parts, variables = context.parts, context.variables(6)
    others = [apply(token, a) for a in variables for token in (SQ, INV, SQRT)]
    others += [apply(MUL, a, c) for a, b in combinations(variables, 2) for c in (b, apply(INV, b))]
    others += [apply(MUL, b, apply(INV, a)) for a, b in combinations(variables, 2)]
    others += [apply(MUL, *three) for three in combinations(variables, 3)]
    return variables + parts.subtrees([node + 1 for node in parts.functions]) + context.some(others, 16)


class Peak(NamedTuple):
    power: float
    signal: int
    along: Formula
    frequency: float
    shift: float
    height: float

    def wave(self, halved: bool = False) -> Formula:
        """With `halved`, the wave whose size has this peak."""
        frequency, shift = (self.frequency / 2, self.shift / 2 + np.pi / 4) if halved else (self.frequency, self.shift)
        return apply(SIN, apply(ADD, apply(MUL, constant(frequency), self.along), constant(shift)))


def _peaks(context: Context, signals: FloatArray) -> list[Peak]:
    """The strongest, in signals whose medians are zero."""
    sizes = np.array([1.5 * typical_size(signal, 0.8) for signal in signals])
    signals = (signals / sizes[:, None]).clip(-1, 1)
    signals -= signals.mean(axis=1, keepdims=True)
    peaks, rows = [], signals.shape[1]
    for along in _phases(context):
        x = context.problem.values(along)[:rows]
        span, most = np.ptp(np.quantile(x, [0.1, 0.9])), _MOST_RADIANS * (8 if along.size == 1 else 1)
        if not 0 < span < np.inf:
            continue
        steps = np.diff(np.unique(x))  # beyond pi radians to a step, a regular grid shows only aliases
        is_grid = len(steps) < 20 or np.median(steps) < 1.5 * steps.min()
        frequencies = np.arange(2, max(4, min(most, np.pi * span / steps.min() if is_grid else 6 * rows)), 0.8) / span
        products = periodogram(x, signals, frequencies)
        power = np.pad(np.nan_to_num((products**2).sum(2) / (signals**2).sum(1)), ((1, 1), (0, 0)))
        power = np.where((power[1:-1] >= power[:-2]) & (power[1:-1] >= power[2:]), power[1:-1], 0.0)
        for signal in range(len(signals)):
            for at in np.argsort(-power[:, signal])[:3]:
                phasor = complex(*products[at, signal]) * 2 / rows * sizes[signal]
                peaks.append(Peak(power[at, signal], signal, along, frequencies[at], np.angle(phasor), abs(phasor)))
        context.problem.work += 4e-4 + 1.5e-9 * rows * len(frequencies)
    return sorted(peaks, key=lambda peak: -peak.power)


def add_waves(context: Context) -> Iterator[Batch]:
    formula, (values, wanted, _) = context.parent.formula, context.traced
    waves = [node for node in context.parts.functions if formula.tokens[node] in (SIN, COS)][:2]
    gap, ratio = wanted[0] - values[0], wanted[0] / values[0]
    signals = np.nan_to_num([gap, np.abs(gap), ratio, np.abs(ratio), *wanted[waves]], posinf=0.0, neginf=0.0)[:, :_ROWS]
    levels = np.median(signals, axis=1)
    peaks, formulas = _peaks(context, signals - levels[:, None]), []
    for peak in peaks[:30]:
        swing, half = apply(MUL, constant(peak.height), peak.wave()), peak.wave(halved=True)
        if peak.signal == 0:
            formulas += [apply(ADD, formula, swing), apply(ADD, formula, swing, constant(levels[0]))]
        elif peak.signal > 3:
            formulas.append(formula.replaced(waves[peak.signal - 4], swing))
        elif peak.signal > 1:
            factors = [swing, apply(ADD, constant(levels[peak.signal]), swing), half, apply(SQ, half), apply(INV, half)]
            formulas += [apply(MUL, constant(1.0), formula, factor) for factor in factors]
    # A product of two waves averages to nothing along either, and shows only in the size of what is left.
    for a, b in combinations([peak for peak in peaks if peak.signal == 1][:4], 2):
        formulas.append(apply(ADD, formula, apply(MUL, constant(levels[1]), a.wave(True), b.wave(True))))
    yield Batch.of(formulas)
