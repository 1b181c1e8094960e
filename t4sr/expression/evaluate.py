"""Values and derivatives of a formula, over blocks of rows. One interpreter serves every formula."""

from functools import cache
from typing import NamedTuple

import numpy as np

from t4sr.expression.formula import Formula
from t4sr.expression.operator_loops import BLOCK, addresses, run_loop
from t4sr.expression.operators import ADD, ARITY, CONSTANT, FIRST_OWN, MUL, VARIABLE
from t4sr.runtime.arrays import BoolArray, FloatArray, IntArray
from t4sr.runtime.compiled import YES, compiled, inner

MAX_BODY = 80  # nodes of an own function
#: [own token, tokens or values, node], with each size last; and in a last slab, the address of each built-in
#: operator's loop. Compiled code gets it as an argument, so it may change.
DEFINITIONS = np.zeros((len(ARITY) - FIRST_OWN + 1, 2, MAX_BODY + 1))


class Tape(NamedTuple):
    """What one pass over a block of rows leaves behind, for each node."""

    value: FloatArray  # [node, row]
    slope: FloatArray  # [node, row] the derivative of the node's parent by the node
    adjoint: FloatArray  # [node, row] the derivative of the whole formula by the node
    end: IntArray  # where the node's subtree stops; a second operand starts at end[node + 1]
    live: BoolArray  # whether the node depends on a fitted constant
    defined: FloatArray  # `definitions()`. An own function is worked out in the last nodes of the other arrays


@cache
def definitions() -> FloatArray:
    """What compiled code is given: `DEFINITIONS`, with the addresses in it."""
    DEFINITIONS[-1, 0, list(addresses())] = list(addresses().values())  # they have fewer bits than a float holds
    return DEFINITIONS


@compiled
def new_tape(size: int, defined: FloatArray) -> Tape:
    rows = np.empty((3, size + MAX_BODY, BLOCK))
    return Tape(rows[0], rows[1], rows[2], np.empty(size + MAX_BODY, np.int64), np.empty(size, np.bool_), defined)


@inner
def _apply_own(body: FloatArray, tape: Tape, node: int, second: int) -> None:
    """Sweeps through the body, and back for the slopes by its arguments."""
    value, slope, adjoint, end = tape.value, tape.slope, tape.adjoint, tape.end
    first, size = len(end) - MAX_BODY, int(body[0, -1])
    for at in range(first + size - 1, first - 1, -1):
        token, own, end[at] = int(body[0, at - first]), body[1, at - first], at + 1
        for _ in range(ARITY[token]):
            end[at] = end[end[at]]
        if ARITY[token]:
            run_loop(int(tape.defined[-1, 0, token]), value, slope, at, end[at + 1] if ARITY[token] == 2 else at)
        else:
            for row in range(BLOCK):
                value[at, row] = value[second if own else node + 1, row] if token == VARIABLE else own
    for row in range(BLOCK):
        value[node, row], adjoint[first, row], slope[node + 1, row], slope[second, row] = value[first, row], 1, 0, 0
    for at in range(first, first + size):
        token, operand = int(body[0, at - first]), at + 1
        for _ in range(ARITY[token]):
            for row in range(BLOCK):
                adjoint[operand, row] = adjoint[at, row] * slope[operand, row]
            operand = end[operand]
        for row in range(BLOCK if token == VARIABLE else 0):
            slope[second if body[1, at - first] else node + 1, row] += adjoint[at, row]


@inner
def link(tokens: IntArray, tape: Tape, all_live: bool) -> None:
    """Prepares the tape for a formula."""
    end, live = tape.end, tape.live
    for node in range(len(tokens) - 1, -1, -1):
        end[node], live[node] = node + 1, all_live or tokens[node] == CONSTANT
        for _ in range(ARITY[tokens[node]]):
            live[node] |= live[end[node]]
            end[node] = end[end[node]]


@inner
def forward(tokens: IntArray, values: FloatArray, columns: FloatArray, start: int, tape: Tape, fresh: bool) -> None:
    """Evaluates the block of rows at `start`. Unless `fresh`, nodes without a constant keep their last values."""
    value, slope = tape.value, tape.slope
    for node in range(len(tokens) - 1, -1, -1):
        if not (fresh or tape.live[node]):
            continue
        token, result = tokens[node], value[node]
        if ARITY[token]:
            second = tape.end[node + 1]
            if token == MUL:  # sums and products are most of all nodes, so no slopes are stored for them
                a, b = value[node + 1], value[second]
                for row in range(BLOCK):
                    result[row] = a[row] * b[row]
            elif token == ADD:
                a, b = value[node + 1], value[second]
                for row in range(BLOCK):
                    result[row] = a[row] + b[row]
            elif token < FIRST_OWN:
                run_loop(int(tape.defined[-1, 0, token]), value, slope, node, second)
            else:
                _apply_own(tape.defined[token - FIRST_OWN], tape, node, second if ARITY[token] == 2 else node + 1)
        elif token == VARIABLE:
            column = columns[int(values[node]), start:]
            for row in range(BLOCK):
                result[row] = column[row]
        else:
            same = values[node]
            for row in range(BLOCK):
                result[row] = same


@inner
def backward(tokens: IntArray, tape: Tape) -> None:
    """Carries `adjoint[0]`, which the caller sets, down to every live node."""
    for node in range(len(tokens)):
        token, above, operand = tokens[node], tape.adjoint[node], node + 1
        for position in range(ARITY[token]):
            if tape.live[operand]:
                below = tape.adjoint[operand]
                if token == ADD:
                    for row in range(BLOCK):
                        below[row] = above[row]
                else:
                    sibling = tape.end[operand] if position == 0 else node + 1
                    factor = tape.value[sibling] if token == MUL else tape.slope[operand]
                    for row in range(BLOCK):
                        below[row] = above[row] * factor[row]
            operand = tape.end[operand]


@compiled
def _sweep(
    tokens: IntArray,
    values: FloatArray,
    columns: FloatArray,
    value: FloatArray,
    adjoint: FloatArray,
    defined: FloatArray,
) -> None:
    """Fills as many nodes' rows of `value` and `adjoint` as each has."""
    tape = new_tape(len(tokens), defined)
    link(tokens, tape, len(adjoint) > 0)
    for start in range(0, columns.shape[1], BLOCK):
        forward(tokens, values, columns, start, tape, YES)
        for row in range(BLOCK):
            tape.adjoint[0, row] = 1.0
        backward(tokens, tape)
        for source, output in ((tape.value, value), (tape.adjoint, adjoint)):
            for node in range(len(output)):
                destination = output[node, start:]
                for row in range(BLOCK):
                    destination[row] = source[node, row]


def as_columns(inputs: FloatArray) -> FloatArray:
    """Rows [n, k] as the interpreter reads them: [k, n], filled up to whole blocks with copies of the last row."""
    columns = np.empty((inputs.shape[1], -(-len(inputs) // BLOCK) * BLOCK))
    columns[:, : len(inputs)] = inputs.T
    columns[:, len(inputs) :] = inputs[-1:].T
    return columns


def evaluate_columns(formula: Formula, columns: FloatArray) -> FloatArray:
    value = np.empty((1, columns.shape[1]))
    _sweep(formula.tokens, formula.values, columns, value, value[:0], definitions())
    return value[0]


def evaluate(formula: Formula, inputs: FloatArray) -> FloatArray:
    """The formula at each row of `inputs`: NaN or infinite outside its domain."""
    return evaluate_columns(formula, as_columns(inputs))[: len(inputs)]


def trace(formula: Formula, columns: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Each node's value, and the derivative of the formula by that value: both [node, row]."""
    value, adjoint = np.empty((2, formula.size, columns.shape[1]))
    _sweep(formula.tokens, formula.values, columns, value, adjoint, definitions())
    return value, adjoint


def value_and_jacobian(
    formula: Formula, inputs: FloatArray, nodes: BoolArray | None = None
) -> tuple[FloatArray, FloatArray]:
    """The formula at each row, and its derivatives [row, node] by its constants, or by these nodes."""
    nodes = formula.tokens == CONSTANT if nodes is None else nodes
    values, jacobians = [], []
    for start in range(0, len(inputs), 256 * BLOCK):
        rows = inputs[start : start + 256 * BLOCK]
        value, adjoint = trace(formula, as_columns(rows))
        values.append(value[0, : len(rows)].copy())
        jacobians.append(adjoint[nodes, : len(rows)].T)
    return np.concatenate(values), np.concatenate(jacobians)
