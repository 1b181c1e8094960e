"""A result in words and small tables: the content that the terminal, the notebook and the report share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from t4sr.expression.parse import quoted
from t4sr.expression.writing import Written
from t4sr.fitting.estimate import KNOWN
from t4sr.fitting.likelihood import Binomial, Poisson, Relative
from t4sr.lazy import special
from t4sr.results.derived import Interval
from t4sr.results.findings import STOPPED, Findings
from t4sr.results.law import Law
from t4sr.results.rounding import significant
from t4sr.wording import shortened

_TEXT_COLUMNS = ("formula", "name", "constants", "95% interval", "unit")
MOST_GROUPS = 30  # that are listed


class Section(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str | Written]]
    lead: Written | None = None


def _laws(title: str, laws: list[Law], chosen: Law, measure: str) -> Section:
    """`measure` is the attribute that orders them."""
    rows: list[list[str | Written]] = []
    for law in laws:
        value = "" if getattr(law, measure) is None else f"{getattr(law, measure):.{2 if measure == 'support' else 3}g}"
        rows.append(
            [
                "*" if law is chosen else "",
                str(law.size),
                value,
                f"{law.rmse:.3g}",
                law._written("rounded"),
                law.name or "",
            ]
        )
    return Section(
        title, ["", "size", measure, "RMSE", "formula", "name" if any(law.name for law in laws) else ""], rows
    )


def _with_error(value: float, error: float) -> str:
    return f"{significant(value, error)} ± {error:.2g}"


def _guesses(result: Findings) -> Section:
    rows: list[list[str | Written]] = []
    for law in result.guesses:
        values = [f"{name} = {_with_error(own.value, own.error)}" for name, own in law._shared.items()]
        varying = [f"{name} by group" for name in law._varying_names]
        rows.append([f"{law.rmse:.3g}", f"{law.support:.2g}", law._written("named"), ", ".join(values + varying)])
    return Section("Your guesses, fitted", ["RMSE", "support", "formula", "constants"], rows)


def interval_section(title: str, table: Iterable[tuple[str, Interval]], lead: Written | None = None) -> Section:
    rows: list[list[str | Written]] = []
    for name, (value, error, low, high) in table:
        interval = f"{significant(low, error)} to {significant(high, error)}" if 0 < error < np.inf else ""
        size = "not determined" if error == np.inf else f"{error:.2g}"
        rows.append([name, significant(value, abs(value) / 100 if error == np.inf else error), size, interval])
    return Section(title, ["", "value", "error", "95% interval"], rows, lead)


def _constants(law: Law) -> Section:
    section = interval_section(f"{law.name or 'Constants'}, given the form", law._shared.items(), law._written("named"))
    if not any(law.units.values()):
        return section
    return section._replace(
        header=[*section.header, "unit"], rows=[[*row, law.units[str(row[0])]] for row in section.rows]
    )


def _by_group(law: Law) -> list[Section]:
    if not law._varying_names:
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
    title = f"{law.name}, by group" if law.name else "Constants that vary by group"
    return [
        Section(
            title,
            [
                law._columns.group_name,
                *(f"{name} ({law.units[name]})" if law.units.get(name) else name for name in values),
                "",
            ],
            rows,
            law._written("named"),
        )
    ]


def sections(result: Findings) -> list[Section]:
    law = result.law
    found = [
        _laws(
            "Front of size against misfit (* is chosen)", result.front if len(result.front) > 1 else [], law, "misfit"
        ),
        _guesses(result),
        _laws("Rivals that the data do not rule out (the chosen formula has support 1)", result.rivals, law, "support"),
        _constants(law),
        *_by_group(law),
    ]
    return [section for section in found if section.rows]


def _scatter(result: Findings) -> str:
    likelihood, scatter = result.law._estimate.likelihood, result.law._estimate.scatter
    if isinstance(likelihood, Binomial):
        return f"{result.target} is 0 or 1, and the formula is the probability of a 1."
    if isinstance(likelihood, Poisson):
        excess = f", with {scatter**2:.2g} times their variance" if scatter > 1.1 else ""
        return f"{result.target} is taken for Poisson counts{excess}, and the formula is their mean."
    size = f"{scatter:.2g}"
    if isinstance(likelihood, Relative):
        size = f"{100 * scatter:.2g}% of {result.target}"
        if likelihood.knee >= abs(result._sample.y).min():
            size += f", and at least {scatter * likelihood.knee:.2g}"
    return f"The scatter is about {size}{' on a row of median weight' if np.ptp(result._sample.weight) else ''}."


def _chi_squared(result: Findings, value: float) -> str:
    constants = result.law._estimate.model.free.sum() + result.law.group_constants[1:].size
    freedom = max(result.rows - len(result.outliers) - constants, 1)
    source = "them" if result.law._estimate.freedom == KNOWN else "the scatter; absolute_sigma takes them as they stand"
    return (
        f"By the stated uncertainties, chi-squared is {value:.4g} on {freedom} degrees of freedom "
        f"(p = {special.chdtrc(freedom, value):.2g}). The errors come from {source}."
    )


def remarks(result: Findings) -> list[str]:
    lines = [f"{result.rows} rows, R² = {result.law.r2:.6g}. {STOPPED[result.stopped]}"]
    if result.stopped != "exact":
        lines.append(_scatter(result))
    if labels := result.law._columns.labels:
        varying = ", ".join(result.law._varying_names) or "no constant"
        lines.append(f"{len(labels)} groups, which differ in {varying}.")
    if result.law.borrowed:
        lines.append(f"Too few rows to stand alone, so they borrow from the others: {shortened(result.law.borrowed)}.")
    for name, product in result.law.consistent_with.items():
        value, error = result.law._shared[name][:2]
        lines.append(f"{name} = {_with_error(value, error)} {result.law.units[name]}, consistent with {product}.")
    if result.law.chi_squared is not None:
        lines.append(_chi_squared(result, result.law.chi_squared))
    lines += [f"{result.columns[j]} is {clock}." for j, clock in result.law._columns.clocks.items()]
    if result.outliers:
        where, places = ("lines", result.outlier_lines) if result.outlier_lines else ("rows, from 0:", result.outliers)
        lines.append(f"Outliers, left out of the final fit: {len(places)} ({where} {shortened(places)}).")
    if result.next_measurement:
        where = ", ".join(f"{name} = {value:.10g}" for name, value in result.next_measurement.items())
        lines.append(f"To tell the rivals apart, measure next at {where}.")
    return lines


def aligned(section: Section) -> list[str]:
    rows = [section.header, *([cell if isinstance(cell, str) else cell.text() for cell in row] for row in section.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    sides = ["<" if name in _TEXT_COLUMNS else ">" for name in section.header]
    formats = [f"{side}{width}" for side, width in zip(sides, widths, strict=True)]
    lines = ["  " + "  ".join(map(format, row, formats)).rstrip() for row in rows]
    return [f"{section.title}{': ' + section.lead.text() if section.lead else ''}", *lines, ""]


def as_lines(tables: list[Section], remarks: list[str], warnings: list[str], laws: list[str]) -> str:
    lines = [*(line for section in tables for line in aligned(section)), *remarks]
    text = "\n".join([*lines, *(f"Warning: {warning}" for warning in warnings), *laws])
    return "".join(sign if sign == "\n" or sign >= " " else "?" for sign in text)  # names cannot steer a terminal


def as_text(result: Findings) -> str:
    law = f"{quoted(result.target)} = {result.law!r}" + (f"   ({result.law.name})" if result.law.name else "")
    return as_lines(sections(result), remarks(result), result.warnings, [law])
