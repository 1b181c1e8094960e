"""Turns what the search found into an answer: the chosen formula, the front and the rivals."""

import math
from typing import NamedTuple

import numpy as np

from t4sr.expression.algebra import skeleton
from t4sr.expression.evaluate import evaluate
from t4sr.search.pool import front_of
from t4sr.search.population import Population
from t4sr.search.scorer import Candidate, Scorer
from t4sr.search.tidy import polished, pruned, snapped


class Answer(NamedTuple):
    chosen: Candidate
    front: list[Candidate]  # holds the chosen formula
    rivals: list[Candidate]


def _form(scorer: Scorer, candidate: Candidate) -> str:
    return skeleton(scorer.normalised(candidate.formula) or ())


def _is_usable(scorer: Scorer, candidate: Candidate) -> bool:
    if not (candidate.defined and scorer.prior.permits(candidate.formula)):
        return False
    return bool(np.isfinite(evaluate(candidate.formula, scorer.objective.data.inputs)).all())


def _distinct(scorer: Scorer, candidates: list[Candidate]) -> list[Candidate]:
    """Best first, without other spellings of a better one."""
    kept: dict[str, Candidate] = {}
    for candidate in sorted(candidates, key=lambda candidate: candidate.score):
        if all(abs(candidate.fit.loss - other.fit.loss) > 1e-6 for other in kept.values()):
            kept.setdefault(_form(scorer, candidate), candidate)
    return list(kept.values())


def _rivals(scorer: Scorer, chosen: Candidate, ranked: list[Candidate], members: list[Candidate]) -> list[Candidate]:
    """The likeliest other forms, and the simplest that hold up, which variants of the chosen one would crowd out."""

    def holds_up(rival: Candidate) -> bool:
        return chosen.score < rival.score < chosen.score + scorer.options.rival_margin and _is_usable(scorer, rival)

    near = [
        m
        for m in members
        if m.structural_cost < chosen.structural_cost and m.score < chosen.score + 1.5 * scorer.options.rival_margin
    ]
    near = [m for m in near if m.fit.scale < 2 * chosen.fit.scale]  # on few rows, brevity can pay for a plainly bad fit
    simpler = [snapped(scorer, member) for member in sorted(near, key=lambda member: member.structural_cost)[:4]]
    rivals = [rival for rival in _distinct(scorer, [chosen, *ranked, *simpler]) if holds_up(rival)]
    simplest = sorted(
        (rival for rival in rivals if rival.structural_cost < chosen.structural_cost),
        key=lambda rival: rival.structural_cost,
    )[:2]
    kept = list(dict.fromkeys([*simplest, *rivals]))[: scorer.options.most_rivals]
    return [rival for rival in rivals if rival in kept]


def finish(population: Population) -> Answer:
    """The rule: of the formulas that have a value on every row, choose the one with the shortest description."""
    scorer = population.scorer
    if not population.leader.exact:
        population.widen()
    members = sorted((m for m in population.pool.members if m.defined), key=lambda member: member.score)
    close = [member for member in members[:14] if member.score < members[0].score + 2 * scorer.options.rival_margin]
    tidied = [polished(scorer, member, 3 if rank == 0 else 1) for rank, member in enumerate(close[:3])]
    if not members[0].exact:
        tidied += [snapped(scorer, pruned(scorer, member)) for member in close[3:]]
    ranked = _distinct(scorer, tidied)
    chosen = next(candidate for candidate in [*ranked, *members, population.flat] if _is_usable(scorer, candidate))
    rivals = [] if chosen.exact else _rivals(scorer, chosen, ranked, members)

    size, others = chosen.formula.size, front_of([*tidied, *members])
    front = [m for m in others if m.formula.size < size and m.fit.loss > chosen.fit.loss + 1e-3] + [chosen]
    if not chosen.exact:
        front += [m for m in others if m.formula.size > size and m.fit.loss < chosen.fit.loss - 0.02][:2]
    while len(front) > scorer.options.longest_front:
        gains = [math.inf if b is chosen else a.fit.loss - b.fit.loss for a, b in zip(front, front[1:], strict=False)]
        del front[1 + gains.index(min(gains))]
    return Answer(chosen, [member for member in front if scorer.prior.permits(member.formula)] or [chosen], rivals)
