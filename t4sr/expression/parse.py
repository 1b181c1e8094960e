"""Reads a formula that a user typed. The text is parsed into a tree and never run."""

import ast
import math
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from t4sr.expression.formula import Formula, apply, constant, number, variable
from t4sr.expression.operators import ADD, INV, LOG, MUL, NEG, OPERATORS, POW, SQRT

MAX_CHARACTERS = 1000
_NAME = re.compile(r"`((?:[^`]|``)*)`|(?<![\w.])[^\W\d]\w*")
_FUNCTIONS = {operator.name: operator.token for operator in OPERATORS if operator.function} | {"sqrt": SQRT, "ln": LOG}
_FUNCTIONS |= {"arcsin": _FUNCTIONS["asin"], "arctan": _FUNCTIONS["atan"], "Abs": _FUNCTIONS["abs"]}
_BINARY: dict[type, Callable[[Formula, Formula], Formula]] = {
    ast.Add: lambda a, b: apply(ADD, a, b),
    ast.Sub: lambda a, b: apply(ADD, a, apply(NEG, b)),
    ast.Mult: lambda a, b: apply(MUL, a, b),
    ast.Div: lambda a, b: apply(MUL, a, apply(INV, b)),
    ast.Pow: lambda a, b: apply(POW, a, b),
}


class Parsed(NamedTuple):
    formula: Formula  # numbers are fixed, and named constants are 1
    constants: list[str]  # the name at each fitted constant, in order; a name may recur


def quoted(name: str) -> str:
    """A column's name as a formula spells it."""
    return name if re.fullmatch(r"[^\W\d]\w*", name) and name != "pi" else f"`{name.replace('`', '``')}`"


def parse(text: str, columns: Sequence[str], is_constant: Callable[[str], object], hint: str) -> Parsed:
    """Columns go by their names, in backticks if need be, or as x1, x2, .... `hint` says how constants are named."""
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"a formula may have at most {MAX_CHARACTERS} characters")
    positions = {f"x{j + 1}": j for j in range(len(columns))} | {name: j for j, name in enumerate(columns)}
    names: list[str] = []
    constants: list[str] = []

    def hide(match: re.Match[str]) -> str:  # so that Python's rules for names do not apply to the user's
        names.append(match[0] if match[1] is None else match[1].replace("``", "`"))
        return f"_{len(names) - 1}"

    def named(name: str) -> Formula:
        if name in positions:
            return variable(positions[name])
        if name == "pi":
            return number(math.pi)
        if not is_constant(name):
            known = ", ".join(map(quoted, columns))
            raise ValueError(f"unknown name {name!r} in {text!r}; the columns are {known}, and {hint}")
        constants.append(name)
        return constant(1.0)

    def called(name: str, argument: Formula) -> Formula:
        if name == "log10":
            return apply(MUL, number(1 / math.log(10)), apply(LOG, argument))
        if name not in _FUNCTIONS:
            known = ", ".join(sorted([*_FUNCTIONS, "log10"]))
            raise ValueError(f"unknown function {name!r} in {text!r}; the functions are {known}")
        return apply(_FUNCTIONS[name], argument)

    def build(node: ast.expr) -> Formula:
        match node:
            case ast.Constant(value=int(value) | float(value)) if abs(value) < 1e308:
                return number(float(value))
            case ast.Name(id=hidden):
                return named(names[int(hidden[1:])])
            case ast.UnaryOp(op=ast.USub()):
                return apply(NEG, build(node.operand))
            case ast.UnaryOp(op=ast.UAdd()):
                return build(node.operand)
            case ast.BinOp() if type(node.op) in _BINARY:
                return _BINARY[type(node.op)](build(node.left), build(node.right))
            case ast.Call(func=ast.Name(id=hidden), args=[argument], keywords=[]):
                return called(names[int(hidden[1:])], build(argument))
        raise SyntaxError

    try:
        return Parsed(build(ast.parse(_NAME.sub(hide, text).replace("^", "**").strip(), mode="eval").body), constants)
    except (SyntaxError, RecursionError):
        raise ValueError(
            f"cannot read the formula {text!r}: use numbers, names, + - * / ** and functions of one argument, "
            "with `backticks` around a name that has spaces or signs"
        ) from None
