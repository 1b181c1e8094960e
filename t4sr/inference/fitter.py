"""The fitter: Levenberg-Marquardt on any problem."""

import math

import numpy as np

from t4sr.inference.blocks import solve_blocks
from t4sr.inference.problem import Point, Problem
from t4sr.runtime.arrays import BoolArray, FloatArray

_FIRST_DAMPING, _MOST_FAILURES = 1e-5, 5
_HOPELESS = 1e3  # times the sum of squares: no second step mends a first that raises the loss by more


def _held_at_bounds(problem: Problem, point: Point, varies: BoolArray) -> FloatArray:
    """The Gram matrices, made stiff in each unknown that is on a bound and would go past it."""
    own = point.gram[:, :-1, -1]
    gradient = np.where(varies, own, own.sum(axis=0))
    gram, (blocks, unknowns) = point.gram.copy(), np.nonzero(point.values == np.where(gradient > 0, *problem.bounds.T))
    gram[blocks, unknowns, unknowns] *= 1e12
    return gram


def fit(
    problem: Problem,
    point: Point,
    steps: int,
    enough: float,
    varies: BoolArray | None = None,
    prior_precision: FloatArray | None = None,
    prior_mean: FloatArray | None = None,
    loss_to_beat: float = math.inf,
) -> Point:
    """Descends until a step gains under `enough` nats, or is not heading under `loss_to_beat`.

    The unknowns in `varies` have a value in each block, and are drawn to `prior_mean`, or to their own mean.
    """
    varying = np.zeros(len(problem.bounds), bool) if varies is None else varies
    prior = np.zeros(1) if prior_precision is None else prior_precision

    has_prior = bool(prior.any())

    def offsets(where: Point) -> FloatArray:
        if not has_prior:
            return np.zeros_like(where.values)
        return where.offsets if prior_mean is None else np.where(varying, (where.values - prior_mean) / where.sizes, 0)

    def penalty(where: Point) -> float:
        return float((prior * offsets(where) ** 2).sum()) if has_prior else 0.0

    def step(where: Point) -> Point:
        """The same point, if a step promises too little to be worth trying."""
        gram, moves_mean = _held_at_bounds(problem, where, varying), prior_mean is None and has_prior
        try:
            found = solve_blocks(gram, offsets(where), varying[None], prior, damping, moves_mean)
        except np.linalg.LinAlgError:
            return where
        promise = gram[:, -1, -1].sum() + penalty(where) - found.squares[0]
        return problem.moved(where, found.steps[0], varying, by_factor) if promise > negligible else where

    damping, by_factor, failures, least = _FIRST_DAMPING, True, 0, point.loss + penalty(point)
    for taken in range(steps if len(varying) and least < math.inf else 0):
        tolerance = 2 * enough * point.variance
        negligible = tolerance * (1.0 if damping < 1e-7 else 0.1)
        trial = step(point)
        if tolerance < trial.loss + penalty(trial) - least < _HOPELESS * point.gram[:, -1, -1].sum():
            trial = step(trial)  # in a curved valley a good step may raise the loss, until the next corrects it
        if (gain := least - trial.loss - penalty(trial)) > 0:
            point, least, failures = trial, least - gain, 0
        is_hopeless = taken > 2 and gain > 0 and damping < _FIRST_DAMPING and least - 10 * gain > loss_to_beat
        if abs(gain) <= negligible or failures == _MOST_FAILURES or is_hopeless:
            break
        if gain > 0:
            damping *= 0.02 if damping < 1e-3 else 0.2
        else:
            damping, by_factor, failures = max(30 * damping, _FIRST_DAMPING), not by_factor, failures + 1
    return point
