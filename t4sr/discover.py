"""The whole pipeline, from a checked table to a result: search, tidy, estimate, and weigh the doubts."""

import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from t4sr.fitting.dataset import Dataset
from t4sr.fitting.given import given_model
from t4sr.fitting.model import Model
from t4sr.fitting.objective import Objective
from t4sr.fitting.origins import Origins
from t4sr.prior.catalogue import Catalogue
from t4sr.prior.knowledge import knowledge_of
from t4sr.prior.prior import Prior, allowed_tokens
from t4sr.results.assemble import Assembler
from t4sr.results.assemble_groups import GroupAssembler
from t4sr.results.result import Result
from t4sr.search.context import Proposer
from t4sr.search.engine import Search, guess_key
from t4sr.search.finish import finish
from t4sr.search.groups.finish import finish_groups
from t4sr.search.groups.rounds import Rounds
from t4sr.search.parallel import run_on_cores
from t4sr.search.precision import look_under_rounding
from t4sr.search.progress import Report, watched
from t4sr.search.relevance import relevance
from t4sr.search.scorer import Scorer
from t4sr.search.warm_up import numerical_work
from t4sr.search.worker import Budget, Worker
from t4sr.settings import Settings, as_list
from t4sr.validation import training_data

if TYPE_CHECKING:
    from t4sr.tables.table import Table


def _check_guesses(guesses: dict[str, Model], fitted: list[str]) -> None:
    for text in guesses:
        if guess_key(text) not in fitted:
            raise ValueError(f"the guess {text!r} has no value on some rows, or too many constants for so few rows")


def _budget(data: Dataset, settings: Settings, worker: Worker, started: float) -> Budget:
    if settings.work_limit is not None:
        return Budget(work=settings.work_limit)
    left = settings.seconds_left(started)
    reserve = min(0.2 * left, 0.12 + 0.04 * left + 4e-8 * data.inputs.size)
    if data.labels:
        reserve = min(0.5 * left, 0.5 + 0.07 * left + 1e-5 * len(data.y) + 0.01 * min(len(data.labels), 250))
    return Budget.of_seconds(left, reserve, worker)


def _search_groups(
    data: Dataset, scorer: Scorer, proposer: Proposer, guesses: dict[str, Model], budget: Budget, settings: Settings
) -> Result:
    rounds, worker = Rounds(scorer, proposer, guesses), scorer.worker
    stopped = watched(partial(rounds.run, budget, settings.cores), budget, worker, settings.verbose)
    _check_guesses(guesses, [form.key for form in rounds.forms.guesses()])
    answer = finish_groups(rounds.forms)
    return GroupAssembler(data, scorer.prior.origins, worker.rng, scorer.prior.known).searched_groups(
        answer, scorer, stopped
    )


def _search_rows(
    data: Dataset, scorer: Scorer, proposer: Proposer, guesses: dict[str, Model], budget: Budget, settings: Settings
) -> Result:
    objective, worker = scorer.objective, scorer.worker
    search = Search(scorer, proposer, relevance(objective, scorer.prior.columns, worker.rng))
    search.fit_guesses(guesses)
    _check_guesses(guesses, [guess.key for guess in search.population.guesses])

    def run(report: Report) -> str:
        stopped = run_on_cores(search, budget, settings.cores, report)
        look_under_rounding(search, budget)
        return stopped

    stopped = watched(run, budget, worker, settings.verbose)
    return Assembler(data, objective.order, scorer.prior.known).searched(finish(search.population), scorer, stopped)


def discover_in_table(
    table: "Table",
    load_proposer: Callable[[], Proposer],
    settings: Settings,
    seed: int,
    units: Mapping[str, str | None] | None = None,
) -> Result:
    started = time.perf_counter()
    data = training_data(table, absolute_sigma=settings.absolute_sigma, units=units)
    return discover(data, load_proposer, settings, seed, started)


def discover(
    data: Dataset, load_proposer: Callable[[], Proposer], settings: Settings, seed: int, started: float
) -> Result:
    """The time limit runs from `started`."""
    allowed = allowed_tokens(None if settings.operators is None else as_list(settings.operators))
    guesses = {text: given_model(text, data.names, fresh="C") for text in as_list(settings.guesses)}
    for guess in guesses.values() if settings.operators is None else ():
        allowed[guess.formula.tokens] = True
    catalogue, constraints = Catalogue(settings.catalogue), as_list(settings.constraints)
    with numerical_work():
        origins = Origins.for_inputs(data.inputs)
        known, origins = knowledge_of(data, origins, constraints, settings.template, settings.dimensional_constants)
        if known.template and not known.template.arguments:
            raise ValueError("a template needs an unknown function, such as f(x); fit_formula fits a whole formula")
        if not np.isfinite((extended := origins.extended_data(data)).inputs).all():
            raise ValueError("an argument of a function in the template has no value on some rows")
    proposer = load_proposer()
    with numerical_work():
        worker = Worker(np.random.default_rng(seed))
        budget, objective = _budget(data, settings, worker, started), Objective(extended, worker.rng)
        prior = Prior(
            objective, allowed, settings.max_size, worker.rng, None if known.template else catalogue, origins, known
        )
        search = _search_groups if data.labels else _search_rows
        result = search(data, Scorer(objective, prior, worker), proposer, guesses, budget, settings)
    result.constraints, result.template = constraints, settings.template
    return result
