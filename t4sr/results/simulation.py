"""Reads the times, the start and the inputs that a user gives for a simulation, and runs it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from t4sr.data.doses import doses_by_run
from t4sr.data.inputs import filled
from t4sr.data.labels import UNSEEN
from t4sr.data.series import NO_DOSES, Record, Variables, as_numbers
from t4sr.data.validation import by_name
from t4sr.inference.posterior import Flow, Posterior
from t4sr.ode.simulation import simulated
from t4sr.results.columns import Columns
from t4sr.runtime.arrays import FloatArray


def _read_inputs(variables: Variables, units: dict[str, str], t: FloatArray, inputs: Any) -> FloatArray:
    if inputs is None and not variables.inputs:
        return np.empty((len(t), 0))
    if not (names := variables.inputs):
        raise ValueError("inputs were given, but the system has none")
    inputs = by_name(inputs, names, units)
    if (
        inputs is None
        or (values := as_numbers(inputs, "inputs")).shape != (len(t), len(names))
        or np.isnan(values).all(0).any()
    ):
        raise ValueError(f"give inputs: a value of {', '.join(names)} at each of the {len(t)} times")
    return filled(t, values, variables.between)


def _read_start(flow: Flow, units: dict[str, str], start: Any) -> FloatArray:
    """A variable that is unmeasured, or whose start is stated, keeps that of the first run unless it is given."""
    layout, found = flow.layout, flow.starts[0].copy()
    names, is_named = layout.integrated, isinstance(start, dict | pd.Series)
    needed = [name for name in names if name in layout.variables.integrated]
    if is_named:
        names = [name for name in names if name in start or name in needed and name not in layout.started]
    elif np.size(start) != len(names) and not isinstance(start, pd.DataFrame):
        names = needed
    try:
        start = by_name(pd.DataFrame([dict(start)]) if is_named else start, names, units)
    except ValueError as error:
        raise ValueError(f"start needs a value for each of {', '.join(names)}: {error}") from None
    values = as_numbers(np.ravel(start), "start")[:, 0]
    if len(values) != len(names) or np.isnan(values).any() or not names:
        raise ValueError(f"start needs a value for each of {', '.join(names or layout.integrated)}")
    found[layout.places(names)] = values
    return found


class Request(NamedTuple):
    """The arguments of `Law.simulate`."""

    t: Any
    start: Any
    inputs: Any
    group: Any
    doses: Any
    columns: Sequence[str] | None


def simulate(system: Posterior, columns: Columns, asked: Request, with_std: bool) -> tuple[FloatArray, FloatArray]:
    """The paths [time, column], and the standard deviation of a new measurement if that is wanted."""
    if not (flow := system.flow):
        raise ValueError("simulate is for systems of differential equations; a formula has predict")
    layout, variables = flow.layout, flow.layout.variables
    times, places = (
        variables.elapsed(asked.t),
        layout.places([asked.columns] if isinstance(asked.columns, str) else list(asked.columns or variables.states)),
    )
    if not len(times) or (np.diff(times) < 0).any():
        raise ValueError("t must hold at least one time, and never go backwards")
    driven = _read_inputs(variables, columns.units, times, asked.inputs)
    run = columns.place_of(asked.group) if asked.group is not None else 0 if asked.start is None else UNSEEN
    system, doses = system.of_group(run), flow.doses_of(run) if asked.start is None else NO_DOSES
    if asked.doses is not None:
        doses = doses_by_run(asked.doses, variables, layout.integrated, columns.labels, columns.units)[max(run, 0)] + [
            0,
            0,
            0,
            1,
        ]
    if asked.start is None:
        first, start, factor = (part[flow.first_piece(run)] for part in (flow.times, flow.starts, flow.factors))
        if times[0] < first or (variables.inputs and times[0] > first and not layout.started):
            raise ValueError(f"give a start, or begin at the first measured time, {first:g}")
    else:
        first, start = times[0], _read_start(flow, columns.units, asked.start)
        factor = np.pad(system.factor, ((0, len(start)), (0, 0)))
    if (doses[:, 0] < first).any():
        raise ValueError(f"a dose comes before the start, which is at {first:g}")
    with np.errstate(all="ignore"):
        record = Record.unmeasured(variables, times, driven, doses)
        paths, doubt = simulated(system, record, first, times, start, factor if with_std else None)
    measured = layout.places(variables.states)
    doubt[:, measured] = np.hypot(doubt[:, measured], system.noise.std(paths[:, measured]))
    return paths[:, places], doubt[:, places]
