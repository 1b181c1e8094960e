"""Columns of labels: their values, those that are written once for a block of rows, and those that may be runs."""

import re

import numpy as np
import pandas as pd

from t4sr.tables.columns import INDEX, RUN_NAME, TEXT, filled_down
from t4sr.tables.grid import as_label
from t4sr.tables.sheet import Sheet


def _labels_in(file: Sheet, name: str) -> pd.Series:
    """NA where there is none. They are numbers if all can be, so that 10 and 10.0 are one; 007 and 5 mM cannot."""
    cells, column = file.cells[name], file.numeric.get(name)
    texts = {cell: " ".join(as_label(cell).split()) or None for cell in pd.unique(cells)}
    is_plain = column and not any(column.written_units) and not column.spreads and column.present[cells != ""].all()
    if not is_plain or any(re.match(r"[-+]?0\d|\d{16}|\d+[dDeE]\d", text or "") for text in texts.values()):
        return pd.Series([texts[cell] for cell in cells], file.lines, object, name)
    numbers = file.numbers(name)
    return numbers.astype("Int64") if (numbers.dropna() % 1 == 0).all() and numbers.abs().max() < 1e15 else numbers


def groups_in(file: Sheet, name: str | None) -> tuple[pd.Series | None, list[str]]:
    """The labels in this column, and those of series that stood side by side; and notes on how they were read."""
    implied = _labels_in(file, file.group) if file.group else None
    if name is None or name == file.group:
        return implied, []
    labels, notes = _labels_in(file, name), []
    if filled_down(file.cells[name]) is not None:
        firsts = np.flatnonzero(is_given := file.cells[name] != "")
        labels = labels.iloc[firsts[is_given.cumsum() - 1]].set_axis(file.lines)
        notes.append(f"Took each {name} to hold for the rows below it.")
    if implied is not None and labels.groupby(implied.to_numpy()).nunique().max() > 1:  # they cross each other
        texts = [own.astype(str).to_numpy(object) for own in (labels, implied)]
        labels = pd.Series(texts[0] + " " + texts[1], file.lines, object, name).mask(labels.isna().to_numpy())
    return labels, notes


def may_label_runs(file: Sheet, used: list[str]) -> list[str]:
    """The columns with few values and many rows to each: unused ones, and those of `used` with a name such as rep."""
    unused = [name for name, kind in file.left_out.items() if kind in (TEXT, INDEX) and name not in used]
    found = []
    for name in [*unused, *filter(RUN_NAME.fullmatch, used)]:
        cells = file.cells[name][file.cells[name] != ""]
        if 2 <= len(pd.unique(cells)) <= len(cells) / 2 and len(cells) > len(file.lines) / 2:
            found.append(name)
    return found
