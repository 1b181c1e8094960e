"""Functions that users define. Each is one operator, whose body the one interpreter reads as data.

A definition keeps its token for the life of the process, so formulas with different functions of one name never mix.
"""

import threading
from collections.abc import Mapping
from contextvars import ContextVar
from typing import NamedTuple

import numpy as np

from t4sr.expression import operators as op
from t4sr.expression.evaluate import DEFINITIONS, evaluate
from t4sr.expression.formula import Formula


class Own(NamedTuple):
    name: str
    arity: int
    body: Formula  # of its arguments as columns, with only the built-in operators
    text: str  # the whole definition
    token: int | None = None  # none with more than two arguments: it is then written out wherever it stands


#: By name, those that a formula may use while it is read.
IN_USE: ContextVar[Mapping[str, Own]] = ContextVar("own functions")
OWN: dict[int, Own] = {}
_HANDING_OUT = threading.Lock()


def registered(own: Own) -> Own:
    """With a token."""
    if own.arity not in op.OWN_TOKENS:
        return own
    with _HANDING_OUT:
        if known := next((other for other in OWN.values() if other.text == own.text), None):
            return known
        if (token := next((token for token in op.OWN_TOKENS[own.arity] if token not in OWN), None)) is None:
            raise ValueError(f"one process can define {len(op.OWN_TOKENS[own.arity])} such functions; start a new one")
        slab = DEFINITIONS[token - op.FIRST_OWN]
        slab[:, : own.body.size], slab[0, -1] = own.body, own.body.size
        row = op.BY_TOKEN[token] = op.own_operator(
            token, own.name, lambda *by_row: evaluate(own.body, np.column_stack(by_row))
        )
        assert row.function
        op.FUNCTIONS[token], OWN[token] = row.function, own._replace(token=token)
        return OWN[token]


def used_in(formula: Formula) -> list[Own]:
    return [OWN[token] for token in dict.fromkeys(formula.tokens.tolist()) if token in OWN]


def written_out(formula: Formula) -> Formula:
    """With the body of each own function in its place. Its constants may then stand several times."""
    for node in np.flatnonzero(formula.tokens >= op.FIRST_OWN)[::-1].tolist():
        own = OWN[formula.tokens[node]]
        operands = [formula.subtree(place) for place in (node + 1, formula.end_of(node + 1))[: own.arity]]
        formula = formula.replaced(node, own.body.substituted(operands))
    return formula
