"""A system as a user writes it: `S' = -b*S*I, I' = b*S*I - g*I, cases = f*I; S(0) = 762; b > 0`, or as a mapping."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from t4sr.data.series import MAX_STATES, Series, Variables
from t4sr.expression.formula import MAX_SIZE, Formula, apply
from t4sr.expression.operators import ADD, CONSTANT, VARIABLE
from t4sr.expression.parse import Parsed, names_in, parse, quoted
from t4sr.model.given import Bounds, split_at_semicolons, with_stated_values
from t4sr.model.layout import Layout
from t4sr.model.model import Model
from t4sr.model.spelt_columns import spelt_columns
from t4sr.tables.names import bare

GivenRates = str | Mapping[str, str]
_LEFT = r"(?:`((?:[^`]|``)*)`|([^\W\d]\w*))\s*('{0,2})\s*(?:\(\s*(start|[-+]?[\d.]+(?:[eE][-+]?\d+)?)\s*\))?\s*"
_LEFT_SIDE = re.compile(rf"(?:^|[,\n])\s*{_LEFT}=")
_TYPESET = {"’": "'", "′": "'", "″": "''", "−": "-"}
_FAR = 10  # times the span of the rows: a start that is so long before them is a slip


class GivenSystem(NamedTuple):
    layout: Layout
    model: Model


class _Equation(NamedTuple):
    name: str
    primes: int
    at: str  # the time of a start, or nothing
    text: str


def _equations_in(text: str) -> list[_Equation] | None:
    before, *parts = _LEFT_SIDE.split(text)
    sides = zip(*(parts[i::5] for i in range(5)), strict=True)
    found = [_Equation(name or own.replace("``", "`"), len(n), at or "", rest) for own, name, n, at, rest in sides]
    return None if before.strip() or not found else found


def _as_text(given: GivenRates, variables: Variables) -> str:
    primes = "'" * variables.order
    if isinstance(given, Mapping) and all(isinstance(rate, str) for rate in given.values()):
        parts = {str(name): split_at_semicolons(rate) for name, rate in given.items()}
        is_whole = {name: bool(re.fullmatch(_LEFT, name)) and name[-1] in "')" for name in parts}
        lefts = {
            name: name if is_whole[name] and name not in variables.states else quoted(name) + primes for name in parts
        }
        clauses = [clause for own in parts.values() for clause in own[1:]]
        return ";".join([", ".join(f"{lefts[name]} = {own[0]}" for name, own in parts.items()), *clauses])
    if not isinstance(given, str):
        raise ValueError(f"a system must be text, or map states to their rates as text, not {given!r}")
    given = re.sub(
        r"`[^`]*`|[’′″−]|\bd(\w+)/dt\b", lambda own: f"{own[1]}'" if own[1] else _TYPESET.get(own[0], own[0]), given
    )
    is_bare = len(variables.states) == 1 and not _LEFT_SIDE.search(split_at_semicolons(given)[0])
    return f"{quoted(variables.states[0])}{primes} = {given}" if is_bare else given


def _read(given: GivenRates, variables: Variables) -> tuple[list[_Equation], list[str]]:
    """Its equations, and the clauses about its constants."""
    first, *rest = split_at_semicolons(_as_text(given, variables))
    equations, clauses = _equations_in(first) or [], []
    for text in rest:
        own = _equations_in(text) or []
        if any(one.primes or one.at or one.name in variables.states or names_in(one.text) for one in own):
            equations += own
        else:
            clauses.append(text)
    if bounded := next(filter(None, (re.match(r"\s*(\w+)(\([^)]*\))\s*[<>~]", text) for text in clauses)), None):
        raise ValueError(f"to bound or suggest a start, name it: {bounded[1]}{bounded[2]} = first; first > 0")
    if {own.primes for own in equations if own.primes and not own.at} != {variables.order}:
        hint = "; all states have one order, which `order` sets" * any(own.primes for own in equations)
        example = quoted(variables.states[0]) + "'" * variables.order
        raise ValueError(f"cannot read the system {given!r}: write {example} = ..., with commas between{hint}")
    unnamed = {bare(name): name for name in variables.states if name not in (own.name for own in equations)}
    return [own._replace(name=unnamed.get(own.name, own.name)) for own in equations], clauses


def rates_by_state(given: GivenRates, variables: Variables) -> tuple[dict[int, str], list[str]]:
    """Of measured states alone, as a template has them; and the clauses."""
    (equations, clauses), names, found = _read(given, variables), variables.states, {}
    for own in equations:
        if own.name not in names or names.index(own.name) in found or own.at or not own.primes:
            raise ValueError(f"{own.name!r} needs one rate, and must be one of the states {', '.join(names)}")
        found[names.index(own.name)] = own.text
    return dict(sorted(found.items())), clauses


def with_time_if_named(series: Series, systems: Sequence[GivenRates]) -> Series:
    """`t` in a rate is the time, unless a column has that name."""
    variables = series.variables
    used = {name for given in systems for own in _read(given, variables)[0] for name in names_in(own.text)}
    return series.with_time() if used & ({"t", variables.time, bare(variables.time)} - {*variables.names}) else series


def _layout(equations: list[_Equation], variables: Variables) -> tuple[Layout, list[str]]:
    """And the text of each of its equations."""
    sides = [(own.name + "_dot" * own.primes, True) if own.at else (own.name, False) for own in equations]
    if repeated := [name for (name, at) in sides if sides.count((name, at)) > 1 or name in variables.driving]:
        raise ValueError(f"{repeated[0]!r} has two equations, or is an input and has one")
    rates = {own.name: own.text for own in equations if own.primes and not own.at}
    if len(rates) > 2 * MAX_STATES:
        raise ValueError(f"a system may have {2 * MAX_STATES} states, and this has {len(rates)}")
    if set(rates) <= set(variables.states):
        rates = {name: rates[name] for name in variables.states if name in rates}
    outputs = {own.name: own.text for own in equations if not (own.primes or own.at)}
    starts = {name: own.text for (name, at), own in zip(sides, equations, strict=True) if at}
    if len(times := {None if own.at == "start" else float(own.at) for own in equations if own.at}) > 1:
        raise ValueError("all starts of a system must be at one time")
    layout = Layout(variables, tuple(rates), tuple(outputs), tuple(starts), next(iter(times), None))
    if unknown := [name for name in starts if name not in layout.integrated]:
        raise ValueError(f"{unknown[0]!r} has a start, but the states are {', '.join(layout.integrated)}")
    return layout, [*rates.values(), *outputs.values(), *starts.values()]


def _inlined(parsed: Parsed, outputs: list[Parsed], width: int, depth: int = 0) -> Parsed:
    """With each output's own formula in the place of its name."""
    nodes, names, own = list[tuple[int, float]](), list[str](), iter(parsed.constants)
    for token, value in parsed.formula.nodes():
        if token == VARIABLE and value >= width:
            if depth >= len(outputs) or len(nodes) > 2 * MAX_SIZE:
                raise ValueError("the equations without a prime depend on one another in a circle, or are too long")
            part = _inlined(outputs[int(value) - width], outputs, width, depth + 1)
            nodes, names = nodes + part.formula.nodes(), names + part.constants
        else:
            nodes.append((token, value))
            names += [next(own)] if token == CONSTANT else []
    return Parsed(Formula.of(nodes), names)


def given_system(
    given: GivenRates,
    variables: Variables,
    start: Mapping[str, float | None] | None = None,
    bounds: Bounds | None = None,
) -> GivenSystem:
    """A name that is in several equations is one constant."""
    equations, clauses = _read(given, variables)
    layout, texts = _layout(equations, variables)
    declared = list(dict.fromkeys([*(start or {}), *(bounds or {}), *names_in(" ".join(clauses))]))
    columns, width = [*layout.names, *layout.outputs], len(layout.names)
    aliases, implied = spelt_columns(" + ".join(texts), columns, declared)
    aliases |= {} if variables.autonomous or "t" in declared else {"t": width - 1}
    declared += implied + [name for text in texts[layout.equations - len(layout.started) :] for name in names_in(text)]
    parts = [parse(text.strip(), columns, declared, "checked", None, aliases) for text in texts]
    outputs = parts[len(layout.states) :][: len(layout.outputs)]
    parts = [_inlined(part, outputs, width) for part in parts]
    for name, part in zip(layout.started, parts[layout.equations - len(layout.started) :], strict=True):
        if min(part.formula.columns, default=width) < len(layout.integrated):
            raise ValueError(f"the start of {name} may hold constants and inputs, but no state")
    slots = [name for part in parts for name in part.constants]
    names = tuple(dict.fromkeys(name for name in [*(start or {}), *slots] if name in slots))
    ties, free = np.array([names.index(name) for name in slots], np.int64), np.tile([-np.inf, np.inf], (len(names), 1))
    model = Model(apply(ADD, *(part.formula for part in parts)), ties, free, names)
    return GivenSystem(layout, with_stated_values(model, clauses, start, bounds))


def require_whole(given: GivenSystem, series: Series) -> None:
    """Raises unless the system can account for all of the series."""
    layout = given.layout
    if lacking := [name for name in series.variables.states if name not in (*layout.states, *layout.outputs)]:
        raise ValueError(
            f"the system has no rate for {lacking[0]!r}, and no equation such as {quoted(lacking[0])} = ...; "
            "if that column is no part of it, name the states that are"
        )
    if layout.origin is None:
        return
    first, span = (
        min(min([run.t[0], *run.doses[:, 0]]) for run in series.runs),
        np.ptp([run.t[[0, -1]] for run in series.runs]),
    )
    if first < layout.origin or first - layout.origin > _FAR * span > 0:
        raise ValueError(
            f"the starts are at time {layout.origin:g}, but the rows and doses begin at {first:g}; "
            f"write {quoted(layout.started[0])}({first:.12g}), or (start) for the first time of each run"
        )
