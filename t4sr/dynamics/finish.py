"""From the systems that were integrated to an answer: constants are tied, pieces joined, and the forms weighed."""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from t4sr.arrays import FloatArray
from t4sr.dynamics.noise import EXACT
from t4sr.dynamics.search import SystemSearch
from t4sr.dynamics.series import Series
from t4sr.dynamics.shooting import REACH, Shooting
from t4sr.dynamics.smoothing import Path
from t4sr.dynamics.system import roots, tied, ties_by_rate
from t4sr.dynamics.systems import System, Systems
from t4sr.expression import operators as op
from t4sr.expression.evaluate import value_and_jacobian
from t4sr.expression.formula import apply, constant
from t4sr.fitting.model import Model
from t4sr.prior.rates import TIE_COST
from t4sr.search.options import OPTIONS
from t4sr.search.worker import Worker

_FINALISTS = 12
_ERRORS_TO_TIE, _SHARP = 2.5, 0.25
_ALIKE = 0.995  # the correlation of two constants' effects on their rates, if they belong to one term
_LONGER, _WORSE = 3, 1.4  # times the pieces, and times the misfit at which that is given up
_CHAOTIC = 100.0
_SAME_LOSS = 0.03  # in nats


class SystemAnswer(NamedTuple):
    systems: Systems
    ranked: list[System]  # the chosen one first
    guesses: list[System]

    def support(self, system: System) -> float:
        return math.exp(min(self.systems.score(self.ranked[0]) - self.systems.score(system), 50.0))


def _tied(model: Model, kept: int, dropped: int) -> Model:
    """With one constant in the place of two of the same size."""
    formula, values = model.formula, model.values
    for node in reversed(model.nodes_of(dropped)) if values[kept] * values[dropped] < 0 else ():
        formula = formula.replaced(node, apply(op.NEG, constant(1.0)))
    return tied(model._replace(formula=formula.with_constants(model.formula.constants)), kept, dropped)


def _with_fewer_constants(system: System, inputs: FloatArray) -> Iterator[tuple[Model, float]]:
    """Each with the change in cost. A term that is in two rates gets one constant; a bare state, none."""
    model, count = system.fit.model, len(system.rates)
    values, errors, owners = model.values, system.errors + 30 * EXACT, ties_by_rate(model, count)
    for root, ties in zip(roots(model.formula, count), owners, strict=True):
        is_bare = model.formula.subtree(root).tokens.tolist() == [op.MUL, op.CONSTANT, op.VARIABLE]
        if (
            is_bare
            and model.free[ties[0]]
            and not model.names[ties[0]]
            and abs(values[ties[0]] - 1) < min(_ERRORS_TO_TIE * errors[ties[0]], _SHARP)
        ):
            yield model.holding(ties[0], 1.0), -op.COST[op.CONSTANT]  # that state is this one's velocity
    slopes = value_and_jacobian(model.formula, inputs)[1]
    effects = np.array([slopes[:, np.argmax(model.ties == j)] for j in range(len(values))])
    effects /= np.linalg.norm(effects, axis=-1, keepdims=True) + 1e-300
    pairs = [
        (abs(math.log(abs(values[i] / values[j]))), i, j)
        for i, j in combinations(np.flatnonzero(model.free & (values != 0)), 2)
    ]
    framed = {
        j for rate, own in zip(system.rates, owners, strict=True) if rate.is_framed for j in own if model.names[j]
    }
    for gap, i, j in sorted(pair for pair in pairs if framed.isdisjoint(pair[1:])):
        is_close = gap < min(_ERRORS_TO_TIE * (errors[i] + errors[j]), _SHARP)
        if is_close and abs(effects[i] @ effects[j]) > _ALIKE and not any(i in own and j in own for own in owners):
            yield (
                _tied(model, *((j, i) if model.names[j] and not model.names[i] else (i, j))),
                TIE_COST - op.COST[op.CONSTANT],
            )


def _tidied(search: SystemSearch, system: System) -> System:
    systems = search.systems
    while not search.worker.is_late():
        trials = (
            systems.fitted(system.rates, model, system.cost + change, system.fit.starts)
            for model, change in _with_fewer_constants(system, search.nodes.inputs[::3])
        )
        if not (better := next((new for new in trials if new and systems.score(new) < systems.score(system)), None)):
            break
        system = better
    return system


def _distinct(systems: Systems, some: list[System]) -> list[System]:
    """Two spellings of one system end at one loss."""
    found: list[System] = []
    for system in sorted(some, key=systems.score):
        if all(abs(system.fit.loss - other.fit.loss) > _SAME_LOSS for other in found):
            found.append(system)
    return found


def on_all_rows(systems: Systems, series: Series, path: Path, worker: Worker) -> Systems:
    shooting = systems.shooting
    if shooting.series is series:
        return systems
    return systems.under(
        Shooting(series, path._replace(noise=shooting.path.noise), REACH), systems.ranked(), worker.is_late
    )


def with_longer_pieces(systems: Systems, worker: Worker) -> Systems:
    """As long as the best system can follow the data over them. In chaos it cannot."""
    while len((shooting := systems.shooting).pieces) > len(shooting.series.runs) and not worker.is_late():
        path, some = shooting.path_of(systems.leader.fit) or shooting.path, systems.ranked()
        longer = systems.under(Shooting(shooting.series, path, _LONGER * shooting.reach), some[:3])
        before, after = (own.shooting.relative_errors(own.leader.fit).max() for own in (systems, longer))
        if longer is systems or after > max(_WORSE * before, 3 * EXACT):
            break
        if longer.shooting.growth(longer.leader.fit) > _CHAOTIC:  # the rivals would be lost, and not refuted
            break
        for system in some[3:]:
            if system.is_guess or not worker.is_late():
                longer.keep(longer.fitted(system.rates, system.fit.model, system.cost))
        if any(system.is_guess and system.key not in longer.known for system in some):
            break
        systems = longer
    return systems


def finish(search: SystemSearch, series: Series, path: Path) -> SystemAnswer:
    """`series` has all the rows, of which the search may have had an excerpt."""
    systems = search.systems
    if not systems.known:
        raise ValueError("no system was found that can be integrated over these data")
    limit, guesses = systems.score(systems.leader) + 2.5 * OPTIONS.rival_margin, systems.best(0)
    finalists = _distinct(systems, [own for own in systems.known.values() if systems.score(own) < limit])[:_FINALISTS]
    kept = [*guesses, *(_tidied(search, system) for system in finalists if not system.is_guess)]
    systems.known = {system.key: system for system in kept}
    systems = with_longer_pieces(on_all_rows(systems, series, path, search.worker), search.worker)
    return SystemAnswer(systems, _distinct(systems, systems.ranked()), systems.best(0))
