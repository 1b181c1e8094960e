"""Several files as one table, in which each file is a group."""

from pathlib import Path
from typing import Any

import pandas as pd

from t4sr.tables.table import Table, conversion, read_table
from t4sr.wording import shortened

FILE = "file"  # what the groups are called
_MOST_NOTES = 12


def _like(first: Table, table: Table, path: Path) -> Table:
    """In the first table's units."""
    scales = {
        name: float(conversion(unit, first.units.get(name), f"{name} in {path}")) for name, unit in table.units.items()
    }
    X, scale = (
        table.X.assign(**{n: table.X[n] * scales[n] for n in table.X if n in scales}),
        scales.get(table.y.name, 1),
    )
    if (table.sample_weight is None) != (first.sample_weight is None):
        raise ValueError(f"of {path} and the files before it, only some state uncertainties; all or none must")
    weight = None if table.sample_weight is None else table.sample_weight / scale**2
    return Table(
        X[first.X.columns], table.y * scale, weight, table.notes, first.units, table.groups, first._stated_units
    )


def read_runs(files: dict[str, Path], target: str | None, inputs: list[str] | None, **options: Any) -> Table:
    """The first file settles the target and the inputs. With a `group` column, each file's labels are its own."""
    if options.get("group") == FILE:
        options["group"] = None
    tables: dict[str, Table] = {}
    for name, path in files.items():
        table = read_table(path, target, inputs, **options)
        tables[name] = _like(next(iter(tables.values()), table), table, path)
        target, inputs = str(table.y.name), list(table.X)
    labels = [
        pd.Series(name, own.y.index) if own.groups is None else f"{name} " + own.groups.astype(str)
        for name, own in tables.items()
    ]
    sources: dict[str, list[str]] = {}
    for name, own in tables.items():
        for note in own.notes:
            sources.setdefault(note, []).append(name)
    notes = [note if len(names) == len(files) else f"{shortened(names)}: {note}" for note, names in sources.items()]
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"There are {len(notes) - _MOST_NOTES} more such notes; read_table gives each file's."]
    X, y, weights = zip(*((own.X, own.y, own.sample_weight) for own in tables.values()), strict=True)
    weight = None if weights[0] is None else pd.concat(weights)
    notes.insert(0, f"Read {len(files)} files as groups.")
    return Table(
        pd.concat(X),
        pd.concat(y),
        weight,
        notes,
        tables[name].units,
        pd.concat(labels).rename(FILE),
        tables[name]._stated_units,
    )
