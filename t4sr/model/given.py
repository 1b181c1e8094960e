"""A model as a user writes it, for a guess or `fit_formula`: `a*exp(-k*t) + c; k > 0; c = 20; a ~ 5`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np

from t4sr.expression.parse import MAX_CHARACTERS, Undeclared, UnknownFunction, parse, quoted
from t4sr.model.model import Model
from t4sr.model.spelt_columns import spelt_columns

Bounds = Mapping[str, tuple[float | None, float | None]]
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_CLAUSE = re.compile(rf"\s*(?:({_NUMBER})\s*<=?\s*)?([^\W\d]\w*)\s*(?:(<=?|>=?|=|~)\s*({_NUMBER}))?\s*")


def with_fixed(bounds: Bounds | None, fixed: Mapping[str, float] | None) -> Bounds:
    return {**(bounds or {}), **{name: (value, value) for name, value in (fixed or {}).items()}}


def split_at_semicolons(text: str) -> list[str]:
    """Except those in a column's name."""
    return re.findall(r"(?:`[^`]*`|[^;])+", text) or [""]


def _read_clauses(clauses: list[str]) -> tuple[dict[str, float | None], dict[str, tuple[float | None, float | None]]]:
    """Starting values and bounds."""
    start: dict[str, float | None] = {}
    bounds: dict[str, tuple[float | None, float | None]] = {}
    for clause in clauses:
        if not (match := _CLAUSE.fullmatch(clause)):
            raise ValueError(f"cannot read {clause.strip()!r}; after a ; write k > 0, 0 < k < 5, k = 2 or k ~ 2")
        below, name, sign, number = match.groups("")
        low, high = bounds.get(name, (None, None))
        low = float(number) if sign[:1] in (">", "=") else float(below) if below else low
        bounds[name] = (low, float(number) if sign[:1] in ("<", "=") else high)
        if sign == "~":
            start[name] = float(number)
    return start, bounds


def _limits(name: str, start: Any, bounds: Any) -> tuple[float, float, float]:
    """A constant's start, which is NaN if it has none, and its bounds."""
    try:
        value, low, high = np.array([start, *bounds], float)
    except (TypeError, ValueError):
        raise ValueError(f"{name} needs a number for its value, and two numbers or None for its bounds") from None
    low, high = np.fmax(low, -np.inf), np.fmin(high, np.inf)
    if low > high or np.isinf(value) or low == np.inf or high == -np.inf:
        raise ValueError(f"{name} needs a finite value, and a lower bound under its upper one")
    if low < high and (value < low or value > high):
        raise ValueError(f"{name} starts at {value:g}, outside its bounds of {low:g} and {high:g}")
    return (low if low == high else value), low, high


def _require_known(names: Iterable[str], start: Mapping[str, float | None], constants: Sequence[str]) -> None:
    for name in names:
        if name not in constants:
            role, known = (
                "start" if name in start else "a bound or value",
                ", ".join(dict.fromkeys(constants)) or "none",
            )
            raise ValueError(f"{role} names {name!r}, but the formula's constants are {known}")


def with_stated_values(
    model: Model, clauses: list[str], start: Mapping[str, float | None] | None, bounds: Bounds | None
) -> Model:
    """With the user's starts, and the user's bounds in the place of its own."""
    own_start, own_bounds = _read_clauses([clause for clause in clauses if clause.strip()])
    start, bounds = {**own_start, **(start or {})}, {**own_bounds, **(bounds or {})}
    _require_known([*start, *bounds], start, model.names)
    usual = zip(model.names, model.bounds, strict=True)
    table = np.array([_limits(name, start.get(name), bounds.get(name, own)) for name, own in usual]).reshape(-1, 3)
    return model._replace(bounds=table[:, 1:].copy()).with_values(table[:, 0])


def given_model(
    text: str,
    columns: Sequence[str],
    start: Mapping[str, float | None] | None = None,
    bounds: Bounds | None = None,
    fresh: str | None = None,
    undeclared: Undeclared = "checked",
    unknown_function: UnknownFunction | None = None,
) -> Model:
    """A name used twice is one constant, except that `fresh` is a new one each time."""
    if not isinstance(text, str):
        raise ValueError(f"a formula must be text, not {text!r}")
    written, *clauses = split_at_semicolons(text)
    own_start, own_bounds = _read_clauses([clause for clause in clauses if clause.strip()])
    start, bounds = {**own_start, **(start or {})}, {**own_bounds, **(bounds or {})}
    declared = list(dict.fromkeys([*start, *bounds]))
    aliases, implied = (
        spelt_columns(written[:MAX_CHARACTERS], columns, declared) if undeclared == "checked" else ({}, [])
    )
    formula, slots = parse(written.strip(), columns, declared + implied, undeclared, unknown_function, aliases)
    _require_known(declared, start, slots)
    if not formula.columns and len(set(slots)) > 1:
        known = ", ".join(map(quoted, columns))
        raise ValueError(f"unknown name {slots[-1]!r} in {written!r}, which uses no column; the columns are {known}")
    limits = {name: _limits(name, start.get(name), bounds.get(name, (None, None))) for name in [*start, *slots]}
    if fresh and slots.count(fresh) > 1:
        spare = (name for n in count(1) if (name := f"{fresh}{n}") not in [*slots, *columns])
        renamed = [next(spare) if name == fresh else name for name in slots]
        limits, slots = {new: limits[old] for new, old in zip(renamed, slots, strict=True)}, renamed
    names, table = tuple(limits), np.reshape(list(limits.values()), (-1, 3))
    ties = np.array([names.index(name) for name in slots], np.int64)
    return Model(formula, ties, table[:, 1:].copy(), names).with_values(table[:, 0])
