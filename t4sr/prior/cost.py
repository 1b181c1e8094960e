"""The cost of a form in nats: minus the log of its probability before the data are seen."""

import math

import numpy as np

from t4sr.arrays import IntArray
from t4sr.compiled import compiled
from t4sr.expression.formula import Formula
from t4sr.expression.numbers import recognised
from t4sr.expression.operators import ADD, ARITY, CONSTANT, COST, IS_FUNCTION, MUL, NEG, NUMBER, POW, VARIABLE
from t4sr.fitting.model import Model

#: A named model's share of the probability, by how much it is used. About half is left for all other forms.
COST_BY_USE = {"common": 3.5, "usual": 4.5, "rare": 6.0}
GUESS_COST = 1.5  # of all the user's guesses together
RESPELLING_COST = 1.5  # of a form written in other constants than its usual ones, so that fewer vary by group
WALL_COST = 15.0
_RANGE_COST = 1.0  # a constant's size could have been anywhere in a range this many nats wider than a factor of e
_NESTING_COST = 2.0  # for each function that a function is inside of
_ODD_NUMBER_COST = 5.0  # of a fixed number that is not simple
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


def cost_of_numbers(formula: Formula) -> float:
    simple = map(recognised, formula.values[formula.tokens == NUMBER].tolist())
    exponents = [abs(formula.values[formula.end_of(node + 1)]) for node in np.flatnonzero(formula.tokens == POW)]
    steepness = sum(3 * math.log(exponent / _STEEPEST) for exponent in exponents if exponent > _STEEPEST)
    return steepness + sum(min(n.cost, 2.5 + 0.2 * n.cost) if n else _ODD_NUMBER_COST for n in simple)


def cost_of_named(model: Model, cost_of_the_name: float) -> float:
    """A form that was stated beforehand pays only for being picked, and for its constants."""
    return cost_of_the_name + _RANGE_COST * np.count_nonzero(model.free)
