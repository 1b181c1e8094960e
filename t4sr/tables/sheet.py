"""A file's columns, sorted into numbers, times and the rest."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from t4sr.arrays import FloatArray
from t4sr.files import PathLike
from t4sr.tables import columns
from t4sr.tables.cells import UNSAVED, is_gap, is_out_of_range
from t4sr.tables.formats import is_workbook, read_grid
from t4sr.tables.layout import Layout, find_layout
from t4sr.tables.numbers import Column
from t4sr.tables.times import is_clock, is_day, is_time, read_times
from t4sr.tables.units import name_and_unit

_OVERFLOW = (9.9e37, 9.91e37)  # what instruments that follow SCPI send for infinity and NaN


class Sheet:
    def __init__(
        self,
        path: PathLike,
        sheet: str | int | None,
        decimal: str | None,
        encoding: str | None,
        in_bulk: bool = True,
        dayfirst: bool | None = None,
    ) -> None:
        if decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {decimal!r}")
        if dayfirst not in (None, True, False):
            raise ValueError(f"dayfirst must be true or false, not {dayfirst!r}")
        self.path, self.decimal, self.dayfirst = Path(path).expanduser(), decimal, dayfirst
        grid = read_grid(self.path, sheet, encoding, in_bulk and decimal != ",")
        try:
            layout = find_layout(grid, None if is_workbook(self.path) else sheet)
            if grid.bulk is not None and grid.bulk.index[0] - 1 not in layout.body.index:
                grid = read_grid(self.path, sheet, encoding, in_bulk=False)  # the bulk may be another table's
                layout = find_layout(grid, sheet)
        except ValueError as error:
            raise ValueError(f"cannot read {self.path}: {error}") from None
        self.separator, self.notes = grid.separator, [*grid.notes, *layout.notes]
        self.has_header = any(layout.header.names)
        index = layout.body.index
        self._bulk = pd.DataFrame(index=index[:0]) if grid.bulk is None else grid.bulk.dropna(how="all")
        self._split = int(index.searchsorted(self._bulk.index[0])) if len(self._bulk) else 0
        self.lines = np.insert(index.to_numpy(), self._split, self._bulk.index)
        self.cells: dict[str, pd.Series] = {}  # by line; those of the bulk are not kept
        self.numeric: dict[str, Column] = {}
        self.timed: dict[str, list[int]] = {}  # the places of its cells: one, or a date's and a clock time's
        self.left_out: dict[str, str] = {}  # and why
        self.stated_units: dict[str, str] = {}  # in the header
        self._body = layout.body
        self._sort_columns(layout)
        self._join_dates_and_clocks()
        if not self.has_header:
            self.notes.append("Found no header, so the columns are x1, x2 and so on.")

    def _judged(self, place: int, written: str, cells: list[str], is_first: bool) -> tuple[Column | None, str]:
        """A column's numbers, and why it is left out, if it is."""
        if columns.holds_times(written, cells):
            return None, columns.TIMES
        column = columns.as_numbers(cells)
        if column is None:
            return None, columns.TEXT
        if len(self._bulk):
            plain = self._bulk.get(place, pd.Series(np.nan, self._bulk.index))
            column = column.with_plain(self._split, pd.to_numeric(plain, errors="coerce").to_numpy(float))
        if columns.is_unsaved(cells):
            return column, ""  # so that using it is an error, and its neighbour does not take its place
        if not column.present.any():
            return None, columns.TEXT if any(map(is_out_of_range, cells)) else columns.EMPTY
        if columns.unpacked_dates(written, cells):
            return column, columns.TIMES
        if columns.is_index(written, column.readings["."], self.has_header and is_first):
            return column, columns.INDEX
        if self.has_header and not written and column.present.mean() < 0.5:
            return None, columns.STRAY
        return column, ""

    def _sort_columns(self, layout: Layout) -> None:
        names, texts = layout.header.names, self._body.to_numpy().T.tolist()
        given = [place for place, cells in enumerate(texts) if any(cells) or names[place]]
        spare = (f"x{j}" for j in count(1) if f"x{j}" not in names)
        for position, place in enumerate(given):
            written, cells = names[place], texts[place]
            if place + 1 < len(texts):
                cells = columns.with_units(cells, texts[place + 1])
            column, kind = self._judged(place, written, cells, position == 0)
            name = written or (f"column {position + 1}" if kind else next(spare))
            if place in layout.settings:  # named first, so that x2 is always the second column of numbers
                kind = columns.SETTINGS
            if name in self.cells:
                name = f"{name} (column {position + 1})"
                self.notes.append(f"Two columns share a name; the later one is {name}.")
            self.cells[name] = self._body[place]
            self.stated_units[name] = layout.header.units[place] or name_and_unit(written)[1]
            if kind:
                self.left_out[name] = kind
            if kind == columns.TIMES:
                self.timed[name] = [place]
            if column:
                self.numeric[name] = column

    def _join_dates_and_clocks(self) -> None:
        """A column of days and the clock times next to it are also one column, under both names."""

        def holds(name: str, test: Callable[[str], bool]) -> bool:
            return all(test(cell) for cell in self.cells[name].iloc[:100] if not is_gap(cell))

        names = list(self.timed)
        for first, second in zip(names, names[1:], strict=False):
            for day, clock in ((first, second), (second, first)):
                if holds(day, is_day) and holds(clock, is_clock):
                    self.timed.setdefault(f"{day} {clock}", self.timed[day] + self.timed[clock])

    def find(self, name: str, role: str, numeric: bool = True) -> str:
        """A column's name as the file has it. Times count as numbers for an input."""
        name = " ".join(str(name).split())
        if role == "input" and name in self.timed:
            return name
        if name not in self.cells:
            raise ValueError(f"unknown {role} {name!r}; the columns of {self.path} are {', '.join(self.cells)}")
        if numeric and name not in self.numeric:
            raise ValueError(f"the {role} {name!r} does not hold numbers: it is {self.left_out[name]}")
        return name

    @cached_property
    def _needed_marks(self) -> list[str]:
        return [mark for mark in ".," if any(column.needs(mark) for column in self.numeric.values())]

    def _mark(self, name: str) -> str:
        """The decimal mark that was given, else the one that the column's cells need, else the file's."""
        column = self.numeric[name]
        if self.decimal:
            return self.decimal
        for needed in ([mark for mark in ".," if column.needs(mark)], self._needed_marks):
            if len(needed) == 1:
                return needed[0]
        point, comma = column.readings["."], column.readings[","]
        unclear = np.flatnonzero(column.present & (point != comma))
        if not len(unclear) or column.needs("."):
            return "."
        cell, has_plain_cells = self.cells[name][self.lines[unclear[0]]], len(unclear) < column.present.sum()
        if "," in cell and self.separator == ";":
            return ","
        if "," not in cell and not (self.separator == ";" and has_plain_cells):
            return "."
        raise ValueError(
            f"{cell!r} on line {self.lines[unclear[0]]} of {self.path} is {point[unclear[0]]:g} or "
            f"{comma[unclear[0]]:g}, depending on the decimal mark; set decimal to '.' or ','"
        )

    @cached_property
    def _has_numbers(self) -> np.ndarray:
        """False for a remark among the rows."""
        found = np.zeros(len(self.lines), bool)
        for column in self.numeric.values():
            found |= column.present
        return found

    def _overflows(self, name: str) -> np.ndarray:
        sizes = abs(self.numeric[name].readings["."])
        overflows = np.isin(sizes, _OVERFLOW)
        return overflows & ~(sizes[~overflows] > 1e30).any()

    def numbers(self, name: str) -> pd.Series:
        """NaN where a cell is missing or out of range, and on lines without any number."""
        cells = self.cells[name]
        if columns.is_unsaved(cells.tolist()):
            raise ValueError(
                f"the column {name} of {self.path} holds formulas with no saved values; "
                "open the workbook in a spreadsheet program and save it, or name other columns as target and inputs"
            )
        values = self.numeric[name].readings[self._mark(name)]
        is_checked = self._has_numbers if len(self.numeric) > 1 else True
        for line, cell in cells[cells.index.isin(self.lines[np.isnan(values) & is_checked])].items():
            if not is_gap(cell) and cell != UNSAVED:
                raise ValueError(
                    f"{cell[:80]!r} on line {line} of {self.path} is not a number like the others in "
                    f"{name}; correct it, or empty the cell to leave the row out"
                )
        return pd.Series(np.where(np.isinf(values) | self._overflows(name), np.nan, values), self.lines, name=name)

    def spreads(self, name: str) -> FloatArray | None:
        """The uncertainties that a column's own cells state."""
        spreads = self.numeric[name].spreads
        return None if spreads is None else spreads[self._mark(name)]

    def out_of_range(self, names: Sequence[str]) -> dict[int, str]:
        """By line, what stands there in place of a reading."""
        found: dict[int, str] = {}
        for name in names:
            cells = self.cells[name]
            unread = cells[cells.index.isin(self.lines[~self.numeric[name].present])]
            found |= {line: cell for line, cell in unread.items() if is_out_of_range(cell)}
            found |= dict.fromkeys(self.lines[self._overflows(name)].tolist(), "9.9E37")
        return dict(sorted(found.items()))

    def _texts(self, name: str, place: int) -> list[str]:
        cells = self._body[place].tolist()
        if len(self._bulk):
            middle = self._bulk.get(place, pd.Series(np.nan, self._bulk.index)).tolist()
            cells[self._split : self._split] = [str(cell).strip().removesuffix(".0") for cell in middle]
        return columns.unpacked_dates(name, cells) or cells

    def times(self, name: str) -> tuple[pd.Series, list[str]]:
        """As datetime64 or timedelta64, with NaT for gaps; and notes on how they were read."""
        if name not in self.timed:
            raise ValueError(f"the column {name!r} of {self.path} does not hold dates or times")
        parts = [self._texts(name, place) for place in self.timed[name]]
        if len(parts) == 2:
            parts[0] = [day.removesuffix(" 00:00:00") for day in parts[0]]
        cells = {}
        for line, has_numbers, *own in zip(self.lines.tolist(), self._has_numbers, *parts, strict=True):
            if all(map(is_time, own)) or (has_numbers and not any(map(is_gap, own))):
                cells[line] = " ".join(own)
        unit = self.stated_units.get(name, "")
        try:
            values, notes = read_times(cells, name, unit, self.dayfirst)
        except ValueError as error:
            raise ValueError(f"cannot read {name} in {self.path}: {error}") from None
        return values.reindex(self.lines).rename(name), notes
