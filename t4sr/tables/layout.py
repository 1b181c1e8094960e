"""Parts a grid into a header and rows of data, and says what it skips: titles, settings, comments and footers."""

import re
from collections.abc import Sequence, Set
from typing import NamedTuple

import numpy as np
import pandas as pd

from t4sr.runtime.wording import on_lines
from t4sr.tables.across import as_long, turned, years_in
from t4sr.tables.blocks import Block, Rows
from t4sr.tables.cells import BLANK, DITTO, NUMBER, WORD, is_comment, kind_of, uncommented
from t4sr.tables.columns import settings_beside
from t4sr.tables.grid import HEAD, WHITESPACE, Grid
from t4sr.tables.header import Header, find_header, split_or_replicates
from t4sr.tables.numbers import is_number
from t4sr.tables.questions import OpenQuestion

_HEAD = 300
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum(me)?|mean|average|avg|median|st\.? ?d(ev)?\.?|sd|min|max):?", re.I)


class Layout(NamedTuple):
    body: pd.DataFrame
    header: Header  # its names may be empty or repeated
    notes: Sequence[str] = ()
    beside: Set[int] = frozenset()  # the places of columns that hold settings beside the table
    settings: Sequence[str] = ()  # the text of each setting above or beside it
    hidden: Set[int] = frozenset()  # the places of a workbook's hidden columns
    group: str | None = None  # the column that tells its series apart, if they stood side by side
    is_turned: bool = False


def _is_column_numbers(rows: pd.DataFrame) -> bool:
    """Whether the first row is the header 0, 1, 2 that pandas gives an array, and not the start of a series."""
    if rows.empty or rows.iloc[0].tolist() != [str(j) for j in range(rows.shape[1])]:
        return False
    is_series = pd.to_numeric(rows.iloc[:_HEAD, 0].str.replace(",", "."), errors="coerce").is_monotonic_increasing
    return not all(map(str.isdecimal, rows.iloc[-1])) and not (is_series and rows.shape[1] < 3)


def _is_years(rows: pd.DataFrame) -> bool:
    """Whether the first row names its columns by years, over values that are none."""
    if rows.shape[1] < 2 or len(rows) < 3 or not years_in(rows.iloc[0].tolist()):
        return False
    return all(np.mean([bool(years_in([cell])) for cell in cells.iloc[1:_HEAD]]) < 0.5 for _, cells in rows.items())


def _comments(cells: pd.DataFrame) -> np.ndarray:
    """Which rows are. A label such as #2 starts none, if several full rows have one where the others have words."""
    firsts = cells[0].to_numpy()
    is_comment_like = np.fromiter(map(is_comment, firsts), bool, len(firsts))
    marked = np.flatnonzero(is_comment_like)
    labels = set(firsts[~is_comment_like][:HEAD]) - {""}
    if len(marked) < 2 or sum(kind_of(label) == WORD for label in labels) < len(labels):
        return is_comment_like
    rows = cells.to_numpy()
    is_data = [
        bool(re.fullmatch(r"[#%!]\w+", firsts[row]))
        and uncommented(firsts[row]) not in labels
        and any(map(is_number, rows[row, 1:]))
        for row in marked
    ]
    is_comment_like[marked[is_data]] = sum(is_data) < 2
    return is_comment_like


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
            doubt = f"line {rows.lines[upper.end]} holds words among the numbers, so a second table starts"
            if not is_text:
                raise ValueError(f"{doubt}; move it to its own sheet")
            raise OpenQuestion(
                f"{doubt}; set sheet to the one to read, 0 to {len(tables) - 1}",
                "sheet",
                "The file holds several tables. Which one is meant?",
                {f"From line {rows.lines[own.start]}": place for place, own in enumerate(tables)},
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


def _whole_rows(body: pd.DataFrame, names: list[str], separator: str, may_lack_names: bool) -> pd.DataFrame:
    """Guards against cells that have slipped into another column, as commas and spaces let them."""
    filled = (body != "").to_numpy()
    width = max([j + 1 for j, name in enumerate(names) if name] or [np.flatnonzero(filled.mean(axis=0) > 0.5)[-1] + 1])
    if may_lack_names:
        width = max(width, np.flatnonzero(filled.mean(axis=0) > 0.5)[-1] + 1)
    if separator in (",", WHITESPACE):
        for line in body.index[filled[:, width:].any(axis=1)][:_HEAD]:
            if is_number(body.at[line, width]) and is_number(body.at[line, width - 1]):
                raise split_or_replicates(f"line {line} has more cells than the table has columns")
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


def _settings(cells: pd.DataFrame, above: list[int], header: Header, beside: pd.DataFrame) -> list[str]:
    """An oscilloscope may write their names in the header, and their values among the units."""
    rows = [
        *cells.loc[above[-_HEAD:]].to_numpy(),
        *beside[:_HEAD].to_numpy(),
        *zip(header.names, header.units, strict=True),
    ]
    return [" ".join(filter(None, row))[:200] for row in rows]


def find_layout(
    grid: Grid,
    position: str | int | None,
    across: bool | None,
    named: Sequence[str],
    has_replicates: bool,
    has_footer: bool = True,
) -> Layout:
    """`position` picks one of several tables that follow each other. `named` are the columns that the user asks for."""
    cells = grid.cells[(grid.cells != "").any(axis=1)]
    if cells.empty:
        raise ValueError("it is empty")
    is_commented = _comments(cells)
    plain = cells[~is_commented]
    rows = Rows(plain)
    tables = rows.tables()
    chosen = _chosen(tables, position)
    parts = tables if position is None else [tables[chosen]]
    parts = parts if has_footer else [*parts[:-1], parts[-1]._replace(end=len(rows.lines))]
    if across is not False and (layout := _across(grid, rows, parts, across, named)):
        return layout
    kept = np.concatenate([np.arange(part.start, part.end) for part in parts])
    kinds = rows.kinds[parts[0].start : parts[0].end][:_HEAD]
    numeric = (kinds == NUMBER).sum(axis=0) > (kinds == WORD).sum(axis=0)
    ends = plain.iloc[np.r_[kept[:_HEAD], kept[_HEAD:][-1:]]].loc[:, numeric]
    is_under_names = kept[0] > 0 and rows.words[kept[0] - 1] >= len(rows.main)
    if (kept[0] == 0 and _is_column_numbers(ends)) or (not is_under_names and _is_years(ends)):
        kept = kept[1:]
    body, is_filled = plain.iloc[kept], rows.kinds[kept] != BLANK
    if min(part.mean(axis=0).max() for part in (is_filled[:_HEAD], is_filled)) <= 0.5:
        raise ValueError("no column is more than half filled")

    top = rows.lines[tables[chosen - 1].end - 1] if chosen else -1
    above = cells.index[(cells.index > top) & (cells.index < body.index[0])].tolist()
    first_part = plain.iloc[kept[kept < parts[0].end][:_HEAD]]
    header = find_header(grid, above, first_part, numeric if numeric.any() else is_filled[0], has_replicates)
    _check_repeats(rows, parts, header, bool(grid.separator))
    written = grid.lines[header.lines[0] - 1] if header.lines and 0 < header.lines[0] <= len(grid.lines) else ""
    is_padded = grid.separator == "," and written.count(",") >= rows.main[-1]
    body = _whole_rows(body, header.names, grid.separator, has_replicates or is_padded)
    beside = settings_beside(body[:HEAD].to_numpy().T.tolist(), header.names)
    labels = [j for j in body.columns if (j == 0 or not numeric[j]) and j not in beside]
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
        "Used {}, although hidden in the workbook.": sorted(grid.hidden_lines.intersection(body.index))
        if grid.hidden_lines
        else [],
        "Skipped {}, a summary.": summaries + footer,
        "Skipped {}, below the data.": [line for line in below if line not in footer],
    }
    notes = [*grid.notes, *(remark.format(on_lines(lines)) for remark, lines in remarks.items() if lines)]
    return Layout(
        body, header, notes, beside, _settings(cells, above, header, body[sorted(beside)]), grid.hidden_columns
    )


def _across(grid: Grid, rows: Rows, tables: list[Block], across: bool | None, named: Sequence[str]) -> Layout | None:
    block = max(tables, key=lambda table: table.size)

    def notes(top: int, note: str) -> list[str]:
        skipped = [line for line in rows.lines if not top <= line <= rows.lines[block.end - 1]]
        return [
            *grid.notes,
            *([f"Skipped {on_lines(skipped)}."] if skipped else []),
            f"{note}; if it does not, set across to false.",
        ]

    if long := as_long(rows, block, across, named):
        note = f"The table runs across, so each cell under line {long.top} is a row"
        header = Header(long.names, [""] * len(long.names), [long.top])
        return Layout(long.body, header, notes(long.top, note), group=long.group)
    if (cells := turned(rows, block, across, named)) is None:
        return None
    note = "The table runs across, so its rows are the quantities, and a line below means one of its columns"
    separator = ";" if grid.separator == ";" else ""
    layout = find_layout(
        Grid(cells, separator, notes=tuple(notes(rows.lines[block.start], note))), None, False, (), False
    )
    return layout._replace(is_turned=True)
