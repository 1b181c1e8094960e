"""The shortlist of a search in a table: its best formulas, tidied and weighed."""

import math
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from t4sr.expression.algebra import skeleton
from t4sr.expression.evaluate import BLOCK, evaluate
from t4sr.inference.evidence import Evidence
from t4sr.inference.posterior import Posterior
from t4sr.inference.structured_evidence import Kinds
from t4sr.inference.whole_table import WholeTable
from t4sr.prior.cost import is_a_heap
from t4sr.search.named import is_proper, recognised
from t4sr.search.plain_answer import SHRUNK, PlainAnswer
from t4sr.search.population import Population
from t4sr.search.scorer import Candidate
from t4sr.search.selection import BROKEN, Hypothesis, Shortlist
from t4sr.search.tidy import in_any_units, polished, pruned, snapped
from t4sr.search.weighing import (
    Scores,
    as_approximation,
    is_approximation,
    rough_score,
    structures_of,
    understatement,
    unweighed,
    weighed,
)

_CLEARLY_BETTER = 0.3  # in the loss per row
_MOST_TIED, _APART = 12, 1e-3  # exact forms; and the share by which two must differ
_LONG = (
    "The formula meets these rows to rounding, but is longer than most laws. It may be a series that stands in for a "
    "shorter one, so check it on rows from a wider range."
)
_SLACK = 1e-6  # past the range of a mean count or a probability
_ROWS_FOR_THE_CHOSEN, _ROWS_FOR_OTHERS, _ROWS_WHEN_LATE = 100_000, 1024, 256


def nothing_keeps_to(broken: str) -> str:
    return f"no formula was found that keeps to {broken or 'what was stated'}; check that, or allow more time"


def _members(population: Population) -> list[Candidate]:
    """Those that may be chosen, best first, on as many rows as they are weighed on."""
    origins, leader = population.scorer.prior.origins, population.leader.formula
    if not set(origins.of).isdisjoint(leader.columns) and population.leader not in population.apart:
        population.admit(origins.counted(leader), "origin", prune=True)
    if not (set(origins.twins.values()).isdisjoint(leader.columns) or origins.arguments or origins.scales):
        population.admit(origins.expanded(leader), "origin", prune=True)  # an offset may only undo the origin
    if not population.leader.exact:
        population.widen()
    population.settle()
    members = [
        m for m in [*population.pool.members, *population.apart] if (is_proper(m) if m.fit.model.title else m.defined)
    ]
    return sorted((member for member in members if not member.broken), key=lambda member: member.score)


def _contenders(
    population: Population, weigh: Callable[[Candidate], Hypothesis], members: list[Candidate], kinds: Kinds | None
) -> list[Hypothesis]:
    """The forms that might be likeliest, tidied. When time is short, the best named and searched ones come first."""
    scorer, options = population.scorer, population.scorer.options

    rough = cache(partial(rough_score, scorer, kinds=kinds))
    named = sorted(filter(is_proper, population.named.values()), key=rough)
    searched = sorted((member for member in members if not member.fit.model.names), key=rough)
    limit = min(map(rough, [*named[:1], *searched[:1], *members[:1]])) + 2 * options.rival_margin
    lightest = sorted((m for m in searched if rough(m) < limit), key=lambda member: member.structural_cost)[:4]
    close = [one for one in named[: options.named_weighed] if rough(one) < limit]
    found = list(map(weigh, [*population.guesses, *(close if len(close) > 3 else named[:3])]))  # another noise may suit
    unpolished: list[Hypothesis] = []
    for rank, member in enumerate(dict.fromkeys([*searched[: options.searched_weighed], *lightest])):
        if rank and (rough(member) > limit or scorer.run.is_late()):
            continue
        tidy = polished(scorer, member, 1 if rank else 3) if rank < 3 else snapped(scorer, pruned(scorer, member))
        tidy = tidy if tidy.exact else in_any_units(scorer, tidy)
        found += map(weigh, filter(None, [tidy, recognised(scorer, tidy) if rank < 2 else None]))
        unpolished += found[-1:] if rank >= 3 else []
    for form in sorted(unpolished, key=lambda form: form.score)[:2]:  # weighing may have brought one to the fore
        if form.score < min(other.score for other in found) + options.rival_margin and not scorer.run.is_late():
            tidy = polished(scorer, form.source, 1)
            found.append(weigh(tidy if tidy.exact else in_any_units(scorer, tidy)))
    return found


def _tied_with(exact: Candidate, population: Population) -> dict[Candidate, float]:
    """The other exact forms that part from it beyond the rows, with how much longer each is."""
    inputs, margin = population.scorer.objective.confirmed.inputs[:BLOCK], population.scorer.options.rival_margin
    beyond = inputs * np.exp(np.random.default_rng(0).uniform(-1.5, 1.5, inputs.shape))
    curves, found = [evaluate(exact.formula, beyond)], {}
    for own in sorted(population.ties.values(), key=lambda own: own.cost)[:_MOST_TIED]:
        curve = evaluate(own.formula, beyond)
        if own.cost < exact.cost + margin and all(
            np.mean(abs(curve - other) > _APART * abs(other)) > 0.1 for other in curves
        ):
            curves.append(curve)
            found[own] = max(own.cost - exact.cost, 0.1)
    return found


class TableShortlist(Shortlist):
    same_loss = 1e-3
    kinds: Kinds | None = None
    plain: PlainAnswer | None = None

    def __init__(self, population: Population, table: WholeTable) -> None:
        self.population, self.scorer, self.table = population, population.scorer, table
        self.failure = nothing_keeps_to(population.leader.broken or population.flat.broken)
        members = _members(population)
        exact = self._cheapest_exact(members) if members and members[0].exact else None
        members = [member for member in members if not member.exact] or [population.flat]
        if not exact:
            self.hypotheses = self._weighed(members)
            tidied = [own.source for own in self.hypotheses if own.source.exact]  # tidying may have found one
            exact = self._cheapest_exact([tidied[0], *members]) if tidied else None
        if exact:
            self.is_exact, self.is_approximation, self.longer = True, False, 0
            self.excess = _tied_with(exact, population)
            self.hypotheses = list(
                map(
                    self._hypothesis,
                    [(not exact.fit.model.title and recognised(self.scorer, exact)) or exact, *self.excess],
                )
            )
            self.warnings = [_LONG] if is_a_heap(exact.formula, exact.cost) else []
        self.guesses = list(map(self._hypothesis, population.guesses))
        others = [*self.hypotheses, *(self._hypothesis(member, member.key) for member in members)]
        self.others = [own for own in others if own.source.defined and self._is_allowed(own.source)]

    def _scores(self, candidate: Candidate) -> Scores:
        if self.is_exact:
            return unweighed(self.scorer, candidate, self.excess.get(candidate, 0.0) if candidate.exact else math.inf)
        return (
            as_approximation(self.scorer, candidate)
            if self.is_approximation
            else weighed(self.scorer, candidate, self.kinds)
        )

    def _hypothesis(self, own: Candidate, key: str = "") -> Hypothesis:
        model, error = own.fit.model, self.scorer.objective.typical_error(own.fit)
        error *= understatement(own) if self.is_approximation else 1.0
        key = key or (own.key if model.names else skeleton(self.scorer.normalised(own.formula) or ()))
        return Hypothesis(key, model, error, own, partial(self._scores, own), bool(model.names))

    def _is_allowed(self, own: Candidate) -> bool:
        prior = self.scorer.prior
        return not own.broken and prior.permits_model(own.fit.model) and prior.known.has_the_shape(own.formula)

    def _has_values(self, own: Candidate) -> bool:
        if not (own.defined and self._is_allowed(own)):
            return False
        values, (low, high) = (
            evaluate(own.formula, self.scorer.objective.data.inputs),
            self.scorer.objective.noise.mean_range,
        )
        return bool((np.isfinite(values) & (low - _SLACK <= values) & (values <= high + _SLACK)).all())

    def _cheapest_exact(self, members: list[Candidate]) -> Candidate | None:
        close = [own for own in members[:3] if own.score < members[0].score + 2 * self.scorer.options.rival_margin]
        tidied = [
            polished(self.scorer, own, 1 if rank else 3) for rank, own in enumerate(close) if not own.fit.model.names
        ]
        exact = [own for own in [*sorted(tidied, key=lambda own: own.score), *members] if own.exact]
        return next(filter(self._has_values, exact), None)

    def _weighed(self, members: list[Candidate]) -> list[Hypothesis]:
        population, scorer = self.population, self.scorer
        self.is_approximation = is_approximation(scorer, members[0])
        if self.is_approximation:
            self.longer = self.longest_front
            found = sorted(map(self._hypothesis, [*members, *population.guesses]), key=lambda own: own.score)
            found += [self._hypothesis(polished(scorer, own.source, 1)) for own in found[:3] if not own.is_named]
        else:
            self.kinds = structures_of(scorer, members[0])
            found = _contenders(population, self._hypothesis, members, self.kinds)
            if plain := PlainAnswer.of(scorer):
                self.plain = plain
                found.append(replace(self._hypothesis(plain.candidate, "shrunk"), weigh=plain.scores))
        spare = next(filter(self._has_values, members), members[0])  # in case none of the best is usable
        return [*found, *map(self._hypothesis, [population.flat, *[spare] * (spare is not members[0])])]

    def losses(self, hypothesis: Hypothesis) -> dict[Hashable, float]:
        if self.is_exact and hypothesis.source in self.excess:  # at rounding, losses tell no function from another
            return {hypothesis.key: 0.0}
        return {found.noise: found.fit.loss * len(found.fit.residuals) for _, found in hypothesis.fits}

    def is_usable(self, hypothesis: Hypothesis) -> bool:
        is_last_resort = hypothesis.source is self.population.flat and not any(self.scorer.prior.known)
        if self.plain and not self.is_exact and self.plain.clearly_beats(hypothesis.fits[0][1]):
            return False
        return self.is_exact or is_last_resort or self._has_values(hypothesis.source)

    def _posterior(self, own: Candidate, found: Evidence, steps: int, rows: int) -> Posterior:
        if self.plain and own is self.plain.candidate:
            return self.plain.posterior(self.table.data.rows(self.table.order[:rows]))
        fitted = self.table.posterior(found.fit.model, found.noise, 0 if self.is_exact and own.exact else steps, rows)
        if self.scorer.prior.known.has_the_shape(fitted.formula):
            return fitted
        return self.table.posterior(own.fit.model, found.noise, 0, rows)  # the last fit has crossed the line

    def fit_chosen(self, hypothesis: Hypothesis) -> Posterior:
        own, found, table = hypothesis.source, hypothesis.fits[0][1], self.table
        if self.plain and own is self.plain.candidate:
            self.notes = [SHRUNK]
        elif own.formula.columns and not self.is_approximation:
            table.set_outliers_aside(found.robust.model, found.noise)
        fitted = self._posterior(own, found, min(200, 6 + 200_000 // len(table.order)), _ROWS_FOR_THE_CHOSEN)
        if not np.isfinite(fitted.predict(table.data.inputs)).all():  # the last fit moved the edge of its domain
            fitted = self._posterior(own, found, 0, _ROWS_FOR_THE_CHOSEN)
        self.outliers, breaker = table.far, self.population.best_breaker
        if breaker and not self.is_exact and breaker.score - BROKEN < own.score - self.scorer.options.rival_margin:
            self.contradicted = breaker.broken if breaker.fit.loss < own.fit.loss - _CLEARLY_BETTER else ""
        return fitted

    def fit_other(self, hypothesis: Hypothesis, fit: Evidence, is_shown: bool) -> Posterior:
        rows = _ROWS_WHEN_LATE if self.scorer.run.is_late() and not is_shown else _ROWS_FOR_OTHERS
        return self._posterior(hypothesis.source, fit, 30 if is_shown else 5 * (not self.is_exact), rows)
