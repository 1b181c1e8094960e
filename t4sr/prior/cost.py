"""The length of a form in nats. It steers the search and orders exact formulas; `prior.py` weighs the others."""

import math

import numpy as np

from t4sr.expression.formula import Formula
from t4sr.expression.numbers import recognised
from t4sr.expression.operators import (
    ADD,
    ARITY,
    CONSTANT,
    COST,
    IS_FUNCTION,
    MUL,
    NEG,
    NUMBER,
    POW,
    VARIABLE,
)
from t4sr.model import beliefs
from t4sr.model.model import Model
from t4sr.runtime.arrays import FloatArray, IntArray
from t4sr.runtime.compiled import compiled

RESPELLING_COST = 1.5  # of a form written in other constants than its usual ones, so that fewer vary by group
GUESS_COST = 3.0  # of all the user's guesses together
_NESTING_COST = 2.0  # for each function that a function is inside of
_ODD_NUMBER_COST = 5.0  # of a fixed number that is not simple
_LONG, _LONG_PER_INPUT = 15.0, 10.0  # the cost beyond which a formula is a heap
_LINEAR_TERM, _LINEAR_CREDIT = [MUL, CONSTANT, VARIABLE], 3.5
_WIDE, _INTERCEPT_CREDIT = 6.5, 3.0  # the columns beyond which a table is wide
_STEEPEST = 4  # laws have small exponents: over a narrow range, a larger one is an exponential in disguise


@compiled
def cost_of_symbols(tokens: IntArray, variable_cost: float) -> float:
    """The length in nats of the formula's description, without the values of its numbers."""
    cost = 0.0
    for node in range(len(tokens)):
        cost += COST[tokens[node]] + (variable_cost if tokens[node] == VARIABLE else 0.0)
        open_slots, inside = (1 if IS_FUNCTION[tokens[node]] else 0), node + 1
        while open_slots:
            cost += _NESTING_COST if IS_FUNCTION[tokens[inside]] else 0.0
            open_slots += ARITY[tokens[inside]] - 1
            inside += 1
    return cost


@compiled
def structural_cost_of(tokens: IntArray, variable_cost: float) -> float:
    """The cost that the formula will have with one coefficient for each term and function, wherever they stand now."""
    cost = cost_of_symbols(tokens, variable_cost)
    for token in tokens:
        if token in (CONSTANT, NUMBER, MUL, NEG):
            cost -= COST[token]
        elif token == VARIABLE:
            cost += COST[MUL]
        elif token in (ADD, POW) or IS_FUNCTION[token]:
            cost += COST[CONSTANT] * (0.5 if token == POW else 1.0)
    return cost + COST[CONSTANT]


@compiled
def _cost_of_steepness(tokens: IntArray, values: FloatArray) -> float:
    cost = 0.0
    for node in range(len(tokens)):
        exponent, open_slots = node + 1, int(tokens[node] == POW)
        while open_slots:
            open_slots += ARITY[tokens[exponent]] - 1
            exponent += 1
        if tokens[node] == POW and abs(values[exponent]) > _STEEPEST:
            cost += 3 * math.log(abs(values[exponent]) / _STEEPEST)
    return cost


def cost_of_numbers(formula: Formula) -> float:
    simple = map(recognised, formula.values[formula.tokens == NUMBER].tolist())
    return _cost_of_steepness(*formula) + sum(
        min(n.cost, 2.5 + 0.2 * n.cost) if n else _ODD_NUMBER_COST for n in simple
    )


def credit_for_linear_terms(formula: Formula, variable_cost: float) -> float:
    """A sum of several columns, each times a constant, is the commonest model of all, and its order means nothing."""
    tokens, node, count = formula.tokens.tolist(), 0, 0
    while tokens[node] == ADD:
        count += tokens[node + 1 : node + 4] == _LINEAR_TERM
        node = formula.end_of(node + 1)
    count += tokens[node:] == _LINEAR_TERM
    if count > 1 and variable_cost > math.log(_WIDE):  # a regression, which has an intercept as a matter of course
        return _LINEAR_CREDIT * (count - 0.5) + math.lgamma(count + 1) + _INTERCEPT_CREDIT * (tokens[1] == CONSTANT)
    return _LINEAR_CREDIT * (count - 2) + math.lgamma(count + 1) if count > 2 else 0.0


def is_a_heap(formula: Formula, cost: float) -> bool:
    """Whether it is longer than laws of so many inputs are."""
    return cost > _LONG + _LONG_PER_INPUT * len(formula.columns)


def cost_of_named(model: Model, cost_of_the_name: float) -> float:
    """A form that was stated beforehand pays only for being picked, and for its constants."""
    return cost_of_the_name + beliefs.RANGE * np.count_nonzero(model.free)
