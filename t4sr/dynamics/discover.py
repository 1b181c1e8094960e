"""The whole pipeline, from a checked time series to a result; and the same for a system that the user gives."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from t4sr.dynamics.assemble import as_result, searched
from t4sr.dynamics.finish import finish, on_all_rows, with_longer_pieces
from t4sr.dynamics.frames import read_frames
from t4sr.dynamics.given import GivenRates, GivenSystem, given_system, with_starting_values
from t4sr.dynamics.integrator import load_integrator
from t4sr.dynamics.rates import Rate
from t4sr.dynamics.result import DynamicsResult
from t4sr.dynamics.search import SystemSearch
from t4sr.dynamics.series import Series, time_series
from t4sr.dynamics.shooting import REACH, Shooting, distance_travelled
from t4sr.dynamics.smoothing import Path, smooth_path
from t4sr.dynamics.system import split
from t4sr.dynamics.systems import Systems
from t4sr.dynamics.weak_form import Nodes
from t4sr.fitting.given import Bounds
from t4sr.fitting.model import Model
from t4sr.prior.catalogue import Catalogue
from t4sr.prior.cost import GUESS_COST, cost_of_named
from t4sr.prior.prior import Prior, allowed_tokens
from t4sr.prior.rates import RATE_LAWS
from t4sr.search.context import Proposer
from t4sr.search.engine import guess_key
from t4sr.search.progress import watched
from t4sr.search.warm_up import numerical_work
from t4sr.search.worker import Budget, Worker
from t4sr.settings import Settings, as_list

_ROWS_TO_SEARCH_ON = 450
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


def _budget(series: Series, settings: Settings, worker: Worker, started: float) -> Budget:
    if settings.work_limit is not None:
        return Budget(work=settings.work_limit)
    left = settings.seconds_left(started)
    reserve = min(0.5 * left, 0.3 + 0.06 * left + 4e-5 * series.y.size)
    return Budget.of_seconds(left, reserve, worker)


def discover_system(
    series: Series, load_proposer: Callable[[], Proposer], settings: Settings, seed: int, started: float
) -> DynamicsResult:
    """The time limit runs from `started`."""
    allowed = allowed_tokens(None if settings.operators is None else as_list(settings.operators))
    given: Sequence[Any] = [settings.guesses] if isinstance(settings.guesses, str | Mapping) else settings.guesses or []
    guesses = {str(guess): given_system(guess, series.variables) for guess in given}
    for guess in guesses.values() if settings.operators is None else ():
        allowed[guess.model.formula.tokens] = True
    frames = {} if settings.template is None else read_frames(settings.template, series.variables)
    if frames and guesses:
        raise ValueError("a system takes a template or guesses, not both")
    catalogue, proposer = Catalogue(settings.catalogue, RATE_LAWS), load_proposer()
    with numerical_work():
        load_integrator()
        worker = Worker(np.random.default_rng(seed))
        budget, path = _budget(series, settings, worker, started), smooth_path(series)
        make_prior = partial(Prior, allowed=allowed, max_size=settings.max_size, rng=worker.rng)
        search = SystemSearch(*_excerpt(series, path), make_prior, frames, catalogue, proposer, worker)
        for text, guess in guesses.items():
            _fit_guess(search, text, guess, GUESS_COST + math.log(len(guesses)))
        stopped = watched(partial(search.run, budget, settings.cores), budget, worker, settings.verbose)
        result = searched(finish(search, series, path), stopped)
    result.template = dict(settings.template) if isinstance(settings.template, Mapping) else settings.template
    return result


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
) -> DynamicsResult:
    """Fits the constants of a system such as `"S' = -b*S*I, I' = b*S*I - g*I"`, with the statistics of a search.

    It may also map each state to its rate. `start`, `bounds` and `fixed` are for the constants, as in `fit_formula`,
    and the other arguments are as in `DynamicsRegressor`.
    """
    series, held = (
        time_series(t, states, runs, inputs, order, autonomous),
        {k: (v, v) for k, v in (fixed or {}).items()},
    )
    given, names = given_system(system, series.variables, start, {**(bounds or {}), **held}), series.variables.states
    if lacking := [name for state, name in enumerate(names) if state not in given.states]:
        raise ValueError(f"the system has no rate for {lacking[0]!r}")
    with numerical_work():
        rng, whole = np.random.default_rng(0), smooth_path(series)
        some, path = _excerpt(series, whole)
        systems = Systems(Shooting(some, path, REACH))
        if model := with_starting_values(given, Nodes(some, path), rng):
            systems.keep(systems.fitted(_as_rates(model, len(names), "", 0.0), model, 0.0))
        if not systems.known:
            raise ValueError("the system cannot be integrated over the data; check it, or give other starting values")
        systems = with_longer_pieces(on_all_rows(systems.with_its_noise(), series, whole, Worker(rng)), Worker(rng))
        return as_result(systems.leader, systems.shooting, "given")
