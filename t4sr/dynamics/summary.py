"""A fitted system in words and small tables, for the terminal, the notebook and the report."""

from html import escape

import numpy as np

from t4sr.dynamics.findings import SystemFindings
from t4sr.dynamics.law import SystemLaw
from t4sr.expression.writing import Written
from t4sr.results.derived import rows_of
from t4sr.results.findings import STOPPED
from t4sr.results.report import as_html
from t4sr.results.summary import Section, as_lines, interval_section

_MOST_RUNS = 6  # whose starts are listed


def _systems(title: str, laws: list[SystemLaw]) -> Section:
    rows: list[list[str | Written]] = []
    for law in laws:
        for k, (left, rate) in enumerate(zip(law._left_sides, law._written("rounded"), strict=True)):
            rows.append(
                [*(["", ""] if k else [f"{law.support:.2g}", f"{law.r2:.5g}"]), f"{left} =", rate, law.names[k] or ""]
            )
    return Section(title, ["support", "R²", "", "formula", "name" if any(row[-1] for row in rows) else ""], rows)


def sections(found: SystemFindings) -> list[Section]:
    law, labels = found.law, found._series.labels
    rates = zip(law._left_sides, law._written("named"), law.names, strict=True)
    header = ["", "formula", "name" if any(law.names) else ""]
    every = [
        _systems("Your guesses, fitted", found.guesses),
        _systems("Rivals that the data do not rule out (the chosen system has support 1)", found.rivals),
        *(
            interval_section(f"The fitted start{f' of the run {label}' * (len(labels) > 1)}", rows_of(law._starts(run)))
            for run, label in enumerate(labels[:_MOST_RUNS])
        ),
        Section("The system", header, [[f"{left} =", rate, name or ""] for left, rate, name in rates]),
        interval_section("Constants, given the form", rows_of(law.constants[law._estimate.model.free])),
    ]
    return [section for section in every if section.rows]


def remarks(found: SystemFindings) -> list[str]:
    law, variables, runs = found.law, found._series.variables, len(found._series.labels)
    status = STOPPED[found.stopped].replace("formula", "system").replace("to rounding", "to the integrator's precision")
    lines = [f"{found.rows} rows{f' in {runs} runs' * (runs > 1)}, R² = {law.r2:.6g}. {status}"]
    if found.stopped != "exact":
        scales = zip(variables.states, law._noise.scales.tolist(), strict=True)
        sizes = [
            f"{100 * own:.2g}% of {name}" if law._noise.is_relative else f"{own:.2g} in {name}" for name, own in scales
        ]
        lines.append(f"The scatter is about {', '.join(sizes)}.")
    if (pieces := len(law._pieces.runs)) > len(np.unique(law._pieces.runs)):
        lines.append(
            f"It was fitted in {pieces} pieces, each from its own start, so one long simulation may part from the data."
        )
    if variables.clock:
        lines.append(f"{variables.time} is {variables.clock}.")
    if found.next_start:
        where = ", ".join(f"{name} = {value:.10g}" for name, value in found.next_start.items())
        lines.append(f"To tell the rivals apart, start a new run at {where}.")
    return lines


def as_text(found: SystemFindings) -> str:
    law = found.law
    rates = zip(law._left_sides, law._written("rounded"), law.names, strict=True)
    last = [f"{left} = {rate.text()}" + (f"   ({name})" if name else "") for left, rate, name in rates]
    return as_lines(sections(found), remarks(found), found.warnings, last)


def fragment(found: SystemFindings, picture: str = "") -> str:
    variables, heads = found._series.variables, []
    for state, rate, name in zip(variables.states, found.law._written("rounded"), found.law.names, strict=True):
        left = f"<math><msup><mi>{escape(state)}</mi><mo>{'′″'[variables.order - 1]}</mo></msup><mo>=</mo></math>"
        heads.append((f"{left} {rate.mathml()}", name))
    return as_html(heads, found.warnings, remarks(found) + found.notes, picture, sections(found))
