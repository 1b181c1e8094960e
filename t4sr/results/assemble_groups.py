"""Makes laws and a result out of forms that were fitted to some of the groups."""

import math
from functools import cache

import numpy as np

from t4sr.fitting.dataset import Dataset
from t4sr.fitting.estimate import Estimate
from t4sr.fitting.group_estimate import estimate_groups
from t4sr.fitting.group_noise import far_rows, without
from t4sr.fitting.group_objective import GroupObjective
from t4sr.fitting.origins import Origins
from t4sr.fitting.varying import GroupFit, fit_groups, refitted
from t4sr.results.assemble import LEAST_SUPPORT, MOST_ALTERNATIVES, Assembler
from t4sr.results.law import Law
from t4sr.results.result import Result
from t4sr.search.groups.finish import GroupAnswer, total_score
from t4sr.search.groups.forms import Form
from t4sr.search.scorer import Scorer

_MOST_ROWS = 200_000
_EXACT = 100  # times the rounding of y


class GroupAssembler(Assembler):
    def __init__(self, data: Dataset, origins: Origins, rng: np.random.Generator) -> None:
        super().__init__(data, rng.permutation(len(data.y)))
        self.origins, self.rng = origins, rng
        self.whole = origins.extended_data(data).of_some_groups(len(data.labels), _MOST_ROWS, rng)
        self._objective = cache(lambda likelihood: without(self._far_in_whole, self.whole, likelihood))
        self._far_in_whole = np.zeros(len(self.whole.y), bool)

    def on_all_groups(self, fit: GroupFit, objective: GroupObjective) -> GroupFit | None:
        """`objective` is the one that it was fitted on."""
        whole = self._objective(objective.likelihood)
        if len(objective.counts) < len(whole.counts):
            return next(iter(fit_groups(fit.model, whole, self.rng, fit.varies)), None)
        again = fit if np.array_equal(objective.data.positions, whole.data.positions) else refitted(fit, whole)
        return again if again.misfit < math.inf else None

    def set_far_rows_aside(self, fit: GroupFit, objective: GroupObjective) -> GroupFit:
        """`fit` is on all groups."""
        self._far_in_whole = far_rows(fit, self.whole, objective.likelihood)
        self.far = np.isin(self.data.positions, self.whole.positions[self._far_in_whole])
        self._objective.cache_clear()
        return refitted(fit, self._objective(objective.likelihood)) if self.far.any() else fit

    def estimate(self, fit: GroupFit, objective: GroupObjective, steps: int) -> Estimate:
        """In the user's columns. `fit` is on all groups."""
        fitted = estimate_groups(fit, self._objective(objective.likelihood), steps)
        assert fitted.by_group
        model = self.origins.restored(fitted.model, self.judged.inputs[:256])
        values = fitted.by_group.values + (model.values - fitted.model.values)
        return fitted._replace(model=model, by_group=fitted.by_group._replace(values=values))

    def searched_groups(self, answer: GroupAnswer, scorer: Scorer, stopped: str) -> Result:
        ranked = ((kinds, self.on_all_groups(kinds[0].fit, kinds[0].objective)) for kinds in answer.ranked)
        best, fit = next(((kinds, fit) for kinds, fit in ranked if fit), (None, None))
        if not (best and fit):
            raise ValueError("no formula was found that has a value in every group")
        chosen, others = best[0], answer.ranked[answer.ranked.index(best) + 1 :]
        if chosen.model.formula.columns and chosen.objective.rows < len(self.whole.y):
            fit = self.set_far_rows_aside(fit, chosen.objective)
        estimates: dict[Form, Estimate | None] = {chosen: self.estimate(fit, chosen.objective, 50)}

        def as_law(form: Form, score: float) -> Law | None:
            if form not in estimates:
                is_late = scorer.worker.is_late() and len(self.whole.y) > scorer.options.screened[1]
                own = None if is_late and form not in answer.guesses else self.on_all_groups(form.fit, form.objective)
                estimates[form] = own and self.estimate(own, form.objective, 8)
            if not (fitted := estimates[form]):
                return None
            return self.law(fitted, math.exp(min(total_score(best) - score, 50.0)), form.typical_error)

        law = as_law(chosen, total_score(best))
        assert law
        is_exact = law._estimate.scatter < _EXACT * scorer.objective.floor * law._estimate.likelihood.unit(self.data.y)
        others = [kinds for kinds in others if total_score(kinds) < total_score(best) + scorer.options.rival_margin]
        others = [] if is_exact else others
        rivals = [as_law(kinds[0], total_score(kinds)) for kinds in others[: scorer.options.most_rivals]]
        front = [law if form is answer.ranked[0][0] else as_law(form, form.score) for form in answer.front]
        result = self.result(law, list(filter(None, front)), "exact" if is_exact else stopped)
        result.rivals = list(filter(None, rivals))
        result.guesses = list(filter(None, (as_law(form, form.score) for form in answer.guesses)))
        likely = sorted(
            (form for kinds in [best, *others] for form in kinds if form is not chosen), key=lambda f: f.score
        )
        likely = [form for form in likely[:MOST_ALTERNATIVES] if form.score < chosen.score - math.log(LEAST_SUPPORT)]
        result._alternatives = list(filter(None, (as_law(form, form.score) for form in [chosen, *likely])))
        return result
