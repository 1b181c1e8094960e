"""Systems that keep a total which the data keep: networks of flows by mass action, each from one state into another."""

import math
from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

import numpy as np

from t4sr.expression.formula import Formula, apply, constant, number, variable
from t4sr.expression.operators import ADD, MUL, NEG, SQ
from t4sr.inference.subsets import best_subsets
from t4sr.model.model import Model
from t4sr.model.system import joined, tied
from t4sr.ode.weak_form import Nodes, WeakForm, loss_of
from t4sr.runtime.run import Run
from t4sr.search.dynamics.rates import Rate
from t4sr.search.dynamics.systems import System, Systems

_NETWORK_COST, _FLOW_COST, _SECOND_ORDER_COST = 2.0, 2.5, 1.5  # in nats
_BEAM, _OF_A_SIZE, _MOST_SECOND_ORDER = 40, 4, 6  # the last is a number of states


class _Flow(NamedTuple):
    source: int
    target: int
    partner: int | None  # a further variable that it is in proportion to

    def term(self, rate: float) -> Formula:
        factors = [variable(j) for j in (self.source, self.partner) if j is not None]
        return apply(MUL, constant(rate), *([apply(SQ, factors[0])] if self.source == self.partner else factors))


def _network(flows: list[_Flow], values: list[float], leader: System, total: list[int]) -> Model:
    """The states outside the total keep the leader's rates."""
    rates, owners = [], list[int]()
    for state, rate in enumerate(leader.rates):
        own = [i for i, flow in enumerate(flows) if state in flow[:2]]
        terms = [flows[i].term(values[i]) for i in own]
        terms = [apply(NEG, term) if flows[i].source == state else term for i, term in zip(own, terms, strict=True)]
        model = Model.of(apply(ADD, *terms or [number(0.0)]))
        model = model._replace(bounds=model.bounds.clip(0), names=tuple(f"k{i + 1}" for i in own))
        rates.append(model if state in total else rate.model)
        owners += own if state in total else [-1] * len(rate.model.bounds)
    system = joined(rates)
    for j in reversed(range(len(owners))):
        system = tied(system, owners.index(owners[j]), j) if 0 <= owners[j] in owners[:j] else system
    return system


def networks(systems: Systems, nodes: Nodes, total: list[int], run: Run) -> Iterator[System | None]:
    """The likeliest of each size by the weak form of all states in the total together."""
    leader, width, weak = systems.leader, nodes.inputs.shape[1], {state: WeakForm(nodes, state) for state in total}
    partners: list[int | None] = [None, *range(width * (len(total) <= _MOST_SECOND_ORDER))]
    flows = [_Flow(*pair, partner) for pair in permutations(total, 2) for partner in partners]
    values = np.array([nodes.inputs[:, i] * (1.0 if k is None else nodes.inputs[:, k]) for i, _, k in flows])
    signs = {state: np.array([[(flow.target == state) - (flow.source == state)] for flow in flows]) for state in total}
    terms = np.hstack([signs[state] * values @ own.operator.T for state, own in weak.items()])
    target = np.concatenate([own.target for own in weak.values()])
    costs = _FLOW_COST + math.log(len(total) * (len(total) - 1))
    costs += (_SECOND_ORDER_COST + math.log(width)) * np.array([flow.partner is not None for flow in flows])
    found = []
    for some in (slice(None, None, len(partners)), slice(None)):  # first-order flows alone, then all
        places, by_size = np.arange(len(flows))[some], dict[int, list]()
        for _, subset, sizes in best_subsets(
            terms[some], target, costs[some], lambda s: loss_of(s, len(target)), _BEAM, len(total) + 2
        ):
            if min(sizes) > 0 and {j for i in places[subset] for j in flows[i][:2]} == {*total}:
                by_size.setdefault(len(subset), []).append((places[subset].tolist(), list(sizes)))
        found += [one for own in by_size.values() for one in own[:_OF_A_SIZE]]
    for subset, values in found:
        if run.is_late():
            return
        model = _network([flows[i] for i in subset], values, leader, total)
        own = Rate(f"flows {sorted(subset)}", model, 0.0)
        rates = [own if state in total else rate for state, rate in enumerate(leader.rates)]
        cost = _NETWORK_COST + costs[subset].sum() - math.lgamma(len(subset) + 1) + sum(rate.cost for rate in rates)
        yield systems.fitted(rates, model, cost)
