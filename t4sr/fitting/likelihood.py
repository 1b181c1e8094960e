"""How much an error counts on each row. Each kind of noise turns errors into residuals that are alike on all rows.

A new kind needs a class here, a branch in `compare`, and a place in `likelihoods_for`.
"""

import math
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np

from t4sr.arrays import FloatArray
from t4sr.compiled import ZERO, compiled, elementwise, inner, summing
from t4sr.expression import vector_math as vm
from t4sr.expression.evaluate import as_columns
from t4sr.fitting.dataset import Dataset, typical_size
from t4sr.lazy import special

ADDITIVE, RELATIVE, POISSON, BINOMIAL = range(4)
_EDGE = 1e-9  # nearer to the end of its range, a mean count or a probability is out of it
_MANY_ZEROS = 0.15  # of the rows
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
    floor: float  # the limits of the residuals' scale
    ceiling: float


@dataclass(frozen=True, kw_only=True)
class Likelihood:
    """Errors of one size on all rows. Residuals follow Student's t, so that outliers do not steer a fit."""

    kind: ClassVar[int] = ADDITIVE
    name: ClassVar[str] = "additive"
    scales: ClassVar[tuple[float, float]] = (0.0, math.inf)  # that residuals can have
    has_units: ClassVar[bool] = True
    has_outliers: ClassVar[bool] = True
    degrees: float = 4.0  # infinite for plain least squares

    def size_at(self, values: FloatArray) -> FloatArray:
        """How the noise's size goes with the value."""
        return np.ones_like(values)

    def unit(self, y: FloatArray) -> float:
        """A residual of 1 is an error of this many times `size_at`."""
        return typical_size(y, 0.9)

    def stretch(self, y: FloatArray) -> FloatArray:
        """The change in each y that changes its residual by 1."""
        return self.unit(y) * self.size_at(y)

    def spread(self, y: FloatArray) -> float:
        """The range of y, as a residual."""
        return max(float(np.ptp(y)) / self.unit(y), ROUNDING)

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
        floor, ceiling = max(floor, self.scales[0]), self.scales[1]
        return Sample(
            as_columns(data.inputs), y, unit, goal, weight, len(data.y), self.kind, self.degrees, floor, ceiling
        )

    def residuals(self, predicted: FloatArray, data: Dataset) -> FloatArray:
        """Measured less predicted, over the noise's `size_at`."""
        sample = self.sample(data)
        residuals = residuals_and_slopes(sample, as_columns(predicted[:, None])[0])[0]
        return -residuals[: sample.rows] * self.unit(data.y)

    def alike_residuals(self, predicted: FloatArray, data: Dataset) -> FloatArray:
        """Ones that have the same distribution on every row if the formula is right."""
        return self.residuals(predicted, data)


@dataclass(frozen=True, kw_only=True)
class Relative(Likelihood):
    """Errors in proportion to y above the knee, and of one size below it: differences of asinh(y/knee)."""

    kind: ClassVar[int] = RELATIVE
    name: ClassVar[str] = "relative"
    knee: float

    def size_at(self, values: FloatArray) -> FloatArray:
        return np.hypot(values, self.knee)

    def unit(self, y: FloatArray) -> float:
        return 1.0

    def spread(self, y: FloatArray) -> float:
        return max(float(np.ptp(np.arcsinh(y / self.knee))), ROUNDING)

    def _frame(self, y: FloatArray) -> tuple[FloatArray, FloatArray]:
        unit = np.where(y < 0, -1.0, 1.0) / self.knee
        return unit, 1 / (y * unit + np.hypot(y * unit, 1.0))

    def prior_cost(self, rows: int) -> float:
        return 3.0 + 0.02 * rows  # it has a knee to choose

    def for_screening(self, y: FloatArray) -> Likelihood:
        """Where y changes sign, a small knee makes the loss so steep near 0 that a prediction cannot cross it."""
        return replace(self, knee=max(self.knee, typical_size(y, 0.15))) if y.min() <= 0 <= y.max() else self


@dataclass(frozen=True, kw_only=True)
class Poisson(Likelihood):
    """Counts, whose variance is their mean, or a multiple of it. Residuals are those of the deviance."""

    kind: ClassVar[int] = POISSON
    name: ClassVar[str] = "poisson"
    scales: ClassVar[tuple[float, float]] = (1.0, math.inf)
    has_outliers: ClassVar[bool] = False
    degrees: float = math.inf

    def size_at(self, values: FloatArray) -> FloatArray:
        return np.sqrt(np.maximum(values, _EDGE))

    def unit(self, y: FloatArray) -> float:
        return 1.0

    def stretch(self, y: FloatArray) -> FloatArray:
        return np.sqrt(y + 1)

    def _chance_of_at_most(self, y: FloatArray, mean: FloatArray) -> FloatArray:
        return np.where(y < 0, 0.0, special.pdtr(y, np.maximum(mean, _EDGE)))

    def alike_residuals(self, predicted: FloatArray, data: Dataset) -> FloatArray:
        """Dunn and Smyth's randomised quantiles: plain residuals of whole numbers lie on curves."""
        low, high = (self._chance_of_at_most(y, predicted) for y in (data.y - 1, data.y))
        return low + (high - low) * np.random.default_rng(0).random(len(low))


@dataclass(frozen=True, kw_only=True)
class Binomial(Poisson):
    """Outcomes of 0 or 1. The formula is the probability of a 1."""

    kind: ClassVar[int] = BINOMIAL
    name: ClassVar[str] = "binomial"
    scales: ClassVar[tuple[float, float]] = (1.0, 1.0)
    has_units: ClassVar[bool] = False

    def size_at(self, values: FloatArray) -> FloatArray:
        return np.sqrt(np.maximum(values * (1 - values), _EDGE))

    def stretch(self, y: FloatArray) -> FloatArray:
        return np.full_like(y, 0.5)

    def _chance_of_at_most(self, y: FloatArray, mean: FloatArray) -> FloatArray:
        return np.select([y < 0, y == 0], [0.0, 1 - mean], 1.0)


def are_counts(y: FloatArray) -> bool:
    return bool(np.array_equal(y, np.rint(y)) and y.min() >= 0 and 0 < y.max() < 2**24)


def discrete_likelihood(y: FloatArray) -> Likelihood | None:
    """For values with so many ties at 0 that a continuous likelihood would take the others for outliers."""
    if not are_counts(y) or not (zeros := np.count_nonzero(y == 0)):
        return None
    return Binomial() if y.max() == 1 else Poisson() if zeros >= max(3, _MANY_ZEROS * len(y)) else None


def likelihoods_for(y: FloatArray) -> list[Likelihood]:
    """The continuous ones that these values might have, from relative to additive."""
    smallest = max(typical_size(y, 0.0), 1e-90 * typical_size(y, 1.0))
    knees = [smallest * (1.0 if (y == 0).any() else 0.1), *(typical_size(y, q) for q in (0.1, 0.25, 0.4, 0.55, 0.75))]
    return [*(Relative(knee=knee) for knee in sorted({max(knee, 0.1 * smallest) for knee in knees})), Likelihood()]


@elementwise
def _deviance(kind: int, mean: float, y: float) -> tuple[float, float]:
    """The signed root of the deviance, and its derivative. Out of the mean's range it goes on as a steep line."""
    inside = min(max(mean, _EDGE), 1.0 - _EDGE if kind == BINOMIAL else np.inf)
    variance = inside * (1.0 - inside) if kind == BINOMIAL else inside
    if kind == BINOMIAL:
        half = -vm.log(inside if y > 0 else 1.0 - inside)
    else:
        half = inside - y + (y * vm.log(y / inside) if y > 0 else 0.0)
    root = math.copysign(math.sqrt(max(2.0 * half, 0.0)), inside - y)
    if mean != inside:
        return root + 30.0 * (mean - inside), 30.0
    return root, (inside - y) / (variance * root) if abs(root) > 1e-6 else 1.0 / math.sqrt(variance)


@inner
def compare(sample: Sample, start: int, value: FloatArray, result: FloatArray, slope: FloatArray) -> None:
    """The residuals of the rows from `start` on at these predicted values, and their derivatives by the values."""
    unit, goal, weight = sample.unit[start:], sample.goal[start:], sample.weight[start:]
    if sample.kind == ADDITIVE:
        for row in range(len(value)):
            result[row], slope[row] = value[row] * unit[row] - goal[row], unit[row]
    elif sample.kind != RELATIVE:
        for row in range(len(value)):
            result[row], slope[row] = _deviance(sample.kind, value[row], goal[row])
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
def residuals_and_slopes(sample: Sample, values: FloatArray) -> FloatArray:
    """What `compare` gives, on all rows: [2, row]."""
    room = np.empty((2, len(values)))
    compare(sample, ZERO, values, room[0], room[1])
    return room


def row_losses(residuals: FloatArray, scale: float, degrees: float) -> FloatArray:
    """Minus the log-likelihood of each row, up to a constant."""
    if degrees == math.inf:
        return math.log(scale) + 0.5 * (residuals / scale) ** 2
    return math.log(scale) + (degrees + 1) / 2 * np.log1p((residuals / scale) ** 2 / degrees)


def normalising_loss(degrees: float) -> float:
    """The constant that `row_losses` leaves out."""
    return math.lgamma(degrees / 2) - math.lgamma((degrees + 1) / 2) + 0.5 * math.log(degrees * math.pi)


@summing
def loss_and_scale(sample: Sample, residual: FloatArray, count: int, scale: float) -> tuple[float, float]:
    """The mean of `row_losses` at the best scale, with a row's worth less for each of `count` constants, and that
    scale: by Newton's method from `scale` on."""
    degrees, rows = sample.degrees, sample.rows
    if degrees == np.inf:
        total = 0.0
        for row in range(len(residual)):
            total += residual[row] * residual[row]
        scale = min(max(math.sqrt(total / max(rows - count, 0.5)), sample.floor), sample.ceiling)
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
