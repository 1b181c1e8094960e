"""Fits the catalogue's models to the data, and knows them again in what the search has found."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from t4sr.expression import operators as op
from t4sr.expression.evaluate import BLOCK
from t4sr.expression.formula import Formula
from t4sr.expression.numbers import simple_numbers_near
from t4sr.expression.tree_index import TreeIndex
from t4sr.inference.objective import Objective
from t4sr.inference.starts import best_starts
from t4sr.model.aliases import canonical
from t4sr.model.model import Model
from t4sr.model.thresholds import has_corner, has_rows_on_both_sides
from t4sr.noise.noise import Additive
from t4sr.prior.catalogue import Entry
from t4sr.prior.cost import cost_of_named
from t4sr.search.scorer import Candidate, Scorer

_DRAWS_PER_CONSTANT = 32
_WORK_PER_DRAW = 2e-5
VAGUE = 3.0  # a relative error at which a signed constant has left the model for one of its limits
_SAME = 1e-7  # relative difference between two spellings' values


def _with_amplitude_one(model: Model) -> Iterator[Model]:
    """A probability has no scale to fit."""
    parts = TreeIndex(model.formula)
    for j in range(len(model.bounds)):
        if [parts.product_of(node) for node in model.nodes_of(j)] == [0]:
            yield model.holding(j, 1.0)


def _models(scorer: Scorer, entry: Entry, columns: Sequence[int]) -> Iterator[Model]:
    for model in entry.on(columns):
        is_counted = has_corner(model.formula) and max(columns) >= scorer.prior.origins.width  # it needs no origin
        if scorer.prior.permits_model(model) and not is_counted and model.free.sum() <= scorer.objective.rows - 2:
            yield model
            yield from () if scorer.objective.noise.mean_has_units else _with_amplitude_one(model)


def is_proper(candidate: Candidate) -> bool:
    """Whether a fit of a named model deserves the name."""
    model = candidate.fit.model
    signed = np.isfinite(model.bounds[model.free]).any(axis=1)
    is_vague = (candidate.fit.relative_errors[signed] > VAGUE).any()
    return candidate.defined and not model.on_bounds.any() and not is_vague


def cost_of_entry(scorer: Scorer, entry: Entry) -> float:
    return cost_of_named(entry.model, scorer.prior.catalogue.cost(entry)) + entry.width * scorer.prior.variable_cost


def _assessed(scorer: Scorer, entry: Entry, model: Model) -> Candidate | None:
    model = canonical(model, model.free, scorer.objective.confirmed.inputs[:BLOCK])
    key = f"{model.title} {model.formula.values[model.formula.tokens == op.VARIABLE]} {model.free}"
    is_broken = has_corner(model.formula)
    candidate = scorer.assess_model(
        model, key, cost_of_entry(scorer, entry) + is_broken * scorer.prior.cost_of_places(model)
    )
    if candidate and is_broken and not has_rows_on_both_sides(candidate.formula, scorer.objective.confirmed.inputs):
        return None
    return candidate if candidate and is_proper(candidate) else None


def _optima(scorer: Scorer, model: Model, objective: Objective, effort: int) -> list[Model]:
    draws = effort * _DRAWS_PER_CONSTANT * len(model.bounds)
    scorer.run.spend(_WORK_PER_DRAW * draws)
    return best_starts(model, objective, scorer.run.rng, draws, BLOCK)


def fit_named(scorer: Scorer, columns: Sequence[int]) -> Iterator[Candidate | None]:
    """Each entry for these columns in turn, likeliest first; None where it does not suit them."""
    for entry in scorer.prior.catalogue.for_width(len(columns)):
        for model in _models(scorer, entry, columns):
            optima = [start for start in _optima(scorer, model, scorer.objective, 1) if not start.on_bounds.any()]
            yield _assessed(scorer, entry, optima[0]) if optima else None


def _functions(formula: Formula) -> set[int]:
    """Those that no respelling removes."""
    tokens = {op.SIN if token == op.COS else token for token in formula.tokens.tolist()}
    return tokens & set(op.FUNCTIONS) - {op.EXP, op.LOG, op.ABS, op.TANH, op.BY_NAME["log10"].token}


def _is_transcendental(formula: Formula) -> bool:
    return bool(op.IS_FUNCTION[formula.tokens].any())


def _with_simple_constants_held(scorer: Scorer, exact: Candidate) -> Model:
    model = exact.fit.model
    for j, value in enumerate(model.values.tolist()):
        for simple in simple_numbers_near(value, 1e3 * scorer.objective.floor * abs(value))[:1]:
            model = model.holding(j, simple.value)
    return model


def recognised(scorer: Scorer, candidate: Candidate) -> Candidate | None:
    """The named model that is the same function, with as many constants."""
    loose, objective = scorer.assess(scorer.normalised(candidate.formula), steps=0), scorer.objective
    count, columns = len(loose.fit.precision) if loose else 0, candidate.formula.columns
    if count < 2:  # a name adds nothing to a proportion
        return None
    few = objective.data.rows(objective.order[:BLOCK])
    curve = objective.values(candidate.formula)[: len(few.y)]
    its_own = Objective(replace(few, y=curve), scorer.run.rng).using(Additive().gaussian())
    for entry in scorer.prior.catalogue.for_width(len(columns)):
        own = entry.model.formula
        could_match = _functions(own) == _functions(candidate.formula) and entry.model.free.sum() == count
        if not could_match or (_is_transcendental(own) and not _is_transcendental(candidate.formula)):
            continue
        for model in entry.on(columns):
            if scorer.run.is_late() or not scorer.prior.permits(model.formula):
                continue
            best = _optima(scorer, model, its_own, 2)[:1]
            if (
                best
                and (
                    np.abs(objective.values(best[0].formula)[: len(curve)] - curve) <= _SAME * np.abs(curve).max()
                ).all()
            ):
                named = _assessed(scorer, entry, best[0])
                if named and candidate.exact and named.exact:
                    held = scorer.assess_model(_with_simple_constants_held(scorer, named), named.key, named.cost)
                    return held if held and held.exact else named
                if named and not (candidate.exact or named.broken):
                    return named
    return None
