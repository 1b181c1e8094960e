"""Tells what a column holds: measurements, times, a counter, settings or text."""

import re

import numpy as np

from t4sr.runtime.arrays import FloatArray
from t4sr.tables.cells import NUMBER, TIME, UNSAVED, WORD, is_gap, is_value, kind_of
from t4sr.tables.names import is_unit
from t4sr.tables.numbers import Column, is_number, read_column
from t4sr.tables.times import is_time
from t4sr.tables.units import conversion

#: Why a column is not used unless it is named.
TEXT, EMPTY, TIMES, INDEX = "text", "empty", "dates or times", "an index"
STRAY, SETTINGS = "unnamed and mostly empty", "settings beside the table"
HIDDEN = "hidden in the workbook"
SHARED_NAME = "Two columns share a name"

_JUDGED = 1000  # cells
_INDEX_NAME = re.compile(
    r"|#|no\.?|nr\.?|index|idx|row( ?\w+)?|unnamed: ?0(\.\d)?|run|trial|sample|obs\w*|cycle n[or]\.?", re.I
)
RUN_NAME = re.compile(
    r"(subject|patient|run|group|batch|sample|trial|rep(licate|eat)?|series|animal|well|exp(eriment)?)"
    r"([ _]?(id|no\.?|number|#))?",
    re.I,
)
ID_NAME = re.compile(r"(.*[ _])?id", re.I)
_TIME_NAME = re.compile(r"date|timestamp", re.I)
_RATIO_NAME = re.compile(r"\bratio\b|dilution", re.I)
_ANNOTATED = re.compile(r"[-+−~≈]?\d+[.,]\d+ ?[^\d.,/:\w-]|[-+−~≈]?\d+[.,]\d+ \w")
_PACKED_DATE = re.compile(r"((?:19|20)\d\d)(0[1-9]|1[012])([012]\d|3[01])")


def _head(cells: np.ndarray) -> list[str]:
    return [cell for cell in cells[:_JUDGED] if not is_gap(cell)] or [cell for cell in cells if not is_gap(cell)]


def holds_times(name: str, cells: np.ndarray) -> bool:
    if _RATIO_NAME.search(name):  # 1:20
        return False
    head = _head(cells)  # "90 s" alone is a number, but a time among "1 min 30 s"
    return TIME in map(kind_of, head) and 2 * sum(map(is_time, head)) > len(head)


def unpacked_dates(name: str, cells: np.ndarray) -> list[str] | None:
    """20240131 under the name "date" is no number: 20240201 is the next."""
    if _TIME_NAME.fullmatch(name) and _head(cells) and all(map(_PACKED_DATE.fullmatch, _head(cells))):
        return [_PACKED_DATE.sub(r"\1-\2-\3", cell) for cell in cells]
    return None


def with_units(cells: np.ndarray, unit: str, beside: np.ndarray, name_beside: str) -> tuple[np.ndarray, str]:
    """The cells and their `unit`, where a meter writes that in the next column, and may change its range."""
    if not all(is_unit(cell) and not is_number(cell) for cell in beside if not is_gap(cell)):
        return cells, unit
    units = sorted({cell for cell in beside if not is_gap(cell)})
    is_named = re.fullmatch(r"(.*[ _])?units?|", name_beside, re.IGNORECASE)
    if len(units) < 2:
        return cells, unit or ("".join(units) if is_named else "")
    if not (is_named and name_beside) and not all(
        conversion(own, units[0]) for own in units
    ):  # labels, such as A and C
        return cells, unit
    pairs = zip(cells, beside, strict=True)
    return np.array([cell if is_gap(cell) or is_gap(own) else f"{cell} {own}" for cell, own in pairs], object), unit


def is_in_blocks(cells: np.ndarray) -> bool:
    """Whether it has several values, each with blanks below it. Mere gaps are not so regular."""
    lengths = np.diff(np.flatnonzero(cells != ""), append=len(cells))
    return len(lengths) > 1 and lengths.min() > 1


def filled_down(cells: np.ndarray) -> np.ndarray | None:
    """With each label in the blanks below it, if labels are written once for a block, and so never twice running."""
    is_given = cells != ""
    starts = np.flatnonzero(is_given)
    if not is_given[0] or len(starts) > 2 * len(cells) / 3 or (is_given[1:] & (cells[1:] == cells[:-1])).any():
        return None
    return cells[starts[np.cumsum(is_given) - 1]]


def as_numbers(cells: np.ndarray, stated_unit: str) -> Column | None:
    """None for text, which labels such as 1a, 2b and 3c are."""
    head = _head(cells)
    numbers = sum(kind_of(cell) == NUMBER for cell in head)
    if head and 2 * numbers <= len(head):
        return None
    column = read_column(cells, stated_unit)
    if column.unit in ('"', "″") and numbers < len(head):  # sizes, such as 1/2" and 2"
        return None
    are_units = all(map(is_unit, column.written_units)) and any(len(unit) > 1 for unit in column.written_units)
    if column.unit and not are_units and 2 * column.present.sum() < sum(not is_gap(cell) for cell in cells):
        return None
    return column


def is_annotated(cells: np.ndarray) -> bool:
    """Whether text is measurements in a form that cannot be read, as 1.2 +0.1/-0.2 is."""
    head = _head(cells)
    return len({cell for cell in head if _ANNOTATED.match(cell)}) > max(2, len(head) / 2)


def is_unsaved(cells: np.ndarray) -> bool:
    return bool(2 * np.count_nonzero(cells[:_JUDGED] == UNSAVED) > np.count_nonzero(cells[:_JUDGED] != ""))


def is_index(name: str, values: FloatArray, is_first_under_a_header: bool, is_last: bool) -> bool:
    values = values[np.isfinite(values)]
    if not np.array_equal(values, np.rint(values)) or not len(values):
        return False
    if not name:  # as pandas writes its index, whatever filtering has done to it
        return is_first_under_a_header and len(np.unique(values)) == len(values)
    if is_last and name in ("Id", "Index", "index") and not is_first_under_a_header:  # a drain current, a price index
        return bool((np.diff(values) == 1).all() or len(np.unique(values)) <= len(values) / 2)
    if ID_NAME.fullmatch(name) or _TIME_NAME.fullmatch(name) or name.lower() == "index":
        return True
    return bool(_INDEX_NAME.fullmatch(name) and values[0] in (0, 1) and (np.diff(values) == 1).all())


def settings_beside(columns: list[list[str]], names: list[str]) -> set[int]:
    """The places of pairs of columns that hold keys and their values, and stand apart from the table."""

    def is_margin(j: int) -> bool:
        return 0 <= j < len(names) and not names[j] and not any(columns[j])

    places: set[int] = set()
    if sum(map(any, columns)) < 4:  # too few for a table as well
        return places
    for j in range(len(columns) - 1):
        keys = [cell for cell in columns[j] if cell] if kind_of(next(filter(None, columns[j]), "")) == WORD else []
        if not keys or len(set(keys)) < len(keys) or any(map(is_value, keys)):
            continue
        if any(value and not key for key, value in zip(columns[j], columns[j + 1], strict=True)):
            continue
        is_apart = not names[j + 1] or is_value(names[j + 1]) or is_margin(j - 1) or is_margin(j + 2)
        is_mixed = sum(kind_of(cell) == WORD for cell in columns[j + 1]) > 1
        ends_early = not any(columns[j][-2:])
        if is_apart and any(columns[j + 1]) and (ends_early or is_mixed):
            places |= {j, j + 1}
    return places
