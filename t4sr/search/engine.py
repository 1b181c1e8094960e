"""The search loop: run the move that is furthest behind its share, and know when to stop."""

import math
from collections.abc import Callable
from itertools import product

import numpy as np

from t4sr.expression.evaluate import BLOCK
from t4sr.expression.formula import Formula, apply
from t4sr.expression.operators import MUL
from t4sr.inference.objective import CONFIRM_ROWS, Objective
from t4sr.inference.starts import best_fit
from t4sr.model.model import Model
from t4sr.noise.residuals import MOST_OUTLIERS, looks_like_noise, neighbour_correlation
from t4sr.prior.cost import GUESS_COST, cost_of_named
from t4sr.prior.prior import Prior
from t4sr.runtime.arrays import FloatArray
from t4sr.search.context import Context, Proposer
from t4sr.search.division.parts import divided
from t4sr.search.like_terms.growing import LikeTerms
from t4sr.search.named import fit_named
from t4sr.search.population import Population
from t4sr.search.reduction import reduction_of
from t4sr.search.relevance import with_what_is_left
from t4sr.search.schedule import SCHEDULE
from t4sr.search.scorer import Candidate, Scorer
from t4sr.search.templated import population_for
from t4sr.search.tidy import polished


def guess_key(text: str) -> str:
    return f"guess {text}"


def is_guess(key: str) -> bool:
    return key.startswith(guess_key(""))


class Search:
    def __init__(self, scorer: Scorer, proposer: Proposer, relevance: FloatArray, fits_sums: bool = False) -> None:
        """Sums of like terms take long, so a search of a smaller table or on a further core leaves them out."""
        self.sums = LikeTerms(scorer) if fits_sums else None
        self.scorer, self.run, self.options = scorer, scorer.run, scorer.options
        self.proposer, self.relevance, self.population = proposer, relevance, population_for(scorer)
        self.relevance_to_y = relevance
        self.schedule = {
            name: entry
            for name, entry in SCHEDULE.items()
            if entry.applies(scorer.prior) and (proposer.max_inputs or not entry.needs_network)
        }
        self.spent, self.turns = dict.fromkeys(self.schedule, 0.0), dict.fromkeys(self.schedule, 0)
        self.progress_at = self.started_afresh_at = 0.0  # by the work done
        self.reviewed: Candidate | None = None
        self.named_for: set[tuple[object, ...]] = set()

    @property
    def leader(self) -> Candidate:
        return self.population.leader

    def note_progress(self, earlier_score: float) -> None:
        if self.leader.score < earlier_score - self.options.progress:
            self.progress_at = self.run.work

    def fit_guesses(self, guesses: dict[str, Model]) -> None:
        """Those that cannot be fitted are passed over."""
        scorer = self.scorer
        for text, guess in guesses.items():
            model, cost = (
                best_fit(guess, scorer.objective, self.run.rng),
                cost_of_named(guess, GUESS_COST + math.log(len(guesses))),
            )
            if fitted := model and scorer.assess_model(model, guess_key(text), cost):
                self.population.keep_guess(fitted)

    def _review_family(self) -> None:
        """Changes to the noise that the leader's residuals favour."""
        if self.leader is self.reviewed:
            return
        objective = self.scorer.objective
        self.run.spend(3e-3)
        if (noise := objective.likeliest(self.leader.fit.model)) != objective.noise:
            self.population.rescore(objective.using(noise), self.population.pool.best(3))
        self.reviewed = self.leader

    def _review_noise(self) -> None:
        """Whether screening needs more rows, and which columns what is left over goes with."""
        objective, columns, residuals = self.scorer.objective, self.scorer.prior.columns, self.leader.fit.residuals
        inputs = objective.confirmed.inputs
        if objective.rows > BLOCK and not objective.is_nearly_exact(self.leader.fit):
            axes = inputs[:CONFIRM_ROWS, self.leader.formula.columns or columns]
            is_rough = neighbour_correlation(residuals[:CONFIRM_ROWS], axes) < self.options.noisy_correlation
            self.population.is_noisy = is_rough
            self.run.spend(4e-3)
        self.relevance = with_what_is_left(self.relevance_to_y, inputs[:, columns], residuals)
        if self.population.is_noisy and self.run.work > self.options.work_before_more_rows:
            self.population.widen(CONFIRM_ROWS)

    def _fit_named(self) -> None:
        """Tries the catalogue on all columns and on the leader's, if it has not yet under this kind of noise."""
        prior, best = self.scorer.prior, self.leader.score
        counted = [prior.origins.twins.get(column, column) for column in prior.columns]
        look = (self.scorer.objective.noise.name, self.run.work > self.options.second_look_at_names)
        for columns in (counted, prior.columns, self.leader.formula.columns):
            if (tuple(columns), *look) in self.named_for:
                continue
            self.named_for.add((tuple(columns), *look))
            for candidate in fit_named(self.scorer, columns):
                if candidate:
                    self.population.keep_named(candidate)
                if self.leader.exact or self.run.is_out_of_time():
                    break
        if self.sums and not self.leader.exact:
            for candidate in self.sums.beside(self.leader):
                self.population.widen()
                if own := self.scorer.reassess(candidate, steps=10):
                    self.population.keep_named(own)
        self.note_progress(best)

    def _review(self) -> None:
        """Comes after the opening, which finds most exact laws, so that it costs those nothing."""
        self._review_family()
        self._review_noise()
        is_smooth = self.scorer.objective.has_many_rows and not self.population.is_noisy  # the law may yet be exact
        if not is_smooth or self.run.work > self.options.work_before_names or self._names_are_overdue():
            self._fit_named()

    def _names_are_overdue(self) -> bool:
        catalogue = self.scorer.prior.catalogue
        return (
            bool(catalogue.has_bundled or catalogue.own)
            and not self.named_for
            and self.run.share_used() > self.options.share_before_names
        )

    def _is_overdue(self) -> bool:
        """For a review, under a short budget."""
        if self.reviewed:
            return self._names_are_overdue()
        return self.run.share_used() > self.options.share_before_review[self.scorer.objective.has_many_rows]

    def _leaves_only_noise(self, candidate: Candidate) -> bool:
        objective, fit = self.scorer.objective, candidate.fit
        if objective.is_nearly_exact(fit):  # the other rows are outliers only if they are far out
            inexact = np.abs(fit.residuals[~objective.rounding_only(fit)])
            return len(inexact) < MOST_OUTLIERS * objective.rows and bool((inexact > 1e-4).all())
        axes = np.vstack([objective.confirm_rows.columns[self.scorer.prior.columns], objective.values(fit.formula)])
        return looks_like_noise(
            fit.residuals, axes[:, : objective.rows], len(fit.precision), objective.noise.outlier_share
        )

    def _is_settled(self) -> bool:
        """Whether the leader leaves only noise, and has long had no challenger."""
        is_unchallenged = self.run.work - self.progress_at >= max(self.options.patience, 1.5 * self.progress_at)
        return is_unchallenged and self._leaves_only_noise(self.leader)

    def _patience_when_exact(self) -> float:
        """How much longer to look for a shorter exact formula.

        One with a barely determined constant may be a series that reaches rounding before its closed form is found.
        """
        is_faint = bool((self.leader.fit.relative_errors > 1e4 * self.scorer.objective.floor).any())
        excess = self.leader.cost - self.options.cost_of_a_plain_law
        return min(max(1.0 * is_faint + 0.1 * excess, 0.06 * is_faint), 2 * self.options.patience)

    def _next_move(self) -> tuple[str, Candidate, bool]:
        """With its parent, and whether that may be varied."""
        leader, options = self.leader, self.options

        def progress(name: str) -> float:
            entry = self.schedule[name]
            return (self.spent[name] + options.head_start) / entry.share * (self.turns[name] >= entry.opening_turns)

        name = min(self.schedule, key=progress)
        limit = 2 * progress(name) + options.lead_when_following if progress(name) else 0.0  # the opening comes first
        followed = [self.population.island.elbow()]
        if leader.structural_cost < options.heaviest_followed and self.scorer.prior.permits(leader.formula):
            followed.append(leader)
        for parent, (follower, entry) in product(followed, self.schedule.items()):
            if parent.fit.scale < entry.follows and follower not in parent.visits and progress(follower) < limit:
                parent.visits[follower] = 1
                return follower, parent, False
        parent = self.population.island.choose(name, self.schedule[name].worth_of_fit, self.run.rng)
        return name, parent, self.turns[name] > 0

    def make_move(self, name: str, parent: Candidate, may_vary: bool) -> None:
        run = self.run
        before, best, visit = run.work, self.leader.score, parent.visits.get(name, 1) - 1
        if self.population.is_noisy:
            self.scorer.objective.draw_screen_rows(run.rng.permutation(self.scorer.objective.rows)[:BLOCK])
        site = self.population.site(parent, run.rng.random() < self.options.chance_to_vary[visit > 0] and may_vary)
        relevance = self.relevance if site.scorer is self.scorer else np.ones(len(site.scorer.prior.columns))
        context = Context(site.scorer, self.proposer, site.part, visit, self.turns[name], relevance)
        parent_loss = self.scorer.screening_loss(site.whole.formula)
        run.spend(1e-3)
        for batch in self.schedule[name].move(context) if self.schedule[name].applies(site.scorer.prior) else ():
            self.population.sift(site.embed(batch), name, site.whole, parent_loss)
            if (self.leader.exact and self.leader.score < best) or run.is_over():
                break
        if (
            self.leader.exact
            and self.leader.score < best
            and self._patience_when_exact() > 0
            and site.scorer is self.scorer
        ):
            self.population.keep(polished(self.scorer, self.leader, 1), name)  # later ones must beat its best spelling
        self.spent[name] += run.work - before
        self.turns[name] += 1
        self.note_progress(best)

    def _solve_reduced(self) -> None:
        """Searches the smaller table, if the closest formula so far shows that there is one."""
        scorer, rng, objective = self.scorer, self.run.rng, self.scorer.objective
        closest = min(self.population.pool.members, key=lambda member: member.fit.loss)
        if self.population.is_noisy or objective.rows <= BLOCK or closest.fit.scale > self.options.close_approximation:
            return
        held = scorer.prior.holding_steady(closest.formula)
        reduction = reduction_of(held, objective, min(0.1, rng.uniform(1, 4) * closest.fit.scale**0.4))
        is_smaller = reduction and 0 < len(reduction.arguments) < len(closest.formula.columns)
        if not (reduction and is_smaller and (own := reduction.objective(objective, rng))):
            return
        best, smaller = self.leader.score, self._searched(own, self.options.work_per_reduction, 0.5)
        for member in smaller.pool.best(1)[:8]:
            whole = apply(MUL, reduction.scale, member.formula.substituted(reduction.arguments))
            self.population.admit(whole, "reduction", prune=member is smaller.leader)
        self.note_progress(best)

    def _searched(self, table: Objective, work: float, share: float, known: Formula | None = None) -> Population:
        """A smaller table. It needs no search if the formula that is known is short and exact there."""
        prior = Prior(table, self.scorer.prior.allowed, self.scorer.prior.max_size, self.run.rng)
        with self.run.child(work, share) as run:
            smaller = Search(scorer := Scorer(table, prior, run), self.proposer, np.ones(len(prior.columns)))
            own = known and scorer.assess(scorer.normalised(known))
            if own and own.exact and own.cost < self.options.cost_of_a_plain_law:
                smaller.population.keep(own, "part")
            else:
                smaller.explore()
        return smaller.population

    def _divide(self) -> bool:
        """Solves the parts of a close formula apart, and says whether it found any."""
        scorer, island, options, best = self.scorer, self.population.island, self.options, self.leader.score
        closest = min(island.members, key=lambda member: member.score)
        if (
            len(scorer.prior.columns) < 2
            or not scorer.objective.has_many_rows
            or closest.fit.scale > options.close_enough_to_divide
        ):
            return False
        if self._leaves_only_noise(self.leader):
            return False

        def solve(table: Objective, known: Formula) -> list[Formula]:
            return [own.formula for own in self._searched(table, options.work_per_part, 0.7, known).pool.best(1)[:4]]

        parents = dict.fromkeys([closest, island.choose("divide", (2.0, 15.0), self.run.rng)])
        joined = divided(scorer, [scorer.prior.origins.expanded(own.formula) for own in parents], solve)
        for rank, whole in enumerate(joined):
            self.population.admit(whole, "division", prune=not rank)
        self.note_progress(best)
        return bool(joined)

    def explore(self, after_each_move: Callable[[], object] = bool) -> str:
        """Returns why it stopped."""
        run, population, next_review = self.run, self.population, self.options.first_review
        template, next_reduction = self.scorer.prior.known.template, self.options.first_reduction
        next_division = self.options.first_division
        while self.scorer.prior.columns and (not template or template.arguments):
            if self.leader.exact:
                if run.work - self.progress_at >= self._patience_when_exact() or run.is_over():
                    return "exact"
            elif run.is_over():
                return "limit"
            elif run.work > next_review or self._is_overdue():
                self._review()
                next_review = 1.25 * run.work + 0.1
                if not self.leader.exact and self._is_settled() and (not population.widen() or self._is_settled()):
                    return "settled"
            if run.work > next_division and not self.leader.exact and not template:
                before = run.work
                is_divided = self._divide()
                self.started_afresh_at += run.work - before
                next_reduction += run.work - before
                next_division = run.work + max(
                    self.options.work_between_divisions, 0.0 if is_divided else 8 * (run.work - before)
                )
                continue
            if run.work > next_reduction and not self.leader.exact and not template:
                before = run.work
                self._solve_reduced()
                self.started_afresh_at += run.work - before
                pause = self.options.work_per_start if run.work > before else self.options.work_between_reductions
                next_reduction = run.work + pause
                continue
            is_newly_exact = self.leader.exact and run.work - self.progress_at < self.options.work_per_start / 2
            if is_newly_exact or run.share_used() > self.options.share_for_fresh_starts:
                population.island = population.pool
            elif run.work - self.started_afresh_at > self.options.work_per_start:
                population.start_afresh()
                self.started_afresh_at = run.work
            self.make_move(*self._next_move())
            after_each_move()
            run.report()
        return "exact" if self.leader.exact else "settled"
