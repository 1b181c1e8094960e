"""Shorter formulas that score no worse: idle parts dropped, constants snapped, the best spelling chosen."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from t4sr.expression.algebra import Sum, factored, opened
from t4sr.expression.batch import Batch
from t4sr.expression.formula import Formula, apply, constant, number
from t4sr.expression.normal_form import loosened, with_leading_coefficient
from t4sr.expression.numbers import simple_numbers_near
from t4sr.expression.operators import ABS, ADD, CB, CONSTANT, COS, INV, LOG, MUL, NEG, POW, SIN
from t4sr.expression.rewrite import respellings
from t4sr.expression.tree_index import TreeIndex
from t4sr.inference.scaling import dependence_on_units, unit_free
from t4sr.model.model import Model
from t4sr.search.scorer import Candidate, Scorer
from t4sr.search.splice import typical_values

_REACH_OF_PURE_NUMBERS = 1.6  # times the usual: they are so often simple that the evidence is left to decide


def _snaps(scorer: Scorer, candidate: Candidate, coefficients: bool) -> list[tuple[float, int, float]]:
    """(doubt, node, number) for each number that a constant might really be, surest first. Zero drops a term."""
    formula, found = candidate.formula, []
    exponents = TreeIndex(formula).exponents
    nodes = np.flatnonzero(formula.tokens == CONSTANT).tolist()
    may_snap, reaches = np.full(len(nodes), coefficients), np.full(len(nodes), 20.0 if candidate.exact else 1.0)
    if coefficients and not candidate.exact:  # in noisy data, a number that depends on the units is simple by luck
        may_snap = unit_free(formula, scorer.objective.screen_rows, scorer.objective.noise.mean_has_units)
        if units := scorer.prior.known.units:
            is_pure = units.pure_constants(Model.of(formula))
            may_snap, reaches = may_snap | is_pure, np.where(is_pure, _REACH_OF_PURE_NUMBERS, 1.0)
    for node, error, may, reach in zip(nodes, candidate.fit.relative_errors.tolist(), may_snap, reaches, strict=True):
        value, error = formula.values[node], max(error, 2 * scorer.objective.floor)
        if error > 1 / scorer.options.errors_to_snap:
            found.append((-100 - math.log(error), node, 0.0))
        if not (may or node in exponents):
            continue
        for simple in simple_numbers_near(value, scorer.options.errors_to_snap * reach * error * abs(value)):
            luck = error * math.exp(simple.cost)
            if not (candidate.exact or node in exponents):
                luck = 0.0 if abs(simple.value) == 1 else luck
            if node in exponents:
                luck = math.inf if simple.unit != "1" else luck * (1e-3 if simple.denominator < 3 else 0.1)
            if luck < scorer.options.chance_of_coincidence:
                doubt = simple.cost + 0.5 * ((simple.value / value - 1) / error) ** 2 - 10 * (node in exponents)
                found.append((doubt, node, simple.value))
    return sorted(found)


def _first_better(scorer: Scorer, candidate: Candidate, trials: Iterable[Sum | None]) -> Candidate | None:
    assessed = (scorer.assess(terms) for terms in trials)
    return next(
        (new for new in assessed if new and new.score < candidate.score and new.defined >= candidate.defined), None
    )


def snapped(scorer: Scorer, candidate: Candidate, coefficients: bool = True) -> Candidate:
    """With exponents, and coefficients if asked, fixed at the simple numbers that they equal within their errors."""
    while not scorer.run.is_late():
        formula, snaps = candidate.formula, _snaps(scorer, candidate, coefficients)[:5]
        trials = (scorer.normalised(formula.replaced(node, number(to)), not coefficients) for _, node, to in snaps)
        if not (better := _first_better(scorer, candidate, trials)):
            break
        candidate = better
    return candidate


def _deletions(scorer: Scorer, candidate: Candidate) -> list[Formula]:
    """An exact formula may also hold an idle power, such as the cube of a sign."""
    formula, parts = candidate.formula, TreeIndex(candidate.formula)
    powers = np.flatnonzero(np.isin(formula.tokens, (CB, POW))).tolist() if candidate.exact else []
    sizes = typical_values(formula, scorer.objective.screen_rows)
    shorter = [formula.replaced(node, number(0.0)) for node in parts.terms]
    shorter += [formula.replaced(node, constant(sizes[node])) for node in parts.factors]
    signed = np.flatnonzero(formula.tokens == ABS).tolist()
    shorter += [formula.replaced(node, apply(NEG, formula.subtree(node + 1))) for node in signed]
    return shorter + [formula.replaced(node, formula.subtree(node + 1)) for node in parts.functions + powers]


def in_any_units(scorer: Scorer, candidate: Candidate) -> Candidate:
    """With a scale in each logarithm that needs one, and a phase in each wave that is far from its origin.

    Without them, a formula holds only in the units and from the origin that the table happens to have.
    """
    formula, sample = candidate.formula, scorer.objective.screen_rows
    for node in np.flatnonzero(np.isin(formula.tokens, (LOG, SIN, COS)))[::-1].tolist():
        argument = formula.subtree(node + 1)
        if formula.tokens[node] == LOG:
            scaled = formula.replaced(node + 1, apply(MUL, constant(1.0), argument))
            formula = scaled if dependence_on_units(scaled, sample) < dependence_on_units(formula, sample) else formula
        elif ADD not in argument.tokens:
            angles = np.abs(scorer.objective.values(argument))
            if angles.min() > max(math.pi, np.ptp(angles) / 2):
                formula = formula.replaced(node + 1, apply(ADD, constant(1e-3), argument))
    if formula is candidate.formula:
        return candidate
    general = scorer.assess(scorer.normalised(formula, loosen=False))
    return general if general and not general.broken else candidate


def _awkwardness(scorer: Scorer, spelling: Candidate) -> float:
    """In nats: what makes a spelling hard to read, or fail in a spreadsheet."""
    formula, inverses = spelling.formula, np.flatnonzero(spelling.formula.tokens == INV).tolist()
    nested = sum(INV in formula.subtree(node + 1).tokens for node in inverses if formula.tokens[node + 1] == ADD)
    divides_by_zero = any((scorer.objective.values(formula.subtree(node + 1)) == 0).any() for node in inverses)
    return (0.0 if spelling.exact else 3.0) * nested + 30.0 * divides_by_zero


def pruned(scorer: Scorer, candidate: Candidate) -> Candidate:
    """Without the terms, factors and functions that do not earn their cost; every coefficient is left free."""
    while not scorer.run.is_late():
        candidate = snapped(scorer, candidate, coefficients=False)
        batch, own = Batch.of(_deletions(scorer, candidate)), scorer.screening_loss(candidate.formula)
        losses, costs = scorer.screen(batch, scorer.objective.screen_rows, steps=12, loss_threshold=own + 0.3)
        if candidate.exact:  # at rounding, losses differ by chance
            losses = np.where(losses < own + 1, own, losses)
        hopeful = [i for i in np.argsort(30 * losses + costs)[:3] if losses[i] < own + 0.1 + 10 / scorer.objective.rows]
        if not (better := _first_better(scorer, candidate, (scorer.normalised(batch.formula(i)) for i in hopeful))):
            break
        candidate = better
    return candidate


def _loose_spellings(terms: Sum) -> Iterator[Sum]:
    for spelling in respellings(terms):
        try:
            yield factored(loosened(spelling))
        except (ArithmeticError, ValueError):
            continue


def _gauges(scorer: Scorer, candidate: Candidate) -> Iterator[Sum | None]:
    """The formula with its redundant scales fixed in different ways, each of which makes other constants simple."""
    for pivot in (None, 0, 1, 2) * (not scorer.run.is_late()):
        terms = scorer.normalised(candidate.formula, pivot=pivot)
        yield terms
        if terms and pivot is not None and pivot < len(opened(terms)) > 1:
            try:
                yield with_leading_coefficient(opened(terms), pivot)
            except (ArithmeticError, ValueError):
                continue


def is_same(a: Candidate, b: Candidate) -> bool:
    fits_alike = a.exact if b.exact else abs(a.fit.loss - b.fit.loss) < 1e-3
    return fits_alike and a.broken == b.broken and len(a.fit.precision) <= len(b.fit.precision)


def spellings(scorer: Scorer, candidate: Candidate, breadth: int) -> list[Candidate]:
    """What pruning, respelling and snapping make of it. `breadth` spellings are followed at each step."""
    start = pruned(scorer, candidate)
    found, followed = {start.key: start}, set()
    for _ in range(2 * breadth):
        leading = sorted(found.values(), key=lambda spelling: spelling.score)[:breadth]
        unfollowed = [spelling for spelling in leading if spelling.key not in followed]
        if scorer.run.is_late() or not unfollowed:
            break
        followed.add(unfollowed[0].key)
        for terms in list(_loose_spellings(scorer.terms(unfollowed[0])))[: 8 * breadth]:
            new = None if scorer.run.is_late() else scorer.assess(terms, steps=8)
            if new and new.defined and new.key not in found:
                has_abs = ABS in new.formula.tokens  # as the root of a square does, mostly to no purpose
                new = pruned(scorer, new) if has_abs else snapped(scorer, new, coefficients=False)
                found.setdefault(new.key, new)
    gauged: dict[str, Candidate] = {}
    for spelling in sorted(found.values(), key=lambda spelling: spelling.score)[:breadth]:
        for gauge in [spelling, *(scorer.assess(terms, steps=8) for terms in _gauges(scorer, spelling))]:
            if gauge and gauge.defined:
                gauged.setdefault(gauge.key, gauge)
    return [candidate, *(snapped(scorer, gauge) for gauge in gauged.values())]


def polished(scorer: Scorer, candidate: Candidate, breadth: int = 3) -> Candidate:
    """The likeliest of its spellings, written in the most readable way."""
    finished = spellings(scorer, candidate, breadth)
    best = min(finished, key=lambda spelling: (not scorer.prior.permits(spelling.formula), spelling.score))
    same = [one for one in finished if one is best or (scorer.prior.permits(one.formula) and is_same(one, best))]
    readable = min(same, key=lambda spelling: spelling.cost + spelling.unit_cost + _awkwardness(scorer, spelling))
    return replace(readable, cost=best.cost, unit_cost=best.unit_cost, origin=candidate.origin)
