"""Brings all compiled code into memory, so that none of it is loaded or compiled in the middle of a search."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from t4sr.data.dataset import Dataset
from t4sr.expression.batch import Batch
from t4sr.expression.evaluate import DEFINITIONS
from t4sr.expression.formula import constant, variable
from t4sr.inference.kernel import fit_from_starts
from t4sr.inference.objective import Objective, occam_factor
from t4sr.inference.periodogram import periodogram
from t4sr.prior.prior import Prior, allowed_tokens
from t4sr.runtime.run import Run
from t4sr.runtime.second_core import compiling_beside
from t4sr.search.scorer import Scorer
from t4sr.search.screening import screen
from t4sr.search.splice import NO_PIECE, Sites, patterns, splice

#: About half of the compiling.
_FOR_ANOTHER_CORE = "t4sr.expression.evaluate:definitions", "t4sr.network.loading:bundled_model"


def _load_the_fitters(objective: Objective) -> None:
    """On a formula with no operator, so that they need not wait for the operators' loops."""
    one, sample = constant(1.0), objective.screen_rows
    screen(Batch.of([one]), sample, allowed_tokens(None), np.zeros(2, np.int64), 1, np.inf, 0.0, DEFINITIONS)
    ties, bounds = np.zeros(1, np.int64), np.array([[-np.inf, np.inf]])
    fit_from_starts(one.tokens, np.ones((1, 1)), ties, bounds, sample, 1, 1.0, DEFINITIONS)


def _load_the_small_ones() -> None:
    x, first = np.linspace(1, 2, 8), np.zeros(1, np.int64)
    splice(Sites(variable(0), first, first + 1, np.ones(1)), patterns("mul ~1 H"), NO_PIECE)
    occam_factor(np.eye(1))
    periodogram(x, x[None], x)


@cache
def warm_up() -> ThreadpoolController:
    """Loads the compiled code, or compiles it on the first run after installing."""
    x, rng = np.linspace(1, 2, 8), np.random.default_rng(0)
    objective = Objective(Dataset.of(x[:, None], x), rng)
    with compiling_beside(*_FOR_ANOTHER_CORE):
        _load_the_fitters(objective)
        _load_the_small_ones()
        objective.noise.residuals(x, objective.data)
        scorer = Scorer(objective, Prior(objective, allowed_tokens(None), 9, rng), Run.unlimited(rng))
        scorer.assess(scorer.normalised(variable(0)))  # by now, the other has the operators
        objective.values(variable(0))
    return ThreadpoolController()


@contextmanager
def numerical_work() -> Iterator[None]:
    """Overflow is expected here, and the matrices are so small that BLAS's threads would only get in the way."""
    with np.errstate(all="ignore"), warm_up().limit(limits=1, user_api="blas"):
        yield
