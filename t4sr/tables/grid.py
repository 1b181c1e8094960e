"""A file as a grid of text cells, indexed by line number, and the limits on its size."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

MAX_BYTES, MAX_WORKBOOK_BYTES, MAX_LINES, MAX_COLUMNS, MAX_CELLS = 2**28, 2**29, 2_000_000, 1000, 100_000_000
WHITESPACE = " "
HEAD, LONG = 2000, 5000  # the lines that are always read as cells, and the length from which the rest is read in bulk


class Grid(NamedTuple):
    cells: pd.DataFrame
    separator: str = ""  # empty for a file that is not text
    lines: tuple[str, ...] = ()  # the first of a text file
    notes: tuple[str, ...] = ()
    bulk: pd.DataFrame | None = None  # the middle of a long file, if its numbers are plain; `cells` lacks those lines


def check_size(path: Path) -> None:
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MiB")


def check_shape(path: Path, lines: int, columns: int) -> None:
    if lines > MAX_LINES or columns > MAX_COLUMNS or lines * columns > MAX_CELLS:
        limits = f"{MAX_LINES:,} lines, {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells"
        raise ValueError(f"{path} is too large: the limits are {limits}")


def as_cells(path: Path, rows: Mapping[int, list[str]]) -> pd.DataFrame:
    """Rows by their line numbers, padded to one width."""
    width = max(map(len, rows.values()), default=0)
    check_shape(path, len(rows), width)
    cells = np.full((len(rows), width), "", dtype=object)
    for position, row in enumerate(rows.values()):
        cells[position, : len(row)] = row
    return pd.DataFrame(cells, index=list(rows), dtype=object)


def spelt(value: Any) -> str:
    """A stored number gets many decimals, so that 1.234 cannot be taken for a thousand."""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else f"{value:.17e}"
    return "" if value is None else str(value).strip()


def as_label(cell: str) -> str:
    """A cell as its workbook shows it."""
    return f"{float(cell):.15g}" if re.fullmatch(r"-?\d\.\d{17}e[-+]\d+", cell) else cell


def one_line(error: Exception) -> str:
    """What a library says about a damaged file."""
    return str(error).strip().partition("\n")[0][:200] or type(error).__name__
