"""Tables for forms, with the flaws of real ones: grids, zeros, offsets, rounding, noise and outliers."""

import math
from typing import NamedTuple

import numpy as np

from t4sr.expression import vector_math as vm
from t4sr.expression.evaluate import BLOCK, forward, link, new_tape
from t4sr.expression.operators import ADD, ARITY, CONSTANT, COS, MUL, NUMBER, SIN, TAN, VARIABLE
from t4sr.network.features import COLUMNS, ROWS
from t4sr.runtime.arrays import FloatArray, IntArray
from t4sr.runtime.compiled import NO, YES, compiled, inner, nogil
from t4sr.synthesis.constants import chance, climb, draw_constants, log_uniform


class Examples(NamedTuple):
    """In the network's units: each column is of order one, and the constants go with that."""

    ids: IntArray  # [example, token], padded
    constants: FloatArray  # [example, token], 0 where the token is no C
    tables: FloatArray  # [example, column, row], y first
    widths: IntArray  # how many columns are inputs
    rows: IntArray  # how many rows are filled; 0 if the form has no usable table

    def table(self, example: int) -> FloatArray:
        return self.tables[example, : self.widths[example] + 1, : self.rows[example]].T


@inner
def _to_order_one(values: FloatArray) -> float:
    """Divides by the power of ten that the search would, and returns it."""
    logs, count = 0.0, 0
    for value in values:
        logs, count = logs + (vm.log(abs(value)) if value else 0.0), count + (value != 0)
    exponent = logs / max(count, 1) / math.log(10)
    unit = 1.0 if abs(exponent) < 1 else 10.0 ** np.rint(exponent)
    for row in range(len(values)):
        values[row] /= unit
    return unit


@inner
def _draw_column(x: FloatArray, style: float, is_angle: bool, may_be_negative: bool, levels: int) -> None:
    """`style` picks the kind of range. With `levels`, the column lies on an even grid of so many values."""
    low, width, is_logarithmic, signed = 0.0, log_uniform(0.6, 20.0), False, style > 0.84
    if is_angle and chance(0.65):
        width, signed = math.pi * 2.0 ** min(np.random.randint(-1, 3), 1), chance(0.2)
    elif style < 0.48:  # over decades
        width = math.log(10) * (2.0 if chance(0.6) else np.random.uniform(0.5, 5.0))
        low, is_logarithmic, signed = np.random.uniform(-1.2, 1.2) - width / 2, True, style < 0.27 and chance(0.45)
    elif style < 0.70:
        low = log_uniform(0.1, 4.0)
        width = low * log_uniform(0.25, 20.0)
    elif style < 0.74:  # far from zero, like years or kelvins
        low = log_uniform(0.3, 4.0)
        width = low * log_uniform(0.01, 0.25)
    elif style > 0.95:  # counts
        low, levels, signed = 1.0 * chance(0.7), int(log_uniform(5.0, 120.0)), False
        width = levels - 1.0
    for row in range(len(x)):
        share = np.random.random()
        value = low + width * (math.floor(share * levels) / (levels - 1) if levels else share)
        x[row] = vm.exp(value) if is_logarithmic else value
    if signed and may_be_negative:
        for row in range(len(x)):
            x[row] *= -1.0 if chance(0.5) else 1.0
    _to_order_one(x)


@compiled
def _draw_trajectory(columns: FloatArray) -> None:
    """States that relax and swing together, so that they are nearly collinear, as the inputs of a rate are."""
    decay, other_decay = log_uniform(0.2, 8.0), log_uniform(1.0, 20.0)
    turn, times = log_uniform(3.0, 40.0) * chance(0.6), np.random.random(ROWS)
    for x in columns:
        phase, fast, level = np.random.uniform(0.0, 6.3), np.random.normal(0.0, 0.5), np.random.normal(0.0, 1.0)
        is_positive, size = chance(0.6), log_uniform(0.3, 5.0)
        for row in range(ROWS):
            t = times[row]
            value = vm.exp(-decay * t) * math.sin(turn * t + phase) + fast * vm.exp(-other_decay * t)
            x[row] = size * (vm.exp(1.5 * value) if is_positive else 2 * value + 0.3 * level)


@compiled
def _as_leftover(table: FloatArray, rows: int) -> int:
    """What the search asks about: a part of the range, bent a little by the faults of the rest of a formula."""
    y, along, kept = table[0], table[0 if chance(0.5) else 1], 0
    edge, side = abs(along[0]), chance(0.5)
    bend, turns, phase = log_uniform(1e-4, 0.1), np.random.uniform(0.3, 2.0), np.random.uniform(0.0, 6.3)
    for row in range(rows):
        if (abs(along[row]) >= edge) == side:
            for column in range(len(table)):
                table[column, kept] = table[column, row]
            y[kept] *= 1 + bend * math.sin(turns * math.asinh(table[1, kept]) + phase)
            kept += 1
    return kept


@compiled
def _blur(y: FloatArray, is_experiment: bool) -> None:
    spread, sizes = y.std(), np.abs(y[:3])
    typical = sizes.prod() ** (1 / 3) if sizes.min() > 0 else spread
    if is_experiment or chance(0.4):
        level = log_uniform(1e-7, 1e-3) if chance(0.25) else log_uniform(1e-3, 0.1)
        level = log_uniform(0.005, 0.12) if is_experiment else level
        is_relative, outliers = chance(0.5), 0.05 * chance(0.15)
        for row in range(len(y)):
            size = min(abs(y[row]), 3 * spread) if is_relative else min(spread, 10 * typical)
            y[row] += size * np.random.normal(0.0, 1.0 if chance(outliers) else level)
    if chance(0.1):
        step = 10.0 ** math.floor(math.log10(min(spread, typical)) - np.random.uniform(1.0, 4.0))
        for row in range(len(y)):
            y[row] = np.rint(y[row] / step) * step


@compiled
def _measure(
    ids: IntArray, constants: FloatArray, table: FloatArray, may_be_negative: bool, defined: FloatArray
) -> int:
    """Returns the number of rows."""
    size, width = len(ids), len(table) - 1
    tape, values, angles = new_tape(size, defined), np.zeros(size), np.zeros(COLUMNS, np.bool_)
    tokens, parent, end = ids.copy(), np.zeros(size, np.int64), np.zeros(size, np.int64)
    for node in range(size):
        values[node] = ids[node] == NUMBER
        if VARIABLE <= ids[node] < NUMBER:
            tokens[node], values[node] = VARIABLE, ids[node] - VARIABLE
    link(tokens, tape, NO)
    for node in range(size):
        end[node] = tape.end[node]
        for place in range(ARITY[tokens[node]]):
            parent[tape.end[node + 1] if place else node + 1] = node
        if tokens[node] == VARIABLE:
            host = int(tokens[parent[climb(tokens, parent, node, ADD)]])
            angles[int(values[node])] |= host in (SIN, COS, TAN)

    y, columns = table[0], table[1:]
    style, shared = np.random.random(), chance(0.65)
    on_grid = chance(0.4 if width == 1 else 0.1)
    for j in range(width):
        levels = int(log_uniform(12.0, 256.0) if width == 1 else log_uniform(4.0, 30.0)) * on_grid
        own = style if shared and chance(0.9) else np.random.random()
        _draw_column(columns[j], own, angles[j], may_be_negative, levels)
    if width <= 4 and chance(0.07):
        _draw_trajectory(columns)
    draw_constants(tokens, values, parent, end, columns, tape)
    link(tokens, tape, NO)
    rows = 0
    for start in range(0, ROWS, BLOCK):
        forward(tokens, values, columns, start, tape, YES)
        for row in range(BLOCK):
            value = tape.value[0, row]
            if abs(value) < 1e35 and not 0 < abs(value) < 1e-35:
                for j in range(width):
                    columns[j, rows] = columns[j, start + row]
                y[rows] = value
                rows += 1
    if rows < ROWS // 3:
        return 0
    is_experiment = size <= 24 and chance(0.3 if width == 1 else 0.1)  # a short law, on few noisy rows
    if is_experiment:
        rows = min(rows, int(log_uniform(2.0 * width + 6.0, 60.0)))
    elif chance(0.08):
        rows = _as_leftover(table, rows)
    elif chance(0.22):
        rows = min(rows, int(log_uniform(2.0 * width + 4.0, 1.0 * ROWS)))
    if rows < 2 * width + 4 or not y[:rows].std() > 1e-5 * np.abs(y[:rows]).mean():
        return 0
    _blur(y[:rows], is_experiment)
    unit = _to_order_one(y[:rows])
    for node in range(size):
        is_outermost = climb(tokens, parent, climb(tokens, parent, node, MUL), ADD) == 0
        constants[node] = values[node] / (unit if is_outermost else 1.0) if tokens[node] == CONSTANT else 0.0
        if not abs(constants[node]) < np.inf:
            return 0
    return rows


@nogil
def measure(examples: Examples, seed: int, defined: FloatArray) -> None:
    """Fills in the constants, tables and rows for the ids and widths."""
    np.random.seed(seed)
    for i in range(len(examples.ids)):
        ids, table = examples.ids[i, : np.count_nonzero(examples.ids[i])], examples.tables[i, : examples.widths[i] + 1]
        for attempt in range(3):
            examples.rows[i] = _measure(ids, examples.constants[i], table, attempt == 0, defined)
            if examples.rows[i]:
                break
