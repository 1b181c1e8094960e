"""What a law knows of the table that it was fitted to."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from t4sr.data.clocks import Clock
from t4sr.data.dataset import Dataset, typical_size
from t4sr.data.inputs import WAYS
from t4sr.data.labels import UNSEEN, Label, places, places_by_row
from t4sr.data.series import Variables
from t4sr.data.validation import as_pandas, column_names, inputs_to_predict, is_table
from t4sr.results.sample import Sample
from t4sr.runtime.arrays import BoolArray, FloatArray, IntArray
from t4sr.runtime.files import PathLike
from t4sr.runtime.typed_json import fields_from_json
from t4sr.runtime.wording import shortened
from t4sr.tables.names import meant

_SLACK = 0.05  # of a range: this far past its end still counts as measured
_PLAIN = {"columns": list[str], "column_units": dict[str, str], "groups": list[Label], "group_column": str}
_VARIABLES = {"time": str, "states": list[str], "inputs": list[str], "order": int, "autonomous": bool}


@dataclass(frozen=True)
class Columns:
    names: list[str]
    ranges: FloatArray  # [column, 2]; infinite where they are not known
    level: float = 0.0  # a typical size of y
    clocks: dict[int, Clock] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)  # to which new rows are converted
    labels: list[Label] = field(default_factory=list)  # of the groups
    group_name: str = "group"
    variables: Variables | None = None  # of a time series, whose runs are the groups
    sample: Sample | None = None  # for plots, and for profile limits

    @cached_property
    def fitted_rows(self) -> Dataset | None:
        """Of a table, if it keeps them all."""
        sample = self.sample
        return sample.rows.rows(~sample.far) if sample and sample.is_whole and not self.variables else None

    @classmethod
    def of(cls, data: Dataset) -> "Columns":
        ranges = np.column_stack([data.inputs.min(axis=0), data.inputs.max(axis=0)])
        return cls(data.names, ranges, typical_size(data.y), data.clocks, data.units, data.labels, data.group_name)

    def read_file(self, path: PathLike, group: str | None = None, **written: Any) -> tuple[Any, Any]:
        """Its inputs as a frame, and its labels: those in the column `group` or the fit's, or else its own name."""
        from t4sr.tables.sheet import Writing
        from t4sr.tables.table import read_inputs

        column, name = group or (self.group_name if self.labels else None), Path(path).name
        times = [self.names[j] for j in self.clocks]
        frame = read_inputs(path, self.names, Writing(**written), times=times, units=self.units, group=column)
        if group and group not in frame:
            raise ValueError(f"unknown group column {group!r} in {path}")
        return frame, frame.get(column, name if name in self.labels else None)

    def read(self, X: Any, groups: Any) -> tuple[FloatArray, IntArray | None]:
        """The inputs, with NaN for a file's gaps, and each row's group: as given, or else as `X` itself has it."""
        if groups is not None and not self.labels:
            raise ValueError("groups were given, but the fit had none")
        if isinstance(X, str | os.PathLike):
            frame, own = self.read_file(X)
            parts = [
                self.clocks[j].elapsed(frame[n]) if j in self.clocks else frame[n] for j, n in enumerate(self.names)
            ]
            inputs, dated = np.column_stack(parts), set(self.clocks)
        else:
            inputs, dated = inputs_to_predict(X, self.names, self.clocks, self.units)
            column = self.labels and meant(self.group_name, column_names(X) or ())
            own = X.groups if is_table(X) else as_pandas(X)[column] if column else None
        if not self.labels:
            return inputs, None
        found = places_by_row(own if groups is None else groups, len(inputs), self.labels)
        for j, clock in self.clocks.items():
            if clock.starts and j in dated:
                inputs = np.where(
                    np.arange(len(self.names)) == j, clock.since_starts(inputs[:, j], found)[:, None], inputs
                )
        return inputs, found

    def place_of(self, label: Any) -> int:
        if (place := int(places([label], self.labels)[0])) == UNSEEN:
            raise ValueError(f"there is no group {label!r}; the groups are {shortened(self.labels) or 'none'}")
        return place

    def outside(self, column: int, values: FloatArray) -> BoolArray:
        low, high = self.ranges[column]
        below, above = (min(_SLACK * (high - low), abs(end) / 2 if low * high > 0 else np.inf) for end in (low, high))
        return (values < low - below) | (values > high + above)

    def to_json(self) -> dict[str, Any]:
        clocks = {self.names[j]: clock._asdict() for j, clock in self.clocks.items()}
        return {
            "columns": self.names,
            "ranges": self.ranges.tolist(),
            "level": self.level,
            "times": clocks,
            "column_units": self.units,
            "groups": self.labels,
            "group_column": self.group_name,
            "variables": (own := self.variables) and own._asdict() | {"clock": own.clock and own.clock._asdict()},
            "sample": self.sample and self.sample.to_json(),
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Columns":
        names, units, labels, group_name = fields_from_json(saved, _PLAIN).values()
        ranges = np.array(saved["ranges"], float).reshape(len(names), 2)
        clocks = {names.index(name): Clock(**clock) for name, clock in saved["times"].items()}
        if variables := saved["variables"]:
            variables = Variables(
                **fields_from_json(variables, _VARIABLES),
                clock=variables["clock"] and Clock(**variables["clock"]),
                between=tuple(way for way in variables["between"] if way in WAYS),
            )
            if len(variables.between) != len(variables.inputs):
                raise ValueError("its inputs are damaged")
            if variables.order not in (1, 2) or not variables.states or variables.names != names:
                raise ValueError("its order or its states are damaged")
        ranges = np.where(np.isnan(ranges), (-np.inf, np.inf), ranges)
        width, of_y = len(names), (len(variables.states),) if variables else ()
        width += 1 - len(variables.integrated) if variables else 0
        named = {"names": names, "target": str(saved.get("target", "y")), "labels": labels}
        sample = Sample.from_json(saved["sample"], named, width, of_y) if "front" in saved or saved["sample"] else None
        return cls(names, ranges, float(saved["level"]), clocks, units, labels, group_name, variables or None, sample)
