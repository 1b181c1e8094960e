"""Dormand and Prince's Runge-Kutta pair, for many copies of a system at once.

The copies, or lanes, take the same steps, so the differences between nearby ones are smooth enough for derivatives.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from t4sr.arrays import FloatArray, IntArray
from t4sr.compiled import YES, ZERO, inner, lengthy
from t4sr.dynamics.system import roots
from t4sr.expression.evaluate import Tape, forward, link
from t4sr.expression.formula import variable
from t4sr.fitting.model import Model

#: Each row weighs the stages so far. The last two give the step and its error.
_TABLEAU = np.array(
    [
        [0, 0, 0, 0, 0, 0, 0],
        [1 / 5, 0, 0, 0, 0, 0, 0],
        [3 / 40, 9 / 40, 0, 0, 0, 0, 0],
        [44 / 45, -56 / 15, 32 / 9, 0, 0, 0, 0],
        [19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729, 0, 0, 0],
        [9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656, 0, 0],
        [35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84, 0],
        [71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40],
    ]
)
_SHARES = _TABLEAU[:7].sum(axis=1)  # of the step, at which each stage stands
_WILD = 1e9  # times a state's usual size


class Lanes(NamedTuple):
    """Each array ends in an axis of lanes."""

    times: FloatArray  # [time]
    drive: FloatArray  # [time, value or slope, column]
    starts: FloatArray  # [integrated variable]
    constants: FloatArray


class _Program(NamedTuple):
    tokens: IntArray
    values: FloatArray
    roots: IntArray
    columns: FloatArray  # the integrated variables, the drive, and the constants
    tape: Tape


@inner
def _set_drive(columns: FloatArray, drive: FloatArray, at: int, share: float, span: FloatArray) -> None:
    """By the cubic through the values and slopes at both ends of the interval."""
    rise, early, late = share * share * (3 - 2 * share), share * (1 - share) ** 2, share * share * (share - 1)
    for j in range(drive.shape[2]):
        for lane in range(len(span)):
            bend = span[lane] * (early * drive[at, 1, j, lane] + late * drive[at + 1, 1, j, lane])
            columns[j, lane] = (1 - rise) * drive[at, 0, j, lane] + rise * drive[at + 1, 0, j, lane] + bend


@inner
def _slopes(program: _Program, result: FloatArray) -> None:
    """In a system of the second order, the first half of the variables have the second half for their slopes."""
    forward(program.tokens, program.values, program.columns, ZERO, program.tape, YES)
    positions = len(result) - len(program.roots)
    for j in range(len(result)):
        source = program.columns[j + positions] if j < positions else program.tape.value[program.roots[j - positions]]
        for lane in range(len(source)):
            result[j, lane] = source[lane]


@inner
def _combine(stages: FloatArray, row: int, variable: int, result: FloatArray) -> None:
    for lane in range(len(result)):
        result[lane] = 0.0
    for stage in range(row):
        weight, slope = _TABLEAU[row, stage], stages[stage, variable]
        for lane in range(len(result)):
            result[lane] += weight * slope[lane]


@inner
def _copy(source: FloatArray, result: FloatArray) -> None:
    for j in range(len(result)):
        for lane in range(result.shape[1]):
            result[j, lane] = source[j, lane]


@lengthy
def _integrate(
    program: _Program, lanes: Lanes, sizes: FloatArray, tolerance: float, most_steps: int, paths: FloatArray
) -> int:
    """Fills `paths` as far as it gets, and returns the steps tried."""
    count, width = lanes.starts.shape
    stages, room = np.empty((8, count, width)), np.empty((2, width))
    state, span, total, columns = stages[7], room[0], room[1], program.columns
    link(program.tokens, program.tape, YES)
    _copy(lanes.starts, state)
    _copy(state, paths[0])
    steps, step = 0, 1.0  # as a share of the interval between two times
    for at in range(len(paths) - 1):
        for lane in range(width):
            span[lane] = lanes.times[at + 1, lane] - lanes.times[at, lane]
        done = 0.0
        while done < 1.0:
            pieces = np.ceil((1.0 - done) / step - 1e-9)
            share, error = (1.0 - done) / max(pieces, 1.0), 0.0
            for stage in range(1 if steps else 0, 7):  # the last stage of a step is the first of the next
                for j in range(count):
                    _combine(stages, stage, j, total)
                    for lane in range(width):
                        columns[j, lane] = state[j, lane] + share * span[lane] * total[lane]
                _set_drive(columns[count:], lanes.drive, at, done + share * _SHARES[stage], span)
                _slopes(program, stages[stage])
            for j in range(count):
                _combine(stages, ZERO + 7, j, total)
                for lane in range(width):
                    own = abs(share * span[lane] * total[lane]) / (abs(state[j, lane]) + sizes[j]) / tolerance
                    error = max(error, own if own < 1e9 and abs(columns[j, lane]) < _WILD * sizes[j] else 1e9)
            steps, step = steps + 1, share * min(max(0.9 * (error + 1e-9) ** -0.2, 0.2), 5.0)
            if error <= 1.0:
                done = 1.0 if pieces <= 1 else done + share
                _copy(columns, state)
                _copy(stages[6], stages[0])
            if steps >= most_steps or step < 1e-12:
                return steps
        _copy(state, paths[at + 1])
    return steps


def integrate(
    system: Model, rates: int, lanes: Lanes, sizes: FloatArray, tolerance: float, most_steps: int
) -> tuple[FloatArray, int]:
    """The paths [time, variable, lane] and the steps tried. Paths are NaN from where any lane blows up or turns stiff.

    Errors are held under `tolerance` times each variable's value, or its entry in `sizes` if that is larger.
    """
    (count, width), driven = lanes.starts.shape, lanes.drive.shape[2]
    formula, rows = system.as_inputs(count + driven), np.empty((2, system.formula.size, width))
    tape = Tape(rows[0], rows[1], rows[1], np.empty(formula.size, np.int64), np.empty(formula.size, bool))
    columns = np.ascontiguousarray(np.vstack([np.empty((count + driven, width)), lanes.constants]))
    program = _Program(*formula, np.array(roots(formula, rates)), columns, tape)
    paths, lanes = np.full((len(lanes.times), count, width), np.nan), Lanes(*(np.array(a, order="C") for a in lanes))
    return paths, _integrate(program, lanes, np.array(sizes), float(tolerance), int(most_steps), paths)


@cache
def load_integrator() -> None:
    """Loads or compiles it, which should not happen in the middle of a search."""
    lanes = Lanes(np.array([[0.0], [1.0]]), np.empty((2, 2, 0, 1)), np.ones((1, 1)), np.empty((0, 1)))
    integrate(Model.of(variable(0)), 1, lanes, np.ones(1), 1e-3, 10)
