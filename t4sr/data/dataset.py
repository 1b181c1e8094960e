"""The rows that a formula is fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from t4sr.data.clocks import Clock
from t4sr.data.labels import Label
from t4sr.runtime.arrays import BoolArray, FloatArray, IntArray

_MOST_ROWS_TO_MERGE = 200_000
BY_ROW = ("inputs", "y", "weight", "positions", "groups", "censored", "trials", "input_sd")


@dataclass(frozen=True)
class Dataset:
    inputs: FloatArray  # [row, column]
    y: FloatArray
    weight: FloatArray  # multiplies each residual; the median is 1
    names: list[str]  # of the input columns
    target: str
    positions: IntArray  # of these rows among the user's
    sigma: float | None = None  # the uncertainty of a row of weight 1, if the user stated weights
    absolute_sigma: bool = False  # or the weights hold only up to a common factor
    clocks: dict[int, Clock] = field(default_factory=dict)  # of the columns that were dates or times
    units: dict[str, str] = field(default_factory=dict)  # as they were written, to which new rows are converted
    stated_units: dict[str, str] = field(default_factory=dict)  # of the columns and the target, as Pint reads them
    notes: tuple[str, ...] = ()
    groups: IntArray | None = None  # the place of each row's label among `labels`
    labels: list[Label] = field(default_factory=list)
    group_name: str = "group"
    lines: IntArray | None = None  # in the file, of each of the user's rows
    censored: IntArray | None = None  # -1 where the value is below y, +1 where it is above, 0 where y was measured
    trials: FloatArray | None = None  # the total that each y is a share of
    input_sd: FloatArray | None = None  # [row, column]
    noise: str | None = "auto"  # the family that the user named; None is least squares, with errors that fit the noise

    @classmethod
    def of(cls, inputs: FloatArray, y: FloatArray) -> "Dataset":
        """Without names or weights."""
        return cls(inputs, y, np.ones(len(y)), [f"x{j + 1}" for j in range(inputs.shape[1])], "y", np.arange(len(y)))

    def rows(self, which: IntArray | BoolArray) -> "Dataset":
        return replace(self, **{name: part[which] for name in BY_ROW if (part := getattr(self, name)) is not None})

    @property
    def is_measured(self) -> BoolArray:
        """For each row, whether its y is a value and not a limit."""
        return np.ones(len(self.y), bool) if self.censored is None else self.censored == 0

    @cached_property
    def _settings(self) -> dict[tuple[int, ...], tuple[IntArray, IntArray]]:
        return {}

    def by_setting(self, columns: Sequence[int]) -> tuple[IntArray, IntArray]:
        """The rows in order of their group and these inputs, and a rising number for each that replicates share."""
        if (key := tuple(columns)) not in self._settings:
            keys = np.vstack([self.inputs.T[list(key)], np.zeros(len(self.y)) if self.groups is None else self.groups])
            order = np.lexsort(keys)
            self._settings[key] = order, np.append(0, np.diff(keys[:, order]).any(axis=0).cumsum())
        return self._settings[key]

    def replicated_in(self, columns: Sequence[int]) -> tuple[int, ...] | None:
        """The inputs that replicates agree in: all of them, or else the `columns`. None if there are no replicates."""
        options = dict.fromkeys([tuple(range(self.inputs.shape[1])), tuple(columns)])
        return next((own for own in options if own and self.by_setting(own)[1][-1] + 1 < len(self.y)), None)

    def of_some_groups(self, most: int, rows: int, rng: np.random.Generator) -> "Dataset":
        """Of `most` groups at random, larger ones first, and about so many rows. Their order changes nothing."""
        assert self.groups is not None
        counts = np.bincount(self.groups)
        chosen = np.sort(np.argsort(rng.random(len(counts)) / counts**2)[:most])
        kept = np.flatnonzero(np.isin(self.groups, chosen))
        if len(kept) <= rows:
            kept = kept[np.lexsort([self.y[kept], *self.inputs[kept].T, self.groups[kept]])]
        else:  # the groups take turns, so that small ones keep all their rows
            kept = kept[np.lexsort([rng.random(len(kept)), self.groups[kept]])]
            turns = np.arange(len(kept)) - self.groups[kept].searchsorted(self.groups[kept])
            kept = kept[np.sort(np.argsort(turns, kind="stable")[:rows])]
        labels = [self.labels[group] for group in chosen]
        return replace(self.rows(kept), groups=chosen.searchsorted(self.groups[kept]), labels=labels)

    @property
    def has_groups(self) -> bool:
        """One label on all rows is as good as none."""
        return len(self.labels) > 1

    @property
    def has_stated_noise(self) -> bool:
        return self.absolute_sigma or self.input_sd is not None or bool(np.ptp(self.weight) > 0)


def merged_repeats(data: Dataset) -> Dataset:
    """With copies of a row merged into one of more weight: they are no new evidence.

    Replicates that happen to agree are kept. They are few beside those that differ, or y has only a few levels.
    """
    rows, levels = len(data.y), len(np.unique(data.y[:_MOST_ROWS_TO_MERGE]))
    are_outcomes = (levels <= 2 and are_counts(data.y)) or data.trials is not None or data.censored is not None
    if rows > _MOST_ROWS_TO_MERGE or levels > 0.75 * rows or are_outcomes or data.noise == "poisson":
        return data
    settings = data.inputs if data.groups is None else np.column_stack([data.inputs, data.groups])
    table = np.column_stack([settings, data.y])
    _, firsts, copy_of, counts = np.unique(table, axis=0, return_index=True, return_inverse=True, return_counts=True)
    copies, replicates = rows - len(firsts), rows - len(np.unique(settings, axis=0))
    is_fine_grained = levels > max(0.8 * len(firsts), 0.25 * rows * (copies < replicates))
    is_copied = (
        copies == replicates
        or np.gcd.reduce(counts) > 1
        and len(firsts) > 8
        or is_fine_grained
        and copies > replicates / 2
    )
    if not is_copied or copies < rows / 4 or len(firsts) < 3:
        return data
    order = np.argsort(firsts)
    weight = np.bincount(copy_of.ravel(), data.weight**2)[order]
    sigma = data.sigma and data.sigma / float(np.median(weight / counts[order])) ** 0.5
    note = f"{copies} of {rows} rows are exact copies of others, and do not count as new measurements."
    return replace(
        data.rows(firsts[order]), weight=np.sqrt(weight / np.median(weight)), sigma=sigma, notes=(*data.notes, note)
    )


def are_counts(y: FloatArray) -> bool:
    return bool(np.array_equal(y, np.rint(y)) and y.min() >= 0 and 0 < y.max() < 2**24)


def typical_size(values: FloatArray, share: float = 0.5) -> float:
    """The size that this share of the finite values other than zero lie under; 1 if there are none."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    position = int(share * (len(sizes) - 1))
    return float(np.partition(sizes, position)[position]) if len(sizes) else 1.0


def distinct_columns(inputs: FloatArray) -> list[int]:
    """The columns that vary, without copies of earlier ones."""
    firsts = {inputs[:, j].tobytes(): j for j in reversed(range(inputs.shape[1])) if np.ptp(inputs[:, j]) > 0}
    return sorted(firsts.values())
