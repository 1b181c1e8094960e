"""The parts of a formula that moves work on, and the value that a part would need for the formula to be right."""

from collections.abc import Callable

import numpy as np

from t4sr.arrays import FloatArray
from t4sr.expression import operators as op
from t4sr.expression.formula import Formula

#: For an operator of one argument: the argument that gives the value `v`, on the branch of the present one `a`.
_INVERSES: dict[int, Callable[[FloatArray, FloatArray], FloatArray]] = {
    op.NEG: lambda v, a: -v,
    op.INV: lambda v, a: 1 / v,
    op.SQ: lambda v, a: np.copysign(np.sqrt(v), a),
    op.CB: lambda v, a: np.cbrt(v),
    op.SQRT: lambda v, a: v * v,
    op.EXP: lambda v, a: np.log(v),
    op.LOG: lambda v, a: np.exp(v),
    op.ABS: lambda v, a: np.copysign(v, a),
    op.SIN: lambda v, a: np.pi * np.rint(a / np.pi) + np.arcsin(v) * np.sign(np.cos(a)),
    op.COS: lambda v, a: np.pi * (np.floor(a / np.pi) + 0.5) - np.arcsin(v) * np.sign(np.sin(a)),
    op.TAN: lambda v, a: np.pi * np.rint(a / np.pi) + np.arctan(v),
    op.TANH: lambda v, a: np.arctanh(v),
    op.SINH: lambda v, a: np.arcsinh(v),
    op.COSH: lambda v, a: np.copysign(np.arccosh(v), a),
    op.ASIN: lambda v, a: np.sin(v),
    op.ATAN: lambda v, a: np.tan(v),
}


class Anatomy:
    """Lists of nodes, by the part that each plays."""

    def __init__(self, formula: Formula) -> None:
        self.formula, tokens = formula, formula.tokens.tolist()
        self.operands: list[list[int]] = [[] for _ in tokens]
        self.parent = [-1] * len(tokens)
        waiting: list[int] = []
        for node, token in enumerate(tokens):
            if node:
                self.parent[node] = waiting.pop()
                self.operands[self.parent[node]].append(node)
            waiting += [node] * op.ARITY[token]
        above = [tokens[parent] if parent >= 0 else None for parent in self.parent]
        pairs = list(enumerate(zip(tokens, above, strict=True)))
        self.variables = [node for node, (token, _) in pairs if token == op.VARIABLE]
        self.functions = [node for node, (token, _) in pairs if op.IS_FUNCTION[token]]
        self.brackets = [node for node, (token, over) in pairs if token == op.ADD and over not in (op.ADD, None)]
        self.terms = [node for node, (token, over) in pairs if token != op.ADD and over == op.ADD]
        self.exponents = [self.operands[node][1] for node, (token, _) in pairs if token == op.POW]
        #: Where a term can be added: the whole formula, brackets and the arguments of functions.
        self.sums = sorted({0, *self.brackets, *(node + 1 for node in self.functions)})
        #: Where a factor can be put.
        self.products = sorted({*self.sums, *self.terms})
        #: Variables, functions, brackets, and their powers.
        self.factors = [node for node, (token, _) in pairs if token not in (op.MUL, op.ADD, op.CONSTANT, op.NUMBER)]
        self.factors += self.brackets

    def product_of(self, node: int) -> int:
        """The whole product that the node is a factor of."""
        while self.parent[node] >= 0 and self.formula.tokens[self.parent[node]] == op.MUL:
            node = self.parent[node]
        return node

    def subtrees(self, nodes: list[int]) -> list[Formula]:
        """The distinct ones that hold a variable."""
        found = {tuple(part.nodes()): part for part in map(self.formula.subtree, nodes)}
        return [part for part in found.values() if part.columns]

    def wanted(self, values: FloatArray, y: FloatArray) -> FloatArray:
        """For each node and row, the value at which the formula would equal y; NaN if there is none."""
        wanted = np.empty_like(values)
        wanted[0] = y
        for node, operands in enumerate(self.operands):
            token, goal = self.formula.tokens[node], wanted[node]
            if len(operands) == 1:
                wanted[node + 1] = _INVERSES[token](goal, values[node + 1])
            elif token == op.POW:
                base, exponent = values[operands]
                wanted[operands] = np.copysign(np.abs(goal) ** (1 / exponent), base), np.log(goal) / np.log(base)
            elif operands:
                others = values[operands[::-1]]
                wanted[operands] = goal - others if token == op.ADD else goal / others
        return wanted
