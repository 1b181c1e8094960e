"""Runs a fitted system on from a start, with the doubt that its constants and that start bring."""

from collections.abc import Iterator

import numpy as np

from t4sr.data.series import Record
from t4sr.inference.posterior import Posterior
from t4sr.ode.integrator import Lanes, integrate
from t4sr.runtime.arrays import FloatArray

_NUDGE = 1e-7


def simulated(
    system: Posterior,
    t: FloatArray,
    drive: FloatArray,
    start: FloatArray,
    factor: FloatArray | None = None,
    most_steps: int = 300_000,
    tolerance: float = 1e-9,
) -> tuple[FloatArray, FloatArray]:
    """The variables [time, variable], and their standard deviations by a `factor` of the constants and the start."""
    assert system.flow
    values, count = system.model.values, len(system.factor)
    moves = np.empty((count + len(start), 0)) if factor is None else factor
    sizes = np.r_[np.abs(values), system.flow.sizes][:, None] + 1e-300
    shares = _NUDGE / (np.abs(moves) / sizes).max(axis=0, initial=1e-200)
    own = np.r_[values, start][:, None] + np.c_[np.zeros(len(moves)), moves * shares]
    times, drive = (a[..., None].repeat(own.shape[1], axis=-1) for a in (t, drive))
    lanes, typical = Lanes(times, drive, own[count:], own[:count]), 0.1 * system.flow.sizes + 1e-6 * np.abs(start)
    paths = integrate(system.model, len(system.flow.titles), lanes, typical, tolerance, most_steps + 4 * len(t))[0]
    return paths[..., 0], np.hypot.reduce((paths[..., 1:] - paths[..., :1]) / shares, axis=-1, initial=0.0)


def fitted_pieces(
    system: Posterior, run: Record, place: int, points: int, with_std: bool, past: float = 0.0
) -> Iterator[tuple[FloatArray, FloatArray, FloatArray]]:
    """Of each piece of a run: times, and what `simulated` gives. The last goes on for a further share of the run."""
    flow = system.flow
    assert flow
    own = np.flatnonzero(flow.runs == place)
    edges = np.append(flow.times[own], run.t[-1] + past * np.ptp(run.t))
    for piece, first, last in zip(own, edges, edges[1:], strict=False):
        t = np.linspace(first, last, max(points // len(own), 60))
        yield (
            t,
            *simulated(
                system.of_group(place),
                t,
                run.drive_at(t),
                flow.starts[piece],
                flow.factors[piece] if with_std else None,
            ),
        )
