"""What a user changes in a table without touching its file. Rows are counted from 1, in the table as it was read."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from t4sr.runtime.wording import shortened
from t4sr.tables.sheet import Sheet

IGNORED = "ignored"
_MOST_NAMED = 50  # of the rows that were left out


class Changes(NamedTuple):
    corrections: Sequence[tuple[int, str, str]] = ()  # a row, a column, and its new text
    ignore: Sequence[str] = ()  # columns
    rows_before: int = 0  # in earlier files

    def row_numbers(self, file: Sheet) -> pd.Series:
        return pd.Series(self.rows_before + 1 + np.arange(len(file.lines)), file.lines)

    def applied(self, file: Sheet) -> Sheet:
        by_column: dict[str, dict[int, str]] = {}
        for row, name, text in self.corrections:
            if 0 <= (place := row - 1 - self.rows_before) < len(file.lines):
                by_column.setdefault(file.find(name, "column to correct", numeric=False), {})[place] = text.strip()
        for name, texts in by_column.items():
            file.correct(name, texts)
        for name in self.ignore:
            file.left_out[name := file.find(name, "column to ignore", numeric=False)] = IGNORED
            file.group = None if file.group == name else file.group
        return file


def left_out_by_hand(rows: Sequence[int], numbers: pd.Series, y: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Which of the rows with these `numbers` are among `rows`, and the note that records it."""
    is_out = numbers.isin(rows).to_numpy()
    named = shortened((f"{value:g} on line {line}" for line, value in y[is_out].items()), _MOST_NAMED)
    return is_out, [f"Left out {is_out.sum()} of {len(y)} rows by hand, where {y.name} is {named}."] if named else []
