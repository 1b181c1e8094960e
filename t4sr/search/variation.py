"""A move that has had a parent before gets it in another shape, from which other formulas are one step away."""

import numpy as np

from t4sr.expression.formula import Formula, constant, number
from t4sr.expression.normal_form import to_formula
from t4sr.expression.rewrite import respellings
from t4sr.expression.tree_index import TreeIndex
from t4sr.search.scorer import Candidate, Scorer
from t4sr.search.splice import typical_values


def _without_a_part(scorer: Scorer, formula: Formula, rng: np.random.Generator) -> Formula:
    """Drops a term, or all factors in the same variables: together they may be mimicking something simpler."""
    parts = TreeIndex(formula)
    if parts.terms and rng.random() < 0.3:
        return formula.replaced(rng.choice(parts.terms), number(0.0))
    factors = [node for node in parts.factors if parts.parent[node] >= 0 and parts.parent[node] not in parts.factors]
    if not factors:
        return formula
    chosen, sizes = rng.choice(factors), typical_values(formula, scorer.objective.screen_rows)
    columns, product = formula.subtree(chosen).columns, parts.product_of(chosen)
    for node in sorted(factors, reverse=True):
        if parts.product_of(node) == product and parts.formula.subtree(node).columns == columns:
            formula = formula.replaced(node, constant(sizes[node]))
    return formula


def varied(scorer: Scorer, parent: Candidate) -> Candidate:
    """Respelt, or with a part taken out."""
    rng = scorer.run.rng
    if rng.random() < 0.5 and (spellings := respellings(scorer.terms(parent))):
        formula = to_formula(spellings[rng.integers(len(spellings))])
    else:
        formula = _without_a_part(scorer, parent.formula, rng)
    return scorer.assess(scorer.normalised(formula), steps=rng.choice([0, 10])) or parent
