"""Brings all compiled code into memory, so that none of it is loaded or compiled in the middle of a search."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from t4sr.compiled import announce_compiling
from t4sr.expression.formula import variable
from t4sr.expression.operators import ARITY
from t4sr.search.batch import Batch
from t4sr.search.moves.waves import periodogram
from t4sr.search.problem import Problem
from t4sr.search.splice import NO_PIECE, as_sites, splice, templates


@cache
def warm_up() -> ThreadpoolController:
    """Loads the compiled code, or compiles it on the first run after installing."""
    announce_compiling("periodogram")
    x = np.linspace(1, 2, 8)
    problem = Problem(x[:, None], x, np.ones(8), np.ones(len(ARITY), bool), 9, np.random.default_rng(0))
    edits = splice(as_sites(variable(0), [0], problem.few), templates("mul ~1 H"), NO_PIECE)
    problem.screen(Batch.joined([edits]), problem.few)
    problem.assess(problem.normalised(variable(0)))
    periodogram(x, x[None], x)
    return ThreadpoolController()


@contextmanager
def numerical_work() -> Iterator[None]:
    """Overflow is expected here, and the matrices are so small that BLAS's threads would only get in the way."""
    with np.errstate(all="ignore"), warm_up().limit(limits=1, user_api="blas"):
        yield
