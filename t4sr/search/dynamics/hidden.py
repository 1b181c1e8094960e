"""Systems with one state that nobody measured, behind the measured state that the best system follows worst."""

import math
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import yaml

from t4sr.data.series import Variables
from t4sr.expression.formula import variable
from t4sr.expression.parse import names_in
from t4sr.model.layout import Layout
from t4sr.model.model import Model
from t4sr.model.system import joined, roots, sum_of
from t4sr.ode.given import given_system
from t4sr.ode.starts import optima, promising, sizes_of
from t4sr.ode.trajectories import Setup
from t4sr.prior.experiments import Experiment
from t4sr.prior.rates import RATE_LAWS, cost_by_use
from t4sr.runtime.run import Run
from t4sr.search.dynamics.rates import Rate
from t4sr.search.dynamics.systems import System, Systems

_DRAWS, _TRIED, _MOST_INPUTS = 48, 4, 2
_UNSEEN_COST = 2.0  # in nats, of a state that nobody saw


@cache
def _listed() -> dict[str, Any]:
    return yaml.safe_load(RATE_LAWS.with_name("hidden_states.yaml").read_bytes())


def _pair(keys: dict[str, str]) -> tuple[Model, bool]:
    """In the columns x, h and u; and whether it states the start of h."""
    layout, model = given_system(keys["system"], Variables("t", ["x"], ["u"]))
    bounds = np.where(np.isin(model.names, keys.get("signed", "").split())[:, None], model.bounds, [0.0, np.inf])
    return model._replace(bounds=bounds), bool(layout.started)


def _behind(leader: System, state: int, keys: dict[str, str], column: int) -> tuple[Model, Layout]:
    """The other states keep the leader's rates. `column` is the input's."""
    (pair, is_started), plain, name = _pair(keys), leader.fit.setup.layout, keys["name"]
    count, width = len(plain.states), len(plain.names)
    while name in plain.names:
        name += "_"
    columns = [variable(j + (j >= count)) for j in range(width)]
    others = [rate.model._replace(formula=rate.model.formula.substituted(columns)) for rate in leader.rates]
    pair = pair._replace(formula=pair.formula.substituted([variable(state), variable(count), variable(column + 1)]))
    whole, parts = joined([*others[:state], *others[state + 1 :], pair]), count + 1 + is_started
    order = [*range(state), count - 1, *range(state, count - 1), *range(count, parts)]
    return sum_of(whole, roots(whole.formula, parts), order), Layout(
        plain.variables, (*plain.states, name), (), (name,) * is_started
    )


def with_a_hidden_state(systems: Systems, experiment: Experiment, run: Run) -> Iterator[System | None]:
    leader, shooting = systems.leader, systems.shooting
    count, variables = len(leader.rates), shooting.series.variables
    if variables.order > 1 or systems.is_exact(leader) or (count > 1 and shooting.leaves_only_noise(leader.fit)):
        return
    state = int(shooting.relative_errors(leader.fit).argmax())
    inputs = sorted(
        range(count, count + len(variables.inputs)), key=lambda j: j not in leader.rates[state].model.formula.columns
    )
    first = shooting.starts[shooting.is_first, state].min()
    for title, keys in _listed().items():
        if keys.get("rises") and first > np.nanmax(shooting.series.y[:, state]) / 2:
            continue
        for column in inputs[:_MOST_INPUTS] if "u" in names_in(keys["system"]) else [0]:
            if run.is_late():
                return
            model, layout = _behind(leader, state, keys, column)
            setup = Setup(layout, sizes_of(model, layout, shooting))
            fits = optima(promising(model, shooting, setup, run.rng, _DRAWS)[:_TRIED], shooting, setup)
            if fit := min(fits, key=lambda own: own.loss, default=None):
                own = cost_by_use(title, "usual", int(np.isnan(model.values).sum()), experiment) + _UNSEEN_COST
                own += math.log(count * (len(inputs) if column else 1))
                rates = [*leader.rates, Rate(f"{title} {column}", model._replace(title=None), 0.0)]
                rates[state] = Rate(f"{title} {state}", model._replace(title=title), own)
                said = f"Behind {variables.states[state]}, the system has {layout.hidden[0]}: {keys['said']}."
                yield systems.fitted(rates, fit.model, sum(rate.cost for rate in rates), fit.starts, setup, said=said)
