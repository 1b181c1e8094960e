"""How a model meets several runs: its constants take values by group, and least squares moves them all together."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from t4sr.arrays import BoolArray, FloatArray
from t4sr.expression.evaluate import as_columns, trace
from t4sr.expression.operators import CONSTANT, EXP, POW
from t4sr.expression.tree_index import TreeIndex
from t4sr.fitting.blocks import solve_blocks
from t4sr.fitting.dataset import Dataset
from t4sr.fitting.evidence import cost_of_outliers
from t4sr.fitting.likelihood import UNDEFINED, Likelihood, Sample, residuals_and_slopes
from t4sr.fitting.model import Model

LEAST_SCALE = 1e-6  # of residuals: under it, the pull on a group would be lost in rounding


class GroupObjective:
    """`data` has its rows in the order of their groups, and at least one of each."""

    def __init__(self, data: Dataset, likelihood: Likelihood, cost: float = 0.0) -> None:
        assert data.groups is not None
        self.data, self.groups, self.likelihood, self.rows = data, data.groups, likelihood.gaussian(), len(data.y)
        self.counts, self.sample = np.bincount(self.groups), self.likelihood.sample(data, LEAST_SCALE)
        self.firsts = self.counts.cumsum() - self.counts
        stretch = np.log(likelihood.stretch(data.y) / data.weight)
        self.noise_cost, self.typical_stretch = cost, float(np.exp(stretch.mean()))
        self.cost = cost + float(stretch.sum())  # in nats: of this kind of noise, and of the change from y to residuals
        self.evaluations = 0

    def without(self, far: BoolArray) -> "GroupObjective":
        """With these rows as outliers."""
        if not far.any():
            return self
        cost = self.noise_cost + cost_of_outliers(far, self.data, self.likelihood)
        return GroupObjective(self.data.rows(~far), self.likelihood, cost)

    def each_group(self) -> Iterator[Dataset]:
        for first, count in zip(self.firsts, self.counts, strict=True):
            yield replace(self.data.rows(np.arange(first, first + count)), groups=None)

    @cached_property
    def samples(self) -> list[Sample]:
        """Of each group alone, with outliers in mind and in the units of `sample`."""
        whole, found = self.sample._replace(degrees=type(self.likelihood).degrees), []
        by_row = np.vstack([whole.y, whole.unit, whole.goal, whole.weight, whole.columns]).T
        for first, count in zip(self.firsts.tolist(), self.counts.tolist(), strict=True):
            own = as_columns(by_row[first : first + count])
            own[3, count:] = 0.0
            found.append(whole._replace(columns=own[4:], y=own[0], unit=own[1], goal=own[2], weight=own[3], rows=count))
        return found

    def scale(self, squares: FloatArray | float, constants: int) -> FloatArray:
        return np.clip(np.sqrt(squares / max(self.rows - constants, 1)), self.sample.floor, self.sample.ceiling)


class Point(NamedTuple):
    """Values for all groups, and the residuals there. Changes of the constants are in units of their `sizes`."""

    values: FloatArray  # [group, constant]
    sizes: FloatArray
    predicted: FloatArray
    residuals: FloatArray
    gram: FloatArray  # for `solve_blocks`

    @property
    def offsets(self) -> FloatArray:
        return (self.values - self.values[0] - (self.values - self.values[0]).mean(axis=0)) / self.sizes

    @property
    def squares(self) -> float:
        return float(self.gram[:, -1, -1].sum())


class GroupProblem:
    """One model on one objective. Only its free constants count."""

    def __init__(self, model: Model, objective: GroupObjective) -> None:
        self.model, self.objective = model.free_part(), objective
        formula, self.count = self.model.formula, len(self.model.bounds)
        self._formula = self.model.as_inputs(objective.data.inputs.shape[1])
        self._nodes, self._ties = formula.tokens == CONSTANT, np.eye(self.count)[self.model.ties].T
        parts = TreeIndex(formula)
        products = [formula.subtree(parts.product_of(self.model.nodes_of(j)[0])).tokens for j in range(self.count)]
        self._geometric = np.array([EXP in tokens or POW in tokens for tokens in products], bool)

    def at(self, values: FloatArray, sizes: FloatArray | None = None) -> Point:
        objective, rows = self.objective, self.objective.rows
        if sizes is None:
            sizes = np.where(values.any(axis=0), np.hypot.reduce(values, axis=0, initial=0.0) / len(values) ** 0.5, 1.0)
        nodes, adjoint = trace(
            self._formula, np.vstack([objective.sample.columns, as_columns(values[objective.groups])])
        )
        residuals, slopes = residuals_and_slopes(objective.sample, nodes[0])[:, :rows]
        by_node = adjoint[self._nodes, :rows] * slopes * sizes[self.model.ties, None]
        columns = np.vstack([self._ties @ np.where(np.abs(by_node) < 1e50, by_node, 0.0), residuals])
        gram = np.add.reduceat(columns[:, None] * columns, objective.firsts, axis=2).transpose(2, 0, 1)
        objective.evaluations += 1
        return Point(values, sizes, nodes[0, :rows].copy(), residuals, gram)

    def is_defined(self, point: Point) -> bool:
        return not (point.residuals == UNDEFINED * self.objective.data.weight).any()

    def moved(self, point: Point, steps: FloatArray, varies: BoolArray, by_factor: bool = True) -> Point:
        values, change = point.values, steps * point.sizes
        is_factor = self._geometric & by_factor & (np.abs(change) < 8 * np.abs(values))
        values = np.where(is_factor, values * np.exp(change / values), values + change).clip(*self.model.bounds.T)
        return self.at(np.where(varies, values, np.median(values, axis=0)), point.sizes)

    def _held_at_bounds(self, point: Point, varies: BoolArray) -> FloatArray:
        """The Gram matrices, made stiff in each constant that is on a bound and would go past it."""
        own = point.gram[:, :-1, -1]
        gradient = np.where(varies, own, own.sum(axis=0))
        is_held = point.values == np.where(gradient > 0, *self.model.bounds.T)
        gram, (groups, constants) = point.gram.copy(), np.nonzero(is_held)
        gram[groups, constants, constants] *= 1e12
        return gram

    def descend(
        self,
        point: Point,
        varies: BoolArray,
        pull: FloatArray,
        steps: int,
        enough: float,
        mean: FloatArray | None = None,
    ) -> Point:
        """Levenberg-Marquardt, until a step gains under `enough` nats. Groups are pulled to `mean`, or to their own."""

        def offsets(where: Point) -> FloatArray:
            return where.offsets if mean is None else np.where(varies, (where.values - mean) / where.sizes, 0.0)

        def loss(where: Point) -> float:
            return where.squares + float((pull * offsets(where) ** 2).sum())

        def step(where: Point) -> Point:
            gram = self._held_at_bounds(where, varies)
            found = solve_blocks(gram, offsets(where), varies[None], pull, damping, mean is None)
            return self.moved(where, found.steps[0], varies, by_factor)

        damping, by_factor, failures, least = 1e-5, True, 0, loss(point)
        for _ in range(steps):
            tolerance = 2 * enough * least / self.objective.rows
            if least + tolerance < loss(trial := step(point)) < 1e3 * least:  # a curved valley takes a second step
                trial = step(trial)
            gain = least - loss(trial)
            if gain > 0:
                point, least, failures = trial, least - gain, 0
            if abs(gain) <= tolerance * (1.0 if damping < 1e-7 else 0.1) or failures > 4:
                break
            if gain > 0:
                damping *= 0.02 if damping < 1e-3 else 0.2
            else:
                damping, by_factor, failures = max(30 * damping, 1e-5), not by_factor, failures + 1
        return point
