"""Dormand and Prince's Runge-Kutta pair, for many copies of a system at once.

The copies, or lanes, take the same steps, so the differences between nearby ones are smooth enough for derivatives.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy import uint64 as uint

from t4sr.expression.formula import variable
from t4sr.ode.registers import Program, assembled, execute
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
WILD = 1e9  # times a state's usual size


class Lanes(NamedTuple):
    """Each array ends in an axis of lanes."""

    times: FloatArray  # [time]
    drive: FloatArray  # [time, 4, column], as `Record.drive_at` gives it
    doses: FloatArray  # [time, integrated variable], which arrive at that time; with no times if there are none
    starts: FloatArray  # [integrated variable]
    constants: FloatArray


class Accuracy(NamedTuple):
    """Errors are held under `tolerance` times each variable's value, or its floor if that is larger."""

    sizes: FloatArray
    floors: FloatArray
    tolerance: float
    most_steps: int


@inner
def set_drive(registers: FloatArray, drive: FloatArray, share: float, span: FloatArray) -> None:
    """By the cubic through the values and slopes at both ends of the interval."""
    rise, early, late = share * share * (3 - 2 * share), share * (1 - share) ** 2, share * share * (share - 1)
    width = drive.shape[3]
    for j in range(drive.shape[2]):
        for lane in range(width):
            bend = span[lane] * (early * drive[0, 1, j, lane] + late * drive[1, 3, j, lane])
            registers[j * width + lane] = (1 - rise) * drive[0, 0, j, lane] + rise * drive[1, 2, j, lane] + bend


@elementwise
def set_slopes(
    instructions: IntArray, sources: IntArray, registers: FloatArray, width: int, result: FloatArray
) -> None:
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
    doses: FloatArray,
    sizes: FloatArray,
    floors: FloatArray,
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
    is_known = False  # the first stage: the last of one step is the first of the next, unless something jumps
    for at in range(len(paths) - 1):
        for j in range(len(sources)):
            for lane in range(width):
                span[j * width + lane] = times[at + 1, lane] - times[at, lane]
                state[j * width + lane] = paths[at, j * width + lane]
        done, is_known = 1.0, is_known and not (drive.shape[2] or len(doses))
        for lane in range(width):
            done = 0.0 if span[lane] else done
        while done < 1.0:
            pieces = np.ceil((1.0 - done) / step - 1e-9)
            share, error = (1.0 - done) / max(pieces, 1.0), 0.0
            for stage in range(1 if is_known else 0, 8):
                _combine(stages, stage, total)
                if stage < 7:
                    for i in range(size):
                        registers[i] = state[i] + share * span[i] * total[i]
                    if drive.shape[2]:
                        set_drive(registers[size:], drive[at:], done + share * _SHARES[stage], span)
                    set_slopes(instructions, sources, registers, width, stages[stage])
            for i in range(size):
                own = abs(share * span[i] * total[i]) / ((abs(state[i]) + floors[i]) * tolerance)
                error = max(error, own if own < 1e9 and abs(registers[i]) < WILD * sizes[i] else 1e9)
            steps, step = steps + 1, share * min(max(0.9 * (error + 1e-9) ** -0.2, 0.2), 5.0)
            is_known = True
            if error <= 1.0:
                done = 1.0 if pieces <= 1 else done + share
                for i in range(size):
                    state[i], stages[0, i] = registers[i], stages[6, i]
            if steps >= most_steps or step < 1e-12:
                return steps
        for i in range(size):
            paths[at + 1, i] = state[i] + (doses[at + 1, i] if len(doses) else 0.0)
    return steps


def loaded(program: Program, lanes: Lanes) -> tuple[IntArray, IntArray, FloatArray]:
    """The instructions, the register of each variable's slope, and the registers with the constants in them."""
    count, width = lanes.starts.shape
    fixed = np.vstack([lanes.constants, np.tile(program.numbers[:, None], width)])
    registers = np.zeros((count + lanes.drive.shape[2] + len(fixed) + len(program.instructions), width))
    registers[count + lanes.drive.shape[2] :][: len(fixed)] = fixed
    velocities = np.arange(len(program.rates), count)  # in the second order, they are the slopes of the positions
    return program.instructions, np.append(velocities, program.rates), registers.ravel()


def integrate(program: Program, lanes: Lanes, accuracy: Accuracy) -> tuple[FloatArray, int]:
    """The paths [time, variable, lane] and the steps tried. They are NaN from where a lane blows up or turns stiff."""
    count, width = lanes.starts.shape
    paths, (times, drive, doses) = (
        np.full((len(lanes.times), count * width), np.nan),
        (np.array(a, float, order="C") for a in lanes[:3]),
    )
    paths[0], (sizes, floors, tolerance, most) = lanes.starts.ravel(), accuracy
    doses, sizes, floors = doses.reshape(len(doses), count * width), sizes.repeat(width), floors.repeat(width)
    steps = _integrate(*loaded(program, lanes), times, drive, doses, sizes, floors, tolerance, most, paths)
    return paths.reshape(-1, count, width), steps


@cache
def load_integrator() -> None:
    """Loads or compiles it, which should not happen in the middle of a search."""
    times, one = np.array([[0.0], [1.0]]), np.ones(1)
    lanes = Lanes(times, np.empty((2, 4, 0, 1)), np.empty((0, 1, 1)), one[None], np.empty((0, 1)))
    integrate(assembled(variable(0), 1, 1), lanes, Accuracy(one, one, 1e-3, 10))
