"""The problem of a table: a formula is compared with rows, in one group or in several."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.expression.evaluate import as_columns, value_and_jacobian
from t4sr.expression.operators import CONSTANT, EXP, POW
from t4sr.expression.tree_index import TreeIndex
from t4sr.inference.evidence import cost_of_outliers
from t4sr.inference.problem import Point, Problem
from t4sr.model.model import Model
from t4sr.noise.kernels import UNDEFINED, Sample
from t4sr.noise.noise import Noise
from t4sr.runtime.arrays import BoolArray, FloatArray

LEAST_SCALE = 1e-6  # of residuals: under it, the prior on a group would be lost in rounding


class Rows:
    """Data under one noise. The rows are in the order of their groups, with at least one of each."""

    def __init__(self, data: Dataset, noise: Noise, cost: float = 0.0) -> None:
        self.data, self.noise, self.count = data, noise.gaussian(), len(data.y)
        self.groups = np.zeros(self.count, np.int64) if data.groups is None else data.groups
        self.counts, self.sample = np.bincount(self.groups), self.noise.sample(data, LEAST_SCALE)
        self.firsts, log_jacobian = self.counts.cumsum() - self.counts, noise.log_jacobian(data)
        self.noise_cost, self.typical_jacobian = cost, float(np.exp(log_jacobian / self.count))
        self.cost = cost + log_jacobian  # in nats: of this kind of noise, and of the change from y to residuals
        self.evaluations = 0

    def without(self, far: BoolArray) -> "Rows":
        """With these rows as outliers."""
        if not far.any():
            return self
        return Rows(self.data.rows(~far), self.noise, self.noise_cost + cost_of_outliers(far, self.data, self.noise))

    def each_group(self) -> Iterator[Dataset]:
        for first, count in zip(self.firsts, self.counts, strict=True):
            yield replace(self.data.rows(np.arange(first, first + count)), groups=None)

    @cached_property
    def samples(self) -> list[Sample]:
        """Of each group alone, with outliers in mind and in the units of `sample`."""
        whole, found = self.sample._replace(degrees=type(self.noise).degrees), []
        by_row = np.vstack([whole.y, whole.unit, whole.goal, whole.weight, whole.columns]).T
        for first, count in zip(self.firsts.tolist(), self.counts.tolist(), strict=True):
            own = as_columns(by_row[first : first + count])
            own[3, count:] = 0.0
            found.append(whole._replace(columns=own[4:], y=own[0], unit=own[1], goal=own[2], weight=own[3], rows=count))
        return found

    def scale(self, squares: FloatArray | float, constants: int) -> FloatArray:
        return np.clip(np.sqrt(squares / max(self.count - constants, 1)), self.sample.floor, self.sample.ceiling)


class RowsProblem(Problem):
    """A block for each group, whose unknowns are the model's free constants."""

    def __init__(self, model: Model, rows: Rows) -> None:
        self.model, self.rows, self.firsts = model.free_part(), rows, rows.firsts
        formula, self.bounds, self.count = self.model.formula, self.model.bounds, len(self.model.bounds)
        self._formula = self.model.as_inputs(rows.data.inputs.shape[1])
        self._nodes, self._ties = formula.tokens == CONSTANT, np.eye(self.count)[self.model.ties].T
        parts = TreeIndex(formula)
        products = [formula.subtree(parts.product_of(self.model.nodes_of(j)[0])).tokens for j in range(self.count)]
        self.is_geometric = np.array([EXP in tokens or POW in tokens for tokens in products], bool)

    def linearize(self, values: FloatArray, sizes: FloatArray) -> Point:
        rows = self.rows
        rows.evaluations += 1
        mean, by_node = value_and_jacobian(
            self._formula, np.hstack([rows.data.inputs, values[rows.groups]]), self._nodes
        )
        by_constant = self._ties @ np.nan_to_num(by_node.T * sizes[self.model.ties, None], posinf=0.0, neginf=0.0)
        slopes = rows.noise.whiten(rows.data, rows.sample, mean, by_constant)
        slopes[:-1][~(np.abs(slopes[:-1]) < 1e50)] = 0.0
        gram = np.stack([np.add.reduceat(slopes * own, self.firsts, axis=1).T for own in slopes], axis=1)
        squares = float(gram[:, -1, -1].sum())
        return Point(values, sizes, slopes, gram, squares, squares / rows.count, mean)

    def is_defined(self, point: Point) -> bool:
        return not (point.residuals == UNDEFINED * self.rows.data.weight).any()
