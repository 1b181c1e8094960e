"""The best formulas so far, and the choice of which one to work on next."""

from collections import Counter

import numpy as np

from t4sr.search.problem import Candidate, key_of

#: Parents are ranked as if there were only this many rows: the fewer, the more a short formula is favoured.
_PRETENDED_ROWS = (4, 8, 16, 48, 200)
_KEPT_PER_RANKING = 40
_COST_OF_A_VISIT = 6.0  # in nats


class Pool:
    def __init__(self, rows: int, exact_misfit: float) -> None:
        self.rows, self.exact_misfit = rows, exact_misfit
        self.members: dict[str, Candidate] = {}
        self.best_score: dict[str, float] = {}  # of every form ever added
        self.attempts: Counter[str] = Counter()  # at fitting each form to the confirming rows

    def _tempered(self, candidate: Candidate, pretended_rows: int) -> float:
        misfit = self.exact_misfit if candidate.exact else candidate.score - candidate.cost
        return candidate.cost + misfit * min(1.0, pretended_rows / self.rows)

    def add(self, candidate: Candidate) -> bool:
        """False if this form, or a cheaper spelling of the same function, is already known and no worse."""
        key = key_of(candidate)
        if candidate.score > self.best_score.get(key, np.inf) - 0.5:
            return False
        self.best_score[key] = candidate.score
        for other_key, other in self.members.items():
            if abs(other.fit.loss - candidate.fit.loss) < 2e-5 and not candidate.exact:
                if other.score <= candidate.score:
                    return False
                del self.members[other_key]
                break
        self.members[key] = candidate
        if len(self.members) > 2 * len(_PRETENDED_ROWS) * _KEPT_PER_RANKING:
            self.members = {key_of(kept): kept for kept in self.best(_KEPT_PER_RANKING)}
        return True

    def ranked(self, pretended_rows: int) -> list[Candidate]:
        return sorted(self.members.values(), key=lambda member: self._tempered(member, pretended_rows))

    def front(self) -> list[Candidate]:
        """Each formula that fits better than all smaller ones, smallest first."""
        front: list[Candidate] = []
        for member in sorted(self.members.values(), key=lambda member: (member.formula.size, member.fit.loss)):
            if member.defined and (not front or (member.fit.loss < front[-1].fit.loss and not front[-1].exact)):
                front.append(member)
        return front

    def best(self, count: int) -> list[Candidate]:
        """The front, and the first `count` of each ranking."""
        return list(dict.fromkeys(self.front() + [m for rows in _PRETENDED_ROWS for m in self.ranked(rows)[:count]]))

    def choose(self, move: str, rng: np.random.Generator) -> Candidate:
        """The best formula by a random one of the rankings, where each earlier visit by this move counts against it."""
        rows = _PRETENDED_ROWS[rng.integers(len(_PRETENDED_ROWS))]
        toll = _COST_OF_A_VISIT * max(1.0, rows / 8)
        parent = min(self.members.values(), key=lambda m: self._tempered(m, rows) + toll * m.visits.get(move, 0) ** 2)
        parent.visits[move] = parent.visits.get(move, 0) + 1
        return parent
