"""The cost of a form in nats: minus the log of its probability before the data are seen."""

import math

import numpy as np

from t4sr.expression.formula import Formula
from t4sr.expression.numbers import recognised
from t4sr.expression.operators import (
    ADD,
    ARITY,
    CB,
    CONSTANT,
    COST,
    IS_FUNCTION,
    LOG,
    MUL,
    NEG,
    NUMBER,
    POW,
    SQ,
    SQRT,
    VARIABLE,
)
from t4sr.expression.tree_index import TreeIndex
from t4sr.model.model import Model
from t4sr.runtime.arrays import BoolArray, FloatArray, IntArray
from t4sr.runtime.compiled import compiled

COST_BY_USE = {"common": 5.8, "usual": 8.3, "rare": 9.8}  # of a named model, by how much it is used
GUESS_COST = 3.0  # of all the user's guesses together
RESPELLING_COST = 1.5  # of a form written in other constants than its usual ones, so that fewer vary by group
WALL_COST = 15.0
_RANGE_COST = 1.0  # a constant's size could have been anywhere in a range this many nats wider than a factor of e
_USUAL_CONSTANTS = (2, 3)  # in the named models that people bring to a search; each one more or less costs again
_IDLE_COST, _IDLE_ERROR = 3.0, 0.5  # of a named model's constant that may as well be 0, by this relative error
_FAINT, _SHARP = 0.2, 0.01  # see `cost_of_faintness`
_EXPONENT_COST = {False: 1.0, True: -0.3}  # of a named model's fitted one, by whether its input spans decades
_SHORT, _CEDED, _CEDED_BY_A_CONSTANT = 12.0, 0.85, 2.6  # see `cost_beside_names`
_NESTING_COST = 2.0  # for each function that a function is inside of
_ODD_NUMBER_COST = 5.0  # of a fixed number that is not simple
_ODD_ROOT_COST = 2.0
_LONG, _LONG_PER_INPUT = 15.0, 10.0  # a cost beyond which each nat counts twice
_UNSEEN_PEAK_COST = 4.0  # of a named peak or well whose centre lies outside the data
_LINEAR_TERM, _LINEAR_CREDIT, _LINE_CREDIT = [MUL, CONSTANT, VARIABLE], 3.5, 1.5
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


def cost_of_length(formula: Formula, cost: float) -> float:
    """Precise measurements refute every law a little, and some heap of terms always fits. But laws are short."""
    return max(cost - _LONG - _LONG_PER_INPUT * len(formula.columns), 0.0)


def cost_of_odd_roots(formula: Formula) -> float:
    """On a few rows, powers such as 3/2 and roots of cubes often stand in for a plainer form."""
    tokens, exponents = formula.tokens, [formula.end_of(node + 1) for node in np.flatnonzero(formula.tokens == POW)]
    count = sum(tokens[node] == NUMBER and formula.values[node] % 1 != 0 for node in exponents)
    for outer, inner in ((CB, SQRT), (SQRT, CB)):
        count += sum(inner in formula.subtree(node).tokens for node in np.flatnonzero(tokens == outer).tolist())
    return _ODD_ROOT_COST * count


def cost_of_named(model: Model, cost_of_the_name: float) -> float:
    """A form that was stated beforehand pays only for being picked, and for its constants."""
    count = np.count_nonzero(model.free)
    fewest, most = _USUAL_CONSTANTS
    unusual = max(fewest - count, count - most, 0) if model.title else 0
    return cost_of_the_name + _RANGE_COST * (count + unusual)


def cost_of_suiting(model: Model, relative_errors: FloatArray, traced: FloatArray, spans_decades: BoolArray) -> float:
    """Whether a named model is one that the experiment was laid out for, and whether all of it shows.

    `traced` holds the value of each node on each row.
    """
    formula, is_signed = model.formula, np.isfinite(model.bounds[model.free]).any(axis=1)
    exponents = set(TreeIndex(formula).exponents)
    fitted = sum(not exponents.isdisjoint(model.nodes_of(j)) for j in np.flatnonzero(model.free).tolist())
    idle = np.count_nonzero(~is_signed & (relative_errors > _IDLE_ERROR))
    squared = [node + 1 for node in np.flatnonzero(formula.tokens == SQ).tolist()]
    distances = [traced[node] for node in squared if np.isin(formula.subtree(node).tokens, (NEG, LOG)).any()]
    is_unseen = any(distance.min() * distance.max() > 0 for distance in distances)
    cost = fitted * _EXPONENT_COST[bool(spans_decades[formula.columns].any())]
    return cost + _IDLE_COST * idle + _UNSEEN_PEAK_COST * is_unseen


def cost_of_faintness(relative_errors: FloatArray, sharpness: float) -> float:
    """The sharper the data, the odder that a named model's constant only just shows: it is then at one of its limits.

    `sharpness` is the relative error of the mean of all rows.
    """
    return max(math.log(_SHARP / sharpness), 0.0) * np.count_nonzero(relative_errors > _FAINT)


def credit_for_a_line(formula: Formula) -> float:
    """Among curves that the rows cannot tell apart, a straight line is by far the likeliest, even without its name."""
    return _LINE_CREDIT * (formula.tokens.tolist() == [ADD, CONSTANT, *_LINEAR_TERM])


def cost_beside_names(formula: Formula, cost: float) -> float:
    """What is probable about short forms is mostly that some of them have names. The catalogue takes that share."""
    return cost + (_CEDED * max(_SHORT - cost, 0.0) if formula.columns else _CEDED_BY_A_CONSTANT)
