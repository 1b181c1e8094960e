"""Grows a sum term by term, then changes its shape, its baseline or a term as long as the score improves."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, pairwise
from statistics import fmean
from typing import NamedTuple

import numpy as np

from t4sr.expression.formula import variable
from t4sr.inference.evidence import marginal
from t4sr.model import like_terms
from t4sr.model.like_terms import Family, form_of, taken_apart
from t4sr.model.model import Terms
from t4sr.model.origins import round_origin
from t4sr.noise import choice
from t4sr.noise.noise import Additive, Noise
from t4sr.noise.residuals import neighbour_correlation
from t4sr.runtime.arrays import FloatArray
from t4sr.search.like_terms.proposals import Proposals, Term
from t4sr.search.named import is_proper
from t4sr.search.scorer import Candidate, Scorer

_FEWEST_SETTINGS = {"decays": 12, "waves": 24, "peaks": 24}  # in the order in which they are tried
_FIRST = {
    "peaks": ("pseudo-Voigt", "a parabola"),
    "decays": ("exponential", "a constant"),
    "waves": ("sine", "a constant"),
}
_TAILED = "tailed", "a parabola"
_STEPS, _KEPT, _WEAKEST = 40, 8, 3
_NO_SPECTRUM = 2e-4  # residuals that one formula leaves: no further peak or wave is hidden under them
_ONLY_NOISE = 0.25  # a correlation of neighbouring residuals
_SPARE = 4  # constants beyond those of a formula that leaves only noise
_CLEAR_SKEW, _MARGIN = 0.8, 25.0
_WORK_PER_PROPOSAL_AND_ROW = 6e-6


class _Sum(NamedTuple):
    score: float
    terms: Terms
    candidate: Candidate

    @property
    def parts(self) -> tuple[Term, list[Term]]:
        return taken_apart(self.candidate.fit.model)

    @property
    def misses(self) -> FloatArray:
        return -self.candidate.fit.residuals


class _Grower:
    def __init__(self, scorer: Scorer, column: int, family: Family, most_constants: float) -> None:
        self.scorer, self.column, self.family, self.most_constants = scorer, column, family, most_constants
        self.data, self.noise, self.found = scorer.objective.confirmed, scorer.objective.noise, dict[Terms, _Sum]()
        low, span = (x := self.data.inputs[:, column]).min(), np.ptp(x)
        origin = round_origin(low, span) if abs(low) > span else 0.0
        self.proposals = Proposals(x, self.data.weight / self.noise.jacobian_at(self.data.y), origin)

    def fitted(self, terms: Terms, shared: Term, own: list[Term]) -> _Sum | None:
        """The terms are put in order. A constant of form that is lacking gets its usual start."""
        form = {
            name: fmean(one.get(name, shared.get(name, usual[0])) for one in own)
            for name, usual in form_of(terms.shape).items()
        }
        own = sorted((form | one for one in own), key=lambda one: one.get("mu", -one.get("T", one.get("k", 0.0))))
        terms, bounds, scorer = terms._replace(number=len(own)), self.proposals.bounds(self.family.name), self.scorer
        model = like_terms.built(terms, variable(self.column), shared | form, own, bounds)
        if model.free.sum() > self.most_constants or len(own) > self.family.most or scorer.run.is_over():
            return None
        if not (candidate := scorer.assess_model(model, f"{terms} {self.column}", 0.0, _STEPS)):
            return None
        candidate.cost = scorer.prior.cost_of_form(candidate.fit.model)
        found = _Sum(candidate.cost + marginal(candidate.fit, self.data, self.noise), terms, candidate)
        if is_proper(candidate) and found.score < (self.found[terms].score if terms in self.found else math.inf):
            self.found[terms] = found
        scorer.run.report()
        return found if found.score < math.inf else None

    def _new_terms(self, misses: FloatArray, slopes: FloatArray, sign: float) -> Iterator[Term]:
        self.scorer.run.spend(_WORK_PER_PROPOSAL_AND_ROW * len(misses))
        return islice(self.proposals.terms(self.family.name, misses, slopes, sign), 2)

    def _with_one_more(self, now: _Sum, sign: float) -> Iterator[_Sum | None]:
        (shared, own), fit = now.parts, now.candidate.fit
        for term in self._new_terms(now.misses, fit.jacobian[:, : len(now.misses)], sign):
            yield self.fitted(now.terms, shared, [*own, term])
        if self.family.name == "peaks":
            yield self.fitted(now.terms, shared, self.proposals.halves(own, now.misses))

    def _on(self, baseline: str, now: _Sum, own: list[Term]) -> _Sum | None:
        """These of its terms, on this baseline, which takes over what the others did."""
        terms, (shared, _) = now.terms._replace(baseline=baseline, number=len(own)), now.parts
        bare = like_terms.built(
            terms._replace(baseline=self.family.baselines[0]), variable(self.column), shared, own, {}
        )
        wanted = self.data.y - self.scorer.objective.values(bare.formula)[: len(self.data.y)]
        part = like_terms.parts_of(terms, False)[0]
        return self.fitted(
            terms, shared | (self.proposals.baseline(list(dict.fromkeys(part.constants)), wanted) if part else {}), own
        )

    def _with_one_less(self, now: _Sum) -> list[list[Term]]:
        """Without one of those whose size is least sure."""
        errors = dict(
            zip(
                np.compress(now.candidate.fit.model.free, now.candidate.fit.model.names),
                now.candidate.fit.relative_errors,
                strict=True,
            )
        )
        own = now.parts[1]
        weakest = sorted(range(len(own)), key=lambda place: -errors[f"A{place + 1}"])[: _WEAKEST * (len(own) > 1)]
        return [own[:place] + own[place + 1 :] for place in weakest]

    def _reshaped(self, now: _Sum) -> Iterator[_Sum | None]:
        shared, own = now.parts
        for shape in self.family.shapes:
            for has_one_form in (True, False) if form_of(shape) and len(own) > 1 else (True,):
                if (terms := now.terms._replace(shape=shape, has_one_form=has_one_form)) != now.terms:
                    yield self.fitted(terms, shared, [{"k": 0.3 / self.proposals.span} | one for one in own])

    def first(self, start: tuple[str, str], sign: float) -> _Sum | None:
        terms, y, weight = Terms(*start, 1), self.data.y, self.proposals.weight
        flat = {"y0": float(np.quantile(y, 0.5 - 0.4 * sign)), "slope": 0.0, "bend": 0.0}
        shared, along = flat | {like_terms.ORIGIN: self.proposals.origin}, self.proposals.x - self.proposals.x.mean()
        slopes = np.array([weight * along**power for power in range(3 if self.family.name == "peaks" else 1)])
        return _best(
            self.fitted(terms, shared, [term]) for term in self._new_terms((y - flat["y0"]) * weight, slopes, sign)
        )

    def grown(self, start: tuple[str, str], sign: float, most: float = math.inf) -> _Sum | None:
        now = self.first(start, sign)
        while (
            now
            and now.terms.number < most
            and (more := _best(self._with_one_more(now, sign)))
            and more.score < now.score
        ):
            now = more
        return now

    def refined(self, now: _Sum, sign: float) -> _Sum:
        """Each kind of change in turn, until none has helped."""
        changes = [
            lambda: (
                self._on(baseline, now, now.parts[1])
                for baseline in self.family.baselines
                if baseline != now.terms.baseline
            ),
            lambda: self._reshaped(now),
            lambda: (self._on(now.terms.baseline, now, own) for own in self._with_one_less(now)),
            lambda: (
                self._on(baseline, now, own)
                for own in self._with_one_less(now)[:1]
                for baseline in self.family.baselines[2:]
            ),
            lambda: self._with_one_more(now, sign * (self.family.name != "peaks")),
        ]
        turn = idle = 0
        while idle < len(changes):
            tried = list(filter(None, changes[turn % len(changes)]()))
            best = _best(own for own in tried if is_proper(own.candidate) or not is_proper(now.candidate))
            is_better = best and (
                best.score < now.score - 0.1
                or (is_proper(best.candidate) > is_proper(now.candidate) and best.score < now.score + _MARGIN)
            )
            now, idle, turn = (best, 0, turn + 1) if best and is_better else (now, idle + 1, turn + 1)
        return now


def _are_crowded(peaks: list[Term]) -> bool:
    """As when several make up one with a tail."""
    return any(b["mu"] - a["mu"] < 0.4 * (a["w"] + b["w"]) for a, b in pairwise(peaks))


def _best(some: Iterator[_Sum | None]) -> _Sum | None:
    return min(filter(None, some), key=lambda own: own.score, default=None)


class LikeTerms:
    """For a table with one input, or whose leader has only one."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer, self.best, self.noises = scorer, dict[str, _Sum](), set[str]()

    def _signs(self, family: str, x: FloatArray, y: FloatArray) -> list[float]:
        """That its terms may have, the likelier first."""
        along = (x - x.mean()) / np.ptp(x)
        if family != "peaks":
            return [0.0 if family == "waves" else -float(np.sign(along @ y))]
        left = y - np.polyval(np.polyfit(along, y, 1), along)
        skew = float(np.mean(left**3) / (np.mean(left**2) ** 1.5 + 1e-300))
        return [math.copysign(1.0, skew) * own for own in ((1,) if abs(skew) > _CLEAR_SKEW else (1, -1))]

    def _of_family(self, grower: _Grower) -> _Sum | None:
        name, best = grower.family.name, None
        signs = self._signs(name, grower.proposals.x, grower.data.y)
        if earlier := self.best.get(name):  # under another noise
            best = grower.fitted(earlier.terms, *earlier.parts)
        for sign in () if earlier else signs:
            best = _best(iter([best, grower.grown(_FIRST[name], sign, best.terms.number if best else math.inf)]))
        if best and not earlier and name == "peaks" and _are_crowded(own := best.parts[1]):
            tailed = grower.grown(_TAILED, math.copysign(1.0, sum(one["A"] for one in own)), best.terms.number - 1)
            best = _best(iter([best, tailed]))
        return best and grower.refined(best, signs[0])

    def beside(self, leader: Candidate) -> list[Candidate]:
        """The best that are not far behind the leader. It looks once, and again under another kind of noise."""
        prior, objective = self.scorer.prior, self.scorer.objective
        plain = {twin: column for column, twin in prior.origins.twins.items()}
        columns = prior.columns if len(prior.columns) == 1 else list({plain.get(j, j) for j in leader.formula.columns})
        noise: Noise = objective.noise if self.noises else choice.demanded_by(objective.data) or Additive()
        if (
            len(columns) != 1
            or noise.name in self.noises
            or leader.fit.scale < _NO_SPECTRUM
            or not (prior.catalogue.has_bundled and prior.has_usual_operators)
        ):
            return []
        self.noises.add(noise.name)
        own = objective.using(noise.gaussian(), self.scorer.options.most_confirm_rows)
        scorer, x, found = replace(self.scorer, objective=own), own.confirmed.inputs[:, columns], list[_Sum]()
        fit = own.fit(leader.fit.model, 20)
        to_beat = prior.cost_of_form(fit.model) + marginal(fit, own.confirmed, own.noise)
        for name, fewest in _FEWEST_SETTINGS.items():
            if len(np.unique(x)) < fewest or (len(self.noises) > 1 and name not in self.best):
                continue
            is_enough = fit.defined and abs(neighbour_correlation(fit.residuals, x)) < _ONLY_NOISE
            most = min(len(fit.precision) + _SPARE if is_enough else math.inf, own.rows / 3)
            grower = _Grower(scorer, columns[0], like_terms.families()[name], most)
            if (best := self._of_family(grower)) and best.score < to_beat + _MARGIN:
                self.best[name], to_beat = best, min(to_beat, best.score)
                fit = best.candidate.fit if best.score == to_beat else fit
            found += [one for one in grower.found.values() if one.terms.number >= grower.family.fewest]
        found.sort(key=lambda one: one.score)
        by_number = {
            one.terms.number: one for one in reversed(found) if abs(one.terms.number - found[0].terms.number) < 3
        }
        kept = [one.candidate for one in [*found[:_KEPT], *by_number.values()]]
        return list(dict.fromkeys(kept)) if found and found[0].score < to_beat + _MARGIN else []
