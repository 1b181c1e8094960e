"""Reads the user's statements about a law's shape. They are matched against patterns, and never run."""

import math
import re
from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from t4sr.expression.parse import quoted
from t4sr.tables.names import meant, name_and_unit

Kind = Enum("Kind", "BOUNDS TREND POINT LEVELS_OFF USES RANGE")
MAX_STATEMENTS, MAX_CHARACTERS = 20, 500
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_FORMS = (
    "y > 0; 0 <= y <= 1; y rises with x; y falls with x; y = 0 at x = 0; y stays finite; y levels off with x; "
    "y depends on x; x from 0 to 100"
)


class Statement(NamedTuple):
    text: str
    kind: Kind
    column: int = -1
    low: float = -math.inf  # of y or of the column; the sign of a trend; y at a point
    high: float = math.inf
    at: tuple[tuple[int, float], ...] = ()


def _spellings(name: str) -> list[str]:
    return [name_and_unit(name)[0], quoted(name), f"`{name}`", name]


def _read(text: str, columns: Sequence[str], target: str) -> Statement:
    places = {f"x{j + 1}": j for j in range(len(columns))}
    places |= {own: j for rank in range(4) for j, name in enumerate(columns) if (own := _spellings(name)[rank])}
    y = f"(?:{'|'.join(re.escape(name) for name in [*_spellings(target), 'y'] if name and name not in columns)})"

    def match(pattern: str) -> re.Match[str] | None:
        return re.fullmatch(pattern.replace("#", f"({_NUMBER})").replace("Y", y, 1), " ".join(text.split()))

    def column(name: str) -> int:
        if name.strip() not in places and (own := meant(name.strip(" `"), columns)):
            return columns.index(own)
        if name.strip() not in places:
            raise ValueError(f"unknown column {name.strip()!r} in {text!r}; the inputs are {', '.join(columns)}")
        return places[name.strip()]

    if found := match("(?:# ?<=? ?)?Y(?: ?<=? ?#)?") or match("Y ?>=? ?#()"):
        low, high = float(found[1] or -math.inf), float(found[2] or math.inf)
        if found[1] or found[2]:
            return Statement(text, Kind.BOUNDS, -1, low, high)
    if found := match("Y (?:is|stays) (positive|negative|finite)"):
        return Statement(
            text, Kind.BOUNDS, -1, 0 if found[1] == "positive" else -math.inf, 0 if found[1] == "negative" else math.inf
        )
    if found := match("Y (rises|increases|falls|decreases) with (.+)"):
        return Statement(text, Kind.TREND, column(found[2]), 1.0 if found[1] in ("rises", "increases") else -1.0)
    if found := match("Y (levels off with|depends on) (.+)"):
        return Statement(text, Kind.USES if found[1] == "depends on" else Kind.LEVELS_OFF, column(found[2]))
    if found := match("Y ?= ?# at (.+)"):
        pairs = [re.fullmatch(rf"(.+?) ?= ?({_NUMBER})", pair) for pair in re.split(r"(?<=\d)(?:, | and )", found[2])]
        if all(pairs):
            return Statement(
                text, Kind.POINT, low=float(found[1]), at=tuple((column(p[1]), float(p[2])) for p in pairs if p)
            )
    if found := match("(.+) from # to #"):
        return Statement(text, Kind.RANGE, column(found[1]), float(found[2]), float(found[3]))
    raise ValueError(f"cannot read the constraint {text!r}; with {quoted(target)} for y, write one of: {_FORMS}")


def read_statements(texts: Sequence[str], columns: Sequence[str], target: str) -> list[Statement]:
    if len(texts) > MAX_STATEMENTS or any(len(text) > MAX_CHARACTERS for text in texts):
        raise ValueError(f"the limits are {MAX_STATEMENTS} constraints of {MAX_CHARACTERS} characters")
    statements = [_read(text, columns, target) for text in texts]
    bounds = [own for own in statements if own.kind == Kind.BOUNDS]
    for own in statements:
        if not own.low < own.high or (own.kind == Kind.RANGE and math.isinf(own.high - own.low)):
            raise ValueError(f"the constraint {own.text!r} needs finite numbers, from low to high")
        for other in bounds if own.kind in (Kind.BOUNDS, Kind.POINT) else ():
            is_point = own.kind == Kind.POINT
            if own.low > other.high or (is_point and own.low < other.low):
                raise ValueError(f"the constraints {own.text!r} and {other.text!r} cannot both hold")
    return statements
