"""Which moves there are, and the share of the work that each gets. A new move needs one line here."""

from collections.abc import Callable
from typing import NamedTuple

from t4sr.prior.prior import Prior
from t4sr.search.context import Move
from t4sr.search.moves import (
    bends,
    closed_forms,
    edits,
    fringes,
    hidden,
    linear,
    monomials,
    perturbation,
    profiles,
    questions,
    ratios,
    relations,
    requested,
    respell,
    similarity,
    sums,
    symmetry,
    waves,
)


class Entry(NamedTuple):
    move: Move
    share: float
    applies: Callable[[Prior], object] = lambda prior: True
    opening_turns: int = 0  # that it gets before any shares count
    worth_of_fit: tuple[float, float] = (1.0, 15.0)  # in nats for a unit of loss: the range that parents are ranked by
    follows: float = 0.0  # it gets each new light leader at once, if its residuals are under this scale
    needs_network: bool = False


SCHEDULE = {
    "propose": Entry(questions.propose, 0.9, opening_turns=1, needs_network=True),
    "peel": Entry(questions.peel, 1.5, needs_network=True),
    "repair": Entry(questions.repair, 1.5, needs_network=True),
    "similarity": Entry(similarity.use_groups, 3.0, similarity.has_units),
    "identity": Entry(relations.find_identity, 0.3, opening_turns=2),
    "grow": Entry(monomials.grow, 3.0),
    "edit": Entry(edits.edit, 1.8),
    "requested": Entry(requested.try_requested, 2.0, requested.requested_functions, follows=1.0),
    "symmetry": Entry(symmetry.reduce_by_symmetry, 3.0, symmetry.has_several_inputs, worth_of_fit=(8.0, 80.0)),
    "sum": Entry(sums.sparse_sums, 2.2),
    "close": Entry(closed_forms.close_series, 1.0, follows=1e-3),
    "perturb": Entry(perturbation.perturb, 2.5, follows=0.05),
    "uncover": Entry(hidden.uncover, 1.0, hidden.has_steady_columns, follows=0.01),
    "bend": Entry(bends.bend, 0.6),
    "wave": Entry(waves.add_waves, 0.4),
    "fringe": Entry(fringes.find_fringes, 0.3),
    "shape": Entry(profiles.add_shapes, 0.3),
    "ratio": Entry(ratios.ratios, 0.6),
    "linear": Entry(linear.add_linear_terms, 0.3, linear.is_wide),
    "respell": Entry(respell.respell, 0.2),
}
