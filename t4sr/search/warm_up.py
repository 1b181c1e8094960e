"""Brings all compiled code into memory, so that none of it is loaded or compiled in the middle of a search."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from t4sr.data.dataset import Dataset
from t4sr.expression.batch import Batch
from t4sr.expression.formula import variable
from t4sr.inference.objective import Objective, occam_factor
from t4sr.inference.periodogram import periodogram
from t4sr.prior.prior import Prior, allowed_tokens
from t4sr.runtime.compiled import announce_compiling
from t4sr.runtime.run import Run
from t4sr.search.scorer import Scorer
from t4sr.search.splice import NO_PIECE, as_sites, patterns, splice


@cache
def warm_up() -> ThreadpoolController:
    """Loads the compiled code, or compiles it on the first run after installing."""
    announce_compiling("periodogram")
    x, rng = np.linspace(1, 2, 8), np.random.default_rng(0)
    objective = Objective(Dataset.of(x[:, None], x), rng)
    scorer = Scorer(objective, Prior(objective, allowed_tokens(None), 9, rng), Run.unlimited(rng))
    edits = splice(as_sites(variable(0), [0], objective.screen_rows), patterns("mul ~1 H"), NO_PIECE)
    scorer.screen(Batch.joined([edits]), objective.screen_rows, 1)
    scorer.assess(scorer.normalised(variable(0)))
    occam_factor(np.eye(1))
    periodogram(x, x[None], x)
    objective.noise.residuals(x, objective.data)
    return ThreadpoolController()


@contextmanager
def numerical_work() -> Iterator[None]:
    """Overflow is expected here, and the matrices are so small that BLAS's threads would only get in the way."""
    with np.errstate(all="ignore"), warm_up().limit(limits=1, user_api="blas"):
        yield
