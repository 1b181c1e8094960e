"""From a file to times and the states measured at them. A row may lack some of its cells."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from t4sr.runtime.files import PathLike
from t4sr.runtime.wording import on_lines
from t4sr.tables.changes import Changes, left_out_by_hand
from t4sr.tables.columns import RUN_NAME
from t4sr.tables.dosing import columns_of_doses, dosing_rows
from t4sr.tables.formats import open_sheet
from t4sr.tables.labels import groups_in, may_label_runs
from t4sr.tables.replicates import with_replicates_stacked
from t4sr.tables.sheet import Sheet, Writing
from t4sr.tables.table import unit_notes
from t4sr.tables.uncertainty import (
    count_columns,
    deviations,
    error_columns,
    found_uncertainty,
    weights,
    with_gaps_filled,
)


@dataclass
class SeriesTable:
    t: pd.Series
    states: pd.DataFrame
    runs: pd.Series | None
    inputs: pd.DataFrame | None
    notes: list[str]
    sample_weight: pd.DataFrame | None  # of each cell of the states
    units: dict[str, str]
    doses: pd.DataFrame | None = None  # from dosing rows
    row_numbers: pd.Series | None = None  # these three as in a `Table`
    rows_read: int = 0
    roles: dict[str, str] = field(default_factory=dict)

    def without(self, rows: Sequence[int]) -> "SeriesTable":
        """Less the states' values in the rows of these numbers. Their inputs and doses still act."""
        is_out, notes = left_out_by_hand(rows, self.row_numbers, self.states.iloc[:, 0])
        states = self.states.mask(np.broadcast_to(is_out[:, None], self.states.shape))
        return replace(self, states=states, notes=self.notes + notes)


def _in_order_of_time(file: Sheet, t: pd.Series, runs: pd.Series | None, unused: list[str]) -> np.ndarray:
    """The rows' places. A run that has its newest row first is reversed."""
    order, times = np.arange(len(t)), t.to_numpy()
    for rows in [order.copy()] if runs is None else pd.Series(order).groupby(runs.to_numpy()).indices.values():
        falls = times[rows][1:] < times[rows][:-1]
        if falls.any() and (times[rows][1:] > times[rows][:-1]).any():
            mend = f"set group to {unused[0]} if that labels runs" if unused and runs is None else "name a group column"
            line = t.index[rows[1:][falls][0]]
            raise ValueError(f"{t.name} goes backwards on line {line} of {file.path}; sort the rows, or {mend}")
        order[rows] = rows[::-1] if falls.any() else rows
    return order


def _cell_weights(
    file: Sheet, y: pd.DataFrame, measured: list[str], named: str | None
) -> tuple[dict[str, pd.Series], dict[str, str]]:
    """For each state with uncertainties: its weights, and the note on where they come from."""
    owners = {name: owner for name, owner in error_columns(file, measured, None).items() if name not in y}
    found, notes = {}, {}
    for state in y:
        stated = (deviations(file, named, y[state]), named) if named else None
        deviation, source = stated or found_uncertainty(file, owners, count_columns(file, measured), y[state])
        if deviation is None:
            continue
        deviation, remark = with_gaps_filled(deviation, y[state].notna())
        if deviation is None and named:
            raise ValueError(f"cannot use {named} of {file.path} as uncertainty: {remark}")
        notes[source] = f"Did not use {source} as uncertainty: {remark}."
        if deviation is not None:
            found[state], where = weights(file, deviation[y[state].notna()]), "its cells" if source == state else source
            notes[source] = f"Weighted {state} by the uncertainties in {where}{'; ' * bool(remark)}{remark}."
    return found, notes


def _notes_on_gaps(file: Sheet, y: pd.DataFrame, u: pd.DataFrame) -> list[str]:
    notes, gaps = [], int(y.isna().to_numpy().sum())
    for name in y:
        if (limits := file.limits(name)) and len(lines := y.index[limits[1][y.index] != 0]):
            gaps -= len(lines)
            notes.append(f"Left out {len(lines)} values of {name} that are out of range ({on_lines(lines)}).")
    notes += [f"{gaps} of the states' cells are missing; their rows are kept."] * bool(gaps)
    blanks = u.isna().sum()
    return notes + [
        f"The {n} blanks of the input {name} are filled from its other rows." for name, n in blanks.items() if n
    ]


def read_series(
    path: PathLike,
    time: str,
    states: Sequence[str] = (),
    inputs: Sequence[str] = (),
    group: str | None = None,
    uncertainty: str | None = None,
    changes: Changes = Changes(),
    **written: Any,
) -> SeriesTable:
    """With no `states`, they are all the other columns of numbers. `written` are the keys of `read_table` for that.

    Columns such as `x_err` give weights. `uncertainty` names such a column, if there is only one state.
    Rows with an `amt`, `amount` or `dose` are doses, into the state in a column `state` or `cmt`.
    """
    asked = [time, *states, *inputs, *filter(None, [group, uncertainty])]
    file = changes.applied(with_replicates_stacked(open_sheet(path, Writing(**written), asked), asked, as_runs=True))
    time, notes = file.find(time, "input" if file.timed else "time column"), list(file.notes)
    inputs = [file.find(name, "driving input") for name in inputs]
    states = [file.find(name, "state") for name in states]
    group = group and file.find(group, "group column", numeric=False)
    uncertainty = uncertainty and file.find(uncertainty, "uncertainty")
    measured = [name for name in file.numeric if name not in file.left_out]
    spare = [name for name in measured if name not in (time, group, uncertainty, *states, *inputs)]
    like_runs = [name for name in may_label_runs(file, spare) if name != time]
    roles = columns_of_doses(file, [time, *states, *inputs, str(group)])
    of_subjects = roles["run"] if roles["amount"] else []
    if not (group or file.group) and (named := [*filter(RUN_NAME.fullmatch, like_runs), *of_subjects]):
        group = named[0]
        notes.append(f"Took {group} to label runs, as INFER.group={group} does; if it is a state, name it in states.")
    taken = [group, *count_columns(file, measured), *error_columns(file, measured, None)]
    t, remarks = file.times(time) if time in file.timed else (file.numbers(time), [])
    labels, of_labels = groups_in(file, group)
    of_doses = [name for role in ("amount", "state", "event", "unread") for name in roles[role]]
    readings = pd.DataFrame({name: file.numbers(name) for name in states or spare if name not in (*taken, *of_doses)})
    doses, is_idle = (not readings.empty and dosing_rows(file, roles, t, readings, labels)) or (None, False)
    taken += [] if doses is None else of_doses
    if not (states := states or [name for name in spare if name not in taken]):
        raise ValueError(f"{file.path} has no column of numbers for a state, beside {time}")
    used = [time, *states, *inputs, *filter(None, [group])]
    if repeated := [name for name in used if used.count(name) > 1]:
        raise ValueError(f"{repeated[0]!r} can be only one of time, state, input and group")
    y, u = (pd.DataFrame({name: file.numbers(name) for name in names}) for names in (states, inputs))
    if uncertainty and len(states) > 1:
        raise ValueError(f"uncertainty is for one state; name the columns after theirs, as in {states[0]}_err")
    weight, sources = _cell_weights(file, y, measured, uncertainty)
    notes += [
        *remarks,
        *of_labels,
        *sources.values(),
        *unit_notes(file, [name for name in used if name in file.numeric]),
    ]
    if doses is not None:
        used, y = used + of_doses, y.mask(pd.DataFrame(dict.fromkeys(y, is_idle)))
        notes.append(f"Took {len(doses)} values of {roles['amount'][0]} as doses ({on_lines(doses.index)}).")
    if unused := [name for name in file.cells if name not in (*used, *sources, file.group) and name not in file.timed]:
        notes.append(f"Left out columns: {', '.join(unused)}.")
    if labels is None and like_runs:
        notes.append(f"If {like_runs[0]} labels runs, set INFER.group={like_runs[0]}.")
    is_kept = t.notna() & (True if labels is None else labels.notna())
    if len(lacking := t.index[~is_kept & y.notna().any(axis=1)]):
        notes.append(
            f"Left out {len(lacking)} rows that have no {time}{f' or {group}' * bool(group)} ({on_lines(lacking)})."
        )
    is_kept &= ~(is_idle & u.isna().all(axis=1)) if inputs else ~pd.Series(is_idle, t.index)
    notes += _notes_on_gaps(file, y[is_kept], u[is_kept] if inputs else u)
    rows = np.flatnonzero(is_kept)
    order = rows[_in_order_of_time(file, t.iloc[rows], None if labels is None else labels.iloc[rows], like_runs)]
    if (order != rows).any():
        notes.append("Reversed the rows, since the newest came first.")
    runs = None if labels is None else labels.iloc[order]
    by_cell = pd.DataFrame(weight, y.index, y.columns, float).fillna(1.0).iloc[order] if weight else None
    units = {
        name: unit for name in (time, *states, *inputs) if name in file.numeric and (unit := file.unit_of_numbers(name))
    }
    taken_as = dict.fromkeys(sources, "uncertainty") | dict.fromkeys([] if doses is None else of_doses, "doses")
    taken_as |= dict.fromkeys(states, "states") | dict.fromkeys(inputs, "inputs") | {time: "time"}
    taken_as |= {} if labels is None else {str(labels.name): "group"}
    read = t.iloc[order], y.iloc[order], runs, u.iloc[order] if inputs else None, notes, by_cell, units, doses
    return SeriesTable(*read, changes.row_numbers(file).iloc[order], len(file.lines), taken_as)
