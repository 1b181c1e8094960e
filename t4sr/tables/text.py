"""Text files: their encoding, their lines, and the plain numbers in the middle of a long one."""

import io
import re
import warnings
from pathlib import Path

import charset_normalizer
import pandas as pd

from t4sr.tables.cells import is_comment
from t4sr.tables.grid import HEAD, LONG, MAX_COLUMNS, WHITESPACE, Grid, as_cells, check_shape
from t4sr.tables.numbers import PLAIN, is_missing, is_number
from t4sr.tables.splitting import Splitter, find_splitter
from t4sr.tables.units import is_unit

_TAIL = 50  # lines
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
# pandas 3.1 deprecates the option, since its default no longer loses the last digit.
_EXACT = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}
_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252"]  # by preference; with more, a lone ° or µ becomes some letter


def _decoded(path: Path, encoding: str | None) -> tuple[str, tuple[str, ...]]:
    """The text, and a note if its encoding was a guess."""
    if encoding is not None:
        try:
            return path.read_bytes().decode(encoding), ()
        except (UnicodeError, LookupError) as error:
            raise ValueError(
                f"cannot read {path} as {encoding} ({error}); save it as UTF-8, or give its encoding"
            ) from None
    # Its threshold and its ranking are made for prose. In a table they turn the UTF-8 of a lone ± into two letters.
    matches = charset_normalizer.from_bytes(
        path.read_bytes(), cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False
    )
    best = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if best is None:
        raise ValueError(f"{path} is not UTF-8, UTF-16 or Windows text; save it as UTF-8, or give its encoding")
    if best.encoding == "utf_8":
        return str(best), ()
    return str(best), (f"Read the text as {best.encoding.replace('_', '-')}; if names look wrong, set encoding.",)


def _lines(path: Path, text: str) -> list[str]:
    text = text.removeprefix("\ufeff").rstrip("\x1a\0").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(
            f"line {line} of {path} holds a NUL, so it is not text; save it as UTF-8, or give its encoding"
        )
    if text.isspace() or not text:
        raise ValueError(f"{path} is empty")
    check_shape(path, text.count("\n"), 0)
    return text.split("\n")


def _width(line: str, separator: str) -> int:
    return len(line.split()) if separator == WHITESPACE else line.count(separator) + 1


def _parsed(text: str, separator: str) -> pd.DataFrame:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        return pd.read_csv(
            io.BytesIO(f"{text}\n".encode()),
            sep=r"\s+" if separator == WHITESPACE else separator,
            header=None,
            skip_blank_lines=False,
            skipinitialspace=True,
            **_EXACT,
        )


def _holds_units(middle: pd.Series, ends: pd.Series) -> bool:
    """Whether a column names several units, so that the numbers before it may need converting."""
    texts = {str(cell).strip() for cell in [*middle.unique(), *ends.iloc[_TAIL:].unique()]}
    return len(texts) < 50 and sum(map(is_unit, texts)) > 1


def _with_bulk(path: Path, lines: list[str], splitter: Splitter) -> tuple[pd.DataFrame, pd.DataFrame] | None:
    """The cells of both ends, and the values between them. None if any of those lines needs a closer look."""
    separator, middle = splitter.separator, lines[HEAD:-_TAIL]
    text, edge = "\n".join(middle), rf"[\s{re.escape(separator)}]"
    if splitter.with_suffixes or ('"' in text and re.search(rf'{edge}"{edge}', f"\n{text}\n")):
        return None
    try:
        bulk = _parsed(text, separator)
    except (pd.errors.ParserError, pd.errors.EmptyDataError):
        return None
    head, tail = splitter.rows(lines[:HEAD]), splitter.rows(lines[-_TAIL:], len(lines) - _TAIL + 1)
    ends = as_cells(path, dict(head) | dict(tail))
    numbers = bulk.select_dtypes("number").dropna(axis=1, how="all")
    above = ends[(ends.index > HEAD - 200) & (ends.index <= HEAD)]
    is_regular = (
        len(bulk) == len(middle)
        and not numbers.empty
        and bulk.shape[1] <= ends.shape[1]
        and list(numbers) == [j for j in above if any(map(is_number, above[j]))]
        and all(PLAIN.fullmatch(cell) or is_missing(cell) for cell in above[numbers.columns].to_numpy().flat)
        and not any(_holds_units(bulk[j + 1], ends[j + 1]) for j in numbers if j + 1 in bulk and j + 1 not in numbers)
        and not any(is_comment(line.lstrip().partition(separator)[0]) for line in middle)
        and not (separator == WHITESPACE and bulk.iloc[:, -1].isna().any())
    )
    return (ends, bulk.set_axis(bulk.index + HEAD + 1)) if is_regular else None


def read_text(path: Path, encoding: str | None, in_bulk: bool) -> Grid:
    text, notes = _decoded(path, encoding)
    lines = _lines(path, text)
    splitter = find_splitter(lines)
    for line in lines:
        if len(line) >= MAX_COLUMNS:  # a shorter line cannot be too wide
            check_shape(path, 0, _width(line, splitter.separator))
    quickly = _with_bulk(path, lines, splitter) if in_bulk and len(lines) > LONG else None
    cells, bulk = quickly or (as_cells(path, dict(splitter.rows(lines))), None)
    return Grid(cells, splitter.separator, tuple(lines[:HEAD]), notes, bulk)
