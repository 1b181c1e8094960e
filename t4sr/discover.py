"""The whole pipeline, from a checked table to a result: search, tidy, estimate, and weigh the doubts."""

import math
import os
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np
from tqdm import tqdm

from t4sr.arrays import BoolArray
from t4sr.expression import operators as op
from t4sr.expression.formula import Formula
from t4sr.expression.parse import parse
from t4sr.results.assemble import Assembler
from t4sr.results.result import Result
from t4sr.search.context import Proposer
from t4sr.search.engine import Budget, Search
from t4sr.search.finish import finish
from t4sr.search.problem import Candidate, Problem
from t4sr.search.relevance import relevance
from t4sr.search.starts import best_starts
from t4sr.search.team import run_on_threads
from t4sr.search.warm_up import numerical_work
from t4sr.tables.table import Table
from t4sr.validation import Training, training_data

LARGEST_SIZE = 200
_SIGNS = {"+": "add", "-": "add", "sub": "add", "*": "mul", "/": "inv", "div": "inv", "**": "pow", "^": "pow"}
_ALWAYS_ALLOWED = [op.MUL, op.NEG, op.SQ, op.CB, op.CONSTANT, op.NUMBER, op.VARIABLE]


@dataclass(frozen=True)
class Settings:
    """The estimator documents these."""

    time_limit: float
    work_limit: float | None
    operators: Sequence[str] | None
    max_size: int
    guesses: Sequence[str] | None
    verbose: bool
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        for name in ["time_limit", *["work_limit"] * (self.work_limit is not None)]:
            if not (isinstance(value := getattr(self, name), Real) and 0 < float(value) < math.inf):
                raise ValueError(f"{name} must be a positive number, not {value!r}")
        if not (isinstance(self.max_size, Integral) and 1 <= self.max_size <= LARGEST_SIZE):
            raise ValueError(f"max_size must be a whole number from 1 to {LARGEST_SIZE}, not {self.max_size!r}")
        _allowed_tokens(self.operators)
        if self.n_jobs not in (None, -1) and not (isinstance(self.n_jobs, Integral) and self.n_jobs > 0):
            raise ValueError(f"n_jobs must be a whole number above 0, or -1 for all cores, not {self.n_jobs!r}")

    @property
    def threads(self) -> int:
        return (os.cpu_count() or 1) if self.n_jobs == -1 else self.n_jobs or 1


def as_list(texts: Sequence[str] | None) -> list[str]:
    return [] if texts is None else [texts] if isinstance(texts, str) else [str(text) for text in texts]


def _allowed_tokens(operators: Sequence[str] | None) -> BoolArray:
    allowed = np.full(len(op.ARITY), operators is None)
    allowed[_ALWAYS_ALLOWED] = True
    known = {operator.name: operator.token for operator in op.OPERATORS if operator.arity}
    for name in as_list(operators):
        if _SIGNS.get(name, name) not in known:
            raise ValueError(f"unknown operator {name!r}; choose from + - * / ** {' '.join(known)}")
        allowed[known[_SIGNS.get(name, name)]] = True
    allowed[op.SQRT] |= allowed[op.POW]
    return allowed


def _guess(text: str, names: list[str]) -> Formula:
    return parse(text, names, re.compile(r"[Cc]\d*").fullmatch, "constants are C, C1, C2 and so on").formula


def _fitted_guess(search: Search, text: str, guess: Formula) -> Candidate:
    problem = search.problem
    starts = best_starts(guess, np.ones(len(guess.constants), bool), problem, search.rng)
    fits = [problem.assess(problem.normalised(start, loosen=False)) for start in starts]
    if not (defined := [fit for fit in fits if fit and fit.defined]):
        raise ValueError(f"the guess {text!r} has no value on some rows, or too many constants for so few rows")
    best = min(defined, key=lambda fit: fit.score)
    search.admit(best.formula, "guess", prune=True)
    return best


def _run(search: Search, budget: Budget, settings: Settings) -> str:
    shape = "searching {bar:20} {percentage:3.0f}% {elapsed}{postfix}"
    with tqdm(total=1.0, bar_format=shape, leave=False, disable=None if settings.verbose else True) as bar:

        def report(leader: Candidate) -> None:
            bar.set_postfix_str(f"best size {leader.formula.size}, relative error {leader.fit.scale:.1g}", False)
            bar.update(min(budget.share_used(search.problem), 0.999) - bar.n)

        try:
            if settings.threads > 1:
                return run_on_threads(search, budget, settings.threads, report)
            return search.run(budget, report)
        except KeyboardInterrupt:
            return "interrupted"


def discover_in_table(table: Table, load_proposer: Callable[[], Proposer], settings: Settings, seed: int) -> Result:
    """For a table from a file: the result keeps the reader's notes, and names outliers by their lines."""
    started = time.perf_counter()
    result = discover(training_data(table.X, table.y, table.sample_weight), load_proposer, settings, seed, started)
    result.notes, result.outlier_lines = table.notes, table.y.index[result.outliers].tolist()
    return result


def discover(
    data: Training, load_proposer: Callable[[], Proposer], settings: Settings, seed: int, started: float
) -> Result:
    """The time limit runs from `started`, but loading and compiling never take more than half of it from the search."""
    allowed, texts = _allowed_tokens(settings.operators), as_list(settings.guesses)
    guesses = [_guess(text, data.names) for text in texts]
    proposer = load_proposer()
    with numerical_work():
        now, rng = time.perf_counter(), np.random.default_rng(seed)
        left = max(started + settings.time_limit - now, settings.time_limit / 2)
        problem = Problem(data.inputs, data.y, data.weight, allowed, settings.max_size, rng)
        if settings.work_limit is None:
            reserve = min(0.3 * left, 0.12 + 0.04 * left + 4e-8 * data.inputs.size)  # for tidying and statistics
            budget, problem.deadline = Budget(deadline=now + left - reserve), now + left - 0.4 * reserve
        else:
            budget = Budget(work=settings.work_limit)
        search = Search(problem, proposer, rng, relevance(problem, rng))
        fitted = [_fitted_guess(search, text, guess) for text, guess in zip(texts, guesses, strict=True)]
        stopped = _run(search, budget, settings)
        answer = finish(search)
        fitted = [problem.assess(problem.terms(guess)) or guess for guess in fitted]
        return Assembler(data, problem.order, problem.noise).searched(answer, fitted, stopped)
