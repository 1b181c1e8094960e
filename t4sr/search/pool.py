"""The best formulas so far, and the choice of which one to work on next."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from t4sr.arrays import FloatArray
from t4sr.search.problem import Candidate, key_of

#: Parents are ranked as if there were only this many rows. Every added term improves a wrong formula a little, so
#: rankings that are hard to impress are what keeps the search from piling up terms.
PRETENDED_ROWS = (2, 3, 4, 6, 9, 14, 40, 512)
_KEPT_PER_RANKING = 25
_COST_OF_A_VISIT = 2.0  # in nats


def front_of(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Each formula that fits better than all smaller ones, smallest first."""
    front: list[Candidate] = []
    for member in sorted(candidates, key=lambda member: (member.formula.size, member.fit.loss)):
        if member.defined and (not front or (member.fit.loss < front[-1].fit.loss - 1e-4 and not front[-1].exact)):
            front.append(member)
    return front


class Pool:
    def __init__(self, rows: int) -> None:
        self.shares = np.minimum(1.0, np.array(PRETENDED_ROWS) / rows)
        self.members: dict[str, Candidate] = {}
        self.best_score: dict[str, float] = {}  # of every form ever added
        self.attempts: Counter[str] = Counter()  # at fitting each form to the confirming rows
        self.bars = np.full(len(PRETENDED_ROWS), np.inf)  # what it takes to be kept, in each ranking

    def merits(self, costs: ArrayLike, misfits: ArrayLike) -> FloatArray:
        """[ranking, formula]; lower is better."""
        return costs + np.multiply.outer(self.shares, misfits)

    def _merits_of_members(self) -> FloatArray:
        members = self.members.values()
        return self.merits([member.cost for member in members], [member.misfit for member in members])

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
        if len(self.best_score) % 20 == 0 and len(self.members) > _KEPT_PER_RANKING:
            self.members = {key_of(kept): kept for kept in self.best(_KEPT_PER_RANKING)}
            self.bars = np.sort(self._merits_of_members(), axis=1)[:, _KEPT_PER_RANKING - 1]
        return True

    def best(self, count: int) -> list[Candidate]:
        """The front, and the first `count` of each ranking."""
        members = list(self.members.values())
        firsts = [members[i] for i in self._merits_of_members().argsort(axis=1)[:, :count].ravel()]
        return list(dict.fromkeys([min(members, key=lambda m: m.score), *front_of(members), *firsts]))

    def choose(self, move: str, rng: np.random.Generator) -> Candidate:
        """The best formula by a random ranking, where each earlier visit by this move counts against it."""
        ranking, members = rng.integers(len(PRETENDED_ROWS)), list(self.members.values())
        tolls = np.array([member.visits.get(move, 0) for member in members]) ** 1.5
        tolls *= _COST_OF_A_VISIT * max(1.0, PRETENDED_ROWS[ranking] / 4)
        parent = members[np.argmin(self._merits_of_members()[ranking] + tolls)]
        parent.visits[move] = parent.visits.get(move, 0) + 1
        return parent
