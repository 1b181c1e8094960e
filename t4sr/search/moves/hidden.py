"""Columns that barely vary, such as a room's temperature, hide in the constants of a formula that is nearly right.

Any smooth function of such a column is a straight line on the rows, so edits stop at a line. But how fast each constant
changes with the column is the exponent with which it holds it.
"""

from collections.abc import Iterator

import numpy as np

from t4sr.expression.batch import Batch
from t4sr.expression.formula import Formula, apply, constant, monomial, number, variable
from t4sr.expression.operators import ADD, CONSTANT, MUL, POW
from t4sr.prior.prior import Prior
from t4sr.runtime.arrays import FloatArray
from t4sr.search.context import Context

_ROWS, _OFF_A_HALF = 256, 1e-3


def has_steady_columns(prior: Prior) -> bool:
    return any(column in prior.steady for column in prior.columns)


def _products(columns: list[int], levels: FloatArray, exponents: FloatArray, value: float) -> list[Formula]:
    """Formulas in the columns that have this value and these exponents at their levels.

    Two exponents that are simple only together are those of a sum, of the columns or of their squares.
    """
    atoms = [apply(MUL, number(1 / level), variable(j)) for j, level in zip(columns, levels, strict=True)]
    halves = np.rint(2 * exponents) / 2
    odd, found = np.flatnonzero(np.abs(exponents - halves) > _OFF_A_HALF), [monomial(atoms, halves, value)]
    if len(odd) == 2 and (degree := np.rint(2 * exponents[odd].sum()) / 2):
        halves[odd], shares = 0.0, exponents[odd] / exponents[odd].sum()
        for power in (1.0, 2.0):
            terms = [monomial([atoms[j]], np.array([power]), share) for j, share in zip(odd, shares, strict=True)]
            total = apply(POW, apply(ADD, *terms), number(degree / power))
            found.append(apply(MUL, monomial(atoms, halves, value), total))
    return found


def uncover(context: Context) -> Iterator[Batch]:
    scorer, prior = context.scorer, context.scorer.prior
    held = scorer.assess(scorer.normalised(prior.holding_steady(context.parent.formula)), steps=20)
    if not held:
        return
    columns = [column for column in prior.columns if column in prior.steady]
    formula, levels = held.formula, np.array([prior.steady[column] for column in columns])
    tangent, nodes = context.objective.tangent(held.fit, _ROWS), np.flatnonzero(formula.tokens == CONSTANT)
    logs = np.log(context.objective.confirm_rows.columns[columns, : len(tangent.left)] / levels[:, None])
    design = ((tangent.effects * tangent.values)[nodes, None] * logs).reshape(-1, len(tangent.left))
    design -= design @ tangent.absorbed.T @ tangent.absorbed
    lengths = np.linalg.norm(design, axis=1) + 1e-300
    context.spend(1e-3)
    if not 0 < 2 * len(design) < len(tangent.left) or not np.isfinite(lengths).all():
        return
    exponents = np.linalg.lstsq(design.T / lengths, tangent.left, rcond=None)[0] / lengths
    trials = [formula] * 3
    for node, own in reversed(list(zip(nodes.tolist(), exponents.reshape(len(nodes), -1), strict=True))):
        choices = _products(columns, levels, own, formula.values[node]) if np.abs(own).max() < 12 else []
        choices = choices or [constant(formula.values[node])]
        trials = [trial.replaced(node, choices[i % len(choices)]) for i, trial in enumerate(trials)]
    yield Batch.of([formula, *trials])
