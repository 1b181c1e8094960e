"""The probability of a form without a name, as the choices that write it down one after another.

A formula is a sum of terms; a term is a coefficient and factors; a factor is a base with an exponent; and a base is an
input, a sum in brackets, or a function of a sum. `fit_grammar.py` counts these choices in formulas that scientists use.
"""

import json
import math
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from t4sr.expression import operators as op
from t4sr.expression.algebra import GROUP, Base, Free, Sum, Term, skeleton
from t4sr.expression.numbers import recognised, total_weight

FITTED = Path(__file__).with_name("grammar.json")
MOST_COUNTED = 5  # terms or factors; each further one is another step of the same chance
_EXPONENTS = {1.0: "1", -1.0: "-1", 2.0: "2", -2.0: "-2", 3.0: "3", -3.0: "-3", 0.5: "1/2", -0.5: "-1/2"}
OUTCOMES = {
    "more terms": ["yes", "no"],
    "more factors": ["yes", "no"],
    "coefficient": ["fitted", "1", "-1", "number"],
    "base": [
        "input",
        "bracket",
        *(op.BY_TOKEN[token].name for token, own in op.FUNCTIONS.items() if op.ON_REQUEST not in own.traits),
    ],
    "exponent": ["fitted", "number", *_EXPONENTS.values()],
    "input": ["new", "again"],
}
#: A question, and what it depends on from the most to the least telling; then the answer.
Choice = tuple[tuple[str, ...], str]


class Derivation:
    """The choices that write a normal form, and the nats that it takes beside them to name inputs and numbers."""

    def __init__(self, terms: Sum, width: int) -> None:
        self.width, self.used, self.choices, self.further = max(width, 1), set[int](), list[Choice](), 0.0
        self.size = "one" if width <= 1 else "few" if width <= 3 else "many"
        self._sum(terms, "top")

    def _choose(self, answer: str, *question: object) -> None:
        self.choices.append((tuple(map(str, question)), answer))

    def _number(self, value: float) -> None:
        simple = recognised(value)
        self.further += math.log(2 * total_weight()) + (simple.cost if simple else math.log(1e3))

    def _in_any_order(self, parts: list[str]) -> None:
        self.further -= math.lgamma(len(parts) + 1) - sum(math.lgamma(n + 1) for n in Counter(parts).values())

    def _sum(self, terms: Sum, place: str) -> None:
        self._in_any_order([skeleton((term,)) for term in terms])
        for count, term in enumerate(terms, 1):
            self._term(term, place, len(terms) > 1)
            self._choose("yes" if count < len(terms) else "no", "more terms", min(count, 3), place, self.size)

    def _term(self, term: Term, place: str, has_others: bool) -> None:
        for count in range(len(term.factors) + 1):
            answer = "yes" if count < len(term.factors) else "no"
            self._choose(answer, "more factors", min(count, MOST_COUNTED), has_others, self.size, place)
        value = term.coefficient
        kind = "fitted" if type(value) is Free else {1.0: "1", -1.0: "-1"}.get(value, "number")
        self._choose(kind, "coefficient", place, bool(term.factors), has_others)
        if kind == "number":
            self._number(value)
        self._in_any_order([skeleton((Term(1.0, (factor,)),)) for factor in term.factors])
        for base, exponent in term.factors:
            self._factor(base, exponent, place, has_others)

    def _factor(self, base: Base, exponent: float, place: str, has_others: bool) -> None:
        """A function that takes part only if the user names it is as likely as the commonest."""
        name = (
            "input" if base.token == op.VARIABLE else "bracket" if base.token == GROUP else op.BY_TOKEN[base.token].name
        )
        is_asked_for = base.token in op.FUNCTIONS and op.BY_TOKEN[base.token].has(op.ON_REQUEST)
        self._choose("exp" if is_asked_for else name, "base", place != "top", self.size, place, has_others)
        power = "fitted" if type(exponent) is Free else _EXPONENTS.get(exponent, "number")
        self._choose(power, "exponent", name if name in ("input", "bracket", "exp") else "function", self.size, place)
        if power == "number":
            self._number(exponent)
        if name == "input":
            self._input(base.column)
        for terms in () if name == "input" else (base.argument, *base.others):
            self._sum(terms, name if name in ("bracket", "exp", "log") else "function")

    def _input(self, column: int) -> None:
        is_new, left = column not in self.used, max(self.width - len(self.used), 0)
        if self.used and left:
            self._choose("new" if is_new else "again", "input", self.size)
        self.further += math.log(max(left, 1) if is_new else len(self.used))
        self.used.add(column)


@cache
def _fitted() -> dict[str, dict[str, float]]:
    return json.loads(FITTED.read_text(encoding="utf-8"))


def shorter(question: tuple[str, ...]) -> Iterator[str]:
    """Its keys, from the whole question to its bare kind."""
    return (", ".join(question[:length]) for length in range(len(question), 0, -1))


@cache
def _cost_of(choice: Choice) -> float:
    question, answer = choice
    return -math.log(next(_fitted()[key] for key in shorter(question) if key in _fitted())[answer])


def cost_by_grammar(terms: Sum, width: int) -> float:
    """Minus the log of its probability among forms of this many inputs."""
    found = Derivation(terms, width)
    return float(np.sum([_cost_of(choice) for choice in found.choices]) + found.further)
