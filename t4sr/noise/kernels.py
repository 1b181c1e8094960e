"""The compiled residuals and losses that screening uses. Every family of noise is screened by one of them."""

import math
from typing import NamedTuple

import numpy as np

from t4sr.expression import vector_math as vm
from t4sr.runtime.arrays import FloatArray
from t4sr.runtime.compiled import ZERO, compiled, elementwise, inner, summing

ADDITIVE, RELATIVE, POISSON, BINOMIAL = range(4)
EDGE = 1e-9  # nearer to the end of its range, a mean count or a probability is out of it
UNDEFINED = 100.0  # the residual of a row at which the formula has no value
ROUNDING = 2e-15  # the least scale of residuals


class Sample(NamedTuple):
    """Rows and their noise as compiled code reads them, filled up to whole blocks with rows of weight 0."""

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


@elementwise
def _deviance(kind: int, mean: float, y: float) -> tuple[float, float]:
    """The signed root of the deviance, and its derivative. Out of the mean's range it goes on as a steep line."""
    inside = min(max(mean, EDGE), 1.0 - EDGE if kind == BINOMIAL else np.inf)
    variance = inside * (1.0 - inside) if kind == BINOMIAL else inside
    if kind == BINOMIAL:
        half = y * vm.log(y / inside) if y > 0 else 0.0
        half += (1.0 - y) * vm.log((1.0 - y) / (1.0 - inside)) if y < 1 else 0.0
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
