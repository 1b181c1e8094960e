"""The parts of a formula that moves work on, and the value that a part would need for the formula to be right."""

import numpy as np

from t4sr.expression import operators as op
from t4sr.expression.formula import Formula
from t4sr.runtime.arrays import FloatArray


class TreeIndex:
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
        self.sums = sorted(
            {0, *self.brackets, *(operand for node in self.functions for operand in self.operands[node])}
        )
        #: Where a factor can be put.
        self.products = sorted({*self.sums, *self.terms})
        #: Variables, functions, brackets, and their powers.
        self.factors = [node for node, (token, _) in pairs if token not in (op.MUL, op.ADD, op.CONSTANT, op.NUMBER)]
        self.factors += self.brackets

    def terms_of(self, node: int) -> list[int]:
        """Of the sum at this node; the node itself if it is no sum."""
        if self.formula.tokens[node] != op.ADD:
            return [node]
        return [term for operand in self.operands[node] for term in self.terms_of(operand)]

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
            if operands:
                wanted[operands] = op.BY_TOKEN[self.formula.tokens[node]].inverse(wanted[node], *values[operands])
        return wanted
