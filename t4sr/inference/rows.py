"""The problem of a table: a formula is compared with rows, in one group or in several."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.expression.evaluate import as_columns, value_and_jacobian
from t4sr.expression.operators import CONSTANT, EXP, POW, VARIABLE
from t4sr.expression.tree_index import TreeIndex
from t4sr.inference.evidence import cost_of_outliers
from t4sr.inference.problem import Point, Problem
from t4sr.model.model import Model
from t4sr.noise import choice
from t4sr.noise.kernels import UNDEFINED, Sample
from t4sr.noise.noise import Noise
from t4sr.noise.structure import Curve
from t4sr.runtime.arrays import BoolArray, FloatArray

LEAST_SCALE = 1e-6  # of residuals: under it, the prior on a group would be lost in rounding
_FIRST_SCALE = 0.05  # of the range of y, for a noise whose size a fit depends on


class Rows:
    """Data under one noise. The rows are in the order of their groups, with at least one of each."""

    def __init__(self, data: Dataset, noise: Noise, cost: float = 0.0) -> None:
        self.data, self.noise, self.count = data, noise.gaussian(), len(data.y)
        if not noise.needs_scale and (stated := choice.stated_structures(data)):
            rough = _FIRST_SCALE * noise.value_range(data.y) * noise.unit(data.y)
            self.noise = replace(self.noise, scale=data.sigma or rough).with_structures(*noise.structures, *stated)
        self.measured, self.unit = int(np.count_nonzero(data.is_measured)), noise.unit(data.y)
        self.groups = np.zeros(self.count, np.int64) if data.groups is None else data.groups
        self.counts, self.sample = np.bincount(self.groups), self.noise.sample(data, LEAST_SCALE)
        self.firsts, log_jacobian = self.counts.cumsum() - self.counts, noise.log_jacobian(data)
        self.noise_cost, self.typical_jacobian = cost, float(np.exp(log_jacobian / max(self.measured, 1)))
        self.cost = cost + log_jacobian  # in nats: of this kind of noise, and of the change from y to residuals
        self.evaluations = 0

    def without(self, far: BoolArray) -> "Rows":
        """With these rows as outliers."""
        if not far.any():
            return self
        return Rows(self.data.rows(~far), self.noise, self.noise_cost + cost_of_outliers(far, self.data, self.noise))

    def under(self, noise: Noise, cost: float = 0.0) -> "Rows":
        """`cost` is in addition to what they have cost so far."""
        return Rows(self.data, noise, self.noise_cost + cost)

    def each_group(self) -> Iterator[Dataset]:
        for first, count in zip(self.firsts, self.counts, strict=True):
            yield replace(self.data.rows(np.arange(first, first + count)), groups=None)

    @cached_property
    def signal(self) -> float:
        return self.noise.signal(self.data.y)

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
        return np.clip(np.sqrt(squares / max(self.measured - constants, 1)), self.sample.floor, self.sample.ceiling)


class RowsProblem(Problem):
    """A block for each group, whose unknowns are the model's free constants."""

    def __init__(self, model: Model, rows: Rows, is_log: BoolArray | None = None) -> None:
        self.model, self.rows, self.firsts = model.free_part(), rows, rows.firsts
        formula, self.bounds, self.count = self.model.formula, self.model.bounds, len(self.model.bounds)
        self.is_log = np.zeros(self.count, bool) if is_log is None else is_log
        self._formula = self.model.as_inputs(rows.data.inputs.shape[1])
        self._nodes, self._ties = formula.tokens == CONSTANT, np.eye(self.count)[self.model.ties].T
        parts = TreeIndex(formula)
        products = [formula.subtree(parts.product_of(self.model.nodes_of(j)[0])).tokens for j in range(self.count)]
        self.is_geometric = np.array([EXP in tokens or POW in tokens for tokens in products], bool)

    def under(self, noise: Noise) -> "RowsProblem":
        return RowsProblem(self.model, self.rows.under(noise), self.is_log)

    def curve(self, values: FloatArray, sizes: FloatArray) -> tuple[Curve, FloatArray]:
        """With its slopes [constant, row]."""
        rows, formula, own = self.rows, self.model.formula, values[self.rows.groups]
        units = np.where(self.is_log, own, sizes).T if self.is_log.any() else sizes[:, None]

        def at(inputs: FloatArray, columns: list[int]) -> tuple[FloatArray, FloatArray, FloatArray]:
            of_columns = (formula.tokens == VARIABLE) & (formula.values == np.reshape(columns, (-1, 1)))
            nodes = self._nodes | of_columns.any(axis=0)
            mean, by_node = value_and_jacobian(self._formula, np.hstack([inputs, own]), nodes)
            by_node = np.where(np.isfinite(by_node), by_node, 0.0).T
            return mean, self._ties @ by_node[self._nodes[nodes]] * units, of_columns[:, nodes] @ by_node

        mean, slopes, _ = at(rows.data.inputs, [])
        return Curve(rows.data, mean, formula.columns, rows.unit, rows.noise.scale / rows.unit, at), slopes

    def products(self, by_row: FloatArray, other: FloatArray | None = None) -> FloatArray:
        """[group, n, n] of the rows of one array with those of another, or with themselves."""
        other = by_row if other is None else other
        if len(self.firsts) == 1:
            return (by_row @ other.T)[None]
        return np.stack([np.add.reduceat(other * own, self.firsts, axis=1).T for own in by_row], axis=1)

    def point_of(self, values: FloatArray, sizes: FloatArray, curve: Curve, by_row: FloatArray, more: float) -> Point:
        by_row[:-1][~(np.abs(by_row[:-1]) < 1e50)] = 0.0
        squares = float((gram := self.products(by_row))[:, -1, -1].sum())
        return Point(values, sizes, by_row, gram, squares, squares / self.rows.count, curve.mean, self.is_log, more)

    def linearize(self, values: FloatArray, sizes: FloatArray) -> Point:
        rows, (curve, slopes), more = self.rows, self.curve(values, sizes), 0.0
        rows.evaluations += 1
        by_row = rows.noise.whiten(rows.data, rows.sample, curve.mean, slopes)
        for structure in rows.noise.fitted:
            by_row, own = structure.whiten(curve, by_row)
            more += own
        return self.point_of(values, sizes, curve, by_row, more)

    def information(self, point: Point) -> tuple[Curve, Point]:
        """The same point with the slopes that errors come from, and with residuals that are alike on all rows."""
        rows, (curve, slopes) = self.rows, self.curve(point.values, point.sizes)
        by_row = rows.noise.inform(rows.data, rows.sample, curve.mean, slopes)
        for structure in rows.noise.fitted:
            by_row = structure.inform(curve, by_row)
        return curve, self.point_of(point.values, point.sizes, curve, by_row, point.log_determinant)

    def is_defined(self, point: Point) -> bool:
        return (
            bool(np.isfinite(point.mean).all())
            and not (abs(point.residuals) == UNDEFINED * self.rows.data.weight).any()
        )
