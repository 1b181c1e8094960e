"""From a file to inputs and a target, saying aloud what was left out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from t4sr.runtime.files import PathLike
from t4sr.runtime.wording import on_lines, shortened
from t4sr.tables.cells import UNSAVED
from t4sr.tables.changes import Changes, left_out_by_hand
from t4sr.tables.formats import open_sheet
from t4sr.tables.labels import groups_in, may_label_runs
from t4sr.tables.marks import marked
from t4sr.tables.names import meant
from t4sr.tables.replicates import with_replicates_stacked
from t4sr.tables.roles import Roles, choose_roles
from t4sr.tables.sheet import Sheet, Writing
from t4sr.tables.totals import found_totals, is_outcome
from t4sr.tables.uncertainty import deviations, found_uncertainty, weights, with_gaps_filled
from t4sr.tables.units import converter


@dataclass
class Table:
    """`fit`, `fit_formula` and `predict` take it whole. Its frames are indexed by line number in the file."""

    X: pd.DataFrame  # dates are datetime64, clock times and durations timedelta64
    y: pd.Series
    sample_weight: pd.Series | None  # 1/sd**2
    notes: list[str]
    units: dict[str, str] = field(default_factory=dict)  # as the header, a row of units or the cells state them
    groups: pd.Series | None = None  # each row's label
    censored: pd.Series | None = None  # -1 where the value is below y, +1 where it is above, else 0
    trials: pd.Series | None = None  # the total that each y is a count out of
    x_uncertainty: pd.DataFrame | None = None  # the standard deviations of some inputs
    row_numbers: pd.Series | None = None  # from 1, among the `rows_read`, of which some may have been left out
    rows_read: int = 0
    roles: dict[str, str] = field(default_factory=dict)  # of the columns that were used, by the key that names them
    likely_group: str | None = None  # an unused column that seems to label runs

    def __post_init__(self) -> None:
        self.y = marked(self.y, self.censored, self.trials)

    @property
    def by_row(self) -> dict[str, Any]:
        """Its parts that have a value for each row."""
        return {name: part for name, part in vars(self).items() if isinstance(part, pd.Series | pd.DataFrame)}

    def rows(self, places: Sequence[int]) -> "Table":
        return replace(self, **{name: part.iloc[places] for name, part in self.by_row.items()})

    def without(self, rows: Sequence[int]) -> "Table":
        """Less the rows of these numbers, with a note that says so."""
        is_out, notes = left_out_by_hand(rows, self.row_numbers, self.y)
        return replace(self.rows(np.flatnonzero(~is_out).tolist()), notes=self.notes + notes) if notes else self


def read_table(
    path: PathLike,
    target: str | None = None,
    inputs: Sequence[str] | None = None,
    *,
    uncertainty: str | None = None,
    sheet: str | int | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    dayfirst: bool | None = None,
    group: str | None = None,
    across: bool | None = None,
    replicates: bool | None = None,
    trials: str | None = None,
    changes: Changes = Changes(),
) -> Table:
    """Reads CSV, TSV, whitespace-separated text, xlsx or npy, as `X`, `y`, `sample_weight` and `notes`.

    The target is the last column of numbers unless named, and the inputs are the others. Dates and times are an input
    if they are named or there is no other. `uncertainty` names a column of standard deviations of the target. `sheet`
    is a sheet's name, or the position from 0 of a sheet or of a table in a text file. `dayfirst` settles 01/02/2024.
    `group` names a column of labels, which comes back as `groups`. `across` says whether the table runs across, and
    `replicates` whether like columns are repeats of the target, where the file leaves that open. `trials` names a
    column of totals that the target is a count out of.
    """
    inputs = [inputs] if isinstance(inputs, str) else list(() if inputs is None else inputs)
    file = open_sheet(path, Writing(sheet, decimal, encoding, dayfirst, across, replicates), [target, *inputs])
    return table_of(file, target, inputs, uncertainty, group=group, trials=trials, changes=changes)


def unit_notes(file: Sheet, names: list[str]) -> list[str]:
    notes = []
    for name in names:
        column = file.numeric[name]
        if len(column.written_units) > 1:
            written = " and ".join(unit for unit in column.written_units if unit and unit != column.unit)
            notes.append(f"Read {name} in {column.unit or 'ones'}, converted from {written}.")
        elif column.unit:
            notes.append(f"Read {name} {'as fractions' if column.unit == '%' else 'without ' + column.unit}.")
    return notes


def _column_notes(file: Sheet, roles: Roles, used: list[str]) -> list[str]:
    places = {place for name in used for place in file.timed.get(name, [])}
    reasons = (
        file.left_out
        | dict.fromkeys(roles.counts, "the number of readings")
        | {name: f"the uncertainty of {owner}" for name, owner in roles.error_bars.items()}
    )
    unused = [name for name in reasons if name not in used and places.isdisjoint(file.timed.get(name, []))]
    notes = []
    if unused:
        notes.append(f"Left out columns: {shortened((f'{name} ({reasons[name]})' for name in unused), 30)}.")
    times = [name for name, own in file.timed.items() if places.isdisjoint(own)]
    if times and not places:
        notes.append(f"To fit against {times[-1]}, name it in inputs: inputs=[{times[-1]!r}].")
    return notes


def _likely_group(file: Sheet, roles: Roles) -> str | None:
    names = may_label_runs(file, roles.inputs)
    return next((name for name in names if name != roles.target and [name] != roles.inputs), None)


def _row_notes(file: Sheet, names: list[str], gaps: list[int]) -> list[str]:
    """`gaps` are the places of the rows that are left out."""
    if not gaps:
        return []
    left_out = set(gaps)
    out_of_range = {row: cell for row, cell in file.out_of_range(names).items() if row in left_out}
    examples = ", ".join(list(dict.fromkeys(out_of_range.values()))[:3])
    unsaved = {row for name in names for row in np.flatnonzero(file.cells[name] == UNSAVED).tolist()}
    reasons = {
        "blank, n/a, infinite or error cells": [row for row in gaps if row not in out_of_range and row not in unsaved],
        f"readings out of range, such as {examples}": list(out_of_range),
        "formulas with no saved values": sorted(unsaved - out_of_range.keys()),
    }
    return [
        f"Left out {len(rows)} of {len(file.lines)} rows for {reason} ({on_lines(file.lines[rows])})."
        for reason, rows in reasons.items()
        if rows
    ]


def _target(file: Sheet, name: str) -> tuple[pd.Series, pd.Series | None]:
    """With its limits in the place of values, and their sides."""
    y = file.numbers(name)
    if not (limits := file.limits(name)) or not limits[1].any():
        return y, None
    return y.mask(limits[1].to_numpy() != 0, limits[0].to_numpy()), limits[1]


def _uncertainty(
    file: Sheet, roles: Roles, y: pd.Series, is_whole: pd.Series, named: str | None
) -> tuple[pd.Series | None, str, list[str]]:
    """Of the target or an input: its standard deviations, the column that they come from, and notes."""
    deviation, source = (
        (deviations(file, named, y), named) if named else found_uncertainty(file, roles.error_bars, roles.counts, y)
    )
    if deviation is None:
        return None, source, []
    stated = f"the uncertainties in the cells of {source}" if source == y.name else f"{source} as uncertainty"
    filled, remark = (deviation, "") if y.name != roles.target else with_gaps_filled(deviation, is_whole)
    if filled is None:
        return (deviation, source, []) if named else (None, source, [f"Did not use {stated}: {remark}."])
    notes = [f"Took {source} for the uncertainty of {y.name}; if it is not, name it in target or inputs."] * (not named)
    notes = [f"Weighted the rows by {stated}."] if source == y.name else notes
    return filled, source, notes + [f"Of {stated}: {remark}."] * bool(remark)


def table_of(
    file: Sheet,
    target: str | None,
    inputs: Sequence[str] | None,
    uncertainty: str | None,
    reserved: Sequence[str] = (),
    group: str | None = None,
    trials: str | None = None,
    changes: Changes = Changes(),
) -> Table:
    """The `reserved` columns are used only if they are asked for by name."""
    asked = [name for name in (target, *(inputs or ()), uncertainty, group, trials, *reserved) if name is not None]
    file = changes.applied(with_replicates_stacked(file, asked))
    reserved = [meant(name, file.cells) or name for name in reserved] + [file.group or ""] * bool(file.group)
    if uncertainty is not None:
        uncertainty = file.find(uncertainty, "uncertainty column")
    if group is not None:
        reserved = [*reserved, group := file.find(group, "group column", numeric=False)]
    taken = [*reserved, uncertainty, *(file.find(name, "input") for name in inputs or ())]
    target, trials = target and file.find(target, "target"), trials and file.find(trials, "column of trials")
    spare = [name for name in file.numeric if name not in (*file.left_out, *taken)]
    if (totals := found_totals(file, spare, target, trials)) is None and trials:
        raise ValueError(f"no column of {file.path} holds whole counts out of {trials}; name the target")
    others = [totals.column, *(name for name in spare if is_outcome(name))] if totals else []
    roles = choose_roles(file, totals.counts if totals else target, inputs, uncertainty, [*reserved, *others])
    if group == roles.target:
        raise ValueError(f"{group!r} cannot be both the target and the group column")
    notes, columns = list(file.notes), {}
    for name in roles.inputs:
        if name in file.timed:
            columns[name], remarks = file.times(name)
            notes += remarks
        else:
            columns[name] = file.numbers(name)
    X, (y, sides) = pd.DataFrame(columns), _target(file, roles.target)
    numeric = [name for name in roles.inputs if name not in file.timed] + [roles.target]
    is_whole, total = X.notna().all(axis=1) & y.notna(), totals and totals.of(file)
    if totals and total is not None:
        is_whole &= total > 0
        whole = f"{totals.counts} + {totals.column}" if totals.is_rest else totals.column
        if not trials:
            notes.append(f"Took {y.name} for counts out of {whole}; if they are not, name {totals.column} in inputs.")
    if uncertainty is not None:
        is_whole &= file.numbers(uncertainty).notna() | (False if sides is None else sides != 0)
    deviation, source, remarks = _uncertainty(file, roles, y, is_whole, uncertainty)
    of_inputs = {name: _uncertainty(file, roles, X[name], is_whole, None) for name in numeric[:-1]}
    x_sd = pd.DataFrame({name: own.fillna(own.median()) for name, (own, _, _) in of_inputs.items() if own is not None})
    notes += [*remarks, *(note for own in of_inputs.values() for note in own[2])]
    used = [*roles.inputs, roles.target, source, *reserved, *(own[1] for own in of_inputs.values())]
    numeric += [] if uncertainty is None else [uncertainty]
    if sides is not None and len(lines := y.index[is_whole & (sides != 0)]):
        notes.append(f"Read {len(lines)} values of {y.name} as limits, which count as such ({on_lines(lines)}).")

    notes += unit_notes(file, numeric)
    notes += _column_notes(file, roles, used)
    notes += _row_notes(file, numeric, np.flatnonzero(~is_whole).tolist())
    labels, remarks = groups_in(file, group)
    notes += remarks
    if labels is not None and labels.isna().all():
        raise ValueError(f"the group column {group!r} is empty")
    if labels is not None and len(lacking := y.index[is_whole & labels.isna()]):
        notes.append(f"Left out {len(lacking)} rows that have no {group} ({on_lines(lacking)}).")
        is_whole &= labels.notna()
    if likely := None if reserved else _likely_group(file, roles):
        notes.append(f"If {likely} labels runs of one experiment, set INFER.group={likely} to fit them with one law.")
    weight = None if deviation is None else weights(file, deviation[is_whole])
    units = {name: unit for name in numeric if name != uncertainty and (unit := file.unit_of_numbers(name))}
    by_row = labels, sides, total, None if x_sd.empty else x_sd, changes.row_numbers(file)
    further: list[Any] = [None if own is None else own[is_whole] for own in by_row]
    table = Table(X[is_whole], y[is_whole], weight, notes, units, *further)
    taken_as = {own[1]: "x_uncertainty" for own in of_inputs.values() if own[0] is not None}
    taken_as |= {source: "uncertainty"} if deviation is not None else {}
    taken_as |= {totals.column: "trials"} if totals else {}
    taken_as |= {str(labels.name): "group"} if labels is not None else {}
    taken_as |= dict.fromkeys(roles.inputs, "inputs") | {roles.target: "target"}
    return replace(table, rows_read=len(file.lines), roles=taken_as, likely_group=likely)


def read_inputs(
    path: PathLike,
    names: list[str],
    writing: Writing = Writing(),
    *,
    times: Sequence[str] = (),
    units: Mapping[str, str] | None = None,
    group: str | None = None,
) -> pd.DataFrame:
    """The named columns, with a row for each of the file's. Without a header, x2 is the second column of numbers.

    Those in `times` are read as dates or times. The others are converted to `units`, a fitted table's. The labels in
    `group` come last, if the file has such a column.
    """
    file = open_sheet(path, writing, names)
    sources = dict(zip(names, names, strict=True))
    if not (file.has_header or set(names) <= {*file.numeric, *file.timed}):
        plain = [name for name in names if name not in times]
        measured = [name for name in file.numeric if name not in file.left_out]
        if len(measured) in (len(plain), len(plain) + 1):
            sources |= dict(zip(plain, measured, strict=False))
        longest_first = sorted(file.timed, key=lambda name: -len(file.timed[name]))
        sources |= dict(zip([name for name in names if name in times], longest_first, strict=False))
    sources = {name: file.find(source, "input") for name, source in sources.items()}
    columns = {}
    for name, source in sources.items():
        if name != source and list(sources.values()).count(source) > 1:  # T must not stand for t as well
            raise ValueError(f"unknown input {name!r}; the columns of {file.path} are {shortened(file.cells, 40)}")
        if name in times:
            columns[name] = file.times(source)[0]
        elif source in file.numeric:
            way = converter(name, file.unit_of_numbers(source), (units or {}).get(name), str(file.path))
            columns[name] = way(file.numbers(source))
        else:
            raise ValueError(f"the input {name!r} does not hold numbers: it is dates or times")
    if group and (own := meant(group, file.cells)):
        columns.setdefault(group, groups_in(file, own)[0])
    return pd.DataFrame(columns, file.lines)
