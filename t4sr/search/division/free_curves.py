"""Fits a frame with a free curve in each gap. If the frame is right, the curves come out to many digits."""

from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from t4sr.expression.evaluate import trace
from t4sr.expression.operators import CONSTANT, VARIABLE
from t4sr.expression.tree_index import TreeIndex
from t4sr.inference.fitter import fit
from t4sr.inference.problem import Point, Problem
from t4sr.noise.kernels import Sample, residuals_and_slopes
from t4sr.runtime.arrays import FloatArray
from t4sr.search.division.frames import Frame
from t4sr.search.scorer import Scorer

_DEGREES = (10, 22)  # of Chebyshev's polynomials. Rows at random places bear no more
_WORTH_GOING_ON = 0.5  # what a higher degree must leave of the residuals, unless they are this small:
_CLOSE = 1e-3


class Curves(NamedTuple):
    frame: Frame
    sample: Sample  # with the curves as further columns

    def traced(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Each node's value and the residuals' slopes by it, both [node, row], and the residuals."""
        values, adjoint = trace(self.frame.formula, self.sample.columns)
        residuals, slopes = residuals_and_slopes(self.sample, values[0])
        return values, np.nan_to_num(adjoint * slopes, posinf=0.0, neginf=0.0), residuals

    @property
    def scale(self) -> float:
        return float(np.median(np.abs(self.traced()[2][: self.sample.rows])))

    def node_of(self, gap: int) -> int:
        formula = self.frame.formula
        return int(np.argmax((formula.tokens == VARIABLE) & (formula.values == self.frame.first_gap + gap)))

    def wanted(self, gap: int) -> FloatArray:
        return TreeIndex(self.frame.formula).wanted(self.traced()[0], self.sample.y)[self.node_of(gap)]


class _Problem(Problem):
    """The unknowns are the frame's constants, and then the coefficients of each curve."""

    def __init__(self, start: Curves, bases: list[FloatArray], weight: FloatArray) -> None:
        self.start, self.bases, self.weight = start, bases, weight
        self.constants = start.frame.formula.tokens == CONSTANT
        self.nodes = [start.node_of(gap) for gap in range(len(bases))]
        self.splits = np.cumsum([self.constants.sum(), *map(len, bases)])
        self.bounds = np.tile([-np.inf, np.inf], (self.splits[-1], 1))
        self.calls = 0

    def curves(self, values: FloatArray) -> Curves:
        (frame, sample), (constants, *coefficients) = self.start, np.split(values[0], self.splits[:-1])
        columns = sample.columns.copy()
        columns[frame.first_gap :] = [own @ basis for own, basis in zip(coefficients, self.bases, strict=True)]
        return Curves(frame._replace(formula=frame.formula.with_constants(constants)), sample._replace(columns=columns))

    def linearize(self, values: FloatArray, sizes: FloatArray) -> Point:
        present, effects, residuals = self.curves(values).traced()
        by_curves = [basis * effects[node] for basis, node in zip(self.bases, self.nodes, strict=True)]
        slopes = np.vstack([effects[self.constants], *by_curves, residuals]) * self.weight
        slopes[:-1] *= sizes[:, None]
        gram = slopes @ slopes.T
        loss = gram[-1, -1] if np.isfinite(gram).all() else np.inf
        self.calls += 1
        return Point(values, sizes, slopes, gram[None], loss, loss / len(residuals), present[0])


def _basis(
    x: FloatArray, degree: int, carrier: FloatArray, effect: FloatArray, goal: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """[function, row], orthonormal in their effect, and the coefficients with which that effect is nearest the goal.

    They are polynomials in x or its logarithm, or those times the carrier, which may have a cusp that they lack.
    """
    options, degree = [], min(degree, len(np.unique(x)) - 1)
    for axis in [x, np.log(x)] if x.min() > 0 and x.max() > 4 * x.min() else [x]:
        terms = chebvander(2 * (axis - axis.min()) / np.ptp(axis) - 1, degree).T
        for own in (terms, terms * carrier / np.abs(carrier).max()):
            upper = np.asarray(np.linalg.qr(np.vstack([own * effect, goal]).T, "r"))
            options.append((abs(upper[-1, -1]), own, upper[:-1, :-1], upper[:-1, -1]))
    _, own, upper, coefficients = min(options, key=lambda option: option[0])
    return np.linalg.solve(upper.T + 1e-15 * np.abs(upper).max() * np.eye(len(upper)), own), coefficients


def as_they_are(scorer: Scorer, frame: Frame) -> Curves:
    sample = scorer.objective.confirm_rows
    columns = np.vstack([sample.columns, *map(scorer.objective.values, frame.parts)])
    return Curves(frame, sample._replace(columns=columns))


def with_free_curves(scorer: Scorer, frame: Frame) -> Curves:
    """Each gap's part must hold one column."""
    curves = as_they_are(scorer, frame)
    inputs = curves.sample.columns
    for degree in _DEGREES if frame.parts and np.isfinite(curves.sample.columns).all() else ():
        if (degree + 2) * len(frame.parts) > curves.sample.rows / 2:
            break
        (values, effects, residuals), before = curves.traced(), curves.scale
        weight = 1 / np.hypot(1, residuals / (10 * before + 1e-300))  # a cusp must not spoil the other rows
        bases, starts = [], [curves.frame.formula.constants]
        for gap, part in enumerate(frame.parts):
            node, carrier = curves.node_of(gap), inputs[frame.first_gap + gap]
            goal = (effects[node] * values[node] - residuals / len(frame.parts)) * weight
            basis, start = _basis(inputs[part.columns[0]], degree, carrier, effects[node] * weight, goal)
            bases.append(basis)
            starts.append(start)
        problem, start = _Problem(curves, bases, weight), np.concatenate(starts)
        fitted = problem.curves(fit(problem, problem.at(start[None]), 15, 3.0).values)
        curves = min(curves, fitted, key=lambda own: own.scale)
        scorer.run.spend(1e-3 * len(bases) + problem.calls * (2e-4 + 1e-7 * len(start) ** 2))
        if (fitted.scale > _WORTH_GOING_ON * before and before > _CLOSE) or curves.scale < 10 * scorer.objective.floor:
            break
    return curves
