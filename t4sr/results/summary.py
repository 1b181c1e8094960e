"""A result in words and small tables: the content that the terminal, the notebook and the report share."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from t4sr.data.inputs import WAYS
from t4sr.data.labels import Label
from t4sr.expression.parse import quoted
from t4sr.expression.writing import Written
from t4sr.model.like_terms import family_of, own_constants
from t4sr.noise.noise import KNOWN
from t4sr.results import derived
from t4sr.results.derived import Interval
from t4sr.results.findings import STOPPED, Findings
from t4sr.results.law import Law
from t4sr.results.peaks import MEASURES
from t4sr.results.rounding import significant
from t4sr.runtime.lazy import special
from t4sr.runtime.wording import shortened

_TEXT_COLUMNS = ("formula", "name", "constants", "95% interval", "unit", "note")
MOST_GROUPS, _MOST_RUNS = 30, 6  # that are listed, and whose starts are
_FEW_GROUPS = 4  # which get a line for each constant


class Section(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str | Written]]
    lead: Written | None = None


def _by_equation(law: Law, constants: str, before: list[str], after: list[str]) -> list[list[str | Written]]:
    """A row for each equation. `before` is only on the first, and `after` has a cell for each."""
    return [
        [*([""] * len(before) if k else before), *[left.strip()] * bool(left), written, last]
        for k, (left, written, last) in enumerate(
            zip_longest(law._left_sides, law._equations(constants), after, fillvalue="")
        )
    ]


def _table_of_laws(title: str, before: list[str], last: str, rows: list[list[str | Written]]) -> Section:
    left = [""] * (len(rows[0]) - len(before) - 2 if rows else 0)
    return Section(title, [*before, *left, "formula", last if any(row[-1] for row in rows) else ""], rows)


def _laws(title: str, laws: list[Law], chosen: Law, measure: str) -> Section:
    """`measure` is the attribute that orders them."""
    rows = []
    for law in laws:
        value = "" if getattr(law, measure) is None else f"{getattr(law, measure):.{2 if measure == 'support' else 3}g}"
        cells = ["*" if law is chosen else "", str(law.size), value, f"{law.rmse:.3g}"]
        rows += _by_equation(law, "rounded", cells, [name or "" for name in law._titles])
    return _table_of_laws(title, ["", "size", measure, "RMSE"], "name", rows)


def _with_error(value: float, error: float) -> str:
    return f"{significant(value, error)} ± {error:.2g}"


def _guesses(result: Findings) -> Section:
    rows = []
    for law in result.guesses:
        values = [f"{name} = {_with_error(own.value, own.error)}" for name, own in law._shared.items()]
        varying = [f"{name} by group" for name in law._varying_names]
        rows += _by_equation(law, "named", [f"{law.rmse:.3g}", f"{law.support:.2g}"], [", ".join(values + varying)])
    return _table_of_laws("Your guesses, fitted", ["RMSE", "support"], "constants", rows)


def interval_section(title: str, table: Iterable[tuple[str, Interval]], lead: Written | None = None) -> Section:
    rows: list[list[str | Written]] = []
    for name, (value, error, low, high) in table:
        interval = f"{significant(low, error)} to {significant(high, error)}" if 0 < error < np.inf else ""
        size = "not determined" if error == np.inf else f"{error:.2g}"
        rows.append([name, significant(value, abs(value) / 100 if error == np.inf else error), size, interval])
    return Section(title, ["", "value", "error", "95% interval"], rows, lead)


def _lead(law: Law) -> Written | None:
    """A system is too long to lead a table, and has one of its own."""
    return None if law._posterior.flow else law._equations("named")[0]


def _system(law: Law) -> list[Section]:
    return [_table_of_laws("The system", [], "", _by_equation(law, "named", [], []))] if law._posterior.flow else []


def _starts(law: Law) -> list[Section]:
    if not (flow := law._posterior.flow) or len(flow.layout.started) == len(flow.sizes):
        return []
    starts, labels = derived.starts(law._posterior, law._columns), law._columns.labels
    titles = {label: f"The fitted start{f' of the run {label}' * (len(labels) > 1)}" for label in labels[:_MOST_RUNS]}
    return [interval_section(title, derived.rows_of(starts.loc[label])) for label, title in titles.items()]


def _with_column(section: Section, name: str, cells: list[str]) -> Section:
    rows = [[*row, cell] for row, cell in zip(section.rows, cells, strict=True)]
    return section._replace(header=[*section.header, name], rows=rows) if any(cells) else section


def _of_terms(law: Law) -> dict[str, tuple[str, int]]:
    """The constants that a table of like terms stands for: each one's plain name, and the number of its term."""
    terms, names = law._posterior.model.terms, dict(zip(law._posterior.model.names, law._constant_names, strict=False))
    if not terms or terms.number == 1:
        return {}
    return {names[f"{name}{k}"]: (name, k) for k in range(1, terms.number + 1) for name in own_constants(terms)}


def _like_terms(law: Law) -> list[Section]:
    if not (terms := law._posterior.model.terms):
        return []
    family, rows = family_of(terms).name, list[list[str | Written]]()
    header = MEASURES if family == "peaks" else own_constants(terms)
    for label in law.groups[:_FEW_GROUPS] if law._varying_names else [None]:
        if family == "peaks":
            peaks = law.peaks if label is None else law.peaks.loc[label]
            cells = [list(map(_with_error, own[: len(header)], own[len(header) :])) for own in peaks.to_numpy()]
        else:
            every = [_with_error(*law._of(label)._intervals[name][:2]) for name in _of_terms(law)]
            cells = np.reshape(every, (-1, len(header))).tolist()
        rows += [[f"{number}" if label is None else f"{number}, {label}", *own] for number, own in enumerate(cells, 1)]
    which = f" of the first {_FEW_GROUPS} groups" if law._varying_names and law.groups[_FEW_GROUPS:] else ""
    return [Section(f"The {family}{which}, with standard errors", ["", *header], rows)]


def _constants(law: Law) -> Section:
    """With those of each group, if the groups are few."""
    found: dict[tuple[str, Label | None], Interval] = {(name, None): own for name, own in law._profiled.items()}
    found.update(law._by_group.items() if len(law.groups) <= _FEW_GROUPS else ())
    found = {key: own for key, own in found.items() if key[0] not in _of_terms(law)}
    held = set(law._constant_names) - set(law.constant_names)
    names = [name if label is None else f"{name}, {label}" for name, label in found]
    section = interval_section("Constants, given the form", zip(names, found.values(), strict=True), _lead(law))
    section = _with_column(section, "unit", [law.units.get(name, "") for name, _ in found])
    notes = ["held" if name in held else "borrows" if label in law.borrowed else "" for name, label in found]
    return _with_column(section, "note", notes)


def usual_quantities(law: Law, most_groups: int = _FEW_GROUPS) -> list[tuple[str, Label | None, Interval]]:
    """Those of a named model. One that all groups share is given once."""
    found: list[tuple[str, Label | None, Interval]] = []
    for name, text in law._derived.items():
        names = list(law._posterior.model.names)
        varies = law._posterior.varies[derived.Quantity(text, names).ties].any()
        labels = (law.groups if len(law.groups) <= most_groups else []) if varies else [None]
        found += [(name, label, law._derive([text], names, label)[0]) for label in labels]
    return found


def _by_group(law: Law) -> list[Section]:
    if not law._varying_names or len(law.groups) <= _FEW_GROUPS or _of_terms(law):
        return []
    values, errors, spread, borrowed = law.group_constants, law.group_errors, law.group_spread, law.borrowed
    rows: list[list[str | Written]] = [
        [str(label), *map(_with_error, own, its_errors), "borrows" * (label in borrowed)]
        for label, own, its_errors in zip(
            values.index[:MOST_GROUPS], values.to_numpy(), errors.to_numpy(), strict=False
        )
    ]
    if len(values) > MOST_GROUPS:
        rows.append([f"{len(values) - MOST_GROUPS} more", *[""] * (len(spread) + 1)])
    rows.append(["mean", *map(_with_error, spread["mean"], spread["error"]), ""])
    rows.append(["spread", *(f"{size:.2g}" for size in spread["spread"]), ""])
    return [
        Section(
            "Constants that vary by group",
            [
                law._columns.group_name,
                *(f"{name} ({law.units[name]})" if law.units.get(name) else name for name in values),
                "",
            ],
            rows,
            None if law._profiled else _lead(law),
        )
    ]


def answer_sections(result: Findings) -> list[Section]:
    law = result.law
    usual = [(name if label is None else f"{name}, {label}", own) for name, label, own in usual_quantities(law)]
    found = [
        *_system(law),
        *_like_terms(law),
        _constants(law),
        *_by_group(law),
        interval_section("Derived, given the form", usual),
    ]
    return [section for section in [*found, *_starts(law)] if section.rows]


def rival_sections(result: Findings) -> list[Section]:
    law, first = result.law, "likeliest" if result.stopped == "picked" else "chosen"
    found = [
        _laws(
            f"Rivals that the data do not rule out (the {first} formula has support 1)", result.rivals, law, "support"
        ),
        _laws(f"The usual models of {result.experiment}", result.usual_models, law, "support"),
        _guesses(result),
        _laws(
            "Front of size against misfit (* is chosen)", result.front if len(result.front) > 1 else [], law, "misfit"
        ),
    ]
    return [section for section in found if section.rows]


def _chi_squared(result: Findings, value: float) -> str:
    constants = result.law._posterior.model.free.sum() + result.law.group_constants[1:].size
    freedom = max(result.rows - len(result.outliers) - constants, 1)
    source = (
        "them" if result.law._posterior.freedom == KNOWN else "the scatter; absolute_sigma takes them as they stand"
    )
    return (
        f"By the stated uncertainties, chi-squared is {value:.4g} on {freedom} degrees of freedom "
        f"(p = {special.chdtrc(freedom, value):.2g}). The errors come from {source}."
    )


def remarks(result: Findings) -> list[str]:
    status, variables, flow = STOPPED[result.stopped], result.law._columns.variables, result.law._posterior.flow
    status = status.replace("formula", "system").replace("rounding", "the integrator's precision") if flow else status
    lines = [f"{result.rows} rows, R² = {result.law.r2:.6g}. {status}"]
    if result.stopped != "exact":
        lines.append(result.law._posterior.noise.describe(result.target, result._sample))
    if result.experiment and not result.experiment_was_stated:
        lines.append(f"Assumed from the columns and the design: experiment={result.experiment}.")
    if len(labels := result.law._columns.labels) > 1:
        varying = ", ".join(result.law._varying_names) or "no constant"
        lines.append(f"{len(labels)} {'runs' if flow else 'groups'}, which differ in {varying}.")
        for name, chance in (result.strongest_difference or {}).items():
            lines[-1] += f" The strongest sign of a difference is in {name} (p = {chance:.2g})."
    if result.lack_of_fit is not None:
        verdict = "stray from the curve by more than" if result.lack_of_fit < 0.05 else "lie as near the curve as"
        lines.append(
            f"The means of replicates {verdict} their scatter suggests (lack of fit, p = {result.lack_of_fit:.2g})."
        )
    for way, words in WAYS.items() if variables else ():
        if variables and (
            names := [name for name, own in zip(variables.inputs, variables.between, strict=True) if own == way]
        ):
            lines.append(f"Inputs {words}: {', '.join(names)}.")
    if flow and flow.layout.hidden:
        lines.append(f"Not measured: {', '.join(flow.layout.hidden)}.")
    if flow and flow.doses[:, 3].any():
        lines.append("Readings at the time of a dose fit better as taken after it.")
    if flow and len(flow.runs) > len(labels):
        lines.append(
            f"It was fitted in {len(flow.runs)} pieces, each from its own start, "
            "so one long simulation may part from the data."
        )
    if result.law.borrowed:
        lines.append(
            f"Their own rows say too little, so they borrow from the others: {shortened(result.law.borrowed)}."
        )
    for name, product in result.law.consistent_with.items():
        value, error = result.law._shared[name][:2]
        lines.append(f"{name} = {_with_error(value, error)} {result.law.units[name]}, consistent with {product}.")
    if result.law.chi_squared is not None:
        lines.append(_chi_squared(result, result.law.chi_squared))
    lines += [f"{result.columns[j]} is {clock}." for j, clock in result.law._columns.clocks.items()]
    lines += [f"{variables.time} is {variables.clock}."] if variables and variables.clock else []
    if result.outliers:
        where, places = ("lines", result.outlier_lines) if result.outlier_lines else ("rows, from 0:", result.outliers)
        lines.append(f"Outliers, left out of the final fit: {len(places)} ({where} {shortened(places)}).")
    for advice, place in (("measure next", result.next_measurement), ("start a new run", result.next_start)):
        if where := ", ".join(f"{name} = {value:.10g}" for name, value in (place or {}).items()):
            lines.append(f"To tell the rivals apart, {advice} at {where}.")
    return lines


def aligned(section: Section) -> list[str]:
    rows = [section.header, *([cell if isinstance(cell, str) else cell.text() for cell in row] for row in section.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    sides = ["<" if name in _TEXT_COLUMNS else ">" for name in section.header]
    formats = [f"{side}{width}" for side, width in zip(sides, widths, strict=True)]
    lines = ["  " + "  ".join(map(format, row, formats)).rstrip() for row in rows if any(row)]
    return [f"{section.title}{': ' + section.lead.text() if section.lead else ''}", *lines, ""]


def printable(lines: Iterable[str]) -> str:
    """Names cannot steer a terminal."""
    return "".join(sign if sign == "\n" or sign >= " " else "?" for sign in "\n".join(lines))


def equations(result: Findings, constants: str = "rounded") -> list[str]:
    law, target = result.law, f"{quoted(result.target)} = "
    return [(left or target) + own.text() for left, own in zip(law._left_sides, law._equations(constants), strict=True)]


def as_text(result: Findings) -> str:
    """The answer first, then the doubts, then the rivals."""
    named = zip(equations(result), result.law._titles, strict=True)
    lines = [*(f"{text}   ({name})" if name else text for text, name in named)]
    lines += [*(f"where {text}" for text in result.law.functions), ""]
    lines += [line for section in answer_sections(result) for line in aligned(section)]
    lines += [*(f"Warning: {warning}" for warning in result.warnings), *remarks(result), ""]
    lines += [line for section in rival_sections(result) for line in aligned(section)]
    return printable(lines).rstrip("\n")
