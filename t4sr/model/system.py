"""A system as one model: the sum of its rates. One pass gives them all, and they can share constants."""

import itertools
from collections.abc import Sequence

import numpy as np

from t4sr.expression.formula import Formula, apply
from t4sr.expression.operators import ADD, CONSTANT
from t4sr.model.model import Model


def roots(formula: Formula, count: int) -> list[int]:
    """The node at which each rate starts."""
    nodes, node = [], 0
    for _ in range(count - 1):
        nodes.append(node + 1)
        node = formula.end_of(node + 1)
    return [*nodes, node]


def joined(rates: Sequence[Model]) -> Model:
    """With no constant shared. One that has no name gets an empty one."""
    offsets = np.cumsum([0, *(len(rate.bounds) for rate in rates)])
    return Model(
        apply(ADD, *(rate.formula for rate in rates)),
        np.concatenate([rate.ties + offset for rate, offset in zip(rates, offsets, strict=False)]),
        np.vstack([rate.bounds for rate in rates]),
        tuple(name for rate in rates for name in rate.names or [""] * len(rate.bounds)),
    )


def ties_by_rate(system: Model, count: int) -> list[np.ndarray]:
    """For each rate, the system's constant at each of its constant nodes."""
    before = np.cumsum([0, *(system.formula.tokens == CONSTANT)])
    return np.split(system.ties, before[roots(system.formula, count)[1:]])


def split(system: Model, count: int) -> list[Model]:
    """Each rate with constants of its own."""
    rates = []
    for root, ties in zip(roots(system.formula, count), ties_by_rate(system, count), strict=True):
        own, places = np.unique(ties, return_inverse=True)
        names = tuple(system.names[j] for j in own)
        rates.append(Model(system.formula.subtree(root), places, system.bounds[own], names if any(names) else ()))
    return rates


def with_distinct_names(system: Model, taken: list[str]) -> Model:
    """Two rates' named laws may both have a `k`, which become `k1` and `k2`."""
    names, found = system.names, list[str]()
    for name in names:
        is_free = name and names.count(name) == 1 and name not in taken
        numbered = (f"{name or 'c'}{'_' * name[-1:].isdigit()}{n}" for n in itertools.count(1))
        found.append(name if is_free else next(own for own in numbered if own not in (*taken, *names, *found)))
    return system._replace(names=tuple(found))


def tied(system: Model, kept: int, dropped: int) -> Model:
    """With one constant in the place of another."""
    others = np.arange(len(system.bounds)) != dropped
    ties = (others.cumsum() - 1)[np.where(system.ties == dropped, kept, system.ties)]
    names = tuple(name for j, name in enumerate(system.names) if j != dropped)
    return Model(system.formula, ties, system.bounds[others], names).with_values(system.values[others])


def sum_of(system: Model, nodes: list[int], order: list[int]) -> Model:
    """With the equations that start at these nodes in another order."""
    ties = ties_by_rate(system, len(nodes))
    formula = apply(ADD, *(system.formula.subtree(nodes[i]) for i in order))
    return system._replace(formula=formula, ties=np.concatenate([ties[i] for i in order]))
