"""Several files as one table, in which each file is a group."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from t4sr.runtime.wording import shortened
from t4sr.tables.changes import Changes
from t4sr.tables.names import meant
from t4sr.tables.table import Table, read_table
from t4sr.tables.units import converter

FILE = "file"  # what the groups are called
_MOST_NOTES = 12


def _named_like(first: Table, table: Table) -> Table:
    """Its own names may differ in their case or their unit."""
    names = {meant(name, table.X): name for name in first.X} | {table.y.name: first.y.name}
    units = {names[name]: unit for name, unit in table.units.items()}
    X, x_sd = table.X.rename(columns=names)[first.X.columns], table.x_uncertainty
    x_sd = None if x_sd is None else x_sd.rename(columns=names)
    return replace(table, X=X, y=table.y.rename(first.y.name), units=units, x_uncertainty=x_sd)


def _common_units(tables: dict[str, Table]) -> dict[str, str]:
    """Each column's first. A file may state none only if the others agree."""
    found: dict[str, str] = {}
    for name in dict.fromkeys(name for table in tables.values() for name in table.units):
        stated = list(dict.fromkeys(table.units[name] for table in tables.values() if name in table.units))
        if len(stated) > 1 and (lacking := [file for file, table in tables.items() if name not in table.units]):
            raise ValueError(f"{name} is in {' or '.join(stated)}, and {lacking[0]} does not say which; state it there")
        found[name] = stated[0]
    return found


def _converted(table: Table, units: dict[str, str], file: str) -> Table:
    ways = {name: converter(name, table.units.get(name), unit, file) for name, unit in units.items()}
    X, y, weight = table.X.copy(), table.y, table.sample_weight
    for name in ways.keys() & set(X):
        X[name] = ways[name](X[name])
    if way := ways.get(y.name):
        y, weight = way(y), None if weight is None else weight / way.of_differences(1.0) ** 2
    notes = [
        f"Converted {name} from {unit} to {units[name]}." for name, unit in table.units.items() if unit != units[name]
    ]
    if (x_sd := table.x_uncertainty) is not None:
        x_sd = x_sd * [ways[name].of_differences(1.0) if name in ways else 1.0 for name in x_sd]
    return replace(table, X=X, y=y, sample_weight=weight, notes=table.notes + notes, units=units, x_uncertainty=x_sd)


def _notes(tables: dict[str, Table]) -> list[str]:
    sources: dict[str, list[str]] = {}
    for name, own in tables.items():
        for note in own.notes:
            sources.setdefault(note, []).append(name)
    notes = [note if len(names) == len(tables) else f"{shortened(names)}: {note}" for note, names in sources.items()]
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"There are {len(notes) - _MOST_NOTES} more such notes; read_table gives each file's."]
    return [f"Read {len(tables)} files as groups.", *notes]


def read_runs(
    files: dict[str, Path],
    target: str | None,
    inputs: list[str] | None,
    group: str | None = None,
    changes: Changes = Changes(),
    **options: Any,
) -> Table:
    """The first file settles the target and the inputs. With a `group` column, each file's labels are its own."""
    tables: dict[str, Table] = {}
    for name, path in files.items():
        table = read_table(path, target, inputs, group=None if group == FILE else group, changes=changes, **options)
        changes = changes._replace(rows_before=changes.rows_before + table.rows_read)
        first = next(iter(tables.values()), table)
        for part, what in (
            ("sample_weight", "uncertainties"),
            ("x_uncertainty", "errors of inputs"),
            ("trials", "totals"),
        ):
            if (part in table.by_row) != (part in first.by_row):
                raise ValueError(f"of {path} and the files before it, only some state {what}; all or none must")
        tables[name], target, inputs = _named_like(first, table), str(first.y.name), list(first.X)
    units = _common_units(tables)
    tables = {name: _converted(table, units, name) for name, table in tables.items()}
    labels = [
        pd.Series(name, own.y.index) if own.groups is None else f"{name} " + own.groups.astype(str)
        for name, own in tables.items()
    ]
    parts = [{"sample_weight": None, "censored": pd.Series(0, own.y.index)} | own.by_row for own in tables.values()]
    joined: dict[str, Any] = {
        name: None if part is None else pd.concat([own[name] for own in parts])
        for name, part in parts[0].items()
        if name != "groups"
    }
    joined["censored"] = joined["censored"] if any(own.censored is not None for own in tables.values()) else None
    joined |= {"groups": pd.concat(labels).rename(FILE), "rows_read": changes.rows_before}
    return Table(**joined, notes=_notes(tables), units=units, roles=next(iter(tables.values())).roles)
