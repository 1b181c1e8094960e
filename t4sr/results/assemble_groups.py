"""Makes laws and a result out of forms that were fitted to some of the groups."""

import math
from collections.abc import Iterable
from functools import cache

import numpy as np

from t4sr.fitting.dataset import Dataset
from t4sr.fitting.estimate import Estimate
from t4sr.fitting.group_estimate import estimate_groups
from t4sr.fitting.group_noise import far_rows
from t4sr.fitting.group_objective import GroupObjective
from t4sr.fitting.origins import Origins
from t4sr.fitting.varying import GroupFit, fit_groups, refitted
from t4sr.prior.knowledge import Knowledge
from t4sr.results.assemble import LEAST_SUPPORT, MOST_ALTERNATIVES, Assembler
from t4sr.results.diagnostics import contradiction
from t4sr.results.law import Law
from t4sr.results.result import Result
from t4sr.search.groups.finish import GroupAnswer
from t4sr.search.groups.forms import Form
from t4sr.search.scorer import Scorer

_MOST_ROWS = 200_000
_EXACT = 100  # times the rounding of y


class GroupAssembler(Assembler):
    def __init__(self, data: Dataset, origins: Origins, rng: np.random.Generator, known: Knowledge) -> None:
        super().__init__(data, rng.permutation(len(data.y)), known)
        self.origins, self.rng = origins, rng
        self.whole = origins.extended_data(data).of_some_groups(len(data.labels), _MOST_ROWS, rng)
        self._objective = cache(lambda likelihood: GroupObjective(self.whole, likelihood).without(self._far_in_whole))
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

    def _has_the_shape(self, fitted: Estimate) -> bool:
        shapes, groups = self.known.shapes, range(len(self.data.labels))
        return not shapes or not any(shapes.broken_by(fitted.of_group(g).formula, len(groups) < 30) for g in groups)

    def searched_groups(self, answer: GroupAnswer, scorer: Scorer, stopped: str) -> Result:
        (chosen, *_), *others = answer.ranked
        fit = self.on_all_groups(chosen.fit, chosen.objective)
        if not fit or (self.known.shapes and not self._has_the_shape(self.estimate(fit, chosen.objective, 50))):
            if not others:
                raise ValueError("no formula was found that has a value, and any stated shape, in every group")
            front = [others[0][0] if form is chosen else form for form in answer.front]
            return self.searched_groups(answer._replace(ranked=others, front=front), scorer, stopped)
        if chosen.model.formula.columns and chosen.objective.rows < len(self.whole.y):
            fit = self.set_far_rows_aside(fit, chosen.objective)
        estimates: dict[Form, Estimate | None] = {chosen: self.estimate(fit, chosen.objective, 50)}
        is_large = len(self.whole.y) > scorer.options.screened[1]

        def as_laws(forms: Iterable[list[Form]], may_skip: bool = True) -> list[Law]:
            laws = []
            for kinds in forms:
                if (form := kinds[0]) not in estimates and not (may_skip and is_large and scorer.worker.is_late()):
                    own = self.on_all_groups(form.fit, form.objective)
                    estimates[form] = own and self.estimate(own, form.objective, 8)
                if (fitted := estimates.get(form)) and (form is chosen or not may_skip or self._has_the_shape(fitted)):
                    laws.append(self.law(fitted, answer.support(kinds), form.error, form.model))
            return laws

        (law,) = as_laws(answer.ranked[:1])
        is_exact = law._estimate.scatter < _EXACT * scorer.objective.floor * chosen.objective.likelihood.unit(
            self.data.y
        )
        result = self.result(law, [law], "exact" if is_exact else stopped)
        result.warnings[:0] = contradiction(answer.contradicted)
        result.guesses = as_laws(([form] for form in answer.guesses), may_skip=False)
        if not is_exact:
            result.rivals = as_laws(others[: scorer.options.rivals_to_list([answer.support(one) for one in others])])
            likely = [[form] for kinds in answer.ranked for form in kinds if form is not chosen]
            likely = sorted((one for one in likely if answer.support(one) > LEAST_SUPPORT), key=answer.support)[::-1]
            result._alternatives = as_laws([[chosen], *likely[:MOST_ALTERNATIVES]])
        result.front = [one for form in answer.front for one in ([law] if form is chosen else as_laws([[form]]))]
        return result
