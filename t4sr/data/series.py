"""The measured runs of a system, checked and named."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from t4sr.data.clocks import Clock, as_times
from t4sr.data.dataset import Dataset
from t4sr.data.inputs import Between, between_rows, filled, ways_between
from t4sr.data.labels import Label, coded
from t4sr.data.quantities import with_units
from t4sr.data.validation import LARGEST, as_pandas, by_name, column_names
from t4sr.runtime.arrays import BoolArray, FloatArray, IntArray
from t4sr.runtime.lazy import pd

MAX_STATES, MAX_INPUTS, MAX_ROWS, MAX_RUNS = 12, 8, 50_000, 1000
_MOST_PADDED_ROWS = 500_000  # runs are integrated side by side, each as far as the longest
MIN_TIMES = 6  # at which each state is measured in each run, for a smooth path through them
NO_DOSES = np.empty((0, 4))


class Variables(NamedTuple):
    """The columns of a time series. A rate may depend on the states, their slopes in order 2, the inputs, and time."""

    time: str
    states: list[str]
    inputs: list[str]
    order: int = 1
    autonomous: bool = True
    clock: Clock | None = None  # if the times were dates
    between: tuple[str, ...] = ()  # for each input, a key of `inputs.WAYS`

    @property
    def integrated(self) -> list[str]:
        return self.states + [f"{name}_dot" for name in self.states if self.order == 2]

    @property
    def driving(self) -> list[str]:
        return self.inputs + ([] if self.autonomous else [self.time])

    @property
    def names(self) -> list[str]:
        """Of the columns of a rate's formula, if the measured states are all that there are."""
        return self.integrated + self.driving

    @property
    def ways(self) -> tuple[str, ...]:
        return self.between + ("time",) * (not self.autonomous)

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
    ways: tuple[str, ...]  # of each column of the drive between the rows
    doses: FloatArray = NO_DOSES  # [dose, 4]: time, variable, amount, and whether a reading at that time includes it

    @classmethod
    def unmeasured(cls, variables: Variables, t: FloatArray, inputs: FloatArray, doses: FloatArray) -> Record:
        nothing = np.empty((len(t), 0))
        return cls(t, nothing, variables.drive(t, inputs), nothing, np.arange(len(t)), variables.ways, doses)

    def drive_at(self, t: FloatArray) -> FloatArray:
        """[time, 4, column], as `between_rows` has them."""
        found = np.empty((len(t), 4, len(self.ways)))
        for j, way in enumerate(self.ways):
            if way == "time":
                found[:, ::2, j], found[:, 1::2, j] = t[:, None], 1.0
            else:
                found[..., j] = between_rows(self.t, self.drive[:, j], way, t)
        return found

    def measured(self, state: int) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The distinct times at which a state has a value, the mean at each, and the rows that it is worth."""
        known = ~np.isnan(self.y[:, state])
        (times, place), worth = np.unique(self.t[known], return_inverse=True), self.weight[known, state] ** 2
        counts: FloatArray = np.bincount(place, worth).astype(float)
        return times, np.bincount(place, worth * self.y[known, state]) / counts, counts

    def rows(self, which: slice | BoolArray) -> Record:
        parts: dict[str, Any] = {name: part[which] for name, part in zip(self._fields, self[:5], strict=False)}
        return self._replace(**parts)

    def thinned(self, stride: int) -> Record:
        """It keeps the rows at which an input jumps."""
        is_kept, is_held = np.arange(len(self.t)) % stride == 0, np.array(self.ways, str) == "held"
        changes = np.diff(self.drive, axis=0) != 0
        at_one_time = changes.any(axis=1) & (np.diff(self.t) == 0)
        is_kept[1:] |= changes[:, is_held].any(axis=1) | at_one_time
        is_kept[:-1] |= at_one_time
        return self.rows(is_kept)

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
        whole = Record(table.inputs[:, 0], table.y, table.inputs[:, 1:], table.weight, table.positions, variables.ways)
        return cls(variables, [whole.rows(groups == place) for place in range(len(table.labels))], table.labels)

    def as_table(
        self, units: Mapping[str, str | None] | None = None, labels: Mapping[str, str] | None = None
    ) -> Dataset:
        """Its inputs are the time and the drive, and y has all states. Its names are those of a rate's columns."""
        t, y, drive, weight, positions = map(np.concatenate, zip(*(run[:5] for run in self.runs), strict=True))
        variables, groups = self.variables, np.arange(len(self.runs)).repeat([len(run.t) for run in self.runs])
        table = Dataset(np.c_[t, drive], y, weight, [variables.time, *variables.inputs], "", positions)
        names = [*table.names, *variables.states]
        table = replace(
            table, names=names[:-1], target=names[-1], clocks={0: variables.clock} if variables.clock else {}
        )
        named: dict[str, Any] = {"names": variables.names, "target": ", ".join(variables.states), "group_name": "run"}
        return replace(with_units(table, units, labels), **named, clocks={}, groups=groups, labels=self.labels)

    def with_time(self) -> Series:
        """As a column that the rates may depend on."""
        if not self.variables.autonomous:
            return self
        variables = self.variables._replace(autonomous=False)
        runs = [run._replace(drive=variables.drive(run.t, run.drive), ways=variables.ways) for run in self.runs]
        return replace(self, variables=variables, runs=runs)

    def with_doses(self, by_run: list[FloatArray]) -> Series:
        return replace(self, runs=[run._replace(doses=own) for run, own in zip(self.runs, by_run, strict=True)])

    @property
    def has_doses(self) -> bool:
        return any(len(run.doses) for run in self.runs)

    @cached_property
    def can_be_smoothed(self) -> bool:
        return not self.has_doses and all(run.fewest_times >= MIN_TIMES for run in self.runs)

    def require_enough_to_search(self) -> None:
        for run, label in zip(self.runs, self.labels, strict=True):
            for j, state in enumerate(self.variables.states):
                if (count := len(run.measured(j)[0])) < MIN_TIMES:
                    where = f" in the run {label}" * (len(self.runs) > 1)
                    raise ValueError(f"too few rows: {state} has {count} times{where}, where {MIN_TIMES} are needed")

    @cached_property
    def is_amount(self) -> BoolArray:
        """For each state, whether it never falls under 0 by more than a blank might."""
        return np.nanmin(self.y, axis=0) > -0.05 * np.nanmax(self.y, axis=0)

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
            tries = [run.thinned(stride).rows(slice(0, share)), run.rows(slice(0, share)), run]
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
    t: Any,
    states: Any,
    runs: Any,
    inputs: Any,
    order: int,
    autonomous: bool,
    sample_weight: Any = None,
    between: Between = None,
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
    places, labels = (np.zeros(len(y), int), [0]) if runs is None else coded(runs, len(y), np.arange(len(y)), True)
    if len(labels) > MAX_RUNS or len(labels) * np.bincount(places).max() > _MOST_PADDED_ROWS:
        raise ValueError(
            f"there are {len(labels)} runs; the limits are {MAX_RUNS}, and {_MOST_PADDED_ROWS:,} for their number "
            "times the rows of the longest"
        )
    by_run = [np.flatnonzero(places == place) for place in range(len(labels))]
    variables = variables._replace(between=ways_between(variables.inputs, [(times[r], u[r]) for r in by_run], between))
    weight, found = _weights(sample_weight, y, variables.states), []
    y, weight = np.where(weight > 0, y, np.nan), np.where((weight > 0) & ~np.isnan(y), weight, 1.0)
    for rows, label in zip(by_run, labels, strict=True):
        where = "" if runs is None else f" in the run {label}"
        if len(falls := rows[1:][np.diff(times[rows]) < 0]):
            raise ValueError(
                f"time goes backwards{where} at row {falls[0]} (counted from 0); sort the rows, or label the runs"
            )
        drive = variables.drive(times[rows], filled(times[rows], u[rows], variables.between))
        found.append(Record(times[rows], y[rows], drive, weight[rows], rows, variables.ways))
    series = Series(variables, found, list(labels))
    for state, values in zip(variables.states, series.y.T, strict=True):
        if len(np.unique(values[~np.isnan(values)])) < 2:
            raise ValueError(f"the state {state!r} never changes; leave it out")
    return series
