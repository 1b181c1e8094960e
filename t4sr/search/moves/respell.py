"""The same function spelt otherwise. Once its coefficients are freed, a new spelling can reach more than the old."""

from collections.abc import Iterator

from t4sr.expression.batch import Batch
from t4sr.expression.normal_form import to_formula
from t4sr.expression.rewrite import respellings
from t4sr.search.context import Context


def respell(context: Context) -> Iterator[Batch]:
    """Also restarts the parent's own fit, from constants scaled or turned over at random."""
    formula, rng = context.parent.formula, context.rng
    spellings = context.some(respellings(context.scorer.terms(context.parent)), 12)
    loose = [context.scorer.normalised(to_formula(spelling)) for spelling in spellings]
    factors = rng.choice([1, 1, 1, -1, 0.1, 0.5, 2, 10], (120, len(formula.constants)))
    restarts = [formula.with_constants(formula.constants * row) for row in factors]
    yield Batch.of([*(to_formula(terms) for terms in loose if terms), *restarts])
