"""What a rate costs before the data. Rates are mostly sums of products of states, as in mass action."""

import math
from pathlib import Path

import numpy as np

from t4sr.expression import operators as op
from t4sr.expression.formula import Formula
from t4sr.prior.catalogue import Entry
from t4sr.prior.cost import cost_of_numbers, cost_of_symbols

RATE_LAWS = Path(__file__).with_name("rate_laws.yaml")
_COST_BY_USE = {"common": 5.8, "usual": 8.3, "rare": 9.8}  # of a named law with two or three constants, before those
TIE_COST = 1.0  # of saying that two rates share a constant
_ODD_POWER_COST = 3.0  # of a root, a fitted exponent, or a division by a bare state
_OWN_CREDIT = 0.5  # the share of the cost of picking a variable that a state is spared in its own rate


def cost_of_rate(formula: Formula, state: int, width: int) -> float:
    tokens, picking = formula.tokens, math.log(width)
    own = np.count_nonzero((tokens == op.VARIABLE) & (formula.values == state))
    exponents = [formula.end_of(node + 1) for node in np.flatnonzero(tokens == op.POW).tolist()]
    odd = sum(tokens[node] != op.NUMBER or formula.values[node] % 1 != 0 for node in exponents)
    odd += sum(op.ADD not in formula.subtree(node).tokens for node in np.flatnonzero(tokens == op.INV).tolist())
    odd += np.count_nonzero(tokens == op.SQRT)
    return (
        cost_of_symbols(tokens, picking)
        + cost_of_numbers(formula)
        + _ODD_POWER_COST * odd
        - _OWN_CREDIT * picking * own
    )


def cost_of_rate_law(entry: Entry) -> float:
    count = np.count_nonzero(entry.model.free)
    return _COST_BY_USE[entry.use] + count + max(2 - count, count - 3, 0) + math.lgamma(entry.width + 1)
