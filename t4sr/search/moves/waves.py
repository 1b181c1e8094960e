"""Sines, with frequencies from a periodogram: a fit finds a frequency only from a start within a cycle of it."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from t4sr.data.dataset import typical_size
from t4sr.expression.batch import Batch
from t4sr.expression.formula import Formula, apply, constant
from t4sr.expression.operators import ADD, COS, INV, MUL, SIN, SQ, SQRT
from t4sr.inference import periodogram
from t4sr.runtime.arrays import FloatArray
from t4sr.search.context import Context

_ROWS, _MOST_RADIANS = 512, 250  # across the middle four fifths of the rows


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
        x = context.values(along)[:rows]
        frequencies = periodogram.frequencies_along(x, _MOST_RADIANS * (8 if along.size == 1 else 1))
        if not len(frequencies):
            continue
        for power, signal, frequency, phasor in periodogram.peaks(x, signals, frequencies, 3):
            phasor *= sizes[signal]
            peaks.append(Peak(power, signal, along, frequency, float(np.angle(phasor)), abs(phasor)))
        context.spend(4e-4 + 1.5e-9 * rows * len(frequencies))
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
