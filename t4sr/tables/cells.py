"""What one cell holds, as far as its text tells."""

import re
from functools import lru_cache

import numpy as np

from t4sr.tables.grid import HEAD
from t4sr.tables.numbers import SIMPLE, is_missing, is_number
from t4sr.tables.times import is_time

BLANK, GAP, WORD, NUMBER, TIME = range(5)
UNSAVED = "=(no saved value)"  # stands for a workbook's formula that was never calculated
DITTO = ('"', "''", "”", "“", "„", "″", "〃", '-"-')

_ONES = str.maketrans("0123456789", "1" * 10)
_COMMENT = re.compile(r"#|%|//|!")
_OUT_OF_RANGE = re.compile(
    r"[-+#]?(ove?r|unde?r)[ _-]?(flo?w|load|ra?nge?|ld)?|[-+]?o\.?l\.?|ovfl?|ovld|ofl|oor|out of range|sat(urated)?\.?"
    r"|b[dq]l|blq|l?lo[dq]|(below|above) (lo[dq]|range|(detection )?limit)|not detected|err(or)?|invalid"
    r"|\*{3,}|\?{3,}|\+{3,}|[<>]+",
    re.IGNORECASE,
)
_BOUND = re.compile(r"[<>≤≥]=?\s*(.+)")
_LIMIT = re.compile(r"[lu]?l?o[dq]|m?[dqr]l|min|max|limit|range", re.IGNORECASE)


def is_comment(first_cell: str) -> bool:
    return bool(_COMMENT.match(first_cell)) and not (is_missing(first_cell) or is_out_of_range(first_cell))


def uncommented(cell: str) -> str:
    return cell.lstrip("#%/! ")


def is_out_of_range(cell: str) -> bool:
    """What an instrument writes in place of a reading, such as <0.01 or OVRFLW."""
    if bound := _BOUND.fullmatch(cell):
        return is_number(bound[1]) or bool(_LIMIT.fullmatch(bound[1]))
    return bool(_OUT_OF_RANGE.fullmatch(cell))


def as_limit(cell: str) -> tuple[int, str] | None:
    """The side and the number of a cell such as <0.01."""
    bound = _BOUND.fullmatch(cell)
    return (-1 if cell[0] in "<≤" else 1, bound[1]) if bound and is_number(bound[1]) else None


@lru_cache(maxsize=4096)
def _kind_of_text(cell: str) -> int:
    if is_number(cell) or cell == UNSAVED:
        return NUMBER
    if is_time(cell):
        return TIME
    return GAP if is_missing(cell) or is_out_of_range(cell) or cell in DITTO else WORD


def kind_of(cell: str) -> int:
    if not cell:
        return BLANK
    return NUMBER if SIMPLE.fullmatch(cell) else _kind_of_text(cell)


def kinds_of(cells: np.ndarray) -> np.ndarray:
    """Far down a long table, cells that differ only in their digits are judged once."""
    kinds = np.empty(cells.shape, np.int8)
    kinds[:HEAD].flat[:] = np.fromiter(map(kind_of, cells[:HEAD].flat), np.int8)
    for start in range(HEAD, len(cells), HEAD):
        shapes = "\0".join(cells[start : start + HEAD].ravel().tolist()).translate(_ONES).split("\0")
        known = {shape: kind_of(shape) for shape in set(shapes)}
        kinds[start : start + HEAD].flat[:] = np.fromiter(map(known.__getitem__, shapes), np.int8, len(shapes))
    return kinds


def is_value(cell: str) -> bool:
    return kind_of(cell) >= NUMBER


def is_gap(cell: str) -> bool:
    return kind_of(cell) <= GAP
