"""A target's limits and totals ride on it as pandas' `attrs`, so that `fit(table.X, table.y)` does not lose them."""

from __future__ import annotations

from typing import Any

import numpy as np

from t4sr.runtime.lazy import pd

_KEY = "t4sr"


class _Marks:
    def __init__(self, y: pd.Series, censored: pd.Series | None, trials: pd.Series | None) -> None:
        self.lines, self.values, self.censored, self.trials = y.index, y.to_numpy(copy=True), censored, trials

    def __deepcopy__(self, memo: dict[int, Any]) -> _Marks:
        """pandas would copy it at every operation."""
        return self

    def places_of(self, y: pd.Series) -> np.ndarray | None:
        """Of rows that still have the values which were read."""
        if np.array_equal(y, self.values):
            return np.arange(len(y))
        known = {row: place for place, row in enumerate(zip(self.lines, self.values, strict=True))}
        places = np.array([known.get(row, -1) for row in y.items()], int)
        return places if (places >= 0).all() else None

    def sides_after_a_change(self, y: pd.Series) -> np.ndarray:
        """A rising function of y, such as its logarithm, keeps the side of a limit, and a falling one turns it."""
        if self.censored is not None and self.lines.is_unique and y.index.isin(self.lines).all():
            places = self.lines.get_indexer(y.index)
        else:
            places = np.arange(len(y)) if y.index.equals(self.lines) else np.empty(0, int)
        steps = np.diff(y.to_numpy(float)[np.argsort(self.values[places])])
        if not len(places) or ((steps > 0).any() and (steps < 0).any()):
            raise ValueError(
                f"some values of {y.name} were read as limits, and have since been changed; say which they now are "
                "with censored=, for which table.censored is a start"
            )
        return np.asarray(self.censored)[places] * (-1 if (steps < 0).any() else 1)


def marked(y: pd.Series, censored: pd.Series | None, trials: pd.Series | None) -> pd.Series:
    y = y.copy()
    y.attrs = {} if censored is None and trials is None else {_KEY: _Marks(y, censored, trials)}
    return y


def marks_of(y: Any) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Which of its rows are limits, and their totals. Totals hold only for the counts that were read."""
    if not isinstance(marks := getattr(y, "attrs", {}).get(_KEY), _Marks) or y.ndim != 1:
        return None, None
    if (places := marks.places_of(y)) is None:
        return None if marks.censored is None else marks.sides_after_a_change(y), None
    censored, trials = (None if own is None else own.to_numpy()[places] for own in (marks.censored, marks.trials))
    return censored, trials
