"""Sums of like terms on a baseline: peaks, decays or waves. Each is one model, with the terms' constants numbered."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from t4sr.expression.formula import Formula, apply
from t4sr.expression.operators import ADD
from t4sr.expression.parse import Parsed, parse
from t4sr.model.model import Model, Terms

Values = Mapping[str, float]
Bounds = Mapping[str, tuple[float, float]]
ORIGIN = "origin"  # a constant that is held, at a round number near the rows if they are far from 0


class Family(NamedTuple):
    name: str
    shapes: list[str]
    baselines: list[str]
    fewest: int
    most: int

    @property
    def title(self) -> str:
        """By which the kinds of experiment list it."""
        return f"Sum of {self.name}"


@cache
def _file() -> dict[str, Any]:
    return yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())


@cache
def families() -> dict[str, Family]:
    shapes, baselines = _file()["shapes"], list(_file()["baselines"])
    return {
        name: Family(
            name,
            [key for key in shapes if shapes[key]["family"] == name],
            baselines[: own["baselines"]],
            own["fewest"],
            own["most"],
        )
        for name, own in _file()["families"].items()
    }


def family_of(terms: Terms) -> Family:
    return families()[_file()["shapes"][terms.shape]["family"]]


def form_of(shape: str) -> dict[str, tuple[float, float, float]]:
    """Its constant of form, if it has one: the start and the bounds."""
    name, *numbers = _file()["shapes"][shape].get("form", "").split() or [""]
    return {name: (float(numbers[0]), float(numbers[1]), float(numbers[2]))} if name else {}


@cache
def _parsed(text: str, has_origin: bool) -> Parsed:
    return parse(text if has_origin else text.replace(f"(x - {ORIGIN})", "x"), ["x"], undeclared="constant")


def parts_of(terms: Terms, has_origin: bool) -> tuple[Parsed | None, Parsed]:
    """Its baseline, and one term, in a first column."""
    baseline = _file()["baselines"][terms.baseline]
    return _parsed(baseline, has_origin) if baseline else None, _parsed(
        _file()["shapes"][terms.shape]["formula"], has_origin
    )


def own_constants(terms: Terms) -> list[str]:
    """Those that each term has for itself."""
    shared = [ORIGIN, *(form_of(terms.shape) if terms.has_one_form else ())]
    return [name for name in dict.fromkeys(parts_of(terms, False)[1].constants) if name not in shared]


def title_of(terms: Terms) -> str:
    noun = family_of(terms).name.removesuffix("s" if terms.number == 1 else "")
    return f"{terms.number} {terms.shape} {noun}" + (
        f" on {terms.baseline}" if _file()["baselines"][terms.baseline] else ""
    )


def built(terms: Terms, column: Formula, shared: Values, own: Sequence[Values], bounds: Bounds) -> Model:
    """`bounds` go by the names without their numbers. An origin of 0 is left out."""
    (baseline, term), numbered = parts_of(terms, bool(shared[ORIGIN])), own_constants(terms)
    slots = [(name, 0) for name in (baseline.constants if baseline else ())]
    slots += [(name, place * (name in numbered)) for place in range(1, len(own) + 1) for name in term.constants]
    distinct = {slot: tie for tie, slot in enumerate(sorted(dict.fromkeys(slots), key=lambda slot: slot[1]))}
    bounds = {**bounds, **{name: own[1:] for name, own in form_of(terms.shape).items()}, ORIGIN: (shared[ORIGIN],) * 2}
    limits = np.array([bounds.get(name, (-math.inf, math.inf)) for name, _ in distinct])
    values = np.array([(own[place - 1] if place else shared)[name] for name, place in distinct]).clip(*limits.T)
    formula = apply(ADD, *([baseline.formula] if baseline else []), *[term.formula] * len(own)).substituted([column])
    names, ties = (
        tuple(f"{name}{place or ''}" for name, place in distinct),
        np.array([distinct[slot] for slot in slots]),
    )
    return Model(formula, ties, limits, names, title_of(terms), terms=terms).with_values(values)


def taken_apart(model: Model) -> tuple[dict[str, float], list[dict[str, float]]]:
    """The values that `built` takes."""
    assert model.terms
    values, names = dict(zip(model.names, model.values.tolist(), strict=True)), own_constants(model.terms)
    own = [{name: values.pop(f"{name}{place + 1}") for name in names} for place in range(model.terms.number)]
    return {ORIGIN: 0.0} | values, own
