"""The probability of a form without a name: a mixture of the grammar and of regressions."""

import math

import numpy as np

from t4sr.expression.algebra import Free, Sum, Term, is_fixed_at
from t4sr.expression.operators import VARIABLE
from t4sr.model import beliefs
from t4sr.prior.grammar import cost_by_grammar

_SHARE_OF_GRAMMAR = (
    1 - beliefs.SHARE_OF_FIELD - beliefs.SHARE_OF_GUESSES - beliefs.SHARE_OF_NAMED - beliefs.SHARE_OF_LINEAR
)
_COST_OF_A_REGRESSION = -math.log(beliefs.SHARE_OF_LINEAR / 3)  # of each kind: with no input, with some, and shrunk


def _is_linear(term: Term) -> bool:
    is_plain = len(term.factors) == 1 and term.factors[0][0].token == VARIABLE and is_fixed_at(term.factors[0][1], 1)
    return is_plain and type(term.coefficient) is Free


def _cost_as_a_regression(terms: Sum, width: int) -> float:
    """An intercept, then any number of the inputs, then any further terms from the grammar."""
    count, others = sum(map(_is_linear, terms)), [term for term in terms if term.factors and not _is_linear(term)]
    if not bool(others) <= count <= width or len(terms) != 1 + count + len(others):
        return math.inf
    further = sum(cost_by_grammar((term,), width) for term in others) - math.lgamma(len(others) + 1)
    which = math.log(width * math.comb(width, count) * 2 ** (len(others) + 1)) if count else 0.0
    return _COST_OF_A_REGRESSION + which + further


def _gain_without_a_field(chance: float) -> float:
    """With this chance there is no field, whose share then goes to all forms without a name alike."""
    return math.log1p(chance * beliefs.SHARE_OF_FIELD / (_SHARE_OF_GRAMMAR + beliefs.SHARE_OF_LINEAR))


def cost_of_shrinkage(chance_of_no_field: float) -> float:
    return _COST_OF_A_REGRESSION - _gain_without_a_field(chance_of_no_field)


def cost_of_unnamed(terms: Sum, width: int, chance_of_no_field: float) -> float:
    by_grammar = cost_by_grammar(terms, width) - math.log(_SHARE_OF_GRAMMAR)
    either = np.logaddexp(-by_grammar, -_cost_as_a_regression(terms, width))
    return -float(either) - _gain_without_a_field(chance_of_no_field)
