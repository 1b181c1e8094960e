"""Fits the constants and the noise in turn, where each depends on the other."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from t4sr.inference.problem import Point
from t4sr.inference.rows import RowsProblem
from t4sr.inference.structure_search import for_weighing
from t4sr.noise import choice
from t4sr.noise.noise import KNOWN
from t4sr.runtime.arrays import BoolArray


def scale_at(problem: RowsProblem, point: Point, freedom: int) -> tuple[float, int]:
    """The noise's size as a residual, with its degrees of freedom: from the scatter, unless the data state it."""
    rows, noise, data = problem.rows, problem.rows.noise, problem.rows.data
    if data.absolute_sigma and data.sigma:
        return data.sigma / rows.unit, KNOWN
    scale = float(np.hypot.reduce(point.residuals, initial=0.0) / np.sqrt(freedom))
    if noise.needs_scale:
        curve, slopes = problem.curve(point.values, point.sizes)
        by_row = noise.whiten(data, rows.sample, curve.mean, slopes)
        for structure in noise.fitted:
            scale, by_row = structure.scale(curve, by_row[-1], scale), structure.whiten(curve, by_row)[0]
    return noise.significant(scale, freedom)


def _with_structures_refitted(problem: RowsProblem, point: Point, varies: BoolArray) -> RowsProblem:
    noise = problem.rows.noise
    stated = [own for own in noise.structures if own.needs_scale]
    if len(stated) == len(noise.structures) and not choice.named_structure(problem.rows.data):
        return problem
    plain, kinds = problem.under(noise.with_structures(*stated)), [type(own) for own in noise.fitted]
    found = for_weighing(plain, plain.at(point.values, point.sizes), varies, kinds)
    return plain.under(noise.with_structures(*stated, *found.structures))


def fitted_with_noise(
    problem: RowsProblem,
    point: Point,
    varies: BoolArray,
    descend: Callable[[RowsProblem, Point], Point],
    rounds: int,
    tolerance: float = 1e-5,
) -> tuple[RowsProblem, Point]:
    """`descend` fits the constants under one noise."""
    for turn in range(rounds):
        earlier, noise = problem, problem.rows.noise
        problem = _with_structures_refitted(problem, point, varies) if turn < 3 else problem
        if noise.needs_scale:
            freedom = max(problem.rows.count - problem.count - (len(point.values) - 1) * int(varies.sum()), 1)
            scale = max(scale_at(earlier, point, freedom)[0], 1e-15) * problem.rows.unit
            if not turn or abs(scale / noise.scale - 1) > tolerance:
                problem = problem.under(replace(problem.rows.noise, scale=scale))
        if turn and problem is earlier:
            break
        point = descend(problem, point if problem is earlier else problem.at(point.values, point.sizes))
        if problem is earlier:
            break
    while sharper := problem.rows.noise.sharpened():
        problem = problem.under(sharper)
        point = descend(problem, problem.at(point.values, point.sizes))
    return problem, point
