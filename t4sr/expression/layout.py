"""A formula as people lay it out, in sums of signed fractions. Nothing is simplified, so it evaluates alike."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from t4sr.expression import operators as op
from t4sr.expression.formula import Formula
from t4sr.expression.numbers import recognised
from t4sr.expression.own_functions import OWN
from t4sr.expression.tree_index import TreeIndex


@dataclass(frozen=True)
class Column:
    index: int


@dataclass(frozen=True)
class Text:
    """A constant's name, or a number without its sign."""

    text: str


@dataclass(frozen=True)
class Pi:
    pass


@dataclass(frozen=True)
class Product:
    above: tuple["Node", ...] = ()
    below: tuple["Node", ...] = ()
    negative: bool = False


@dataclass(frozen=True)
class Sum:
    terms: tuple[Product, ...]


@dataclass(frozen=True)
class Power:
    base: "Node"
    exponent: "Node | Fraction"


@dataclass(frozen=True)
class Call:
    token: int
    operands: tuple["Node", ...]


@dataclass(frozen=True)
class Limit:
    """A part that divides by 0 where the column is 0, and tends to this value there."""

    part: "Node"
    column: int
    value: float


Node = Column | Text | Pi | Product | Sum | Power | Call | Limit
HALF = Fraction(1, 2)


def _root(node: Node) -> Power:
    return Power(node, HALF)


_UNITS = {
    "1": Product(),
    "pi": Product((Pi(),)),
    "1/pi": Product((), (Pi(),)),
    "pi**2": Product((Power(Pi(), Fraction(2)),)),
    "1/pi**2": Product((), (Power(Pi(), Fraction(2)),)),
    "sqrt(2)": Product((_root(Text("2")),)),
    "sqrt(3)": Product((_root(Text("3")),)),
    "1/sqrt(pi)": Product((), (_root(Pi()),)),
    "sqrt(2)/sqrt(pi)": Product((_root(Text("2")),), (_root(Pi()),)),
}


def _signed(text: str) -> Product:
    return Product((Text(text.removeprefix("-")),), (), text.startswith("-"))


def ratio(fraction: Fraction) -> Product:
    above, below = (() if whole == 1 else (Text(str(whole)),) for whole in abs(fraction).as_integer_ratio())
    return Product(above, below, fraction < 0)


def _times(a: Product, b: Product) -> Product:
    return Product(a.above + b.above, a.below + b.below, a.negative != b.negative)


def _bare(product: Product) -> Node:
    return product.above[0] if len(product.above) == 1 and not (product.below or product.negative) else product


def _inverse(product: Product) -> Product:
    return Product((), (replace(product, negative=False),) if product.below else product.above, product.negative)


def _raised(product: Product, exponent: Fraction) -> Product:
    base = _bare(product)
    if exponent < 0:
        return _inverse(_raised(product, -exponent))
    if isinstance(base, Power) and isinstance(base.exponent, Fraction) and exponent.denominator == 1:
        joined = base.exponent * exponent
        if joined.denominator == base.exponent.denominator:  # sqrt(x)**2 has a narrower domain than x
            base, exponent = base.base, joined
    return product if exponent == 1 else Product((Power(base, exponent),))


def _factor_order(node: Node) -> tuple[int, float]:
    """Numbers, then columns with the highest powers first, then brackets, then functions."""
    base, exponent = (node.base, node.exponent) if isinstance(node, Power) else (node, Fraction(1))
    if isinstance(base, Column):
        return 1 + base.index, -float(exponent) if isinstance(exponent, Fraction) else 0.0
    return {Text: -1, Pi: 0, Call: 10**6 + 1}.get(type(base), 10**6), 0.0


def _term_order(term: Product) -> tuple[float, ...]:
    above, below = ([key for key in map(_factor_order, part) if key[0] > 0] for part in (term.above, term.below))
    return (0, *above[0]) if above else (1, *below[0]) if below else (math.inf,)


class Layout:
    """Unless it is `as_typed`, terms and factors go in the customary order."""

    def __init__(
        self,
        formula: Formula,
        constants: Sequence[str],
        limits: Mapping[int, tuple[int, float]],
        as_typed: bool,
        pi: bool,
        writes_out: bool = True,
        arguments: Sequence[Product] = (),
    ) -> None:
        """`constants` has a text for each constant node. With `pi`, multiples of it are written as such.

        If it `writes_out` an own function, that one's body gets the `arguments` for its columns.
        """
        self.writes_out, self.arguments = writes_out, arguments
        self.parts, self.limits, self.as_typed, self.pi = TreeIndex(formula), limits, as_typed, pi
        self.nodes = formula.nodes()
        places = (node for node, (token, _) in enumerate(self.nodes) if token == op.CONSTANT)
        self.constants = dict(zip(places, constants, strict=True))
        self.root = self._product(0)

    def _number(self, value: float) -> Product:
        if value % 1 == 0 and abs(value) < 1e15:
            return ratio(Fraction(value))
        if self.pi and value == math.pi / 180:
            return Product((Pi(),), (Text("180"),))
        if (simple := recognised(value)) and (self.pi or "pi" not in simple.unit):
            return _times(ratio(Fraction(simple.numerator, simple.denominator)), _UNITS[simple.unit])
        return _signed(repr(value))

    def _ordered(self, product: Product) -> Product:
        if self.as_typed:
            return product
        above, below = (tuple(sorted(part, key=_factor_order)) for part in (product.above, product.below))
        return Product(above, below, product.negative)

    def _sum(self, terms: list[Product]) -> Product:
        if not self.as_typed:  # a bare constant last, and no minus sign in front
            terms = sorted(terms, key=_term_order)
            terms.insert(0, terms.pop(min(range(len(terms)), key=lambda i: terms[i].negative)))
        return terms[0] if len(terms) == 1 else Product((Sum(tuple(terms)),))

    def _exp(self, argument: Product) -> Product:
        """b**g for exp(g*log(b)), which is how the normal form holds a variable exponent."""
        result, rest = Product(), []
        for term in total.terms if isinstance(total := _bare(argument), Sum) else [argument]:
            logs = [factor for factor in term.above if isinstance(factor, Call) and factor.token == op.LOG]
            if len(logs) == 1 and not self.as_typed:
                exponent = replace(term, above=tuple(factor for factor in term.above if factor is not logs[0]))
                result = _times(result, Product((Power(logs[0].operands[0], _bare(exponent)),)))
            else:
                rest.append(term)
        return _times(result, Product((Call(op.EXP, (_bare(self._sum(rest)),)),))) if rest else result

    def _operation(self, node: int) -> Product:
        operator = op.BY_TOKEN[self.nodes[node][0]]
        if operator.token == op.ADD:
            return self._sum([self._product(term) for term in self.parts.terms_of(node)])
        first, *others = (self._product(operand) for operand in self.parts.operands[node])
        if self.writes_out and operator.token in OWN:
            return Layout(OWN[operator.token].body, [], {}, True, self.pi, arguments=[first, *others]).root
        if operator.token == op.MUL:
            return self._ordered(_times(first, *others))
        if operator.token == op.NEG:
            return replace(first, negative=not first.negative)
        if operator.token == op.POW:
            token, value = self.nodes[self.parts.operands[node][1]]
            if token == op.NUMBER and (2 * value) % 1 == 0 and abs(value) < 1e6:
                return _raised(first, Fraction(value))
            return Product((Power(_bare(first), _bare(*others)),))
        if operator.exponent:
            return _raised(first, Fraction(operator.exponent))
        if operator.token == op.EXP:
            return self._exp(first)
        return Product((Call(operator.token, tuple(map(_bare, (first, *others)))),))

    def _product(self, node: int) -> Product:
        token, value = self.nodes[node]
        if token == op.VARIABLE:
            return self.arguments[int(value)] if self.arguments else Product((Column(int(value)),))
        if not op.ARITY[token]:
            return _signed(self.constants[node]) if token == op.CONSTANT else self._number(value)
        product = self._operation(node)
        return Product((Limit(_bare(product), *self.limits[node]),)) if node in self.limits else product
