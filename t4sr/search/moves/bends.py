"""Puts a function around some of a term's factors, as in x*tanh(y*z) for x*y*z. Local edits see only whole subtrees."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations

from t4sr.expression.algebra import Free, Term, as_term
from t4sr.expression.batch import Batch
from t4sr.expression.formula import Formula, apply, number
from t4sr.expression.normal_form import to_formula
from t4sr.expression.operators import MUL, POW
from t4sr.search.context import Context
from t4sr.search.splice import NO_PIECE, as_sites, patterns, splice

#: Each is near H where H is small.
_BENDS = patterns(
    "mul ~1*H sin,tanh,sinh,atan mul ~1/H H",
    "mul ~-1*H add -1 exp mul ~-1/H H",
    "mul ~3*H add -1 exp mul ~0.3/H H",
    "mul ~1*H log add 1 mul ~1/H H",
    "mul H inv add 1 mul ~0.5/H H",
    "mul H exp mul ~-0.3/H H",
    "mul ~1*H exp mul ~-0.5*H inv H",
)


def _regrouped(context: Context, node: int) -> Iterator[Formula]:
    """The product at `node` as group**exponent * rest, for several choices of the group."""
    terms = context.scorer.normalised(context.parent.formula.subtree(node), loosen=False)
    if not terms or len(terms) > 1:
        return
    coefficient, factors = as_term(terms)
    groups = [group for size in (1, 2, 3, 4) for group in combinations(factors, size)]
    for group in context.some(groups, 12):
        leading = group[context.rng.integers(len(group))][1]
        exponent = leading if type(leading) is not Free and context.rng.random() < 0.8 else 1.0
        inside = tuple((base, math.copysign(1.0, own * exponent)) for base, own in group)
        left = dict(factors) | {
            base: own - exponent * power for (base, own), (_, power) in zip(group, inside, strict=True)
        }
        rest = Term(Free(coefficient), tuple((base, own) for base, own in left.items() if own))
        raised = apply(POW, to_formula((Term(1.0, inside),)), number(exponent))
        yield apply(MUL, raised, to_formula((rest,)))


def bend(context: Context) -> Iterator[Batch]:
    formula, batches = context.parent.formula, []
    for node in context.some([node for node in context.parts.products if formula.tokens[node] == MUL], 3):
        with suppress(ArithmeticError, ValueError):
            for product in _regrouped(context, node):
                sites = as_sites(formula.replaced(node, product), [node + 2], context.objective.screen_rows)
                batches.append(splice(sites, _BENDS, NO_PIECE))
    context.spend(3e-4 * len(batches))
    yield Batch.joined(batches)
