"""A formula as compiled code reads it: tokens in prefix order, and one number beside each."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple, TypeVar

import numpy as np

from t4sr.expression.operators import ARITY, BY_NAME, BY_TOKEN, CB, CONSTANT, MUL, NUMBER, POW, SQ, SQRT, VARIABLE
from t4sr.runtime.arrays import FloatArray, IntArray

T = TypeVar("T")
MAX_SIZE = 200
#: The exponents that are written with operators of one operand, outermost first.
POWERS: dict[float, tuple[int, ...]] = {
    1: (),
    2: (SQ,),
    3: (CB,),
    4: (SQ, SQ),
    6: (SQ, CB),
    0.5: (SQRT,),
    1.5: (CB, SQRT),
}
_ARITY = ARITY.tolist()


class Formula(NamedTuple):
    """`values` holds a fitted CONSTANT's or fixed NUMBER's value and a VARIABLE's column, and is 0 elsewhere."""

    tokens: IntArray
    values: FloatArray

    @classmethod
    def of(cls, nodes: Sequence[tuple[int, float]]) -> "Formula":
        tokens, values = zip(*nodes, strict=True)
        return cls(np.array(tokens, np.int64), np.array(values, np.float64))

    @classmethod
    def from_network(cls, ids: IntArray) -> "Formula":
        """The formula that a network's token ids spell, with every constant at 1."""
        is_input = (ids >= VARIABLE) & (ids < NUMBER)
        values = np.where(is_input, ids - VARIABLE, (ids == CONSTANT) | (ids == NUMBER))
        return cls(np.where(is_input, VARIABLE, ids).astype(np.int64), values.astype(np.float64))

    @classmethod
    def from_words(cls, words: Sequence[str], own: Mapping[str, int | None] = MappingProxyType({})) -> "Formula":
        """Reads what `words` writes. `own` has the tokens of users' functions."""
        nodes = []
        for word in words:
            if word in BY_NAME and BY_NAME[word].arity:
                nodes.append((BY_NAME[word].token, 0.0))
            elif token := own.get(word):
                nodes.append((token, 0.0))
            elif word[:1] == "x" and word[1:].isdecimal() and int(word[1:]) > 0:
                nodes.append((VARIABLE, int(word[1:]) - 1.0))
            else:
                nodes.append((CONSTANT if word.startswith("C=") else NUMBER, float(word.removeprefix("C="))))
        if complete_length([token for token, _ in nodes]) != len(nodes):
            raise ValueError(f"not one complete formula: {' '.join(words)}")
        return cls.of(nodes)

    def words(self) -> list[str]:
        """For example `mul C=9.81 sq x1`; a fixed number stands bare."""
        leaves: dict[int, Callable[[float], str]] = {
            VARIABLE: lambda value: f"x{int(value) + 1}",
            CONSTANT: lambda value: f"C={value!r}",
            NUMBER: repr,
        }
        return [leaves[token](value) if token in leaves else BY_TOKEN[token].name for token, value in self.nodes()]

    def nodes(self) -> list[tuple[int, float]]:
        return list(zip(self.tokens.tolist(), self.values.tolist(), strict=True))

    @property
    def size(self) -> int:
        return len(self.tokens)

    @property
    def constants(self) -> FloatArray:
        return self.values[self.tokens == CONSTANT]

    @property
    def columns(self) -> list[int]:
        return sorted({int(column) for column in self.values[self.tokens == VARIABLE]})

    def with_constants(self, constants: FloatArray) -> "Formula":
        values = self.values.copy()
        values[self.tokens == CONSTANT] = constants
        return Formula(self.tokens, values)

    def frozen(self) -> "Formula":
        """With its constants as fixed numbers."""
        return Formula(np.where(self.tokens == CONSTANT, NUMBER, self.tokens), self.values)

    def end_of(self, node: int) -> int:
        return node + (complete_length(self.tokens[node:].tolist()) or 0)

    def subtree(self, node: int) -> "Formula":
        end = self.end_of(node)
        return Formula(self.tokens[node:end], self.values[node:end])

    def replaced(self, node: int, subtree: "Formula") -> "Formula":
        end = self.end_of(node)
        return Formula(
            np.concatenate([self.tokens[:node], subtree.tokens, self.tokens[end:]]),
            np.concatenate([self.values[:node], subtree.values, self.values[end:]]),
        )

    def substituted(self, inputs: Sequence["Formula"]) -> "Formula":
        """The formula with `inputs[j]` in the place of column j."""
        nodes = []
        for token, value in self.nodes():
            nodes += inputs[int(value)].nodes() if token == VARIABLE else [(token, value)]
        return Formula.of(nodes)

    def fold(self, leaf: Callable[[int, float], T], branch: Callable[..., T]) -> T:
        """Builds a result from the leaves up, by `leaf(token, value)` and `branch(token, *operands)`."""
        stack: list[T] = []
        for token, value in reversed(self.nodes()):
            arity = _ARITY[token]
            stack.append(branch(token, *[stack.pop() for _ in range(arity)]) if arity else leaf(token, value))
        return stack[0]


_ALONE = {token: Formula(np.array([token], np.int64), np.zeros(1)) for token in range(len(ARITY))}


def complete_length(tokens: Sequence[int]) -> int | None:
    """How many of the first tokens make one whole tree; None if they run out first."""
    open_slots = 1
    for position, token in enumerate(tokens):
        open_slots += _ARITY[token] - 1
        if open_slots == 0:
            return position + 1
    return None


def _leaf(token: int, value: float) -> Formula:
    return Formula(_ALONE[token].tokens.copy(), np.array([value], np.float64))


def variable(column: int) -> Formula:
    return _leaf(VARIABLE, column)


def constant(value: float) -> Formula:
    return _leaf(CONSTANT, value)


def number(value: float) -> Formula:
    return _leaf(NUMBER, value)


def chain(operator: T, operands: Sequence[Sequence[T]]) -> list[T]:
    """Any number of operands under a binary operator, in prefix order, nested from the right."""
    items: list[T] = []
    for operand in operands[:-1]:
        items.append(operator)
        items += operand
    return [*items, *operands[-1]]


def apply(token: int, *operands: Formula) -> Formula:
    """The operator over its operands. A binary one takes any number of them."""
    own = _ALONE[token]
    pieces = [own, *operands] if _ARITY[token] == 1 else chain(own, [[operand] for operand in operands])
    return Formula(np.concatenate([piece[0] for piece in pieces]), np.concatenate([piece[1] for piece in pieces]))


def monomial(atoms: list[Formula], exponents: IntArray | FloatArray, coefficient: float) -> Formula:
    powers = [atom if n == 1 else apply(POW, atom, number(n)) for atom, n in zip(atoms, exponents, strict=True) if n]
    return apply(MUL, constant(coefficient), *powers)
