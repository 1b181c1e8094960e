"""From the forms that were confirmed on some groups to an answer: the chosen one, the front and the rivals."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from t4sr.fitting.fit import fit_model
from t4sr.search.groups.forms import Form, Forms
from t4sr.search.groups.stand_ins import stand_in

_SAME_LOSS = 2e-3  # in nats over all rows
_ROWS_TO_KNOW_THE_NOISE = 300


class GroupAnswer(NamedTuple):
    ranked: list[list[Form]]  # distinct forms, the chosen one first; each under its kinds of noise, likeliest first
    front: list[Form]
    guesses: list[Form]
    caution: float

    def support(self, kinds: list[Form]) -> float:
        """Of a form under these kinds of noise, against the chosen one."""
        chosen = self.ranked[0]
        gap = total_score(chosen) - total_score(kinds)
        return math.exp(min(gap if kinds[0].key == chosen[0].key else gap / self.caution, 50.0))


def total_score(kinds: list[Form]) -> float:
    return float(-np.logaddexp.reduce([-form.score for form in kinds]))


def _best_spellings(forms: Forms) -> list[Form]:
    """The likeliest forms, in one spelling of each function. Spellings end at one loss on a table without groups."""
    ranked, options = forms.ranked, forms.scorer.options
    table = stand_in(1, ranked[0].objective, ranked[0].fit)
    jitter = 1 + 1e-3 * np.cos(np.arange(len(table.y)))  # so that an exact fit has a loss to compare
    sample = ranked[0].objective.likelihood.sample(replace(table, y=table.y * jitter))
    losses: dict[str, float] = {}
    spellings: set[str] = set()
    for form in ranked:
        if form.key not in losses and form.score < ranked[0].score + 2 * options.rival_margin * forms.caution:
            loss = sample.rows * fit_model(form.model, sample, 40, 1e-5).loss
            if all(abs(loss - other) > _SAME_LOSS for other in losses.values()):
                spellings.add(form.key)
            losses[form.key] = loss
    return [form for form in ranked if form.key in spellings][: options.finalists]


def finish_groups(forms: Forms) -> GroupAnswer:
    scorer, options = forms.scorer, forms.scorer.options
    wide = scorer.objective.data.of_some_groups(*options.weighed, scorer.worker.rng)
    if len(wide.y) > len(forms.data.y):
        finalists = _best_spellings(forms)[: options.finalists // 2]
        forms = forms.widened(wide, [*finalists[:1], *forms.guesses(), *finalists, *forms.front()[:4]])
        forms.review_noise()
    finalists, is_few = _best_spellings(forms), len(forms.data.y) <= _ROWS_TO_KNOW_THE_NOISE
    limit = finalists[0].score + options.rival_margin * forms.caution
    ranked = [
        forms.under_each_noise(form) if is_few and not scorer.worker.is_late() else [form]
        for form in finalists
        if form.score < limit
    ]
    ranked.sort(key=total_score)
    chosen, front = ranked[0][0], forms.front()
    shorter = [
        form for form in front if form.model.formula.size < chosen.model.formula.size and form.error > chosen.error
    ]
    longer = [
        form
        for form in front
        if form.model.formula.size > chosen.model.formula.size and form.error < 0.98 * chosen.error
    ]
    return GroupAnswer(ranked, [*shorter[:1], *shorter[1:][-3:], chosen, *longer[:1]], forms.guesses(), forms.caution)
