"""From a file to inputs and a target, saying aloud what was left out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from t4sr.files import PathLike
from t4sr.tables.cells import UNSAVED
from t4sr.tables.roles import Roles, choose_roles
from t4sr.tables.sheet import Sheet
from t4sr.tables.uncertainty import deviations, weights
from t4sr.tables.units import factor
from t4sr.wording import on_lines


@dataclass
class Table:
    """Its frames are indexed by line number in the file."""

    X: pd.DataFrame  # dates are datetime64, clock times and durations timedelta64
    y: pd.Series
    sample_weight: pd.Series | None  # 1/sd**2
    notes: list[str]
    units: dict[str, str] = field(default_factory=dict)  # of the columns whose cells name one
    groups: pd.Series | None = None  # each row's label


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
) -> Table:
    """Reads CSV, TSV, whitespace-separated text, xlsx or npy, as `X`, `y`, `sample_weight` and `notes`.

    The target is the last column of numbers unless named, and the inputs are the others. Dates and times are an input
    if they are named or there is no other. `uncertainty` names a column of standard deviations of the target. `sheet`
    is a sheet's name, or the position from 0 of a sheet or of a table in a text file. `dayfirst` settles 01/02/2024.
    """
    return table_of(Sheet(path, sheet, decimal, encoding, dayfirst=dayfirst), target, inputs, uncertainty)


def _unit_notes(file: Sheet, names: list[str]) -> list[str]:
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
    file: Sheet, target: str | None, inputs: Sequence[str] | None, uncertainty: str | None, reserved: Sequence[str] = ()
) -> Table:
    """The `reserved` columns are used only if they are asked for by name."""
    if uncertainty is not None:
        uncertainty = file.find(uncertainty, "uncertainty column")
    roles = choose_roles(file, target, inputs, uncertainty, reserved)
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

    notes += _unit_notes(file, numeric)
    notes += _column_notes(file, roles, [*roles.inputs, roles.target, source, *reserved])
    notes += _row_notes(file, numeric, y.index[~is_whole].tolist())
    weight = None if deviation is None else weights(file, deviation[is_whole])
    units = {name: file.numeric[name].unit for name in numeric if file.numeric[name].unit}
    return Table(X[is_whole], y[is_whole], weight, notes, units)


def _in_unit(file: Sheet, name: str, wanted: str | None) -> pd.Series:
    values, unit = file.numbers(name), file.numeric[name].unit
    if not (unit and wanted):
        return values
    scale = factor(unit, wanted)
    if scale is None:
        raise ValueError(f"{name} is in {unit} in {file.path}, but was fitted in {wanted}")
    return values * scale.numerator / scale.denominator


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
) -> pd.DataFrame:
    """The named columns, with a row for each of the file's. Without a header, x2 is the second column of numbers.

    Those in `times` are read as dates or times. Cells that name a unit are converted to `units`, a fitted table's.
    """
    file = Sheet(path, sheet, decimal, encoding, dayfirst=dayfirst)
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
    return pd.DataFrame(columns, file.lines)
