"""What a user states about each row beside its value: that it is a limit, its total, and the errors of its inputs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.runtime.arrays import FloatArray
from t4sr.runtime.lazy import pd
from t4sr.tables.names import meant

_FEWEST_MEASURED = 3


class Stated(NamedTuple):
    censored: Any = None
    trials: Any = None
    x_uncertainty: Any = None

    def over(self, other: Stated) -> Stated:
        """With the other's where this has none."""
        return Stated(*(theirs if own is None else own for own, theirs in zip(self, other, strict=True)))


def _by_row(values: Any, name: str, rows: int) -> FloatArray:
    """One number stands for all rows."""
    try:
        array = np.asarray(values, float)
        array = np.full(rows, array) if array.ndim == 0 else array.reshape(rows)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must hold one number for each of the {rows} rows") from None
    return array


def _require(is_right: np.ndarray, data: Dataset, demand: str) -> None:
    if not is_right.all():
        raise ValueError(f"{demand}; row {data.positions[is_right.argmin()]} (counted from 0) is the first that fails")


def _with_limits(data: Dataset, censored: Any, rows: int) -> Dataset:
    if np.asarray(censored).dtype == bool:
        raise ValueError("censored must give the side of each limit: -1 for below y, +1 for above, 0 for measured")
    sides = _by_row(censored, "censored", rows)[data.positions]
    _require(np.isin(sides, (-1, 0, 1)), data, "censored must be -1 for below y, +1 for above, or 0 for measured")
    if (measured := np.count_nonzero(sides == 0)) < _FEWEST_MEASURED:
        raise ValueError(f"too few rows: {measured} are not limits, where at least {_FEWEST_MEASURED} are needed")
    return replace(data, censored=sides.astype(np.int64)) if sides.any() else data


def _with_trials(data: Dataset, trials: Any, rows: int) -> Dataset:
    if data.noise not in (None, "auto", "binomial"):
        raise ValueError(f"trials are for binomial noise, not {data.noise}")
    totals = _by_row(trials, "trials", rows)[data.positions]
    _require((totals > 0) & (totals % 1 == 0), data, "trials must be whole numbers above 0")
    are_shares = (data.y % 1 > 0).any() and data.y.max() <= 1
    counts = np.rint(data.y * totals) if are_shares else data.y
    _require(
        (counts >= 0) & (counts <= totals) & (counts % 1 == 0), data, "y must be a whole count from 0 to its trials"
    )
    return replace(data, y=counts / totals, trials=totals, noise="binomial")


def _with_input_errors(data: Dataset, stated: Any, rows: int) -> Dataset:
    if not isinstance(stated, Mapping | pd.DataFrame):
        raise ValueError('x_uncertainty must map inputs to their standard deviations, as in {"x": sx}')
    sizes = np.zeros_like(data.inputs)
    for name, values in stated.items():
        if (column := meant(str(name), data.names)) is None:
            raise ValueError(f"x_uncertainty names {name!r}, but the inputs are {', '.join(data.names)}")
        own = sizes[:, data.names.index(column)] = _by_row(values, "x_uncertainty", rows)[data.positions]
        _require((own >= 0) & (own < np.inf), data, f"the uncertainty of {name} must be a number of 0 or more")
    return replace(data, input_sd=sizes) if sizes.any() else data


def with_stated(data: Dataset, stated: Stated, rows: int) -> Dataset:
    """`rows` counts the user's, of which the data may have dropped some."""
    for values, add in zip(stated, (_with_limits, _with_trials, _with_input_errors), strict=True):
        data = data if values is None else add(data, values, rows)
    return data
