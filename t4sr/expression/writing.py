"""A laid-out formula as text, Python, a spreadsheet formula, LaTeX and MathML. Names are escaped as they go in."""

import keyword
import math
import re
from collections.abc import Mapping, Sequence
from fractions import Fraction
from html import escape

from t4sr.expression.formula import Formula
from t4sr.expression.latex_names import latex_name
from t4sr.expression.layout import HALF, Call, Column, Layout, Limit, Node, Pi, Power, Product, Sum, Text, ratio
from t4sr.expression.operators import ABS, BY_TOKEN, EXP, FUNCTIONS
from t4sr.expression.overflow import ceilings, number_of
from t4sr.expression.parse import quoted

_SCIENTIFIC = re.compile(r"([\d.]+)e([-+]\d+)")


class _Plain:
    """Text that `parse` reads. The other notations change its signs."""

    plus, minus, negative, times, comma = " + ", " - ", "-", "*", ", "
    pi, root, brackets = "pi", "sqrt({})", "({})"

    def __init__(self, columns: Sequence[str]) -> None:
        self.columns = columns

    def text(self, text: str) -> str:
        return text

    def call(self, token: int, operands: str) -> str:
        return f"{BY_TOKEN[token].name}({operands})"

    def form(self, token: int) -> str:
        """Of a function, in the notations that have their own."""
        return ""

    def power(self, base: Node, exponent: Node) -> str:
        return f"{self.atom(base)}**{self.atom(exponent)}"

    def fraction(self, above: Sequence[Node], below: Sequence[Node]) -> str:
        return f"{self.factors(above)}/{self.factors(below) if len(below) == 1 else f'({self.factors(below)})'}"

    def atom(self, node: Node) -> str:
        while isinstance(node, Product) and len(node.above) == 1 and not (node.below or node.negative):
            node = node.above[0]
        is_one = node == Product()
        is_compound = isinstance(node, Sum | Product) or (isinstance(node, Power) and node.exponent != HALF)
        return self.brackets.format(self.write(node)) if is_compound and not is_one else self.write(node)

    def factors(self, nodes: Sequence[Node]) -> str:
        written = (self.atom(node) if isinstance(node, Sum | Product) else self.write(node) for node in nodes)
        return self.times.join(written) or self.text("1")

    def terms(self, terms: Sequence[Product]) -> list[str]:
        """Each with the sign before it."""
        signs = [self.minus if term.negative else self.plus for term in terms]
        signs[0] = self.negative if terms[0].negative else ""
        bodies = [self.fraction(term.above, term.below) if term.below else self.factors(term.above) for term in terms]
        return [sign + body for sign, body in zip(signs, bodies, strict=True)]

    def write(self, node: Node) -> str:
        match node:
            case Column(index):
                return self.columns[index]
            case Text(text):
                return self.text(text)
            case Pi():
                return self.pi
            case Sum(terms) | Product((Sum(terms),), (), False):
                return "".join(self.terms(terms))
            case Product():
                return self.terms([node])[0]
            case Power(base, exponent) if exponent == HALF:
                return self.root.format(self.write(base))
            case Power(base, exponent):
                return self.power(base, ratio(exponent) if isinstance(exponent, Fraction) else exponent)
            case Call(token, operands) if "{0}" in self.form(token):
                return self.form(token).format(*map(self.atom, operands))
            case Call(token, operands):
                return self.call(token, self.comma.join(map(self.write, operands)))
            case Limit(part, column, value):  # only spreadsheets get these: they cannot compute with infinity
                return f"IF({self.columns[column]}=0,{self.text(repr(value))},{self.write(part)})"
        raise AssertionError(node)


class _SymPy(_Plain):
    def form(self, token: int) -> str:
        return FUNCTIONS[token].forms.sympy

    def call(self, token: int, operands: str) -> str:
        form = self.form(token)
        return form.format(operands) if "{}" in form else f"{form}({operands})"


class _Python(_Plain):
    pi, root = "numpy.pi", "numpy.sqrt({})"

    def form(self, token: int) -> str:
        return FUNCTIONS[token].forms.numpy

    def call(self, token: int, operands: str) -> str:
        return self.form(token).format(operands)


class _Spreadsheet(_Plain):
    plus, minus, comma, pi, root = "+", "-", ",", "PI()", "SQRT({})"

    def __init__(self, columns: Sequence[str], root: Node) -> None:
        super().__init__(columns)
        self.ceilings = dict(sorted(ceilings(root), key=lambda pair: -pair[1]))

    def write(self, node: Node) -> str:
        match node, self.ceilings.get(node):
            case Call(token, (operand,)), float(room):
                held = f"MIN({self.write(operand)},{room:.4g})"
                return self.call(token, held if token == EXP else f"MAX({held},-{room:.4g})")
            case Power(base, exponent), float(room):
                raised = self.write(ratio(exponent) if isinstance(exponent, Fraction) else exponent)
                if math.isnan(power := number_of(exponent)):
                    return f"POWER({self.write(base)},MIN({raised},{room / math.log(number_of(base)):.4g}))"
                if power > 0 or power % 1:  # a whole power may have a negative base
                    limit = "MIN" if power > 0 else "MAX"
                    return f"POWER({limit}({self.write(base)},{math.exp(room / power):.15G}),{raised})"
        return super().write(node)

    def text(self, text: str) -> str:
        return text.upper()

    def call(self, token: int, operands: str) -> str:
        if not (form := FUNCTIONS[token].forms.spreadsheet):
            raise ValueError(f"spreadsheets have no function {BY_TOKEN[token].name}; the workbook has the curve")
        return form.format(operands)

    def power(self, base: Node, exponent: Node) -> str:  # in a spreadsheet, -A2^2 is positive
        return f"POWER({self.write(base)},{self.write(exponent)})"


class _Latex(_Plain):
    times, pi, root, brackets = r"\,", r"\pi", r"\sqrt{{{}}}", r"\left({}\right)"

    def text(self, text: str) -> str:
        if match := _SCIENTIFIC.fullmatch(text):
            return rf"\left({match[1]} \times 10^{{{int(match[2])}}}\right)"
        return text if text[0].isdigit() else latex_name(text)

    def call(self, token: int, operands: str) -> str:
        if token == ABS:
            return rf"\left|{{{operands}}}\right|"
        return f"{FUNCTIONS[token].forms.latex}{{{self.brackets.format(operands)}}}"

    def base(self, node: Node) -> str:
        return self.brackets.format(self.write(node)) if isinstance(node, Call | Power) else self.atom(node)

    def power(self, base: Node, exponent: Node) -> str:
        return f"{self.base(base)}^{{{self.write(exponent)}}}"

    def factors(self, nodes: Sequence[Node]) -> str:
        return re.sub(r"\\,(?=\d)", r" \\cdot ", super().factors(nodes))

    def fraction(self, above: Sequence[Node], below: Sequence[Node]) -> str:
        return rf"\frac{{{self.write(Product(tuple(above)))}}}{{{self.write(Product(tuple(below)))}}}"


class _MathML(_Latex):
    plus, minus, negative, times, comma = (f"<mo>{sign}</mo>" for sign in "+−−·,")
    pi, root, brackets = "<mi>π</mi>", "<msqrt>{}</msqrt>", "<mrow><mo>(</mo>{}<mo>)</mo></mrow>"

    def text(self, text: str) -> str:
        if match := _SCIENTIFIC.fullmatch(text):
            return f"<mrow><mn>{match[1]}</mn><mo>×</mo><msup><mn>10</mn><mn>{int(match[2])}</mn></msup></mrow>"
        return f"<mn>{text}</mn>" if text[0].isdigit() else f"<mi>{escape(text)}</mi>"

    def call(self, token: int, operands: str) -> str:
        return f"<mi>{escape(BY_TOKEN[token].name)}</mi>{self.brackets.format(operands)}"

    def power(self, base: Node, exponent: Node) -> str:
        raised = self.brackets.format(self.write(base)) if _is_scientific(base) else self.base(base)
        return f"<msup>{raised}<mrow>{self.write(exponent)}</mrow></msup>"

    def factors(self, nodes: Sequence[Node]) -> str:
        return _Plain.factors(self, nodes)

    def fraction(self, above: Sequence[Node], below: Sequence[Node]) -> str:
        parts = "".join(f"<mrow>{self.write(Product(tuple(part)))}</mrow>" for part in (above, below))
        return f"<mfrac>{parts}</mfrac>"


def _is_scientific(node: Node) -> bool:
    return isinstance(node, Text) and bool(_SCIENTIFIC.fullmatch(node.text))


class Written:
    """A formula with a text for each constant node: a name, or a number with its sign."""

    def __init__(
        self, formula: Formula, names: Sequence[str], constants: Sequence[str], as_typed: bool = False
    ) -> None:
        self.formula, self.names, self.constants, self.as_typed = formula, list(names), constants, as_typed

    def _root(self, limits: Mapping[int, tuple[int, float]] | None = None, writes_out: bool = True) -> Product:
        """People read own functions by their names, and programs need them written out."""
        return Layout(
            self.formula, self.constants, limits or {}, self.as_typed, "pi" not in self.names, writes_out
        ).root

    def text(self) -> str:
        return _Plain([quoted(name) for name in self.names]).write(self._root(writes_out=False))

    def sympy_text(self) -> str:
        """For names that are plain words."""
        return _SymPy(self.names).write(self._root())

    def latex(self) -> str:
        return _Latex([latex_name(name) for name in self.names]).write(self._root())

    def mathml(self) -> str:
        """Each term is an element of its own, since browsers do not break lines inside one."""
        notation, root = _MathML([f"<mi>{escape(name)}</mi>" for name in self.names]), self._root(writes_out=False)
        match root:
            case Product((Sum(terms),), (), False):
                first, *others = notation.terms(terms)
                parts = [first, *(f"<mrow></mrow>{term}" for term in others)]
            case _:
                parts = [notation.write(root)]
        return "<span>" + "<wbr/>".join(f'<math displaystyle="true">{part}</math>' for part in parts) + "</span>"

    def python(self) -> str:
        usable = all(n.isascii() and n.isidentifier() and not keyword.iskeyword(n) for n in self.names)
        is_plain = usable and not {"numpy", "scipy", "math", "float"} & set(self.names)
        arguments = self.names if is_plain else [f"x{j + 1}" for j in range(len(self.names))]
        body = _Python(arguments).write(self._root())
        if not self.formula.columns:
            body = f"numpy.full_like({arguments[0]}, {body})"
        lines = [] if is_plain else [f"# {own} is {name!r}" for own, name in zip(arguments, self.names, strict=True)]
        lines += [f"{argument} = numpy.asarray({argument}, float)" for argument in arguments] + [f"return {body}"]
        imports = "import math\n\nimport numpy" if "math." in body else "import numpy"
        imports += "\nimport scipy.special" if "scipy." in body else ""
        return f"{imports}\n\n\ndef law({', '.join(arguments)}):\n" + "".join(f"    {line}\n" for line in lines)

    def spreadsheet(self, cells: Sequence[str], limits: Mapping[int, tuple[int, float]] | None = None) -> str:
        """`limits` maps a node to a column, and to the node's value where that column is 0."""
        root = self._root(limits)
        return "=" + _Spreadsheet(cells, root).write(root)
