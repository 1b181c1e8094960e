"""A file's columns, sorted into numbers, times and the rest."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from t4sr.runtime.arrays import FloatArray
from t4sr.runtime.wording import shortened
from t4sr.tables import columns
from t4sr.tables.cells import UNSAVED, as_limit, is_gap, is_out_of_range
from t4sr.tables.grid import as_label, spelt
from t4sr.tables.header import Header
from t4sr.tables.layout import Layout
from t4sr.tables.names import meant, name_and_unit
from t4sr.tables.numbers import Column, is_number, read_column
from t4sr.tables.questions import OpenQuestion, placed
from t4sr.tables.sampling import COUNTER, stated_sampling
from t4sr.tables.times import is_clock, is_day, is_time, read_times
from t4sr.tables.units import PURE

_OVERFLOW = (9.9e37, 9.91e37)  # what instruments that follow SCPI send for infinity and NaN


class Writing(NamedTuple):
    """How a file is written, where it does not tell. `read_table` documents each."""

    sheet: str | int | None = None
    decimal: str | None = None
    encoding: str | None = None
    dayfirst: bool | None = None
    across: bool | None = None
    replicates: bool | None = None

    def checked(self) -> "Writing":
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}")
        for key in ("dayfirst", "across", "replicates"):
            if getattr(self, key) not in (None, True, False):
                raise ValueError(f"{key} must be true or false, not {getattr(self, key)!r}")
        return self


class Sheet:
    def __init__(self, path: Path, writing: Writing, layout: Layout, separator: str) -> None:
        self.path, self.writing, self.separator, self.notes = path, writing, separator, list(layout.notes)
        self.has_header, self.has_titles = any(layout.header.names), layout.header.has_titles
        self.group, self.is_turned = layout.group, layout.is_turned
        self.lines = layout.body.index.to_numpy()  # of each row; several rows may come from one
        self.cells: dict[str, np.ndarray] = {}
        self.written: dict[str, str] = {}  # each name as the header has it
        self.stated_units: dict[str, str] = {}  # in the header
        self.numeric: dict[str, Column] = {}
        self.timed: dict[str, list[str]] = {}  # the columns of its cells: itself, or a date's and a clock time's
        self.left_out: dict[str, str] = {}  # and why
        self._sort_columns(layout)
        self._join_dates_and_clocks()
        self._apply_sampling(layout)
        if not self.has_header:
            self.notes.append("Found no header, so the columns are x1, x2 and so on.")

    @classmethod
    def of_array(cls, path: Path, writing: Writing, array: FloatArray) -> "Sheet":
        lines = np.flatnonzero(~np.isnan(array).all(axis=1)) + 1
        empty = Layout(pd.DataFrame(index=lines), Header([], [], []))
        sheet, blank = cls(path, writing._replace(replicates=False), empty, ""), np.full(len(lines), "", object)
        for j, values in enumerate((own for own in array[lines - 1].T if not np.isnan(own).all()), 1):
            sheet._add(f"x{j}", "", "", blank, Column({".": values, ",": values}, "", (), None), "")
        return sheet

    def _add(self, name: str, written: str, unit: str, cells: np.ndarray, column: Column | None, kind: str) -> None:
        self.cells[name], self.written[name], self.stated_units[name] = cells, written, unit
        if kind:
            self.left_out[name] = kind
        if kind == columns.TIMES:
            self.timed[name] = [name]
        if column:
            self.numeric[name] = column

    def _judged(
        self, written: str, unit: str, cells: np.ndarray, is_first: bool, is_last: bool
    ) -> tuple[Column | None, str]:
        """A column's numbers, and why it is left out, if it is."""
        if columns.holds_times(written, cells):
            return None, columns.TIMES
        column = columns.as_numbers(cells, "" if unit == "%" else unit)
        if column is None:
            return None, columns.TEXT
        if columns.is_unsaved(cells):
            return column, ""  # so that using it is an error, and its neighbour does not take its place
        if not column.present.any():
            return None, columns.TEXT if any(map(is_out_of_range, cells)) else columns.EMPTY
        if columns.unpacked_dates(written, cells):
            return column, columns.TIMES
        if columns.is_index(written, column.readings["."], self.has_header and is_first, is_last):
            return column, columns.INDEX
        if self.has_header and not written and column.present.mean() < 0.5:
            return None, columns.STRAY
        return column, ""

    def _sort_columns(self, layout: Layout) -> None:
        names, texts = layout.header.names, layout.body.to_numpy().T
        given = [place for place, cells in enumerate(texts) if names[place] or any(cells)]
        spare, is_leading = (f"x{j}" for j in count(1) if f"x{j}" not in names), self.has_header
        for position, place in enumerate(given):
            written, cells = names[place], texts[place]
            unit = layout.header.units[place] or name_and_unit(written)[1]
            is_leading &= place not in layout.beside and place != given[-1] and columns.is_in_blocks(cells)
            if is_leading and (filled := columns.filled_down(cells)) is not None:
                cells = filled
                self.notes.append(f"Took each {written or 'label'} to hold for the rows below it.")
            if place + 1 < len(texts):
                cells, unit = columns.with_units(cells, unit, texts[place + 1], names[place + 1])
            column, kind = self._judged(written, unit, cells, position == 0, place == given[-1])
            name = written or (f"column {position + 1}" if kind else next(spare))
            if place in layout.beside:  # named first, so that x2 is always the second column of numbers
                kind = columns.SETTINGS
            elif not kind and (place in layout.hidden or name == layout.group):
                kind = columns.HIDDEN if place in layout.hidden else columns.TEXT
            if name in self.cells:
                name = f"{name} (column {position + 1})"
                self.notes.append(f"{columns.SHARED_NAME}; the later one is {name}.")
            self._add(name, written, unit, cells, column, kind)

    def _join_dates_and_clocks(self) -> None:
        """A column of days and the clock times next to it are also one column, under both names."""

        def holds(name: str, test: Callable[[str], bool]) -> bool:
            return all(test(cell) for cell in self.cells[name][:100] if not is_gap(cell))

        names = list(self.timed)
        for first, second in zip(names, names[1:], strict=False):
            for day, clock in ((first, second), (second, first)):
                if holds(day, is_day) and holds(clock, is_clock):
                    self.timed.setdefault(f"{day} {clock}", [day, clock])

    def _apply_sampling(self, layout: Layout) -> None:
        """Makes a first column out of a stated increment, for a file that has at most sample numbers."""
        stated = stated_sampling(list(layout.settings)) if self.numeric and not self.timed else None
        if not stated or meant(stated.name, set(self.cells) - {"X"}):
            return
        first, *others = self.numeric
        numbers = self.numeric[first].readings["."]
        is_named = COUNTER.fullmatch(self.written[first]) or COUNTER.fullmatch(self.stated_units[first] or "?")
        if others and is_named and (np.diff(numbers) == 1).all() and numbers[0] % 1 == 0:
            steps, self.left_out[first] = numbers - (numbers[0] == 1), columns.INDEX
        elif not others:
            steps = (self.lines - self.lines[0]).astype(float)
        else:
            return
        values, later = stated.start + stated.increment * steps, (self.cells, self.numeric)
        self.cells, self.numeric = {}, {}
        cells = np.array([spelt(value) for value in values.tolist()], object)
        self._add(stated.name, stated.name, stated.unit, cells, Column({".": values, ",": values}, "", (), None), "")
        self.cells, self.numeric = self.cells | later[0], self.numeric | later[1]
        for name, kind in self.left_out.items():
            if kind == columns.EMPTY and is_number(self.stated_units[name]):
                self.left_out[name] = columns.SETTINGS
        increment = f"{stated.increment:g} {stated.unit}".strip()
        self.notes.append(f"Made {stated.name} from the stated start, {stated.start:g}, and increment, {increment}.")

    def correct(self, name: str, texts: Mapping[int, str]) -> None:
        """Puts the texts in these rows of a column, and reads it again."""
        cells = self.cells[name].copy()
        for row, text in texts.items():
            self.notes.append(f"Changed {name} on line {self.lines[row]} from {as_label(cells[row])!r} to {text!r}.")
            cells[row] = text
        column, kind = self._judged(self.written[name], self.stated_units[name], cells, False, False)
        if name in self.numeric and name not in self.left_out and kind:
            raise ValueError(f"after the change to {shortened(map(repr, texts.values()))}, {name} is {kind}")
        if name not in self.numeric and self.left_out[name] in (columns.TEXT, columns.EMPTY) and name != self.group:
            del self.left_out[name]
        self._add(name, self.written[name], self.stated_units[name], cells, column, self.left_out.get(name, kind))
        self.numeric = {own: self.numeric[own] for own in self.cells if own in self.numeric}

    def unit_of(self, name: str) -> str:
        """As it is written, in the cells or else in the header."""
        return self.numeric[name].unit or self.stated_units[name]

    def unit_of_numbers(self, name: str) -> str:
        """Cells such as 12% have become fractions."""
        return PURE if self.numeric[name].unit == "%" else self.unit_of(name)

    def find(self, name: str, role: str, numeric: bool = True) -> str:
        """A column's name as the file has it. Times count as numbers for an input."""
        if (found := meant(name, self.cells | self.timed)) is None or (found not in self.cells and role != "input"):
            raise ValueError(f"unknown {role} {name!r}; the columns of {self.path} are {shortened(self.cells, 40)}")
        if numeric and found not in self.numeric and not (role == "input" and found in self.timed):
            raise ValueError(f"the {role} {found!r} does not hold numbers: it is {self.left_out[found]}")
        return found

    @cached_property
    def _needed_marks(self) -> list[str]:
        return [mark for mark in ".," if any(column.needs(mark) for column in self.numeric.values())]

    def _mark(self, name: str) -> str:
        """The decimal mark that was given, else the one that the column's cells need, else the file's."""
        column = self.numeric[name]
        if self.writing.decimal:
            return self.writing.decimal
        for needed in ([mark for mark in ".," if column.needs(mark)], self._needed_marks):
            if len(needed) == 1:
                return needed[0]
        point, comma = column.readings["."], column.readings[","]
        unclear = np.flatnonzero(column.present & (point != comma))
        if not len(unclear) or column.needs("."):
            return "."
        cell, has_plain_cells = self.cells[name][unclear[0]], len(unclear) < column.present.sum()
        if "," in cell and self.separator == ";":
            return ","
        if "," not in cell and not (self.separator == ";" and has_plain_cells):
            return "."
        line, answers = self.lines[unclear[0]], {f"{point[unclear[0]]:g}": ".", f"{comma[unclear[0]]:g}": ","}
        raise OpenQuestion(
            f"{cell!r} on line {line} of {self.path} is {' or '.join(answers)}, depending on the decimal mark; "
            "set decimal to '.' or ','",
            "decimal",
            f"Which number is {cell!r} on line {line}?",
            answers,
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
        if columns.is_unsaved(cells):
            raise ValueError(
                f"the column {name} of {self.path} holds formulas with no saved values; "
                "open the workbook in a spreadsheet program and save it, or name other columns as target and inputs"
            )
        values = self.numeric[name].readings[self._mark(name)]
        is_checked = self._has_numbers if len(self.numeric) > 1 else True
        for row in np.flatnonzero(np.isnan(values) & is_checked):
            if not is_gap(cells[row]) and cells[row] != UNSAVED:
                raise ValueError(
                    f"{cells[row][:80]!r} on line {self.lines[row]} of {self.path} is not a number like the others in "
                    f"{name}; correct it, or empty the cell to leave the row out"
                )
        return pd.Series(np.where(np.isinf(values) | self._overflows(name), np.nan, values), self.lines, name=name)

    def limits(self, name: str) -> tuple[pd.Series, pd.Series] | None:
        """Of cells such as <0.01: each row's limit or else NaN, and its side or else 0."""
        column, cells = self.numeric[name], self.cells[name]
        found = {row: own for row in np.flatnonzero(~column.present).tolist() if (own := as_limit(cells[row]))}
        if not found:
            return None
        rows, bare, sides = list(found), cells.copy(), np.zeros(len(cells), int)
        sides[rows], bare[rows] = zip(*found.values(), strict=True)
        read = read_column(bare, self.unit_of(name) if self.unit_of(name) != "%" else "")
        values = np.where(np.isnan(marked := read.readings[self._mark(name)]), read.either, marked)
        sides = sides * (np.isfinite(values) & (read.unit == column.unit or not column.unit))
        return pd.Series(np.where(sides, values, np.nan), self.lines), pd.Series(sides, self.lines)

    def spreads(self, name: str) -> FloatArray | None:
        """The uncertainties that a column's own cells state."""
        spreads = self.numeric[name].spreads
        return None if spreads is None else spreads[self._mark(name)]

    def out_of_range(self, names: Sequence[str]) -> dict[int, str]:
        """By row, what stands there in place of a reading."""
        found: dict[int, str] = {}
        for name in names:
            cells, unread = self.cells[name], np.flatnonzero(~self.numeric[name].present).tolist()
            found |= {row: cells[row] for row in unread if is_out_of_range(cells[row])}
            found |= dict.fromkeys(np.flatnonzero(self._overflows(name)).tolist(), "9.9E37")
        return dict(sorted(found.items()))

    def times(self, name: str) -> tuple[pd.Series, list[str]]:
        """As datetime64 or timedelta64, with NaT for gaps; and notes on how they were read."""
        if name not in self.timed:
            raise ValueError(f"the column {name!r} of {self.path} does not hold dates or times")
        parts = [columns.unpacked_dates(own, self.cells[own]) or self.cells[own].tolist() for own in self.timed[name]]
        if len(parts) == 2:
            parts[0] = [day.removesuffix(" 00:00:00") for day in parts[0]]
        cells = {
            row: (line, " ".join(own))
            for row, (line, has_numbers, *own) in enumerate(
                zip(self.lines.tolist(), self._has_numbers, *parts, strict=True)
            )
            if all(map(is_time, own)) or (has_numbers and not any(map(is_gap, own)))
        }
        try:
            values, notes = read_times(
                list(cells.values()), name, self.stated_units.get(name, ""), self.writing.dayfirst
            )
        except ValueError as error:
            raise placed(error, f"{name} in {self.path}") from None
        return pd.Series(values, list(cells), name=name).reindex(range(len(self.lines))).set_axis(self.lines), notes
