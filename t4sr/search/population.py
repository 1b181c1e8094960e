"""The formulas that one thread keeps, and how new ones get in."""

from collections.abc import Sequence

import numpy as np

from t4sr.expression.algebra import skeleton
from t4sr.expression.batch import Batch
from t4sr.expression.formula import Formula, constant
from t4sr.fitting.fit import distinct_by_loss
from t4sr.fitting.objective import Objective
from t4sr.prior.cost import structural_cost_of
from t4sr.search.pool import Pool
from t4sr.search.scorer import Candidate, Scorer
from t4sr.search.tidy import pruned

_WORTH_OF_FIT = (200, 8, 3, 20)  # nats for a unit of loss: a batch's best are picked under each in turn


class Population:
    """`pool` has the best of all starts, and `island` those of the present one, which parents come from.

    Named models and the user's guesses are kept beside them, since they are weighed at the end however they rank.
    """

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self.named: dict[str, Candidate] = {}
        self.guesses: list[Candidate] = []
        self.rescore(scorer.objective, [])

    def rescore(self, objective: Objective, members: Sequence[Candidate]) -> None:
        """Goes on with only these formulas, under another objective."""
        scorer, y = self.scorer, objective.confirm_rows.y
        scorer.objective = objective
        self.pool = self.island = Pool(scorer.options)
        flat = scorer.assess(scorer.normalised(constant(float(np.sort(y)[len(y) // 2]))))
        assert flat is not None
        self.leader = self.flat = flat
        self.pool.add(flat)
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

    def keep_named(self, candidate: Candidate) -> None:
        if candidate.exact:
            self.keep(candidate, "catalogue")
        elif candidate.key not in self.named or candidate.score < self.named[candidate.key].score:
            self.named[candidate.key] = candidate
            self.keep(candidate, "catalogue")

    def keep_guess(self, guess: Candidate) -> None:
        self.guesses.append(guess)
        self.admit(guess.formula, "guess", prune=True)

    def widen(self) -> bool:
        """Confirms on more rows from now on, if the table has more: faint terms show only there."""
        objective, most = self.scorer.objective, self.scorer.options.most_confirm_rows
        if objective.rows >= min(most, len(objective.order)):
            return False
        self.rescore(objective.using(objective.likelihood, most), self.pool.best(2))
        return True

    def start_afresh(self) -> None:
        """Works on an empty pool for a while: the relatives of one good approximation soon crowd out all others."""
        self.island = Pool(self.scorer.options)
        self.scorer.worker.seen[:] = 0
        self.flat.visits.clear()
        self.island.add(self.flat)

    def keep(self, candidate: Candidate, origin: str) -> bool:
        if candidate.exact and candidate.fit.model.names:  # it competes as a plain formula, so that idle constants go
            self.admit(candidate.formula, origin, prune=True)
            return False
        candidate.origin = origin
        if not self.scorer.prior.permits(candidate.formula) or not self.island.add(candidate):
            return False
        if self.island is not self.pool:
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

    def admit(self, formula: Formula, origin: str, prune: bool) -> None:
        """Confirms a formula on many rows."""
        terms = self.scorer.normalised(formula)
        if terms is None or self.island.attempts[skeleton(terms)] >= self.scorer.options.attempts_at_a_form:
            return
        self.island.attempts[skeleton(terms)] += 1
        candidate = self.scorer.assess(terms)
        if candidate and (self.keep(candidate, origin) and prune or candidate.exact):
            self.keep(pruned(self.scorer, candidate), origin)

    def sift(self, batch: Batch, origin: str, parent: Candidate, parent_loss: float) -> None:
        """Screens the batch, and confirms the best of it that the island would have room for."""
        scorer, options = self.scorer, self.scorer.options
        losses, costs = scorer.screen(batch, scorer.objective.screen_rows, 35, parent_loss, only_new=True)
        costs += parent.structural_cost - structural_cost_of(parent.formula.tokens, scorer.prior.variable_cost)
        is_idle = (np.abs(losses - parent_loss) < options.idle_change) & (costs > parent.structural_cost + 1)
        misfits = parent.misfit + scorer.objective.rows * (losses - parent_loss)
        hopeful = np.flatnonzero(np.isfinite(losses) & ~is_idle & self.island.has_room(costs, misfits))
        chosen: list[int] = []
        for turn in range(options.confirmed_of_a_batch):
            merits = _WORTH_OF_FIT[turn % len(_WORTH_OF_FIT)] * losses[hopeful] + costs[hopeful]
            chosen = distinct_by_loss(losses, [*chosen, *hopeful[np.argsort(merits)[:20]]], 3)[: turn + 1]
        for turn, i in enumerate(chosen):
            if not scorer.worker.is_late() and self.island.has_room(costs[[i]], misfits[[i]])[0]:
                self.admit(batch.formula(i), origin, turn < 2 and losses[i] < parent_loss - options.gain_worth_pruning)
