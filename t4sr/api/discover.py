"""The whole pipeline, from a checked table to a result: search, select and assemble."""

import time
from collections.abc import Callable, Mapping
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from t4sr.api.given_formula import best_suited, fit_given
from t4sr.api.searching import Stages, begun, searched
from t4sr.api.settings import Settings, as_list
from t4sr.api.warm_up import numerical_work
from t4sr.data.dataset import Dataset
from t4sr.data.validation import training_data
from t4sr.expression.definitions import defined
from t4sr.expression.formula import Formula
from t4sr.inference.objective import Objective
from t4sr.inference.whole_table import AllGroups, WholeTable
from t4sr.model.given import given_model
from t4sr.model.model import Model
from t4sr.model.origins import Origins
from t4sr.noise import choice
from t4sr.prior.catalogue import MAX_INPUTS, Catalogue
from t4sr.prior.experiments import GENERAL, experiment_of
from t4sr.prior.knowledge import knowledge_of
from t4sr.prior.prior import Prior, allowed_tokens
from t4sr.results.assemble import Assembler
from t4sr.results.result import Result
from t4sr.results.scales import MOST_CURVES
from t4sr.results.sketches import sketched
from t4sr.runtime.run import Run, Sketch
from t4sr.search.context import NoNetwork, Proposer
from t4sr.search.engine import Search, guess_key
from t4sr.search.finish import TableShortlist
from t4sr.search.groups.finish import GroupShortlist
from t4sr.search.groups.rounds import Rounds
from t4sr.search.parallel import explore_on_cores
from t4sr.search.precision import look_under_rounding
from t4sr.search.relevance import relevance
from t4sr.search.scorer import Scorer

if TYPE_CHECKING:
    from t4sr.tables.table import Table


def _check_guesses(guesses: dict[str, Model], fitted: list[str]) -> None:
    for text, guess in guesses.items():
        if guess_key(text) not in fitted and not guess.title:
            raise ValueError(f"the guess {text!r} has no value on some rows, or too many constants for so few rows")


def _usual_models(prior: Prior, objective: Objective) -> dict[str, Model]:
    """Those of the field take part as guesses do, so that they are in the result even if they lose."""
    found: dict[str, Model] = {}
    for entry in prior.catalogue.usual(len(prior.columns)):
        models = [model for model in entry.on(prior.columns) if prior.permits_model(model)]
        found |= {str(entry.model.title): best_suited(models, objective.data)} if models else {}
    return found


def _reserve(data: Dataset, left: float) -> float:
    if data.has_groups:
        return min(0.5 * left, 0.5 + 0.07 * left + 1e-5 * len(data.y) + 0.01 * min(len(data.labels), 250))
    return min(0.2 * left, 0.12 + 0.04 * left + 4e-8 * data.inputs.size)


def _in_groups(data: Dataset, scorer: Scorer, proposer: Proposer, guesses: dict[str, Model]) -> Stages:
    rounds, origins = Rounds(scorer, proposer, guesses), scorer.prior.origins

    def shortlist() -> GroupShortlist:
        _check_guesses(guesses, [form.key for form in rounds.forms.guesses()])
        return GroupShortlist(rounds.forms, AllGroups(data, origins, scorer.objective.shuffled, scorer.run.rng))

    def sketches() -> list[Sketch]:
        fit, free = rounds.forms.leader.fit, rounds.forms.leader.model.free_part()
        places = map(data.labels.index, rounds.forms.data.labels)
        formulas = (origins.expanded(free.with_values(values).formula) for values in fit.point.values)
        return sketched(data, dict(islice(zip(places, formulas, strict=True), MOST_CURVES)))

    return Stages(
        rounds.explore, lambda: origins.expanded(rounds.forms.leader.model.formula), shortlist, sketches, rounds.take_up
    )


def _in_rows(data: Dataset, scorer: Scorer, proposer: Proposer, guesses: dict[str, Model]) -> Stages:
    search = Search(scorer, proposer, relevance(scorer.objective, scorer.prior.columns, scorer.run.rng), fits_sums=True)
    search.fit_guesses(guesses)
    _check_guesses(guesses, [guess.key for guess in search.population.guesses])
    table = WholeTable(data, scorer.prior.origins, scorer.objective.shuffled)

    def explore() -> str:
        stopped = explore_on_cores(search)
        look_under_rounding(search)
        return stopped

    def leader() -> Formula:
        return table.origins.expanded(search.leader.formula)

    return Stages(
        explore,
        leader,
        lambda: TableShortlist(search.population, table),
        lambda: sketched(data, {None: leader()}),
        lambda model: search.population.admit(model.formula, "earlier", prune=False),
    )


def discover_in_table(
    table: "Table",
    load_proposer: Callable[[], Proposer],
    settings: Settings,
    seed: int,
    units: Mapping[str, str | None] | None = None,
    run: Run | None = None,
) -> Result:
    started = time.perf_counter()
    noise = settings.noise or (None if settings.formula else "auto")
    data = training_data(table, absolute_sigma=settings.absolute_sigma, units=units, noise=noise)
    if settings.formula:
        with defined(settings.functions):
            return fit_given(settings.formula, data, varying=settings.varying, catalogue=settings.catalogue)
    return discover(data, load_proposer, settings, seed, started, run)


def discover(
    data: Dataset,
    load_proposer: Callable[[], Proposer],
    settings: Settings,
    seed: int,
    started: float,
    run: Run | None = None,
) -> Result:
    """The time limit runs from `started`."""
    with defined(settings.functions):
        return _discover(data, load_proposer, settings, seed, started, run)


def _discover(
    data: Dataset, load_proposer: Callable[[], Proposer], settings: Settings, seed: int, started: float, run: Run | None
) -> Result:
    choice.check(data)
    allowed = allowed_tokens(None if settings.operators is None else as_list(settings.operators))
    guesses = {text: given_model(text, data.names, fresh="C") for text in as_list(settings.guesses)}
    for guess in guesses.values() if settings.operators is None else ():
        allowed[guess.formula.tokens] = True
    catalogue, constraints = Catalogue(settings.catalogue), as_list(settings.constraints)
    if settings.experiment not in (None, GENERAL) and not settings.catalogue:
        raise ValueError("experiment sets the chances of named models, so it needs the catalogue")
    if settings.catalogue and (settings.experiment or (len(data.names) <= MAX_INPUTS and not settings.template)):
        catalogue = catalogue.expecting(experiment_of(data, settings.experiment, catalogue.kinds))
    with numerical_work():
        origins = Origins.for_inputs(data.inputs)
        known, origins = knowledge_of(data, origins, constraints, settings.template, settings.dimensional_constants)
        if known.template and not known.template.arguments:
            raise ValueError("a template needs an unknown function, such as f(x); fit_formula fits a whole formula")
        if not np.isfinite((extended := origins.extended_data(data)).inputs).all():
            raise ValueError("an argument of a function in the template has no value on some rows")
    proposer = load_proposer() if settings.network else NoNetwork()
    with numerical_work():
        run = begun(run, settings, seed, started, partial(_reserve, data))
        objective = Objective(extended, run.rng)
        prior = Prior(
            objective, allowed, settings.max_size, run.rng, None if known.template else catalogue, origins, known
        )
        prior.guesses, guesses = max(len(guesses), 1), guesses | _usual_models(prior, objective)
        stages = (_in_groups if data.has_groups else _in_rows)(data, Scorer(objective, prior, run), proposer, guesses)
        result = searched(stages, Assembler(data, objective.shuffled, known.units, catalogue=catalogue), run, settings)
    result.constraints, result.template = constraints, settings.template
    return result
