"""Levenberg-Marquardt for a formula's constants, under a Student-t loss whose scale is fitted too."""

import math
from typing import NamedTuple

import numpy as np

from t4sr.arrays import BoolArray, FloatArray, IntArray
from t4sr.compiled import NO, YES, compiled, inner, lengthy, summing
from t4sr.expression import vector_math as vm
from t4sr.expression.evaluate import BLOCK, Tape, as_columns, backward, forward, link, new_tape
from t4sr.expression.formula import Formula
from t4sr.expression.operators import CONSTANT, EXP, MUL, POW
from t4sr.search.noise import DEGREES, Noise, typical_size

UNDEFINED = 100.0  # the residual of a row at which the formula has no value


class Sample(NamedTuple):
    """Rows as the fitter reads them, filled up to whole blocks with rows of weight 0."""

    columns: FloatArray  # [input, row]
    y: FloatArray
    unit: FloatArray  # what a prediction is multiplied by before it is compared
    goal: FloatArray  # y * unit if additive, else exp(-asinh(y * unit))
    weight: FloatArray
    rows: int
    additive: bool
    floor: float  # residuals are never taken to be smaller than this


def make_sample(inputs: FloatArray, y: FloatArray, weight: FloatArray, noise: Noise, floor: float) -> Sample:
    rows = len(y)
    y, weight = as_columns(np.column_stack([y, weight]))
    weight[rows:] = 0.0
    if noise.additive:
        unit = np.full_like(y, 1 / typical_size(y[:rows], 0.9))
        goal = y * unit
    else:
        unit = np.where(y < 0, -1.0, 1.0) / noise.knee
        goal = 1 / (y * unit + np.hypot(y * unit, 1.0))
    return Sample(as_columns(inputs), y, unit, goal, weight, rows, noise.additive, floor)


class Workspace(NamedTuple):
    residual: FloatArray  # [row]
    jacobian: FloatArray  # [constant, row], by the relative change of each constant
    scratch: FloatArray  # [2, row]
    normal: FloatArray  # [constant, constant]
    factor: FloatArray  # its Cholesky factor, after damping
    vectors: FloatArray  # [4, constant]: gradient, step, scaling, best constants
    nodes: IntArray  # where each constant is in the formula
    geometric: BoolArray  # for each constant, whether it is best changed by a factor


@compiled
def new_workspace(size: int, rows: int) -> Workspace:
    most = size // 2 + 1
    tall, square = np.empty((most + 3, rows)), np.empty((2, most, most))
    nodes, geometric = np.empty(most, np.int64), np.empty(most, np.bool_)
    return Workspace(tall[0], tall[3:], tall[1:3], square[0], square[1], np.empty((4, most)), nodes, geometric)


@inner
def _compare(sample: Sample, start: int, tape: Tape, residual: FloatArray) -> None:
    """Residuals of one block, and their derivatives by the formula's value."""
    value, slope, result = tape.value[0], tape.influence[0], residual[start:]
    unit, goal, weight = sample.unit[start:], sample.goal[start:], sample.weight[start:]
    if sample.additive:
        for row in range(len(value)):
            result[row], slope[row] = value[row] * unit[row] - goal[row], unit[row]
    else:
        for row in range(len(value)):
            u = value[row] * unit[row]
            root = math.sqrt(u * u + 1.0)
            grown = abs(u) + root
            result[row], slope[row] = vm.log((grown if u > 0 else 1.0 / grown) * goal[row]), unit[row] / root
    for row in range(len(value)):
        defined = abs(result[row]) < 1e100
        slope[row] = slope[row] * weight[row] if defined else 0.0
        result[row] = (result[row] if defined else UNDEFINED) * weight[row]


@inner
def _linearise(
    tokens: IntArray, values: FloatArray, count: int, sample: Sample, tape: Tape, work: Workspace, fresh: bool
) -> None:
    rows = len(sample.y)
    for start in range(0, rows, BLOCK):
        forward(tokens, values, sample.columns, start, tape, fresh or rows > BLOCK)
        _compare(sample, start, tape, work.residual)
        backward(tokens, tape)
        for j in range(count):
            node = work.nodes[j]
            size = abs(values[node]) if values[node] != 0.0 else 1.0
            source, column = tape.influence[node], work.jacobian[j, start:]
            for row in range(len(source)):
                slope = source[row] * size
                column[row] = slope if abs(slope) < 1e100 else 0.0


@summing
def _loss(residual: FloatArray, rows: int, count: int, floor: float, scale: float) -> tuple[float, float]:
    """Minus the log-likelihood per row at the best scale, and that scale: Newton's method from `scale` on."""
    for _ in range(25):
        inverse, total, curvature = 1.0 / (DEGREES * scale * scale), 0.0, 1e-12
        for row in range(len(residual)):
            rest = 1.0 / (1.0 + residual[row] * residual[row] * inverse)
            total += 1.0 - rest
            curvature += rest * (1.0 - rest)
        change = min(max((total - max(rows - count, 0.5) / (DEGREES + 1.0)) / (2.0 * curvature), -2.0), 1.5)
        scale = max(scale * vm.exp(change), floor)
        if abs(change) < 0.03 or scale == floor:
            break
    inverse, total = 1.0 / (DEGREES * scale * scale), 0.0
    for row in range(len(residual)):
        total += vm.log(1.0 + residual[row] * residual[row] * inverse)
    return (1.0 - count / rows) * vm.log(scale) + 0.5 * (DEGREES + 1.0) * total / rows, scale


@summing
def _dot(a: FloatArray, b: FloatArray) -> float:
    total = 0.0
    for row in range(len(a)):
        total += a[row] * b[row]
    return total


@inner
def _normal_equations(work: Workspace, count: int, scale: float) -> None:
    """In units of the noise, so that `normal` is the inverse covariance of the constants' relative changes."""
    residual, trust, weighted = work.residual, work.scratch[0], work.scratch[1]
    for row in range(len(residual)):
        trust[row] = (DEGREES + 1.0) / (DEGREES * scale * scale + residual[row] * residual[row])
    for j in range(count):
        column = work.jacobian[j]
        for row in range(len(residual)):
            weighted[row] = trust[row] * column[row]
        work.vectors[0, j] = _dot(weighted, residual)
        for i in range(j + 1):
            work.normal[j, i] = work.normal[i, j] = _dot(weighted, work.jacobian[i])


@inner
def _solve(work: Workspace, count: int, damping: float) -> None:
    normal, factor = work.normal, work.factor
    gradient, step, scaling = work.vectors[0], work.vectors[1], work.vectors[2]
    for j in range(count):
        scaling[j] = 1.0 / math.sqrt(normal[j, j] + 1e-200)
        for i in range(j + 1):
            entry = normal[j, i] * scaling[j] * scaling[i]
            for k in range(i):
                entry -= factor[j, k] * factor[i, k]
            factor[j, i] = entry * factor[i, i] if i < j else 1.0 / math.sqrt(max(entry, 0.0) + damping)
        entry = -gradient[j] * scaling[j]
        for k in range(j):
            entry -= factor[j, k] * step[k]
        step[j] = entry * factor[j, j]
    for j in range(count - 1, -1, -1):
        for k in range(j + 1, count):
            step[j] -= factor[k, j] * step[k]
        step[j] *= factor[j, j]
    for j in range(count):
        step[j] *= scaling[j]


@inner
def _find_constants(tokens: IntArray, tape: Tape, work: Workspace, additive: bool) -> tuple[int, int]:
    """Their number, and the node of one that multiplies the whole formula, or -1."""
    count, leading = 0, -1
    for node in range(len(tokens)):
        if tokens[node] != CONSTANT:
            continue
        product = node  # the largest product that the constant is a factor of
        for above in range(node - 1, -1, -1):
            if tape.end[above] > node:
                if tokens[above] != MUL:
                    break
                product = above
        geometric = product == 0 and not additive
        for inside in range(product, tape.end[product]):
            geometric |= tape.live[inside] and (tokens[inside] == EXP or tokens[inside] == POW)
        leading = node if product == 0 else leading
        work.nodes[count], work.geometric[count] = node, geometric
        count += 1
    return count, leading


@inner
def begin(
    tokens: IntArray, values: FloatArray, sample: Sample, tape: Tape, work: Workspace
) -> tuple[int, float, float]:
    """Prepares a fit. Returns the number of constants, and the loss and scale at their starting values."""
    link(tokens, tape, NO)
    count, leading = _find_constants(tokens, tape, work, sample.additive)
    _linearise(tokens, values, count, sample, tape, work, YES)
    if leading >= 0 and not sample.additive:  # steps by a factor cannot mend a wrong sign
        agreement, unit = 0, sample.unit[len(sample.y) - BLOCK :]
        for row in range(BLOCK - (len(sample.y) - sample.rows)):
            agreement += 1 if tape.value[0, row] * unit[row] >= 0 else -1
        if agreement < 0 and (len(sample.y) == BLOCK or agreement < -BLOCK // 2):
            values[leading] = -values[leading]
            _linearise(tokens, values, count, sample, tape, work, NO)
    spread = math.sqrt(_dot(work.residual, work.residual) / sample.rows)
    loss, scale = _loss(work.residual, sample.rows, count, sample.floor, min(max(0.5 * spread, sample.floor), 1e3))
    return count, loss, scale


@inner
def _step(
    tokens: IntArray,
    values: FloatArray,
    count: int,
    sample: Sample,
    tape: Tape,
    work: Workspace,
    scale: float,
    damping: float,
    by_factor: bool,
) -> tuple[float, float]:
    """Moves the constants from where `work` was last linearised; returns the loss and scale that they reach."""
    _normal_equations(work, count, scale)
    _solve(work, count, damping)
    for j in range(count):
        node, change = work.nodes[j], work.vectors[1, j]
        if by_factor and work.geometric[j] and values[node] != 0.0:
            values[node] *= vm.exp(change if values[node] > 0 else -change)
        else:
            values[node] += change * (abs(values[node]) if values[node] != 0.0 else 1.0)
    _linearise(tokens, values, count, sample, tape, work, NO)
    return _loss(work.residual, sample.rows, count, sample.floor, scale)


@inner
def descend(
    tokens: IntArray,
    values: FloatArray,
    sample: Sample,
    tape: Tape,
    work: Workspace,
    start: tuple[int, float, float],
    steps: int,
    tolerance: float,
    bar: float,
) -> tuple[float, float, int]:
    """Improves `values` in place; gives up early on a fit that is not heading under the loss `bar`.

    Returns the loss, the scale and the steps taken.
    """
    count, loss, scale = start
    best, damping, by_factor, taken, failures = work.vectors[3], 1e-4, YES, 0, 0
    for j in range(count):
        best[j] = values[work.nodes[j]]
    while count and taken < steps and failures < 4:
        trial, trial_scale = _step(tokens, values, count, sample, tape, work, scale, damping, by_factor)
        if trial > loss + tolerance:  # a step along a curved valley climbs its wall, and the next comes down again
            trial, trial_scale = _step(tokens, values, count, sample, tape, work, trial_scale, damping, by_factor)
            taken += 1
        taken += 1
        gain = loss - trial
        if gain > 0:
            loss, scale, failures = trial, trial_scale, 0
            for j in range(count):
                best[j] = values[work.nodes[j]]
            converged = gain < (tolerance if damping < 1e-8 else 0.1 * tolerance)
            if converged or (taken > 3 and loss - 8 * gain > bar):
                break
            damping = max(damping * (0.02 if damping < 1e-3 else 0.2), 1e-15)
        elif gain > -0.1 * tolerance or (taken > 6 and loss > bar + 0.5):
            break
        else:
            damping, by_factor, failures = damping * (20.0 if damping > 1e-4 else 200.0), not by_factor, failures + 1
            for j in range(count):
                values[work.nodes[j]] = best[j]
            _linearise(tokens, values, count, sample, tape, work, NO)
            taken += 1
    for j in range(count):
        values[work.nodes[j]] = best[j]
    return loss + count / sample.rows * vm.log(scale), scale, taken


@lengthy
def _fit(
    tokens: IntArray, values: FloatArray, sample: Sample, steps: int, tolerance: float
) -> tuple[float, float, int, FloatArray, FloatArray]:
    tape, work = new_tape(len(tokens)), new_workspace(len(tokens), len(sample.y))
    start = begin(tokens, values, sample, tape, work)
    loss, scale, taken = descend(tokens, values, sample, tape, work, start, steps, tolerance, np.inf)
    count = start[0]
    _linearise(tokens, values, count, sample, tape, work, NO)
    _normal_equations(work, count, scale)
    return loss, scale, taken, work.residual[: sample.rows], work.normal[:count, :count]


class Fit(NamedTuple):
    formula: Formula
    loss: float  # minus the log-likelihood per row, up to a constant
    scale: float  # of the residuals
    steps: int
    residuals: FloatArray
    precision: FloatArray  # the inverse covariance of the constants' relative changes


def fit_constants(formula: Formula, sample: Sample, steps: int = 100) -> Fit:
    """One run from the constants that the formula holds."""
    values = formula.values.copy()
    return Fit(Formula(formula.tokens, values), *_fit(formula.tokens, values, sample, steps, 0.02 / sample.rows))
