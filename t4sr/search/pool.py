"""The best formulas so far, and the choice of which one to work on next."""

from collections import Counter
from itertools import compress

import numpy as np

from t4sr.runtime.arrays import BoolArray, FloatArray, IntArray
from t4sr.search.options import Options
from t4sr.search.scorer import Candidate


class Pool:
    """The first few layers of the front of structural cost against misfit.

    Every added term improves a wrong formula a little. Light formulas are kept and worked on however badly they fit,
    because a law is more often one edit from those than from a pile of corrections.
    """

    def __init__(self, options: Options) -> None:
        self.options = options
        self.members: list[Candidate] = []
        self.attempts: Counter[str] = Counter()  # at fitting each form to the confirming rows
        self._table = np.empty((0, 3))  # each member's structural cost, misfit and loss

    def beaten_by(self, costs: FloatArray, misfits: FloatArray) -> IntArray:
        """For each formula, how many members are both as light and better."""
        return ((self._table[:, :1] <= costs + 0.3) & (self._table[:, 1:2] < misfits)).sum(axis=0)

    def has_room(self, costs: FloatArray, misfits: FloatArray) -> BoolArray:
        return self.beaten_by(costs, misfits) < self.options.pool_depth

    def add(self, new: Candidate) -> bool:
        """False if it is beaten too often, or is a member again, with or without idle parts."""
        members = []
        for old in self.members:
            gap = abs(old.fit.loss - new.fit.loss)
            if old.key == new.key or (gap < 2e-5 and old.exact == new.exact):
                if old.score <= new.score + 1e-3:
                    return False
            elif gap < 0.01 and old.structural_cost < new.structural_cost - 2.5 and old.score < new.score:
                return False
            elif not (gap < 0.01 and new.structural_cost < old.structural_cost - 2.5 and new.score < old.score):
                members.append(old)
        members.append(new)
        self._table = np.array([(member.structural_cost, member.misfit, member.fit.loss) for member in members])
        kept = self.has_room(self._table[:, 0], self._table[:, 1])
        kept[np.argsort([member.score for member in members])[: 2 * self.options.pool_depth]] = True
        self.members, self._table = list(compress(members, kept)), self._table[kept]
        return bool(kept[-1])

    def best(self, layers: int) -> list[Candidate]:
        """The outer layers, and the best by score."""
        outer = compress(self.members, self.beaten_by(self._table[:, 0], self._table[:, 1]) < layers)
        return list(dict.fromkeys([*sorted(self.members, key=lambda member: member.score)[: 4 * layers], *outer]))

    def elbow(self) -> Candidate:
        """The formula that fits best for its cost."""
        return self.members[(self._table[:, 0] + self.options.worth_at_the_elbow * self._table[:, 2]).argmin()]

    def choose(self, move: str, worth_of_fit: tuple[float, float], rng: np.random.Generator) -> Candidate:
        """The best by its score, for its cost, or under a limit on the cost. Each visit by this move sets it back."""
        costs, misfits = self._table[:, 0], self._table[:, 1]
        scores = np.array([member.score for member in self.members])
        lightest, heaviest = self.options.parent_costs
        heaviest = max(min(costs[scores.argmin()] + 8, heaviest), lightest + 10)
        is_new = move not in self.members[scores.argmin()].visits
        if rng.random() < self.options.share_of_the_leader[is_new]:
            merits = scores
        elif rng.random() < self.options.share_of_elbows:
            merits = costs + np.exp(rng.uniform(*np.log(worth_of_fit))) * self._table[:, 2]
        else:
            limit = max(lightest + (heaviest - lightest) * rng.beta(*self.options.parent_beta), costs.min())
            merits = np.where(costs <= limit, misfits, np.inf)
        visits = np.array([member.visits.get(move, 0) for member in self.members])
        parent = self.members[
            np.where(
                merits < np.inf, merits.argsort().argsort() + self.options.visit_penalty * visits**1.5, np.inf
            ).argmin()
        ]
        parent.visits[move] = parent.visits.get(move, 0) + 1
        return parent
