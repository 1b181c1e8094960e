"""Takes a sum a + b + ... for the start of a series, and tries the functions that begin that way."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from t4sr.expression.algebra import Term
from t4sr.expression.batch import Batch
from t4sr.expression.formula import Formula, apply, number
from t4sr.expression.normal_form import to_formula
from t4sr.expression.operators import ABS, ADD, BY_TOKEN, EXP, INV, MUL, POW, SQRT
from t4sr.expression.tree_index import TreeIndex
from t4sr.search.context import Context
from t4sr.search.splice import Parts, as_sites, patterns, splice

#: Each is H * (1 + P + ...) at its starting values, so that a fit begins as well as the series does.
_FIRST_ORDER = patterns(
    "mul H sqrt add 1 mul ~2 P",
    "mul H inv sqrt add 1 mul ~-2 P",
    "mul H inv add 1 mul ~-1 P",
    "mul H sq add 1 mul ~0.5 P",
    "mul H pow add 1 mul ~-0.6666666667 P ~-1.5",
    "mul H exp mul ~1 P",
    "mul ~0.5 mul H mul inv P add -1 exp mul ~2 P",
    "mul ~1 mul H sq mul inv P add -1 exp mul ~1 P",
    "mul ~-2 mul H mul P inv add -1 exp mul ~-2 P",
    "mul ~-0.5 mul H mul inv P log add 1 mul ~-2 P",
    "mul ~2 mul H mul P inv log add 1 mul ~2 P",
    "mul ~2 mul H inv add 1 exp mul ~-2 P",
)
#: And each of these is H * (1 - P**2 + ...) or H * (1 + P**2 + ...).
_SECOND_ORDER = patterns(
    "mul H cos,cosh mul ~1.414213562 P",
    "mul H inv cos,cosh mul ~1.414213562 P",
    "mul ~0.5773502692 mul H mul inv P tan,tanh,atan mul ~1.732050808 P",
    "mul ~0.4082482905 mul H mul inv P sin,asin,sinh mul ~2.449489743 P",
    "mul ~1.732050808 mul H mul P inv tan,tanh mul ~1.732050808 P",
    "mul ~2.449489743 mul H mul P inv sin,sinh mul ~2.449489743 P",
    "mul ~0.3333333333 mul H sq mul inv P sin mul ~1.732050808 P",
)


def _with_its_power(parts: TreeIndex, node: int) -> tuple[int, float]:
    """The node of the whole power that the sum is the base of, and the exponent."""
    tokens, exponent = parts.formula.tokens, 1.0
    while node and (tokens[node - 1] == POW or BY_TOKEN[tokens[node - 1]].exponent):
        node -= 1
        exponent *= BY_TOKEN[tokens[node]].exponent or parts.formula.values[parts.operands[node][1]]
    return node, exponent


def _root(context: Context, square: Formula) -> Formula:
    """Its sign does not matter. For a parent so close that only costs can decide, it is written without abs."""
    root = apply(SQRT, apply(ABS, square))
    terms = context.objective.is_nearly_exact(context.parent.fit) and context.scorer.normalised(root, loosen=False)
    if not terms or len(terms) > 1:
        return root
    factors = [
        (base.argument if base.token == ABS and n % 1 == 0 else (Term(1.0, ((base, 1.0),)),), n)
        for base, n in terms[0].factors
    ]
    return apply(
        MUL, number(terms[0].coefficient), *(apply(POW, to_formula(own), number(n)) for own, n in factors)
    ).frozen()


def closings(context: Context, sites: list[tuple[int, Formula]], small: Formula) -> Batch:
    """For each node of a formula, the functions that begin as its subtree times 1 + `small`."""
    small, batches = small.frozen(), []  # so that its copies stay alike
    if np.median(np.abs(context.values(small))) < 3:
        root = _root(context, small)
        for node, formula in sites:
            site = as_sites(formula, [node], context.objective.screen_rows)
            for profiles, piece in ((_FIRST_ORDER, small), (_SECOND_ORDER, root)):
                batches.append(splice(site, profiles, Parts(Batch.of([piece]), np.ones(1))))
    context.spend(3e-4 * len(batches))
    return Batch.joined(batches)


def _of_sums(context: Context) -> Iterator[Batch]:
    formula, parts = context.parent.formula, context.parts
    for node in context.some([node for node in parts.sums if formula.tokens[node] == ADD], 3):
        terms, (site, exponent) = [formula.subtree(term) for term in parts.terms_of(node)], _with_its_power(parts, node)
        for i, j in context.some(list(permutations(range(len(terms)), 2)), 6):
            kept = [(site, formula.replaced(node, terms[i]))]
            if len(terms) > 2 and exponent == 1:  # the other terms may be higher orders, or no part of the series
                others = [term for k, term in enumerate(terms) if k not in (i, j)]
                kept.append((node + 1, formula.replaced(node, apply(ADD, terms[i], *others))))
            yield closings(context, kept, apply(MUL, number(exponent), terms[j], apply(INV, terms[i])))


def _of_exponentials(context: Context) -> Iterator[Batch]:
    """A small term in an exponent starts a series too."""
    formula, parts = context.parent.formula, context.parts
    for node in context.some([node for node in parts.functions if formula.tokens[node] == EXP], 2):
        for term in context.some(parts.terms_of(node + 1), 3):
            yield closings(context, [(node, formula.replaced(term, number(0.0)))], formula.subtree(term))


def close_series(context: Context) -> Iterator[Batch]:
    yield Batch.joined([*_of_sums(context), *_of_exponentials(context)])
