"""A partial form, such as `a*exp(-E/T)*f(conc)`: a frame with named constants, around functions to be found."""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from t4sr.arrays import FloatArray
from t4sr.expression.formula import Formula, variable
from t4sr.expression.operators import CONSTANT, VARIABLE
from t4sr.fitting.given import given_model
from t4sr.fitting.model import Model

MAX_FUNCTIONS = 4
_FIRST_HOLE = 10**6  # in the frame, each unknown function is a column from this one on


class Filling(NamedTuple):
    values: FloatArray  # of the frame's constants
    parts: tuple[Formula, ...]  # one for each unknown function


class Template(NamedTuple):
    frame: Model
    arguments: list[list[int]]  # the columns of each unknown function
    taken: tuple[str, ...]  # names that the parts' constants cannot have

    def holes(self) -> list[tuple[int, int]]:
        """Each unknown function's node in the frame, and its number."""
        nodes = enumerate(self.frame.formula.nodes())
        return [
            (node, int(value) - _FIRST_HOLE)
            for node, (token, value) in nodes
            if token == VARIABLE and value >= _FIRST_HOLE
        ]

    def filled(self, filling: Filling) -> Model:
        frame, formula, ties = self.frame, self.frame.with_values(filling.values).formula, self.frame.ties
        total = len(frame.bounds) + sum(len(part.constants) for part in filling.parts)
        for node, hole in reversed(self.holes()):
            own, before = len(filling.parts[hole].constants), np.count_nonzero(formula.tokens[:node] == CONSTANT)
            formula, ties = formula.replaced(node, filling.parts[hole]), np.insert(ties, before, np.full(own, -1))
        ties = np.where(ties < 0, len(frame.bounds) + np.cumsum(ties < 0) - 1, ties)
        spare = (name for n in count(1) if (name := f"c{n}") not in self.taken)
        names = (*frame.names, *(next(spare) for _ in range(total - len(frame.bounds))))
        return Model(
            formula, ties, np.vstack([frame.bounds, np.full((total - len(frame.bounds), 2), (-np.inf, np.inf))]), names
        )

    def nodes_of_parts(self, formula: Formula) -> list[int] | None:
        """None if the formula is not in this frame."""
        nodes, at, holes = [0] * len(self.arguments), 0, dict(self.holes())
        for node, (token, value) in enumerate(self.frame.formula.nodes()):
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
        """None if the formula is not in this frame, or a part has columns that are not its own."""
        if (nodes := self.nodes_of_parts(formula)) is None:
            return None
        parts, outside = tuple(map(formula.subtree, nodes)), formula.tokens == CONSTANT
        if not all(set(part.columns) <= set(own) for part, own in zip(parts, self.arguments, strict=True)):
            return None
        for node, part in zip(nodes, parts, strict=True):
            outside[node : node + part.size] = False
        values = self.frame._replace(formula=self.frame.formula.with_constants(formula.values[outside])).values
        return Filling(values.clip(*self.frame.bounds.T), parts)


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

    frame = given_model(text, columns, unknown_function=hole)
    return Template(frame, arguments, (*columns, *frame.names)), derived
