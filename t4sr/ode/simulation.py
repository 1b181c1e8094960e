"""Runs a fitted system on from a start, with the doubt that its constants and that start bring."""

from collections.abc import Iterator

import numpy as np

from t4sr.data.series import Record
from t4sr.inference.posterior import Posterior
from t4sr.ode.equations import Course, Equations
from t4sr.ode.integrator import Accuracy
from t4sr.runtime.arrays import FloatArray

_NUDGE = 1e-7


def simulated(
    system: Posterior,
    run: Record,
    first: float,
    t: FloatArray,
    start: FloatArray,
    factor: FloatArray | None = None,
    is_rough: bool = False,
) -> tuple[FloatArray, FloatArray]:
    """[time, variable or output] from `start` at `first`, under the inputs and doses of `run`; and their standard
    deviations by a `factor` of the constants and the start."""
    assert system.flow
    values, count, flow = system.model.values, len(system.factor), system.flow
    moves = np.empty((count + len(start), 0)) if factor is None else factor
    sizes = np.r_[np.abs(values), flow.sizes][:, None] + 1e-300
    shares = _NUDGE / (np.abs(moves) / sizes).max(axis=0, initial=1e-200)
    own = np.r_[values, start][:, None] + np.c_[np.zeros(len(moves)), moves * shares]
    course, typical = Course.of(run, first, t, len(start)), 0.1 * flow.sizes + 1e-6 * np.abs(start)
    tolerance, most_steps = (1e-5, 600) if is_rough else (1e-9, 300_000)
    accuracy = Accuracy(typical, typical, tolerance, most_steps + 4 * len(course.times))
    lanes = course.lanes(own[count:], own[:count][system.model.free])
    paths = Equations(system.model, flow.layout, not is_rough, not is_rough).solve(lanes, accuracy)[0][course.places]
    return paths[..., 0], np.hypot.reduce((paths[..., 1:] - paths[..., :1]) / shares, axis=-1, initial=0.0)


def fitted_pieces(
    system: Posterior, run: Record, place: int, points: int, with_std: bool, past: float = 0.0
) -> Iterator[tuple[FloatArray, FloatArray, FloatArray]]:
    """Of each piece of a run: times, the measured ones among them, and what `simulated` gives.

    The last goes on for a further share of the run.
    """
    flow = system.flow
    assert flow
    own = np.flatnonzero(flow.runs == place)
    edges = np.append(flow.times[own], run.t[-1] + past * np.ptp(run.t))
    for piece, first, last in zip(own, edges, edges[1:], strict=False):
        t, factor = np.linspace(first, last, max(points // len(own), 60)), flow.factors[piece] if with_std else None
        t = np.union1d(t, run.t[(first <= run.t) & (run.t <= last)])
        dosed = run._replace(doses=flow.doses_of(place))
        yield t, *simulated(system.of_group(place), dosed, first, t, flow.starts[piece], factor)
