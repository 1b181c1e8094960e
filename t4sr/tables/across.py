"""Tables that run across: each row is a quantity, or the header holds years and each row is one series."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from t4sr.tables.blocks import Block, Rows
from t4sr.tables.cells import NUMBER, TIME, WORD, kind_of
from t4sr.tables.grid import MAX_COLUMNS, as_label
from t4sr.tables.names import bare, meant, name_and_unit
from t4sr.tables.numbers import read_column
from t4sr.tables.questions import OpenQuestion

_YEAR = re.compile(r"(?:[XY]|FY|YR)?((?:1[6-9]|20)\d\d)(?: \[\w+\])?", re.IGNORECASE)
_AXIS = re.compile(r"years?|jahr|date|time|days?|cycle.*|t|x", re.IGNORECASE)
_SERIES = re.compile(r"|(.* )?(name|id|sample|subject|well|group|treatment|condition|site|strain|label)s?", re.I)
VALUE = "value"  # the name of a target that the file does not name


class Long(NamedTuple):
    """A row for each cell of a wide table."""

    names: list[str]
    body: pd.DataFrame
    group: str | None  # the column that tells its series apart
    top: int  # the line of its header


def years_in(cells: Sequence[str]) -> list[int]:
    """If they are all years, in order."""
    found = [_YEAR.fullmatch(as_label(cell)) for cell in cells]
    years = [int(year[1]) for year in found if year]
    return years if len(years) == len(cells) and abs(np.sign(np.diff(years)).sum()) == len(years) - 1 else []


def _numbers(cells: Sequence[str]) -> np.ndarray:
    readings = read_column(np.array(cells, object)).readings
    return np.fmin(readings["."], readings[","])


def _is_ramp(cells: list[str], evenly: bool = False) -> bool:
    """Whether they could be the settings of an input: times, or numbers that only rise or only fall."""
    if len(cells) < 3 or all(kind_of(cell) == TIME for cell in cells):
        return len(cells) >= 3
    steps = np.diff(_numbers(cells))
    return bool(((steps > 0).all() or (steps < 0).all()) and (not evenly or np.allclose(steps, steps[0], 0.01)))


def _axis_in(row: np.ndarray) -> np.ndarray:
    """The places of the years or other values that a row ends in."""
    places = np.flatnonzero(row != "")
    is_value = [kind_of(cell) >= NUMBER or bool(_YEAR.fullmatch(cell)) for cell in row[places]]
    return places[len(places) - [*is_value[::-1], False].index(False) :]


def as_long(rows: Rows, block: Block, across: bool | None, named: Sequence[str]) -> Long | None:
    """If its header holds the values of an input, and its rows have labels."""
    for top in range(max(block.start - 1, 0), block.start + 1):
        header, places = rows.text[top], _axis_in(rows.text[top])
        axis, below = header[places].tolist(), slice(top + 1, block.end)
        labels = [j for j in range(places[0] if len(places) else 0) if (rows.kinds[below, j] == WORD).any()]
        if len(axis) < 3 or not labels or any(meant(name, map(as_label, axis)) for name in named):
            continue
        corner, years = bare(header[labels[0]]), years_in(axis)
        is_dated = (
            all(kind_of(cell) == TIME for cell in axis)
            and block.end > top + 1
            and rows.kinds[top + 1, places[-1]] != TIME
        )
        if _AXIS.fullmatch(corner) or not _is_ramp([str(year) for year in years] or axis):
            continue
        is_even = _is_ramp([str(year) for year in years], evenly=True)
        if not (
            is_even
            or is_dated
            or (years and (across or len(years) > 4))
            or (_SERIES.fullmatch(corner) and (corner or len(axis) > 3))
        ):
            continue
        kept = [j for j in range(places[0]) if header[j] or j in labels]
        cells, lines = rows.text[below], rows.lines[below]
        row, column = np.nonzero(cells[:, places] != "")
        settings = np.array([str(year) for year in years] or axis, object)
        body = np.column_stack([cells[:, kept][row], settings[column], cells[:, places][row, column]])
        names = [header[j] or f"label{f' {j + 1}' * bool(place)}" for place, j in enumerate(kept)]
        distinct = [len(set(cells[:, j])) * (j in labels) for j in kept]
        if 1 < len(cells) > max(distinct):  # it takes several columns to tell the rows apart
            names.append("series")
            joined = np.array([" / ".join(own) for own in cells[:, labels]], object)
            body, distinct = np.insert(body, len(kept), joined[row], axis=1), [*distinct, len(cells)]
        group = names[int(np.argmax(distinct))] if len(cells) > 1 else None
        names += ["year" if years else "time" if is_dated else "x", VALUE]
        return Long(names, pd.DataFrame(body, lines[row], dtype=object), group, int(rows.lines[top]))
    return None


def turned(rows: Rows, block: Block, across: bool | None, named: Sequence[str]) -> pd.DataFrame | None:
    """With a row for each of its columns, if each of its rows is a quantity with a name."""
    has_heading = block.start > 0 and rows.words[block.start - 1] >= 0.6 * len(rows.main)
    cells = rows.text[block.start : block.end]
    first = int(np.argmax((cells != "").any(axis=0)))
    names, count = cells[:, first].tolist(), len(rows.main)
    if len(cells) > MAX_COLUMNS:
        if across:
            raise ValueError(f"turned round, it has more than the limit of {MAX_COLUMNS:,} columns")
        return None
    if not across:
        is_named = first < rows.main[0] and len(set(names)) == len(names) > 1 and set(map(kind_of, names)) == {WORD}
        header = rows.text[block.start - 1] if has_heading else cells[0, rows.main]
        if not is_named or count < 3 or any(meant(name, map(as_label, header)) for name in named):
            return None
        if not any(meant(name, names) for name in named):
            top = cells[0, rows.main].tolist()
            has_units = 2 * sum(bool(name_and_unit(name)[1]) for name in names) > len(names)
            is_axis = _AXIS.fullmatch(bare(names[0])) or has_units or (count > 4 and _is_ramp(top, evenly=True))
            if has_heading and not (has_units and count > len(cells)):
                return None
            if not (has_heading or (_is_ramp(top) and (is_axis or count > max(len(cells), 3)))):
                if count > max(len(cells), 3):
                    raise OpenQuestion(
                        f"its rows have names and its columns do not; set across to true if {names[0]}, {names[1]} "
                        "and so on are the quantities, or to false",
                        "across",
                        f"Does the table run across, with a row for each of {names[0]}, {names[1]} and so on?",
                    )
                return None
    cells = rows.text[block.start - has_heading : block.end].T
    return pd.DataFrame(cells, np.arange(1, len(cells) + 1), dtype=object)
