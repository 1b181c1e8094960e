"""The files that are written of a result: the report, its figures, the workbook and the methods."""

import base64
from contextlib import suppress
from functools import partial
from html import escape
from typing import Any

from t4sr.expression.latex_names import latex_name
from t4sr.results.findings import Findings
from t4sr.results.html import fragment
from t4sr.results.law import Law
from t4sr.runtime.outputs import FIGURE_FORMATS, GROUPS_FILE, METHODS_FILE, WORKBOOK_FILE, as_csv

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #22303c; max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
h3 { margin: 2rem 0 .5rem } img { width: 100% } figure { max-width: 40rem; margin: 1rem 0 }
figcaption { color: #5b6770; font-size: .9rem } math { font-size: 1.1em }
table { border-collapse: collapse } th, td { text-align: left; padding: .4rem .9rem; border-bottom: 1px solid #dde3e8 }
td { white-space: nowrap } td span { white-space: normal; line-height: 2.2 } .name { color: #5b6770; font-size: 1rem }
 div { overflow: auto hidden } pre { background: #f3f5f7; padding: .8rem; overflow-x: auto }
math { font-family: "Latin Modern Math", "STIX Two Math", "Cambria Math", "DejaVu Math TeX Gyre", math }
.law { font-size: 1.5rem; padding: 1rem 0 }
.warning { background: #fdf0e6; border-left: 4px solid #c8401f; padding: .6rem }
"""


def plots_of(result: Findings) -> Any:
    from t4sr.results import drawing, plots, system_plots

    with drawing.house_style():
        return system_plots.figure(result, own) if (own := result.law._columns.variables) else plots.figure(result)


def as_address(svg: bytes) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"


def written_forms(result: Findings) -> dict[str, tuple[str, str]]:
    """By their names: the text, and what to know of it."""
    law = result.law
    if result.states:
        lefts = [latex_name(left.rstrip("' =").strip("`")) + "'" * left.count("'") for left in law._left_sides]
        rates = zip(lefts, law.latex(rounded=True), strict=False)
        return {"LaTeX": (" \\\\\n".join(f"{left} &= {rate}" for left, rate in rates), "for an aligned environment")}
    cells = f"with {', '.join(result.columns + law._varying_names)} in row 2 from column A on"
    latex = f"{latex_name(result.target)} = {law.latex(rounded=True)}"
    forms = {"LaTeX": (latex, ""), "Python": (law.python(), "")}
    with suppress(ValueError):  # spreadsheets lack a function of it
        forms["Spreadsheet"] = law.spreadsheet(), cells
    return forms


def _page(result: Findings, figure: bytes, plots: bytes, log_x: bool | None = None) -> str:
    from t4sr.results.methods import caption, methods

    title = escape(f"{'Equations' if result.states else 'A formula'} for {result.target}")
    shown = (
        "The paths with their rivals, and a phase portrait" if result.states else "The fit, its residuals and the front"
    )
    pictures = (
        f'<figure><img alt="The data and the fit" src="{as_address(figure)}">'
        f"<figcaption>{escape(caption(result, log_x))}</figcaption></figure>"
        f'<img alt="{shown}" src="{as_address(plots)}">'
    )
    written = "".join(
        f"<h3>{escape(', '.join(filter(None, [name, hint])))}</h3><pre>{escape(text)}</pre>"
        for name, (text, hint) in written_forms(result).items()
    )
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta name="viewport" content="width=device-width"><title>{title}</title><style>{_STYLE}</style></head>\n'
        f"<body><h1>{title}</h1>\n{fragment(result, pictures)}\n"
        f"<h3>Methods</h3><p>{escape(methods(result))}</p>\n{written}</body></html>\n"
    )


def page(result: Findings, log_x: bool | None = None) -> str:
    from t4sr.results.drawing import as_file
    from t4sr.results.figure import figure

    drawings = partial(figure, result, log_x), partial(plots_of, result)
    return _page(result, as_file(drawings[0], "svg"), as_file(drawings[1], "svg"), log_x)


def report_files(result: Findings) -> dict[str, str | bytes]:
    """By their names."""
    from t4sr.results.drawing import as_file
    from t4sr.results.figure import figure
    from t4sr.results.methods import caption, methods
    from t4sr.results.workbook import as_workbook

    drawn, plots = figure(result), as_file(partial(plots_of, result), "svg")
    figures = {f"figure.{suffix}": as_file(lambda: drawn, suffix) for suffix in FIGURE_FORMATS}
    files: dict[str, str | bytes] = {
        "report.html": _page(result, figures["figure.svg"], plots),
        "plots.svg": plots,
        **figures,
    }
    files |= {WORKBOOK_FILE: as_workbook(result), METHODS_FILE: f"{methods(result)}\n\nThe figure: {caption(result)}\n"}
    return files | ({GROUPS_FILE: _groups_csv(result.law)} if result.law._varying_names else {})


def _groups_csv(law: Law) -> str:
    values, errors = law.group_constants, law.group_errors.add_suffix(" error")
    table = values.join(errors)[[name for pair in zip(values, errors, strict=True) for name in pair]]
    table.insert(len(table.columns), "borrowed", table.index.isin(law.borrowed), allow_duplicates=True)
    return as_csv(table.reset_index(allow_duplicates=True))
