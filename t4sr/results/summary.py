"""A result in words and small tables: the content that the terminal, the notebook and the report share."""

from typing import NamedTuple

from t4sr.expression.parse import quoted
from t4sr.expression.writing import Written
from t4sr.fitting.likelihood import Relative
from t4sr.results.findings import STOPPED, Findings
from t4sr.results.law import Law
from t4sr.results.rounding import significant
from t4sr.wording import shortened


class Section(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str | Written]]
    lead: Written | None = None


def _laws(title: str, laws: list[Law], chosen: Law, support: bool) -> Section:
    rows: list[list[str | Written]] = []
    for law in laws:
        odds = ["" if law.support is None else f"{law.support:.2g}"] * support
        rows.append(["*" * (law is chosen), str(law.size), f"{law.rmse:.3g}", *odds, law._written("rounded")])
    return Section(title, ["", "size", "RMSE", *["support"] * support, "formula"], rows)


def _guesses(result: Findings) -> Section:
    rows: list[list[str | Written]] = []
    for law in result.guesses:
        table = law.constants
        values = [
            f"{name} = {significant(v, e)} ± {e:.2g}"
            for name, v, e in zip(table.index, table.value, table.error, strict=True)
        ]
        rows.append([f"{law.rmse:.3g}", f"{law.support:.2g}", law._written("named"), ", ".join(values)])
    return Section("Your guesses, fitted", ["RMSE", "support", "formula", "constants"], rows)


def sections(result: Findings) -> list[Section]:
    law, constants = result.law, []
    for name, (value, error, low, high) in zip(law.constants.index, law.constants.to_numpy().tolist(), strict=True):
        interval = f"{significant(low, error)} to {significant(high, error)}"
        constants.append([name, significant(value, error), f"{error:.2g}", interval])
    header = ["", "value", "error", "95% interval"]
    found = [
        _laws("Front of size against error (* is chosen)", result.front * (len(result.front) > 1), law, False),
        _guesses(result),
        _laws("Rivals that the data do not rule out (the chosen formula has support 1)", result.rivals, law, True),
        Section("Constants, given the form", header, constants, law._written("named")),
    ]
    return [section for section in found if section.rows]


def _scatter(result: Findings) -> str:
    likelihood, scatter = result.law._estimate.likelihood, result.law._estimate.scatter
    size = f"{scatter:.2g}"
    if isinstance(likelihood, Relative):
        size = f"{100 * scatter:.2g}% of {result.target}"
        if likelihood.knee >= abs(result._sample.y).min():
            size += f", and at least {scatter * likelihood.knee:.2g}"
    return f"The scatter is about {size}{' on a row of median weight' if result._sample.is_weighted else ''}."


def remarks(result: Findings) -> list[str]:
    lines = [f"{result.rows} rows, R² = {result.law.r2:.6g}. {STOPPED[result.stopped]}"]
    if result.stopped != "exact":
        lines.append(_scatter(result))
    if result.outliers:
        where, places = ("lines", result.outlier_lines) if result.outlier_lines else ("rows, from 0:", result.outliers)
        lines.append(f"Outliers, left out of the final fit: {len(places)} ({where} {shortened(places)}).")
    if result.next_measurement:
        where = ", ".join(f"{name} = {value:.5g}" for name, value in result.next_measurement.items())
        lines.append(f"To tell the rivals apart, measure next at {where}.")
    return lines


def _aligned(section: Section) -> list[str]:
    rows = [section.header, *([cell if isinstance(cell, str) else cell.text() for cell in row] for row in section.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  " + "  ".join([*map(str.rjust, row[:-1], widths), row[-1]]) for row in rows]
    return [f"{section.title}{': ' + section.lead.text() if section.lead else ''}", *lines, ""]


def as_text(result: Findings) -> str:
    lines = [line for section in sections(result) for line in _aligned(section)] + remarks(result)
    lines += [f"Warning: {warning}" for warning in result.warnings]
    text = "\n".join([*lines, f"{quoted(result.target)} = {result.law!r}"])
    return "".join(sign if sign == "\n" or sign >= " " else "?" for sign in text)  # names cannot steer a terminal
