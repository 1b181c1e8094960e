"""The formulas that one thread keeps, and how new ones get in."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from t4sr.expression.algebra import skeleton
from t4sr.expression.batch import Batch
from t4sr.expression.formula import Formula, constant
from t4sr.expression.normal_form import to_formula
from t4sr.inference.fit import distinct_by_loss
from t4sr.inference.objective import Objective
from t4sr.model.model import Model
from t4sr.prior.cost import structural_cost_of
from t4sr.runtime.arrays import FloatArray
from t4sr.search.pool import Pool
from t4sr.search.scorer import Candidate, Scorer
from t4sr.search.tidy import pruned
from t4sr.search.variation import varied

_WORTH_OF_FIT = (200, 8, 3, 20)  # nats for a unit of loss: a batch's best are picked under each in turn
_SNAPPING = 2.0  # nats by which tidying may yet shorten an exact formula more than another
_ROUNDING_LOSS, _MOST_TIED = 1.5, 12  # above the log of the floor; and of a batch: the lightest, and as many others


class Site(NamedTuple):
    """What a move works on: a whole formula, or a part of one."""

    scorer: Scorer
    part: Candidate
    whole: Candidate
    embed: Callable[[Batch], Batch]  # puts each formula in the part's place


class Population:
    """`pool` has the best of all starts, and `island` those of the present one, which parents come from.

    Named models and the user's guesses are kept beside them, since they are weighed at the end however they rank.
    """

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self.named: dict[str, Candidate] = {}
        self.guesses: list[Candidate] = []
        self.is_noisy = False  # with more rows than are screened on
        self.best_breaker: Candidate | None = None  # of a statement about the shape
        self.rescore(scorer.objective, [])

    def _new_flat(self) -> Candidate:
        y = self.scorer.objective.confirm_rows.y
        flat = self.scorer.assess(self.scorer.normalised(constant(float(np.sort(y)[len(y) // 2]))))
        assert flat is not None
        return flat

    def site(self, parent: Candidate, vary: bool) -> Site:
        parent = varied(self.scorer, parent) if vary else parent
        return Site(self.scorer, parent, parent, lambda batch: batch)

    def settle(self) -> None:
        """Called once the search is over, for formulas that `finish` cannot tidy."""

    def rescore(self, objective: Objective, members: Sequence[Candidate]) -> None:
        """Goes on with only these formulas, under another objective."""
        scorer = self.scorer
        scorer.objective = objective
        self.pool = self.island = Pool(scorer.options)
        self.leader = self.flat = self._new_flat()
        self.pool.add(self.flat)
        self.ties: dict[str, Candidate] = {}  # all exact formulas, of which the pool keeps only the shortest
        self.best_breaker = self.best_breaker and scorer.reassess(self.best_breaker, steps=20)
        for member in members:
            if again := scorer.reassess(member, steps=20):
                again.visits = member.visits
                self.keep(again, member.origin)
        named, self.named = (
            sorted(self.named.values(), key=lambda one: one.score)[: 2 * scorer.options.named_weighed],
            {},
        )
        for again in filter(None, (scorer.reassess(one, steps=30) for one in named)):
            self.keep_named(again)
        self.guesses = [scorer.reassess(guess) or guess for guess in self.guesses]

    def keep_named(self, candidate: Candidate, origin: str = "catalogue") -> None:
        if candidate.broken:
            self.keep(candidate, origin)
            for mended in self._mended(candidate):
                self.keep_named(mended, origin)
        elif not self.scorer.prior.permits(candidate.formula) and self.scorer.prior.permits_model(candidate.fit.model):
            self._keep_apart(candidate, origin)
        elif candidate.key not in self.named or candidate.score < self.named[candidate.key].score:
            self.named |= {} if candidate.exact else {candidate.key: candidate}
            self.keep(candidate, origin)

    def _keep_apart(self, candidate: Candidate, origin: str) -> None:
        """One that no move may work on, for its length or its corners. It may still lead."""
        if candidate.exact:
            self.admit(candidate.formula, origin, prune=True)
        is_new = candidate.key not in self.named or candidate.score < self.named[candidate.key].score
        if is_new and not (self.leader.exact and self.leader in self.pool.members):
            self.named[candidate.key] = candidate
            self.leader = candidate if candidate.defined and candidate.score < self.leader.score else self.leader

    @property
    def apart(self) -> list[Candidate]:
        return [own for own in self.named.values() if not self.scorer.prior.permits(own.formula)]

    def _mended(self, candidate: Candidate) -> list[Candidate]:
        """Made to pass through a point that it misses."""
        scorer, shapes, found = self.scorer, self.scorer.prior.known.shapes, []
        for model in shapes.through_the_point(candidate.fit.model, candidate.broken) if shapes else ():
            if model.names:
                found.append(scorer.assess_model(model, f"{candidate.key} through a point", candidate.cost - 1))
            else:
                found.append(scorer.assess(scorer.normalised(model.free_part().formula, loosen=False)))
        return [own for own in found if own and own.broken != candidate.broken]

    def keep_guess(self, guess: Candidate) -> None:
        self.guesses.append(guess)
        self.admit(guess.formula, "guess", prune=True)

    def widen(self, most: int | None = None) -> bool:
        """Confirms on more rows from now on, if the table has more: faint terms show only there."""
        objective, most = self.scorer.objective, most or self.scorer.options.most_confirm_rows
        if objective.rows >= min(most, len(objective.order)):
            return False
        self.rescore(objective.using(objective.noise, most), self.pool.best(2))
        return True

    def start_afresh(self) -> None:
        """Works on an empty pool for a while: the relatives of one good approximation soon crowd out all others."""
        self.island = Pool(self.scorer.options)
        self.scorer.run.seen[:] = 0
        self.flat.visits.clear()
        self.island.add(self.flat)

    def _competes_as_plain(self, candidate: Candidate) -> bool:
        """An exact named model does, so that idle constants go."""
        return candidate.exact and bool(candidate.fit.model.names)

    def _note_breaker(self, candidate: Candidate) -> Candidate:
        """As a parent it counts as no better than the leader, or it would crowd out the formulas that may be chosen."""
        if candidate.defined and (not self.best_breaker or candidate.score < self.best_breaker.score):
            self.best_breaker = candidate
        return candidate if self.leader.broken else replace(candidate, misfit=max(candidate.misfit, self.leader.misfit))

    def keep(self, candidate: Candidate, origin: str) -> bool:
        if self._competes_as_plain(candidate):
            self.admit(candidate.formula, origin, prune=True)
            return False
        candidate.origin = origin
        if not self.scorer.prior.permits(candidate.formula):
            return False
        if candidate.exact:
            self.ties[candidate.key] = candidate
        if not self.island.add(self._note_breaker(candidate) if candidate.broken else candidate):
            return False
        if self.island is not self.pool and not candidate.broken:
            self.pool.add(candidate)
        if candidate.defined and candidate.score < self.leader.score:
            self.leader = candidate
        return True

    def adopt(self, foreign: Candidate) -> Candidate | None:
        """Takes another thread's formula into the pool. A fresh start goes on without it."""
        island, self.island = self.island, self.pool
        if own := self.scorer.reassess(foreign, steps=20):
            self.keep(own, foreign.origin)
        self.island = island
        return own

    def _is_due(self, key: str) -> bool:
        """Counts one more attempt at a form."""
        self.island.attempts[key] += 1
        return self.island.attempts[key] <= self.scorer.options.attempts_at_a_form

    def admit(self, formula: Formula, origin: str, prune: bool) -> None:
        """Confirms a formula on many rows."""
        terms = self.scorer.normalised(formula)
        if terms is None or not self._is_due(skeleton(terms)):
            return
        candidate = self.scorer.assess(terms)
        for mended in self._mended(candidate) if candidate and candidate.broken else ():
            if mended.fit.model.names or mended.broken:
                self.keep_named(mended, origin)
            else:
                self.keep(mended, origin)
        if candidate and (self.keep(candidate, origin) and prune or candidate.exact):
            self.keep(pruned(self.scorer, candidate), origin)

    def _on_all_rows(self, batch: Batch, parent: Candidate, parent_loss: float) -> tuple[Batch, FloatArray, FloatArray]:
        """Among many trials on a few noisy rows the best are lucky, so a shortlist is screened again on all rows."""
        scorer, most = self.scorer, self.scorer.options.shortlist
        if batch.length > most:
            losses, costs = scorer.screen(batch, scorer.objective.screen_rows, 35, parent_loss, only_new=True)
            ranked = np.ravel([np.argsort(worth * losses + costs)[: most // 2] for worth in _WORTH_OF_FIT], "F")
            batch = Batch.of([batch.formula(i) for i in distinct_by_loss(losses, ranked, 3)[:most]])
        return batch, *scorer.screen(batch, scorer.objective.confirm_rows, 12, parent.fit.loss, only_new=True)

    def _admit_shortest(self, batch: Batch, losses: FloatArray, costs: FloatArray, origin: str) -> None:
        """Formulas that fit to rounding differ only by their cost, which shows once their factors have cancelled.

        The shortest may fail on rows that were not screened, so they are tried until one holds.
        """
        scorer = self.scorer
        at_rounding = np.flatnonzero(losses < math.log(scorer.objective.floor) + _ROUNDING_LOSS)
        tied = at_rounding[np.argsort(costs[at_rounding])]
        scorer.run.rng.shuffle(tied[_MOST_TIED:])
        forms = (scorer.normalised(batch.formula(i)) for i in tied[: 2 * _MOST_TIED])
        for formula in sorted(map(to_formula, filter(None, forms)), key=scorer.prior.cost)[:_MOST_TIED]:
            if not self.leader.exact or scorer.prior.cost(formula) < self.leader.cost + _SNAPPING:
                self.admit(formula, origin, prune=False)

    def sift(self, batch: Batch, origin: str, parent: Candidate, parent_loss: float) -> None:
        """Screens the batch, and confirms the best of it that the island would have room for."""
        scorer, options = self.scorer, self.scorer.options
        if self.is_noisy:
            (batch, losses, costs), parent_loss = self._on_all_rows(batch, parent, parent_loss), parent.fit.loss
        else:
            losses, costs = scorer.screen(batch, scorer.objective.screen_rows, 35, parent_loss, only_new=True)
        if not scorer.prior.known.template:
            self._admit_shortest(batch, losses, costs, origin)
        costs += parent.structural_cost - structural_cost_of(parent.formula.tokens, scorer.prior.variable_cost)
        is_idle = (np.abs(losses - parent_loss) < options.idle_change / (1 + 3 * self.is_noisy)) & (
            costs > parent.structural_cost + 1
        )
        misfits = parent.misfit + scorer.objective.rows * (losses - parent_loss)
        hopeful = np.flatnonzero(np.isfinite(losses) & ~is_idle & self.island.has_room(costs, misfits))
        units = None if scorer.objective.has_many_rows else scorer.prior.known.units
        if units:
            hopeful = np.unique(
                [hopeful[np.argsort(worth * losses[hopeful] + costs[hopeful])[:8]] for worth in _WORTH_OF_FIT]
            )
            scorer.run.spend(1e-4 * len(hopeful))
        steering = costs[hopeful] + ([units.judge(Model.of(batch.formula(i)))[0] for i in hopeful] if units else 0.0)
        chosen: list[int] = []
        for turn in range(options.confirmed_of_a_batch):
            merits = _WORTH_OF_FIT[turn % len(_WORTH_OF_FIT)] * losses[hopeful] + steering
            chosen = distinct_by_loss(losses, [*chosen, *hopeful[np.argsort(merits)[:20]]], 3)[: turn + 1]
        for turn, i in enumerate(chosen):
            if not scorer.run.is_late() and self.island.has_room(costs[[i]], misfits[[i]])[0]:
                self.admit(batch.formula(i), origin, turn < 2 and losses[i] < parent_loss - options.gain_worth_pruning)
