"""A frame is a formula with some parts taken out. Each gap is a further column."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from t4sr.expression.formula import Formula, apply, variable
from t4sr.expression.operators import ADD, ARITY, IS_FUNCTION, MUL, POW, VARIABLE

_MOST_COLUMNS = 9  # among which a set of its own is sought


class Frame(NamedTuple):
    formula: Formula
    first_gap: int  # the column
    parts: tuple[Formula, ...] = ()  # that were taken out

    def columns_of(self, formula: Formula) -> set[int]:
        """A gap counts as the columns of its part."""
        gaps = [self.parts[j - self.first_gap] for j in formula.columns if j >= self.first_gap]
        return {j for j in formula.columns if j < self.first_gap}.union(*map(self.columns_of, gaps))

    def is_gap(self, formula: Formula) -> bool:
        return formula.tokens[0] == VARIABLE and formula.values[0] >= self.first_gap

    def filled(self, formula: Formula, parts: list[Formula]) -> Formula:
        return formula.substituted([*map(variable, range(self.first_gap)), *parts])

    def without(self, columns: set[int]) -> "Frame":
        """Takes out whatever holds only these columns and is more than a product of powers.

        The terms of one sum make one part, and so do the factors of one product.
        """
        parts = list(self.parts)

        def is_own(formula: Formula) -> bool:
            return bool(formula.columns) and self.columns_of(formula) <= columns

        def emptied(formula: Formula) -> Formula:
            if is_own(formula) and not is_monomial(formula):
                parts.append(formula)
                return variable(self.first_gap + len(parts) - 1)
            if is_own(formula) or not ARITY[token := formula.tokens[0]]:
                return formula
            found = operands(formula)
            if token in (ADD, MUL) and len(own := list(filter(is_own, found))) > 1:
                found = [*(other for other in found if not is_own(other)), apply(token, *own)]
            return apply(token, *map(emptied, found))

        return Frame(emptied(self.formula), self.first_gap, tuple(parts))

    def sets_of_their_own(self) -> list[set[int]]:
        """The sets of several columns that enter through one part, and nowhere else. Small ones come first."""
        every = self.columns_of(self.formula)
        if len(every) > _MOST_COLUMNS:
            return []
        found = []
        for pieces in self._levels(self.formula, set()):
            for size in range(1, len(pieces) + 1):
                for chosen in combinations(pieces, size):
                    found.append(set().union(*chosen))
        return sorted(
            (own for i, own in enumerate(found) if 1 < len(own) < len(every) and own not in found[:i]), key=len
        )

    def _levels(self, formula: Formula, outside: set[int]) -> list[list[set[int]]]:
        """For each operator, its operands' columns, joined where they overlap, unless they are found outside too."""
        if not ARITY[formula.tokens[0]]:
            return []
        inside = operands(formula)
        held, joined = [self.columns_of(operand) for operand in inside], list[set[int]]()
        for own in filter(None, held):
            joined = [*(s for s in joined if not s & own), own.union(*(s for s in joined if s & own))]
        levels = [[own for own in joined if not own & outside]]
        for i, operand in enumerate(inside):
            levels += self._levels(operand, outside.union(*held[:i], *held[i + 1 :]))
        return levels


def operands(formula: Formula) -> list[Formula]:
    """All terms of a sum, all factors of a product, or the arguments."""
    token, found, node = formula.tokens[0], [], 1
    for _ in range(ARITY[token]):
        operand = formula.subtree(node)
        found += operands(operand) if operand.tokens[0] == token and token in (ADD, MUL) else [operand]
        node += operand.size
    return found


def is_monomial(formula: Formula) -> bool:
    exponents = [formula.subtree(formula.end_of(node + 1)) for node in np.flatnonzero(formula.tokens == POW)]
    is_plain = not (ADD in formula.tokens or IS_FUNCTION[formula.tokens].any())
    return is_plain and not any(VARIABLE in exponent.tokens for exponent in exponents)
