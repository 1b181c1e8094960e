"""How much an error counts on each row. Each kind of noise turns errors into residuals that are alike on all rows.

A new kind needs a class here, a branch in `compare`, and a place in `likelihoods_for`.
"""

import math
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np

from t4sr.arrays import FloatArray
from t4sr.compiled import ZERO, compiled, inner, summing
from t4sr.expression import vector_math as vm
from t4sr.expression.evaluate import as_columns, evaluate_columns
from t4sr.expression.formula import Formula
from t4sr.fitting.dataset import Dataset, typical_size

ADDITIVE, RELATIVE = range(2)
UNDEFINED = 100.0  # the residual of a row at which the formula has no value
ROUNDING = 2e-15  # the least scale of residuals


class Sample(NamedTuple):
    """Rows and their likelihood as compiled code reads them, filled up to whole blocks with rows of weight 0."""

    columns: FloatArray  # [input, row]
    y: FloatArray
    unit: FloatArray  # what a prediction is multiplied by before it is compared
    goal: FloatArray  # y, in the form that `compare` needs
    weight: FloatArray
    rows: int
    kind: int
    degrees: float
    floor: float  # the scale of the residuals is never taken to be smaller


@dataclass(frozen=True, kw_only=True)
class Likelihood:
    """Errors of one size on all rows. Residuals follow Student's t, so that outliers do not steer a fit."""

    kind: ClassVar[int] = ADDITIVE
    degrees: float = 4.0  # infinite for plain least squares

    def size_at(self, values: FloatArray) -> FloatArray:
        """How the noise's size goes with the value."""
        return np.ones_like(values)

    def unit(self, y: FloatArray) -> float:
        """A residual of 1 is an error of this many times `size_at`."""
        return typical_size(y, 0.9)

    def _frame(self, y: FloatArray) -> tuple[FloatArray, FloatArray]:
        """A sample's `unit` and `goal`."""
        unit = np.full_like(y, 1 / self.unit(y))
        return unit, y * unit

    def prior_cost(self, rows: int) -> float:
        """In nats, against additive noise."""
        return 0.0

    def for_screening(self, y: FloatArray) -> "Likelihood":
        """One that fits from poor starting values can cope with."""
        return self

    def gaussian(self) -> "Likelihood":
        return replace(self, degrees=math.inf)

    def sample(self, data: Dataset, floor: float = ROUNDING) -> Sample:
        y, unit, goal, weight = as_columns(np.column_stack([data.y, *self._frame(data.y), data.weight]))
        weight[len(data.y) :] = 0.0
        return Sample(as_columns(data.inputs), y, unit, goal, weight, len(data.y), self.kind, self.degrees, floor)

    def residuals(self, formula: Formula, data: Dataset) -> FloatArray:
        """Measured less predicted, over the noise's `size_at`."""
        sample = self.sample(data)
        return -_residuals(sample, evaluate_columns(formula, sample.columns))[: sample.rows] * self.unit(data.y)


@dataclass(frozen=True, kw_only=True)
class Relative(Likelihood):
    """Errors in proportion to y above the knee, and of one size below it: differences of asinh(y/knee)."""

    kind: ClassVar[int] = RELATIVE
    knee: float

    def size_at(self, values: FloatArray) -> FloatArray:
        return np.hypot(values, self.knee)

    def unit(self, y: FloatArray) -> float:
        return 1.0

    def _frame(self, y: FloatArray) -> tuple[FloatArray, FloatArray]:
        unit = np.where(y < 0, -1.0, 1.0) / self.knee
        return unit, 1 / (y * unit + np.hypot(y * unit, 1.0))

    def prior_cost(self, rows: int) -> float:
        return 3.0 + 0.02 * rows  # it has a knee to choose

    def for_screening(self, y: FloatArray) -> Likelihood:
        """Where y changes sign, a small knee makes the loss so steep near 0 that a prediction cannot cross it."""
        return replace(self, knee=max(self.knee, typical_size(y, 0.15))) if y.min() <= 0 <= y.max() else self


def likelihoods_for(y: FloatArray) -> list[Likelihood]:
    """Those that these values might have, from relative to additive."""
    smallest = max(typical_size(y, 0.0), 1e-90 * typical_size(y, 1.0))
    knees = [smallest * (1.0 if (y == 0).any() else 0.1), *(typical_size(y, q) for q in (0.1, 0.25, 0.4, 0.55, 0.75))]
    return [*(Relative(knee=knee) for knee in sorted({max(knee, 0.1 * smallest) for knee in knees})), Likelihood()]


@inner
def compare(sample: Sample, start: int, value: FloatArray, result: FloatArray, slope: FloatArray) -> None:
    """The residuals of the rows from `start` on at these predicted values, and their derivatives by the values."""
    unit, goal, weight = sample.unit[start:], sample.goal[start:], sample.weight[start:]
    if sample.kind == ADDITIVE:
        for row in range(len(value)):
            result[row], slope[row] = value[row] * unit[row] - goal[row], unit[row]
    else:
        for row in range(len(value)):
            u = value[row] * unit[row]
            root = math.sqrt(u * u + 1.0)
            grown = abs(u) + root
            result[row], slope[row] = vm.log((grown if u > 0 else 1.0 / grown) * goal[row]), unit[row] / root
    for row in range(len(value)):
        defined = abs(result[row]) < 1e100
        slope[row] = slope[row] * weight[row] if defined else 0.0
        result[row] = (result[row] if defined else UNDEFINED) * weight[row]


@compiled
def _residuals(sample: Sample, values: FloatArray) -> FloatArray:
    room = np.empty((2, len(values)))
    compare(sample, ZERO, values, room[0], room[1])
    return room[0]


def row_losses(residuals: FloatArray, scale: float, degrees: float) -> FloatArray:
    """Minus the log-likelihood of each row, up to a constant."""
    return math.log(scale) + (degrees + 1) / 2 * np.log1p((residuals / scale) ** 2 / degrees)


@summing
def loss_and_scale(sample: Sample, residual: FloatArray, count: int, scale: float) -> tuple[float, float]:
    """The mean of `row_losses` at the best scale, with a row's worth less for each of `count` constants, and that
    scale: by Newton's method from `scale` on."""
    degrees, rows = sample.degrees, sample.rows
    if degrees == np.inf:
        total = 0.0
        for row in range(len(residual)):
            total += residual[row] * residual[row]
        scale = max(math.sqrt(total / max(rows - count, 0.5)), sample.floor)
        return (1.0 - count / rows) * vm.log(scale) + 0.5 * total / (rows * scale * scale), scale
    for _ in range(25):
        inverse, total, curvature = 1.0 / (degrees * scale * scale), 0.0, 1e-12
        for row in range(len(residual)):
            rest = 1.0 / (1.0 + residual[row] * residual[row] * inverse)
            total += 1.0 - rest
            curvature += rest * (1.0 - rest)
        change = min(max((total - max(rows - count, 0.5) / (degrees + 1.0)) / (2.0 * curvature), -2.0), 1.5)
        scale = max(scale * vm.exp(change), sample.floor)
        if abs(change) < 0.03 or scale == sample.floor:
            break
    inverse, total = 1.0 / (degrees * scale * scale), 0.0
    for row in range(len(residual)):
        total += vm.log(1.0 + residual[row] * residual[row] * inverse)
    return (1.0 - count / rows) * vm.log(scale) + 0.5 * (degrees + 1.0) * total / rows, scale


@inner
def row_weights(sample: Sample, residual: FloatArray, scale: float, result: FloatArray) -> None:
    """How much each row counts in the next step of reweighted least squares."""
    degrees = min(sample.degrees, 1e30)
    for row in range(len(residual)):
        result[row] = (degrees + 1.0) / (degrees * scale * scale + residual[row] * residual[row])
