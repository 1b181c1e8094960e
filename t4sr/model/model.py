"""A formula with its distinct constants: where each stands, what it is called, and the values that it may take."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from t4sr.expression.formula import Formula
from t4sr.expression.operators import CONSTANT, NUMBER, VARIABLE
from t4sr.runtime.arrays import BoolArray, FloatArray, IntArray

_UNBOUNDED = np.array([[-np.inf, np.inf]])


class Terms(NamedTuple):
    """Of a sum of like terms: the keys of its parts in `like_terms.yaml`."""

    shape: str
    baseline: str
    number: int
    has_one_form: bool = True  # all terms share the shape's constant of form, if it has one


class Model(NamedTuple):
    formula: Formula  # holds the constants' values; NaN is a value still to be found
    ties: IntArray  # for each constant node in the formula, which of the distinct constants it is
    bounds: FloatArray  # [constant, 2]; equal bounds hold a constant fixed
    names: tuple[str, ...] = ()  # none for a formula that the search made
    title: str | None = None  # of a named model
    order: tuple[tuple[str, ...], ...] = ()  # sets of names that could change places, by their rising first values
    terms: Terms | None = None

    @classmethod
    def of(cls, formula: Formula) -> "Model":
        """Every constant node is a constant of its own, without a name or bounds."""
        count = np.count_nonzero(formula.tokens == CONSTANT)
        return cls(formula, np.arange(count), _UNBOUNDED.repeat(count, axis=0))

    @property
    def values(self) -> FloatArray:
        values = np.empty(len(self.bounds))
        values[self.ties] = self.formula.constants
        return values

    def with_values(self, values: FloatArray) -> "Model":
        return self._replace(formula=self.formula.with_constants(values[self.ties]))

    @property
    def free(self) -> BoolArray:
        return self.bounds[:, 0] < self.bounds[:, 1]

    @property
    def on_bounds(self) -> BoolArray:
        return self.free & (self.values[:, None] == self.bounds).any(axis=1)

    @property
    def is_within_bounds(self) -> bool:
        return bool(((self.bounds[:, 0] <= self.values) & (self.values <= self.bounds[:, 1])).all())

    def holding(self, constant: int, value: float) -> "Model":
        values, bounds = self.values, self.bounds.copy()
        values[constant] = bounds[constant] = value
        return self.with_values(values)._replace(bounds=bounds)

    def with_sets_in_order(self, places: Sequence[int]) -> "Model":
        """The set of `order` that is at each of these places takes the names of the first, the second, and so on."""
        renamed = {
            old: new for i, j in enumerate(places) for old, new in zip(self.order[j], self.order[i], strict=True)
        }
        return self._replace(names=tuple(renamed.get(name, name) for name in self.names))

    def with_names_in_order(self) -> "Model":
        """So that Top is above Bottom, whether the curve rises or falls."""
        firsts = [self.values[self.names.index(side[0])] for side in self.order]
        return self.with_sets_in_order(np.argsort(firsts, kind="stable").tolist()) if firsts else self

    def nodes_of(self, constant: int) -> list[int]:
        return np.flatnonzero(self.formula.tokens == CONSTANT)[self.ties == constant].tolist()

    def as_inputs(self, width: int, which: BoolArray | None = None) -> Formula:
        """With its constants, or those in `which`, as further columns after the table's own."""
        which = np.ones(len(self.bounds), bool) if which is None else which
        tokens, values = self.formula.tokens.copy(), self.formula.values.copy()
        nodes = np.flatnonzero(tokens == CONSTANT)[which[self.ties]]
        tokens[nodes], values[nodes] = VARIABLE, width + (which.cumsum() - 1)[self.ties[which[self.ties]]]
        return Formula(tokens, values)

    def free_part(self) -> "Model":
        """With the constants that are held fixed as plain numbers."""
        free = self.free
        if free.all():
            return self
        tokens = self.formula.tokens.copy()
        tokens[tokens == CONSTANT] = np.where(free[self.ties], CONSTANT, NUMBER)
        ties = (free.cumsum() - 1)[self.ties[free[self.ties]]]
        return Model(Formula(tokens, self.formula.values), ties, self.bounds[free])
