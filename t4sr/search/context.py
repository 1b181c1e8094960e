"""What a move is, and what it is given."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from t4sr.expression.batch import Batch
from t4sr.expression.formula import Formula, variable
from t4sr.expression.tree_index import TreeIndex
from t4sr.runtime.arrays import FloatArray
from t4sr.search.scorer import Candidate, Scorer


class Proposer(Protocol):
    """A network, run eagerly or from exported graphs."""

    @property
    def max_inputs(self) -> int: ...

    def propose(self, table: FloatArray, count: int, rng: np.random.Generator) -> list[Formula]:
        """Formulas, with starting constants, for shuffled rows of y, x1..xk in which each column is of order one."""


class NoNetwork:
    max_inputs = 0

    def propose(self, table: FloatArray, count: int, rng: np.random.Generator) -> list[Formula]:
        return []


@dataclass
class Context:
    scorer: Scorer
    proposer: Proposer
    parent: Candidate
    visit: int  # how many times the move has had this parent before
    turn: int  # how many times the move has run before
    relevance: FloatArray  # of each of the prior's columns

    def __post_init__(self) -> None:
        self.objective, self.values = self.scorer.objective, self.scorer.objective.values
        self.rng, self.spend = self.scorer.run.rng, self.scorer.run.spend

    @cached_property
    def parts(self) -> TreeIndex:
        return TreeIndex(self.parent.formula)

    @cached_property
    def traced(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Each [node, row] on the confirming rows: the value, the value wanted, and the residual's slope by it."""
        return self.objective.working_response(self.parts)

    def columns(self, most: int = 10) -> list[int]:
        """Up to `most` columns worth trying: the parent's own, then others drawn by their relevance."""
        useful = np.array(self.scorer.prior.columns, int)
        merit = np.log(self.relevance) + 0.5 * self.rng.gumbel(size=len(useful))
        own, twins = self.parent.formula.columns, self.scorer.prior.origins.twins
        merit += 2.0 * np.isin(useful, [*own, *(column for column, twin in twins.items() if twin in own)])
        chosen, steady = sorted(useful[np.argsort(-merit)[:most]].tolist()), self.scorer.prior.steady
        if steady and own and steady.keys().isdisjoint(own) and self.rng.random() < 0.7:  # `uncover` brings them in
            chosen = [column for column in chosen if column not in steady] or chosen
        for i, column in enumerate(chosen):  # counted from its origin: mostly if the parent has it so, else by chance
            if column in twins and self.rng.random() < (
                0.85 if twins[column] in own else 0.15 if column in own else 0.5
            ):
                chosen[i] = twins[column]
        return chosen

    def variables(self, most: int = 10) -> list[Formula]:
        return [variable(column) for column in self.columns(most)]

    def some(self, items: list, most: int) -> list:
        """All of them, or a random choice of `most`."""
        return items if len(items) <= most else [items[i] for i in np.sort(self.rng.permutation(len(items))[:most])]


#: A move makes formulas, in the user's units and with starting constants. The search fits them and keeps the best.
Move = Callable[[Context], Iterator[Batch]]
