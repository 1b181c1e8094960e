"""Costs a batch of formulas and fits them on a few rows, without leaving compiled code."""

import numpy as np

from t4sr.expression.batch import Batch
from t4sr.expression.evaluate import new_tape
from t4sr.expression.operators import ADD, ARITY, CB, CONSTANT, INV, MUL, NEG, NUMBER, SQ
from t4sr.inference.kernel import begin, descend, new_workspace
from t4sr.noise.kernels import Sample
from t4sr.prior.cost import structural_cost_of
from t4sr.runtime.arrays import BoolArray, FloatArray, IntArray
from t4sr.runtime.compiled import ZERO, elementwise, inner, nogil

_NEGATIVE = -(2**63)  # two of these cancel
_TOLERANCE = 2e-3  # in the loss per row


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


@nogil
def screen(
    batch: Batch,
    sample: Sample,
    allowed: BoolArray,
    seen: IntArray,
    steps: int,
    loss_threshold: float,
    variable_cost: float,
    defined: FloatArray,
) -> tuple[FloatArray, FloatArray, int]:
    """Fits each formula in place. Returns the losses, the structural costs, and the nodes evaluated times their rows.

    `seen` remembers each formula with the loss that it started from. One met again keeps an infinite loss.
    """
    count, longest = len(batch.bounds) - 1, ZERO + 1
    for i in range(count):
        longest = max(longest, batch.bounds[i + 1] - batch.bounds[i])
    tape, work, keys = new_tape(longest, defined), new_workspace(longest, len(sample.y)), np.empty(longest, np.int64)
    losses, structural_costs, evaluated = np.empty(count), np.empty(count), 0
    for i in range(count):
        span = slice(batch.bounds[i], batch.bounds[i + 1])
        tokens, values = batch.tokens[span], batch.values[span]
        losses[i], structural_costs[i], permitted = np.inf, structural_cost_of(tokens, variable_cost), True
        for token in tokens:
            permitted &= allowed[token]
        if not permitted:
            continue
        start = begin(tokens, values, sample, tape, work)
        key = _scrambled(_fingerprint(tokens, values, tape.end, keys) + int(64 * start[1]))
        slot, taken = (key >> 20) & (len(seen) - 1), 0
        if seen[slot] != key and start[0] < sample.rows - 1:
            seen[slot] = key
            losses[i], _, taken = descend(tokens, values, sample, tape, work, start, steps, _TOLERANCE, loss_threshold)
        evaluated += (taken + 1) * (len(tokens) + 20) * len(sample.y)
    return losses, structural_costs, evaluated
