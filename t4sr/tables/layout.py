"""Parts a grid into a header and rows of data, and says what it skips: titles, settings, comments and footers."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from t4sr.tables.blocks import Block, Rows
from t4sr.tables.cells import BLANK, DITTO, NUMBER, WORD, is_comment
from t4sr.tables.columns import settings_beside
from t4sr.tables.grid import WHITESPACE, Grid
from t4sr.tables.header import Header, find_header
from t4sr.tables.numbers import is_number
from t4sr.wording import on_lines

_HEAD = 300
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum(me)?|mean|average|avg|median|st\.? ?d(ev)?\.?|sd|min|max):?", re.I)


class Layout(NamedTuple):
    body: pd.DataFrame
    header: Header  # its names may be empty or repeated
    settings: set[int]  # the places of columns that hold settings beside the table
    notes: list[str]


def _is_column_numbers(rows: pd.DataFrame) -> bool:
    """Whether the first row is the header 0, 1, 2 that pandas gives an array, and not the start of a series."""
    if rows.empty or rows.iloc[0].tolist() != [str(j) for j in range(rows.shape[1])]:
        return False
    is_series = pd.to_numeric(rows.iloc[:_HEAD, 0].str.replace(",", "."), errors="coerce").is_monotonic_increasing
    return not all(map(str.isdecimal, rows.iloc[-1])) and not (is_series and rows.shape[1] < 3)


def _chosen(tables: list[Block], position: str | int | None) -> int:
    if position is None:
        return 0
    if str(position) not in map(str, range(len(tables))):
        holds = f"; its tables are 0 to {len(tables) - 1}" if len(tables) > 1 else ""
        raise ValueError(f"it is not a workbook, so it has no sheet {position!r}{holds}")
    return int(position)


def _check_repeats(rows: Rows, tables: list[Block], header: Header, is_text: bool) -> None:
    """Tables are one if only their header stands between them, as where files were joined."""
    own = [tuple(rows.text[row]) for row in np.flatnonzero(np.isin(rows.lines, header.lines))]
    for upper, lower in zip(tables, tables[1:], strict=False):
        headings = rows.headings(upper.end, lower.start)
        is_bare = lower.start - upper.end == len(headings)
        if not set(headings) <= set(own if is_bare else own[:1]):
            mend = f"set sheet to the one to read, 0 to {len(tables) - 1}" if is_text else "move it to its own sheet"
            raise ValueError(
                f"line {rows.lines[upper.end]} holds words among the numbers, so a second table starts; {mend}"
            )


def _summaries(body: pd.DataFrame, places: list[int], last: int) -> list[int]:
    """The lines near the foot that hold a total or a mean, by labels in these columns. Values end in `last`."""
    lines = set()
    for j in places:
        for line, label in body[j].iloc[-8:].items():
            if not _SUMMARY.fullmatch(label):
                continue
            is_beside = j > last and j + 1 in body.columns and body.at[line, j + 1] != ""
            if not is_beside and (body[j] == label).sum() == 1:  # "min" may be a unit
                lines.add(line)
    return sorted(lines)


def _whole_rows(body: pd.DataFrame, names: list[str], separator: str) -> pd.DataFrame:
    """Guards against cells that have slipped into another column, as commas and spaces let them."""
    filled = (body != "").to_numpy()
    width = max([j + 1 for j, name in enumerate(names) if name] or [np.flatnonzero(filled.mean(axis=0) > 0.5)[-1] + 1])
    if separator in (",", WHITESPACE):
        for line in body.index[filled[:, width:].any(axis=1)][:_HEAD]:
            if is_number(body.at[line, width]) and is_number(body.at[line, width - 1]):
                raise ValueError(f"line {line} has more cells than the table has columns; is a number or a name split?")
    if separator == WHITESPACE:  # which cell a short line lacks cannot be told
        return body.mask(np.repeat(~filled[:, width - 1 : width], body.shape[1], axis=1), "")
    return body


def _without_dittos(body: pd.DataFrame) -> tuple[pd.DataFrame, list[int]]:
    """With the cell above in place of each ditto mark, and the lines that had one."""
    marks = np.argwhere(body.isin(DITTO).to_numpy()[1:]) + [1, 0]
    if not len(marks):
        return body, []
    cells = body.to_numpy(copy=True)
    for row, column in marks:
        cells[row, column] = cells[row - 1, column]
    return pd.DataFrame(cells, body.index, dtype=object), body.index[np.unique(marks[:, 0])].tolist()


def find_layout(grid: Grid, position: str | int | None) -> Layout:
    """`position` picks one of several tables that follow each other."""
    cells = grid.cells[(grid.cells != "").any(axis=1)]
    if cells.empty:
        raise ValueError("it is empty")
    is_commented = np.array([is_comment(cell) for cell in cells[0]])
    plain = cells[~is_commented]
    rows = Rows(plain)
    tables = rows.tables()
    chosen = _chosen(tables, position)
    parts = tables if position is None else [tables[chosen]]
    kept = np.concatenate([np.arange(part.start, part.end) for part in parts])
    kinds = rows.kinds[parts[0].start : parts[0].end][:_HEAD]
    numeric = (kinds == NUMBER).sum(axis=0) > (kinds == WORD).sum(axis=0)
    if kept[0] == 0 and _is_column_numbers(plain.iloc[kept].loc[:, numeric]):
        kept = kept[1:]
    body, is_filled = plain.iloc[kept], rows.kinds[kept] != BLANK
    if min(part.mean(axis=0).max() for part in (is_filled[:_HEAD], is_filled)) <= 0.5:
        raise ValueError("no column is more than half filled")

    top = rows.lines[tables[chosen - 1].end - 1] if chosen else 0
    above = cells.index[(cells.index > top) & (cells.index < body.index[0])].tolist()
    header = find_header(grid, above, plain.iloc[kept[kept < parts[0].end]], numeric if numeric.any() else is_filled[0])
    _check_repeats(rows, parts, header, bool(grid.separator))
    body = _whole_rows(body, header.names, grid.separator)
    settings = settings_beside(body.to_numpy().T.tolist(), header.names)
    labels = [j for j in body.columns if (j == 0 or not numeric[j]) and j not in settings]
    summaries = _summaries(body, labels, rows.main[-1])
    body, dittos = _without_dittos(body.drop(summaries))
    if body.empty:
        raise ValueError("it holds only a summary")

    comments = cells[is_commented].loc[body.index[0] :]
    hidden = [line for line, *row in comments.itertuples() if sum(map(is_number, row)) >= max(numeric.sum() - 1, 1)]
    below = rows.lines[parts[-1].end :].tolist()
    footer = [line for line in below[:8] if _SUMMARY.fullmatch(next(filter(None, plain.loc[line])))]
    remarks = {
        "Skipped {}, above the data.": [line for line in rows.lines[: kept[0]] if line not in header.lines],
        "Took {} for units.": header.lines[1:],
        "Took {} for comments, although they hold numbers.": hidden,
        "Joined the tables under a repeated header ({}).": [rows.lines[part.end] for part in parts[:-1]],
        "Took the ditto marks on {} for the cells above them.": dittos,
        "Skipped {}, a summary.": summaries + footer,
        "Skipped {}, below the data.": [line for line in below if line not in footer],
    }
    return Layout(
        body, header, settings, [remark.format(on_lines(lines)) for remark, lines in remarks.items() if lines]
    )
