"""Many formulas at once: packed into flat arrays, costed, and fitted on a few rows without leaving compiled code."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from t4sr.arrays import BoolArray, FloatArray, IntArray
from t4sr.compiled import compiled, elementwise, inner, lengthy
from t4sr.expression.evaluate import new_tape
from t4sr.expression.formula import Formula
from t4sr.expression.operators import (
    ADD,
    ARITY,
    CB,
    CONSTANT,
    COST,
    INV,
    IS_FUNCTION,
    MUL,
    NEG,
    NUMBER,
    POW,
    SQ,
    VARIABLE,
)
from t4sr.search.fit import Sample, begin, descend, new_workspace

_NESTING_COST = 2.0  # in nats, for each function that a function is inside of
_NEGATIVE = -(2**63)  # two of these cancel


class Batch(NamedTuple):
    tokens: IntArray
    values: FloatArray
    bounds: IntArray  # formula i is at bounds[i]:bounds[i + 1]

    @classmethod
    def of(cls, formulas: Sequence[Formula]) -> "Batch":
        tokens = np.concatenate([np.empty(0, np.int64), *(formula.tokens for formula in formulas)])
        values = np.concatenate([np.empty(0), *(formula.values for formula in formulas)])
        return cls(tokens, values, np.cumsum([0, *(formula.size for formula in formulas)]))

    @classmethod
    def joined(cls, batches: Sequence["Batch"]) -> "Batch":
        batches = [cls.of([]), *batches]
        tokens = np.concatenate([batch.tokens[: batch.bounds[-1]] for batch in batches])
        values = np.concatenate([batch.values[: batch.bounds[-1]] for batch in batches])
        return cls(tokens, values, np.cumsum(np.concatenate([[0], *(np.diff(batch.bounds) for batch in batches)])))

    @property
    def length(self) -> int:
        return len(self.bounds) - 1

    def formula(self, position: int) -> Formula:
        span = slice(self.bounds[position], self.bounds[position + 1])
        return Formula(self.tokens[span].copy(), self.values[span].copy())


@compiled
def structure_cost(tokens: IntArray, variable_cost: float) -> float:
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
def bulk_of(tokens: IntArray, variable_cost: float) -> float:
    """The cost that the formula will have with one coefficient for each term and function, wherever they stand now."""
    bulk = structure_cost(tokens, variable_cost)
    for token in tokens:
        if token in (CONSTANT, NUMBER, MUL, NEG):
            bulk -= COST[token]
        elif token == VARIABLE:
            bulk += COST[MUL]
        elif token in (ADD, POW) or IS_FUNCTION[token]:
            bulk += COST[CONSTANT] * (0.5 if token == POW else 1.0)
    return bulk + COST[CONSTANT]


@elementwise
def _scrambled(key: int) -> int:
    key = (key ^ (key >> 31) ^ 0x2545F4914F6CDD1D) * 0x5851F42D4C957F2D
    return (key ^ (key >> 29)) * 0x14057B7EF767814F


@inner
def _fingerprint(tokens: IntArray, values: FloatArray, end: IntArray, keys: IntArray) -> int:
    """Equal for formulas that differ only in the order of factors or terms, or in the sizes of constants."""
    for node in range(len(tokens) - 1, -1, -1):
        token = tokens[node]
        first = keys[node + 1] if ARITY[token] else 0
        second = keys[end[node + 1]] if ARITY[token] == 2 else 0
        if token == MUL:
            keys[node] = first + second
        elif token == ADD:
            first = first if tokens[node + 1] == ADD else _scrambled(first)
            keys[node] = first + (second if tokens[end[node + 1]] == ADD else _scrambled(second))
        elif token in (INV, SQ, CB):
            keys[node] = first * (-1 if token == INV else 2 if token == SQ else 3)
        elif token in (CONSTANT, NUMBER, NEG):
            keys[node] = first + (_NEGATIVE if token == NEG or values[node] < 0 else 0)
        else:
            keys[node] = _scrambled(_scrambled(first + token) + second + int(values[node]))
    return keys[0]


@lengthy
def screen(
    batch: Batch, sample: Sample, allowed: BoolArray, seen: IntArray, steps: int, bar: float, variable_cost: float
) -> tuple[FloatArray, FloatArray, int]:
    """Fits each formula in place. Returns the losses, the bulks, and the nodes evaluated times their rows.

    `seen` remembers each formula with the loss that it started from. One met again keeps an infinite loss.
    """
    count, longest = len(batch.bounds) - 1, 1
    for i in range(count):
        longest = max(longest, batch.bounds[i + 1] - batch.bounds[i])
    tape, work, keys = new_tape(longest), new_workspace(longest, len(sample.y)), np.empty(longest, np.int64)
    losses, bulks, evaluated = np.empty(count), np.empty(count), 0
    for i in range(count):
        span = slice(batch.bounds[i], batch.bounds[i + 1])
        tokens, values = batch.tokens[span], batch.values[span]
        losses[i], bulks[i], permitted = np.inf, bulk_of(tokens, variable_cost), True
        for token in tokens:
            permitted &= allowed[token]
        if not permitted:
            continue
        start = begin(tokens, values, sample, tape, work)
        key = _scrambled(_fingerprint(tokens, values, tape.end, keys) + int(64 * start[1]))
        slot, taken = (key >> 20) & (len(seen) - 1), 0
        if seen[slot] != key and start[0] < sample.rows - 1:
            seen[slot] = key
            losses[i], _, taken = descend(tokens, values, sample, tape, work, start, steps, 2e-3, bar)
        evaluated += (taken + 1) * (len(tokens) + 20) * len(sample.y)
    return losses, bulks, evaluated
