"""What the fitter and the covariance know of any kind of data: residuals, and their slopes by the unknowns.

The rows fall into blocks, such as groups or the pieces of a run. An unknown is shared by all, or varies by block.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from t4sr.runtime.arrays import BoolArray, FloatArray, IntArray

_MOST_E_FOLDS = 8.0  # in one step by a factor


class Point(NamedTuple):
    """A problem linearised about some values. Changes of the unknowns are in units of their `sizes`."""

    values: FloatArray  # [block, unknown]
    sizes: FloatArray
    slopes: FloatArray  # [unknown, row] of the whitened residuals, which follow as a last row
    gram: FloatArray  # [block, unknown + 1, unknown + 1]: the products of those rows
    loss: float  # it changes as the sum of squares does; infinite where the model has no value
    variance: float  # of a residual: twice this in the loss is one nat
    mean: FloatArray  # what the model predicts
    is_log: BoolArray = np.zeros(1, bool)  # the unknowns whose changes are those of their logarithms
    log_determinant: float = 0.0  # half that of the rows' covariance, if whitening changed it

    @property
    def residuals(self) -> FloatArray:
        return self.slopes[-1]

    @property
    def offsets(self) -> FloatArray:
        """Of each block's values from the mean over the blocks."""
        changes = (self.values - self.values[0]) / self.sizes  # exactly 0 for a shared unknown
        changes = np.where(self.is_log, np.log(self.values / self.values[0]), changes) if self.is_log.any() else changes
        return changes - changes.mean(axis=0)


class Problem(ABC):
    """One model on some data. A new kind of data needs `bounds` and `linearize`."""

    bounds: FloatArray  # [unknown, 2]
    firsts: IntArray = np.zeros(1, np.int64)  # each block's first row
    is_geometric: BoolArray = np.zeros(1, bool)  # the unknowns that are best changed by a factor

    @abstractmethod
    def linearize(self, values: FloatArray, sizes: FloatArray) -> Point: ...

    def sizes_of(self, values: FloatArray) -> FloatArray:
        return np.where(values.any(axis=0), np.hypot.reduce(values, axis=0, initial=0.0) / len(values) ** 0.5, 1.0)

    def at(self, values: FloatArray, sizes: FloatArray | None = None) -> Point:
        return self.linearize(values, self.sizes_of(values) if sizes is None else sizes)

    def resized(self, point: Point) -> Point:
        """In units of the values that it has reached."""
        sizes = self.sizes_of(point.values)
        ratios = np.append(sizes / point.sizes, 1.0)
        return point._replace(
            sizes=sizes, slopes=ratios[:, None] * point.slopes, gram=np.outer(ratios, ratios) * point.gram
        )

    def moved(self, point: Point, steps: FloatArray, varies: BoolArray, by_factor: bool = True) -> Point:
        values, change = point.values, steps * point.sizes
        is_factor = self.is_geometric & by_factor & (np.abs(change) < _MOST_E_FOLDS * np.abs(values))
        values = np.where(is_factor, values * np.exp(change / values), values + change)
        if point.is_log.any():
            values = np.where(point.is_log, point.values * np.exp(steps.clip(-_MOST_E_FOLDS, _MOST_E_FOLDS)), values)
        values = values.clip(*self.bounds.T)
        return self.at(np.where(varies, values, np.sort(values, axis=0)[len(values) // 2]), point.sizes)
