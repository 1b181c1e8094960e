"""A file as a grid of text cells, indexed by line number, before anything is known about what they mean."""

import csv
import io
import re
import warnings
import zipfile
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from t4sr.tables.numbers import is_missing, is_number

MAX_BYTES, MAX_WORKBOOK_BYTES, MAX_LINES, MAX_COLUMNS = 2**28, 2**29, 2_000_000, 1000
WHITESPACE = " "
_HEAD, _TAIL, _LONG = 2000, 50, 5000  # lines
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_COMMENT = re.compile(r"#|%|//|!")


class Grid(NamedTuple):
    cells: pd.DataFrame
    separator: str = ""  # empty for a file that is not text
    lines: tuple[str, ...] = ()  # the first of a text file
    notes: tuple[str, ...] = ()
    bulk: pd.DataFrame | None = None  # the middle of a long file, if its numbers are plain; `cells` lacks those lines


def is_comment(first_cell: str) -> bool:
    return bool(_COMMENT.match(first_cell)) and not is_missing(first_cell)


def uncommented(cell: str) -> str:
    return cell.lstrip("#%/! ")


def _check_shape(path: Path, lines: int, columns: int) -> None:
    if lines > MAX_LINES or columns > MAX_COLUMNS:
        raise ValueError(f"{path} is too large: the limits are {MAX_LINES:,} lines and {MAX_COLUMNS:,} columns")


def _separator(lines: list[str]) -> str:
    """The one that cuts most lines into equally many cells, with numbers among them."""
    lines = [line for line in lines if line.strip() and not is_comment(re.split(r"[,;\t ]", line.strip())[0])]
    merits = {}
    for separator in ("\t", ";", "|", ",", WHITESPACE):
        rows = [
            line.split() if separator == WHITESPACE else next(csv.reader([line], delimiter=separator)) for line in lines
        ]
        numbers = [sum(is_number(cell.strip()) for cell in row) for row in rows]
        widths = Counter(len(row) for row, count in zip(rows, numbers, strict=True) if count and len(row) > 1)
        if widths:
            width, regular = widths.most_common(1)[0]
            share = np.mean([count / width for row, count in zip(rows, numbers, strict=True) if len(row) == width])
            # Commas and spaces also occur inside cells, so they must prove themselves by the numbers that they give.
            merits[separator] = regular * (1.0 if separator in "\t;|" else 0.7 + 0.25 * share)
    best = max(merits, key=lambda separator: merits[separator], default=",")
    return best if merits.get(best, 0) > 0.3 * sum(any(map(str.isdigit, line[:20])) for line in lines[-50:]) else ","


def _parsed(lines: list[str], separator: str, **options: Any) -> pd.DataFrame:
    source, sep = io.BytesIO("\n".join([*lines, ""]).encode()), r"\s+" if separator == WHITESPACE else separator
    return pd.read_csv(source, sep=sep, header=None, skip_blank_lines=False, skipinitialspace=True, **options)


def _cells(path: Path, lines: list[str], separator: str) -> pd.DataFrame:
    width = 1 + max(len(line.split()) if separator == WHITESPACE else line.count(separator) for line in lines)
    _check_shape(path, 0, width - (separator == WHITESPACE))
    return _parsed([separator.join(["-"] * width), *lines], separator, dtype=object, na_filter=False)[1:].map(str.strip)


def _with_bulk(path: Path, lines: list[str], separator: str) -> tuple[pd.DataFrame, pd.DataFrame] | None:
    """The cells of both ends, and the numbers between them. None if any of those lines needs a closer look."""
    try:
        ends = _cells(path, lines[:_HEAD] + lines[-_TAIL:], separator)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            bulk = _parsed(lines[_HEAD:-_TAIL], separator, float_precision="round_trip")
    except (pd.errors.ParserError, pd.errors.EmptyDataError):
        return None
    numbers, above = bulk.select_dtypes("number").dropna(axis=1, how="all"), ends[_HEAD - 200 : _HEAD]
    is_regular = (
        len(ends) + len(bulk) == len(lines)
        and list(numbers) == [j for j in above if above[j].map(is_number).any()]
        and all(_PLAIN.fullmatch(cell) or is_missing(cell) for cell in above[numbers.columns].to_numpy().flat)
        and not any(is_comment(line.lstrip().partition(separator)[0]) for line in lines[_HEAD:-_TAIL])
        and not (separator == WHITESPACE and bulk.iloc[:, -1].isna().any())
    )
    if not is_regular:
        return None
    ends.index = [*range(1, _HEAD + 1), *range(len(lines) - _TAIL + 1, len(lines) + 1)]
    return ends, numbers.set_axis(numbers.index + _HEAD + 1)


def _lines(path: Path, encoding: str) -> list[str]:
    try:
        text = path.read_text(encoding).removeprefix("\ufeff").rstrip("\x1a")
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"cannot read {path} as {encoding} ({error}); save it as UTF-8, or give its encoding"
        ) from None
    if "\0" in text:
        raise ValueError(f"{path} is not {encoding} text; save it as UTF-8, or give its encoding")
    if text.isspace() or not text:
        raise ValueError(f"{path} is empty")
    _check_shape(path, text.count("\n"), 0)
    return text.split("\n")


def _read_text(path: Path, encoding: str, in_bulk: bool) -> Grid:
    lines = _lines(path, encoding)
    try:
        separator = _separator([line[:100_000] for line in lines[:300]])
        quickly = _with_bulk(path, lines, separator) if in_bulk and len(lines) > _LONG else None
        cells, bulk = quickly or (_cells(path, lines, separator), None)
    except (pd.errors.ParserError, csv.Error) as error:
        raise ValueError(f"cannot read {path}: {str(error).strip()}") from None
    return Grid(cells, separator, tuple(lines[:300]), bulk=bulk)


def _spelt(value: Any) -> str:
    """A stored number gets many decimals, so that 1.234 cannot be taken for a thousand."""
    if isinstance(value, float | np.floating):
        return f"{value:.17e}"
    return str(value).strip()


def as_label(cell: str) -> str:
    """A cell as its workbook shows it."""
    return f"{float(cell):.15g}" if re.fullmatch(r"-?\d\.\d{17}e[-+]\d+", cell) else cell


def _as_grid(path: Path, frame: pd.DataFrame, *notes: str) -> Grid:
    _check_shape(path, *frame.shape)
    cells = frame.astype(object).map(_spelt).replace("nan", "")
    return Grid(cells.set_axis(range(1, len(frame) + 1)).set_axis(range(frame.shape[1]), axis=1), notes=notes)


def _read_workbook(path: Path, sheet: str | int | None) -> Grid:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
                raise ValueError(f"unpacked, it is over the limit of {MAX_WORKBOOK_BYTES >> 20} MiB")
        book = pd.ExcelFile(path, engine="openpyxl")
    except Exception as error:  # openpyxl raises many kinds
        raise ValueError(f"cannot read the workbook {path}: {error}") from None
    with book:
        names = tried = [str(name) for name in book.sheet_names]
        if sheet is not None:
            tried = [name for name in names if name == str(sheet)] or [
                n for i, n in enumerate(names) if str(i) == str(sheet)
            ]
        if not tried:
            raise ValueError(f"{path} has no sheet {sheet!r}; its sheets are {', '.join(names)}")
        for name in tried:
            note = [f"Read the sheet {name}, of {', '.join(names)}."] * (len(tried) > 1)
            grid = _as_grid(path, book.parse(name, header=None, dtype=object, na_filter=False), *note)
            if grid.cells[:300].map(is_number).any(axis=1).sum() > 2:
                break
    return grid


def _read_array(path: Path, in_bulk: bool) -> Grid:
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
        frame = pd.DataFrame(array if array.dtype.names else array.astype(float, casting="same_kind"))
    except (ValueError, TypeError, EOFError, AttributeError) as error:
        raise ValueError(f"{path} is not a two-dimensional array of numbers: {error}") from None
    header = [pd.DataFrame([frame.columns], columns=frame.columns)] if array.dtype.names else []
    _check_shape(path, *frame.shape)
    if header or not in_bulk or len(frame) <= _LONG or frame[:_HEAD].isna().all().any():
        return _as_grid(path, pd.concat([*header, frame]))
    return _as_grid(path, frame[:_HEAD])._replace(bulk=frame.set_axis(frame.index + 1)[_HEAD:])


def read_grid(path: Path, sheet: str | int | None, encoding: str, in_bulk: bool) -> Grid:
    """`in_bulk` allows plain numbers to be read without their text, which is ten times faster."""
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder; mode=batch takes those")
    if not path.is_file():
        raise FileNotFoundError(f"no such file: {path}")
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MiB")
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers", ".parquet", ".npz", ".json", ".zip", ".gz"):
        raise ValueError(f"cannot read {suffix} files; save {path.name} as CSV, xlsx or npy")
    if suffix in (".xlsx", ".xlsm"):
        return _read_workbook(path, sheet)
    if sheet is not None:
        raise ValueError(f"{path} is not a workbook, so it has no sheet {sheet!r}")
    return _read_array(path, in_bulk) if suffix == ".npy" else _read_text(path, encoding, in_bulk)
