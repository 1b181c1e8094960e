"""Finds the names of the columns, and their units, among the lines above the data."""

import re
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pandas as pd

from t4sr.tables.cells import is_comment, is_value, uncommented
from t4sr.tables.grid import WHITESPACE, Grid, as_label
from t4sr.tables.names import is_unit
from t4sr.tables.numbers import PLUS_MINUS, is_missing
from t4sr.tables.questions import OpenQuestion
from t4sr.tables.units import conversion

_JUDGED = 300  # rows of data, and lines above them
_AS_UNIT = re.compile(r"\(.*\)|\[.*\]|\w+(:\w+)+|[ymd]+([-/.][ymd]+){2}( \w+(:\w+)+)?", re.IGNORECASE)
_LISTED = re.compile(r"\W*(sig(?:nal)?|col(?:umn)?|field|var(?:iable)?) ?(\d{1,3}) ?[:=]? ?([^\W\d].*)", re.IGNORECASE)


def split_or_replicates(doubt: str) -> OpenQuestion:
    return OpenQuestion(
        f"{doubt}; is a number split? If the further cells are repeats of one measurement, set replicates to true",
        "replicates",
        f"{doubt.capitalize()}. If a number is split there, mend the file. Or are the further cells repeats?",
        {"They are repeats": True},
    )


class Header(NamedTuple):
    names: list[str]  # all empty if there are none
    units: list[str]
    lines: list[int]  # of the names, then of the units
    has_titles: bool = False  # a line above names the sets of its columns, and is part of their names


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


def _is_under_names(cells: list[str], names: list[str], numeric: np.ndarray) -> bool:
    """Whether this line holds the units of the names above it."""
    if any(name.endswith((":", "=")) for name in names):  # a setting
        return False
    if any(map(is_value, cells)) and not any(map(is_value, names)):  # both lines end in settings
        return any(_is_unit(cell) for cell in cells if not is_value(cell))
    if names[0].lower() == "time" and conversion(cells[0], "s"):
        return True
    return is_units([cells[j] for j in np.flatnonzero(numeric) if cells[j] != names[j]])  # merged cells fill both


def _without_spreads(names: list[str], row: list[str]) -> list[str]:
    """A header with a name on each side of a row's ±, as the first of each pair."""
    words = iter(name for name in names if not re.fullmatch(PLUS_MINUS, name))
    kept = []
    for cell in row:
        kept.append(next(words, ""))
        if re.search(PLUS_MINUS, cell):
            next(words, "")
    return [*kept, *words]


def _spellings(grid: Grid, line: int, first_row: list[str]) -> list[list[str]]:
    """The ways in which a line above the data can be read as a header."""
    cells = grid.cells.loc[line].tolist()
    if is_comment(cells[0]) and (uncommented(cells[0]) or grid.separator == WHITESPACE):
        cells = [uncommented(cells[0]), *cells[1:]] if uncommented(cells[0]) else [*cells[1:], ""]
    if grid.separator != WHITESPACE or line > len(grid.lines):
        return [cells]
    text = uncommented(grid.lines[line - 1]).strip()  # names with spaces in them
    others = [re.split(r"\s{2,}|\t", text), re.split(r"\s(?![\s(\[])", " ".join(text.split()))]
    others.append(_without_spreads(text.split(), first_row))
    return [cells, *(names + [""] * (len(cells) - len(names)) for names in others)]


def _spans_blanks(grid: Grid, line: int, cells: list[str], needed: np.ndarray, may_lack_names: bool) -> bool:
    """Whether it names only the first of each set of replicates, and has an empty cell over each of the others."""
    names = [cells[j] for j in needed]
    if grid.separator == WHITESPACE or len(names) < 3 or not names[1] or any(map(is_value, names)):
        return False
    is_padded = not 0 < line <= len(grid.lines) or grid.lines[line - 1].count(grid.separator) >= needed[-1]
    return (is_padded or may_lack_names) and not names[0].endswith((":", "="))


def _candidates(
    grid: Grid, above: list[int], body: pd.DataFrame, numeric: np.ndarray, may_lack_names: bool
) -> list[_Candidate]:
    """The lines that name the most columns."""
    filled = (body[:_JUDGED] != "").mean().to_numpy() > 0.5
    needed, last = np.flatnonzero(numeric & filled), np.flatnonzero(filled)[-1]
    first = body.iloc[:_JUDGED, 0].tolist()
    has_row_names = not numeric[0] or first == [str(n + 1) for n in range(len(first))]
    found = []
    for line in above:
        given = [cell for cell in grid.cells.loc[line] if cell]
        is_measure = len(given) == 3 and is_value(given[1]) and is_unit(given[2])  # such as "Size, 10.2, mg"
        if line != above[-1] and (is_measure or all(map(is_value, given))):
            continue
        is_plain = not is_comment(grid.cells.at[line, 0])
        enough = min(len(needed), max(2, len(needed) * (0.6 if is_plain else 1)))
        for cells in _spellings(grid, line, body.iloc[0].tolist()):
            width = max((j + 1 for j, cell in enumerate(cells) if cell), default=0)
            if width == last > 1 and has_row_names and filled[0] and cells[0]:  # as R writes them
                cells, width = ["", *cells[:-1]], width + 1
            named = sum(bool(cells[j].strip("-–—=")) for j in needed)
            spans = line == above[-1] and is_plain and _spans_blanks(grid, line, cells, needed, may_lack_names)
            if (named >= enough or spans) and (grid.separator != WHITESPACE or width == last + 1):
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


def _names_line(found: list[_Candidate], above: list[int], numeric: np.ndarray, width: int) -> tuple[_Candidate, bool]:
    """The last candidate, unless a row of units marks an earlier one; and whether it does."""
    for upper, lower in list(zip(found, found[1:], strict=False))[:-3:-1]:
        if above.index(lower.line) != above.index(upper.line) + 1 or _is_setting(upper.cells, width):
            break
        if lower is not found[-1] and "unit" in lower.cells[0].lower():  # a setting above the header: "Units, V, V"
            break
        if _is_under_names(lower.cells, upper.cells, numeric):
            return upper, True
    return found[-1], False


def _listed_names(grid: Grid, above: list[int], width: int) -> Header | None:
    """Names that stand one to a line, as in "Sig1, Time (min)" or "# Column 2: weight"."""
    by_word: dict[str, dict[int, tuple[int, str]]] = {}
    for line in above:
        if match := _LISTED.fullmatch(" ".join(filter(None, grid.cells.loc[line]))):
            by_word.setdefault(match[1], {})[int(match[2])] = line, match[3]
    for listed in by_word.values():
        if width > 1 and list(listed) in (list(range(width)), list(range(1, width + 1))):
            names = [name for _, name in listed.values()] + [""] * (grid.cells.shape[1] - width)
            return Header(names, [""] * len(names), [next(iter(listed.values()))[0]])
    return None


def _under_titles(grid: Grid, line: int, above: list[int], names: list[str]) -> list[str] | None:
    """Repeated names, each with the title that spans it on the line above, if that makes them distinct."""
    given = [name for name in names if name]
    if len(set(given)) == len(given) or line - 1 not in above:
        return None
    titles: list[str] = list(accumulate(grid.cells.loc[line - 1], lambda last, title: title or last))
    joined = [
        f"{title} {name}".strip() if given.count(name) > 1 else name for title, name in zip(titles, names, strict=True)
    ]
    return joined if len(set(filter(None, joined))) == len(given) else None


def find_header(grid: Grid, above: list[int], body: pd.DataFrame, numeric: np.ndarray, may_lack_names: bool) -> Header:
    """`numeric` marks the columns of numbers."""
    above, blank = above[-_JUDGED:], [""] * body.shape[1]
    width = int(((body[:_JUDGED] != "").mean() > 0.5).sum())
    found = _candidates(grid, above, body, numeric, may_lack_names)
    is_a_listed_name = found and _LISTED.fullmatch(" ".join(filter(None, found[-1].cells))) and width == 2
    if (not found or is_a_listed_name or found[-1].line != above[-1]) and (listed := _listed_names(grid, above, width)):
        return listed
    if not found:
        closest = grid.cells.loc[above[-1]].tolist() if above else [""]
        is_short = 1 < sum(map(bool, closest)) < width and not is_comment(closest[0])
        if grid.separator == "," and is_short and not _is_setting(closest, 2):
            raise split_or_replicates(f"line {body.index[0]} has more cells than line {above[-1]} has names")
        return Header(blank, blank, [])
    header, has_units = _names_line(found, above, numeric, width)
    follows_others = header.line - 1 in above and (grid.cells.loc[header.line - 1] != "").sum() > 1
    if follows_others and _is_setting(header.cells, width):  # the last of a block of settings
        return Header(blank, blank, [])
    below = above[above.index(header.line) + 1 :]
    unit_lines = [
        line for line in below if (has_units and line == below[0]) or is_units(grid.cells.loc[line, numeric].tolist())
    ]
    units = grid.cells.loc[unit_lines[0]].tolist() if unit_lines else blank
    names = [" ".join(as_label(name).split()) for name in (header.cells + blank)[: len(blank)]]
    units = [unit[1:-1] if unit[:1] + unit[-1:] in ("()", "[]") else unit for unit in units]
    titled = _under_titles(grid, header.line, above, names)
    return Header(titled or names, units, [header.line, *unit_lines], bool(titled))
