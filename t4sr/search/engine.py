"""The search loop: run the move that is furthest behind its share, keep the best of what it makes, know when to stop."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from t4sr.expression.algebra import skeleton
from t4sr.expression.formula import Formula, constant
from t4sr.search.batch import Batch
from t4sr.search.context import Context, Proposer
from t4sr.search.fit import fit_constants
from t4sr.search.noise import Noise, handicap, noise_models
from t4sr.search.pool import Pool
from t4sr.search.problem import Candidate, Problem
from t4sr.search.relevance import relevance
from t4sr.search.residuals import looks_like_noise
from t4sr.search.schedule import SCHEDULE
from t4sr.search.tidy import pruned

_WIDE = 8  # with more columns than this, moves are offered the relevant ones
_PATIENCE = 2.0  # the least work without progress after which a formula that leaves only noise is accepted


@dataclass
class Budget:
    deadline: float = math.inf  # by time.perf_counter
    work: float = math.inf

    def allows(self, problem: Problem) -> bool:
        return problem.work < self.work and time.perf_counter() < self.deadline


class Search:
    def __init__(self, problem: Problem, proposer: Proposer, rng: np.random.Generator) -> None:
        self.problem, self.proposer, self.rng = problem, proposer, rng
        self.seen = np.zeros(2**21, np.int64)
        self.spent, self.turns = dict.fromkeys(SCHEDULE, 0.0), dict.fromkeys(SCHEDULE, 0)
        self.progress_at = 0.0  # the work done when the leader last changed much
        self.noise_checked_for: Candidate | None = None
        self.relevance = np.ones(len(problem.useful))
        if len(problem.useful) > _WIDE:
            rows = problem.order[:1500]
            self.relevance = relevance(problem.inputs[rows][:, problem.useful], problem.y[rows], rng.integers(2**31))
        self.restart([])

    def restart(self, members: Sequence[Candidate]) -> None:
        """Scores these formulas anew, after the problem's noise model or rows have changed."""
        problem = self.problem
        self.pool = Pool(problem.many.rows, problem.many.rows * math.log(problem.floor))
        level = float(np.sort(problem.many.y)[len(problem.many.y) // 2])
        flat = problem.assess(problem.normalised(constant(level)))
        assert flat is not None
        self.leader = flat
        self.pool.add(flat)
        for member in members:
            if again := problem.assess(member.terms, steps=20):
                again.visits = member.visits
                self.keep(again, member.origin)

    def keep(self, candidate: Candidate, origin: str) -> bool:
        candidate.origin = origin
        if not self.problem.permits(candidate.formula) or not self.pool.add(candidate):
            return False
        if candidate.defined and candidate.score < self.leader.score:
            self.leader = candidate
        return True

    def admit(self, formula: Formula, origin: str, bar: float = math.inf) -> None:
        """Confirms a formula on many rows. One that scores under `bar` is pruned as well."""
        terms = self.problem.normalised(formula)
        if terms is None or self.pool.attempts[skeleton(terms)] >= 3:
            return
        self.pool.attempts[skeleton(terms)] += 1
        candidate = self.problem.assess(terms)
        if candidate and (self.keep(candidate, origin) or candidate.exact) and candidate.score < bar:
            self.keep(pruned(self.problem, candidate), origin)

    def _sift(self, batch: Batch, origin: str, parent: Candidate, bar: float) -> None:
        losses, costs = self.problem.screen(batch, self.problem.few, self.seen, bar=bar)
        chosen: dict[float, int] = {}
        for pretended_rows in (min(self.problem.many.rows, 100), 10):
            merit, wanted = pretended_rows * losses + costs, len(chosen) + 4
            for i in np.argsort(merit)[:40]:
                if len(chosen) < wanted and np.isfinite(merit[i]) and abs(losses[i] - bar) > 1e-3:
                    chosen.setdefault(round(losses[i], 3), i)
        for rank, i in enumerate(chosen.values()):
            if not (self.leader.exact and rank > 3):
                self.admit(batch.formula(i), origin, parent.score if rank < 2 else self.leader.score + 1e-9)

    def _likeliest_noise(self) -> Noise:
        problem, rows = self.problem, self.problem.order[: self.problem.many.rows]

        def score(noise: Noise) -> float:
            sample = problem.sample(rows, noise)
            stretch = 1 / sample.unit if noise.additive else noise.size_at(sample.y)
            loss = fit_constants(self.leader.formula, sample).loss + np.log(stretch[: len(rows)]).mean()
            return len(rows) * loss + handicap(noise, len(rows)) - 2.0 * (noise == problem.noise)

        problem.work += 3e-3
        return min(noise_models(problem.y[rows]), key=score)

    def review_noise(self) -> None:
        """Changes to the noise model that the leader's residuals favour."""
        if self.problem.weighted or self.leader.exact or self.leader is self.noise_checked_for:
            return
        if (noise := self._likeliest_noise()) != self.problem.noise:
            members = self.pool.best(10)
            self.problem.use(noise, self.problem.many.rows)
            self.restart(members)
        self.noise_checked_for = self.leader

    def _is_settled(self) -> bool:
        """Whether the leader leaves only noise, and has long had no challenger."""
        problem, fit = self.problem, self.leader.fit
        if problem.work - self.progress_at < max(_PATIENCE, 1.5 * self.progress_at):
            return False
        if fit.scale < 1e3 * problem.floor and problem.rounding_only(fit).mean() > 0.9:
            return True
        axes = np.vstack([problem.many.columns[problem.useful], problem.values(fit.formula)])[:, : problem.many.rows]
        return looks_like_noise(fit.residuals, axes, len(fit.precision))

    def _make_move(self, budget: Budget) -> None:
        problem = self.problem
        name = min(SCHEDULE, key=lambda name: self.spent[name] / SCHEDULE[name].share)
        parent, before, best = self.pool.choose(name, self.rng), problem.work, self.leader.score
        context = Context(
            problem, self.proposer, self.rng, parent, parent.visits[name] - 1, self.turns[name], self.relevance
        )
        bar = problem.loss_on_few(parent.formula)
        problem.work += 1e-3
        for batch in SCHEDULE[name].move(context):
            self._sift(batch, name, parent, bar)
            if self.leader.exact or not budget.allows(problem):
                break
        self.spent[name] += problem.work - before
        self.turns[name] += 1
        if self.leader.score < best - 2:
            self.progress_at = problem.work

    def run(self, budget: Budget, report: Callable[[Candidate], None]) -> str:
        """Returns why it stopped."""
        problem, next_review = self.problem, 0.15
        while problem.useful:
            if self.leader.exact:  # a long one may be a series or a detour, so a shorter one gets a moment to turn up
                if problem.work - self.progress_at >= 0.05 * (self.leader.cost - 28) or not budget.allows(problem):
                    return "exact"
            elif not budget.allows(problem):
                return "limit"
            elif problem.work > next_review:
                self.review_noise()
                next_review = 1.25 * problem.work + 0.1
                if self._is_settled():
                    return "settled"
            self._make_move(budget)
            report(self.leader)
        return "exact" if self.leader.exact else "settled"
