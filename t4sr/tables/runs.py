"""Several files as one table, in which each file is a group."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from t4sr.runtime.wording import shortened
from t4sr.tables.names import meant
from t4sr.tables.table import Table, read_table
from t4sr.tables.units import converter

FILE = "file"  # what the groups are called
_MOST_NOTES = 12


def _named_like(first: Table, table: Table) -> Table:
    """Its own names may differ in their case or their unit."""
    names = {meant(name, table.X): name for name in first.X} | {table.y.name: first.y.name}
    units = {names[name]: unit for name, unit in table.units.items()}
    return replace(table, X=table.X.rename(columns=names)[first.X.columns], y=table.y.rename(first.y.name), units=units)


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
    return Table(X, y, weight, table.notes + notes, units, table.groups)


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
    **options: Any,
) -> Table:
    """The first file settles the target and the inputs. With a `group` column, each file's labels are its own."""
    tables: dict[str, Table] = {}
    for name, path in files.items():
        table = read_table(path, target, inputs, group=None if group == FILE else group, **options)
        first = next(iter(tables.values()), table)
        if (table.sample_weight is None) != (first.sample_weight is None):
            raise ValueError(f"of {path} and the files before it, only some state uncertainties; all or none must")
        tables[name], target, inputs = _named_like(first, table), str(first.y.name), list(first.X)
    units = _common_units(tables)
    tables = {name: _converted(table, units, name) for name, table in tables.items()}
    labels = [
        pd.Series(name, own.y.index) if own.groups is None else f"{name} " + own.groups.astype(str)
        for name, own in tables.items()
    ]
    X, y, weights = zip(*((own.X, own.y, own.sample_weight) for own in tables.values()), strict=True)
    weight = None if weights[0] is None else pd.concat(weights)
    return Table(pd.concat(X), pd.concat(y), weight, _notes(tables), units, pd.concat(labels).rename(FILE))
