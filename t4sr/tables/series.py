"""From a file to times and the states measured at them. A row may lack some of its cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from t4sr.files import PathLike
from t4sr.tables.sheet import Sheet
from t4sr.tables.table import labels_in, unit_notes
from t4sr.tables.uncertainty import error_columns
from t4sr.wording import on_lines


@dataclass
class SeriesTable:
    t: pd.Series
    states: pd.DataFrame
    runs: pd.Series | None
    inputs: pd.DataFrame | None
    notes: list[str]


def read_series(
    path: PathLike, time: str, states: Sequence[str], inputs: Sequence[str], group: str | None, **written: Any
) -> SeriesTable:
    """With no `states`, they are all the other columns of numbers."""
    file = Sheet(path, written["sheet"], written["decimal"], written["encoding"], group is None, written["dayfirst"])
    time = time if time in file.timed else file.find(time, "time column")
    inputs, states = (
        [file.find(name, "driving input") for name in inputs],
        [file.find(name, "state") for name in states],
    )
    group = group and file.find(group, "group column", numeric=False)
    measured = [name for name in file.numeric if name not in file.left_out]
    taken = [time, *inputs, group, *error_columns(file, measured, None)]
    if not (states := states or [name for name in measured if name not in taken]):
        raise ValueError(f"{file.path} has no column of numbers for a state, beside {time}")
    used = [time, *states, *inputs, *filter(None, [group])]
    if repeated := [name for name in used if used.count(name) > 1]:
        raise ValueError(f"{repeated[0]!r} can be only one of time, state, input and group")
    t, remarks = file.times(time) if time in file.timed else (file.numbers(time), [])
    y, u = (pd.DataFrame({name: file.numbers(name) for name in names}) for names in (states, inputs))
    notes = [*file.notes, *remarks, *unit_notes(file, [name for name in used if name in file.numeric])]
    if unused := [name for name in file.cells if name not in used and name not in file.timed]:
        notes.append(f"Left out columns: {', '.join(unused)}.")
    labels = labels_in(file, group) if group else None
    is_kept = t.notna() & (True if labels is None else labels.notna())
    if len(lacking := t.index[~is_kept & y.notna().any(axis=1)]):
        notes.append(
            f"Left out {len(lacking)} rows that have no {time}{f' or {group}' * bool(group)} ({on_lines(lacking)})."
        )
    if gaps := int(y[is_kept].isna().to_numpy().sum()):
        notes.append(f"{gaps} of the states' cells are missing; their rows are kept.")
    t, labels = t[is_kept].rename(time), None if labels is None else labels[is_kept]
    if len(falls := t.index[t < (t.shift() if labels is None else t.groupby(labels).shift())]):
        raise ValueError(
            f"{time} goes backwards on line {falls[0]} of {file.path}; sort the rows, or name a group column"
        )
    return SeriesTable(t, y[is_kept], labels, u[is_kept] if inputs else None, notes)
