"""With units known, a law is often a product with the target's unit, times a function of dimensionless groups."""

from collections.abc import Iterator

from t4sr.data.dataset import typical_size
from t4sr.expression.batch import Batch
from t4sr.expression.formula import apply, constant, variable
from t4sr.expression.operators import INV, MUL
from t4sr.prior.prior import Prior
from t4sr.search.context import Context
from t4sr.search.moves.edits import edits_with
from t4sr.search.moves.questions import answers_for
from t4sr.search.moves.symmetry import smaller_laws
from t4sr.search.reduction import Reduction


def has_units(prior: Prior) -> bool:
    return bool(prior.known.units) and len(prior.columns) > 1


def use_groups(context: Context) -> Iterator[Batch]:
    """Each turn takes other columns for the basis."""
    units, rows = context.scorer.prior.known.units, context.objective.rows
    assert units
    columns = context.rng.permutation(context.columns(16)).tolist()
    groups, scale = units.pi_groups(columns), units.monomial(columns)
    context.spend(1e-3)
    if scale:
        left = context.objective.confirmed.y / context.values(scale)[:rows]
        yield Batch.of([apply(MUL, constant(typical_size(left)), scale)])
        yield from smaller_laws(context, Reduction(scale, groups))
    elif groups:  # a constant with a unit is needed, so the groups stand beside some of the columns
        others = [variable(j) for j in columns if not any(group.columns[-1:] == [j] for group in groups)]
        yield Batch.of(answers_for(context, context.objective.confirmed.y, [*groups, *others], 48))
    if groups and context.parent.formula.columns:
        yield from edits_with(context, [*groups, *(apply(INV, group) for group in groups)])
