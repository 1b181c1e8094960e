"""What a rate costs before the data. Rates are mostly sums of products of states, as in mass action."""

import math
from pathlib import Path

import numpy as np

from t4sr.data.series import Variables
from t4sr.expression import operators as op
from t4sr.expression.formula import Formula
from t4sr.expression.tree_index import TreeIndex
from t4sr.model import beliefs
from t4sr.prior.catalogue import Entry
from t4sr.prior.cost import cost_of_numbers, cost_of_symbols
from t4sr.prior.experiments import Experiment

RATE_LAWS = Path(__file__).with_name("rate_laws.yaml")
_COST_BY_USE = {"common": 5.8, "usual": 8.3, "rare": 9.8}  # of a named law with two or three constants, before those
TIE_COST = 1.0  # of saying that two rates share a constant
#: Of a root, a fitted exponent, a power of a sum, a division by a bare state, or an input that is not simply added.
_ODD_POWER_COST = 3.0
_LINEAR_COST, _LINEAR_TERM_COST = 2.6, 2.3
_OWN_CREDIT = 0.5  # the share of the cost of picking a variable that a state is spared in its own rate


def _cost_as_linear(formula: Formula, width: int) -> float:
    """Of any subset of the variables and a constant: balances and small changes about a steady state are linear."""
    parts = TreeIndex(formula)
    terms = [formula.subtree(node).tokens.tolist() for node in parts.terms_of(0)]
    if any(term not in ([op.CONSTANT], [op.MUL, op.CONSTANT, op.VARIABLE]) for term in terms) or len(terms) > width + 1:
        return math.inf
    return _LINEAR_COST + (_LINEAR_TERM_COST + math.log(width + 1) / 2) * len(terms)


def cost_of_rate(formula: Formula, state: int, variables: Variables) -> float:
    width = len(variables.names)
    return min(_cost_by_symbols(formula, state, variables), _cost_as_linear(formula, width))


def _cost_by_symbols(formula: Formula, state: int, variables: Variables) -> float:
    width, first_input = len(variables.names), len(variables.integrated)
    tokens, picking = formula.tokens, math.log(width)
    own = np.count_nonzero((tokens == op.VARIABLE) & (formula.values == state))
    exponents = [formula.end_of(node + 1) for node in np.flatnonzero(tokens == op.POW).tolist()]
    odd = sum(tokens[node] != op.NUMBER or formula.values[node] % 1 != 0 for node in exponents)
    odd += sum(op.ADD not in formula.subtree(node).tokens for node in np.flatnonzero(tokens == op.INV).tolist())
    odd += np.count_nonzero(tokens == op.SQRT)
    odd += np.count_nonzero(np.isin(tokens[:-1], (op.SQ, op.CB)) & (tokens[1:] == op.ADD))
    if variables.inputs:
        terms = [formula.subtree(node) for node in TreeIndex(formula).terms_of(0)]
        odd += sum(
            term.size > 3 and any(first_input <= j < first_input + len(variables.inputs) for j in term.columns)
            for term in terms
        )
    return (
        cost_of_symbols(tokens, picking)
        + cost_of_numbers(formula)
        + _ODD_POWER_COST * odd
        - _OWN_CREDIT * picking * own
    )


def cost_by_use(title: str | None, use: str, constants: int, experiment: Experiment) -> float:
    """Of a named law. Where the kind of experiment is known, its own laws are likelier and all others less so."""
    share = sum(experiment.chances[name] for name, kind in experiment.kinds.items() if title in kind.rates)
    odds = 1 + share * (beliefs.STEP_IN_USE**0.5 - 1) - (1 - share - experiment.chance_of_none) * beliefs.SHARE_OF_FIELD
    return _COST_BY_USE[use] + constants + max(2 - constants, constants - 3, 0) - math.log(odds)


def cost_of_rate_law(entry: Entry, experiment: Experiment) -> float:
    count = np.count_nonzero(entry.model.free)
    return cost_by_use(entry.model.title, entry.use, count, experiment) + math.lgamma(entry.width + 1)
