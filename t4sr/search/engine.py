"""The search loop: run the move that is furthest behind its share, keep the best that it makes, know when to stop."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from t4sr.arrays import FloatArray
from t4sr.expression.algebra import skeleton
from t4sr.expression.formula import Formula, constant
from t4sr.search.batch import Batch, bulk_of
from t4sr.search.context import Context, Proposer
from t4sr.search.pool import Pool
from t4sr.search.problem import Candidate, Problem
from t4sr.search.residuals import looks_like_noise
from t4sr.search.schedule import SCHEDULE
from t4sr.search.tidy import pruned, relative_errors
from t4sr.search.variation import varied

_MOST_CONFIRMING_ROWS = 2048
_CONFIRMED_OF_A_BATCH = 6
_WORK_PER_START = 1.5
_SHARE_FOR_FRESH_STARTS = 0.75  # the rest of the budget goes to the best of all starts
_PATIENCE = 2.0  # the least work without progress after which a formula that leaves only noise is accepted


@dataclass
class Budget:
    deadline: float = math.inf  # by time.perf_counter
    work: float = math.inf
    started: float = field(default_factory=time.perf_counter)
    cancelled: threading.Event = field(default_factory=threading.Event)

    def share_used(self, problem: Problem) -> float:
        return max(problem.work / self.work, (time.perf_counter() - self.started) / (self.deadline - self.started))

    def allows(self, problem: Problem) -> bool:
        return problem.work < self.work and time.perf_counter() < self.deadline and not self.cancelled.is_set()


class Search:
    def __init__(self, problem: Problem, proposer: Proposer, rng: np.random.Generator, relevance: FloatArray) -> None:
        self.problem, self.proposer, self.rng, self.relevance = problem, proposer, rng, relevance
        self.seen = np.zeros(2**21, np.int64)
        self.spent, self.turns = dict.fromkeys(SCHEDULE, 0.0), dict.fromkeys(SCHEDULE, 0)
        self.progress_at = 0.0  # the work done when the leader last changed much
        self.island_since = 0.0
        self.noise_checked_for: Candidate | None = None
        self.restart([])

    def restart(self, members: Sequence[Candidate]) -> None:
        """Scores these formulas anew, after the problem's noise model or rows have changed."""
        problem = self.problem
        self.pool = self.island = Pool()
        level = float(np.sort(problem.many.y)[len(problem.many.y) // 2])
        flat = problem.assess(problem.normalised(constant(level)))
        assert flat is not None
        self.leader = self.flat = flat
        self.pool.add(flat)
        for member in members:
            if again := problem.assess(problem.terms(member), steps=20):
                again.visits = member.visits
                self.keep(again, member.origin)

    def keep(self, candidate: Candidate, origin: str) -> bool:
        candidate.origin = origin
        if not self.problem.permits(candidate.formula) or not self.island.add(candidate):
            return False
        if self.island is not self.pool:
            self.pool.add(candidate)
        if candidate.defined and candidate.score < self.leader.score:
            self.leader = candidate
        return True

    def adopt(self, foreign: Candidate) -> Candidate | None:
        """Takes another thread's formula into the pool. A fresh start goes on without it."""
        island, self.island, best = self.island, self.pool, self.leader.score
        if own := self.problem.assess(self.problem.terms(foreign), steps=20):
            self.keep(own, foreign.origin)
        if self.leader.score < best - 2:
            self.progress_at = self.problem.work
        self.island = island
        return own

    def start_afresh(self) -> None:
        """Works on an empty pool for a while: the relatives of one good approximation soon crowd out all others."""
        self.island, self.island_since = Pool(), self.problem.work
        self.seen[:] = 0
        self.flat.visits.clear()
        self.island.add(self.flat)

    def admit(self, formula: Formula, origin: str, prune: bool) -> None:
        """Confirms a formula on many rows."""
        terms = self.problem.normalised(formula)
        if terms is None or self.island.attempts[skeleton(terms)] >= 3:
            return
        self.island.attempts[skeleton(terms)] += 1
        candidate = self.problem.assess(terms)
        if candidate and (self.keep(candidate, origin) and prune or candidate.exact):
            self.keep(pruned(self.problem, candidate), origin)

    def _sift(self, batch: Batch, origin: str, parent: Candidate, bar: float) -> None:
        """Fits the batch on few rows, where the parent's loss is `bar`, and confirms the best that have room."""
        losses, bulks = self.problem.screen(batch, self.problem.few, self.seen, bar=bar)
        bulks += parent.bulk - bulk_of(parent.formula.tokens, self.problem.variable_cost)
        is_idle = (losses > bar - 0.01) & (losses < bar + 0.01) & (bulks > parent.bulk + 1)
        misfits = parent.misfit + self.problem.many.rows * (losses - bar)
        hopeful = np.flatnonzero(np.isfinite(losses) & ~is_idle & self.island.has_room(bulks, misfits))
        chosen: dict[float, int] = {}
        for turn in range(_CONFIRMED_OF_A_BATCH):  # by turns, the gain in fit counts for much and for little
            merits = (200, 8, 3, 20)[turn % 4] * losses[hopeful] + bulks[hopeful]
            for i in hopeful[np.argsort(merits)[:20]]:
                if chosen.setdefault(round(losses[i], 3), i) == i and len(chosen) > turn:
                    break
        for turn, i in enumerate(chosen.values()):
            at = slice(i, i + 1)
            if not self.problem.is_late() and self.island.has_room(bulks[at], misfits[at])[0]:
                self.admit(batch.formula(i), origin, prune=turn < 2 and losses[i] < bar - 0.3)

    def review_noise(self) -> None:
        """Changes to the noise model that the leader's residuals favour."""
        if self.leader.exact or self.leader is self.noise_checked_for:
            return
        if (noise := self.problem.likeliest_noise(self.leader.formula)) != self.problem.noise:
            members = self.pool.best(3)
            self.problem.use(noise, self.problem.many.rows)
            self.restart(members)
        self.noise_checked_for = self.leader

    def widen(self) -> bool:
        """Confirms on more rows from now on, if the table has more: faint terms show only there."""
        if self.problem.many.rows >= min(_MOST_CONFIRMING_ROWS, len(self.problem.y)):
            return False
        members = self.pool.best(2)
        self.problem.use(self.problem.noise, _MOST_CONFIRMING_ROWS)
        self.restart(members)
        return True

    def _is_settled(self) -> bool:
        """Whether the leader leaves only noise, and has long had no challenger."""
        problem, fit = self.problem, self.leader.fit
        if problem.work - self.progress_at < max(_PATIENCE, 1.5 * self.progress_at):
            return False
        if fit.scale < 1e3 * problem.floor:  # exact but for some rows, which are outliers only if far out
            inexact = np.abs(fit.residuals[~problem.rounding_only(fit)])
            return len(inexact) < 0.1 * problem.many.rows and bool((inexact > 1e-4).all())
        axes = np.vstack([problem.many.columns[problem.useful], problem.values(fit.formula)])[:, : problem.many.rows]
        return looks_like_noise(fit.residuals, axes, len(fit.precision))

    def _doubt_of_exact(self) -> float:
        """How much longer to look for a shorter exact formula.

        One with a barely determined constant may be a series that reaches rounding before its closed form is found.
        """
        is_faint = bool((relative_errors(self.leader.fit.precision) > 1e4 * self.problem.floor).any())
        return min(1.0 * is_faint + 0.07 * (self.leader.cost - 32), _PATIENCE)

    def _make_move(self, budget: Budget) -> None:
        problem = self.problem
        name = min(SCHEDULE, key=lambda name: self.spent[name] / SCHEDULE[name].share)
        parent, before, best = self.island.choose(name, self.rng), problem.work, self.leader.score
        visit = parent.visits[name] - 1
        if self.rng.random() < (0.6 if visit else 0.2) and self.turns[name]:
            parent = varied(problem, parent, self.rng)
        context = Context(problem, self.proposer, self.rng, parent, visit, self.turns[name], self.relevance)
        bar = problem.loss_on_few(parent.formula)
        problem.work += 1e-3
        for batch in SCHEDULE[name].move(context):
            self._sift(batch, name, parent, bar)
            if (self.leader.exact and self.leader.score < best) or not budget.allows(problem):
                break
        self.spent[name] += problem.work - before
        self.turns[name] += 1
        if self.leader.score < best - 2:
            self.progress_at = problem.work

    def run(self, budget: Budget, report: Callable[[Candidate], None]) -> str:
        """Returns why it stopped."""
        problem, next_review = self.problem, 0.15
        while problem.useful:
            if self.leader.exact:
                if problem.work - self.progress_at >= self._doubt_of_exact() or not budget.allows(problem):
                    return "exact"
            elif not budget.allows(problem):
                return "limit"
            elif problem.work > next_review:
                self.review_noise()
                next_review = 1.25 * problem.work + 0.1
                if self._is_settled() and (not self.widen() or self._is_settled()):
                    return "settled"
            if self.leader.exact or budget.share_used(problem) > _SHARE_FOR_FRESH_STARTS:
                self.island = self.pool
            elif problem.work - self.island_since > _WORK_PER_START:
                self.start_afresh()
            self._make_move(budget)
            report(self.leader)
        return "exact" if self.leader.exact else "settled"
