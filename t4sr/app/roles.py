"""What each column is for, as the keys of an analysis."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from t4sr.api.analysis import Analysis

UNUSED = "ignore"
IN_A_TABLE = {
    "inputs": "Input (x)",
    "target": "Measured (y)",
    "group": "Group",
    "uncertainty": "SD of y",
    "trials": "Total of y",
}
IN_A_SERIES = {"time": "Time", "states": "State", "inputs": "Driving input", "group": "Run", "uncertainty": "SD"}
FOUND_ONLY = {"x_uncertainty": "SD of x", "doses": "Dosing"}  # by their names
WITH_UNITS = ("inputs", "target", "time", "states")
_MANY = ("inputs", "states")
_EVERY = IN_A_TABLE.keys() | IN_A_SERIES.keys()


def stated_roles(analysis: Analysis) -> dict[str, str]:
    stated = {role: getattr(analysis, role) for role in _EVERY}
    return {name: role for role, own in stated.items() if own for name in (own if role in _MANY else [own])}


def with_role(analysis: Analysis, roles: Mapping[str, str], name: str, role: str) -> Analysis:
    """`roles` are as they were read. A column whose role is taken from it gets the other's."""
    before, after = roles.get(name, UNUSED), {**roles, name: role}
    if role not in (*_MANY, UNUSED):
        after |= {other: before for other, own in roles.items() if own == role and other != name}
    keys: dict[str, Any] = {}
    for key in _EVERY & {role, before, "inputs", "states" if analysis.time else "target"}:
        names = [column for column, own in after.items() if own == key]
        keys[key] = (names or None) if key in _MANY else next(iter(names), None)
    if analysis.time and not keys.get("time", analysis.time):
        raise ValueError("differential equations need a time; give that role to another column first")
    ignored = [
        column for column in dict.fromkeys([*(analysis.ignore or ()), *after]) if after.get(column, UNUSED) == UNUSED
    ]
    return replace(analysis, **keys, ignore=ignored or None)


def as_series(analysis: Analysis, time: str | None) -> Analysis:
    """With no time, as a table. What was stated of the other kind of data no longer holds."""
    reset = (
        "target",
        "inputs",
        "states",
        "trials",
        "noise",
        "order",
        "autonomous",
        "template",
        "guesses",
        "constraints",
    )
    return replace(analysis, **{key: getattr(Analysis(), key) for key in reset}, time=time)
