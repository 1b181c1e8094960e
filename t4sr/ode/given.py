"""A system as a user writes it: `x' = a*x - b*x*y, y' = b*x*y - c*y; a > 0`, or a mapping from states to rates."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from t4sr.data.series import Variables
from t4sr.expression.parse import parse, quoted
from t4sr.inference.objective import Objective
from t4sr.inference.starts import best_starts
from t4sr.model.given import Bounds, given_model, split_at_semicolons
from t4sr.model.model import Model
from t4sr.model.system import split, ties_by_rate
from t4sr.ode.weak_form import Nodes, WeakForm

GivenRates = str | Mapping[str, str]
_LEFT_SIDE = re.compile(r"(?:^|,)\s*(?:`((?:[^`]|``)*)`|([^\W\d]\w*))\s*('{1,2})\s*=")
_DRAWS, _OPTIMA = 256, 4


class GivenSystem(NamedTuple):
    states: list[int]  # whose rates it gives
    model: Model  # their sum


def rates_by_state(given: GivenRates, variables: Variables) -> tuple[dict[int, str], str]:
    """And the clauses after the first semicolon."""
    names, clauses = variables.states, ""
    if isinstance(given, Mapping):
        pairs = [(str(name), rate) for name, rate in given.items()]
    elif isinstance(given, str):
        written, *rest = split_at_semicolons(given)
        before, *parts = _LEFT_SIDE.split(written)
        clauses, primes = "".join(f";{one}" for one in rest), "'" * variables.order
        if not parts and len(names) == 1:
            before, parts = "", ["", names[0], primes, written]
        if before.strip() or not parts or set(parts[2::4]) != {primes}:
            raise ValueError(
                f"cannot read the system {given!r}: write {quoted(names[0])}{primes} = ..., with commas between"
            )
        pairs = [
            (plain or ticked.replace("``", "`"), rate)
            for ticked, plain, rate in zip(parts[::4], parts[1::4], parts[3::4], strict=True)
        ]
    else:
        raise ValueError(f"a system must be text, or map states to their rates, not {given!r}")
    found: dict[int, str] = {}
    for name, rate in pairs:
        if name not in names or names.index(name) in found or not isinstance(rate, str):
            raise ValueError(f"{name!r} needs one rate as text, and must be one of the states {', '.join(names)}")
        found[names.index(name)] = rate
    return dict(sorted(found.items())), clauses


def given_system(
    given: GivenRates,
    variables: Variables,
    start: Mapping[str, float | None] | None = None,
    bounds: Bounds | None = None,
) -> GivenSystem:
    """A name that is in several rates is one constant."""
    rates, clauses = rates_by_state(given, variables)
    texts: list[str] = []
    for text in rates.values():
        written, *own = re.findall(r"(?:`[^`]*`|[^;])+", text) or [""]
        parse(written, variables.names, undeclared="constant")  # each is a whole formula by itself
        texts, clauses = [*texts, written], clauses + "".join(f";{clause}" for clause in own)
    total = " + (".join(f"({text})" for text in texts) + ")" * (len(texts) - 1)
    return GivenSystem(list(rates), given_model(total + clauses, variables.names, start, bounds))


def with_starting_values(given: GivenSystem, nodes: Nodes, rng: np.random.Generator) -> Model | None:
    """From the weak form, rate by rate. None if some rate has no value along the data."""
    model, count = given.model, len(given.states)
    for place, (state, ties) in enumerate(zip(given.states, ties_by_rate(model, count), strict=True)):
        rate, weak = split(model, count)[place], WeakForm(nodes, state)
        starts = best_starts(rate, Objective(nodes.surrogate(state, rng), rng), rng, _DRAWS, 64)[:_OPTIMA]
        if not (fits := list(filter(None, map(weak.fit, starts)))):
            return None
        values, own = model.values, np.unique(ties)
        values[own] = np.where(np.isnan(values[own]), min(fits, key=lambda fit: fit.misfit).model.values, values[own])
        model = model.with_values(values)
    return model
