"""Draws a form's constants to suit its inputs, so that every term matters and every function sees a useful range."""

import math

import numpy as np

from t4sr.expression import vector_math as vm
from t4sr.expression.evaluate import BLOCK, Tape, forward, link
from t4sr.expression.operators import ADD, ASIN, CONSTANT, COS, EXP, LOG, MUL, NUMBER, POW, SIN, SQ, SQRT, TAN
from t4sr.runtime.arrays import FloatArray, IntArray
from t4sr.runtime.compiled import NO, YES, ZERO, inner

TOP = -1  # in the place of the operator above the whole formula
_SIMPLE = np.array([1, 1, 1, 1, 1, 1, 2, 2, 0.5, 0.5, 3, 4])
_COMMON_EXPONENTS = np.array([5, 6, 2.5, 1 / 3, 2 / 3, 0.25, 0.75])


@inner
def chance(share: float) -> bool:
    return np.random.random() < share


@inner
def log_uniform(low: float, high: float) -> float:
    return low * (high / low) ** np.random.random()


@inner
def _sign(negative_share: float) -> float:
    return -1.0 if chance(negative_share) else 1.0


@inner
def _spread(decades: float) -> float:
    return 10.0 ** np.random.normal(0.0, decades)


@inner
def _sizes(tokens: IntArray, values: FloatArray, columns: FloatArray, tape: Tape) -> tuple[float, float, float]:
    """Of a subtree on the first block of rows: its typical size, its largest, and the width of its range."""
    link(tokens, tape, NO)
    forward(tokens, values, columns, ZERO, tape, YES)
    logs, count, low, high = 0.0, 0, np.inf, -np.inf
    for row in range(BLOCK):
        value = tape.value[0, row]
        if 0.0 < abs(value) < np.inf:
            logs, count, low, high = logs + vm.log(abs(value)), count + 1, min(low, value), max(high, value)
    return math.exp(logs / count), max(-low, high), high - low


@inner
def _scale_of_argument(host: int, typical: float, peak: float, width: float, tidy: bool) -> float:
    simple = _SIMPLE[np.random.randint(0, len(_SIMPLE))]
    if host in (SIN, COS):
        return simple if tidy and 0.7 < width * simple < 35 else log_uniform(1.2, 35.0) / width
    if host == EXP:
        if tidy and 0.5 < peak * simple < 40:
            return _sign(0.65) * simple
        if chance(0.12):
            return _sign(0.4) * log_uniform(0.01, 1.0) / peak
        return _sign(0.65) * min(log_uniform(0.1, 8.0) / min(typical, width), log_uniform(8.0, 70.0) / peak)
    if host == TAN:
        return np.random.uniform(0.7, 1.55) / peak
    if host == ASIN:
        return log_uniform(0.3, 1.0) / peak
    if host == LOG:
        return 1.0 if tidy else _spread(0.8) / typical
    return _sign(0.15 if host == TOP else 0.0) * _spread(0.5) / typical


@inner
def _scale_of_later_term(host: int, first: float, typical: float, peak: float, tidy: bool) -> float:
    """`first` is the typical size of the sum's first term."""
    ratio, sign = first / typical, _sign(0.45)
    if host in (SQRT, POW, LOG) and sign < 0 and chance(0.8):  # keeps the sum positive
        return -first / peak * (log_uniform(1e-4, 1.0) if chance(0.35) else np.random.uniform(0.2, 1.0))
    if chance(0.09):  # a small correction
        return sign * ratio * log_uniform(1e-6, 0.1)
    if host == TOP or not tidy:
        return sign * ratio * _spread(0.65)
    simple = _SIMPLE[np.random.randint(0, len(_SIMPLE))]
    return sign * simple * (1.0 if 0.03 < ratio < 30 else 10.0 ** np.rint(math.log10(ratio)))


@inner
def climb(tokens: IntArray, parent: IntArray, node: int, through: int) -> int:
    while node and tokens[parent[node]] == through:
        node = parent[node]
    return node


@inner
def draw_constants(
    tokens: IntArray, values: FloatArray, parent: IntArray, end: IntArray, columns: FloatArray, tape: Tape
) -> None:
    """A constant ends its term, so all that it multiplies has its values by the time that it is reached."""
    tidiness = 0.5 * np.random.randint(0, 3)
    for node in range(len(tokens)):
        if tokens[node] != CONSTANT:
            continue
        values[node], term = 1.0, climb(tokens, parent, node, MUL)
        whole = climb(tokens, parent, term, ADD)
        host, first = tokens[parent[whole]] if whole else TOP, whole + (tokens[whole] == ADD)
        typical, peak, width = _sizes(tokens[term : node + 1], values[term : node + 1], columns, tape)
        if host == POW and whole == node:
            common = _COMMON_EXPONENTS[np.random.randint(0, len(_COMMON_EXPONENTS))]
            values[node] = _sign(0.35) * (common if chance(0.3) else log_uniform(0.15, 4.0))
        elif host == SIN and term == node:
            values[node] = np.random.uniform(-math.pi, math.pi)
        elif host in (SIN, COS) and term != first and tokens[end[first] - 1] != CONSTANT:  # a sum of angles
            values[node] = _sign(0.6) * _SIMPLE[np.random.randint(0, len(_SIMPLE))]
        elif term == first or host in (SIN, COS, EXP):
            values[node] = _scale_of_argument(host, typical, peak, width, chance(tidiness))
        elif host == SQ and tokens[first] == NUMBER and chance(0.7):  # a centre inside the range
            values[node] = -1.0 / tape.value[0, 0]
        else:
            size = _sizes(tokens[first : end[first]], values[first : end[first]], columns, tape)[0]
            values[node] = _scale_of_later_term(host, size, typical, peak, chance(tidiness))
