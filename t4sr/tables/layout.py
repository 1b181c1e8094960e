"""Finds the header and the rows of data in a grid, among titles, comments, units and footers."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from t4sr.tables.grid import WHITESPACE, Grid, is_comment, uncommented
from t4sr.tables.numbers import is_missing, is_number

_HEAD = 300
_SYMBOL = (
    r"(?:[fpnuµμmcdhkMGT]?(?:m|g|s|A|K|mol|Hz|N|Pa|J|W|C|V|F|Ω|[oO]hms?|S|T|H|[lL]|M|eV|bar|pc|Wh|cal|rad|yr|Bq|Gy|t)"
    r"|°[CF]?|deg\w*|min|h|hr|d|days?|years?|hours?|sec\w*|met(?:er|re)s?|volts?|kelvin|AU|au|a\.u\.|mag|atm|psi|[Tt]orr"
    r"|mmHg|rpm|dB|ppm|ppb|in|ft|lb|mi|mph|Å|USD|EUR|counts?|units?|%|[$€£]|1)(?:\^?-?\d|[⁻¹²³]+)?"
)
_UNIT = re.compile(rf"\(.*\)|\[.*\]|(?:in )?{_SYMBOL}(?:[ */·.]{_SYMBOL})*")
_SUMMARY = re.compile(r"(grand |sub)?totals?|sum(me)?|mean|average|avg|median|st\.? ?d(ev)?\.?|sd|min|max", re.I)


class Layout(NamedTuple):
    body: pd.DataFrame  # its columns are the header's names, which may be empty or repeated
    notes: list[str]


def _is_units(cells: list[str]) -> bool:
    given = [cell for cell in cells if not is_missing(cell)]
    return bool(given) and sum(bool(_UNIT.fullmatch(cell)) for cell in given) > 0.6 * len(given)


def _first_data_row(head: pd.DataFrame) -> tuple[int, np.ndarray]:
    """Its position, and which columns hold numbers."""
    numbers, gaps = head.map(is_number).to_numpy(bool), head.map(is_missing).to_numpy(bool)
    counts = numbers.sum(axis=1)
    if not counts.any():
        raise ValueError("it holds no numbers")
    typical = counts >= np.median(counts[counts > 0])
    numeric = numbers[typical].sum(axis=0) > (~numbers & ~gaps)[typical].sum(axis=0)
    is_data = (numbers | gaps)[:, numeric].all(axis=1) & (2 * numbers[:, numeric].sum(axis=1) >= numeric.sum())
    is_words = ~(numbers | gaps)[:, numeric]
    is_header = is_words.all(axis=1) & (np.arange(len(head)) < np.flatnonzero(typical)[typical.sum() // 2])
    # Lines such as "Run, 7" above a header look like data, but are too few to be the table.
    after = max((row for row in np.flatnonzero(is_header) if is_data[:row].sum() < 2 or row == 0), default=0)
    if is_header[after]:  # under a clear header, a line with one bad cell is data, and not a second header
        is_units = np.array([_is_units(cells) for cells in head.to_numpy().tolist()])
        is_data |= (2 * numbers[:, numeric].sum(axis=1) >= numeric.sum()) & ~is_units
    return after + int(is_data[after:].argmax()), numeric


def _spellings(grid: Grid, line: int) -> list[list[str]]:
    """The ways in which a line above the data can be read as a header."""
    cells = grid.cells.loc[line].tolist()
    if is_comment(cells[0]) and (uncommented(cells[0]) or grid.separator == WHITESPACE):
        cells = [uncommented(cells[0]), *cells[1:]] if uncommented(cells[0]) else [*cells[1:], ""]
    if grid.separator != WHITESPACE or line > len(grid.lines):
        return [cells]
    text = uncommented(grid.lines[line - 1]).strip()  # names with spaces in them
    others = [re.split(r"\s{2,}|\t", text), re.split(r"\s+(?![\s(\[])", text)]
    return [cells, *(names + [""] * (len(cells) - len(names)) for names in others)]


def _header(grid: Grid, above: list[int], body: pd.DataFrame, numeric: np.ndarray) -> tuple[list[str], list[int]]:
    """The names, all empty if there are none, and the lines that they and the units stand on."""
    filled = (body[:_HEAD] != "").mean().to_numpy() > 0.5
    needed, last = np.flatnonzero(numeric & filled), np.flatnonzero(filled)[-1]
    first = body.iloc[:_HEAD, 0].tolist()
    has_row_names = not numeric[0] or first == [str(n + 1) for n in range(len(first))]
    found = []
    for line in above:
        for cells in _spellings(grid, line):
            width = max((j + 1 for j, cell in enumerate(cells) if cell), default=0)
            if width == last > 1 and has_row_names and filled[0] and cells[0]:  # as R writes them
                cells, width = ["", *cells[:-1]], width + 1
            named = sum(bool(cells[j].strip("-–—=")) for j in needed)
            is_plain = not is_comment(grid.cells.loc[line, 0])
            if named >= min(len(needed), max(2, len(needed) * (0.6 if is_plain else 1))) and (
                grid.separator != WHITESPACE or width == last + 1
            ):
                found.append(((is_plain, named), line, cells))
                break
    best = max((merit for merit, _, _ in found), default=None)
    # The line above a full row of units may itself leave an index column unnamed.
    found = [entry for entry in found if best and entry[0][0] == best[0] and entry[0][1] >= best[1] - (not entry[2][0])]
    if len(found) > 1 and above.index(found[-1][1]) == above.index(found[-2][1]) + 1 and _is_units(found[-1][2]):
        found.pop()
    if not found:
        closest = grid.cells.loc[above[-1]] if above else pd.Series([""])
        if grid.separator == "," and 1 < (closest != "").sum() <= last and not is_comment(closest[0]):
            raise ValueError(f"line {body.index[0]} has more cells than line {above[-1]} has names; is a number split?")
        return [""] * body.shape[1], []
    _, line, names = found[-1]
    return names, [line, *(later for later in above if later > line and _is_units(grid.cells.loc[later].tolist()))]


def _is_column_numbers(rows: pd.DataFrame) -> bool:
    """Whether the first row is the header 0, 1, 2 that pandas gives an array, and not the start of a series."""
    is_counting = rows.iloc[0].tolist() == [str(j) for j in range(rows.shape[1])]
    is_series = pd.to_numeric(rows.iloc[:_HEAD, 0].str.replace(",", "."), errors="coerce").is_monotonic_increasing
    return is_counting and not all(map(str.isdecimal, rows.iloc[-1])) and not (is_series and rows.shape[1] < 3)


def _listed(lines: list[int]) -> str:
    return f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:8]))}{', ...' * (len(lines) > 8)}"


def find_layout(grid: Grid) -> Layout:
    cells = grid.cells[(grid.cells != "").any(axis=1)]
    if cells.empty:
        raise ValueError("it is empty")
    rows = cells[~cells[0].map(is_comment).astype(bool)]
    start, numeric = _first_data_row(rows[:_HEAD])
    start += start == 0 and _is_column_numbers(rows.loc[:, numeric])
    body, above = rows[start:], [line for line in cells.index[: 2 * _HEAD] if line < rows.index[start]]
    filled = (body != "").to_numpy()
    if min(part.mean(axis=0).max() for part in (filled[:_HEAD], filled)) <= 0.5:
        raise ValueError("no column is more than half filled")
    names, header_lines = _header(grid, above, body, numeric)
    skipped = [line for line in above if line not in header_lines and line in rows.index]
    notes = [f"Skipped {_listed(skipped)}, above the data."] * bool(skipped)
    notes += [f"Took {_listed(header_lines[1:])} for units."] * (len(header_lines) > 1)
    commented = cells.loc[body.index[0] :].drop(body.index)
    hidden = [line for line, row in commented.iterrows() if sum(map(is_number, row)) >= max(numeric.sum() - 1, 1)]
    notes += [f"Took {_listed(hidden)} for comments, although they hold numbers."] * bool(hidden)

    width = max([j + 1 for j, name in enumerate(names) if name] or [np.flatnonzero(filled.mean(axis=0) > 0.5)[-1] + 1])
    if grid.separator in (",", WHITESPACE):
        for line in body.index[filled[:, width:].any(axis=1)][:_HEAD]:
            row = body.loc[line].tolist()
            if is_number(row[width]) and is_number(row[width - 1]):
                raise ValueError(f"line {line} has more cells than the table has columns; is a number or a name split?")
    if grid.separator == WHITESPACE:  # which cell a short line lacks cannot be told
        body = body.mask(np.repeat(~filled[:, width - 1 : width], body.shape[1], axis=1), "")
    labels = body.loc[:, ~numeric | (np.arange(len(numeric)) == 0)]
    is_summary = labels[-8:].map(lambda cell: bool(_SUMMARY.fullmatch(cell.rstrip(":"))))
    is_summary &= labels[-8:].apply(lambda own: own.map(labels[own.name].value_counts()) == 1)  # "min" may be a unit
    summaries = is_summary.index[is_summary.any(axis=1)].tolist()
    notes += [f"Skipped {_listed(summaries)}, a summary."] * bool(summaries)
    return Layout(body.drop(summaries).set_axis([" ".join(name.split()) for name in names], axis=1), notes)
