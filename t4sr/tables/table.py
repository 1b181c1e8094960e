"""From a file to inputs and a target, saying aloud what was left out."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

import pandas as pd

from t4sr.files import PathLike
from t4sr.tables.cells import UNSAVED
from t4sr.tables.columns import INDEX, TEXT
from t4sr.tables.grid import as_label
from t4sr.tables.roles import Roles, choose_roles
from t4sr.tables.sheet import Sheet
from t4sr.tables.uncertainty import deviations, weights
from t4sr.tables.units import factor
from t4sr.wording import on_lines

_RUN_NAME = re.compile(r"(subject|patient|run|group|batch|sample|trial|replicate|series)([ _]?(id|no|number))?", re.I)


@dataclass
class Table:
    """Its frames are indexed by line number in the file."""

    X: pd.DataFrame  # dates are datetime64, clock times and durations timedelta64
    y: pd.Series
    sample_weight: pd.Series | None  # 1/sd**2
    notes: list[str]
    units: dict[str, str] = field(default_factory=dict)  # of the columns whose cells name one
    groups: pd.Series | None = None  # each row's label
    _stated_units: dict[str, str] = field(default_factory=dict)  # in the cells, a row of units or the header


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
) -> Table:
    """Reads CSV, TSV, whitespace-separated text, xlsx or npy, as `X`, `y`, `sample_weight` and `notes`.

    The target is the last column of numbers unless named, and the inputs are the others. Dates and times are an input
    if they are named or there is no other. `uncertainty` names a column of standard deviations of the target. `sheet`
    is a sheet's name, or the position from 0 of a sheet or of a table in a text file. `dayfirst` settles 01/02/2024.
    `group` names a column of labels, which comes back as `groups`.
    """
    file = Sheet(path, sheet, decimal, encoding, group is None, dayfirst)
    return table_of(file, target, inputs, uncertainty, group=group)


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
    reasons = file.left_out | {name: f"the uncertainty of {owner}" for name, owner in roles.error_bars.items()}
    unused = [name for name in reasons if name not in used and places.isdisjoint(file.timed.get(name, []))]
    notes = []
    if unused:
        notes.append(f"Left out columns: {', '.join(f'{name} ({reasons[name]})' for name in unused)}.")
    times = [name for name, own in file.timed.items() if places.isdisjoint(own)]
    if times and not places:
        notes.append(f"To fit against {times[-1]}, name it in inputs: inputs=[{times[-1]!r}].")
    for name in roles.inputs:
        if name in file.numeric and file.numeric[name].spreads is not None:
            notes.append(f"Read {name} without its uncertainties; only the target's are used.")
    return notes


def labels_in(file: Sheet, name: str) -> pd.Series:
    """As numbers, if that changes none of them."""
    cells = file.cells[name].map(lambda cell: " ".join(as_label(cell).split()))
    cells = cells.mask(cells == "").rename(name)
    is_whole = cells.dropna().str.fullmatch(r"0|-?[1-9]\d{0,14}").all()
    return cells.map(int, na_action="ignore").astype("Int64") if is_whole else cells


def _label_notes(file: Sheet, roles: Roles) -> list[str]:
    unused = [name for name, kind in file.left_out.items() if kind in (TEXT, INDEX) and name not in roles.inputs]
    numbered = [name for name in roles.inputs if _RUN_NAME.fullmatch(name) and len(roles.inputs) > 1]
    for name in [*unused, *numbered]:
        cells = file.cells[name][file.cells[name] != ""]
        if name != roles.target and 2 <= cells.nunique() <= len(cells) / 2 and len(cells) > len(file.cells[name]) / 2:
            return [f"If {name} labels runs of one experiment, set INFER.group={name} to fit them with one law."]
    return []


def _row_notes(file: Sheet, names: list[str], gaps: list[int]) -> list[str]:
    if not gaps:
        return []
    out_of_range = file.out_of_range(names)
    examples = ", ".join(list(dict.fromkeys(out_of_range.values()))[:3])
    unsaved = {line for name in names for line in file.cells[name].index[file.cells[name] == UNSAVED]}
    reasons = {
        "blank, n/a, infinite or error cells": [n for n in gaps if n not in out_of_range and n not in unsaved],
        f"readings out of range, such as {examples}": list(out_of_range),
        "formulas with no saved values": sorted(unsaved - out_of_range.keys()),
    }
    return [
        f"Left out {len(lines)} of {len(file.lines)} rows for {reason} ({on_lines(lines)})."
        for reason, lines in reasons.items()
        if lines
    ]


def _found_uncertainty(file: Sheet, roles: Roles, y: pd.Series) -> tuple[pd.Series | None, str]:
    """The target's standard deviations, if the file states them unasked, and the column that does."""
    spreads = file.spreads(roles.target)
    if spreads is not None:
        return pd.Series(spreads, y.index), roles.target
    own = [name for name, owner in roles.error_bars.items() if owner == roles.target]
    return (deviations(file, own[0], y), own[0]) if len(own) == 1 else (None, "")


def table_of(
    file: Sheet,
    target: str | None,
    inputs: Sequence[str] | None,
    uncertainty: str | None,
    reserved: Sequence[str] = (),
    group: str | None = None,
) -> Table:
    """The `reserved` columns are used only if they are asked for by name."""
    if uncertainty is not None:
        uncertainty = file.find(uncertainty, "uncertainty column")
    if group is not None:
        reserved = [*reserved, group := file.find(group, "group column", numeric=False)]
    roles = choose_roles(file, target, inputs, uncertainty, reserved)
    if group == roles.target:
        raise ValueError(f"{group!r} cannot be both the target and the group column")
    notes, columns = list(file.notes), {}
    for name in roles.inputs:
        if name in file.timed:
            columns[name], remarks = file.times(name)
            notes += remarks
        else:
            columns[name] = file.numbers(name)
    X, y = pd.DataFrame(columns), file.numbers(roles.target)
    numeric = [name for name in roles.inputs if name not in file.timed] + [roles.target]
    is_whole = X.notna().all(axis=1) & y.notna()

    if uncertainty is not None:
        deviation, source = deviations(file, uncertainty, y), uncertainty
        is_whole &= deviation.notna()
        numeric.append(uncertainty)
    else:
        deviation, source = _found_uncertainty(file, roles, y)
        stated = f"the uncertainties in the cells of {source}" if source == roles.target else f"{source} as uncertainty"
        if deviation is not None and len(lacking := y.index[is_whole & ~(deviation > 0)]):
            notes.append(f"Did not use {stated}: on {on_lines(lacking)} there is none above 0.")
            deviation = None
        elif deviation is not None and source == roles.target:
            notes.append(f"Weighted the rows by {stated}.")
        elif deviation is not None:
            notes.append(f"Took {source} for the uncertainty of {y.name}; if it is not, name it in target or inputs.")

    notes += unit_notes(file, numeric)
    notes += _column_notes(file, roles, [*roles.inputs, roles.target, source, *reserved])
    notes += _row_notes(file, numeric, y.index[~is_whole].tolist())
    labels = None if group is None else labels_in(file, group)
    if labels is not None and labels.isna().all():
        raise ValueError(f"the group column {group!r} is empty")
    if labels is not None and len(lacking := y.index[is_whole & labels.isna()]):
        notes.append(f"Left out {len(lacking)} rows that have no {group} ({on_lines(lacking)}).")
        is_whole &= labels.notna()
    notes += [] if reserved else _label_notes(file, roles)
    weight = None if deviation is None else weights(file, deviation[is_whole])
    units = {name: file.numeric[name].unit for name in numeric if file.numeric[name].unit}
    labelled = {name: file.stated_units.get(name, "") for name in numeric}
    labelled |= {name: "1" if unit == "%" else unit for name, unit in units.items()}  # those cells became fractions
    return Table(X[is_whole], y[is_whole], weight, notes, units, None if labels is None else labels[is_whole], labelled)


def conversion(unit: str | None, wanted: str | None, what: str) -> Fraction:
    if (scale := factor(unit, wanted) if unit and wanted else Fraction(1)) is None:
        raise ValueError(f"{what} is in {unit}, which cannot be converted to {wanted}")
    return scale


def _in_unit(file: Sheet, name: str, wanted: str | None) -> pd.Series:
    scale = conversion(file.numeric[name].unit, wanted, f"{name} in {file.path}")
    return file.numbers(name) * scale.numerator / scale.denominator


def read_inputs(
    path: PathLike,
    names: list[str],
    sheet: str | int | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    *,
    times: Sequence[str] = (),
    units: Mapping[str, str] | None = None,
    dayfirst: bool | None = None,
    group: str | None = None,
) -> pd.DataFrame:
    """The named columns, with a row for each of the file's. Without a header, x2 is the second column of numbers.

    Those in `times` are read as dates or times. Cells that name a unit are converted to `units`, a fitted table's.
    The labels in `group` come last, if the file has such a column.
    """
    file = Sheet(path, sheet, decimal, encoding, group is None, dayfirst)
    sources = dict(zip(names, names, strict=True))
    if not (file.has_header or set(names) <= {*file.numeric, *file.timed}):
        plain = [name for name in names if name not in times]
        measured = [name for name in file.numeric if name not in file.left_out]
        if len(measured) in (len(plain), len(plain) + 1):
            sources |= dict(zip(plain, measured, strict=False))
        longest_first = sorted(file.timed, key=lambda name: -len(file.timed[name]))
        sources |= dict(zip([name for name in names if name in times], longest_first, strict=False))
    columns = {}
    for name, source in sources.items():
        source = file.find(source, "input")
        if name in times:
            columns[name] = file.times(source)[0]
        elif source in file.numeric:
            columns[name] = _in_unit(file, source, (units or {}).get(name))
        else:
            raise ValueError(f"the input {name!r} does not hold numbers: it is dates or times")
    if group in file.cells:
        columns.setdefault(group, labels_in(file, group))
    return pd.DataFrame(columns, file.lines)
