"""Tries the functions that are used only on request, such as erf, max and step. The network does not know them."""

from collections.abc import Iterator

import numpy as np

from t4sr.expression import operators as op
from t4sr.expression.batch import Batch
from t4sr.expression.formula import apply, constant, number
from t4sr.prior.prior import Prior
from t4sr.search.context import Context
from t4sr.search.splice import NO_PIECE, Parts, as_sites, patterns, splice

_PLACES = 12
#: By arity, with F for the function. P is the distance from a place along a column, in widths.
_AT_A_PLACE = {
    1: ("add H mul ~0.5*H,~-0.5*H F mul ~1 P", "mul H F mul ~1,~-1 P", "mul H add 1 mul ~0.5 F mul ~1 P",
        "mul H add 1 F mul ~1,~-1 P", "add H mul ~0.1*H,~-0.1*H mul P F P"),
    2: ("add H mul ~0.1*H,~-0.1*H F P 0", "mul ~1 mul H F P 0", "F H add ~1*H mul ~0.1*H,~-0.1*H P"),
}  # fmt: skip
_AROUND = {1: ("mul ~1*H F mul ~1/H,~0.3/H H",), 2: ("F H ~0.5*H,~1*H,~1.5*H",)}


def requested_functions(prior: Prior) -> list[op.Operator]:
    return [row for row in op.OPERATORS if row.has(op.Trait.ON_REQUEST) and prior.allowed[row.token]]


def try_requested(context: Context) -> Iterator[Batch]:
    rng, parts, rows = context.rng, context.parts, context.objective.screen_rows
    places = []
    for column in context.some(context.variables(6), 2):
        x = context.values(column)[: context.objective.rows]
        for centre in np.quantile(x, (np.arange(_PLACES) + rng.random()) / _PLACES):
            width = np.ptp(x) * rng.uniform(0.05, 0.3)
            places.append(apply(op.MUL, number(1 / width), apply(op.ADD, column, constant(-centre))))
    pieces = Parts(Batch.of(places), np.ones(len(places)))
    sums = as_sites(context.parent.formula, [0, *context.some(parts.products[1:], 2)], rows)
    everywhere = as_sites(context.parent.formula, sorted({*parts.products, *parts.factors}), rows)
    for function in requested_functions(context.scorer.prior):
        for sites, texts, own in ((sums, _AT_A_PLACE, pieces), (everywhere, _AROUND, NO_PIECE)):
            yield splice(sites, patterns(*(text.replace("F", function.name) for text in texts[function.arity])), own)
