"""The best formulas so far, and the choice of which one to work on next."""

from collections import Counter
from collections.abc import Iterable
from itertools import compress

import numpy as np

from t4sr.arrays import BoolArray, FloatArray, IntArray
from t4sr.search.problem import Candidate

_DEPTH = 6  # a formula is kept until this many are both lighter and better
_LIGHTEST, _HEAVIEST = 8.0, 65.0  # the range of bulk that parents are sought in
_SPREAD = (1.5, 1.8)  # of a beta distribution over that range
_SHARE_OF_THE_LEADER = 0.08
_TOLL = 2.5  # places in the ranking, for a first visit


def front_of(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Each formula that fits better than all smaller ones, smallest first."""
    front: list[Candidate] = []
    for member in sorted(candidates, key=lambda member: (member.formula.size, member.fit.loss)):
        if member.defined and (not front or (member.fit.loss < front[-1].fit.loss - 1e-4 and not front[-1].exact)):
            front.append(member)
    return front


class Pool:
    """The first few layers of the front of bulk against misfit.

    Every added term improves a wrong formula a little. Light formulas are kept and worked on however badly they fit,
    because a law is more often one edit from those than from a pile of corrections.
    """

    def __init__(self) -> None:
        self.members: list[Candidate] = []
        self.attempts: Counter[str] = Counter()  # at fitting each form to the confirming rows
        self._table = np.empty((0, 3))  # each member's bulk, misfit and loss

    def beaten_by(self, bulks: FloatArray, misfits: FloatArray) -> IntArray:
        """For each formula, how many members are both as light and better."""
        return ((self._table[:, :1] <= bulks + 0.3) & (self._table[:, 1:2] < misfits)).sum(axis=0)

    def has_room(self, bulks: FloatArray, misfits: FloatArray) -> BoolArray:
        return self.beaten_by(bulks, misfits) < _DEPTH

    def add(self, new: Candidate) -> bool:
        """False if it is beaten too often, or is a member again, with or without idle parts."""
        members = []
        for old in self.members:
            gap = abs(old.fit.loss - new.fit.loss)
            if old.key == new.key or (gap < 2e-5 and old.exact == new.exact):
                if old.score <= new.score + 1e-3:
                    return False
            elif gap < 0.01 and old.bulk < new.bulk - 2.5 and old.score < new.score:
                return False
            elif not (gap < 0.01 and new.bulk < old.bulk - 2.5 and new.score < old.score):
                members.append(old)
        members.append(new)
        self._table = np.array([(member.bulk, member.misfit, member.fit.loss) for member in members])
        kept = self.has_room(self._table[:, 0], self._table[:, 1])
        kept[np.argsort([member.score for member in members])[: 2 * _DEPTH]] = True
        self.members, self._table = list(compress(members, kept)), self._table[kept]
        return bool(kept[-1])

    def best(self, layers: int) -> list[Candidate]:
        """The outer layers, and the best by score."""
        outer = compress(self.members, self.beaten_by(self._table[:, 0], self._table[:, 1]) < layers)
        return list(dict.fromkeys([*sorted(self.members, key=lambda member: member.score)[: 4 * layers], *outer]))

    def choose(self, move: str, rng: np.random.Generator) -> Candidate:
        """The best formula under a random bulk, where each earlier visit by this move sets it back."""
        bulks, misfits = self._table[:, 0], self._table[:, 1]
        scores = np.array([member.score for member in self.members])
        heaviest = max(min(bulks[scores.argmin()] + 8, _HEAVIEST), _LIGHTEST + 10)
        if rng.random() < _SHARE_OF_THE_LEADER:
            merits = scores
        else:
            limit = max(_LIGHTEST + (heaviest - _LIGHTEST) * rng.beta(*_SPREAD), bulks.min())
            merits = np.where(bulks <= limit, misfits, np.inf)
        visits = np.array([member.visits.get(move, 0) for member in self.members])
        parent = self.members[
            np.where(merits < np.inf, merits.argsort().argsort() + _TOLL * visits**1.5, np.inf).argmin()
        ]
        parent.visits[move] = parent.visits.get(move, 0) + 1
        return parent
