"""The structure that a fit's residuals show, by restricted likelihood: the constants are integrated out, as if the
formula were linear in them, so that what they absorb is not missed."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from t4sr.inference.problem import Point
from t4sr.inference.rows import RowsProblem
from t4sr.noise import choice
from t4sr.noise.structure import Curve, Structure
from t4sr.runtime.arrays import BoolArray, FloatArray

_PRIOR = 1e-2  # the precision of a constant's relative change, so that one which does nothing costs nothing
_ROUNDING = 1e-6  # smaller residuals are not noise


class Found(NamedTuple):
    structures: tuple[Structure, ...]
    gain: float  # in nats, over none, after their costs
    cost: float
    scatter: float  # of the whitened residuals


def _whitened(structures: Sequence[Structure], curve: Curve, by_row: FloatArray) -> tuple[FloatArray, float]:
    total = 0.0
    for structure in structures:
        by_row, own = structure.whiten(curve, by_row)
        total += own
    return by_row, total


def _restricted(grams: FloatArray, varies: BoolArray, rows: int, freedom: int) -> tuple[FloatArray, FloatArray]:
    """The loss and the scatter under each noise, from products [noise, group, n, n]. It eliminates unknowns in turn."""
    ridge = _PRIOR * grams[:, :, -1, -1].sum(axis=1, keepdims=True) / rows
    losses, diagonal = np.zeros(len(grams)), grams.diagonal(axis1=2, axis2=3).copy()
    for unknowns in (varies, ~varies):
        for j in np.flatnonzero(unknowns):
            pivots = grams[:, :, j, j].clip(0) + ridge + 1e-12 * diagonal[:, :, j]
            losses += 0.5 * np.log(pivots).sum(axis=1)
            grams = grams - grams[:, :, j, :, None] * grams[:, :, j, None] / pivots[:, :, None, None]
        grams, diagonal = grams.sum(axis=1, keepdims=True), diagonal.sum(axis=1, keepdims=True)
    squares = np.maximum(grams[:, 0, -1, -1], 1e-12 * diagonal[:, 0, -1])
    return losses + freedom / 2 * np.log(squares), np.sqrt(squares / freedom)


def _may_join(kind: type[Structure], others: Sequence[Structure]) -> bool:
    return not any(isinstance(own, kind) or (own.is_correlation and kind.is_correlation) for own in others)


def likeliest_structures(
    problem: RowsProblem,
    curve: Curve,
    point: Point,
    varies: BoolArray,
    kinds: Iterable[type[Structure]],
    is_sure: bool = False,
) -> Found:
    """Takes the best of the `kinds` as long as one repays its cost; if `is_sure`, each of them at any cost."""
    rows, kinds, found = problem.rows, list(kinds), Found((), 0.0, 0.0, 0.0)
    freedom = rows.count - problem.count - int(np.minimum(rows.counts, varies.sum()).sum() - varies.sum())
    if freedom < 3 or not problem.count or not rows.noise.is_continuous or not _ROUNDING**2 < point.variance < np.inf:
        return found
    while True:
        by_row, so_far = _whitened(found.structures, curve, point.slopes)
        open_kinds = [kind for kind in kinds if _may_join(kind, [*rows.noise.structures, *found.structures])]
        members = [member for kind in open_kinds for member in kind.members(curve, by_row[-1], freedom, is_sure)]
        if not members:
            return found
        stacks = [tuple(sorted([*found.structures, own], key=lambda one: one.stage)) for own, _ in members]
        grams, determinants = [problem.products(by_row)], [so_far]
        for stack in stacks:
            whitened, own = _whitened(stack, curve, point.slopes)
            grams.append(problem.products(whitened))
            determinants.append(own)
        losses, scatters = _restricted(np.array(grams), varies, rows.count, freedom)
        losses, costs = losses + determinants, np.array([cost for _, cost in members])
        gains = np.nan_to_num(losses[0] - losses[1:] - costs, nan=-np.inf)
        if not (gains[best := int(gains.argmax())] > 0 or is_sure):
            return found
        found = Found(stacks[best], found.gain + gains[best], found.cost + costs[best], float(scatters[1 + best]))


def for_errors(problem: RowsProblem, curve: Curve, point: Point, varies: BoolArray) -> Found:
    """What the errors of a fit have to allow for, beyond what it was fitted under."""
    data, fitted = problem.rows.data, problem.rows.noise.structures
    is_settled = not choice.is_left_open(data) or data.absolute_sigma or any(own.is_correlation for own in fitted)
    return likeliest_structures(problem, curve, point, varies, [] if is_settled else choice.structures().values())


def for_weighing(problem: RowsProblem, point: Point, varies: BoolArray, kinds: Iterable[type[Structure]]) -> Found:
    """For a fit under no structure but the stated ones: those to fit it under. One that the user named is certain."""
    data, named = problem.rows.data, choice.named_structure(problem.rows.data)
    kinds = [named] if named else kinds if choice.is_left_open(data) and not data.absolute_sigma else []
    kinds = [kind for kind in kinds if not (kind.is_correlation and problem.rows.noise.needs_scale)]
    if not kinds:
        return Found((), 0.0, 0.0, 0.0)
    found = likeliest_structures(problem, *problem.information(point), varies, kinds, bool(named))
    return found._replace(structures=tuple(replace(own, is_fitted=True) for own in found.structures))


def steering() -> list[type[Structure]]:
    return [kind for kind in choice.structures().values() if kind.steers_search]
