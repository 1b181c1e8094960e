"""What the bundled network reads: one token for each row and one for each column of a table.

Tables here are [column, row], y first.
"""

import math

import numpy as np
from numpy.typing import NDArray

from t4sr.expression import vector_math as vm
from t4sr.expression.operators import MAX_NETWORK_INPUTS
from t4sr.runtime.arrays import FloatArray
from t4sr.runtime.compiled import compiled, elementwise, inner, summing

ROWS, COLUMNS, ROW_FEATURES, COLUMN_FEATURES = 256, MAX_NETWORK_INPUTS + 1, 81, 30
_TINY = 1e-7
_FITS = 4
_MOST_TERMS = MAX_NETWORK_INPUTS * (MAX_NETWORK_INPUTS + 3) // 2  # the inputs and their products
_FINDINGS, _CURVATURE, _WHOLE = 8, 16, 24  # where these start in a column's token
_LEFT_OVER = 8 * COLUMNS  # where the residuals start in a row's token

Tokens = NDArray[np.float32]


@summing
def _mean_product(a: FloatArray, b: FloatArray) -> float:
    total = 0.0
    for row in range(ROWS):
        total += a[row] * b[row]
    return total / ROWS


@summing
def _centre(values: FloatArray, result: FloatArray) -> float:
    """Returns the mean."""
    total = 0.0
    for row in range(ROWS):
        total += values[row]
    for row in range(ROWS):
        result[row] = values[row] - total / ROWS
    return total / ROWS


@inner
def _standardise(values: FloatArray, result: FloatArray) -> tuple[float, float]:
    """Returns the mean and the standard deviation."""
    mean = _centre(values, result)
    spread = math.sqrt(_mean_product(result, result))
    scale = 1 / (spread + _TINY)
    for row in range(ROWS):
        result[row] *= scale
    return mean, spread


@inner
def _subtract(left: FloatArray, times: float, values: FloatArray) -> None:
    for row in range(ROWS):
        left[row] -= times * values[row]


@inner
def _ridge(design: FloatArray, left: FloatArray, penalty: float, lower: FloatArray, slopes: FloatArray) -> None:
    """By Cholesky's method. `left` holds the target, and afterwards the residuals."""
    for i in range(len(design)):
        slopes[i] = _mean_product(design[i], left)
        for j in range(i + 1):
            entry = _mean_product(design[i], design[j])
            for k in range(j):
                entry -= lower[i, k] * lower[j, k]
            lower[i, j] = entry / lower[j, j] if j < i else math.sqrt(max(entry, 0.0) + penalty)
            slopes[i] = slopes[i] - lower[i, j] * slopes[j] if j < i else slopes[i] / lower[i, i]
    for i in range(len(design) - 1, -1, -1):
        for j in range(i + 1, len(design)):
            slopes[i] -= lower[j, i] * slopes[j]
        slopes[i] /= lower[i, i]
        _subtract(left, slopes[i], design[i])


@inner
def _median(values: FloatArray) -> float:
    """The upper of the two middle values, by Hoare's selection, which reorders them."""
    low, high, middle = 0, ROWS - 1, ROWS // 2
    while low < high:
        pivot, i, j = values[middle], low, high
        while i <= j:
            while values[i] < pivot:
                i += 1
            while pivot < values[j]:
                j -= 1
            if i <= j:
                values[i], values[j] = values[j], values[i]
                i, j = i + 1, j - 1
        low, high = i if j < middle else low, j if middle < i else high
    return values[middle]


@summing
def _rank(value: float, column: FloatArray) -> float:
    """The share of a column that is below the value, less the share above it."""
    balance = np.int64(0)
    for row in range(ROWS):
        balance += np.int64(column[row] < value) - np.int64(column[row] > value)
    return float(balance / ROWS)


@elementwise
def _clip(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@inner
def _asinh(value: float) -> float:
    return math.copysign(math.log(abs(value) + math.sqrt(value * value + 1)), value)


@inner
def _squashed(value: float) -> float:
    return _clip(_asinh(value), 8.0) / 2


@inner
def _describe_column(x: FloatArray, log: FloatArray, unit: FloatArray, unit_log: FloatArray, token: Tokens) -> float:
    """Fills in the logarithms, both standardised forms and the token's start. Returns the logarithms' spread."""
    low, high, negative = x[0], x[0], 0
    for row in range(ROWS):
        log[row] = vm.log(abs(x[row]) if x[row] else 1.0)
    for row in range(ROWS):
        low, high, negative = min(low, x[row]), max(high, x[row]), negative + (x[row] < 0)
    (mean, spread), (log_mean, log_spread) = _standardise(x, unit), _standardise(log, unit_log)
    token[0], token[1], token[2], token[3] = 1.0, log_mean / 2, math.log(log_spread + 1e-3) / 2, 2 * negative / ROWS
    token[4], token[5], token[6], token[7] = _squashed(low), _squashed(high), _squashed(mean), _squashed(spread)
    return log_spread


@inner
def _describe_cells(x: FloatArray, log: FloatArray, unit: FloatArray, unit_log: FloatArray, cells: Tokens) -> None:
    """`cells` is [row, feature]."""
    for row in range(len(cells)):
        cell, value = cells[row], x[row]
        cell[0], cell[1], cell[2] = np.sign(value), _clip(unit_log[row], 5.0), _asinh(0.4 * log[row])
        cell[3], cell[4], cell[5] = _clip(unit[row], 6.0), 1.7 * _rank(value, x), _squashed(value)
        cell[6], cell[7] = math.sin(value), math.cos(value)


@inner
def _describe_exponent(exponent: float, findings: Tokens) -> None:
    turn, off_a_half = math.pi * exponent, abs(exponent - np.rint(2 * exponent) / 2)
    findings[0], findings[1], findings[2] = exponent / 2, math.sin(turn), math.cos(turn)
    findings[3], findings[4], findings[5] = (
        math.sin(2 * turn),
        math.cos(2 * turn),
        math.log10(off_a_half + 1e-6) / 2 + 1,
    )


@inner
def _describe_residuals(left: FloatArray, fit: int, room: FloatArray, by_row: Tokens) -> float:
    """Returns their spread."""
    spread = _standardise(left, room)[1]
    for row in range(len(by_row)):
        by_row[row, _LEFT_OVER + fit] = _clip(room[row], 6.0)
    for row in range(ROWS):
        room[row] = left[row]
    centre = _median(room)
    for row in range(ROWS):
        room[row] = abs(room[row] - centre)
    typical = _median(room) + _TINY
    for row in range(len(by_row)):
        by_row[row, _LEFT_OVER + _FITS + fit] = _clip(_asinh((left[row] - centre) / typical), 10.0) / 2
    return spread


@compiled
def fill_features(given: FloatArray, rows: int, by_row: Tokens, by_column: Tokens) -> None:
    """From the first `rows` rows, into tokens that hold zeros.

    The tokens tell of four quick fits of y: a power law, one with rounded exponents, a curved one and a plane.
    """
    columns, width = len(given), len(given) - 1
    forms, room = np.empty((4, columns, ROWS)), np.empty((_MOST_TERMS + _FITS + 1, ROWS))
    table, log, unit, unit_log = forms[0], forms[1], forms[2], forms[3]
    terms, left, spare = room[:_MOST_TERMS], room[_MOST_TERMS:], room[-1]
    lower = np.empty((_MOST_TERMS + 2, _MOST_TERMS))
    slopes, log_spread = lower[-1], lower[-2]
    for j in range(columns):
        for row in range(ROWS):
            table[j, row] = given[j, row] if row < rows else table[j, row - rows]
        log_spread[j] = _describe_column(table[j], log[j], unit[j], unit_log[j], by_column[j])
        _describe_cells(table[j], log[j], unit[j], unit_log[j], by_row[:, j:_LEFT_OVER:COLUMNS])

    for row in range(len(by_row)):
        by_row[row, -1] = np.sign(table[0, row])
    for row in range(ROWS):
        left[1, row], left[3, row] = log[0, row], unit[0, row]
    _centre(log[0], left[0])
    _ridge(unit_log[1:], left[0], 1e-10, lower, slopes)
    for j in range(1, columns):
        exponent = _clip(slopes[j - 1] / (log_spread[j] + _TINY), 8.0)
        _describe_exponent(exponent, by_column[j, _FINDINGS:])
        _subtract(left[1], np.rint(2 * exponent) / 2, log[j])
        for row in range(len(by_row) if np.rint(exponent) % 2 else 0):  # the sign that the power law leaves over
            by_row[row, -1] *= -1.0 if table[j, row] < 0 else 1.0

    _ridge(unit[1:], left[3], 1e-10, lower, slopes)
    count = width
    for i in range(width):
        by_column[i + 1, _FINDINGS + 6] = _asinh(3 * slopes[i])
        _centre(unit_log[i + 1], terms[i])
        for j in range(i, width):
            for row in range(ROWS):
                spare[row] = unit_log[i + 1, row] * unit_log[j + 1, row]
            _centre(spare, terms[count])
            count += 1
    _standardise(left[0], left[2])
    _ridge(terms[:count], left[2], 1e-3, lower, slopes)
    count = width
    for i in range(width):
        by_column[i + 1, _FINDINGS + 7] = _asinh(3 * slopes[i])
        for j in range(i, width):
            by_column[j + 1, _CURVATURE + i] = by_column[i + 1, _CURVATURE + j] = _asinh(5 * slopes[count])
            count += 1

    for fit in range(_FITS):
        spread = _describe_residuals(left[fit], fit, spare, by_row)
        for j in range(columns):
            by_column[j, _WHOLE + fit] = math.log10(spread + _TINY) / 2 + 1
    for j in range(columns):
        by_column[j, _WHOLE + _FITS], by_column[j, _WHOLE + _FITS + 1] = math.log(min(rows, ROWS)) - 4, width / 2 - 2


def features(rows: FloatArray, row_tokens: int) -> tuple[Tokens, Tokens]:
    """Tokens [row_tokens, 81] and [9, 30] for shuffled rows of y, x1..xk, each column of order one."""
    tokens = np.zeros((row_tokens, ROW_FEATURES), np.float32), np.zeros((COLUMNS, COLUMN_FEATURES), np.float32)
    fill_features(np.array(rows.T, float, order="C"), len(rows), *tokens)
    return tokens
