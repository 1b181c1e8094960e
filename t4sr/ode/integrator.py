"""Dormand and Prince's Runge-Kutta pair, for many copies of a system at once.

The copies, or lanes, take the same steps, so the differences between nearby ones are smooth enough for derivatives.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy import uint64 as uint

from t4sr.expression.formula import variable
from t4sr.model.model import Model
from t4sr.ode.registers import assembled, execute
from t4sr.runtime.arrays import FloatArray, IntArray
from t4sr.runtime.compiled import elementwise, inner, nogil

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


@inner
def _set_drive(registers: FloatArray, drive: FloatArray, share: float, span: FloatArray) -> None:
    """By the cubic through the values and slopes at both ends of the interval."""
    rise, early, late = share * share * (3 - 2 * share), share * (1 - share) ** 2, share * share * (share - 1)
    width = drive.shape[3]
    for j in range(drive.shape[2]):
        for lane in range(width):
            bend = span[lane] * (early * drive[0, 1, j, lane] + late * drive[1, 1, j, lane])
            registers[j * width + lane] = (1 - rise) * drive[0, 0, j, lane] + rise * drive[1, 0, j, lane] + bend


@elementwise
def _slopes(instructions: IntArray, sources: IntArray, registers: FloatArray, width: int, result: FloatArray) -> None:
    lanes, first = uint(width), len(registers) - len(instructions) * width
    for i in range(len(instructions)):
        a, b = uint(instructions[i, 1] * width), uint(instructions[i, 2] * width)
        execute(instructions[i, 0], registers, uint(first + i * width), a, b, lanes)
    for j in range(len(sources)):
        source, place = uint(sources[j] * width), uint(j * width)
        for lane in range(lanes):
            result[place + lane] = registers[source + lane]


@elementwise
def _combine(stages: FloatArray, row: int, result: FloatArray) -> None:
    for i in range(len(result)):
        result[i] = 0.0
    for stage in range(row):
        weight, slope = _TABLEAU[row, stage], stages[stage]
        for i in range(len(result)):
            result[i] += weight * slope[i]


@nogil
def _integrate(
    instructions: IntArray,
    sources: IntArray,
    registers: FloatArray,
    times: FloatArray,
    drive: FloatArray,
    sizes: FloatArray,
    tolerance: float,
    most_steps: int,
    paths: FloatArray,
) -> int:
    """Fills `paths` after its first row, as far as it gets, and returns the steps tried.

    `sources` has the register of each variable's slope. Variables and lanes share one axis.
    """
    size, width = paths.shape[1], times.shape[1]
    stages = np.empty((10, size))
    state, span, total = stages[7], stages[8], stages[9]
    steps, step = 0, 1.0  # as a share of the interval between two times
    for at in range(len(paths) - 1):
        for j in range(len(sources)):
            for lane in range(width):
                span[j * width + lane] = times[at + 1, lane] - times[at, lane]
                state[j * width + lane] = paths[at, j * width + lane]
        done = 0.0
        while done < 1.0:
            pieces = np.ceil((1.0 - done) / step - 1e-9)
            share, error = (1.0 - done) / max(pieces, 1.0), 0.0
            for stage in range(1 if steps else 0, 8):  # the last stage of a step is the first of the next
                _combine(stages, stage, total)
                if stage < 7:
                    for i in range(size):
                        registers[i] = state[i] + share * span[i] * total[i]
                    if drive.shape[2]:
                        _set_drive(registers[size:], drive[at:], done + share * _SHARES[stage], span)
                    _slopes(instructions, sources, registers, width, stages[stage])
            for i in range(size):
                own = abs(share * span[i] * total[i]) / ((abs(state[i]) + sizes[i]) * tolerance)
                error = max(error, own if own < 1e9 and abs(registers[i]) < _WILD * sizes[i] else 1e9)
            steps, step = steps + 1, share * min(max(0.9 * (error + 1e-9) ** -0.2, 0.2), 5.0)
            if error <= 1.0:
                done = 1.0 if pieces <= 1 else done + share
                for i in range(size):
                    state[i], stages[0, i] = registers[i], stages[6, i]
            if steps >= most_steps or step < 1e-12:
                return steps
        for i in range(size):
            paths[at + 1, i] = state[i]
    return steps


def integrate(
    system: Model, rates: int, lanes: Lanes, sizes: FloatArray, tolerance: float, most_steps: int
) -> tuple[FloatArray, int]:
    """The paths [time, variable, lane] and the steps tried. Paths are NaN from where any lane blows up or turns stiff.

    Errors are held under `tolerance` times each variable's value, or its entry in `sizes` if that is larger.
    """
    (count, width), driven = lanes.starts.shape, lanes.drive.shape[2]
    numbers, instructions, own = assembled(
        system.as_inputs(count + driven), count + driven + len(lanes.constants), rates
    )
    fixed = np.vstack([lanes.constants, np.tile(numbers[:, None], width)])
    registers = np.pad(fixed, ((count + driven, len(instructions)), (0, 0))).ravel()
    sources = np.append(np.arange(rates, count), own)  # in the second order, velocities are the slopes of positions
    paths, (times, drive) = (
        np.full((len(lanes.times), count * width), np.nan),
        (np.array(a, float, order="C") for a in lanes[:2]),
    )
    paths[0] = lanes.starts.ravel()
    steps = _integrate(
        instructions, sources, registers, times, drive, sizes.repeat(width), tolerance, most_steps, paths
    )
    return paths.reshape(-1, count, width), steps


@cache
def load_integrator() -> None:
    """Loads or compiles it, which should not happen in the middle of a search."""
    lanes = Lanes(np.array([[0.0], [1.0]]), np.empty((2, 2, 0, 1)), np.ones((1, 1)), np.empty((0, 1)))
    integrate(Model.of(variable(0)), 1, lanes, np.ones(1), 1e-3, 10)
