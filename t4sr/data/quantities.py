"""Settles the unit of each of a table's columns, from what the user and the table state."""

import re
from collections.abc import Mapping
from dataclasses import replace

from t4sr.data.dataset import Dataset
from t4sr.tables.names import bare, meant, name_and_unit
from t4sr.tables.units import Conversion, conversion, doubt_about, quantity

#: Symbols that under these names are seldom what the standard says.
_MISLEADING = (
    (r"(?i:temp)|^T\d?$", ("C", "F"), "write degC or degF for a temperature"),
    (
        r"(?i:time|duration|\bage\b)|^t$",
        ("m", "S", "mS", "uS", "µS", "μS", "H", "M"),
        "write s, ms, min or h for a time",
    ),
    (
        r"(?i:acc(el|\b)|\brcf\b|vibration|centrifug)|^a[xyz]?$",
        ("g", "mg"),
        "write standard_gravity for an acceleration",
    ),
)


def _objection(name: str, unit: str, is_typed: bool) -> str:
    """Why the unit cannot be used; empty if it can."""
    if doubt := doubt_about(unit, is_typed):
        return f"it may be {doubt}"
    for pattern, symbols, advice in _MISLEADING:
        if unit in symbols and re.search(pattern, bare(name).replace("_", " ")):
            return advice
    return "" if quantity(unit, is_typed) else "it is no known unit"


def _typed(given: Mapping[str, str | None], columns: list[str]) -> dict[str, str | None]:
    """By the columns' own names. The target is last."""
    if not isinstance(given, Mapping):
        raise ValueError(f"units must map the names of columns to their units, not {given!r}")
    found: dict[str, str | None] = {}
    for name, unit in given.items():
        if (column := columns[-1] if name == "y" and name not in columns else meant(name, columns)) is None:
            raise ValueError(f"units names {name!r}, but the columns are {', '.join(columns)}")
        if unit is not None and (objection := _objection(column, str(unit), True)):
            raise ValueError(f"cannot read the unit {unit!r} of {name}: {objection}; units look like m/s^2, degC or 1")
        found[column] = unit if unit is None else str(unit)
    return found


def with_units(
    data: Dataset, given: Mapping[str, str | None] | None, labels: Mapping[str, str] | None = None
) -> Dataset:
    """With the `given` units, and for other columns those that their names, or a file's `labels` for them, state."""
    columns, notes, written = [*data.names, data.target], [], {}
    found = _typed(given or {}, columns)
    for j, name in enumerate(columns):
        unit = data.clocks[j].unit if j in data.clocks else (labels or {}).get(name) or name_and_unit(name)[1]
        if not unit or (meant(unit, columns) and f"({unit})" in name and " (" not in name):  # as in V(t)
            continue
        written[name] = unit
        if typed := found.get(name):
            if quantity(unit, False) and conversion(unit, typed) != Conversion():
                notes.append(f"Took the numbers of {name} to be in {typed}, as `units` says, and not in {unit}.")
        elif name not in found and (objection := _objection(name, unit, False)):
            notes.append(f"Took {unit!r} for a mere label of {name}: {objection}. `units` can state one.")
        elif name not in found:
            found[name] = unit
    stated = {name: unit for name, unit in found.items() if unit is not None}
    is_idle = data.target not in stated and len(stated) == len(data.clocks)
    return replace(data, units=stated | written, stated_units={} if is_idle else stated, notes=(*data.notes, *notes))
