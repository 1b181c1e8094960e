"""The compiled kernel: Levenberg-Marquardt for one formula on plain rows, with the scale of the noise fitted too."""

import math
from typing import NamedTuple

import numpy as np

from t4sr.expression import vector_math as vm
from t4sr.expression.evaluate import BLOCK, Tape, backward, forward, link, new_tape
from t4sr.expression.operators import CONSTANT, EXP, MUL, POW
from t4sr.noise.kernels import RELATIVE, Sample, compare, loss_and_scale, row_weights
from t4sr.runtime.arrays import BoolArray, FloatArray, IntArray
from t4sr.runtime.compiled import NO, YES, compiled, inner, nogil, summing


class Workspace(NamedTuple):
    residual: FloatArray  # [row]
    jacobian: FloatArray  # [constant, row], by the relative change of each constant
    scratch: FloatArray  # [2, row]
    normal: FloatArray  # [constant, constant]
    factor: FloatArray  # its Cholesky factor, after damping
    vectors: FloatArray  # [4, constant]: gradient, step, scaling, best constants
    nodes: IntArray  # the constant nodes of the formula; the last entry counts them
    ties: IntArray  # which constant each of those is
    firsts: IntArray  # each constant's first node
    bounds: FloatArray  # [constant, 2]
    geometric: BoolArray  # for each constant, whether it is best changed by a factor


@compiled
def new_workspace(size: int, rows: int) -> Workspace:
    """For constants without ties or bounds, until those are filled in."""
    most = size // 2 + 2
    tall, square, whole = np.empty((most + 3, rows)), np.empty((2, most, most)), np.empty((3, most), np.int64)
    vectors, bounds, geometric = np.empty((4, most)), np.empty((most, 2)), np.empty(most, np.bool_)
    for j in range(most):
        whole[1, j], bounds[j, 0], bounds[j, 1] = j, -np.inf, np.inf
    return Workspace(
        tall[0], tall[3:], tall[1:3], square[0], square[1], vectors, whole[0], whole[1], whole[2], bounds, geometric
    )


@inner
def _linearise(tokens: IntArray, values: FloatArray, sample: Sample, tape: Tape, work: Workspace, fresh: bool) -> None:
    """Residuals and their derivatives, with every constant at the value of its first node."""
    rows, nodes = len(sample.y), work.nodes[: work.nodes[-1]]
    for i in range(len(nodes)):
        values[nodes[i]] = values[work.firsts[work.ties[i]]]
    for start in range(0, rows, BLOCK):
        forward(tokens, values, sample.columns, start, tape, fresh or rows > BLOCK)
        compare(sample, start, tape.value[0], work.residual[start:], tape.adjoint[0])
        backward(tokens, tape)
        for i in range(len(nodes)):
            node, j = nodes[i], work.ties[i]
            size, is_first = abs(values[node]) if values[node] != 0.0 else 1.0, node == work.firsts[j]
            source, column = tape.adjoint[node], work.jacobian[j, start:]
            for row in range(BLOCK):
                slope = source[row] * size
                column[row] = (slope if abs(slope) < 1e100 else 0.0) + (0.0 if is_first else column[row])


@summing
def _dot(a: FloatArray, b: FloatArray) -> float:
    total = 0.0
    for row in range(len(a)):
        total += a[row] * b[row]
    return total


@inner
def _normal_equations(sample: Sample, work: Workspace, count: int, scale: float) -> None:
    """In units of the noise, so that `normal` is the inverse covariance of the constants' relative changes."""
    residual, weights, weighted = work.residual, work.scratch[0], work.scratch[1]
    row_weights(sample, residual, scale, weights)
    for j in range(count):
        column = work.jacobian[j]
        for row in range(len(residual)):
            weighted[row] = weights[row] * column[row]
        work.vectors[0, j] = _dot(weighted, residual)
        for i in range(j + 1):
            work.normal[j, i] = work.normal[i, j] = _dot(weighted, work.jacobian[i])


@inner
def _hold_at_bounds(values: FloatArray, work: Workspace, count: int) -> None:
    """Takes a constant out of the next step if it is on a bound, and the loss falls beyond that."""
    for j in range(count):
        if values[work.firsts[j]] == work.bounds[j, 0 if work.vectors[0, j] > 0 else 1]:
            for i in range(count):
                work.normal[i, j] = work.normal[j, i] = 1.0 if i == j else 0.0
            work.vectors[0, j] = 0.0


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
def _find_constants(tokens: IntArray, tape: Tape, work: Workspace, relative: bool) -> tuple[int, int]:
    """Their number, and the node of one that multiplies the whole formula, or -1."""
    count, found, leading = 0, 0, -1
    work.firsts[:] = -1
    for node in range(len(tokens)):
        if tokens[node] != CONSTANT:
            continue
        product = node  # the largest product that the constant is a factor of
        for above in range(node - 1, -1, -1):
            if tape.end[above] > node:
                if tokens[above] != MUL:
                    break
                product = above
        geometric = product == 0 and relative
        for inside in range(product, tape.end[product]):
            geometric |= tape.live[inside] and (tokens[inside] == EXP or tokens[inside] == POW)
        j = work.ties[found]
        if work.firsts[j] < 0:
            work.firsts[j], work.geometric[j] = node, geometric
            leading = node if product == 0 and work.bounds[j, 0] == -work.bounds[j, 1] else leading
            count += 1
        work.nodes[found] = node
        found += 1
    work.nodes[-1] = found
    return count, leading


@inner
def begin(
    tokens: IntArray, values: FloatArray, sample: Sample, tape: Tape, work: Workspace
) -> tuple[int, float, float]:
    """Prepares a fit. Returns the number of constants, and the loss and scale at their starting values."""
    link(tokens, tape, NO)
    count, leading = _find_constants(tokens, tape, work, sample.kind == RELATIVE)
    _linearise(tokens, values, sample, tape, work, YES)
    if leading >= 0 and sample.kind == RELATIVE:  # steps by a factor cannot mend a wrong sign
        agreement, unit = 0, sample.unit[len(sample.y) - BLOCK :]
        for row in range(BLOCK - (len(sample.y) - sample.rows)):
            agreement += 1 if tape.value[0, row] * unit[row] >= 0 else -1
        if agreement < 0 and (len(sample.y) == BLOCK or agreement < -BLOCK // 2):
            values[leading] = -values[leading]
            _linearise(tokens, values, sample, tape, work, NO)
    spread = math.sqrt(_dot(work.residual, work.residual) / sample.rows)
    loss, scale = loss_and_scale(sample, work.residual, count, max(min(0.5 * spread, 1e3), sample.floor))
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
    _normal_equations(sample, work, count, scale)
    _hold_at_bounds(values, work, count)
    _solve(work, count, damping)
    for j in range(count):
        node, change = work.firsts[j], work.vectors[1, j]
        if by_factor and work.geometric[j] and values[node] != 0.0:
            values[node] *= vm.exp(change if values[node] > 0 else -change)
        else:
            values[node] += change * (abs(values[node]) if values[node] != 0.0 else 1.0)
        values[node] = min(max(values[node], work.bounds[j, 0]), work.bounds[j, 1])
    _linearise(tokens, values, sample, tape, work, NO)
    return loss_and_scale(sample, work.residual, count, scale)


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
    loss_threshold: float,
) -> tuple[float, float, int]:
    """Improves `values` in place; gives up early on a fit that is not heading under `loss_threshold`.

    Returns the loss, the scale and the steps taken.
    """
    count, loss, scale = start
    best, by_factor, taken, failures = work.vectors[3], YES, 0, 0
    damping = min(1e-4, 1e-2 * scale)  # a close fit has only its ill-determined directions left to go in
    for j in range(count):
        best[j] = values[work.firsts[j]]
    most_failures = 10 if steps > 200 else 4  # a long fit may be from a user's rough start, with no other to turn to
    while count and taken < steps and failures < most_failures:
        trial, trial_scale = _step(tokens, values, count, sample, tape, work, scale, damping, by_factor)
        if trial > loss + tolerance:  # in a curved valley a good step may raise the loss, until the next corrects it
            trial, trial_scale = _step(tokens, values, count, sample, tape, work, trial_scale, damping, by_factor)
            taken += 1
        taken += 1
        gain = loss - trial
        if gain > 0:
            loss, scale, failures = trial, trial_scale, 0
            for j in range(count):
                best[j] = values[work.firsts[j]]
            converged = gain < (tolerance if damping < 1e-8 else 0.1 * tolerance)
            if converged or (taken > 3 and loss - 8 * gain > loss_threshold):
                break
            damping = max(damping * (0.02 if damping < 1e-3 else 0.2), 1e-15)
        elif gain > -0.1 * tolerance or (taken > 6 and loss > loss_threshold + 0.5):
            break
        else:
            damping, by_factor, failures = damping * (20.0 if damping > 1e-4 else 200.0), not by_factor, failures + 1
            for j in range(count):
                values[work.firsts[j]] = best[j]
            _linearise(tokens, values, sample, tape, work, NO)
            taken += 1
    for i in range(work.nodes[-1]):
        values[work.nodes[i]] = best[work.ties[i]]
    return loss + count / sample.rows * vm.log(scale), scale, taken


@nogil
def fit_from_starts(
    tokens: IntArray,
    starts: FloatArray,
    ties: IntArray,
    bounds: FloatArray,
    sample: Sample,
    steps: int,
    tolerance: float,
    defined: FloatArray,
) -> tuple[FloatArray, float, int, FloatArray, FloatArray, FloatArray]:
    """Improves each row of `starts` [start, node] in place, and returns their losses and all the steps taken.

    The scale, residuals, Jacobian and normal matrix are those of the last.
    """
    tape, work = new_tape(len(tokens), defined), new_workspace(len(tokens), len(sample.y))
    for i in range(len(ties)):
        work.ties[i], work.bounds[ties[i], 0], work.bounds[ties[i], 1] = ties[i], bounds[ties[i], 0], bounds[ties[i], 1]
    losses, scale, total, count = np.empty(len(starts)), 1.0, 0, len(bounds)
    for i in range(len(starts)):
        start = begin(tokens, starts[i], sample, tape, work)
        losses[i], scale, taken = descend(tokens, starts[i], sample, tape, work, start, steps, tolerance, np.inf)
        total += taken
    _linearise(tokens, starts[-1], sample, tape, work, NO)
    _normal_equations(sample, work, count, scale)
    return losses, scale, total, work.residual, work.jacobian[:count], work.normal[:count, :count]
