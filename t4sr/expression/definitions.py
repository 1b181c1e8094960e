"""Reads the definitions of own functions, such as `sat(u) = u/(1 + u)`. They are parsed as formulas, and never run."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from t4sr.expression.evaluate import MAX_BODY
from t4sr.expression.operators import BY_NAME
from t4sr.expression.own_functions import IN_USE, Own, registered, written_out
from t4sr.expression.parse import FUNCTION_NAMES, parse
from t4sr.expression.writing import Written

MAX_FUNCTIONS = 8
_NAME = r"[^\W\d]\w{0,39}"
_DEFINITION = re.compile(rf"\s*({_NAME})\s*\(\s*({_NAME}(?:\s*,\s*{_NAME}){{0,7}})\s*\)\s*=(.+)", re.DOTALL)


def _read(text: object, earlier: dict[str, Own]) -> Own:
    if not (isinstance(text, str) and (match := _DEFINITION.fullmatch(text))):
        raise ValueError(f"cannot read the function {text!r}; write it as in sat(u) = u/(1 + u)")
    name, arguments = match[1], re.split(r"\s*,\s*", match[2])
    if name in (*FUNCTION_NAMES, *BY_NAME, *earlier) or re.fullmatch(r"x\d+|(?i:nan|inf|infinity)", name):
        raise ValueError(f"the name {name} is taken; call the function something else")
    formula, constants = parse(match[3], arguments, undeclared="constant")
    if constants:
        raise ValueError(f"{constants[0]} in {text!r} is no argument of {name}; make it one, or write its value")
    if len(formula.columns) < len(arguments):
        raise ValueError(f"{text!r} must use each of its arguments, and they must differ")
    if (body := written_out(formula)).size > MAX_BODY:
        raise ValueError(f"a function may have {MAX_BODY} symbols, and {name} has {body.size}")
    whole = f"{name}({', '.join(arguments)}) = {Written(body, arguments, [], as_typed=True).text()}"
    return registered(Own(name, len(arguments), body, whole))


@contextmanager
def defined(texts: Sequence[str] | str | None) -> Iterator[dict[str, Own]]:
    """Inside it, formulas and searches may use these functions. Each may use those before it."""
    listed = [texts] if isinstance(texts, str) else list(texts or ())
    if len(listed) > MAX_FUNCTIONS:
        raise ValueError(f"the limit is {MAX_FUNCTIONS} functions of your own")
    found: dict[str, Own] = {}
    before = IN_USE.set(found)
    try:
        for text in listed:
            own = _read(text, found)
            found[own.name] = own
        yield found
    finally:
        IN_USE.reset(before)
