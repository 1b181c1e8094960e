"""Local edits: one subtree is replaced, wrapped, or joined by another. All other constants keep their values."""

from collections.abc import Iterator

from t4sr.expression.batch import Batch
from t4sr.expression.formula import Formula
from t4sr.search.context import Context
from t4sr.search.splice import NO_PIECE, Patterns, as_pieces, as_sites, patterns, splice

_REPLACE = patterns("mul ~1*H/P P", "mul ~1*H*P inv P")
_SUBSTITUTE = patterns("mul ~1*H/P,~-1*H/P P")
_MULTIPLY = patterns("mul ~1/P mul P H", "mul ~1*P mul inv P H")
_ADD = patterns("add H mul ~0.5*H/P,~-0.1*H/P P", "add H mul ~0.3*H*P inv P")
_SHIFT = patterns("add H mul ~1*H/P,~-1*H/P P")
_FACTORS = patterns(
    "mul H add 1 mul ~0.5/P,~-0.1/P P",
    "mul H inv add 1 mul ~0.5/P,~-0.05/P P",
    "mul H inv add 1 mul ~0.5*P inv P",
    "mul H exp mul ~-0.1/P P",
    "mul H exp mul ~-0.1*P inv P",
    "mul ~1 mul H sin,cos P",
    "mul ~1 mul H sin,cos,tanh mul ~0.7/P P",
    "mul ~0.3 mul H log mul ~20/P P",
)
_RARER_FACTORS = patterns(
    "mul H pow abs mul ~1/P P ~0.1",
    "mul H sq add 1 mul ~1/P,~-1/P P",
    "mul H sqrt add 1 mul ~0.5/P,~-0.01/P P",
    "mul H inv sqrt add 1 mul ~0.5/P,~-0.01/P P",
    "mul H add ~1 mul ~0.3,~-0.3 cos,sin P",
    "mul H inv add ~1 mul ~0.3,~-0.3 cos,sin P",
    "mul ~1 mul H inv,sq sin,cos P",
    "mul H add ~1 mul ~-1 exp mul ~-1/P P",
    "mul H inv add -1 exp mul ~1/P P",
    "mul ~1 mul H log add 1 mul ~2/P P",
    "mul ~3 mul H inv log mul ~20/P P",
    "mul H exp mul ~-0.1 sq mul ~1/P P",
    "add H mul ~0.3*H,~-0.3*H sin,cos P",
    "add H mul ~0.3*H exp mul ~-0.7/P,~0.3/P P",
    "add H mul ~0.1*H log mul ~1/P P",
    "add H mul ~0.3*H/P mul P log,sin,cos P",
    "mul ~1*H pow abs mul ~1/H H mul ~1/P P",
)
_WRAP = patterns(
    "add H ~0.3*H,~-0.1*H,~-1*H",
    "mul ~1*H sq,sqrt,inv,cb,abs mul ~1/H H",
    "mul ~1*H pow abs mul ~1/H H ~1.1",
    "mul ~1*H sin,cos,tanh,atan,sinh,cosh mul ~1/H H",
    "mul ~5*H sin,tan,tanh,asin mul ~0.2/H H",
    "mul ~1*H sin,cos H",
    "mul ~0.5*H exp mul ~0.7/H,~-0.7/H H",
    "mul ~0.4*H log mul ~10/H H",
    "mul ~1*H log add 1 mul ~1/H H",
    "mul ~5*H add -1 exp mul ~0.2/H H",
    "mul ~-2*H add -1 exp mul ~-0.7/H H",
    "mul ~2*H inv add 1 mul ~1*H inv H",
    "mul ~1*H sqrt add ~0.3,~-0.001 sq mul ~1/H H",
    "mul ~1*H log abs H",
)


def _spliced(context: Context, nodes: list[int], shapes: Patterns, pieces: list[Formula], most: int) -> Iterator[Batch]:
    """At most about `most` formulas."""
    if nodes and pieces:
        sample = context.objective.screen_rows
        pieces = context.some(pieces, max(4, most // (len(nodes) * shapes.batch.length)))
        yield splice(as_sites(context.parent.formula, nodes, sample), shapes, as_pieces(pieces, sample))


def edit(context: Context) -> Iterator[Batch]:
    """Edits with one variable, or none."""
    parts, variables = context.parts, context.variables(16 if context.visit else 10)
    everywhere = sorted({*parts.products, *parts.factors})
    yield Batch.joined(
        [
            splice(as_sites(context.parent.formula, everywhere, context.objective.screen_rows), _WRAP, NO_PIECE),
            *_spliced(context, everywhere, _REPLACE, variables, 600),
            *_spliced(context, parts.products, _MULTIPLY, variables, 600),
            *_spliced(context, parts.sums, _ADD, variables, 600),
            *_spliced(context, parts.variables, _SHIFT, variables, 600),
        ]
    )
    yield from _spliced(context, parts.products, _FACTORS, variables, 1000)
    yield from _spliced(context, parts.products, _RARER_FACTORS, variables, 1000)


def edits_with(context: Context, pieces: list[Formula]) -> Iterator[Batch]:
    parts = context.parts
    yield Batch.joined(
        [
            *_spliced(context, sorted({*parts.terms, *parts.factors}), _SUBSTITUTE, pieces, 800),
            *_spliced(context, parts.products, _MULTIPLY, pieces, 600),
            *_spliced(context, parts.sums, _ADD, pieces, 600),
        ]
    )
    yield from _spliced(context, context.some(parts.products, 4), _FACTORS, pieces, 1200)
    yield from _spliced(context, context.some(parts.products, 3), _RARER_FACTORS, pieces, 800)
