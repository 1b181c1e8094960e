"""The shortlist of a search in groups: the best forms, confirmed on more groups and weighed under each noise."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from t4sr.inference.fit import fit_model
from t4sr.inference.posterior import Posterior
from t4sr.inference.whole_table import AllGroups
from t4sr.search.engine import is_guess
from t4sr.search.finish import nothing_keeps_to
from t4sr.search.groups.forms import Form, Forms
from t4sr.search.groups.surrogates import aligned
from t4sr.search.selection import BROKEN, Hypothesis, Shortlist, ranked

_ROWS_TO_KNOW_THE_NOISE = 300
_EXACT = 100  # times the rounding of y


def _hypothesis(form: Form, kinds: list[Form] | None = None) -> Hypothesis:
    """`kinds` are the same form under each noise."""
    fits, varies = [(own.score, own) for own in kinds or [form]], tuple(np.flatnonzero(form.fit.varies).tolist())
    return Hypothesis(form.key, form.model, form.error, form, lambda: fits, bool(form.model.names), varies)


class GroupShortlist(Shortlist):
    same_loss, longer, longest_front = 2e-3, 1, 6
    failure = "no formula was found that has a value, and any stated shape, in every group"

    def __init__(self, forms: Forms, table: AllGroups) -> None:
        self.scorer, self.table, options, run = forms.scorer, table, forms.scorer.options, forms.scorer.run
        limit = forms.leader.score - options.rival_margin * forms.tempering
        better = (own for own in forms.ranked if own.score - BROKEN < limit and own.error < 0.75 * forms.leader.error)
        self.contradicted = next((form.broken for form in better if form.broken), "")
        wide = self.scorer.objective.data.of_some_groups(*options.weighed, run.rng)
        if len(wide.y) > len(forms.data.y):
            finalists = self._finalists(forms)[: options.finalists // 2]
            forms = forms.widened(wide, [*finalists[:1], *forms.guesses(), *finalists, *forms.front()[:4]])
            forms.review_noise()
        if forms.leader.broken:
            raise ValueError(nothing_keeps_to(forms.leader.broken))
        is_few, self.hypotheses = len(forms.data.y) <= _ROWS_TO_KNOW_THE_NOISE, []
        for form in self._finalists(forms):
            kinds = forms.under_each_noise(form) if is_few and not run.is_late() else [form]
            self.hypotheses.append(_hypothesis(kinds[0], kinds))
        self.guesses, self.others = (list(map(_hypothesis, some)) for some in (forms.guesses(), forms.front()))

    def _finalists(self, forms: Forms) -> list[Form]:
        options, rows = self.scorer.options, forms.leader.rows
        table, self.tempering = aligned(rows, forms.leader.fit), forms.tempering
        jitter = 1 + 1e-3 * np.cos(np.arange(len(table.y)))  # so that an exact fit has a loss to compare
        self._sample, self._losses = rows.noise.sample(replace(table, y=table.y * jitter)), dict[str, float]()
        return [own.source for own in ranked(self, map(_hypothesis, forms.ranked), options.rival_margin)][
            : options.finalists
        ]

    def losses(self, hypothesis: Hypothesis) -> dict[Hashable, float]:
        """Spellings end at one loss on a table without groups."""
        if hypothesis.key not in self._losses:
            self._losses[hypothesis.key] = self._sample.rows * fit_model(hypothesis.model, self._sample, 40, 1e-5).loss
        return {None: self._losses[hypothesis.key]}

    def _has_the_shape(self, fitted: Posterior) -> bool:
        shapes, groups = self.scorer.prior.known.shapes, range(len(self.table.data.labels))
        return not shapes or not any(shapes.broken_by(fitted.of_group(g).formula, len(groups) < 30) for g in groups)

    def fit_chosen(self, hypothesis: Hypothesis) -> Posterior | None:
        table, rows = self.table, hypothesis.source.rows
        if not (fit := table.widened(hypothesis.source.fit, rows)):
            return None
        if self.scorer.prior.known.shapes and not self._has_the_shape(table.posterior_by_group(fit, rows, 50)):
            return None
        fitted = table.posterior_by_group(
            table.without_outliers(fit, rows) if fit.model.formula.columns else fit, rows, 50
        )
        self.outliers = table.far
        self.is_exact = fitted.noise.scale < _EXACT * self.scorer.objective.floor * rows.noise.unit(table.data.y)
        return fitted

    def fit_other(self, hypothesis: Hypothesis, fit: Form, is_shown: bool) -> Posterior | None:
        table, is_due = self.table, is_guess(hypothesis.key)
        is_late = len(table.whole.y) > self.scorer.options.screened[1] and self.scorer.run.is_late()
        if not is_due and (is_late or (self.is_exact and hypothesis not in self.others)):
            return None
        fitted = (own := table.widened(fit.fit, fit.rows)) and table.posterior_by_group(own, fit.rows, 8)
        return fitted if fitted and (is_due or self._has_the_shape(fitted)) else None
