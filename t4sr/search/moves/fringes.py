"""Products of powers and fast waves, as in interference. No smooth formula comes near, so the search has no parent.

In logarithms they are sums: a regression finds the powers, and a periodogram of what is left finds each wave.
"""

from collections.abc import Iterator
from itertools import combinations, permutations

import numpy as np

from t4sr.expression.batch import Batch
from t4sr.expression.formula import Formula, apply, constant, monomial
from t4sr.expression.operators import ADD, COS, INV, MUL, SIN
from t4sr.inference import periodogram
from t4sr.runtime.arrays import FloatArray
from t4sr.search.context import Context

_ROWS, _MOST_WAVES, _STEP = 256, 3, 1.0  # the step is in radians across the rows
_SLOW, _FAST = 300, 12_000  # radians: along any two columns, and along those that have no power
_CLEAR = 0.12  # the share of what is left that a wave must explain


def _regression(factors: list[FloatArray], y: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The exponents, and what is left of the logarithm."""
    logs = np.log(np.abs([*factors, y]).clip(1e-300))
    logs -= logs.mean(axis=1, keepdims=True)
    exponents = np.linalg.lstsq(logs[:-1].T, logs[-1], rcond=None)[0]
    return exponents, logs[-1] - exponents @ logs[:-1]


def _phases(variables: list[Formula]) -> list[Formula]:
    products = [apply(MUL, a, b) for a, b in combinations(variables, 2)]
    return [*variables, *products, *(apply(MUL, a, apply(INV, b)) for a, b in permutations(variables, 2))]


def _strongest(context: Context, left: FloatArray, phases: list[Formula], radians: int) -> tuple[float, Formula, float]:
    """The share that it explains, what it runs along, and its frequency."""
    signal, found = left.clip(-2 * left.std(), 2 * left.std()), [(0.0, constant(1.0), 0.0)]
    signal -= signal.mean()
    for along in phases:
        x = context.values(along)[: len(left)]
        if 0 < (span := np.ptp(np.sort(x)[len(x) // 10 : -len(x) // 10])) < np.inf:
            for peak in periodogram.peaks(x, signal[None], np.arange(4, radians, _STEP) / span, 1):
                found.append((2 * peak.power / len(x), along, peak.frequency))
    context.spend(len(phases) * (1e-4 + 1.5e-9 * len(left) * radians))
    return max(found, key=lambda peak: peak[0])


def _wave(context: Context, left: FloatArray, along: Formula, doubled: float) -> Formula:
    """The zeros show as cusps, which fix the frequency far more finely than the peak does."""
    x, best = context.values(along)[: len(left)], []
    frequencies = doubled / 2 + np.linspace(-1, 1, 161) / np.ptp(x)
    for shift in np.arange(8) * np.pi / 8:
        logs = np.log(np.abs(np.sin(frequencies[:, None] * x + shift)) + 0.01)
        logs -= logs.mean(axis=1, keepdims=True)
        agreement = np.abs(logs @ left) / (np.linalg.norm(logs, axis=1) + 1e-300)
        best.append(
            (agreement.max() * (1.02 if shift in (0, np.pi / 2) else 1.0), frequencies[agreement.argmax()], shift)
        )
    _, frequency, shift = max(best)
    context.spend(6e-3)
    angle = apply(MUL, constant(frequency), along)
    return (
        apply(COS, angle) if shift == np.pi / 2 else apply(SIN, apply(ADD, angle, constant(shift)) if shift else angle)
    )


def find_fringes(context: Context) -> Iterator[Batch]:
    y, variables = context.objective.confirmed.y[:_ROWS], context.variables(10)
    factors, formulas = list(variables), []
    for _ in range(_MOST_WAVES + 1 if len(y) > 8 * len(variables) + 30 and y.all() else 0):
        values = [context.values(factor)[: len(y)] for factor in factors]
        exponents, left = _regression(values, y)
        if len(factors) > len(variables):
            product = monomial(factors, np.rint(exponents), 1.0)
            size = np.nan_to_num(np.median(y / context.values(product)[: len(y)]), nan=1.0)
            formulas.append(monomial(factors, np.rint(exponents), size))
        if not 0.3 < left.std() < 10 or len(factors) == len(variables) + _MOST_WAVES:
            break
        share, along, frequency = _strongest(context, left, context.some(_phases(variables), 150), _SLOW)
        if share < _CLEAR:
            unused = [x for x, exponent in zip(variables, exponents, strict=False) if abs(exponent) < 0.4]
            share, along, frequency = _strongest(context, left, context.some(_phases(unused[:3]), 12), _FAST)
        if share < _CLEAR:
            break
        factors.append(_wave(context, left, along, frequency))
    yield Batch.of(formulas)
