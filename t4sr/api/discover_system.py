"""The whole pipeline, from a checked time series to a result."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from t4sr.api.given_system import fit_given_system
from t4sr.api.searching import Stages, begun, searched
from t4sr.api.settings import Settings, as_list
from t4sr.api.warm_up import numerical_work
from t4sr.data.dataset import Dataset
from t4sr.data.series import Series
from t4sr.expression.definitions import defined
from t4sr.model.model import Model
from t4sr.model.system import split
from t4sr.ode.given import GivenRates, GivenSystem, given_system, rates_by_state, with_time_if_named
from t4sr.ode.integrator import load_integrator
from t4sr.ode.outliers import without_spikes
from t4sr.ode.smoothing import excerpt, smooth_path
from t4sr.ode.starts import from_the_weak_form
from t4sr.prior.catalogue import Catalogue
from t4sr.prior.cost import GUESS_COST, cost_of_named
from t4sr.prior.experiments import about_series, bundled_kinds, experiment_of
from t4sr.prior.paths import PathPrior
from t4sr.prior.prior import Prior, allowed_tokens
from t4sr.prior.rate_templates import read_rate_templates
from t4sr.prior.rates import RATE_LAWS
from t4sr.results.assemble_system import SystemAssembler
from t4sr.results.result import Result
from t4sr.runtime.run import Run
from t4sr.search.context import NoNetwork, Proposer
from t4sr.search.dynamics.finish import (
    SystemShortlist,
)
from t4sr.search.dynamics.rates import Rate
from t4sr.search.dynamics.rounds import SystemSearch
from t4sr.search.engine import guess_key


def _as_rates(model: Model, count: int, text: str, cost: float) -> list[Rate]:
    return [Rate(guess_key(text), rate, cost_of_named(rate, cost / count)) for rate in split(model, count)]


def _guess(given: GivenRates, whole: Series) -> GivenSystem:
    rates_by_state(given, whole.variables)  # raises for what only `fit_system` takes
    return given_system(given, whole.variables)


def _fit_guess(search: SystemSearch, text: str, guess: GivenSystem, cost: float) -> None:
    """Each of its rates is a candidate too. One that gives them all is weighed as a whole."""
    if not (model := from_the_weak_form(guess, search.nodes, search.rng)):
        raise ValueError(f"the guess {text!r} has no value along the data")
    rates = _as_rates(model, len(guess.layout.states), text, cost)
    for state, rate in zip(map(search.series.variables.states.index, guess.layout.states), rates, strict=True):
        search.rates[state].add(Rate(f"part of {rate.key}", rate.model, cost_of_named(rate.model, cost + 2)))
        search.rates[state].add_formulas([rate.model.free_part().formula])
    if len(rates) == len(search.rates):
        if not (system := search.systems.fitted(rates, model, cost_of_named(model, cost))):
            raise ValueError(f"the guess {text!r} cannot be integrated over the data; give it starting values")
        search.systems.keep(system)


def discover_system(
    whole: Series,
    table: Dataset,
    load_proposer: Callable[[], Proposer],
    settings: Settings,
    seed: int,
    started: float,
    run: Run | None = None,
    doses: Any = None,
) -> Result:
    """`table` is the series as a table, with its units. The time limit runs from `started`."""
    with defined(settings.functions):
        return _discover(whole, table, load_proposer, settings, seed, started, run, doses)


def _discover(
    whole: Series,
    table: Dataset,
    load_proposer: Callable[[], Proposer],
    settings: Settings,
    seed: int,
    started: float,
    run: Run | None,
    doses: Any,
) -> Result:
    whole = replace(whole, noise=settings.noise or "auto")
    given: Sequence[Any] = [settings.guesses] if isinstance(settings.guesses, str | Mapping) else settings.guesses or []
    whole = with_time_if_named(whole, [*given, *filter(None, [settings.formula, settings.template])])
    table = (
        table
        if table.names == whole.variables.names
        else replace(table, names=whole.variables.names, inputs=whole.as_table().inputs)
    )
    if settings.formula:
        return fit_given_system(given_system(settings.formula, whole.variables), whole, table, settings.varying, doses)
    if doses is not None:
        raise ValueError("doses need a system to go into; give it as INFER.formula")
    whole.require_enough_to_search()
    allowed = allowed_tokens(None if settings.operators is None else as_list(settings.operators))
    guesses = {str(guess): _guess(guess, whole) for guess in given}
    for guess in guesses.values() if settings.operators is None else ():
        allowed[guess.model.formula.tokens] = True
    partial_forms = {} if settings.template is None else read_rate_templates(settings.template, whole.variables)
    if partial_forms and guesses:
        raise ValueError("a system takes a template or guesses, not both")
    catalogue = Catalogue(settings.catalogue, RATE_LAWS)
    experiment = experiment_of(about_series(whole, table), settings.experiment, bundled_kinds())
    path_prior = PathPrior(whole, table, as_list(settings.constraints))
    with numerical_work():
        load_integrator()
        proposer = load_proposer() if settings.network else NoNetwork()
        run = begun(run, settings, seed, started, lambda left: min(0.5 * left, 0.3 + 0.06 * left + 4e-5 * whole.y.size))
        path = smooth_path(series := without_spikes(whole))
        make_prior = partial(Prior, allowed=allowed, max_size=settings.max_size, rng=run.rng)
        search = SystemSearch(
            *excerpt(series, path), make_prior, partial_forms, catalogue, proposer, run, path_prior, experiment
        )
        for text, guess in guesses.items():
            _fit_guess(search, text, guess, GUESS_COST + math.log(len(guesses)))
        stages = Stages(
            search.explore,
            lambda: search.systems.leader.fit.model.formula if search.systems.known else None,
            lambda: SystemShortlist(search, whole, series, path),
            search.sketches,
            search.take_up,
        )
        result = searched(stages, SystemAssembler(whole, table, experiment), run, settings)
    result.constraints = as_list(settings.constraints)
    result.template = dict(settings.template) if isinstance(settings.template, Mapping) else settings.template
    return result
