"""The forms that have been fitted to the groups, each with its likeliest choices of which constants vary."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from t4sr.expression.formula import constant
from t4sr.fitting.dataset import Dataset
from t4sr.fitting.fit import relative_errors
from t4sr.fitting.group_noise import plausible_objectives
from t4sr.fitting.group_objective import GroupObjective
from t4sr.fitting.likelihood import Likelihood
from t4sr.fitting.model import Model
from t4sr.fitting.varying import GroupFit, fit_groups, refitted
from t4sr.search.named import VAGUE
from t4sr.search.scorer import Scorer
from t4sr.search.weighing import cost_as_fitted

_WORK_PER_EVALUATION, _WORK_PER_ROW = 1.5e-4, 2e-7
_REVIEWED, _KEPT = 3, 24


@dataclass(eq=False)
class Form:
    key: str
    cost: float  # by the prior
    fit: GroupFit
    objective: GroupObjective
    score: float

    @property
    def model(self) -> Model:
        return self.fit.model

    @property
    def typical_error(self) -> float:
        return self.fit.scale * self.objective.likelihood.unit(self.objective.data.y)

    @property
    def identity(self) -> tuple[str, bytes]:
        return self.key, self.fit.varies.tobytes()


def _deserves_its_name(fit: GroupFit) -> bool:
    bounds = fit.model.bounds[fit.model.free]
    is_vague = (relative_errors(fit.precision)[np.isfinite(bounds).any(axis=1)] > VAGUE).any()
    return not is_vague and (fit.point.values[..., None] == bounds).any(axis=2).mean(axis=0).max(initial=0) < 0.3


class Forms:
    """`scorer` is that of the pooled rows: it has the prior, and counts the work."""

    def __init__(self, scorer: Scorer, data: Dataset, like: Likelihood) -> None:
        options = plausible_objectives(data)
        self.objective = next((own for own in reversed(options) if own.likelihood.name == like.name), options[-1])
        self.scorer, self.data = scorer, data
        self.known: dict[tuple[str, bytes], Form] = {}
        self.attempts: Counter[str] = Counter()
        flat = Model.of(constant(float(np.mean(data.y)) or 1e-300))
        self.confirm(flat, "flat", scorer.prior.cost(flat.formula))

    @property
    def ranked(self) -> list[Form]:
        return sorted(self.known.values(), key=lambda form: form.score)

    @property
    def leader(self) -> Form:
        return min(self.known.values(), key=lambda form: form.score)

    def _scored(self, key: str, cost: float, fit: GroupFit, objective: GroupObjective) -> Form:
        self.scorer.worker.charge(objective.evaluations * (_WORK_PER_EVALUATION + _WORK_PER_ROW * objective.rows))
        objective.evaluations = 0
        score = cost + cost_as_fitted(self.scorer, fit.model.formula) + fit.misfit
        return Form(key, cost, fit, objective, math.inf if fit.model.title and not _deserves_its_name(fit) else score)

    def under(self, form: Form, objective: GroupObjective) -> Form:
        if objective is form.objective:
            return form
        return self._scored(form.key, form.cost, refitted(form.fit, objective), objective)

    def confirm(self, model: Model, key: str, cost: float, most_varying: float = math.inf) -> None:
        if self.attempts[key] < 2 and self.scorer.prior.permits(model.formula):
            self.attempts[key] += 1
            for fit in fit_groups(model, self.objective, self.scorer.worker.rng):
                form = self._scored(key, cost, fit, self.objective)
                earlier = self.known.get(form.identity)
                if fit.varies.sum() <= most_varying and form.score < (earlier.score if earlier else math.inf):
                    self.known[form.identity] = form

    def best_of_each(self) -> list[Form]:
        """Form by form, likeliest first."""
        firsts = {form.key: form for form in reversed(self.ranked)}
        return sorted(firsts.values(), key=lambda form: form.score)

    def front(self) -> list[Form]:
        """Each form that fits better than all smaller ones."""
        front: list[Form] = []
        for form in sorted(self.best_of_each(), key=lambda form: (form.model.formula.size, form.fit.scale)):
            if not front or form.fit.scale < 0.98 * front[-1].fit.scale:
                front.append(form)
        return front

    def review_noise(self) -> None:
        """Changes to the kind of noise, and to the outliers, that the best few forms favour."""
        best = self.best_of_each()[:_REVIEWED]
        options = plausible_objectives(self.data, best[0].fit)
        winner = min((self.under(form, own) for own in options for form in best), key=lambda form: form.score)
        if winner.score > best[0].score - 1.0 or winner.objective.cost == self.objective.cost:
            return
        self.objective, kept = winner.objective, [*self.ranked[:_KEPT], *self.front(), *self.guesses()]
        again = [self.under(form, self.objective) for form in dict.fromkeys(kept) if not self.scorer.worker.is_late()]
        self.known = {form.identity: form for form in [*again, winner] if form.score < math.inf}
        self.attempts = Counter({form.key for form in again})

    def guesses(self) -> list[Form]:
        return [form for form in self.best_of_each() if form.model.names and not form.model.title]

    def widened(self, data: Dataset, finalists: list[Form]) -> "Forms":
        """These forms alone, on more groups and rows."""
        wide, firsts = Forms(self.scorer, data, self.objective.likelihood), dict[str, Form]()
        for form in finalists:
            if firsts.setdefault(form.key, form) is form and not (len(firsts) > 1 and self.scorer.worker.is_late()):
                wide.confirm(form.model, form.key, form.cost)
        return wide
