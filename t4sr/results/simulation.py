"""Reads the times, the start and the inputs that a user gives for a simulation, and runs it."""

from typing import Any

import numpy as np
import pandas as pd

from t4sr.data.labels import UNSEEN
from t4sr.data.series import Record, as_numbers, filled
from t4sr.data.validation import by_name
from t4sr.inference.posterior import Posterior
from t4sr.ode.simulation import simulated
from t4sr.results.columns import Columns
from t4sr.runtime.arrays import FloatArray


def _read_inputs(names: list[str], units: dict[str, str], t: FloatArray, inputs: Any) -> FloatArray:
    if inputs is None and not names:
        return np.empty((len(t), 0))
    if not names:
        raise ValueError("inputs were given, but the system has none")
    inputs = by_name(inputs, names, units)
    if inputs is None or (values := as_numbers(inputs, "inputs")).shape != (len(t), len(names)):
        raise ValueError(f"give inputs: a value of {', '.join(names)} at each of the {len(t)} times")
    return filled(t, values, names)


def _read_start(names: list[str], units: dict[str, str], start: Any) -> FloatArray:
    try:
        start = by_name(pd.DataFrame([dict(start)]) if isinstance(start, dict | pd.Series) else start, names, units)
    except ValueError as error:
        raise ValueError(f"start needs a value for each of {', '.join(names)}: {error}") from None
    values = as_numbers(np.ravel(start), "start")[:, 0]
    if len(values) != len(names) or np.isnan(values).any():
        raise ValueError(f"start needs a value for each of {', '.join(names)}")
    return values


def simulate(
    system: Posterior, columns: Columns, t: Any, start: Any, with_std: bool, inputs: Any, group: Any
) -> tuple[FloatArray, FloatArray]:
    """The states [time, state], and the standard deviation of a new measurement if that is wanted."""
    variables, flow = columns.variables, system.flow
    if not (variables and flow):
        raise ValueError("simulate is for systems of differential equations; a formula has predict")
    times, added = variables.elapsed(t), 0
    if not len(times) or (np.diff(times) < 0).any():
        raise ValueError("t must hold at least one time, and never go backwards")
    driven = _read_inputs(variables.inputs, columns.units, times, inputs)
    run = columns.place_of(group) if group is not None else 0 if start is None else UNSEEN
    system = system.of_group(run)
    if start is None:
        first, start, factor = (part[flow.first_piece(run)] for part in (flow.times, flow.starts, flow.factors))
        if added := int(times[0] != first):
            if times[0] < first or variables.inputs:
                raise ValueError(f"give a start, or begin at the first measured time, {first:g}")
            times, driven = np.append(first, times), np.empty((len(times) + 1, 0))
    else:
        start = _read_start(variables.integrated, columns.units, start)
        factor = np.pad(system.factor, ((0, len(start)), (0, 0)))
    drive = Record.unmeasured(times, variables.drive(times, driven)).drive_at(times)
    with np.errstate(all="ignore"):
        paths, doubt = (
            a[added:, : len(flow.titles)] for a in simulated(system, times, drive, start, factor if with_std else None)
        )
    return paths, np.hypot(doubt, system.noise.std(paths))
