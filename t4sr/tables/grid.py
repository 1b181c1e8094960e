"""A file as a grid of text cells, indexed by line number, and the limits on its size."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

MAX_BYTES, MAX_WORKBOOK_BYTES, MAX_LINES, MAX_COLUMNS, MAX_CELLS = 2**28, 2**29, 2_000_000, 1000, 100_000_000
WHITESPACE = " "
HEAD = 2000  # the lines in which a table must start


class Grid(NamedTuple):
    cells: pd.DataFrame
    separator: str = ""  # empty for a file that is not text
    lines: tuple[str, ...] = ()  # the first of a text file
    notes: tuple[str, ...] = ()
    hidden_columns: frozenset[int] = frozenset()  # of a workbook, by their places
    hidden_lines: frozenset[int] = frozenset()


def check_size(path: Path) -> None:
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MiB")


def check_shape(path: Path, lines: int, columns: int) -> None:
    if lines > MAX_LINES or columns > MAX_COLUMNS or lines * columns > MAX_CELLS:
        limits = f"{MAX_LINES:,} lines, {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells"
        raise ValueError(f"{path} is too large: the limits are {limits}")


def as_cells(path: Path, rows: Iterable[tuple[int, Iterable[str]]]) -> pd.DataFrame:
    """Rows with their line numbers, padded to one width."""
    lines, ends, flat = [], [0], list[str]()
    for line, row in rows:
        flat += row
        lines.append(line)
        ends.append(len(flat))
    widths = np.diff(ends)
    check_shape(path, len(lines), width := int(widths.max(initial=0)))
    cells = np.full((len(lines), width), "", dtype=object)
    cells[np.arange(width) < widths[:, None]] = np.array(flat, object)
    return pd.DataFrame(cells, index=np.array(lines, int), dtype=object, copy=False)


def spelt(value: Any) -> str:
    """A stored number gets many decimals, so that 1.234 cannot be taken for a thousand."""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else f"{value:.17e}"
    return "" if value is None else str(value).strip()


def as_label(cell: str) -> str:
    """A cell as its workbook shows it."""
    stored = re.fullmatch(r"(-?\d\.\d{17}e[-+]\d+)(%| \S+)?", cell)
    return f"{float(stored[1]):.15g}{stored[2] or ''}" if stored else cell


def one_line(error: Exception) -> str:
    """What a library says about a damaged file."""
    return str(error).strip().partition("\n")[0][:200] or type(error).__name__
