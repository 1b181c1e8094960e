"""Finds the product of powers that a formula lacks at some place, however many variables it holds.

Regression on logarithms gives a start, a fit with every exponent free improves it, and the exponents are then rounded.
"""

from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from t4sr.data.dataset import typical_size
from t4sr.expression.batch import Batch
from t4sr.expression.evaluate import evaluate_columns
from t4sr.expression.formula import Formula, apply, constant, number, variable
from t4sr.expression.operators import ABS, ADD, CONSTANT, COS, EXP, INV, MUL, POW, SIN, SQRT, VARIABLE
from t4sr.inference.fit import distinct_by_loss
from t4sr.runtime.arrays import FloatArray
from t4sr.search.context import Context

_ONE = number(1.0)
_MOST_SIGNED = 7


class Use(NamedTuple):
    """A way to put a monomial M beside the subtree H."""

    build: Callable[[Formula, Formula], Formula]
    solve: Callable[..., FloatArray]  # M from the value wanted and that of H
    is_correction: bool


_USES = (
    Use(lambda h, m: apply(MUL, h, m), lambda wanted, h: wanted / h, False),
    Use(lambda h, m: apply(ADD, h, m), np.subtract, True),
    Use(lambda h, m: apply(MUL, h, apply(INV, apply(ADD, _ONE, m))), lambda wanted, h: h / wanted - 1, True),
    Use(lambda h, m: apply(MUL, h, apply(EXP, m)), lambda wanted, h: np.log(wanted / h), True),
    Use(lambda h, m: apply(MUL, h, apply(ADD, _ONE, m)), lambda wanted, h: wanted / h - 1, True),
    Use(lambda h, m: apply(MUL, h, apply(SQRT, apply(ADD, _ONE, m))), lambda wanted, h: (wanted / h) ** 2 - 1, True),
)


class Atoms:
    """What monomials are made of. Their logarithms and signs are extra columns of a sample."""

    def __init__(self, context: Context) -> None:
        parts, rng = context.parts, context.rng
        self.formulas = context.variables(min(12, max(1, context.objective.screen_rows.rows // 4)))
        if context.visit or rng.random() < 0.4:
            self.formulas += context.some(parts.subtrees(parts.brackets + parts.functions), 3)
        if context.turn and rng.random() < 0.25:
            angles = [atom for atom in self.formulas if 1 < np.abs(context.values(atom)).max() < 7 and atom.size == 1]
            self.formulas += [apply(wave, angle) for angle in context.some(angles, 2) for wave in (SIN, COS)]
        values = np.nan_to_num([context.values(atom) for atom in self.formulas], nan=1.0)
        least = [[0.01 * typical_size(row, 0.0)] for row in values]
        logs = np.log(np.maximum(np.abs(values), least))
        self.logs, self.signs = logs - logs.mean(1, keepdims=True), np.where(values < 0, -1.0, 1.0)
        self.signed = np.flatnonzero(np.ptp(self.signs, axis=1))[:_MOST_SIGNED]
        self.first, places = len(context.objective.screen_rows.columns), context.objective.screen_places
        extra = np.vstack([np.ones(len(places)), self.logs[:, places], self.signs[:, places]])
        self.sample = context.objective.screen_rows._replace(
            columns=np.ascontiguousarray(np.vstack([context.objective.screen_rows.columns, extra]))
        )

    def regress(self, targets: FloatArray, weights: FloatArray) -> list[Formula]:
        """For each row of `targets`, a monomial near it, with free exponents."""
        rows, count = targets.shape[1], len(self.formulas)
        design = np.vstack([np.ones(rows), self.logs[:, :rows]])
        gram = (weights[:, None] * design) @ design.T + 1e-9 * np.eye(count + 1)
        solutions = np.linalg.solve(gram, ((weights * np.log(np.abs(targets))) @ design.T)[..., None])[..., 0]
        subsets = np.array(list(product((0, 1), repeat=len(self.signed))), int)
        parities = 1 - 2 * (subsets @ (self.signs[self.signed, :rows] < 0) % 2)
        agreement = (weights * np.sign(targets)) @ parities.T
        exponent = apply(ADD, *(apply(MUL, _ONE, variable(self.first + 1 + j)) for j in range(count)))
        shape = apply(EXP, exponent)
        shape.tokens[shape.tokens == _ONE.tokens[0]] = CONSTANT
        monomials = []
        for solution, votes in zip(solutions, agreement, strict=True):
            best = np.abs(votes).argmax()
            signs = [variable(self.first + 1 + count + j) for j in self.signed[subsets[best] == 1]]
            size = constant(np.copysign(np.exp(solution[0]), votes[best]))
            monomials.append(
                apply(MUL, variable(self.first), size, *signs, shape.with_constants(solution[1:].clip(-8, 8)))
            )
        return monomials

    def locate(self, formula: Formula) -> int:
        """The node at which the free monomial starts."""
        return int(np.argmax((formula.tokens == VARIABLE) & (formula.values == self.first))) - 1

    def rounded(self, free: Formula) -> list[Formula]:
        """Monomials in the real variables near a free one."""
        exponents, goal = free.constants[1:], evaluate_columns(free, self.sample.columns)
        halves = np.rint(2 * exponents) / 2
        choices = [np.rint(exponents), halves, np.where(np.abs(exponents - halves) < 0.06, halves, exponents)]
        monomials = []
        for choice in {tuple(choice + 0.0): choice for choice in choices}.values():
            factors = [self._power(j, exponent) for j, exponent in enumerate(choice) if exponent]
            if factors and np.abs(choice).max() < 20:
                ratios = goal / evaluate_columns(apply(MUL, *factors), self.sample.columns)
                sign = np.sign(np.nan_to_num(np.sign(ratios)).sum() + 0.5)
                monomials.append(apply(MUL, constant(sign * typical_size(ratios)), *factors))
        return monomials

    def _power(self, j: int, exponent: float) -> Formula:
        atom = apply(ABS, self.formulas[j]) if exponent % 1 and self.signs[j].min() < 0 else self.formulas[j]
        return atom if exponent == 1 else apply(POW, atom, constant(exponent) if exponent % 0.5 else number(exponent))


def _questions(context: Context) -> tuple[list[tuple[int, Use, float]], FloatArray, FloatArray]:
    """(node, use, factor on H), with the monomial's target and weight on each row."""
    parts, (values, wanted, slopes) = context.parts, context.traced
    asked, targets, weights = [], [], []
    for node in context.some(parts.products, 6) + context.some(parts.variables, 2):
        ratios = np.sort(np.nan_to_num(wanted[node] / values[node], nan=1.0))
        # The fit has let H absorb part of the correction, so it is also tried at each edge of the ratios.
        edges = [edge for edge in ratios[[len(ratios) // 25, -1 - len(ratios) // 25]] if edge > 0]
        for use, factor in [(_USES[0], 1.0), *context.some(list(product(_USES[1:], [1.0, *edges])), 9)]:
            target = use.solve(wanted[node], factor * values[node])
            usable = np.isfinite(target) & (target != 0)
            effect = np.where(usable, np.abs(wanted[node] - factor * values[node]) * slopes[node], 0.0)
            clear = np.minimum(effect / typical_size(effect, 0.6), 1.0) ** 4 if use.is_correction else usable
            asked.append((node, use, factor))
            targets.append(np.where(usable, target, 1.0))
            weights.append(np.nan_to_num(clear * 1.0))
    return asked, np.array(targets), np.array(weights)


def grow(context: Context) -> Iterator[Batch]:
    formula, atoms = context.parent.formula, Atoms(context)
    asked, targets, weights = _questions(context)
    trials = []
    for (node, use, factor), monomial in zip(asked, atoms.regress(targets, weights), strict=True):
        hole = formula.subtree(node)
        trials.append(
            formula.replaced(node, use.build(hole if factor == 1 else apply(MUL, constant(factor), hole), monomial))
        )
    batch = Batch.of(trials)
    losses = context.scorer.screen(
        batch, atoms.sample, steps=45, loss_threshold=context.scorer.screening_loss(formula) - 0.1
    )[0]
    context.spend(2e-4 * len(asked) + 4e-3)
    formulas = []
    for fitted in map(batch.formula, distinct_by_loss(losses, np.argsort(losses)[:20], 2)[:10]):
        start = atoms.locate(fitted)
        formulas += [fitted.replaced(start, monomial) for monomial in atoms.rounded(fitted.subtree(start))]
    yield Batch.of(formulas)
