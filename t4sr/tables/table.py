"""From a file to inputs and a target, saying aloud what was left out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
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


@dataclass
class Table:
    """Its frames are indexed by line number in the file."""

    X: pd.DataFrame
    y: pd.Series
    sample_weight: pd.Series | None
    notes: list[str]


def _is_index(name: str, values: FloatArray, is_first_under_a_header: bool) -> bool:
    values = values[np.isfinite(values)]
    if not np.array_equal(values, np.rint(values)) or not len(values):
        return False
    if not name:  # as pandas writes its index, whatever filtering has done to it
        return is_first_under_a_header and len(np.unique(values)) == len(values)
    counts = values[0] in (0, 1) and (np.diff(values) == 1).all()
    return bool(_LABEL_NAME.fullmatch(name) or (_INDEX_NAME.fullmatch(name) and (counts or name.lower() == "index")))


class _Sheet:
    """A file's columns, sorted into numbers and the rest."""

    def __init__(self, path: PathLike, sheet: str | int | None, decimal: str | None, encoding: str) -> None:
        if decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {decimal!r}")
        self.path, self.decimal = Path(path).expanduser(), decimal
        grid = read_grid(self.path, sheet, encoding)
        try:
            body, notes = find_layout(grid)
        except ValueError as error:
            raise ValueError(f"cannot read {self.path}: {error}") from None
        self.separator, self.notes, self.has_header = grid.separator, [*grid.notes, *notes], any(body.columns)
        self.lines = body.index.to_numpy()
        self.cells: dict[str, list[str]] = {}
        self.numeric: dict[str, Column] = {}
        self.left_out: dict[str, str] = {}
        given = [(name, cells.tolist()) for name, cells in body.items() if (cells != "").any() or name]
        spare = (f"x{j}" for j in count(1) if f"x{j}" not in body.columns)
        for position, (written, cells) in enumerate(given):
            head = [cell for cell in cells[:1000] if not is_missing(cell)]
            column = read_column(cells) if 2 * sum(map(is_number, head)) > len(head) or not head else None
            if (
                column is None
                or not column.present.any()
                or (column.unit and column.present[:1000].sum() < len(head) / 2)
            ):
                kind = "text or dates" if head else "empty"
            else:
                is_index = _is_index(written, column.readings["."], self.has_header and position == 0)
                kind = "an index" if is_index else ""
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

    def find(self, name: str, role: str) -> str:
        name = " ".join(str(name).split())
        if name not in self.cells:
            raise ValueError(f"unknown {role} {name!r}; the columns of {self.path} are {', '.join(self.cells)}")
        if name not in self.numeric:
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
        cell, has_plain_cells = self.cells[name][unclear[0]], len(unclear) < column.present.sum()
        if "," in cell and self.separator == ";":
            return ","
        if "," not in cell and not (self.separator == ";" and has_plain_cells):
            return "."
        raise ValueError(
            f"{cell!r} on line {self.lines[unclear[0]]} of {self.path} is {point[unclear[0]]:g} or "
            f"{comma[unclear[0]]:g}, depending on the decimal mark; set decimal to '.' or ','"
        )

    def numbers(self, names: list[str]) -> pd.DataFrame:
        """NaN where a cell is missing. Lines without any number, such as footers, are gone."""
        has_numbers = np.any([column.present for column in self.numeric.values()], axis=0)
        values = {}
        for name in names:
            column, cells = self.numeric[name], self.cells[name]
            values[name] = column.readings[self.decimal or self._mark(name, column)]
            for row in np.flatnonzero(np.isnan(values[name]) & has_numbers):
                if not is_missing(cells[row]):
                    raise ValueError(
                        f"{cells[row]!r} on line {self.lines[row]} of {self.path} is not a number like the others in "
                        f"{name}; correct it, or empty the cell to leave the row out"
                    )
            if column.unit:
                self.notes.append(f"Read {name} {'as fractions' if column.unit == '%' else 'without ' + column.unit}.")
        return pd.DataFrame(values, self.lines).replace([np.inf, -np.inf], np.nan)


def read_table(
    path: PathLike,
    target: str | None = None,
    inputs: Sequence[str] | None = None,
    *,
    uncertainty: str | None = None,
    sheet: str | int | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> Table:
    """Reads CSV, TSV, whitespace-separated text, xlsx or npy, as `X`, `y`, `sample_weight` and `notes`.

    The target is the last column of numbers unless named, and the inputs are the others. `uncertainty` names a
    column of standard deviations of the target. `sheet` is a name, or a position from 0.
    """
    file = _Sheet(path, sheet, decimal, encoding)
    spread = [] if uncertainty is None else [file.find(uncertainty, "uncertainty column")]
    chosen = (
        None if inputs is None else {file.find(n, "input") for n in ([inputs] if isinstance(inputs, str) else inputs)}
    )
    usable = [name for name in file.numeric if name not in [*file.left_out, *spread]]
    free = [name for name in usable if name not in (chosen or ())]
    target = file.find(target, "target") if target is not None else free[-1] if free else None
    names = [name for name in file.numeric if (name in chosen if chosen else name in usable and name != target)]
    if target is None or not names:
        found = f"found {', '.join(usable) or 'none'}" + "".join(
            f"; {n} is {kind}" for n, kind in file.left_out.items()
        )
        raise ValueError(f"{file.path} needs columns of numbers for a target and at least one input: {found}")
    used = [*names, target, *spread]
    if len(set(used)) < len(used):
        raise ValueError(
            f"{next(n for n in used if used.count(n) > 1)!r} can be only one of input, target and uncertainty"
        )
    frame, notes = file.numbers(used), file.notes
    if unused := [f"{name} ({kind})" for name, kind in file.left_out.items() if name not in used]:
        notes.append(f"Left out columns: {', '.join(unused)}.")
    if len(gaps := frame.index[frame.isna().any(axis=1)]):
        where = ", ".join(map(str, gaps[:10])) + ", ..." * (len(gaps) > 10)
        notes.append(
            f"Left out {len(gaps)} of {len(frame)} rows for blank, n/a, infinite or error cells (lines {where})."
        )
    frame, weight = frame.drop(gaps), None
    if spread:
        deviation = frame[spread[0]]
        if (deviation <= 0).any():
            raise ValueError(f"the uncertainty on line {deviation.idxmin()} of {file.path} is not positive")
        weight = (deviation.median() / deviation) ** 2
    return Table(frame[names], frame[target], weight, notes)


def read_inputs(
    path: PathLike,
    names: list[str],
    sheet: str | int | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> pd.DataFrame:
    """The named columns, with a row for each of the file's. A file without a header gives its first columns."""
    file = _Sheet(path, sheet, decimal, encoding)
    if not file.has_header and len(file.numeric) in (len(names), len(names) + 1):
        return file.numbers(list(file.numeric)[: len(names)]).set_axis(names, axis=1)
    return file.numbers([file.find(name, "input") for name in names])
