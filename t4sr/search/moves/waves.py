"""Sines, with frequencies from a periodogram: a fit finds a frequency only from a start within a cycle of it."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from t4sr.arrays import FloatArray
from t4sr.compiled import compiled, summing
from t4sr.expression import vector_math as vm
from t4sr.expression.formula import Formula, apply, constant
from t4sr.expression.operators import ADD, COS, INV, MUL, SIN, SQ, SQRT
from t4sr.search.batch import Batch
from t4sr.search.context import Context
from t4sr.search.noise import typical_size

_ROWS, _MOST_RADIANS = 256, 400  # across the middle four fifths of the rows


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


@compiled
def _periodogram(x: FloatArray, signals: FloatArray, frequencies: FloatArray) -> FloatArray:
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


def add_waves(context: Context) -> Iterator[Batch]:
    problem, formula, parts = context.problem, context.parent.formula, context.parts
    values, wanted, _ = (a[:, :_ROWS] for a in context.traced)
    waves = [node for node in parts.functions if formula.tokens[node] in (SIN, COS)][:2]
    ratio = wanted[0] / values[0]
    signals = np.nan_to_num([wanted[0] - values[0], ratio, np.abs(ratio), *wanted[waves]], posinf=0.0, neginf=0.0)
    levels = np.median(signals, axis=1)
    signals -= levels[:, None]
    sizes = np.array([[1.5 * typical_size(signal, 0.8)] for signal in signals])
    signals = (signals / sizes).clip(-1, 1)
    signals -= signals.mean(axis=1, keepdims=True)
    peaks = []
    for phase in _phases(context):
        x = problem.values(phase)[: len(ratio)]
        span = np.ptp(np.quantile(x, [0.1, 0.9]))
        if not 0 < span < np.inf:
            continue
        frequencies = np.arange(2, max(4, min(_MOST_RADIANS, 2.5 * len(np.unique(x)))), 0.7) / span
        products = _periodogram(x, signals, frequencies)
        power = np.pad(np.nan_to_num((products**2).sum(2) / (signals**2).sum(1)), ((1, 1), (0, 0)))
        power = np.where((power[1:-1] >= power[:-2]) & (power[1:-1] >= power[2:]), power[1:-1], 0.0)
        for signal in range(len(signals)):
            for at in np.argsort(-power[:, signal])[:3]:
                peaks.append((power[at, signal], signal, phase, frequencies[at], products[at, signal]))
        problem.work += 4e-4
    formulas = []
    for _, signal, phase, frequency, (on_sine, on_cosine) in sorted(peaks, key=lambda peak: -peak[0])[:30]:
        shift, height = np.arctan2(on_cosine, on_sine), 2 * np.hypot(on_sine, on_cosine) / len(ratio) * sizes[signal, 0]
        wave, half = (
            apply(SIN, apply(ADD, apply(MUL, constant(k * frequency), phase), constant(k * shift + turn)))
            for k, turn in ((1.0, 0.0), (0.5, np.pi / 4))
        )
        swing = apply(MUL, constant(height), wave)
        if signal == 0:
            formulas += [apply(ADD, formula, swing), apply(ADD, formula, swing, constant(levels[0]))]
        elif signal > 2:
            formulas.append(formula.replaced(waves[signal - 3], swing))
        else:
            factors = [swing, apply(ADD, constant(levels[signal]), swing), half, apply(SQ, half), apply(INV, wave)]
            formulas += [apply(MUL, constant(1.0), formula, factor) for factor in factors]
    yield Batch.of(formulas)
