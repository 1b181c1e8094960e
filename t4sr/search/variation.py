"""A move that has had a parent before gets it in another shape, from which other formulas are one step away."""

import numpy as np

from t4sr.expression.formula import Formula, constant, number
from t4sr.expression.normal_form import to_formula
from t4sr.expression.rewrite import respellings
from t4sr.search.anatomy import Anatomy
from t4sr.search.problem import Candidate, Problem
from t4sr.search.splice import typical_values


def _without_a_part(problem: Problem, formula: Formula, rng: np.random.Generator) -> Formula:
    """Drops a term, or all factors in the same variables: together they may be mimicking something simpler."""
    parts = Anatomy(formula)
    if parts.terms and rng.random() < 0.3:
        return formula.replaced(rng.choice(parts.terms), number(0.0))
    factors = [node for node in parts.factors if parts.parent[node] >= 0 and parts.parent[node] not in parts.factors]
    if not factors:
        return formula
    chosen, sizes = rng.choice(factors), typical_values(formula, problem.few)
    columns, product = formula.subtree(chosen).columns, parts.product_of(chosen)
    for node in sorted(factors, reverse=True):
        if parts.product_of(node) == product and parts.formula.subtree(node).columns == columns:
            formula = formula.replaced(node, constant(sizes[node]))
    return formula


def varied(problem: Problem, parent: Candidate, rng: np.random.Generator) -> Candidate:
    """Respelt, or with a part taken out."""
    if rng.random() < 0.5 and (spellings := respellings(problem.terms(parent))):
        formula = to_formula(spellings[rng.integers(len(spellings))])
    else:
        formula = _without_a_part(problem, parent.formula, rng)
    return problem.assess(problem.normalised(formula), steps=rng.choice([0, 10])) or parent
