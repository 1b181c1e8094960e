"""Checks the arrays and frames that users pass, and finds their columns' names."""

import os
from typing import Any

import numpy as np
import pandas as pd

from t4sr.arrays import FloatArray
from t4sr.fitting.dataset import Dataset

MIN_ROWS, MAX_ROWS, MAX_INPUTS = 3, 5_000_000, 200
LARGEST = 1e150  # squares of larger values overflow


def column_names(X: Any) -> list[str] | None:
    named = isinstance(X, pd.DataFrame) and any(isinstance(name, str) for name in X.columns)
    return [str(name) for name in X.columns] if named else None


def _numbers(values: Any, name: str, ensure_2d: bool = True) -> FloatArray:
    if isinstance(values, pd.DataFrame):
        for column, kind in values.dtypes.items():
            if kind.kind in "mM" or not (kind.kind in "biuf" or pd.api.types.infer_dtype(values[column]) != "string"):
                raise ValueError(f"the column {column!r} does not hold numbers")
    array = np.asarray(values) if type(values) in (np.ndarray, pd.DataFrame, pd.Series) else np.empty(0)
    if not (array.dtype == np.float64 and array.size and array.ndim == (2 if ensure_2d else 1)):
        from sklearn.utils import check_array  # half a second to import, which the command's own tables can save

        array = check_array(values, dtype=np.float64, ensure_2d=ensure_2d, ensure_min_samples=0, force_all_finite=False)
    if not (usable := np.abs(array) < LARGEST).all():
        row = np.argwhere(~usable)[0, 0]
        raise ValueError(
            f"{name} holds NaN, infinity or a value beyond {LARGEST:g}, first in row {row} (counted from 0)"
        )
    return array


def training_data(X: Any, y: Any, sample_weight: Any = None) -> Dataset:
    if y is None:
        raise ValueError("a fit requires y to be passed, but the target y is None")
    target = (column_names(y) or [getattr(y, "name", "y")])[0]
    inputs, y = _numbers(X, "X"), _numbers(y, "y", ensure_2d=False)
    if y.ndim != 1:
        from sklearn.utils import column_or_1d

        y = column_or_1d(y, warn=True)
    if len(inputs) != len(y):
        raise ValueError(f"X and y have different lengths: {len(inputs)} and {len(y)} rows")
    if len(y) > MAX_ROWS or inputs.shape[1] > MAX_INPUTS:
        raise ValueError(f"the limits are {MAX_ROWS:,} rows and {MAX_INPUTS} inputs; X has the shape {inputs.shape}")
    weight = np.ones(len(y)) if sample_weight is None else _numbers(sample_weight, "sample_weight", ensure_2d=False)
    if weight.shape != y.shape or (weight < 0).any():
        raise ValueError(f"sample_weight must hold one weight of 0 or more for each of the {len(y)} rows")
    kept = np.flatnonzero(weight)
    if len(kept) < MIN_ROWS:
        raise ValueError(f"too few rows: {len(kept)} sample(s), where at least {MIN_ROWS} are needed")
    names = column_names(X) or [f"x{j + 1}" for j in range(inputs.shape[1])]
    if len(set(names)) < len(names):
        raise ValueError(f"two columns are named {next(name for name in names if names.count(name) > 1)!r}")
    weight = np.sqrt(weight[kept] / np.median(weight[kept]))
    return Dataset(inputs[kept], y[kept], weight, names, target if isinstance(target, str) else "y", kept)


def inputs_to_predict(X: Any, names: list[str]) -> FloatArray:
    """A frame's or a file's columns are matched by name, an array's by position. A file's gaps give NaN."""
    if isinstance(X, str | os.PathLike):
        from t4sr.tables.table import read_inputs

        return read_inputs(X, names).to_numpy()
    given = column_names(X)
    if given and set(names) <= set(given):
        X = X.iloc[:, [given.index(name) for name in names]]
    elif given and names != [f"x{j + 1}" for j in range(len(names))]:
        missing = next(name for name in names if name not in given)
        raise ValueError(f"the column {missing!r} is missing; X has {', '.join(given)}")
    inputs = _numbers(X, "X")
    if inputs.shape[1] != len(names):
        raise ValueError(f"X has {inputs.shape[1]} features, but the formula takes {len(names)}")
    return inputs
