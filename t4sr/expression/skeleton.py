"""Formulas as the paper writes them, with C for every number, in one canonical spelling."""

import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import count
from typing import Any

import sympy

from t4sr.expression.formula import Formula, chain
from t4sr.expression.operators import BY_TOKEN, FUNCTIONS
from t4sr.expression.symbolic import to_sympy

Words = tuple[str, ...]
SECONDS_TO_SIMPLIFY = 5.0
#: Positive, as the paper's inputs are. SRSD's sets with dummy columns have up to eleven.
INPUTS = [sympy.Symbol(f"x{column + 1}", positive=True) for column in range(16)]
_FUNCTIONS = {function.forms.sympy: BY_TOKEN[token].name for token, function in FUNCTIONS.items()}


class NotAFormula(ValueError):
    """It is incomplete, infinite or complex, or takes too long to simplify."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """SymPy cannot be asked to stop, so it is interrupted by a signal, where the thread can receive one.

    The seconds are the processor's, so that a busy machine draws the same data set as an idle one.
    """
    if not hasattr(signal, "setitimer") or threading.current_thread() is not threading.main_thread():
        yield
        return

    def expire(*_: Any) -> None:
        raise NotAFormula(f"simplifying it takes over {seconds:g} s")

    previous = signal.signal(signal.SIGVTALRM, expire)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds, 0.1)  # and again, should SymPy swallow the error
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


def as_formula(words: Sequence[str]) -> Formula:
    try:
        return Formula.from_words([{"C": "C=1", "one": "1"}.get(word, word) for word in words])
    except ValueError:
        raise NotAFormula(f"not one complete formula: {' '.join(words)}") from None


def as_expression(words: Sequence[str]) -> sympy.Expr:
    """Each C becomes a symbol of its own: C1, C2 and so on, or plain C if it is the only one."""
    formula = as_formula(words)
    numbers = count(len(formula.constants), -1)
    name = (lambda: "C") if len(formula.constants) == 1 else (lambda: f"C{next(numbers)}")
    return to_sympy(formula, INPUTS, lambda _: sympy.Symbol(name(), real=True), simplify=True)


def _varies(expression: sympy.Expr) -> bool:
    return any(symbol.name.startswith("x") for symbol in expression.free_symbols)


def _chain(word: str, parts: list[Words]) -> Words:
    return tuple(chain(word, sorted(parts, key=lambda part: ([w for w in part if w[0] == "x"], part))))


def _power(base: Words, exponent: sympy.Expr) -> Words:
    if not exponent.is_Rational or exponent.q not in (1, 2, 4, 8) or abs(exponent.p) > 32:
        return ("pow", *base, *as_words(exponent))
    if exponent < 0:
        return ("inv", *_power(base, -exponent))
    if exponent.q > 1:
        return _power(("sqrt", *base), 2 * exponent)
    for word, factor in (("sq", 2), ("cb", 3)):
        if exponent % factor == 0:
            return (word, *_power(base, exponent / factor))
    return base if exponent == 1 else ("mul", *base, *_power(base, exponent - 1))


def as_words(expression: sympy.Expr) -> Words:
    """Prefix words with sorted operands. A part without variables is one C, but a bare minus sign is `neg`."""
    if expression.has(sympy.zoo, sympy.nan, sympy.oo, -sympy.oo, sympy.I):
        raise NotAFormula("it is infinite or complex")
    if not _varies(expression):
        return ("C",)
    if expression.is_Symbol:
        return (expression.name,)
    if expression.is_Add or expression.is_Mul:
        parts = [as_words(part) for part in expression.args if _varies(part)]
        fixed = [part for part in expression.args if not _varies(part)]
        if expression.is_Mul and fixed == [-1]:
            return ("neg", *_chain("mul", parts))
        return _chain("add" if expression.is_Add else "mul", parts + [("C",)] * bool(fixed))
    if expression.is_Pow:
        return _power(as_words(expression.base), expression.exp)
    if type(expression).__name__ not in _FUNCTIONS:
        raise NotAFormula(f"it holds {type(expression).__name__}, for which there is no word")
    return (_FUNCTIONS[type(expression).__name__], *(word for part in expression.args for word in as_words(part)))


@lru_cache(2**16)
def canonical(words: Words) -> Words:
    """Factored, with constants merged, until that changes nothing. Variables keep their numbers."""
    with time_limit(SECONDS_TO_SIMPLIFY):
        spellings = [as_words(as_expression(words))]
        for _ in range(6):
            try:
                spelling = as_words(sympy.factor(as_expression(spellings[-1])))
            except (sympy.PolynomialError, NotImplementedError, RecursionError):
                break
            if spelling in spellings:
                return min(spellings[spellings.index(spelling) :], key=lambda cycled: (len(cycled), cycled))
            spellings.append(spelling)
        return spellings[-1]
