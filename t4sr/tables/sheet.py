"""A file's columns, sorted into numbers and the rest."""

import re
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from t4sr.arrays import FloatArray
from t4sr.files import PathLike
from t4sr.tables.grid import read_grid
from t4sr.tables.layout import find_layout
from t4sr.tables.numbers import Column, is_missing, is_number, read_column

_INDEX_NAME = re.compile(r"|#|no\.?|nr\.?|index|idx|row( ?\w+)?|unnamed: ?0(\.\d)?|run|trial|sample|obs\w*", re.I)
_LABEL_NAME = re.compile(r"(.*[ _])?id|date|timestamp", re.I)


def _is_index(name: str, values: FloatArray, is_first_under_a_header: bool) -> bool:
    values = values[np.isfinite(values)]
    if not np.array_equal(values, np.rint(values)) or not len(values):
        return False
    if not name:  # as pandas writes its index, whatever filtering has done to it
        return is_first_under_a_header and len(np.unique(values)) == len(values)
    counts = values[0] in (0, 1) and (np.diff(values) == 1).all()
    return bool(_LABEL_NAME.fullmatch(name) or (_INDEX_NAME.fullmatch(name) and (counts or name.lower() == "index")))


class Sheet:
    def __init__(
        self, path: PathLike, sheet: str | int | None, decimal: str | None, encoding: str, in_bulk: bool = True
    ) -> None:
        if decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {decimal!r}")
        self.path, self.decimal = Path(path).expanduser(), decimal
        grid = read_grid(self.path, sheet, encoding, in_bulk and decimal != ",")
        try:
            body, notes = find_layout(grid)
        except ValueError as error:
            raise ValueError(f"cannot read {self.path}: {error}") from None
        self.separator, self.notes, self.has_header = grid.separator, [*grid.notes, *notes], any(body.columns)
        bulk = pd.DataFrame(index=body.index[:0]) if grid.bulk is None else grid.bulk.dropna(how="all")
        split = body.index.searchsorted(bulk.index[0]) if len(bulk) else 0
        self.lines = np.insert(body.index.to_numpy(), split, bulk.index)
        self.cells: dict[str, pd.Series] = {}  # by line; those of the bulk are not kept
        self.numeric: dict[str, Column] = {}
        self.left_out: dict[str, str] = {}
        given = [
            (place, name, cells) for place, (name, cells) in enumerate(body.items()) if (cells != "").any() or name
        ]
        spare = (f"x{j}" for j in count(1) if f"x{j}" not in body.columns)
        for position, (place, written, cells) in enumerate(given):
            head = [cell for cell in cells.iloc[:1000] if not is_missing(cell)]
            column = read_column(cells.tolist()) if 2 * sum(map(is_number, head)) > len(head) or not head else None
            if column and len(bulk):
                column = column.with_plain(split, np.asarray(bulk.get(place, np.full(len(bulk), np.nan)), float))
            if (
                column is None
                or not column.present.any()
                or (column.unit and column.present[:1000].sum() < len(head) / 2)
            ):
                kind = "text or dates" if head else "empty"
            else:
                is_index = _is_index(written, column.readings["."], self.has_header and position == 0)
                is_stray = self.has_header and not written and column.present.mean() < 0.5
                kind = "an index" if is_index else "unnamed and mostly empty" if is_stray else ""
            name = written or (f"column {position + 1}" if kind else next(spare))
            if name in self.cells:
                name = f"{name} (column {position + 1})"
                self.notes.append(f"Two columns share a name; the later one is {name}.")
            self.cells[name] = cells
            if kind:
                self.left_out[name] = kind
            if column and kind in ("", "an index"):
                self.numeric[name] = column
        if not self.has_header:
            self.notes.append("Found no header, so the columns are x1, x2 and so on.")

    def find(self, name: str, role: str, numeric: bool = True) -> str:
        name = " ".join(str(name).split())
        if name not in self.cells:
            raise ValueError(f"unknown {role} {name!r}; the columns of {self.path} are {', '.join(self.cells)}")
        if numeric and name not in self.numeric:
            raise ValueError(f"the {role} {name!r} does not hold numbers: it is {self.left_out[name]}")
        return name

    def _mark(self, name: str, column: Column) -> str:
        """The decimal mark that the column's cells need, else the one that the file's do."""
        for witnesses in ([column], self.numeric.values()):
            needed = [mark for mark in ".," if any(other.needs(mark) for other in witnesses)]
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

    def numbers(self, names: list[str]) -> pd.DataFrame:
        """NaN where a cell is missing, and on lines without any number, such as footers."""
        has_numbers = np.any([column.present for column in self.numeric.values()], axis=0)
        for line in self.lines[np.flatnonzero(~has_numbers[: len(has_numbers) - has_numbers[::-1].argmax()])]:
            words = [self.cells[name].get(line, "") for name in names]
            if not any(map(is_missing, words)) and [" ".join(word.split()) for word in words] != names:
                raise ValueError(
                    f"line {line} of {self.path} holds words among the numbers; does a second table start?"
                )
        values = {}
        for name in names:
            column, cells = self.numeric[name], self.cells[name]
            values[name] = column.readings[self.decimal or self._mark(name, column)]
            for row in np.flatnonzero(np.isnan(values[name]) & has_numbers):
                if not is_missing(cell := cells.get(self.lines[row], "")):
                    raise ValueError(
                        f"{cell!r} on line {self.lines[row]} of {self.path} is not a number like the others in "
                        f"{name}; correct it, or empty the cell to leave the row out"
                    )
        return pd.DataFrame(values, self.lines).replace([np.inf, -np.inf], np.nan)
