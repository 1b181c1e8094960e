"""SciPy's LSODA, for a system that the compiled integrator gives up on.

Nearby lanes go in as one banded system, so that they too take the same steps.
"""

import warnings
from contextlib import suppress
from itertools import pairwise

import numpy as np
from scipy.integrate import ODEintWarning, odeint

from t4sr.ode.integrator import WILD, Accuracy, Lanes, loaded, set_drive, set_slopes
from t4sr.ode.registers import Program
from t4sr.runtime.arrays import FloatArray, IntArray
from t4sr.runtime.compiled import nogil

_MOST_STEPS = 5000  # between two times


@nogil
def _slopes(
    now: float,
    state: FloatArray,
    instructions: IntArray,
    sources: IntArray,
    registers: FloatArray,
    times: FloatArray,
    drive: FloatArray,
    limits: FloatArray,
) -> FloatArray:
    """Here each lane's variables lie together."""
    count, width = len(sources), drive.shape[3]
    for i in range(len(state)):
        registers[i % count * width + i // count] = state[i]
    if drive.shape[2]:
        at = 0
        while at < len(times) - 2 and (times[at + 1] < now or times[at + 1] == times[at]):
            at += 1
        span = times[at + 1] - times[at]
        set_drive(registers[len(state) :], drive[at:], (now - times[at]) / span if span else 0.0, np.full(width, span))
    by_variable, found = np.empty(len(state)), np.empty(len(state))
    set_slopes(instructions, sources, registers, width, by_variable)
    for i in range(len(state)):
        found[i] = by_variable[i % count * width + i // count]
        if not (abs(state[i]) < limits[i % count] and abs(found[i]) < 1e300):
            raise FloatingPointError
    return found


def _stretch(program: Program, lanes: Lanes, accuracy: Accuracy) -> FloatArray:
    """Over times between which nothing jumps."""
    (count, width), times = lanes.starts.shape, lanes.times[:, 0] - lanes.times[0, 0]
    if not times[-1]:
        return np.tile(lanes.starts, (len(times), 1, 1))
    drive, band = np.array(lanes.drive, float, order="C"), count - 1 if width > 1 else None
    distinct, places = np.unique(times, return_inverse=True)
    found = odeint(
        _slopes,
        lanes.starts.T.ravel(),
        distinct,
        (*loaded(program, lanes), times, drive, WILD * accuracy.sizes),
        ml=band,
        mu=band,
        rtol=accuracy.tolerance,
        atol=np.tile(accuracy.tolerance * accuracy.floors, width),
        tcrit=distinct if drive.shape[2] else times[-1:],
        mxstep=_MOST_STEPS,
        tfirst=True,
    )
    return found[places].reshape(len(times), width, count).swapaxes(1, 2)


def integrate_stiff(program: Program, lanes: Lanes, accuracy: Accuracy) -> FloatArray:
    """Like `integrate`, for lanes that share their times. The paths are NaN from the last jump before a failure."""
    paths = np.full((len(lanes.times), *lanes.starts.shape), np.nan)
    paths[0], doses = lanes.starts, lanes.doses if len(lanes.doses) else np.zeros_like(paths)
    jumps = doses.any(axis=(1, 2)) | ~np.isclose(lanes.drive[:, 0], lanes.drive[:, 2], 1e-9, 0).all(axis=(1, 2))
    with suppress(FloatingPointError, ODEintWarning), warnings.catch_warnings():
        warnings.simplefilter("error", ODEintWarning)
        for first, last in pairwise(np.unique([0, *np.flatnonzero(jumps), len(paths) - 1])):
            part = lanes._replace(times=lanes.times[first : last + 1], drive=lanes.drive[first : last + 1])
            paths[first + 1 : last + 1] = _stretch(program, part._replace(starts=paths[first]), accuracy)[1:]
            paths[last] += doses[last]
    return paths
