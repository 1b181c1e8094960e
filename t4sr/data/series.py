"""The measured runs of a system, checked and named."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from t4sr.data.clocks import Clock, as_times
from t4sr.data.dataset import Dataset
from t4sr.data.labels import Label, coded
from t4sr.data.quantities import with_units
from t4sr.data.validation import LARGEST, as_pandas, by_name, column_names
from t4sr.expression.parse import quoted
from t4sr.runtime.arrays import BoolArray, FloatArray, IntArray
from t4sr.runtime.lazy import interpolate, pd

MAX_STATES, MAX_INPUTS, MAX_ROWS, MAX_RUNS = 12, 8, 50_000, 50
MIN_TIMES = 6  # at which each state is measured, in each run


class Variables(NamedTuple):
    """What a rate may depend on: the states, their slopes if the order is 2, the inputs, and time."""

    time: str
    states: list[str]
    inputs: list[str]
    order: int = 1
    autonomous: bool = True
    clock: Clock | None = None  # if the times were dates

    @property
    def integrated(self) -> list[str]:
        return self.states + [f"{name}_dot" for name in self.states if self.order == 2]

    @property
    def names(self) -> list[str]:
        """Of the columns of a rate's formula."""
        return self.integrated + self.inputs + ([] if self.autonomous else [self.time])

    @property
    def left_sides(self) -> list[str]:
        return [quoted(name) + "'" * self.order for name in self.states]

    def drive(self, t: FloatArray, inputs: FloatArray) -> FloatArray:
        """The columns that are not integrated."""
        return inputs if self.autonomous else np.column_stack([inputs, t])

    def elapsed(self, t: Any) -> FloatArray:
        times = _as_times(t)
        if times is not None and self.clock is None:
            raise ValueError("t holds dates or times, but the system was fitted on numbers")
        values = as_numbers(t, "t") if times is None or self.clock is None else self.clock.elapsed(times)[:, None]
        if values.shape[1] != 1 or np.isnan(values).any():
            raise ValueError("t must be one column of times, with none missing")
        return values[:, 0]


class Record(NamedTuple):
    t: FloatArray  # never falling
    y: FloatArray  # [row, state]; NaN where a cell is missing
    drive: FloatArray  # [row, column]
    weight: FloatArray  # like y; it multiplies each residual, and each state's median is 1
    positions: IntArray  # of these rows among the user's

    @classmethod
    def unmeasured(cls, t: FloatArray, drive: FloatArray) -> Record:
        return cls(t, np.empty((len(t), 0)), drive, np.empty((len(t), 0)), np.arange(len(t)))

    def drive_at(self, t: FloatArray) -> FloatArray:
        """[time, value or slope, column], by Akima's curve, which does not ring beside a step."""
        times, firsts = np.unique(self.t, return_index=True)
        if not self.drive.shape[1] or len(times) < 3:
            slope = (self.drive[-1] - self.drive[0]) / (np.ptp(times) or 1.0)
            return np.stack([self.drive[0] + np.outer(t - times[0], slope), np.tile(slope, (len(t), 1))], axis=1)
        curve, inside = interpolate.Akima1DInterpolator(times, self.drive[firsts]), t.clip(times[0], times[-1])
        return np.stack([curve(inside), curve(inside, 1)], axis=1)

    def measured(self, state: int) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The distinct times at which a state has a value, the mean at each, and the rows that it is worth."""
        known = ~np.isnan(self.y[:, state])
        (times, place), worth = np.unique(self.t[known], return_inverse=True), self.weight[known, state] ** 2
        counts: FloatArray = np.bincount(place, worth).astype(float)
        return times, np.bincount(place, worth * self.y[known, state]) / counts, counts

    def rows(self, which: slice | BoolArray) -> Record:
        return Record(self.t[which], self.y[which], self.drive[which], self.weight[which], self.positions[which])

    @property
    def fewest_times(self) -> int:
        return min(len(self.measured(state)[0]) for state in range(self.y.shape[1]))


@dataclass(frozen=True)
class Series:
    variables: Variables
    runs: list[Record]
    labels: list[Label]  # of the runs
    noise: str = "auto"  # the family that the user has named

    @classmethod
    def of(cls, table: Dataset, variables: Variables) -> Series:
        """From the rows of `as_table`."""
        groups = np.asarray(table.groups)
        whole = Record(table.inputs[:, 0], table.y, table.inputs[:, 1:], table.weight, table.positions)
        return cls(variables, [whole.rows(groups == place) for place in range(len(table.labels))], table.labels)

    def as_table(
        self, units: Mapping[str, str | None] | None = None, labels: Mapping[str, str] | None = None
    ) -> Dataset:
        """Its inputs are the time and the drive, and y has all states. Its names are those of a rate's columns."""
        t, y, drive, weight, positions = map(np.concatenate, zip(*self.runs, strict=True))
        variables, groups = self.variables, np.arange(len(self.runs)).repeat([len(run.t) for run in self.runs])
        table = Dataset(np.c_[t, drive], y, weight, [variables.time, *variables.inputs], "", positions)
        names = [*table.names, *variables.states]
        table = replace(
            table, names=names[:-1], target=names[-1], clocks={0: variables.clock} if variables.clock else {}
        )
        named: dict[str, Any] = {"names": variables.names, "target": ", ".join(variables.states), "group_name": "run"}
        return replace(with_units(table, units, labels), **named, clocks={}, groups=groups, labels=self.labels)

    def without(self, cells: BoolArray) -> Series:
        """A run that would be left too short keeps all of its cells."""
        parts = np.split(np.where(cells, np.nan, self.y), np.cumsum([len(run.t) for run in self.runs])[:-1])
        pairs = [(run._replace(y=y), run) for run, y in zip(self.runs, parts, strict=True)]
        return replace(self, runs=[new if new.fewest_times >= MIN_TIMES else old for new, old in pairs])

    @cached_property
    def weight(self) -> FloatArray:
        return np.vstack([run.weight for run in self.runs])

    @cached_property
    def y(self) -> FloatArray:
        return np.vstack([run.y for run in self.runs])

    @cached_property
    def std(self) -> FloatArray:
        return np.nanstd(self.y, axis=0)

    def excerpt(self, most: int, strides: list[int]) -> Series:
        """About so many rows of some runs: at most every `stride`th of each, from its start."""
        if len(self.y) <= most:
            return self
        places = np.unique(np.linspace(0, len(self.runs) - 1, most // 30).round()).astype(int)
        share, runs = most // len(places), []
        for place in places:
            run = self.runs[place]
            stride = min(strides[place], -(-len(run.t) // share))
            tries = [run.rows(slice(0, stride * share, stride)), run.rows(slice(0, share)), run]
            runs.append(next(own for own in tries if own.fewest_times >= MIN_TIMES))
        return replace(self, runs=runs, labels=[self.labels[place] for place in places])


def _as_times(t: Any) -> pd.Series | None:
    column = t.iloc[:, 0] if isinstance(t, pd.DataFrame) and t.shape[1] == 1 else t
    return as_times(pd.Series(column)) if np.ndim(column) == 1 else None


def as_numbers(values: Any, what: str) -> FloatArray:
    """[row, column], with NaN for gaps and masked cells."""
    try:
        frame = pd.DataFrame(as_pandas(values))
        if any(dtype.kind in "mMc" for dtype in frame.dtypes):
            raise TypeError
        array = frame.astype("Float64").to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError):
        raise ValueError(f"{what} must be a column or a table of real numbers") from None
    if (is_huge := np.abs(array) > LARGEST).any():
        row = np.argwhere(is_huge)[0, 0]
        raise ValueError(f"{what} holds infinity or a value beyond {LARGEST:g}, first in row {row} (counted from 0)")
    return array


def _names(values: Any, count: int, letter: str) -> list[str]:
    name = None if hasattr(values, "columns") else getattr(values, "name", None)
    own = [name] if name and isinstance(name, str) else column_names(values)
    return own or [f"{letter}{j + 1}" for j in range(count)]


def filled(t: FloatArray, inputs: FloatArray, names: list[str]) -> FloatArray:
    """Gaps in the inputs are bridged by straight lines."""
    inputs = inputs.copy()
    for name, column in zip(names, inputs.T, strict=True):
        if (gaps := np.isnan(column)).all():
            raise ValueError(f"the input {name!r} has no value in a whole run")
        column[gaps] = np.interp(t[gaps], t[~gaps], column[~gaps])
    return inputs


def _check_sizes(variables: Variables, lengths: dict[str, int]) -> None:
    if len(set(lengths.values())) > 1:
        raise ValueError(f"the lengths differ: {', '.join(f'{name} has {n} rows' for name, n in lengths.items())}")
    if not 1 <= len(variables.states) <= MAX_STATES:
        raise ValueError(f"there are {len(variables.states)} states, and the limits are 1 and {MAX_STATES}")
    if lengths["t"] > MAX_ROWS or len(variables.inputs) > MAX_INPUTS:
        raise ValueError(f"the limits for a time series are {MAX_ROWS:,} rows and {MAX_INPUTS} inputs")
    if repeated := [name for name in variables.names if variables.names.count(name) > 1]:
        raise ValueError(f"two columns are named {repeated[0]!r}")


def _weights(sample_weight: Any, y: FloatArray, states: list[str]) -> FloatArray:
    """For each cell, what its residual is multiplied by."""
    if sample_weight is None:
        return np.ones_like(y)
    weight = as_numbers(by_name(sample_weight, states, {}), "sample_weight")
    if (
        weight.shape not in (y.shape, (len(y), 1))
        or not ((weight >= 0) | np.isnan(y)).all()
        or not (weight > 0).any(0).all()
    ):
        raise ValueError(f"sample_weight must hold a weight of 0 or more for each of the {len(y)} rows, or each cell")
    return np.nan_to_num(np.sqrt(weight / np.nanmedian(np.where(weight > 0, weight, np.nan), axis=0))) * np.ones_like(y)


def time_series(
    t: Any, states: Any, runs: Any, inputs: Any, order: int, autonomous: bool, sample_weight: Any = None
) -> Series:
    if order not in (1, 2):
        raise ValueError(f"order must be 1 or 2, not {order!r}")
    y, dates = as_numbers(states, "states"), _as_times(t)
    u = np.empty((len(y), 0)) if inputs is None else as_numbers(inputs, "inputs")
    name, clock = _names(t, 0, "")[:1] or ["t"], None if dates is None or dates.isna().any() else Clock.for_times(dates)
    if dates is not None and clock is None:
        raise ValueError(f"t lacks a time, first in row {dates.isna().argmax()} (counted from 0)")
    names = _names(states, y.shape[1], "x"), _names(inputs, u.shape[1], "u")
    variables = Variables(name[0], *names, int(order), bool(autonomous), clock)
    times = variables.elapsed(t)
    _check_sizes(variables, {"t": len(times), "states": len(y)} | ({"inputs": len(u)} if u.size else {}))
    places, labels = (np.zeros(len(y), int), [0]) if runs is None else coded(runs, len(y), np.arange(len(y)))
    if len(labels) > MAX_RUNS:
        raise ValueError(f"there are {len(labels)} runs, and the limit is {MAX_RUNS}")
    weight, found = _weights(sample_weight, y, variables.states), []
    y, weight = np.where(weight > 0, y, np.nan), np.where((weight > 0) & ~np.isnan(y), weight, 1.0)
    for place, label in enumerate(labels):
        rows, where = np.flatnonzero(places == place), "" if runs is None else f" in the run {label}"
        if len(falls := rows[1:][np.diff(times[rows]) < 0]):
            raise ValueError(
                f"time goes backwards{where} at row {falls[0]} (counted from 0); sort the rows, or label the runs"
            )
        run = Record(times[rows], y[rows], u[rows], weight[rows], rows)
        for j, state in enumerate(variables.states):
            if (count := len(run.measured(j)[0])) < MIN_TIMES:
                raise ValueError(f"too few rows: {state} has {count} times{where}, where {MIN_TIMES} are needed")
        found.append(run._replace(drive=variables.drive(run.t, filled(run.t, run.drive, variables.inputs))))
    series = Series(variables, found, list(labels))
    for state, values in zip(variables.states, series.y.T, strict=True):
        if np.nanmin(values) == np.nanmax(values):
            raise ValueError(f"the state {state!r} never changes; leave it out")
    return series
