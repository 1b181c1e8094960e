"""Turns what the search found into an answer: the chosen formula, the front and the rivals."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from t4sr.expression.algebra import skeleton
from t4sr.expression.evaluate import evaluate
from t4sr.prior.cost import cost_of_length
from t4sr.search.named import is_proper, recognised
from t4sr.search.pool import front_of
from t4sr.search.population import Population
from t4sr.search.scorer import BROKEN, Candidate, Scorer
from t4sr.search.tidy import in_any_units, polished, pruned, snapped
from t4sr.search.weighing import Weighed, as_approximation, is_approximation, unweighed, weighed

_CLEARLY_BETTER = 0.3  # in the loss per row
_SAME_LOSS = 1e-3  # in nats over all rows


class Answer(NamedTuple):
    ranked: list[Weighed]  # distinct functions, the chosen one first
    rivals: list[Weighed]
    front: list[Weighed]  # holds the chosen formula
    guesses: list[Weighed]
    is_approximation: bool = False
    contradicted: str = ""  # a statement of the user's that the data speak against


def _is_allowed(scorer: Scorer, candidate: Candidate) -> bool:
    prior = scorer.prior
    return not candidate.broken and prior.permits(candidate.formula) and prior.known.has_the_shape(candidate.formula)


def _is_usable(scorer: Scorer, candidate: Candidate) -> bool:
    if not (candidate.defined and _is_allowed(scorer, candidate)):
        return False
    return bool(np.isfinite(evaluate(candidate.formula, scorer.objective.data.inputs)).all())


def _fit_alike(a: Weighed, b: Weighed) -> bool:
    own = a.likeliest
    theirs = (found.fit for _, found in b.scores if found.likelihood == own.likelihood)
    return any(abs(fit.loss - own.fit.loss) * len(fit.residuals) < _SAME_LOSS for fit in theirs)


def _distinct(scorer: Scorer, forms: list[Weighed]) -> list[Weighed]:
    """Likeliest first, with one spelling of each function: the user's or a named one, if there is one."""
    kept: list[tuple[Weighed, str]] = []
    for form in sorted(forms, key=lambda form: form.score):
        own = form.candidate
        key = own.key if own.fit.model.names else skeleton(scorer.normalised(own.formula) or ())
        for i, (earlier, its_key) in enumerate(kept):
            other = earlier.candidate
            if key == its_key or _fit_alike(form, earlier):
                is_as_short = len(own.fit.precision) <= len(other.fit.precision)
                if own.fit.model.names and not other.fit.model.names and is_as_short:
                    scores = [(score + earlier.score - form.score, found) for score, found in form.scores]
                    kept[i] = (Weighed(own, scores), its_key)
                break
        else:
            kept.append((form, key))
    return [form for form, _ in kept if form.score < math.inf]


def _rivals(scorer: Scorer, chosen: Weighed, others: list[Weighed]) -> list[Weighed]:
    """The likeliest other forms, and the simplest that hold up, which variants of the chosen one would crowd out."""
    options, best = scorer.options, chosen.candidate
    rivals = [rival for rival in others if rival.score < chosen.score + options.rival_margin]
    simpler = [rival for rival in rivals if rival.candidate.structural_cost < best.structural_cost]
    simpler = [rival for rival in simpler if rival.candidate.fit.scale < 2 * best.fit.scale]
    simplest = sorted(simpler, key=lambda rival: rival.candidate.structural_cost)[:1]
    most = options.rivals_to_list([math.exp(chosen.score - rival.score) for rival in rivals])
    kept = [*rivals[:most], *simplest]
    return [rival for rival in rivals if rival in kept]


def _front(scorer: Scorer, chosen: Candidate, others: list[Candidate], longer: int) -> list[Candidate]:
    size, others = chosen.formula.size, front_of(other for other in others if _is_allowed(scorer, other))
    front = [m for m in others if m.formula.size < size and m.fit.loss > chosen.fit.loss + 1e-3] + [chosen]
    front += [m for m in others if m.formula.size > size and m.fit.loss < chosen.fit.loss - 0.02][:longer]
    while len(front) > scorer.options.longest_front:
        gains = [math.inf if b is chosen else a.fit.loss - b.fit.loss for a, b in zip(front, front[1:], strict=False)]
        del front[1 + gains.index(min(gains))]
    return front


def _exact_answer(population: Population, members: list[Candidate]) -> Answer | None:
    """Of exact formulas, the cheapest to write down."""
    scorer = population.scorer
    close = [member for member in members[:3] if member.score < members[0].score + 2 * scorer.options.rival_margin]
    tidied = [polished(scorer, own, 1 if rank else 3) for rank, own in enumerate(close) if not own.fit.model.names]
    exact = [candidate for candidate in [*sorted(tidied, key=lambda one: one.score), *members] if candidate.exact]
    if not (best := next(filter(partial(_is_usable, scorer), exact), None)):
        return None
    chosen = unweighed(scorer, recognised(scorer, best) or best, 0.0)

    def beside(other: Candidate) -> Weighed:
        return chosen if other is chosen.candidate else unweighed(scorer, other, 0.0 if other.exact else math.inf)

    front = _front(scorer, chosen.candidate, [member for member in members if not member.exact], 0)
    return Answer([chosen], [], list(map(beside, front)), list(map(beside, population.guesses)))


def _contenders(
    population: Population, weigh: Callable[[Candidate], Weighed], members: list[Candidate]
) -> list[Weighed]:
    """The forms that might be likeliest, tidied. When time is short, the best named and searched ones come first."""
    scorer, options = population.scorer, population.scorer.options
    named = sorted(filter(is_proper, population.named.values()), key=lambda candidate: candidate.score)

    def rough(candidate: Candidate) -> float:
        return candidate.score + cost_of_length(candidate.formula, candidate.cost)

    searched = sorted((member for member in members if not member.fit.model.names), key=rough)
    limit = min(map(rough, [*named[:1], *searched[:1], *members[:1]])) + 2 * options.rival_margin
    lightest = sorted((m for m in searched if rough(m) < limit), key=lambda member: member.structural_cost)[:4]
    close = [one for one in named[: options.named_weighed] if one.score < limit]
    found = list(map(weigh, [*population.guesses, *(close if len(close) > 3 else named[:3])]))  # another noise may suit
    unpolished: list[Weighed] = []
    for rank, member in enumerate(dict.fromkeys([*searched[: options.searched_weighed], *lightest])):
        if rank and (rough(member) > limit or scorer.worker.is_late()):
            continue
        tidy = polished(scorer, member, 1 if rank else 3) if rank < 3 else snapped(scorer, pruned(scorer, member))
        tidy = tidy if tidy.exact else in_any_units(scorer, tidy)
        found += map(weigh, filter(None, [tidy, recognised(scorer, tidy) if rank < 2 else None]))
        unpolished += found[-1:] if rank >= 3 else []
    for form in sorted(unpolished, key=lambda form: form.score)[:2]:  # weighing may have brought one to the fore
        if form.score < min(other.score for other in found) + options.rival_margin and not scorer.worker.is_late():
            tidy = polished(scorer, form.candidate, 1)
            found.append(weigh(tidy if tidy.exact else in_any_units(scorer, tidy)))
    return found


def nothing_keeps_to(broken: str) -> ValueError:
    return ValueError(
        f"no formula was found that keeps to {broken or 'what was stated'}; check that, or allow more time"
    )


def _contradicted(population: Population, chosen: Candidate) -> str:
    breaker, options = population.best_breaker, population.scorer.options
    is_better = breaker and breaker.score - BROKEN < chosen.score - options.rival_margin
    return breaker.broken if breaker and is_better and breaker.fit.loss < chosen.fit.loss - _CLEARLY_BETTER else ""


def finish(population: Population) -> Answer:
    """The rule: of the formulas that have a value on every row, choose the most probable."""
    scorer = population.scorer
    origins, leader = scorer.prior.origins, population.leader.formula
    if not set(origins.of).isdisjoint(leader.columns):
        population.admit(origins.counted(leader), "origin", prune=True)
    if not (set(origins.twins.values()).isdisjoint(leader.columns) or origins.arguments or origins.scales):
        population.admit(origins.expanded(leader), "origin", prune=True)  # an offset may only undo the origin
    if not population.leader.exact:
        population.widen()
    population.settle()
    members = [m for m in population.pool.members if (is_proper(m) if m.fit.model.title else m.defined)]
    members = sorted((member for member in members if not member.broken), key=lambda member: member.score)
    if members and members[0].exact and (answer := _exact_answer(population, members)):
        return answer
    members = [member for member in members if not member.exact] or [population.flat]
    approximate = is_approximation(scorer, members[0])
    weigh = partial(as_approximation if approximate else weighed, scorer)
    if approximate:
        forms = sorted(map(weigh, [*members, *population.guesses]), key=lambda form: form.score)
        forms += [
            weigh(polished(scorer, form.candidate, 1)) for form in forms[:3] if not form.candidate.fit.model.names
        ]
    else:
        forms = _contenders(population, weigh, members)
    exact = [form.candidate for form in forms if form.candidate.exact]  # tidying may have found one
    if exact and (answer := _exact_answer(population, [exact[0], *members])):
        return answer
    forms = _distinct(scorer, [*forms, flat := weigh(population.flat)])
    forms = [form for form in forms if form.score < forms[0].score + 2 * scorer.options.rival_margin]
    spare = (weigh(member) for member in members if _is_usable(scorer, member))
    chosen, *others = [form for form in forms if _is_usable(scorer, form.candidate)] or [next(spare, flat)]
    if not _is_allowed(scorer, chosen.candidate) and any(scorer.prior.known):
        raise nothing_keeps_to(population.leader.broken or population.flat.broken)

    known = {form.candidate: form for form in [*others, chosen]}
    longer = scorer.options.longest_front if approximate else 2
    on_front = _front(scorer, chosen.candidate, [*known, *members], longer)
    front, guesses = ([known.get(one) or weigh(one) for one in some] for some in (on_front, population.guesses))
    return Answer(
        [chosen, *others],
        _rivals(scorer, chosen, others),
        front,
        guesses,
        approximate,
        _contradicted(population, chosen.candidate),
    )
