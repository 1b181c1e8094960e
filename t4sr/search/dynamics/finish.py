"""The shortlist of a search for a system: constants are tied, pieces joined, and outliers judged."""

import math
from collections.abc import Hashable, Iterator
from itertools import combinations

import numpy as np

from t4sr.data.series import Series
from t4sr.expression import operators as op
from t4sr.expression.evaluate import value_and_jacobian
from t4sr.expression.formula import apply, constant
from t4sr.inference.posterior import Posterior
from t4sr.model.model import Model
from t4sr.model.system import roots, tied, ties_by_rate
from t4sr.noise.by_column import EXACT
from t4sr.ode.final_fit import posterior_of_system
from t4sr.ode.outliers import cells_set_aside, without_far_cells
from t4sr.ode.smoothing import Path
from t4sr.ode.trajectories import REACH, Shooting
from t4sr.ode.weak_form import Nodes
from t4sr.prior.rates import TIE_COST
from t4sr.runtime.arrays import FloatArray
from t4sr.runtime.run import Run
from t4sr.search.dynamics.flows import networks
from t4sr.search.dynamics.hidden import with_a_hidden_state
from t4sr.search.dynamics.rounds import SystemSearch
from t4sr.search.dynamics.systems import System, Systems
from t4sr.search.options import OPTIONS
from t4sr.search.selection import Hypothesis, Shortlist, ranked

_FINALISTS = 12
_ERRORS_TO_TIE, _SHARP = 2.5, 0.25
_ALIKE = 0.995  # the correlation of two constants' effects on their rates, if they belong to one term
_LONGER, _WORSE = 3, 1.4  # times the pieces, and times the misfit at which that is given up
_CHAOTIC = 100.0


def _tied(model: Model, kept: int, dropped: int) -> Model:
    """With one constant in the place of two of the same size."""
    formula, values = model.formula, model.values
    for node in reversed(model.nodes_of(dropped)) if values[kept] * values[dropped] < 0 else ():
        formula = formula.replaced(node, apply(op.NEG, constant(1.0)))
    return tied(model._replace(formula=formula.with_constants(model.formula.constants)), kept, dropped)


def _with_fewer_constants(system: System, inputs: FloatArray) -> Iterator[tuple[Model, float, set[int]]]:
    """Each with the change in cost, and the states whose rates it ties.

    A term that is in two rates gets one constant; a bare state, none."""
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
            yield model.holding(ties[0], 1.0), -op.COST[op.CONSTANT], set()  # that state is this one's velocity
    slopes = value_and_jacobian(model.formula, inputs)[1]
    effects = np.array([slopes[:, np.argmax(model.ties == j)] for j in range(len(values))])
    effects /= np.linalg.norm(effects, axis=-1, keepdims=True) + 1e-300
    pairs = [
        (abs(math.log(abs(values[i] / values[j]))), i, j)
        for i, j in combinations(np.flatnonzero(model.free & (values != 0)), 2)
    ]
    templated = {
        j for rate, own in zip(system.rates, owners, strict=True) if rate.is_templated for j in own if model.names[j]
    }
    for gap, i, j in sorted(pair for pair in pairs if templated.isdisjoint(pair[1:])):
        is_close = gap < min(_ERRORS_TO_TIE * (errors[i] + errors[j]), _SHARP)
        if is_close and abs(effects[i] @ effects[j]) > _ALIKE and not any(i in own and j in own for own in owners):
            yield (
                _tied(model, *((j, i) if model.names[j] and not model.names[i] else (i, j))),
                TIE_COST - op.COST[op.CONSTANT],
                {state for state, own in enumerate(owners) if i in own or j in own},
            )


def _tidied(search: SystemSearch, system: System, for_any_reason: bool = False) -> System:
    """That two constants are near each other depends on the units. So a tie needs exact rows or a conserved total."""
    systems, variant = search.systems, " tied" * for_any_reason
    while not search.run.is_late():
        trials = (
            systems.fitted(system.rates, model, system.cost + change, system.fit.starts, variant=variant)
            for model, change, states in _with_fewer_constants(system, search.nodes.inputs[::3])
            if for_any_reason or systems.is_exact(system) or (states and states <= {*systems.prior.total})
        )
        if not (better := next((new for new in trials if new and systems.score(new) < systems.score(system)), None)):
            break
        system = better
    return system


def _with_whole_systems(search: SystemSearch) -> Systems:
    """Those that cannot be put together rate by rate."""
    systems, run, found = search.systems, search.run, list[System | None]()
    if not any(rates.partial_form for rates in search.rates):
        if systems.prior.total:
            found += networks(systems, Nodes(search.series, search.smooth), systems.prior.total, run)
        if search.has_catalogue:
            found += with_a_hidden_state(systems, search.experiment, run)
    leader = systems.leader
    for system in found:
        systems.keep(system)
    if systems.leader is not leader and not run.is_late():
        systems = systems.with_its_noise()
    leader = systems.leader
    if not (leader.is_guess or leader.fit.setup.layout.hidden):
        search.systems = systems
        systems.keep(_tidied(search, leader, True))
    systems.known = {system.key: system for system in systems.best(_FINALISTS + 2)}
    return systems


def on_all_rows(systems: Systems, series: Series, path: Path, run: Run) -> Systems:
    shooting = systems.shooting
    if shooting.series is series:
        return systems
    return systems.under(
        Shooting(series, path._replace(noise=shooting.path.noise), REACH), systems.ranked(), run.is_late
    )


def with_longer_pieces(systems: Systems, run: Run) -> Systems:
    """As long as the best system can follow the data over them. In chaos it cannot."""
    while len((shooting := systems.shooting).pieces) > len(shooting.series.runs) and not run.is_late():
        path, some = shooting.path_of(systems.leader.fit) or shooting.path, systems.ranked()
        longer = systems.under(Shooting(shooting.series, path, _LONGER * shooting.reach), some[:3])
        before, after = (own.shooting.relative_errors(own.leader.fit).max() for own in (systems, longer))
        if longer is systems or after > max(_WORSE * before, 3 * EXACT):
            break
        if longer.shooting.growth(longer.leader.fit) > _CHAOTIC:  # the rivals would be lost, and not refuted
            break
        for system in some[3:]:
            if system.is_guess or not run.is_late():
                longer.keep(longer.refitted(system, shooting))
        if any(system.is_guess and system.key not in longer.known for system in some):
            break
        systems = longer
    return systems


def with_outliers_judged(systems: Systems, whole: Series, run: Run) -> Systems:
    shooting = None if run.is_late() else without_far_cells(whole, systems.shooting, systems.leader.fit)
    return systems.under(shooting, systems.ranked(), run.is_late) if shooting else systems


class SystemShortlist(Shortlist):
    """`whole` has all cells, and `series` all but the spikes. The search may have had only an excerpt of that."""

    same_loss = 0.03

    def __init__(self, search: SystemSearch, whole: Series, series: Series, path: Path) -> None:
        self.systems = systems = search.systems
        if not systems.known:
            raise ValueError("no system was found that can be integrated over these data")
        if broken := systems.leader.conduct[1]:
            raise ValueError(f"no system was found that keeps to {broken}; check that, or allow more time")
        self.tempering, guesses = 1 / systems.weight, systems.best(0)
        finalists = ranked(self, map(self._hypothesis, systems.ranked()), 2.5 * OPTIONS.rival_margin)[:_FINALISTS]
        kept = [*guesses, *(_tidied(search, own.source) for own in finalists if not own.source.is_guess)]
        systems.known = {system.key: system for system in kept}
        systems = with_longer_pieces(on_all_rows(_with_whole_systems(search), series, path, search.run), search.run)
        self.systems = systems = with_outliers_judged(systems, whole, search.run)
        self.tempering, self.outliers = 1 / systems.weight, cells_set_aside(whole, systems.shooting.series)
        self.hypotheses, self.guesses = (
            list(map(self._hypothesis, own)) for own in (systems.ranked(), systems.best(0))
        )

    def _hypothesis(self, system: System) -> Hypothesis:
        """A tie that has no reason is a rival of its untied form, however well it fits."""
        score, untied = self.systems.score(system), self.systems.known.get(tuple(rate.key for rate in system.rates))
        score = max(score, self.systems.score(untied) + TIE_COST) if system.variant and untied else score
        fits = [(self.tempering * score, system)]
        return Hypothesis(
            str(system.key), system.fit.model, self.systems.shooting.typical_error(system.fit), system, lambda: fits
        )

    def losses(self, hypothesis: Hypothesis) -> dict[Hashable, float]:
        return {None: hypothesis.source.fit.loss}

    def is_usable(self, hypothesis: Hypothesis) -> bool:
        system = hypothesis.source
        return not system.conduct[1] and tuple(rate.key for rate in system.rates) in self.systems.known

    def fit_chosen(self, hypothesis: Hypothesis) -> Posterior:
        self.notes = [hypothesis.source.said] * bool(hypothesis.source.said)
        self.is_exact = self.systems.is_exact(system := hypothesis.source)
        self.is_approximation = not (self.is_exact or self.systems.shooting.leaves_only_noise(system.fit))
        return self.fit_other(hypothesis, system, True)

    def fit_other(self, hypothesis: Hypothesis, fit: System, is_shown: bool) -> Posterior:
        return posterior_of_system(fit.fit, self.systems.shooting, [rate.model.title for rate in fit.rates])
