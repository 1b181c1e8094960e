"""Turns what the search found into an answer: the chosen formula, the front and the rivals."""

import math
from typing import NamedTuple

import numpy as np

from t4sr.expression.algebra import skeleton
from t4sr.expression.evaluate import evaluate
from t4sr.search.engine import Search
from t4sr.search.pool import front_of
from t4sr.search.problem import Candidate, Problem
from t4sr.search.tidy import polished, pruned, snapped

_LONGEST_FRONT, _MOST_RIVALS = 10, 5
_RIVAL_MARGIN = 9.0  # in nats of description length


class Answer(NamedTuple):
    chosen: Candidate
    front: list[Candidate]  # holds the chosen formula
    rivals: list[Candidate]


def _form(problem: Problem, candidate: Candidate) -> str:
    return skeleton(problem.normalised(candidate.formula) or ())


def _is_usable(problem: Problem, candidate: Candidate) -> bool:
    if not (candidate.defined and problem.permits(candidate.formula)):
        return False
    return bool(np.isfinite(evaluate(candidate.formula, problem.inputs)).all())


def _distinct(problem: Problem, candidates: list[Candidate]) -> list[Candidate]:
    """Best first, without other spellings of a better one."""
    kept: dict[str, Candidate] = {}
    for candidate in sorted(candidates, key=lambda candidate: candidate.score):
        if all(abs(candidate.fit.loss - other.fit.loss) > 1e-6 for other in kept.values()):
            kept.setdefault(_form(problem, candidate), candidate)
    return list(kept.values())


def _rivals(problem: Problem, chosen: Candidate, ranked: list[Candidate], members: list[Candidate]) -> list[Candidate]:
    """The likeliest other forms, and the simplest that hold up, which variants of the chosen one would crowd out."""

    def holds_up(rival: Candidate) -> bool:
        return chosen.score < rival.score < chosen.score + _RIVAL_MARGIN and _is_usable(problem, rival)

    near = [m for m in members if m.bulk < chosen.bulk and m.score < chosen.score + 1.5 * _RIVAL_MARGIN]
    near = [m for m in near if m.fit.scale < 2 * chosen.fit.scale]  # on few rows, brevity can pay for a plainly bad fit
    simpler = [snapped(problem, member) for member in sorted(near, key=lambda member: member.bulk)[:4]]
    rivals = [rival for rival in _distinct(problem, [chosen, *ranked, *simpler]) if holds_up(rival)]
    simplest = sorted((rival for rival in rivals if rival.bulk < chosen.bulk), key=lambda rival: rival.bulk)[:2]
    kept = list(dict.fromkeys([*simplest, *rivals]))[:_MOST_RIVALS]
    return [rival for rival in rivals if rival in kept]


def finish(search: Search) -> Answer:
    """The rule: of the formulas that have a value on every row, choose the one with the shortest description."""
    problem = search.problem
    if not search.leader.exact:
        search.widen()
    members = sorted((m for m in search.pool.members if m.defined), key=lambda member: member.score)
    close = [member for member in members[:14] if member.score < members[0].score + 2 * _RIVAL_MARGIN]
    tidied = [polished(problem, member, 3 if rank == 0 else 1) for rank, member in enumerate(close[:3])]
    if not members[0].exact:
        tidied += [snapped(problem, pruned(problem, member)) for member in close[3:]]
    ranked = _distinct(problem, tidied)
    chosen = next(candidate for candidate in [*ranked, *members, search.flat] if _is_usable(problem, candidate))
    rivals = [] if chosen.exact else _rivals(problem, chosen, ranked, members)

    size, others = chosen.formula.size, front_of([*tidied, *members])
    front = [m for m in others if m.formula.size < size and m.fit.loss > chosen.fit.loss + 1e-3] + [chosen]
    if not chosen.exact:
        front += [m for m in others if m.formula.size > size and m.fit.loss < chosen.fit.loss - 0.02][:2]
    while len(front) > _LONGEST_FRONT:
        gains = [math.inf if b is chosen else a.fit.loss - b.fit.loss for a, b in zip(front, front[1:], strict=False)]
        del front[1 + gains.index(min(gains))]
    return Answer(chosen, [member for member in front if problem.permits(member.formula)] or [chosen], rivals)
