"""The one order in which the bundled network writes a formula, so that it need not guess among equal forms.

A product is its variables by column, then its other factors, then its constant. A sum is its terms by their
variables, then its constant. In a bracket, the constant or the first term is divided out.
"""

import math
from typing import NamedTuple

from t4sr.expression.algebra import GROUP, Base, Free, Sum, Term
from t4sr.expression.formula import POWERS, chain
from t4sr.expression.operators import ABS, BY_TOKEN, LOG, VARIABLE

#: The network has never been shown a sixth power.
_POWERS = {exponent: [BY_TOKEN[token].name for token in tokens] for exponent, tokens in POWERS.items() if exponent != 6}
_POWERS |= {-exponent: ["inv", *words] for exponent, words in _POWERS.items()}
_INPUTS = [f"x{column + 1}" for column in range(8)]


class Redundant(ValueError):
    """The formula repeats a term or a factor, or holds a bare sum in a sum."""


class Tokens(NamedTuple):
    words: list[str]
    constants: list[float]  # one for each C


def _chain(operator: str, parts: list[Tokens]) -> Tokens:
    return Tokens(
        chain(operator, [part.words for part in parts]), [value for part in parts for value in part.constants]
    )


def _refuse_repeats(parts: list[Tokens]) -> None:
    """Like parts with constants inside, such as two decays, are no repeat."""
    for first, second in zip(parts, parts[1:], strict=False):
        if first.words == second.words and not first.constants:
            raise Redundant


def _factor(base: Base, exponent: float) -> tuple[Tokens, float]:
    """With the scale that its bracket has given up."""
    if base.token == VARIABLE:
        tokens, scale = Tokens([_INPUTS[base.column]], []), 1.0
    else:
        tokens, scale = _sum(base.argument, base.token, keep_sign=base.token == ABS or exponent % 1 != 0)
        if base.token != GROUP:
            tokens = Tokens([BY_TOKEN[base.token].name, *tokens.words], tokens.constants)
    if type(exponent) is Free or exponent not in _POWERS:
        return Tokens(["pow", *tokens.words, "C"], [*tokens.constants, exponent]), scale**exponent
    return Tokens(_POWERS[exponent] + tokens.words, tokens.constants), scale**exponent


def _product(term: Term) -> tuple[list[Tokens], float]:
    """The factors in order, and the coefficient."""
    variables, others, coefficient = [], [], term.coefficient
    for base, exponent in term.factors:
        tokens, scale = _factor(base, exponent)
        if base.token == VARIABLE:
            variables.append((base.column, tokens))
        else:
            others.append(tokens)
            coefficient = coefficient if scale == 1 else Free(coefficient * scale)
    if len(others) > 1:
        others.sort()
        _refuse_repeats(others)
    elif others and not variables and others[0].words[0] == "add":
        raise Redundant
    return [tokens for _, tokens in sorted(variables)] + others, coefficient


def _times(factors: list[Tokens], coefficient: float) -> Tokens:
    if type(coefficient) is Free or abs(coefficient) != 1:
        return _chain("mul", [*factors, Tokens(["C"], [coefficient])])
    tokens = _chain("mul", factors) if factors else Tokens(["one"], [])
    return tokens if coefficient > 0 else Tokens(["neg", *tokens.words], tokens.constants)


def _order(product: tuple[list[Tokens], float]) -> tuple[list[str], list[list[str]]]:
    return [word for part in product[0] for word in part.words if word[0] == "x"], [part.words for part in product[0]]


def _sum(terms: Sum, host: int | None, keep_sign: bool = False) -> tuple[Tokens, float]:
    products, scale = [_product(term) for term in terms if term.factors], 1.0
    if len(products) > 1:
        products.sort(key=_order)
        _refuse_repeats([_chain("mul", factors) for factors, _ in products])
    level: list[tuple[list[Tokens], float]] = [([], term.coefficient) for term in terms if not term.factors]
    products = level + products if host in (GROUP, ABS, LOG) else products + level
    if host in (GROUP, ABS):
        scale = abs(products[0][1]) if keep_sign else float(products[0][1])
        first = (products[0][0], math.copysign(1.0, products[0][1] / scale))
        products = [first, *((factors, Free(coefficient / scale)) for factors, coefficient in products[1:])]
    return _chain("add", [_times(*product) for product in products]), scale


def tokenize(terms: Sum) -> Tokens:
    if not terms:
        raise Redundant("its terms cancel")
    return _sum(terms, None)[0]
