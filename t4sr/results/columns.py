"""What a law knows of the table that it was fitted to."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from t4sr.arrays import BoolArray, FloatArray, IntArray
from t4sr.fitting.clocks import Clock
from t4sr.fitting.dataset import Dataset, typical_size
from t4sr.fitting.labels import UNSEEN, Label, places, places_by_row
from t4sr.validation import inputs_to_predict
from t4sr.wording import shortened

_SLACK = 0.05  # of a range: this far past its end still counts as measured


@dataclass(frozen=True)
class Columns:
    names: list[str]
    ranges: FloatArray  # [column, 2]; infinite where they are not known
    level: float = 0.0  # a typical size of y
    clocks: dict[int, Clock] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    labels: list[Label] = field(default_factory=list)  # of the groups
    group_name: str = "group"

    @classmethod
    def of(cls, data: Dataset) -> "Columns":
        ranges = np.column_stack([data.inputs.min(axis=0), data.inputs.max(axis=0)])
        return cls(data.names, ranges, typical_size(data.y), data.clocks, data.units, data.labels, data.group_name)

    def read(self, X: Any) -> FloatArray:
        return inputs_to_predict(X, self.names, self.clocks, self.units)

    def read_groups(self, groups: Any, rows: int) -> IntArray | None:
        if groups is not None and not self.labels:
            raise ValueError("groups were given, but the fit had none")
        return places_by_row(groups, rows, self.labels) if self.labels else None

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
            "units": self.units,
            "groups": self.labels,
            "group_column": self.group_name,
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Columns":
        names = [str(name) for name in saved["columns"]]
        ranges = np.array(saved.get("ranges", [[None, None]] * len(names)), float).reshape(len(names), 2)
        clocks = {names.index(name): Clock(**clock) for name, clock in saved.get("times", {}).items()}
        ranges = np.where(np.isnan(ranges), (-np.inf, np.inf), ranges)
        groups = list(saved.get("groups", [])), str(saved.get("group_column", "group"))
        return cls(names, ranges, float(saved.get("level", 0.0)), clocks, dict(saved.get("units", {})), *groups)
