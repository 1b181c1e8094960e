"""The search inside a template. Moves work on one part, and each trial is fitted and scored as a whole formula."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import partial
from itertools import product

import numpy as np

from t4sr.expression.algebra import Sum, skeleton
from t4sr.expression.batch import Batch
from t4sr.expression.formula import Formula, constant, number
from t4sr.expression.normal_form import to_formula
from t4sr.expression.operators import CONSTANT
from t4sr.expression.tree_index import TreeIndex
from t4sr.inference.objective import Objective
from t4sr.inference.starts import best_fit
from t4sr.model.model import Model
from t4sr.prior.template import Filling, Template
from t4sr.search.pool import Pool
from t4sr.search.population import Population, Site
from t4sr.search.scorer import Candidate, Scorer
from t4sr.search.splice import Parts, as_sites, patterns, splice
from t4sr.search.tidy import polished, pruned
from t4sr.search.variation import varied

_IN_PLACE = patterns("P")
_REDUNDANT = 1e-7  # a singular value of the Jacobian, with columns of length 1
_POLISHED = 4
_FEWEST_ROWS = 5


@dataclass(eq=False)
class _Part(Candidate):
    """It has the score of the whole formula."""

    whole: Candidate | None = None


def _template(scorer: Scorer) -> Template:
    assert scorer.prior.known.template
    return scorer.prior.known.template


def _filling(scorer: Scorer, whole: Candidate) -> Filling:
    filling = _template(scorer).filling_of(whole.formula)
    assert filling
    return filling


def _assessed(scorer: Scorer, filling: Filling, parts: list[Sum | None], steps: int = 100) -> Candidate | None:
    if None in parts:
        return None
    formulas = tuple(to_formula(terms or ()) for terms in parts)
    model, key = (
        _template(scorer).filled(filling._replace(parts=formulas)),
        " | ".join(skeleton(terms or ()) for terms in parts),
    )
    if sum(formula.size for formula in formulas) > 2 * scorer.prior.max_size + 8:
        return None
    return scorer.assess_model(model, key, sum(map(scorer.prior.cost, formulas)), steps)


def _as_they_are(scorer: Scorer, filling: Filling, steps: int = 100) -> Candidate | None:
    return _assessed(scorer, filling, [scorer.normalised(part, loosen=False) for part in filling.parts], steps)


@dataclass
class _PartScorer(Scorer):
    """Its table holds what the part should be on each row, while the rest of the formula stays as it is."""

    outer: Scorer | None = None
    filling: Filling = field(default_factory=lambda: Filling(np.empty(0), ()))
    hole: int = 0

    def as_part(self, whole: Candidate) -> _Part:
        assert self.outer
        node = (_template(self.outer).nodes_of_parts(whole.formula) or [])[self.hole]
        part, model = whole.formula.subtree(node), whole.fit.model
        own = model.ties[np.count_nonzero(whole.formula.tokens[:node] == CONSTANT) :][: len(part.constants)]
        errors = whole.fit.relative_errors[(model.free.cumsum() - 1)[own]]
        fit = whole.fit._replace(model=Model.of(part), precision=np.diag(1 / errors**2))
        return replace(_Part(**{own.name: getattr(whole, own.name) for own in fields(Candidate)}, whole=whole), fit=fit)

    def assess_model(self, model: Model, key: str, cost: float, steps: int = 100) -> Candidate | None:
        assert self.outer
        parts = tuple(model.formula if hole == self.hole else part for hole, part in enumerate(self.filling.parts))
        whole = _as_they_are(self.outer, self.filling._replace(parts=parts), steps)
        return whole and self.as_part(whole)


def _part_of(scorer: Scorer, whole: Candidate, hole: int) -> tuple[_PartScorer, _Part]:
    objective, template = scorer.objective, _template(scorer)
    node = (template.nodes_of_parts(whole.formula) or [])[hole]
    values, wanted, slopes = (a[node] for a in objective.working_response(TreeIndex(whole.formula)))
    usable = (np.abs(wanted) < 1e150) & (slopes > 0)
    if np.count_nonzero(usable) < _FEWEST_ROWS:
        wanted, slopes, usable = (
            np.nan_to_num(values, posinf=0.0, neginf=0.0),
            np.ones_like(slopes),
            np.ones_like(usable),
        )
    noise = objective.noise.for_part(y := wanted[usable])
    weight = slopes[usable] * noise.jacobian_at(y)
    table = replace(objective.confirmed.rows(usable), y=y, weight=np.minimum(weight / np.median(weight), 30.0))
    own, prior = Objective(table, scorer.run.rng).using(noise), scorer.prior.within(template.arguments[hole])
    scorer.run.spend(1e-3)
    inner = _PartScorer(own, prior, scorer.run, scorer.options, scorer, _filling(scorer, whole), hole)
    return inner, inner.as_part(whole)


def _tidied(scorer: Scorer, whole: Candidate, tidy: Callable[[Scorer, Candidate], Candidate]) -> Candidate:
    for hole in range(len(_template(scorer).arguments)):
        part = tidy(*_part_of(scorer, whole, hole))
        whole = part.whole if isinstance(part, _Part) and part.whole else whole
    return whole


def without_redundancy(scorer: Scorer, whole: Candidate) -> Candidate:
    """In a*f(x), f needs no coefficient; in f(x) + g(y), one offset will do."""
    model, template = whole.fit.model, _template(scorer)
    lengths, first = np.linalg.norm(whole.fit.jacobian, axis=1) + 1e-300, len(template.skeleton.bounds)
    _, singular, directions = np.linalg.svd(whole.fit.jacobian.T / lengths, full_matrices=False)
    flat = directions[singular < _REDUNDANT]
    for j in range(first, len(model.bounds)):
        place, values = np.count_nonzero(model.free[:j]), model.values
        if not (np.abs(flat[:, place]) > 1e-3).any() or not values[j]:
            continue
        change = np.zeros(len(values))  # of each constant, as this one changes by 1
        change[model.free] = flat[:, place] @ flat / lengths * np.where(values != 0, np.abs(values), 1.0)[model.free]
        change /= change[j]
        powers = np.round(change * values[j] / np.where(values != 0, values, np.inf), 4)
        sign = 1.0 if values[j] > 0 or not (powers % 1).any() else -1.0
        for to, moved in ((0.0, values - change * values[j]), (sign, values * (sign / values[j]) ** powers)):
            formula = model.with_values(moved).formula.replaced(model.nodes_of(j)[0], number(to))
            new = (filling := template.filling_of(formula)) and _as_they_are(scorer, filling)
            if new and (new.exact if whole.exact else new.fit.loss < whole.fit.loss + 0.02 + 1 / scorer.objective.rows):
                return without_redundancy(scorer, new)
    return whole


def flat_in_template(scorer: Scorer) -> Candidate:
    """With a constant for each unknown function."""
    template = _template(scorer)
    holes = len(template.arguments)
    for values in [(np.nan,) * holes, *product((1.0, -1.0), repeat=holes)]:  # under a root, only one sign may do
        unknown = Filling(template.skeleton.values, tuple(map(constant, values)))
        model = best_fit(template.filled(unknown), scorer.objective, scorer.run.rng)
        if flat := model and (filling := template.filling_of(model.formula)) and _as_they_are(scorer, filling):
            return flat
    raise ValueError("the template has no value on some rows, or too many constants for so few rows")


class TemplatedPopulation(Population):
    """All its formulas are in the skeleton, and keep its names."""

    def _new_flat(self) -> Candidate:
        return (hasattr(self, "flat") and self.scorer.reassess(self.flat)) or flat_in_template(self.scorer)

    def _competes_as_plain(self, candidate: Candidate) -> bool:
        return False

    def site(self, parent: Candidate, vary: bool) -> Site:
        scorer, template = self.scorer, _template(self.scorer)
        inner, own = _part_of(scorer, parent, hole := int(scorer.run.rng.integers(len(template.arguments))))
        part = varied(inner, own) if vary else own
        whole = part.whole if isinstance(part, _Part) and part.whole else parent
        sites = as_sites(
            whole.formula, [(template.nodes_of_parts(whole.formula) or [])[hole]], scorer.objective.screen_rows
        )
        return Site(
            inner,
            part,
            whole,
            lambda batch: splice(sites, _IN_PLACE, Parts(Batch.joined([batch]), np.ones(batch.length))),
        )

    def admit(self, formula: Formula, origin: str, prune: bool) -> None:
        scorer = self.scorer
        if not (filling := _template(scorer).filling_of(formula)):
            return
        parts = [scorer.normalised(part) for part in filling.parts]
        if not self._is_due(" | ".join(skeleton(terms or ()) for terms in parts)):
            return
        candidate = _assessed(scorer, filling, parts)
        if candidate and (self.keep(candidate, origin) and prune or candidate.exact):
            self.keep(_tidied(scorer, candidate, pruned), origin)

    def settle(self) -> None:
        scorer, best = self.scorer, sorted(self.pool.best(2), key=lambda member: member.score)
        needed = set(self.pool.best(1))  # even when late: the best by its fit may be too long to be chosen
        self.pool = self.island = Pool(scorer.options)
        self.named, self.flat = {}, without_redundancy(scorer, self.flat)
        self.leader = self.flat
        for rank, member in enumerate([*best, self.flat]):
            if scorer.run.is_late() and member not in needed and member is not self.flat:
                continue
            if member.defined and rank < _POLISHED and not (rank and best[0].exact and not member.exact):
                member = _tidied(scorer, member, partial(polished, breadth=1 if rank else 3))
            member = without_redundancy(scorer, member)
            self.keep_named(member, member.origin)


def population_for(scorer: Scorer) -> Population:
    return (TemplatedPopulation if scorer.prior.known.template else Population)(scorer)
