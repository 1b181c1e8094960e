"""Excel's workbooks: the choice of a sheet, its merged and hidden cells, and formulas that were never calculated."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import pandas as pd

from t4sr.tables.cells import UNSAVED, is_value
from t4sr.tables.grid import MAX_COLUMNS, MAX_WORKBOOK_BYTES, Grid, as_cells, check_shape, one_line, spelt
from t4sr.tables.names import is_unit

Rows = dict[int, list[str]]  # by line number, without the empty ones
Range = tuple[int, int, int, int]  # left, top, right and bottom, from 1
_NO_NUMBERS, _FEW_NUMBERS, _ONE_COLUMN, _TABLE = range(4)


@contextmanager
def _reporting_damage(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which hold no data
            yield
    except Exception as error:  # openpyxl raises many kinds
        raise ValueError(f"cannot read the workbook {path}: {one_line(error)}") from None


@lru_cache(maxsize=256)
def _suffix(number_format: str) -> str:
    """The per cent sign or the unit that a format shows after a number, and that a saved CSV file would hold."""
    first = number_format.partition(";")[0]
    if "%" in re.sub(r'"[^"]*"|\\.', "", first):
        return "%"
    unit = re.search(r'"\s*([^"]+?)\s*"\s*$', first)
    return f" {unit[1]}" if unit and is_unit(unit[1]) and unit[1] != "%" else ""


def _spelt(cell: Any) -> str:
    value = cell.value
    if type(value) in (int, float) and (suffix := _suffix(cell.number_format)):
        return spelt(float(f"{100 * value:.15g}") if suffix == "%" else float(value)) + suffix
    if isinstance(value, datetime.datetime) and value < datetime.datetime(1900, 2, 1):
        value -= datetime.datetime(1899, 12, 31)  # a clock time that has run past 24:00
    return spelt(pd.Timedelta(value) if isinstance(value, datetime.timedelta) else value)


def _rows(path: Path, sheet: Any) -> Rows:
    sheet.reset_dimensions()  # the stated ones can be wrong, and every row would be padded to them
    rows = {}
    for line, cells in enumerate(sheet.iter_rows(), 1):
        check_shape(path, line, 0)
        if any(cell.value is not None for cell in cells[MAX_COLUMNS:]):
            raise ValueError(f"row {line} of the sheet {sheet.title} goes past the limit of {MAX_COLUMNS:,} columns")
        row = [_spelt(cell) for cell in cells[:MAX_COLUMNS]]
        while row and not row[-1]:
            row.pop()
        if row:
            rows[line] = row
    return rows


class _Looks(NamedTuple):
    merged: list[Range]
    unsaved: list[Range]
    hidden_columns: set[int]  # from 0
    hidden_lines: set[int]


def _looks(sheet: Any, awaits_calculation: bool) -> _Looks:
    """openpyxl tells of these only if it loads every cell of every sheet, so they come from the sheet's XML."""
    from openpyxl.utils import range_boundaries

    with sheet._get_source() as source:
        xml = source.read()
    if not any(tag in xml for tag in (b"mergeCell", b"<f", b":f", b"hidden")):
        return _Looks([], [], set(), set())
    merged, saved, columns, lines = [], {}, set[int](), set[int]()
    for _, element in ElementTree.iterparse(io.BytesIO(xml)):
        tag = element.tag.rpartition("}")[2]
        if tag == "mergeCell":
            merged.append(range_boundaries(element.get("ref")))
        elif tag == "c" and element.get("r") and element.get("t", "n") == "n" and element.find("{*}f") is not None:
            saved[element.get("r")] = element.findtext("{*}v")
        elif tag == "col" and element.get("hidden") in ("1", "true"):
            columns.update(range(int(element.attrib["min"]) - 1, min(int(element.attrib["max"]), MAX_COLUMNS)))
        elif tag == "row":
            if element.get("hidden") in ("1", "true"):
                lines.add(int(element.get("r", 0)))
            element.clear()
    are_placeholders = awaits_calculation and set(saved.values()) == {"0"}  # some writers save 0 for every formula
    unsaved = [range_boundaries(place) for place, value in saved.items() if are_placeholders or not value]
    return _Looks(merged, unsaved, columns, lines)


def _fill(cells: pd.DataFrame, merged: list[Range]) -> pd.DataFrame:
    """Words fill only downwards: across, they are a title. Rows and columns that were empty stay so."""
    filled = cells.to_numpy(copy=True)
    has_values = [any(map(is_value, column)) for column in filled.T]
    for left, top, right, bottom in merged:
        if top not in cells.index or left > len(has_values):
            continue
        first, end = cells.index.searchsorted([top, bottom + 1])
        cell = filled[first, left - 1]
        filled[first:end, left - 1] = cell
        if is_value(cell):
            filled[first:end, [j for j in range(left, min(right, len(has_values))) if has_values[j]]] = cell
    return pd.DataFrame(filled, cells.index, dtype=object)


def _grid(path: Path, sheet: Any, awaits_calculation: bool) -> Grid:
    rows = _rows(path, sheet)
    merged, unsaved, columns, lines = _looks(sheet, awaits_calculation)
    for column, line, _, _ in unsaved:
        check_shape(path, line, column)
        row = rows.setdefault(line, [])
        row += [""] * (column - len(row))
        row[column - 1] = UNSAVED
    cells = as_cells(path, sorted(rows.items()))
    return Grid(
        _fill(cells, merged) if merged else cells, hidden_columns=frozenset(columns), hidden_lines=frozenset(lines)
    )


def _likeness(cells: pd.DataFrame) -> int:
    """How much a sheet looks like a table. A page of settings has numbers too, but one to a row."""
    counts = [sum(map(is_value, row)) for row in cells[:300].to_numpy()]
    if sum(count > 1 for count in counts) > 2:
        return _TABLE
    if sum(count > 0 for count in counts) > 2:
        return _ONE_COLUMN
    return _FEW_NUMBERS if any(counts) else _NO_NUMBERS


def _candidates(path: Path, sheets: list[Any], wanted: str | int | None) -> list[Any]:
    if wanted is None:
        return sorted(sheets, key=lambda sheet: sheet.sheet_state != "visible")
    named = [sheet for sheet in sheets if sheet.title == str(wanted)]
    counted = [sheet for position, sheet in enumerate(sheets) if str(position) == str(wanted)]
    if not named and not counted:
        raise ValueError(f"{path} has no sheet {wanted!r}; its sheets are {', '.join(s.title for s in sheets)}")
    return named or counted


def read_workbook(path: Path, wanted: str | int | None) -> Grid:
    import openpyxl  # slow to import, and most files are text

    with path.open("rb") as file:
        with _reporting_damage(path), zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
                raise ValueError(f"unpacked, it is over the limit of {MAX_WORKBOOK_BYTES >> 20} MiB")
            settings = [name for name in archive.namelist() if name.endswith("workbook.xml")]
            awaits_calculation = any(b'fullCalcOnLoad="1"' in archive.read(name) for name in settings)
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            if not book.worksheets:
                raise ValueError("it has no sheet of cells")
        with closing(book):
            candidates = _candidates(path, book.worksheets, wanted)
            tried: list[tuple[int, Any, Grid]] = []
            for sheet in candidates:
                if sheet.sheet_state != "visible" and any(likeness >= _ONE_COLUMN for likeness, _, _ in tried):
                    break
                with _reporting_damage(path):
                    grid = _grid(path, sheet, awaits_calculation)
                tried.append((_likeness(grid.cells), sheet, grid))
                if tried[-1][0] == _TABLE:
                    break
    _, sheet, grid = max(tried, key=lambda entry: entry[0])
    if len(candidates) == 1:
        return grid
    kind = "sheet" if sheet.sheet_state == "visible" else "hidden sheet"
    return grid._replace(notes=(f"Read the {kind} {sheet.title}, of {', '.join(s.title for s in book.worksheets)}.",))
