"""A partial form, such as `a*exp(-E/T)*f(conc)`: a skeleton with named constants, around functions to be found."""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from t4sr.expression.formula import Formula, variable
from t4sr.expression.operators import CONSTANT, VARIABLE
from t4sr.model.given import given_model
from t4sr.model.model import Model
from t4sr.runtime.arrays import FloatArray

MAX_FUNCTIONS = 4
_FIRST_HOLE = 10**6  # in the skeleton, each unknown function is a column from this one on


class Filling(NamedTuple):
    values: FloatArray  # of the skeleton's constants
    parts: tuple[Formula, ...]  # one for each unknown function


class Template(NamedTuple):
    skeleton: Model
    arguments: list[list[int]]  # the columns of each unknown function
    taken: tuple[str, ...]  # names that the parts' constants cannot have

    def holes(self) -> list[tuple[int, int]]:
        """Each unknown function's node in the skeleton, and its number."""
        nodes = enumerate(self.skeleton.formula.nodes())
        return [
            (node, int(value) - _FIRST_HOLE)
            for node, (token, value) in nodes
            if token == VARIABLE and value >= _FIRST_HOLE
        ]

    def filled(self, filling: Filling) -> Model:
        skeleton, formula, ties = self.skeleton, self.skeleton.with_values(filling.values).formula, self.skeleton.ties
        total = len(skeleton.bounds) + sum(len(part.constants) for part in filling.parts)
        for node, hole in reversed(self.holes()):
            own, before = len(filling.parts[hole].constants), np.count_nonzero(formula.tokens[:node] == CONSTANT)
            formula, ties = formula.replaced(node, filling.parts[hole]), np.insert(ties, before, np.full(own, -1))
        ties = np.where(ties < 0, len(skeleton.bounds) + np.cumsum(ties < 0) - 1, ties)
        spare = (name for n in count(1) if (name := f"c{n}") not in self.taken)
        names = (*skeleton.names, *(next(spare) for _ in range(total - len(skeleton.bounds))))
        return Model(
            formula,
            ties,
            np.vstack([skeleton.bounds, np.full((total - len(skeleton.bounds), 2), (-np.inf, np.inf))]),
            names,
        )

    def nodes_of_parts(self, formula: Formula) -> list[int] | None:
        """None if the formula is not in this skeleton."""
        nodes, at, holes = [0] * len(self.arguments), 0, dict(self.holes())
        for node, (token, value) in enumerate(self.skeleton.formula.nodes()):
            if at >= formula.size:
                return None
            if node in holes:
                nodes[holes[node]], at = at, formula.end_of(at)
            elif formula.tokens[at] == token and (token == CONSTANT or formula.values[at] == value):
                at += 1
            else:
                return None
        return nodes

    def filling_of(self, formula: Formula) -> Filling | None:
        """None if the formula is not in this skeleton, or a part has columns that are not its own."""
        if (nodes := self.nodes_of_parts(formula)) is None:
            return None
        parts, outside = tuple(map(formula.subtree, nodes)), formula.tokens == CONSTANT
        if not all(set(part.columns) <= set(own) for part, own in zip(parts, self.arguments, strict=True)):
            return None
        for node, part in zip(nodes, parts, strict=True):
            outside[node : node + part.size] = False
        values = self.skeleton._replace(formula=self.skeleton.formula.with_constants(formula.values[outside])).values
        return Filling(values.clip(*self.skeleton.bounds.T), parts)


def read_template(
    text: str, columns: Sequence[str], first_spare: int, converted: dict[int, int]
) -> tuple[Template, list[Formula]]:
    """And the arguments that are no bare columns, which become the columns from `first_spare` on.

    A function of a column may also use that column's `converted` twin.
    """
    names, arguments, derived = list[str](), list[list[int]](), list[Formula]()

    def hole(name: str, given: list[Formula]) -> Formula:
        if name in names or len(names) == MAX_FUNCTIONS:
            raise ValueError(
                f"a template has up to {MAX_FUNCTIONS} unknown functions, each once; see {name} in {text!r}"
            )
        if not given or any(len(own.constants) or not own.columns or own.columns[-1] >= _FIRST_HOLE for own in given):
            raise ValueError(f"the arguments of {name} in {text!r} must be made of the columns {', '.join(columns)}")
        own = []
        for argument in given:
            derived.extend([argument] * (argument.size > 1))
            own.append(argument.columns[0] if argument.size == 1 else first_spare + len(derived) - 1)
        names.append(name)
        arguments.append(list(dict.fromkeys([*own, *(converted[j] for j in own if j in converted)])))
        return variable(_FIRST_HOLE + len(names) - 1)

    skeleton = given_model(text, columns, unknown_function=hole)
    return Template(skeleton, arguments, (*columns, *skeleton.names)), derived
