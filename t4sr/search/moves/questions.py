"""Asks the network: about the table itself, about a recast table, or about what a formula leaves over."""

from collections.abc import Callable, Iterator

import numpy as np

from t4sr.arrays import FloatArray
from t4sr.expression.batch import Batch
from t4sr.expression.evaluate import BLOCK
from t4sr.expression.formula import Formula, apply, constant, number, variable
from t4sr.expression.numbers import decade
from t4sr.expression.operators import ADD, EXP, INV, LOG, MUL, SQ, SQRT
from t4sr.fitting.dataset import Dataset
from t4sr.fitting.fit import distinct_by_loss
from t4sr.fitting.likelihood import Likelihood, Relative, likelihoods_for
from t4sr.search.context import Context

_FEWEST_ROWS = 3

#: Functions of y that may be simpler than y, each with the operator that undoes it.
_RECAST: tuple[tuple[Callable[[FloatArray], FloatArray], int], ...] = (
    (lambda y: 1 / y, INV),
    (np.square, SQRT),
    (np.log, EXP),
    (np.sqrt, SQ),
    (lambda y: np.exp(y.clip(-50, 50)), LOG),
)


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
    context.charge(0.004 + 2.5e-4 * np.diff(batch.bounds).max(initial=0) + 5e-6 * len(batch.tokens))
    y = table[:BLOCK, 0]
    is_relative = isinstance(context.objective.likelihood, Relative)
    likelihood = likelihoods_for(y)[0].for_screening(y) if is_relative else Likelihood()
    sample = likelihood.sample(Dataset.of(table[:BLOCK, 1:], y), context.objective.floor)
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


def _y(context: Context) -> FloatArray:
    return context.objective.confirmed.y


def propose(context: Context) -> Iterator[Batch]:
    yield Batch.of(answers_for(context, _y(context), _inputs(context), 64 if context.turn else 24))


def recast(context: Context) -> Iterator[Batch]:
    """Shows a function of y, a narrower range of rows, or a part of the parent as one column."""
    rng, y, inputs, parts = context.rng, _y(context), _inputs(context), context.parts
    merged = [part for part in parts.subtrees(parts.products[1:]) if len(part.columns) > 1 and part.size < 14]
    kind = rng.integers(4 if merged else 3)
    if kind < 2:
        function, inverse = _RECAST[rng.choice(len(_RECAST), p=[0.35, 0.3, 0.2, 0.1, 0.05])]
        sign = -1.0 if (y < 0).mean() > 0.5 else 1.0
        answers = answers_for(context, function(sign * y), inputs, 48)
        yield Batch.of([apply(MUL, constant(sign), apply(inverse, answer)) for answer in answers])
    elif kind == 2:
        along = np.abs(context.values(inputs[rng.integers(len(inputs))])[: len(y)] if rng.random() < 0.5 else y)
        low, high = np.quantile(along, np.array([0, 0.5]) + rng.choice([0, 0.25, 0.5]))
        yield Batch.of(answers_for(context, np.where((low <= along) & (along <= high), y, np.nan), inputs, 48))
    else:
        part = merged[rng.integers(len(merged))]
        others = [column for column in inputs if column.columns[0] not in part.columns or rng.random() < 0.3]
        yield Batch.of(answers_for(context, y, [part, *others[: context.proposer.max_inputs - 1]], 48))


def ask_about_leftover(context: Context) -> Iterator[Batch]:
    """Shows the value that one subtree should have, or the factor or term that it lacks."""
    rng, formula, parts, (values, wanted, slopes) = context.rng, context.parent.formula, context.parts, context.traced
    inner = [node for node in parts.products + parts.factors if node and node not in parts.variables]
    kind = rng.integers(4 if inner else 2)
    node = rng.choice(parts.sums) if kind < 2 and rng.random() < 0.4 else 0 if kind < 2 else rng.choice(inner)
    hole, effect = formula.subtree(node), slopes[node] * np.abs(wanted[node])
    target = (wanted[node] / values[node], wanted[node] - values[node], wanted[node], wanted[node])[kind]
    if node:  # rows on which the subtree hardly matters say nothing about it
        target = np.where(effect >= np.quantile(np.nan_to_num(effect), 0.4), target, np.nan)
    answers = answers_for(context, target, _inputs(context), 48)
    joined = answers if kind > 1 else [apply((MUL, ADD)[kind], hole, answer) for answer in answers]
    yield Batch.of([formula.replaced(node, subtree) for subtree in joined])
