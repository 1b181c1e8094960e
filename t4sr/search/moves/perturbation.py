"""Small corrections anywhere in a formula, chosen to first order.

A correction shows only in what the parent's constants cannot absorb. With their directions projected out, one matrix
product ranks thousands of corrections as if each had been fitted, and a beam finds those that only work together.
"""

from collections.abc import Iterator
from enum import IntEnum
from itertools import groupby
from typing import NamedTuple

import numpy as np

from t4sr.expression.batch import Batch
from t4sr.expression.formula import Formula, apply, constant, monomial, number
from t4sr.expression.operators import ADD, MUL, POW
from t4sr.inference.fit import distinct_by_loss
from t4sr.inference.subsets import best_subsets
from t4sr.runtime.arrays import FloatArray, IntArray
from t4sr.search.context import Context
from t4sr.search.moves.closed_forms import closings
from t4sr.search.moves.sums import choose_atoms, exponent_table, library

_ROWS, _CELLS, _LIBRARIES = 96, 300_000, (30, 70, 170, 400, 1300)  # cells: of all corrections on all rows
_BEAM, _MOST_AT_ONCE, _SINGLES, _CLOSED = 8, 4, 10, 3
_WORTH_OF_FIT, _COST = 15.0, 4.0  # in nats: for each factor of e in the sum of squares, and of a correction


class Kind(IntEnum):
    """What becomes of the subtree H, with a monomial M or an atom A."""

    POWER = 0  # H*A**c
    FACTOR = 1  # H*(1 + c*M)
    TERM = 2  # H + c*M


class Corrections(NamedTuple):
    atoms: list[Formula]
    exponents: IntArray  # [monomial, atom]
    places: IntArray  # [correction, 3]: the node, the kind, and the monomial or atom

    def piece(self, correction: int, size: float) -> Formula:
        _, kind, which = self.places[correction]
        if kind == Kind.POWER:
            return apply(POW, self.atoms[which], constant(size))
        return monomial(self.atoms, self.exponents[which], size)

    def applied(self, formula: Formula, chosen: IntArray, sizes: FloatArray) -> Formula:
        def place(pair: tuple[int, float]) -> tuple[int, int]:
            node, kind, _ = self.places[pair[0]].tolist()
            return -node, kind  # from the end, so that earlier nodes keep their places

        for (back, kind), pairs in groupby(sorted(zip(chosen, sizes, strict=True), key=place), place):
            pieces = [self.piece(*pair) for pair in pairs]
            pieces = [apply(ADD, number(1.0), *pieces)] if kind == Kind.FACTOR else pieces
            formula = formula.replaced(-back, apply(ADD if kind == Kind.TERM else MUL, formula.subtree(-back), *pieces))
        return formula


def _corrections(
    context: Context, values: FloatArray, effects: FloatArray
) -> tuple[Corrections, FloatArray, FloatArray]:
    """With the direction [correction, row] of each, and its cost."""
    formula, parts, rows = context.parent.formula, context.parts, values.shape[1]
    products = context.some([node for node in parts.products if node == 0 or formula.subtree(node).columns], 8)
    sums, atoms = context.some(parts.sums, 4), choose_atoms(context, 8)
    room = _CELLS // (rows * (len(products) + len(sums)))
    exponents = exponent_table(len(atoms), True, max(size for size in _LIBRARIES if size <= max(room, _LIBRARIES[0])))
    own = np.array([context.values(atom)[:rows] for atom in atoms])
    monomials, degrees = library(own, exponents), np.abs(exponents).sum(axis=1)
    logs = np.log(np.where(own.min(axis=1, keepdims=True) > 0, own, 1.0))
    blocks = [(node, Kind.TERM, monomials * effects[node], degrees) for node in sums]
    for node in products:
        blocks.append((node, Kind.FACTOR, monomials * (effects[node] * values[node]), degrees))
        blocks.append((node, Kind.POWER, logs * (effects[node] * values[node]), np.full(len(logs), 3)))
    places = [np.column_stack(np.broadcast_arrays(node, kind, np.arange(len(cost)))) for node, kind, _, cost in blocks]
    directions, costs = np.vstack([block[2] for block in blocks]), np.concatenate([block[3] for block in blocks])
    return Corrections(atoms, exponents, np.vstack(places)), directions, _COST + costs


def perturb(context: Context) -> Iterator[Batch]:
    formula, objective = context.parent.formula, context.objective
    tangent = objective.tangent(context.parent.fit, 5 * _ROWS if objective.is_widened else _ROWS)
    depth = min(_MOST_AT_ONCE, (len(tangent.left) - len(tangent.absorbed)) // 4)
    if depth < 1:
        return
    corrections, directions, costs = _corrections(context, tangent.values, tangent.effects)
    whole = np.einsum("ij,ij->i", directions, directions)
    directions -= directions @ tangent.absorbed.T @ tangent.absorbed
    squares = np.einsum("ij,ij->i", directions, directions)
    kept = np.flatnonzero((squares > 1e-20 * whole) & (whole < 1e280))
    corrections, directions = corrections._replace(places=corrections.places[kept]), directions[kept]
    context.spend(4e-3 + 1.2e-8 * directions.size)
    if not len(kept):
        return

    def loss(squares: FloatArray) -> FloatArray:
        return (len(tangent.left) / 2 if objective.is_widened else _WORTH_OF_FIT) * np.log(np.maximum(squares, 1e-24))

    along = directions @ tangent.left
    sizes, losses = along / squares[kept], loss(tangent.left @ tangent.left - along**2 / squares[kept])
    singles = distinct_by_loss(losses, np.argsort(losses + costs[kept])[: 4 * _SINGLES], 3)[:_SINGLES]
    found = [(np.array([i]), sizes[[i]]) for i in singles]
    together = best_subsets(directions, tangent.left, costs[kept], loss, _BEAM, depth)
    found += [(chosen, own) for _, chosen, own in together if len(chosen) > 1][: 2 * _SINGLES]
    batches = [Batch.of([corrections.applied(formula, *one) for one in found])]
    for i in singles[:_CLOSED]:
        if corrections.places[i, 1] == Kind.FACTOR:
            batches.append(closings(context, [(corrections.places[i, 0], formula)], corrections.piece(i, sizes[i])))
    yield Batch.joined(batches)
