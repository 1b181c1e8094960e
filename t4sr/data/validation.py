"""Checks the arrays and frames that users pass, and finds their columns' names."""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from t4sr.data.clocks import Clock, as_times
from t4sr.data.dataset import Dataset, merged_repeats
from t4sr.data.labels import coded
from t4sr.data.quantities import with_units
from t4sr.data.stated import Stated, with_stated
from t4sr.runtime.arrays import BoolArray, FloatArray
from t4sr.runtime.lazy import pd
from t4sr.tables.marks import marks_of
from t4sr.tables.names import meant, name_and_unit
from t4sr.tables.units import converter

MIN_ROWS, MAX_ROWS, MAX_INPUTS = 3, 5_000_000, 200
LARGEST = 1e150  # squares of larger values overflow


def as_pandas(X: Any) -> Any:
    """A frame of another library, such as Polars or Arrow, with its names. Anything else stays as it is."""
    names = None if isinstance(X, pd.DataFrame) else getattr(X, "column_names", None) or getattr(X, "columns", None)
    return X if names is None else pd.DataFrame({name: np.asarray(X[name]) for name in names})


def is_table(X: Any) -> bool:
    module = sys.modules.get("t4sr.tables.table")  # it is slow to import, and without it there is no table
    return module is not None and isinstance(X, module.Table)


def column_names(X: Any) -> list[str] | None:
    X = X.X if is_table(X) else as_pandas(X)
    named = isinstance(X, pd.DataFrame) and any(isinstance(name, str) for name in X.columns)
    return [str(name) for name in X.columns] if named else None


def _masked_rows(values: Any) -> BoolArray | bool:
    return np.ma.getmaskarray(values).reshape(len(values), -1).any(axis=1) if np.ma.is_masked(values) else False


def _numbers(values: Any, name: str, ensure_2d: bool = True, largest: float = LARGEST) -> FloatArray:
    """What a mask hides comes back as 0."""
    if isinstance(values, pd.DataFrame):
        for column, (_, cells) in zip(values.columns, values.items(), strict=True):
            if cells.dtype.kind not in "biuf" and pd.api.types.infer_dtype(cells) in ("string", "categorical"):
                cells = pd.to_numeric(cells.astype(object), errors="coerce") if cells.dtype == "category" else None
                if cells is None or cells.isna().any():
                    raise ValueError(f"the column {column!r} does not hold numbers")
    if getattr(getattr(values, "dtype", None), "kind", "") in ("m", "M"):
        raise ValueError(f"{name} holds dates or times, which can only be an input")
    values = values.filled(0) if np.ma.isMaskedArray(values) else values
    array = np.asarray(values) if type(values) in (np.ndarray, pd.DataFrame, pd.Series) else np.empty(0)
    if not (array.dtype == np.float64 and array.size and array.ndim == (2 if ensure_2d else 1)):
        from sklearn import config_context  # half a second to import, which the command's own tables can save
        from sklearn.utils import check_array

        with config_context(assume_finite=True):
            array = check_array(values, dtype=np.float64, ensure_2d=ensure_2d, ensure_min_samples=0)
    if not (usable := np.abs(array) < largest).all():
        row = np.argwhere(~usable)[0, 0]
        raise ValueError(
            f"{name} holds NaN, infinity or a value beyond {largest:g}, first in row {row} (counted from 0)"
        )
    return array


def _time_columns(X: Any) -> dict[int, pd.Series]:
    if isinstance(X, np.ndarray) and X.dtype.kind in "mM" and X.ndim == 2:
        X = pd.DataFrame(X)
    columns = enumerate(cells for _, cells in X.items()) if isinstance(X, pd.DataFrame) else ()
    found = {
        j: times for j, cells in columns if cells.dtype.kind not in "biuf" and (times := as_times(cells)) is not None
    }
    for times in found.values():
        if times.isna().any():
            raise ValueError(f"{times.name!r} lacks a time, first in row {times.isna().argmax()} (counted from 0)")
    return found


def _inputs(X: Any, times: Mapping[int, pd.Series], clocks: Mapping[int, Clock]) -> FloatArray:
    if times:
        X = pd.DataFrame(X).copy()
    for j, column in times.items():
        if j not in clocks:
            raise ValueError(f"the column {column.name!r} holds dates or times, but was fitted on numbers")
        X.isetitem(j, clocks[j].elapsed(column))
    return _numbers(X, "X")


def _weights(sample_weight: Any, rows: int) -> FloatArray:
    if sample_weight is None:
        return np.ones(rows)
    weight = _numbers(sample_weight, "sample_weight", ensure_2d=False, largest=1e308)
    if weight.shape != (rows,) or (weight < 0).any() or (rows and not weight.any()):
        raise ValueError(f"sample_weight must hold one weight of 0 or more for each of the {rows} rows, not all zero")
    return weight


def _with_a_start_for_each_run(data: Dataset, column: int, times: pd.Series) -> Dataset:
    assert data.groups is not None
    if not (clock := Clock.for_runs(times, data.groups)):
        return data
    inputs = data.inputs.copy()
    inputs[:, column] = clock.since_starts(clock.elapsed(times), data.groups)
    return replace(data, inputs=inputs, clocks=data.clocks | {column: clock})


def training_data(
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    absolute_sigma: bool = False,
    groups: Any = None,
    units: Mapping[str, str | None] | None = None,
    stated: Stated = Stated(),
    noise: str | None = "auto",
) -> Dataset:
    """`X` may be a whole table, whose weights, groups, units and limits hold unless others are given."""
    if not is_table(X):
        stated = stated if stated.censored is not None else stated.over(Stated(*marks_of(y)))
        data = _checked(as_pandas(X), as_pandas(y), sample_weight, absolute_sigma, as_pandas(groups), stated, noise)
        return with_units(data, units)
    if y is not None:
        raise ValueError("a table brings its own target; pass it alone, or pass table.X with y")
    weight, groups = X.sample_weight if sample_weight is None else sample_weight, as_pandas(groups)
    stated = stated.over(Stated(X.censored, X.trials, X.x_uncertainty))
    data = _checked(X.X, X.y, weight, absolute_sigma, X.groups if groups is None else groups, stated, noise)
    return with_units(replace(data, notes=(*X.notes, *data.notes), lines=X.y.index.to_numpy()), units, X.units)


def _checked(
    X: Any, y: Any, sample_weight: Any, absolute_sigma: bool, groups: Any, stated: Stated, noise: str | None
) -> Dataset:
    if y is None:
        raise ValueError("a fit requires y to be passed, but the target y is None")
    if absolute_sigma and sample_weight is None:
        raise ValueError("absolute_sigma needs the uncertainties: sample_weight = 1/sigma**2, or a column of them")
    target, times = (column_names(y) or [getattr(y, "name", "y")])[0], _time_columns(X)
    clocks = {j: Clock.for_times(column) for j, column in times.items()}
    inputs, values = _inputs(X, times, clocks), _numbers(y, "y", ensure_2d=False)
    if values.ndim != 1:
        from sklearn.utils import column_or_1d

        values = column_or_1d(values, warn=True)
    if len(inputs) != len(values):
        raise ValueError(f"X and y have different lengths: {len(inputs)} and {len(values)} rows")
    if len(values) > MAX_ROWS or inputs.shape[1] > MAX_INPUTS:
        raise ValueError(f"the limits are {MAX_ROWS:,} rows and {MAX_INPUTS} inputs; X has the shape {inputs.shape}")
    weight = _weights(sample_weight, len(values))
    kept = np.flatnonzero(weight * np.logical_not(_masked_rows(X) | _masked_rows(y)))
    if len(kept) < MIN_ROWS:
        raise ValueError(f"too few rows: {len(kept)} sample(s), where at least {MIN_ROWS} are needed")
    names = column_names(X) or [f"x{j + 1}" for j in range(inputs.shape[1])]
    if len(set(names)) < len(names):
        raise ValueError(f"two columns are named {next(name for name in names if names.count(name) > 1)!r}")
    typical = float(np.median(weight[kept]))
    data = Dataset(
        inputs[kept],
        values[kept],
        np.sqrt(weight[kept] / typical),
        names,
        target if isinstance(target, str) else "y",
        kept,
    )
    if groups is not None:
        places, labels = coded(groups, len(values), kept)
        name = (column_names(groups) or [getattr(groups, "name", "group")])[0]
        data = replace(data, groups=places, labels=labels, group_name=name if isinstance(name, str) else "group")
    sigma = None if sample_weight is None else typical**-0.5
    data = replace(data, sigma=sigma, absolute_sigma=bool(absolute_sigma), clocks=clocks, noise=noise)
    for j, column in times.items() if data.has_groups else ():
        data = _with_a_start_for_each_run(data, j, column.iloc[kept])
    return merged_repeats(with_stated(data, stated, len(values)))


def by_name(X: Any, names: list[str], units: Mapping[str, str], own_units: Mapping[str, str] | None = None) -> Any:
    """These columns of a frame, converted to `units`. Without names on both sides, they go by position."""
    if not (given := column_names(X := as_pandas(X))):
        return X
    sources = [name if name in given else meant(name, set(given) - set(names)) for name in names]
    if None in sources and all(re.fullmatch(rf"[xu]{j + 1}", name) for j, name in enumerate(names)):
        return X
    if None in sources or len(set(sources)) < len(names):
        missing = next(name for name, own in zip(names, sources, strict=True) if own is None or sources.count(own) > 1)
        raise ValueError(f"the column {missing!r} is missing; X has {', '.join(given)}")
    X = X.iloc[:, [given.index(str(source)) for source in sources]]
    for j, (name, source) in enumerate(zip(names, map(str, sources), strict=True)):
        unit = (own_units or {}).get(source) or (name_and_unit(source)[1] if source != name else "")
        if unit and unit != units.get(name, unit) and X.dtypes.iloc[j].kind not in "mM":
            X = X.copy()
            X.isetitem(j, converter(name, unit, units[name], "X")(X.iloc[:, j]))
    return X


def inputs_to_predict(
    X: Any, names: list[str], clocks: Mapping[int, Clock], units: Mapping[str, str]
) -> tuple[FloatArray, set[int]]:
    """A frame's or a table's columns are matched by name, an array's by position. What a mask hides gives NaN.

    Also returns the columns that held dates or times.
    """
    X = by_name(X.X, names, units, X.units) if is_table(X) else by_name(X, names, units)
    inputs = _inputs(X, times := _time_columns(X), clocks)
    if inputs.shape[1] != len(names):
        raise ValueError(f"X has {inputs.shape[1]} features, but t4sr is expecting {len(names)} features as input")
    return np.where(np.ma.getmaskarray(X), np.nan, inputs) if np.ma.is_masked(X) else inputs, set(times)
