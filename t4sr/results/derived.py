"""What is worked out from a fit: its constants and expressions of them, with their intervals; and a system's starts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from t4sr.data.labels import UNSEEN
from t4sr.expression.evaluate import value_and_jacobian
from t4sr.expression.parse import parse
from t4sr.inference.posterior import Posterior
from t4sr.inference.profile import Condition, Profile, reach_of_95
from t4sr.results.columns import Columns
from t4sr.runtime.arrays import FloatArray
from t4sr.runtime.lazy import pd


class Interval(NamedTuple):
    value: float
    error: float
    low: float
    high: float


def intervals(posterior: Posterior, values: FloatArray, errors: FloatArray) -> list[Interval]:
    """Each value with its error and a symmetric 95% interval, by Student's t."""
    reach = reach_of_95(posterior.freedom) * errors if len(errors) else errors
    return [Interval(*row) for row in np.column_stack([values, errors, values - reach, values + reach]).tolist()]


def as_frame(names: Sequence[str], found: list[Interval]) -> pd.DataFrame:
    return pd.DataFrame(found, names, Interval._fields, float)


def rows_of(frame: pd.DataFrame) -> list[tuple[str, Interval]]:
    return [(name, Interval(*row)) for name, *row in frame.itertuples()]


def starts(posterior: Posterior, columns: Columns) -> pd.DataFrame:
    if not (posterior.flow and columns.variables):
        raise AttributeError("starts belong to a system of differential equations, and this is a formula")
    flow, by_run = posterior.flow, {}
    for run, label in enumerate(columns.labels):
        errors = np.hypot.reduce(flow.factors[piece := flow.first_piece(run), len(posterior.factor) :], axis=1)
        by_run[label] = as_frame(flow.layout.integrated, intervals(posterior, flow.starts[piece], errors))
    return pd.concat(by_run, names=["run", "state"])


class Quantity:
    """An expression of the constants."""

    def __init__(self, text: str, names: list[str]) -> None:
        self.formula, slots = parse(text, [], names, "constant")
        if unknown := [name for name in slots if name not in names]:
            raise ValueError(f"unknown name {unknown[0]!r} in {text!r}; the constants are {', '.join(names) or 'none'}")
        self.ties, self.count = np.array([names.index(name) for name in slots], int), len(names)

    def at(self, constants: FloatArray) -> tuple[float, FloatArray]:
        """Its value, and its slopes by the constants."""
        if self.formula.size == len(self.ties) == 1:
            return float(constants[self.ties[0]]), 1.0 * (np.arange(self.count) == self.ties[0])
        value, slopes = value_and_jacobian(self.formula.with_constants(constants[self.ties]), np.zeros((1, 1)))
        return float(value[0]), np.bincount(self.ties, slopes[0], self.count).astype(float)

    def equal_to(self, level: float) -> Condition:
        def condition(constants: FloatArray) -> tuple[float, FloatArray]:
            value, slopes = self.at(constants[0])
            return value - level, slopes[None]

        return condition


def derive(posterior: Posterior, columns: Columns, place: int, quantities: Sequence[Quantity]) -> list[Interval]:
    """Errors are carried through to first order, with the constants' correlations. The limits are profile limits."""
    found, profiles = [], dict[int, Profile]()
    with np.errstate(all="ignore"):
        for quantity in quantities:
            own = place if posterior.varies[quantity.ties].any() else 0 if place == UNSEEN else place
            profile = profiles[own] = profiles.get(own) or Profile(posterior, columns.fitted_rows, [own])
            value, error = quantity.at(profile.values[0])[0], profile.error(quantity.equal_to(0.0))
            is_constant, bounds = quantity.formula.size == len(quantity.ties) == 1, (-np.inf, np.inf)
            if posterior.undetermined[quantity.ties].any() and (is_constant or error > abs(value)):
                error = np.inf
            if is_constant and not (profile.has_rows or posterior.varies[quantity.ties[0]]):
                found += intervals(posterior, np.array([value]), np.array([error]))
                continue
            bounds = tuple(posterior.model.bounds[quantity.ties[0]]) if is_constant else bounds
            found.append(Interval(value, error, *profile.interval(quantity.equal_to, value, error, bounds)))
    return found
