"""Searches each part of a frame on a table of its own, and joins what is found."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from t4sr.data.dataset import Dataset, typical_size
from t4sr.expression.evaluate import evaluate_columns
from t4sr.expression.formula import Formula, apply, constant, number, variable
from t4sr.expression.operators import ABS, ADD, MUL, POW
from t4sr.expression.tree_index import TreeIndex
from t4sr.inference.objective import Objective
from t4sr.runtime.arrays import FloatArray
from t4sr.search.division.frames import Frame
from t4sr.search.division.free_curves import Curves, with_free_curves
from t4sr.search.scorer import Scorer

#: Searches a table, unless the formula at hand is exact there. Returns the best formulas, best first.
Solver = Callable[[Objective, Formula], list[Formula]]

_MOST_GAPS = 5
_COST_OF_A_NODE, _COST_OF_A_GAP = 0.1, 0.7  # in the logarithm of what a frame leaves
_FINEST, _PROVEN = 1e-11, 1e-7  # the range of errors within which a part's formula counts as exact


def _frames(objective: Objective, formulas: list[Formula]) -> list[Frame]:
    """With a gap for each piece in one column; and a sum and a product of gaps, which need no formula to show them."""
    first, columns, found = len(objective.confirm_rows.columns), formulas[0].columns, []
    for formula in formulas:
        found.append(Frame(formula, first))
        for column in formula.columns:
            found[-1] = found[-1].without({column})
    inputs, y = objective.confirmed.inputs[:, columns], objective.confirmed.y
    gaps = [variable(first + i) for i in range(len(columns))]
    sizes = [1e-9 * typical_size(y) / typical_size(x) for x in inputs.T]
    faint = [apply(MUL, number(size), variable(j)) for j, size in zip(columns, sizes, strict=True)]
    found += [Frame(apply(ADD, *gaps), first, tuple(faint))] if len(columns) > 1 else []
    if len(columns) > 1 and np.isfinite(logs := np.log(np.abs(np.column_stack([inputs, y / y[0]])))).all():
        level, *powers = np.linalg.lstsq(np.column_stack([np.ones(len(y)), logs[:, :-1]]), logs[:, -1], rcond=None)[0]
        factors = [apply(POW, apply(ABS, variable(j)), number(n)) for j, n in zip(columns, powers, strict=True)]
        if (y / y[0]).min() > 0:
            found.append(Frame(apply(MUL, constant(y[0] * np.exp(level)), *gaps), first, tuple(factors)))
    return [frame for frame in found if len(frame.parts) <= _MOST_GAPS]


def _table(scorer: Scorer, columns: list[int], y: FloatArray, effect: FloatArray | None) -> Objective | None:
    """Rows count by the part's `effect` on the residuals, where that is far from relative."""
    whole = scorer.objective
    usable = np.abs(y[: whole.rows]) < 1e150
    table = Dataset.of(whole.confirmed.inputs[:, columns], y[: whole.rows]).rows(usable)
    if usable.mean() < 0.8 or not np.ptp(table.y):
        return None
    if effect is not None:
        weight = np.abs(effect[: whole.rows][usable])
        low, high = np.quantile(weight * np.abs(table.y), [0.1, 0.9])
        table = replace(table, weight=(weight / typical_size(weight)).clip(1e-12, 1e12)) if high > 10 * low else table
    return Objective(table, scorer.run.rng)


def _answers(solve: Solver, table: Objective | None, floor: float, part: Formula) -> list[Formula]:
    if not table:
        return [part]
    columns, table.floor = part.columns, floor
    known = part.substituted([variable(columns.index(j) if j in columns else 0) for j in range(columns[-1] + 1)])
    return [own.substituted(list(map(variable, columns))) for own in solve(table.using(table.noise), known)]


def _offset(curves: Curves, node: int, curve: FloatArray) -> float:
    """Curves in one sum may trade any constant, and a large one would hide a curve's form."""
    index = TreeIndex(curves.frame.formula)
    terms = next((own for top in index.sums if node in (own := index.terms_of(top))), [])
    is_free = sum(not part.columns or curves.frame.is_gap(part) for part in map(index.formula.subtree, terms)) > 1
    return curve.min() - 0.2 * np.ptp(curve) if is_free and np.abs(curve).min() > np.ptp(curve) else 0.0


def _by_curves(scorer: Scorer, curves: Curves, solve: Solver) -> list[Formula]:
    """The best answer in every gap, and then each runner-up in turn."""
    frame, (values, effects, _), found = curves.frame, curves.traced(), []
    for gap, part in enumerate(frame.parts):
        node = curves.node_of(gap)
        curve = values[node] - (offset := _offset(curves, node, values[node]))
        error = 100 * curves.scale / typical_size(effects[node] * curve)
        floor = max(4 * scorer.objective.floor, _FINEST, min(error, _PROVEN))
        answers = _answers(solve, _table(scorer, part.columns, curve, None), floor, part)
        found.append([apply(ADD, constant(offset), own) if offset else own for own in answers])
    best = [answers[0] for answers in found]
    others = [[*best[:gap], own, *best[gap + 1 :]] for gap, answers in enumerate(found) for own in answers[1:]]
    return [frame.filled(frame.formula, parts) for parts in [best, *others]]


def _by_a_set_of_columns(scorer: Scorer, curves: Curves, solve: Solver) -> list[Formula]:
    """One part in several columns is asked to be what the rest leaves for it."""
    frame, sample, gap = curves.frame, curves.sample, len(curves.frame.parts)
    options = [wider for wider in map(frame.without, frame.sets_of_their_own()) if len(wider.parts) == gap + 1]
    if not options:
        return []
    wider = options[scorer.run.rng.integers(len(options))]
    columns = np.vstack([sample.columns, evaluate_columns(wider.parts[gap], sample.columns)])
    own, part = Curves(wider, sample._replace(columns=columns)), frame.filled(wider.parts[gap], list(frame.parts))
    table = _table(scorer, part.columns, own.wanted(gap), own.traced()[1][own.node_of(gap)])
    answers = _answers(solve, table, max(4 * scorer.objective.floor, _FINEST), part)
    return [wider.filled(wider.formula, [*frame.parts, answer]) for answer in answers]


def divided(scorer: Scorer, formulas: list[Formula], solve: Solver) -> list[Formula]:
    """Whole formulas, from the frame that leaves least for its size. The closest of the `formulas` comes first."""

    def merit(curves: Curves) -> float:
        cost = _COST_OF_A_NODE * curves.frame.formula.size + _COST_OF_A_GAP * len(curves.frame.parts)
        return np.log(curves.scale + _FINEST) + cost

    best = None
    for frame in _frames(scorer.objective, formulas):
        if not (best and best.scale < _FINEST or scorer.run.is_over()):
            best = min(filter(None, [best, with_free_curves(scorer, frame)]), key=merit)
    if not best or len(best.frame.columns_of(best.frame.formula)) < 2:
        return []
    columns = [part.columns[0] for part in best.frame.parts]
    if columns and best.scale < (scorer.options.close_frame if len(set(columns)) == len(columns) else _PROVEN):
        return _by_curves(scorer, best, solve)
    return _by_a_set_of_columns(scorer, best, solve) if best.scale < scorer.options.close_approximation else []
