"""The forms that have been fitted to the groups, each with its likeliest choices of which constants vary."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.expression.formula import constant
from t4sr.inference.fit import relative_errors
from t4sr.inference.group_noise import far_rows, under_plausible_noises, with_its_structure
from t4sr.inference.objective import occam_factor
from t4sr.inference.rows import Rows
from t4sr.inference.varying import GroupFit, fit_groups, refitted
from t4sr.model.model import Model
from t4sr.noise.noise import Noise
from t4sr.prior.cost import RESPELLING_COST
from t4sr.search.engine import is_guess
from t4sr.search.named import VAGUE
from t4sr.search.scorer import Scorer
from t4sr.search.selection import score_of
from t4sr.search.templated import flat_in_template, without_redundancy

_WORK_PER_EVALUATION, _WORK_PER_ROW = 3e-4, 2e-7
_REVIEWED, _NAMED_REVIEWED = 2, 3
_ROWS_AT_FACE_VALUE, _MOST_TEMPERING = 20, 3.0


def tempering(rows: int) -> float:
    """How many nats of evidence make up for one of prior cost.

    Every real run strays from its law in a smooth way of its own, and a long form with many varying constants can
    follow that. So rows count for less as they grow in number, as in Miller and Dunson's coarsened posterior.
    """
    return min(max(math.sqrt(rows / _ROWS_AT_FACE_VALUE), 1.0), _MOST_TEMPERING)


@dataclass(eq=False)
class Form:
    key: str
    fit: GroupFit
    rows: Rows
    score: float
    broken: str  # what the user stated, and some group's curve does not keep to

    @property
    def model(self) -> Model:
        return self.fit.model

    @property
    def error(self) -> float:
        """The scatter on a typical row, in y's unit."""
        return self.fit.scale * self.rows.typical_jacobian

    @property
    def identity(self) -> tuple[str, bytes]:
        return self.key, self.fit.varies.tobytes()


def _deserves_its_name(fit: GroupFit) -> bool:
    bounds = fit.model.bounds[fit.model.free]
    is_vague = (relative_errors(fit.precision)[np.isfinite(bounds).any(axis=1)] > VAGUE).any()
    return not is_vague and (fit.point.values[..., None] == bounds).any(axis=2).mean(axis=0).max(initial=0) < 0.3


class Forms:
    """`scorer` is that of the pooled rows: it has the prior, and counts the work.

    Each form keeps the noise and the outliers that suit it best. New ones are fitted under the leader's.
    """

    def __init__(self, scorer: Scorer, data: Dataset, like: Noise) -> None:
        self.plain = options = under_plausible_noises(data)
        self.rows = next((own for own in reversed(options) if own.noise.name == like.name), options[-1])
        self.scorer, self.data, self.tempering = scorer, data, tempering(len(data.y))
        self.reviewed: set[Form] = set()
        self.known: dict[tuple[str, bytes], Form] = {}
        self.attempts: Counter[str] = Counter()
        self.most_varying: dict[str, int] = {}  # in a spelling that is worth having only if it needs fewer
        flat = Model.of(constant(float(np.mean(data.y)) or 1e-300))
        if scorer.prior.known.template:
            filled = flat_in_template(scorer)
            self.confirm(without_redundancy(scorer, filled).fit.model, "flat")
        else:
            self.confirm(flat, "flat")

    @property
    def ranked(self) -> list[Form]:
        return sorted(self.known.values(), key=lambda form: form.score)

    @property
    def leader(self) -> Form:
        return min(self.known.values(), key=lambda form: form.score)

    def _scored(self, key: str, fit: GroupFit, rows: Rows) -> Form:
        self.scorer.run.spend(rows.evaluations * (_WORK_PER_EVALUATION + _WORK_PER_ROW * rows.count))
        rows.evaluations = 0
        is_at_a_limit = bool(fit.model.title) and not _deserves_its_name(fit)
        final = (
            self.scorer.prior.final_cost(fit.model, self.data, is_at_a_limit)
            + RESPELLING_COST * (key in self.most_varying) / self.tempering
        )
        if fit.misfit < math.inf:  # what the constants cost is not discounted with the rows
            precision = fit.point.gram[:, :-1, :-1].sum(axis=0) / (self.tempering * fit.scale**2)
            final += (1 - 1 / self.tempering) * occam_factor(np.nan_to_num(precision))
        unit_cost, broken = self.scorer.prior.known.judge(fit.model)
        shapes, free = self.scorer.prior.known.shapes, fit.model.free_part()
        for values in fit.point.values if shapes and fit.varies.any() else ():
            broken = broken or (shapes.broken_by(free.with_values(values).formula) if shapes else "")
        score = score_of(final + unit_cost, fit.misfit, self.tempering, broken)
        is_sound = fit.misfit < math.inf and (is_guess(key) or not is_at_a_limit)
        return Form(key, fit, rows, score if is_sound else math.inf, broken)

    def under(self, form: Form, rows: Rows) -> Form:
        if rows is form.rows:
            return form
        return self._scored(form.key, refitted(form.fit, rows), rows)

    def _keep(self, form: Form) -> None:
        earlier = self.known.get(form.identity)
        if form.score < (earlier.score if earlier else math.inf):
            self.known[form.identity] = form

    def _fit(self, model: Model, key: str, rows: Rows) -> None:
        leader, prior = self.leader if self.known else None, self.scorer.prior
        lead = self.scorer.options.rival_margin - prior.cost_of_form(model)
        limit = leader.score + self.tempering * lead if leader else math.inf
        for fit in fit_groups(model, rows, self.scorer.run.rng, limit=limit):
            if fit.varies.sum() <= self.most_varying.get(key, math.inf):
                self._keep(self._scored(key, fit, rows))

    def confirm(self, model: Model, key: str, rows: Rows | None = None) -> None:
        if self.attempts[key] < 2 and (is_guess(key) or self.scorer.prior.permits_model(model)):
            self.attempts[key] += 1
            self._fit(model, key, rows or self.rows)

    def best_of_each(self) -> list[Form]:
        """Form by form, likeliest first."""
        firsts = {form.key: form for form in reversed(self.ranked)}
        return sorted(firsts.values(), key=lambda form: form.score)

    def front(self) -> list[Form]:
        """Each form that fits better than all smaller ones."""
        front: list[Form] = []
        for form in sorted(self.best_of_each(), key=lambda form: (form.model.formula.size, form.error)):
            if not form.broken and (not front or form.error < 0.98 * front[-1].error):
                front.append(form)
        return front

    def under_each_noise(self, form: Form) -> list[Form]:
        """Likeliest first, each with or without outliers."""
        found = []
        for plain in self.plain:
            options = [self.under(form, plain)]
            if options[0].score < math.inf:
                options = list(
                    dict.fromkeys([self.under(options[0], with_its_structure(options[0].fit, plain)), *options])
                )
            for own in [own for own in options if own.score < math.inf]:
                if (far := far_rows(own.fit, self.data, own.rows.noise)).any():
                    options.append(self.under(own, own.rows.without(far)))
            own = min(options, key=lambda form: form.score)
            found.append(min(own, form, key=lambda form: form.score) if plain.noise == form.rows.noise else own)
        return sorted(found, key=lambda form: form.score)

    def review_noise(self) -> None:
        """For the best few forms, and for the best named ones, which another kind of noise may suit."""
        best = self.best_of_each()
        named = [form for form in best if form.model.names]
        for form in dict.fromkeys([*best[:_REVIEWED], *named[:_NAMED_REVIEWED]]):
            if form not in self.reviewed and not self.scorer.run.is_late():
                if (better := self.under_each_noise(form)[0]).score < form.score - 0.5:
                    self._keep(better)
                    self._fit(better.model, form.key, better.rows)
                self.reviewed |= {own for own in self.known.values() if own.key == form.key}
        self.rows = self.leader.rows

    def guesses(self) -> list[Form]:
        return [form for form in self.best_of_each() if is_guess(form.key)]

    def widened(self, data: Dataset, finalists: list[Form]) -> "Forms":
        """These forms alone, on more groups and rows."""
        wide, firsts = Forms(self.scorer, data, self.rows.noise), dict[str, Form]()
        wide.most_varying = self.most_varying
        for form in finalists:
            if firsts.setdefault(form.key, form) is form and not (len(firsts) > 1 and self.scorer.run.is_late()):
                wide.confirm(form.model, form.key)
        return wide
