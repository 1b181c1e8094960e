"""From the forms that were confirmed on some groups to an answer: the chosen one, the front and the rivals."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from t4sr.fitting.fit import fit_model
from t4sr.search.finish import nothing_keeps_to
from t4sr.search.groups.forms import Form, Forms
from t4sr.search.groups.stand_ins import aligned
from t4sr.search.scorer import BROKEN

_SAME_LOSS = 2e-3  # in nats over all rows
_ROWS_TO_KNOW_THE_NOISE = 300


class GroupAnswer(NamedTuple):
    ranked: list[list[Form]]  # distinct forms, the chosen one first; each under its kinds of noise, likeliest first
    front: list[Form]
    guesses: list[Form]
    caution: float
    contradicted: str  # a statement of the user's that the data speak against

    def support(self, kinds: list[Form]) -> float:
        """Of a form under these kinds of noise, against the chosen one."""
        chosen = self.ranked[0]
        gap = total_score(chosen) - total_score(kinds)
        return math.exp(min(gap if kinds[0].key == chosen[0].key else gap / self.caution, 50.0))


def total_score(kinds: list[Form]) -> float:
    return float(-np.logaddexp.reduce([-form.score for form in kinds]))


def _one_spelling_each(forms: Forms, some: list[Form]) -> list[Form]:
    """Of each function, the spelling that comes first. Spellings end at one loss on a table without groups."""
    leader = forms.leader
    table = aligned(leader.objective, leader.fit)
    jitter = 1 + 1e-3 * np.cos(np.arange(len(table.y)))  # so that an exact fit has a loss to compare
    sample = leader.objective.likelihood.sample(replace(table, y=table.y * jitter))
    losses: dict[str, float] = {}
    spellings: set[str] = set()
    for form in some:
        if form.key not in losses:
            loss = sample.rows * fit_model(form.model, sample, 40, 1e-5).loss
            if all(abs(loss - other) > _SAME_LOSS for other in losses.values()):
                spellings.add(form.key)
            losses[form.key] = loss
    return [form for form in some if form.key in spellings]


def _finalists(forms: Forms) -> list[Form]:
    options = forms.scorer.options
    limit = forms.leader.score + options.rival_margin * forms.caution
    return _one_spelling_each(forms, [form for form in forms.ranked if form.score < limit])[: options.finalists]


def _front(forms: Forms, chosen: Form) -> list[Form]:
    size, others = chosen.model.formula.size, _one_spelling_each(forms, [chosen, *forms.front()])
    others = [form for form in others if form.key != chosen.key]
    shorter = [form for form in others if form.model.formula.size < size and form.error > chosen.error]
    longer = [form for form in others if form.model.formula.size > size and form.error < 0.98 * chosen.error]
    return [*shorter[:1], *shorter[1:][-3:], chosen, *longer[:1]]


def finish_groups(forms: Forms) -> GroupAnswer:
    scorer, options = forms.scorer, forms.scorer.options
    limit = forms.leader.score - options.rival_margin * forms.caution
    better = (form for form in forms.ranked if form.score - BROKEN < limit and form.error < 0.75 * forms.leader.error)
    contradicted = next((form.broken for form in better if form.broken), "")
    wide = scorer.objective.data.of_some_groups(*options.weighed, scorer.worker.rng)
    if len(wide.y) > len(forms.data.y):
        finalists = _finalists(forms)[: options.finalists // 2]
        forms = forms.widened(wide, [*finalists[:1], *forms.guesses(), *finalists, *forms.front()[:4]])
        forms.review_noise()
    if forms.leader.broken:
        raise nothing_keeps_to(forms.leader.broken)
    is_few = len(forms.data.y) <= _ROWS_TO_KNOW_THE_NOISE
    ranked = [
        forms.under_each_noise(form) if is_few and not scorer.worker.is_late() else [form] for form in _finalists(forms)
    ]
    ranked.sort(key=total_score)
    return GroupAnswer(ranked, _front(forms, ranked[0][0]), forms.guesses(), forms.caution, contradicted)
