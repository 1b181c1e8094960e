"""Finds the names of the columns, and their units, among the lines above the data."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from t4sr.tables.cells import is_comment, is_value, uncommented
from t4sr.tables.grid import WHITESPACE, Grid
from t4sr.tables.numbers import is_missing
from t4sr.tables.units import is_unit

_JUDGED = 300  # rows of data, and lines above them
_AS_UNIT = re.compile(r"\(.*\)|\[.*\]|\w+(:\w+)+|[ymd]+([-/.][ymd]+){2}( \w+(:\w+)+)?", re.IGNORECASE)


class Header(NamedTuple):
    names: list[str]  # all empty if there are none
    units: list[str]
    lines: list[int]  # of the names, then of the units


class _Candidate(NamedTuple):
    line: int
    cells: list[str]
    is_plain: bool  # not a comment
    named: int  # columns of numbers


def _is_unit(cell: str) -> bool:
    return is_unit(cell) or (bool(_AS_UNIT.fullmatch(cell)) and not is_value(cell))


def is_units(cells: list[str]) -> bool:
    given = [cell for cell in cells if not is_missing(cell)]
    if given[:1] == ["t"]:  # time, far more often than tonnes
        return False
    return sum(map(_is_unit, given)) > 0.6 * len(given)


def _is_under_names(cells: list[str], names: list[str]) -> bool:
    """Whether this line holds the units of the names above it."""
    if any(name.endswith((":", "=")) for name in names):  # a setting
        return False
    own = [cell for cell, name in zip(cells, names, strict=False) if cell != name]  # a merged cell fills both lines
    if any(map(is_value, own)) and not any(map(is_value, names)):  # settings at the end of both lines
        return any(_is_unit(cell) for cell in own if not is_value(cell))
    return is_units(own)


def _spellings(grid: Grid, line: int) -> list[list[str]]:
    """The ways in which a line above the data can be read as a header."""
    cells = grid.cells.loc[line].tolist()
    if is_comment(cells[0]) and (uncommented(cells[0]) or grid.separator == WHITESPACE):
        cells = [uncommented(cells[0]), *cells[1:]] if uncommented(cells[0]) else [*cells[1:], ""]
    if grid.separator != WHITESPACE or line > len(grid.lines):
        return [cells]
    text = uncommented(grid.lines[line - 1]).strip()  # names with spaces in them
    others = [re.split(r"\s{2,}|\t", text), re.split(r"\s(?![\s(\[])", " ".join(text.split()))]
    return [cells, *(names + [""] * (len(cells) - len(names)) for names in others)]


def _candidates(grid: Grid, above: list[int], body: pd.DataFrame, numeric: np.ndarray) -> list[_Candidate]:
    """The lines that name the most columns."""
    filled = (body[:_JUDGED] != "").mean().to_numpy() > 0.5
    needed, last = np.flatnonzero(numeric & filled), np.flatnonzero(filled)[-1]
    first = body.iloc[:_JUDGED, 0].tolist()
    has_row_names = not numeric[0] or first == [str(n + 1) for n in range(len(first))]
    found = []
    for line in above:
        is_plain = not is_comment(grid.cells.at[line, 0])
        enough = min(len(needed), max(2, len(needed) * (0.6 if is_plain else 1)))
        for cells in _spellings(grid, line):
            width = max((j + 1 for j, cell in enumerate(cells) if cell), default=0)
            if width == last > 1 and has_row_names and filled[0] and cells[0]:  # as R writes them
                cells, width = ["", *cells[:-1]], width + 1
            named = sum(bool(cells[j].strip("-–—=")) for j in needed)
            if named >= enough and (grid.separator != WHITESPACE or width == last + 1):
                found.append(_Candidate(line, cells, is_plain, named))
                break
    if not found:
        return []
    is_plain, most = max((own.is_plain, own.named) for own in found)
    # The line above a full row of units may itself leave an index column unnamed.
    return [own for own in found if own.is_plain == is_plain and own.named >= (most if own.cells[0] else most - 1)]


def _is_setting(cells: list[str], width: int) -> bool:
    """Such as "Points, 40". Above two columns it has as many cells as a header."""
    given = [cell for cell in cells if cell]
    return width <= 2 and len(given) == 2 and not is_value(given[0]) and (is_value(given[1]) or given[0][-1] in ":=")


def find_header(grid: Grid, above: list[int], body: pd.DataFrame, numeric: np.ndarray) -> Header:
    """`numeric` marks the columns of numbers."""
    above, blank = above[-_JUDGED:], [""] * body.shape[1]
    width = int(((body[:_JUDGED] != "").mean() > 0.5).sum())
    found = _candidates(grid, above, body, numeric)
    if not found:
        closest = grid.cells.loc[above[-1]].tolist() if above else [""]
        is_short = 1 < sum(map(bool, closest)) < width and not is_comment(closest[0])
        if grid.separator == "," and is_short and not _is_setting(closest, 2):
            raise ValueError(f"line {body.index[0]} has more cells than line {above[-1]} has names; is a number split?")
        return Header(blank, blank, [])
    header, unit_lines = found[-1], []
    if len(found) > 1:
        upper = found[-2]
        is_next = above.index(header.line) == above.index(upper.line) + 1
        if is_next and not _is_setting(upper.cells, width) and _is_under_names(header.cells, upper.cells):
            header, unit_lines = upper, [header.line]
        elif _is_setting(header.cells, width) and upper.line == header.line - 1:
            return Header(blank, blank, [])  # the last of a block of settings
    for line in above:
        if line > header.line and line not in unit_lines and is_units(grid.cells.loc[line].tolist()):
            unit_lines.append(line)
    units = grid.cells.loc[unit_lines[0]].tolist() if unit_lines else blank
    names = [" ".join(name.split()) for name in (header.cells + blank)[: len(blank)]]
    return Header(names, [unit.strip("()[]") for unit in units], [header.line, *unit_lines])
