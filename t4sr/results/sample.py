"""The rows that a result keeps, as the plain values of its format."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from t4sr.data.dataset import BY_ROW, Dataset
from t4sr.runtime.arrays import BoolArray, IntArray
from t4sr.runtime.typed_json import fields_from_json

_STATED = {"sigma": float | int | None, "absolute_sigma": bool, "noise": str | None}
_ROWS_SHOWN, _GROUPS_SHOWN = 500, 20


def rows_to_show(data: Dataset, order: IntArray) -> IntArray:
    """The first in this order: of a few groups, if there are many."""
    if data.groups is not None and len(present := np.unique(data.groups)) > _GROUPS_SHOWN:
        order = order[
            np.isin(data.groups[order], present[np.linspace(0, len(present) - 1, _GROUPS_SHOWN).round().astype(int)])
        ]
    return np.sort(order[:_ROWS_SHOWN])


class Sample(NamedTuple):
    rows: Dataset
    far: BoolArray  # the outliers among them
    is_whole: bool  # they are all that the fit had

    def to_json(self) -> dict[str, Any]:
        parts = {name: part.tolist() for name in BY_ROW if (part := getattr(self.rows, name)) is not None}
        stated = {name: getattr(self.rows, name) for name in _STATED}
        return parts | stated | {"outliers": np.flatnonzero(self.far).tolist(), "is_whole": self.is_whole}

    @classmethod
    def from_json(cls, saved: dict[str, Any], named: dict[str, Any], width: int, of_y: tuple[int, ...]) -> "Sample":
        """`named` holds the names and labels that the rows get."""
        count = len(saved["y"])
        shapes = {"inputs": (width,), "y": of_y, "weight": of_y, "trials": (), "input_sd": (width,)}
        parts: dict[str, Any] = {
            name: np.array(saved[name], float).reshape(count, *shapes[name]) for name in shapes.keys() & saved
        }
        parts |= {
            name: np.array(saved[name], np.int64).reshape(count) for name in {"positions", "censored"} & saved.keys()
        }
        if named["labels"]:
            parts["groups"] = np.arange(len(named["labels"]))[saved["groups"]].reshape(count)
        rows = replace(Dataset.of(parts["inputs"], parts["y"]), **parts, **named, **fields_from_json(saved, _STATED))
        return cls(rows, np.isin(np.arange(count), saved["outliers"]), bool(saved["is_whole"]))
