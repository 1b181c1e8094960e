"""A formula as text, LaTeX, MathML, Python and a spreadsheet formula.

SymPy sees only symbols of our own. The user's names are put in, escaped, as each symbol is printed.
"""

import keyword
import math
import re
from collections.abc import Sequence
from html import escape
from typing import Any

import sympy
from sympy.printing.latex import LatexPrinter
from sympy.printing.mathml import MathMLPresentationPrinter
from sympy.printing.numpy import NumPyPrinter
from sympy.printing.str import StrPrinter

from t4sr.expression.formula import Formula
from t4sr.expression.parse import quoted
from t4sr.expression.symbolic import to_sympy

_LATEX_ESCAPES = {sign: "\\" + sign for sign in "{}$&#_%"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "\n": " ",
}


def significant(value: float, error: float) -> str:
    """The value down to the second digit of its error, with 2 to 12 digits."""
    if not (value and math.isfinite(value) and 0 < error < math.inf):
        return f"{value:.12g}"
    digits = min(max(math.floor(math.log10(abs(value))) - math.floor(math.log10(error)) + 2, 2), 12)
    if digits == 12 or 10**digits <= abs(value) < 1e6:
        return f"{float(f'{value:.{digits}g}'):.12g}"
    return re.sub(r"\.(?=e|$)", "", f"{value:#.{digits}g}")


class Written:
    """A formula with a text for each constant: a name, or a number with its sign."""

    def __init__(self, formula: Formula, names: Sequence[str], constants: Sequence[str]) -> None:
        self.names = list(names)
        self.columns = {sympy.Symbol(f"x{j:03}"): j for j in range(len(names))}
        self.constants = {sympy.Symbol(f"c{i:03}"): text.lstrip("-") for i, text in enumerate(constants)}
        signed = [-c if text[0] == "-" else c for c, text in zip(self.constants, constants, strict=True)]
        self.expression = to_sympy(formula, list(self.columns), lambda _: signed.pop())

    def _printed(self, base: type, column: Any, constant: Any = lambda printer, text: text, **methods: Any) -> str:
        def symbol(printer: Any, leaf: sympy.Symbol, style: str = "plain") -> Any:
            return (
                column(printer, self.columns[leaf]) if leaf in self.columns else constant(printer, self.constants[leaf])
            )

        def real(printer: Any, leaf: sympy.Float) -> Any:
            return constant(printer, repr(float(leaf)))

        def in_order(printer: Any, total: sympy.Add, order: Any = None) -> list[sympy.Expr]:
            """As people write a sum: no minus sign in front, and a bare constant last."""
            terms = total.as_ordered_terms()
            terms.sort(key=lambda term: not term.free_symbols & set(self.columns))
            first = min(terms, key=lambda term: term.could_extract_minus_sign())
            return [first, *(term for term in terms if term is not first)]

        methods["_as_ordered_terms"] = in_order
        settings = {"mul_symbol": r"\,"} if base is LatexPrinter else {}
        printer = type("Printer", (base,), {"_print_Symbol": symbol, "_print_Float": real, **methods})(settings)
        return printer.doprint(self.expression)

    def text(self) -> str:
        return self._printed(StrPrinter, lambda _, j: quoted(self.names[j]))

    def latex(self) -> str:
        return self._printed(
            LatexPrinter, lambda _, j: _latex_name(self.names[j]), lambda _, text: _latex_constant(text)
        )

    def mathml(self) -> str:
        def constant(printer: Any, text: str) -> Any:
            if not (match := re.fullmatch(r"(-?[\d.]+)e([-+]\d+)", text)):
                return _element(printer, "mn" if text[0] in "-0123456789" else "mi", text)
            ten = _element(printer, "msup", _element(printer, "mn", "10"), _element(printer, "mn", str(int(match[2]))))
            return _element(printer, "mrow", _element(printer, "mn", match[1]), _element(printer, "mo", "×"), ten)

        # SymPy writes text into the markup unescaped, so names go in afterwards.
        body = self._printed(MathMLPresentationPrinter, lambda printer, j: _element(printer, "mi", f"@{j}@"), constant)
        body = body.replace("<mo>&InvisibleTimes;</mo>", "<mo>·</mo>").replace("<mo>-</mo>", "<mo>−</mo>")
        return (
            f'<math displaystyle="true">{re.sub("@([0-9]+)@", lambda at: escape(self.names[int(at[1])]), body)}</math>'
        )

    def python(self) -> str:
        usable = all(n.isascii() and n.isidentifier() and not keyword.iskeyword(n) for n in self.names)
        plain = usable and not {"numpy", "abs", "float"} & set(self.names)
        arguments = self.names if plain else [f"x{j + 1}" for j in range(len(self.names))]
        listed, body = ", ".join(arguments), self._printed(NumPyPrinter, lambda _, j: arguments[j])
        if not self.expression.free_symbols & set(self.columns):
            body = f"numpy.full_like({arguments[0]}, {body})"
        lines = [f"# {argument} is {name!r}" for argument, name in zip(arguments, self.names, strict=True) if not plain]
        lines += [f"{argument} = numpy.asarray({argument}, float)" for argument in arguments] + [f"return {body}"]
        return f"import numpy\n\n\ndef law({listed}):\n" + "".join(f"    {line}\n" for line in lines)

    def spreadsheet(self, cells: Sequence[str]) -> str:
        def power(printer: Any, node: sympy.Pow) -> str:  # in a spreadsheet, -A2^2 is positive
            base = printer.doprint(node.base)
            return f"SQRT({base})" if node.exp == sympy.S.Half else f"POWER({base},{printer.doprint(node.exp)})"

        def function(printer: Any, node: sympy.Function) -> str:
            return f"{type(node).__name__.replace('log', 'ln').upper()}({printer.doprint(node.args[0])})"

        methods = {"_print_Pow": power, "_print_Function": function, "_print_Pi": lambda *_: "PI()"}
        methods["_print_Exp1"] = lambda *_: "EXP(1)"
        return "=" + self._printed(StrPrinter, lambda _, j: cells[j], lambda _, text: text.upper(), **methods).replace(
            " ", ""
        )


def _element(printer: Any, tag: str, *children: Any) -> Any:
    element = printer.dom.createElement(tag)
    for child in children:
        element.appendChild(printer.dom.createTextNode(child) if isinstance(child, str) else child)
    return element


def _latex_name(name: str) -> str:
    if match := re.fullmatch(r"([A-Za-z])([0-9]*)", name):
        return f"{match[1]}_{{{match[2]}}}" if match[2] else name
    return rf"\text{{{''.join(_LATEX_ESCAPES.get(sign, sign) for sign in name)}}}"


def _latex_constant(text: str) -> str:
    if match := re.fullmatch(r"(-?[\d.]+)e([-+]\d+)", text):
        return rf"\left({match[1]} \times 10^{{{int(match[2])}}}\right)"
    return text if text[0] in "-0123456789" else _latex_name(text)
