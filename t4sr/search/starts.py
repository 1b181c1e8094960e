"""Starting values for the constants of a formula that a user gave without any."""

import numpy as np

from t4sr.arrays import BoolArray
from t4sr.expression.formula import Formula
from t4sr.search.batch import Batch
from t4sr.search.noise import typical_size
from t4sr.search.problem import Problem

_STARTS, _KEPT = 1000, 6


def best_starts(formula: Formula, unknown: BoolArray, problem: Problem, rng: np.random.Generator) -> list[Formula]:
    """The best of many quick fits, in which each `unknown` constant starts near 1 or a size that the table suggests."""
    columns = np.array([typical_size(problem.few.columns[j]) for j in formula.columns])
    level = typical_size(problem.y)
    sizes = np.concatenate([np.ones(2 + len(columns)), [level], columns, 1 / columns, columns**-2, level / columns])
    shape = (_STARTS if unknown.any() else 1, len(unknown))
    draws = rng.choice(sizes, shape) * rng.choice([1, 1, -1], shape) * 10 ** rng.normal(0, 0.5, shape)
    batch = Batch.of([formula.with_constants(row) for row in np.where(unknown, draws, formula.constants)])
    losses = problem.screen(batch, problem.few, steps=40)[0]
    distinct = {round(losses[i], 4): i for i in np.argsort(losses)[::-1]}
    return [batch.formula(distinct[loss]) for loss in sorted(distinct)[:_KEPT]]
