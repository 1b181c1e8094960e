"""The search for several runs, round by round."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.inference.fit import relative_errors
from t4sr.inference.objective import Objective
from t4sr.inference.rows import LEAST_SCALE
from t4sr.model.model import Model
from t4sr.noise.residuals import looks_like_noise
from t4sr.runtime.run import Run
from t4sr.search.context import Proposer
from t4sr.search.engine import Search, is_guess
from t4sr.search.groups.forms import Form, Forms
from t4sr.search.groups.surrogates import aligned, has_input_by_group, surrogate
from t4sr.search.like_terms.growing import LikeTerms
from t4sr.search.named import is_proper, recognised
from t4sr.search.parallel import explore_on_cores
from t4sr.search.relevance import relevance
from t4sr.search.scorer import Candidate, Scorer
from t4sr.search.tidy import in_any_units, is_same, polished, spellings

_TURNS_WITH_NAMES = (0, 1, 3)  # the catalogue takes a third of a round
_TURNS_WITH_GUESSES = (0, 1, 2)
_SEEDS, _GROUPS_FOR_SUMS, _SUMS_CONFIRMED = 5, 12, 3
_WORK_TO_SET_UP = 0.01
_IDLE = 0.4  # the relative error of a constant that may be 0
_SPELLING_MARGIN = 4.0  # in nats for each group: about what one more varying constant costs


class Rounds:
    """`scorer` is that of the pooled rows."""

    def __init__(self, scorer: Scorer, proposer: Proposer, guesses: dict[str, Model]) -> None:
        self.scorer, self.run, self.options = scorer, scorer.run, scorer.options
        self.proposer, self.guesses, self.respelt = proposer, guesses, set[str]()
        data, (groups, rows) = scorer.objective.data, self.options.screened
        groups = max(groups, rows // 4 * len(data.labels) // len(data.y))  # more of them, if they are tiny
        self.forms = Forms(scorer, data.of_some_groups(groups, rows, self.run.rng), scorer.objective.noise)

    def take_up(self, model: Model) -> None:
        if (own := self.scorer.assess(self.scorer.normalised(model.formula), steps=0)) and own.defined:
            self.forms.confirm(own.fit.model, own.key)

    def _search_on(self, table: Dataset, turn: int, run: Run) -> Search:
        whole, rng = self.scorer.prior, self.run.rng
        objective = Objective(table, rng)
        objective = objective.using(self.forms.rows.noise.in_place_of(objective.noise)) if turn else objective
        prior = whole.for_table(objective, rng, turn in _TURNS_WITH_NAMES)
        scorer = Scorer(objective, prior, run, self.options)
        search = Search(scorer, self.proposer, relevance(objective, prior.columns, rng))
        search.fit_guesses(self.guesses if turn in _TURNS_WITH_GUESSES else {})
        for form in [form for form in self.forms.best_of_each() if not form.model.terms][:_SEEDS]:
            search.population.admit(form.model.formula, "groups", prune=True)
        return search

    def _candidates(self, search: Search) -> Iterator[Candidate]:
        """The likeliest first, in case time runs out."""
        scorer, population, options = search.scorer, search.population, self.options
        scorer.prior.catalogue = self.scorer.prior.catalogue
        population.settle()
        exact = [member for member in population.pool.members if member.exact and member.fit.model.names]
        named = sorted(filter(is_proper, [*exact, *population.named.values()]), key=lambda one: one.score)
        members = [member for member in population.pool.members if member.defined and not member.fit.model.names]
        members.sort(key=lambda member: member.score)
        yield from [*population.guesses, *named[:2]]
        for rank, member in enumerate(members[:2]):
            tidy = polished(scorer, member, 1)
            yield tidy if tidy.exact else in_any_units(scorer, tidy)
            if not rank and (known := recognised(scorer, tidy)):
                yield from [replace(known, key=f"{known.key} held")] if known.exact else []
                model = known.fit.model._replace(bounds=scorer.prior.catalogue.bounds_of(known.fit.model))
                yield replace(known, fit=known.fit._replace(model=model))  # an exact one has simple numbers held
            if tidy.exact:  # a number that is simple in one group may not be so in the next
                yield from filter(None, [scorer.assess(scorer.normalised(tidy.formula))])
        yield from [one for one in named if not self.forms.attempts[one.key]][: options.named_of_a_round]
        yield from named[2 : options.named_of_a_round]  # again: a start from all groups may do better than one from one
        lighter = [member for member in population.pool.best(1) if member in members]
        lighter = sorted(lighter, key=lambda member: member.score)
        for member in [*members[2 : options.searched_of_a_round], *lighter[: options.searched_of_a_round]]:
            yield in_any_units(scorer, member)

    def _confirm_spellings(self, scorer: Scorer, candidate: Candidate, varying: int) -> None:
        """Vmax*x/(Km + x) needs one varying constant where 1/(a/x + b) needs two."""
        title, count = candidate.fit.model.title, len(candidate.fit.precision)
        if not (plain := scorer.assess(scorer.normalised(candidate.formula))):
            return
        for spelling in spellings(scorer, plain, 3):
            key, model = f"{title or ''}{spelling.key}", spelling.fit.model._replace(title=title)
            is_new = spelling.key != candidate.key and not self.forms.attempts[key]
            if is_new and is_same(spelling, candidate) and len(model.bounds) == count and not self.run.is_late():
                self.respelt.add(key)
                self.forms.most_varying[key] = varying - 1
                self.forms.confirm(model, key)

    def _confirm_without_idle_terms(self, scorer: Scorer, form: Form) -> None:
        """All the groups together may show that a term which helped on one table is nothing."""
        model = form.model.free_part()
        for j in np.flatnonzero(~form.fit.varies & (relative_errors(form.fit.precision) > _IDLE)).tolist():
            terms = scorer.normalised(model.holding(j, 0.0).free_part().formula, loosen=False)
            if (shorter := scorer.assess(terms, steps=0)) and shorter.defined and not self.forms.attempts[shorter.key]:
                self.forms.confirm(shorter.fit.model, shorter.key)
                if known := self._recognised(shorter):
                    self.forms.confirm(known.fit.model, known.key)

    def _recognised(self, candidate: Candidate) -> Candidate | None:
        """On the leader's aligned rows, which the values of a typical group suit."""
        leader = self.forms.leader
        objective = Objective(aligned(leader.rows, leader.fit), self.run.rng).using(leader.rows.noise)
        return recognised(replace(self.scorer, objective=objective), candidate)

    def _confirm(self, search: Search) -> None:
        forms, confirmed = self.forms, dict[str, Candidate]()
        for candidate in self._candidates(search):
            if self.run.is_late() and len(confirmed) > 2 and not is_guess(candidate.key):
                break
            if candidate.key not in confirmed:
                forms.confirm(candidate.fit.model, candidate.key)
                confirmed[candidate.key] = candidate
        if not (self.run.is_late() or forms.leader.model.terms):
            self._confirm_without_idle_terms(search.scorer, forms.leader)
        limit = forms.leader.score + _SPELLING_MARGIN * len(forms.rows.counts)
        hopeful = [form for form in forms.best_of_each() if form.key in confirmed and form.score < limit]
        for form in hopeful[: self.options.respelt_of_a_round]:
            is_plain = self.scorer.prior.permits(form.model.formula) and form.key not in self.respelt
            if form.fit.varies.sum() > 1 and is_plain and not self.run.is_late():
                self.respelt.add(form.key)
                self._confirm_spellings(search.scorer, confirmed[form.key], form.fit.varies.sum())
        if not self.run.is_late():
            forms.review_noise()

    def _confirm_sums(self, leader: Candidate) -> None:
        """Those of like terms that the group with the most signal shows, on all of its rows."""
        data, rng = self.scorer.objective.data, self.run.rng
        assert data.groups is not None
        places = np.argsort(-np.bincount(data.groups), kind="stable")[:_GROUPS_FOR_SUMS]
        one = max((data.rows(data.groups == place) for place in places), key=lambda own: np.std(own.y) * len(own.y))
        objective = Objective(replace(one, groups=None, labels=[]), rng)
        scorer = Scorer(objective, self.scorer.prior.for_table(objective, rng, True), self.run, self.options)
        for candidate in LikeTerms(scorer).beside(leader)[:_SUMS_CONFIRMED]:
            if not self.run.is_over():
                self.forms.confirm(candidate.fit.model, candidate.key, self.forms.plain[-1])  # as it was found

    def _leaves_only_noise(self) -> bool:
        fit, data = self.forms.leader.fit, self.forms.leader.rows.data
        axes = np.vstack([data.inputs.T[self.scorer.prior.columns], fit.point.mean])
        return looks_like_noise(fit.point.residuals, axes, len(fit.varies))

    def explore(self) -> str:
        """Returns why it stopped."""
        run, turn, progress_at = self.run, 0, 0.0
        while not turn or not run.is_over():
            before = self.forms.leader
            with run.child(self.options.work_per_round * (1 + 0.1 * turn), 0.6 if turn else 0.35) as part:
                search = self._search_on(surrogate(turn, before.rows, before.fit), turn, part)
                explore_on_cores(search)
                if not turn:
                    self._confirm_sums(search.leader)
                self._confirm(search)
            run.spend(_WORK_TO_SET_UP)
            run.report()
            leader, turn = self.forms.leader, turn + 1
            if leader.key != before.key and leader.score < before.score - self.options.progress:
                progress_at = run.work
            is_exact = np.sqrt(np.mean(leader.fit.point.residuals**2)) < 0.1 * LEAST_SCALE
            if is_exact and (turn > 2 or not has_input_by_group(leader.rows)):
                return "settled"
            is_patient = turn > 4 and run.work - progress_at > max(self.options.patience, 1.5 * progress_at)
            if is_patient and self._leaves_only_noise():
                return "settled"
        return "limit"
