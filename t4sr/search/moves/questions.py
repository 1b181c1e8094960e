"""Asks the network about the table, or about a smaller one."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.expression.batch import Batch
from t4sr.expression.evaluate import BLOCK
from t4sr.expression.formula import Formula, apply, constant, number, variable
from t4sr.expression.numbers import decade
from t4sr.expression.operators import ADD, MUL
from t4sr.inference.fit import distinct_by_loss
from t4sr.runtime.arrays import FloatArray
from t4sr.search.context import Context
from t4sr.search.moves.sums import clear_powers, product_of_powers, raised

_FEWEST_ROWS = 3
_PEELED = (0, -1, 2, 0, -2)  # powers of y; 0 is its logarithm


def answers_for(context: Context, target: FloatArray, inputs: list[Formula], count: int) -> list[Formula]:
    """The network's best formulas in `inputs` for the target, in the user's units. Rows with NaN are not shown."""
    rng = context.rng
    inputs = [inputs[j] for j in rng.permutation(len(inputs))[: context.proposer.max_inputs]]
    table = np.column_stack([target, *(context.values(column)[: len(target)] for column in inputs)])
    table = rng.permutation(table[np.isfinite(table).all(axis=1)])
    if len(table) < _FEWEST_ROWS or not inputs:
        return []
    units = [decade(column) for column in table.T]
    table = (table / units).clip(-1e100, 1e100)
    zero_free = (table != 0).all(axis=1)  # a zero spoils the quick fits in logarithms that the network reads
    shown = table[zero_free] if zero_free.mean() > 0.6 else np.where(table == 0, 1e-3, table)
    batch = Batch.of(context.proposer.propose(shown[:256], count, rng))
    context.spend(0.004 + 2.5e-4 * np.diff(batch.bounds).max(initial=0) + 5e-6 * len(batch.tokens))
    y = table[:BLOCK, 0]
    noise = context.objective.noise.for_part(y)
    sample = noise.sample(Dataset.of(table[:BLOCK, 1:], y), context.objective.floor)
    losses, costs = context.scorer.screen(batch, sample, steps=40)
    ranked = [i for worth_of_fit in (40, 8) for i in np.argsort(worth_of_fit * losses + costs)[:12]]
    rescaled = [apply(MUL, number(1 / unit), column) for unit, column in zip(units[1:], inputs, strict=True)]
    return [
        apply(MUL, constant(units[0]), batch.formula(i).substituted(rescaled))
        for i in distinct_by_loss(losses, ranked, 3)
    ]


def _inputs(context: Context) -> list[Formula]:
    """All columns or the parent's own; one with a large offset, such as a year, mostly counted from its start."""
    rng, own = context.rng, context.parent.formula.columns
    columns = own if own and rng.random() < 0.3 else context.columns(context.proposer.max_inputs)
    inputs = []
    for column in columns:
        values = context.objective.confirm_rows.columns[column]
        is_offset = np.ptp(values) < 0.25 * np.abs(values).min() and rng.random() < 0.7
        start = values.min() - 0.1 * np.ptp(values)
        inputs.append(apply(ADD, variable(column), number(-start)) if is_offset else variable(column))
    return inputs


def propose(context: Context) -> Iterator[Batch]:
    yield Batch.of(answers_for(context, context.objective.confirmed.y, _inputs(context), 64 if context.turn else 24))


def peel(context: Context) -> Iterator[Batch]:
    """Asks for what is left of y without its clear powers and one outer function."""
    rng, variables = context.rng, context.variables(context.proposer.max_inputs)
    powers = clear_powers(context, variables) * (rng.random() < 0.8)
    scale, others = product_of_powers(context, variables, powers), list(compress(variables, powers == 0))
    left = context.objective.confirmed.y / context.values(scale)[: context.objective.rows]
    sign, power = np.sign(np.median(left)), _PEELED[context.turn % len(_PEELED)]
    inner = (sign * left) ** power if power else np.log(sign * left)
    yield Batch.of(
        [
            apply(MUL, number(sign), scale, raised(own, power))
            for own in answers_for(context, inner, others or variables, 48)
        ]
    )


def repair(context: Context) -> Iterator[Batch]:
    """Asks for what a part of the parent should be, given the rest."""
    rng, formula, wanted = context.rng, context.parent.formula, context.traced[1]
    nodes = [
        node for node in {*context.parts.products, *context.parts.factors} if node and formula.subtree(node).columns
    ]
    if not nodes:
        return
    sizes = np.array([min(formula.subtree(node).size, 12) ** 1.5 for node in nodes])
    node = rng.choice(nodes, p=sizes / sizes.sum())
    part = formula.subtree(node)
    inputs = [variable(j) for j in part.columns]
    if rng.random() < 0.3:
        inputs += [x for x in context.variables(8) if x.columns[0] not in formula.columns]
    yield Batch.of([formula.replaced(node, own) for own in answers_for(context, wanted[node], inputs, 32)])
