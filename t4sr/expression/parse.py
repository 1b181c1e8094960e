"""Reads a formula that a user typed. The text is parsed into a tree and never run."""

import ast
import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from difflib import get_close_matches
from typing import Literal, NamedTuple

from t4sr.expression.formula import MAX_SIZE, Formula, apply, constant, number, variable
from t4sr.expression.operators import (
    ADD,
    ARITY,
    BY_NAME,
    BY_TOKEN,
    EXP,
    FUNCTIONS,
    INV,
    LOG,
    MUL,
    NEG,
    NUMBER,
    POW,
    SQRT,
    VARIABLE,
)
from t4sr.expression.own_functions import IN_USE, Own

MAX_CHARACTERS = 1000
Undeclared = Literal["constant", "checked", "refused"]
UnknownFunction = Callable[[str, list[Formula]], Formula]  # what stands for it, from its name and arguments
_IDENTIFIER = r"[^\W\d]\w*"
_NAME = re.compile(rf"`((?:[^`]|``)*)`|(?<![\w.]){_IDENTIFIER}")
_FUNCTIONS = {BY_TOKEN[token].name: token for token in FUNCTIONS} | {"sqrt": SQRT}
_ALIASES = {"ln": LOG} | {f"arc{name}": _FUNCTIONS[f"a{name}"] for name in ("sin", "cos", "tan")}
_ALIASES |= {own.forms.sympy: token for token, own in FUNCTIONS.items() if own.forms.sympy.isalpha()} | _FUNCTIONS
FUNCTION_NAMES = frozenset(_ALIASES)
#: Names that stand only for a function. The special functions' are also those of constants, as gamma is.
_RESERVED = [name for name, token in _ALIASES.items() if token < BY_NAME["sign"].token]
_BINARY: dict[type, Callable[[Formula, Formula], Formula]] = {
    ast.Add: lambda a, b: apply(ADD, a, b),
    ast.Sub: lambda a, b: apply(ADD, a, apply(NEG, b)),
    ast.Mult: lambda a, b: apply(MUL, a, b),
    ast.Div: lambda a, b: apply(MUL, a, apply(INV, b)),
}


class Parsed(NamedTuple):
    formula: Formula  # numbers are fixed, and named constants are 1
    constants: list[str]  # the name at each fitted constant, in order; a name may recur


def quoted(name: str) -> str:
    """A column's name as a formula spells it."""
    return name if re.fullmatch(_IDENTIFIER, name) and name != "pi" else f"`{name.replace('`', '``')}`"


def names_in(text: str) -> list[str]:
    """Each once, without those of functions."""
    found = (match for match in _NAME.finditer(text) if not text[match.end() :].lstrip().startswith("("))
    return list(dict.fromkeys(match[0] if match[1] is None else match[1].replace("``", "`") for match in found))


def _column_meant(name: str, columns: Sequence[str]) -> str | None:
    """The column that a longer name looks like a slip for. `time0` and `time_lag` are constants beside `time`."""
    if len(name) < 3 or any(re.fullmatch(rf"{re.escape(column)}(0|_\w+)", name) for column in columns):
        return None
    spellings = {text.lower(): column for column in columns for text in (re.split(r"\W", column)[0], column)}
    close = get_close_matches(name.lower(), [text for text in spellings if len(text) > 2], 1, 0.75)
    return spellings[close[0]] if close else None


class _Reader:
    def __init__(
        self,
        text: str,
        columns: Sequence[str],
        declared: Collection[str],
        undeclared: Undeclared,
        unknown_function: UnknownFunction | None,
        aliases: Mapping[str, int],
    ) -> None:
        self.unknown_function = unknown_function
        self.text, self.columns, self.declared, self.undeclared = text, columns, declared, undeclared
        self.positions = dict(aliases) | {name: j for j, name in enumerate(columns)}
        self.names: list[re.Match[str]] = []
        self.constants: list[str] = []

    def hide(self, match: re.Match[str]) -> str:
        """So that Python's rules for names do not apply to the user's."""
        self.names.append(match)
        return f" _{len(self.names) - 1} "

    def name_of(self, node: ast.Name) -> tuple[str, bool]:
        """The name, and whether it stood in backticks."""
        match = self.names[int(node.id[1:])]
        return (match[0], False) if match[1] is None else (match[1].replace("``", "`"), True)

    def named(self, name: str, is_quoted: bool) -> Formula:
        if name in self.positions:
            return variable(self.positions[name])
        if name == "pi" and name not in self.declared:
            return number(math.pi)
        if name not in self.declared and self.undeclared != "constant":
            unknown = f"unknown name {name!r} in {self.text!r}"
            if self.undeclared == "checked" and (meant := _column_meant(name, self.columns)):
                raise ValueError(f"{unknown}; did you mean {quoted(meant)}? For a constant, add '; {name} ~ 1'")
            if self.undeclared == "refused" or is_quoted or name in _RESERVED or re.fullmatch(r"x([1-9]\d*)?", name):
                raise ValueError(f"{unknown}; the columns are {', '.join(map(quoted, self.columns))}")
        self.constants.append(name)
        return constant(1.0)

    def called(self, name: str, arguments: list[Formula]) -> Formula:
        is_a_slip = len(name) > 2 and get_close_matches(name.lower(), _RESERVED, 1, 0.75)
        if self.unknown_function and not (name in _ALIASES or name in self.positions or is_a_slip):
            return self.unknown_function(name, arguments)
        if name not in _ALIASES:
            raise ValueError(f"unknown function {name!r} in {self.text!r}; choose from {', '.join(sorted(_FUNCTIONS))}")
        if len(arguments) != ARITY[_ALIASES[name]]:
            raise ValueError(f"cannot read the formula {self.text!r}: {name} takes {ARITY[_ALIASES[name]]} argument(s)")
        return apply(_ALIASES[name], *arguments)

    def own(self, own: Own, arguments: list[ast.expr]) -> Formula:
        if len(arguments) != own.arity:
            raise ValueError(f"cannot read the formula {self.text!r}: {own.name} takes {own.arity} argument(s)")
        if own.token:
            return apply(own.token, *map(self.build, arguments))
        nodes: list[tuple[int, float]] = []
        for token, value in own.body.nodes():  # an argument is read at each use, so that its constants are named there
            nodes += self.build(arguments[int(value)]).nodes() if token == VARIABLE else [(token, value)]
            if len(nodes) > MAX_SIZE:
                raise ValueError(f"with {own.name} written out, the formula has more than {MAX_SIZE} symbols")
        return Formula.of(nodes)

    def is_euler(self, node: ast.Name) -> bool:
        return self.name_of(node) == ("e", False) and "e" not in self.positions and "e" not in self.declared

    def power(self, base: Formula, exponent: Formula) -> Formula:
        if base.tokens.tolist() == exponent.tokens.tolist() == [NUMBER]:  # SymPy would work 9**9**9 out in full
            return number(math.pow(base.values[0], exponent.values[0]))
        return apply(POW, base, exponent)

    def build(self, node: ast.expr) -> Formula:
        match node:
            case ast.Constant(value=int(value) | float(value)) if abs(value) < 1e308:
                return number(float(value))
            case ast.Name():
                return self.named(*self.name_of(node))
            case ast.UnaryOp(op=ast.USub()):
                return apply(NEG, self.build(node.operand))
            case ast.UnaryOp(op=ast.UAdd()):
                return self.build(node.operand)
            case ast.BinOp(left=ast.Name() as base, op=ast.Pow()) if self.is_euler(base):
                return apply(EXP, self.build(node.right))
            case ast.BinOp(op=ast.Pow()):
                return self.power(self.build(node.left), self.build(node.right))
            case ast.BinOp() if type(node.op) in _BINARY:
                return _BINARY[type(node.op)](self.build(node.left), self.build(node.right))
            case ast.Call(func=ast.Name() as function, keywords=[]):
                if own := IN_USE.get({}).get(self.name_of(function)[0]):
                    return self.own(own, node.args)
                return self.called(self.name_of(function)[0], [self.build(argument) for argument in node.args])
        raise SyntaxError


def parse(
    text: str,
    columns: Sequence[str],
    declared: Collection[str] = (),
    undeclared: Undeclared = "checked",
    unknown_function: UnknownFunction | None = None,
    aliases: Mapping[str, int] | None = None,
) -> Parsed:
    """Columns go by their names, in backticks if need be, or by `aliases`. Constants are the `declared` names, and
    any others unless those are "refused", or "checked" and look like a slip for a column."""
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"a formula may have at most {MAX_CHARACTERS} characters")
    reader = _Reader(text, columns, declared, undeclared, unknown_function, aliases or {})
    source = " ".join(_NAME.sub(reader.hide, text).replace("^", "**").split())
    try:
        if re.search(r"[^ -~]|[#'\"\\]|\d[^\W\deE]", source):  # to Python, comments, strings and 0x10 mean something
            raise SyntaxError
        formula = reader.build(ast.parse(source, mode="eval").body)
    except OverflowError:
        raise ValueError(f"the formula {text!r} holds a number that is too large") from None
    except (SyntaxError, RecursionError, MemoryError):
        raise ValueError(
            f"cannot read the formula {text!r}: use numbers, names, + - * / ** and functions, "
            "with `backticks` around a name that has spaces or signs"
        ) from None
    if formula.size > MAX_SIZE:
        raise ValueError(f"a formula may have at most {MAX_SIZE} symbols, and {text[:40]!r}... has {formula.size}")
    return Parsed(formula, reader.constants)
