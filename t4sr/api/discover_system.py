"""The whole pipeline, from a checked time series to a result; and the same for a system that the user gives."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from t4sr.api.searching import Stages, begun, searched
from t4sr.api.settings import Settings, as_list, varying_constants
from t4sr.data.dataset import Dataset
from t4sr.data.series import Series, time_series
from t4sr.inference.answer import Answer, Finding
from t4sr.model.given import Bounds, with_fixed
from t4sr.model.model import Model
from t4sr.model.system import split
from t4sr.ode.final_fit import posterior_of_system
from t4sr.ode.given import GivenRates, GivenSystem, given_system, with_starting_values
from t4sr.ode.integrator import load_integrator
from t4sr.ode.outliers import spikes
from t4sr.ode.smoothing import Path, smooth_path
from t4sr.ode.trajectories import REACH, Shooting, SystemFit, distance_travelled
from t4sr.ode.weak_form import Nodes
from t4sr.prior.catalogue import Catalogue
from t4sr.prior.cost import GUESS_COST, cost_of_named
from t4sr.prior.prior import Prior, allowed_tokens
from t4sr.prior.rate_templates import read_rate_templates
from t4sr.prior.rates import RATE_LAWS
from t4sr.results.assemble_system import SystemAssembler
from t4sr.results.result import Result
from t4sr.runtime.arrays import BoolArray
from t4sr.runtime.run import Run
from t4sr.search.context import Proposer
from t4sr.search.dynamics.finish import (
    SystemShortlist,
    cells_set_aside,
    on_all_rows,
    with_longer_pieces,
    with_outliers_judged,
)
from t4sr.search.dynamics.rates import Rate
from t4sr.search.dynamics.rounds import SystemSearch
from t4sr.search.dynamics.systems import Systems
from t4sr.search.engine import guess_key
from t4sr.search.warm_up import numerical_work

_ROWS_TO_SEARCH_ON, _STEPS = 450, 100
_ROWS_PER_DEVIATION = 6  # that a state travels: more than enough to follow it


def _excerpt(series: Series, path: Path) -> tuple[Series, Path]:
    distances = [distance_travelled(series, path, place) for place in range(len(series.runs))]
    strides = [
        max(int(len(run.t) / (_ROWS_PER_DEVIATION * own + 1)), 1)
        for run, own in zip(series.runs, distances, strict=True)
    ]
    some = series.excerpt(_ROWS_TO_SEARCH_ON, strides)
    return (series, path) if some is series else (some, smooth_path(some))


def _as_rates(model: Model, count: int, text: str, cost: float) -> list[Rate]:
    return [Rate(guess_key(text), rate, cost_of_named(rate, cost / count)) for rate in split(model, count)]


def _fit_guess(search: SystemSearch, text: str, guess: GivenSystem, cost: float) -> None:
    """Each of its rates is a candidate too. One that gives them all is weighed as a whole."""
    if not (model := with_starting_values(guess, search.nodes, search.rng)):
        raise ValueError(f"the guess {text!r} has no value along the data")
    rates = _as_rates(model, len(guess.states), text, cost)
    for state, rate in zip(guess.states, rates, strict=True):
        search.rates[state].add(Rate(f"part of {rate.key}", rate.model, cost_of_named(rate.model, cost + 2)))
        search.rates[state].add_formulas([rate.model.free_part().formula])
    if len(rates) == len(search.rates):
        if not (system := search.systems.fitted(rates, model, cost_of_named(model, cost))):
            raise ValueError(f"the guess {text!r} cannot be integrated over the data; give it starting values")
        search.systems.keep(system)


def _without_spikes(whole: Series) -> tuple[Series, Path]:
    series = whole.without(spikes(whole)) if whole.noise == "auto" else whole
    return series, smooth_path(series)


def discover_system(
    whole: Series,
    table: Dataset,
    load_proposer: Callable[[], Proposer],
    settings: Settings,
    seed: int,
    started: float,
    run: Run | None = None,
) -> Result:
    """`table` is the series as a table, with its units. The time limit runs from `started`."""
    whole = replace(whole, noise=settings.noise or "auto")
    if settings.formula:
        return fit_given_system(given_system(settings.formula, whole.variables), whole, table, settings.varying)
    allowed = allowed_tokens(None if settings.operators is None else as_list(settings.operators))
    given: Sequence[Any] = [settings.guesses] if isinstance(settings.guesses, str | Mapping) else settings.guesses or []
    guesses = {str(guess): given_system(guess, whole.variables) for guess in given}
    for guess in guesses.values() if settings.operators is None else ():
        allowed[guess.model.formula.tokens] = True
    partial_forms = {} if settings.template is None else read_rate_templates(settings.template, whole.variables)
    if partial_forms and guesses:
        raise ValueError("a system takes a template or guesses, not both")
    catalogue, proposer = Catalogue(settings.catalogue, RATE_LAWS), load_proposer()
    with numerical_work():
        load_integrator()
        run = begun(run, settings, seed, started, lambda left: min(0.5 * left, 0.3 + 0.06 * left + 4e-5 * whole.y.size))
        series, path = _without_spikes(whole)
        make_prior = partial(Prior, allowed=allowed, max_size=settings.max_size, rng=run.rng)
        search = SystemSearch(*_excerpt(series, path), make_prior, partial_forms, catalogue, proposer, run)
        for text, guess in guesses.items():
            _fit_guess(search, text, guess, GUESS_COST + math.log(len(guesses)))
        stages = Stages(
            search.explore,
            lambda: search.systems.leader.fit.model.formula if search.systems.known else None,
            lambda: SystemShortlist(search, whole, series, path),
        )
        result = searched(stages, SystemAssembler(whole, table), run, settings.verbose)
    result.template = dict(settings.template) if isinstance(settings.template, Mapping) else settings.template
    return result


def _fitted(given: GivenSystem, whole: Series) -> Systems | None:
    """With all of its constants shared."""
    run, (series, path) = Run(), _without_spikes(whole)
    some, its_path = _excerpt(series, path)
    systems = Systems(Shooting(some, its_path, REACH))
    if model := with_starting_values(given, Nodes(some, its_path), run.rng):
        systems.keep(systems.fitted(_as_rates(model, len(whole.std), "", 0.0), model, 0.0))
    if not systems.known:
        return None
    systems = with_longer_pieces(on_all_rows(systems.with_its_noise(), series, path, run), run)
    return with_outliers_judged(systems, whole, run)


def _fitted_by_run(given: GivenSystem, whole: Series, varies: BoolArray) -> tuple[SystemFit, Shooting] | None:
    """Each run is fitted alone, and then all together, each in one piece."""
    parts = [replace(whole, runs=[run], labels=[label]) for run, label in zip(whole.runs, whole.labels, strict=True)]
    alone = [_fitted(given, part) if part.std.all() else None for part in parts]
    if not (
        models := [own.leader.fit.model for own in alone if own]
        or [own.leader.fit.model for own in [_fitted(given, whole)] if own]
    ):
        return None
    series = replace(
        whole, runs=[(own.shooting.series if own else part).runs[0] for own, part in zip(alone, parts, strict=True)]
    )
    model, typical = models[0], np.sort([model.values for model in models], axis=0)[len(models) // 2]
    values = np.array([own.leader.fit.model.values if own else typical for own in alone])[:, model.free]
    shooting, typical = Shooting(series, smooth_path(series), math.inf), typical[model.free]
    tries = [np.where(varies, values, typical), np.tile(typical, (len(values), 1))]  # alone, a run may fix too little
    if not (fits := list(filter(None, (shooting.fit(model, None, _STEPS, by_piece=(varies, own)) for own in tries)))):
        return None
    fit = min(fits, key=lambda fit: fit.loss)
    under_its_noise = Shooting(series, shooting.path_of(fit) or shooting.path, math.inf)
    again = under_its_noise.fit(model, fit.starts, _STEPS, by_piece=(varies, fit.point.values[:, : len(varies)]))
    return (again, under_its_noise) if again else (fit, shooting)


def fit_given_system(given: GivenSystem, whole: Series, table: Dataset, varying: Sequence[str] | None) -> Result:
    if lacking := [name for state, name in enumerate(whole.variables.states) if state not in given.states]:
        raise ValueError(f"the system has no rate for {lacking[0]!r}")
    varies = varying_constants(given.model, varying, len(whole.labels), "runs")
    with numerical_work():
        if varies is not None and varies.any():
            fitted = _fitted_by_run(given, whole, varies)
        else:
            fitted = (systems.leader.fit, systems.shooting) if (systems := _fitted(given, whole)) else None
        if not fitted:
            raise ValueError("the system cannot be integrated over the data; check it, or give other starting values")
        fit, shooting = fitted
        found = Finding(posterior_of_system(fit, shooting, [None] * len(whole.std)), error=shooting.typical_error(fit))
        answer = Answer(
            found, "given", cells_set_aside(whole, shooting), is_approximation=not shooting.leaves_only_noise(fit)
        )
        return SystemAssembler(whole, table).result(answer)


def fit_system(
    system: GivenRates,
    t: Any,
    states: Any,
    start: Mapping[str, float | None] | None = None,
    *,
    bounds: Bounds | None = None,
    fixed: Mapping[str, float] | None = None,
    runs: Any = None,
    inputs: Any = None,
    order: int = 1,
    autonomous: bool = True,
    sample_weight: Any = None,
    noise: str = "auto",
    varying: Sequence[str] | None = None,
    units: Mapping[str, str | None] | None = None,
) -> Result:
    """Fits the constants of a system such as `"S' = -b*S*I, I' = b*S*I - g*I"`, with the statistics of a search.

    It may also map each state to its rate. `start`, `bounds` and `fixed` are as in `fit_formula`. The constants in
    `varying` get a value in each run. `noise` is "additive" or "relative", with which all rows count, or "auto", which
    infers it and sets outliers aside. The other arguments are as in `DynamicsRegressor`.
    """
    whole = replace(time_series(t, states, runs, inputs, order, autonomous, sample_weight), noise=noise)
    given = given_system(system, whole.variables, start, with_fixed(bounds, fixed))
    return fit_given_system(given, whole, whole.as_table(units), varying)
