"""Tries the functions that are used only on request, such as erf and the user's own, which the network lacks."""

from collections.abc import Iterator
from itertools import combinations, permutations

import numpy as np

from t4sr.expression import operators as op
from t4sr.expression.batch import Batch
from t4sr.expression.formula import apply, constant, number
from t4sr.prior.prior import Prior
from t4sr.search.context import Context
from t4sr.search.splice import NO_PIECE, Parts, as_pieces, as_sites, patterns, splice

_PLACES, _PRODUCTS = 12, 10
_ON_REQUEST = op.by_token(lambda operator: operator.has(op.Trait.ON_REQUEST))
#: By arity, with F for the function. P is the distance from a place along a column, in widths.
_AT_A_PLACE = {
    1: ("add H mul ~0.5*H,~-0.5*H F mul ~1 P", "mul H F mul ~1,~-1 P", "mul H add 1 mul ~0.5 F mul ~1 P",
        "mul H add 1 F mul ~1,~-1 P", "add H mul ~0.1*H,~-0.1*H mul P F P"),
    2: ("add H mul ~0.1*H,~-0.1*H F P 0", "mul ~1 mul H F P 0", "F H add ~1*H mul ~0.1*H,~-0.1*H P"),
}  # fmt: skip
#: Here P is a product of inputs, or a part of the formula. A function that waves needs starts at many scales.
_SCALES = ",".join(f"~{scale}/P" for scale in (0.3, 1, 2, 3.2, 4.6, 6.5, 9, 13, -1))
_OF_A_PIECE = {
    1: (f"mul ~1 mul H F mul {_SCALES} P", f"add H mul ~0.3*H F mul {_SCALES} P", "mul ~1 mul H F P",
        "mul ~1 mul H inv F mul ~1/P P", "mul ~1 mul H sq F mul ~1/P,~3/P P"),
    2: ("mul ~1 mul H F mul ~1/P,~0.3/P P ~1,~3", "mul ~1 mul H F ~1,~3 mul ~1/P P", "mul ~1 mul H F P ~1*P,~2",
        "add H mul ~0.3*H F mul ~1/P P ~1,~3", "mul ~1 F H P", "mul ~1 F P H"),
}  # fmt: skip
_AROUND = {1: ("mul ~1*H F mul ~1/H,~0.3/H,~3/H H",), 2: ("F H ~0.5*H,~1*H,~1.5*H",)}


def requested_functions(prior: Prior) -> list[op.Operator]:
    return [op.BY_TOKEN[token] for token in np.flatnonzero(prior.allowed & _ON_REQUEST).tolist()]


def _pieces(context: Context) -> Parts:
    inputs = context.variables(6)
    products = [apply(op.MUL, a, b) for a, b in combinations(inputs, 2)]
    products += [apply(op.MUL, a, apply(op.INV, b)) for a, b in permutations(inputs, 2)]
    products += [apply(token, own) for own in inputs for token in (op.SQ, op.SQRT, op.INV)]
    parts = context.some(context.parts.subtrees(context.parts.sums[1:]), 3)
    return as_pieces([*inputs, *context.some(products, _PRODUCTS), *parts], context.objective.screen_rows)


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
    uses = (sums, _OF_A_PIECE, _pieces(context)), (sums, _AT_A_PLACE, pieces), (everywhere, _AROUND, NO_PIECE)
    for function in requested_functions(context.scorer.prior):
        for sites, texts, own in uses:
            yield splice(sites, patterns(*texts[function.arity], function=function.token), own)
