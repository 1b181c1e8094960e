"""The whole pipeline, from a checked table to a result: search, tidy, estimate, and weigh the doubts."""

import math
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from tqdm import tqdm

from t4sr.fitting.dataset import Dataset
from t4sr.fitting.given import given_model
from t4sr.fitting.model import Model
from t4sr.fitting.objective import Objective
from t4sr.fitting.origins import Origins
from t4sr.fitting.starts import best_fit
from t4sr.prior.catalogue import Catalogue
from t4sr.prior.cost import GUESS_COST, cost_of_named
from t4sr.prior.prior import Prior, allowed_tokens
from t4sr.results.assemble import Assembler
from t4sr.results.result import Result
from t4sr.search.context import Proposer
from t4sr.search.engine import Search
from t4sr.search.finish import finish
from t4sr.search.parallel import run_on_threads
from t4sr.search.relevance import relevance
from t4sr.search.scorer import Candidate, Scorer
from t4sr.search.warm_up import numerical_work
from t4sr.search.worker import Budget, Worker
from t4sr.settings import Settings, as_list
from t4sr.tables.table import Table
from t4sr.validation import training_data


def _fit_guesses(search: Search, guesses: dict[str, Model]) -> None:
    scorer = search.scorer
    for text, guess in guesses.items():
        model, cost = best_fit(guess, scorer.objective, search.worker.rng), GUESS_COST + math.log(len(guesses))
        if not (fitted := model and scorer.assess_model(model, f"guess {text}", cost_of_named(guess, cost))):
            raise ValueError(f"the guess {text!r} has no value on some rows, or too many constants for so few rows")
        search.population.keep_guess(fitted)


def _run(search: Search, budget: Budget, settings: Settings) -> str:
    shape = "searching {bar:20} {percentage:3.0f}% {elapsed}{postfix}"
    with tqdm(total=1.0, bar_format=shape, leave=False, disable=None if settings.verbose else True) as bar:

        def report(leader: Candidate) -> None:
            bar.set_postfix_str(f"best size {leader.formula.size}, relative error {leader.fit.scale:.1g}", False)
            bar.update(min(budget.share_used(search.worker), 0.999) - bar.n)

        try:
            if settings.threads > 1:
                return run_on_threads(search, budget, settings.threads, report)
            return search.run(budget, report)
        except KeyboardInterrupt:
            return "interrupted"


def discover_in_table(table: Table, load_proposer: Callable[[], Proposer], settings: Settings, seed: int) -> Result:
    """For a table from a file: the result keeps the reader's notes, and names outliers by their lines."""
    started = time.perf_counter()
    data = training_data(table.X, table.y, table.sample_weight, settings.absolute_sigma)
    result = discover(replace(data, units=table.units), load_proposer, settings, seed, started)
    result.notes, result.outlier_lines = table.notes + result.notes, table.y.index[result.outliers].tolist()
    return result


def discover(
    data: Dataset, load_proposer: Callable[[], Proposer], settings: Settings, seed: int, started: float
) -> Result:
    """The time limit runs from `started`, but loading and compiling never take more than half of it from the search."""
    allowed = allowed_tokens(None if settings.operators is None else as_list(settings.operators))
    guesses = {text: given_model(text, data.names, fresh="C") for text in as_list(settings.guesses)}
    for guess in guesses.values() if settings.operators is None else ():
        allowed[guess.formula.tokens] = True
    catalogue, proposer = Catalogue(settings.catalogue), load_proposer()
    with numerical_work():
        now, worker = time.perf_counter(), Worker(np.random.default_rng(seed))
        left = max(started + settings.time_limit - now, settings.time_limit / 2)
        origins = Origins.for_inputs(data.inputs)
        objective = Objective(origins.extended_data(data), worker.rng)
        scorer = Scorer(objective, Prior(objective, allowed, settings.max_size, worker.rng, catalogue, origins), worker)
        if settings.work_limit is None:
            reserve = min(0.3 * left, 0.12 + 0.04 * left + 4e-8 * data.inputs.size)  # for tidying and statistics
            budget, worker.deadline = Budget(deadline=now + left - reserve), now + left - 0.4 * reserve
        else:
            budget = Budget(work=settings.work_limit)
        search = Search(scorer, proposer, relevance(objective, scorer.prior.columns, worker.rng))
        _fit_guesses(search, guesses)
        stopped = _run(search, budget, settings)
        return Assembler(data, objective.order).searched(finish(search.population), scorer, stopped)
