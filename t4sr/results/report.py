"""A result as HTML, with formulas in MathML, which browsers typeset themselves."""

import base64
from functools import partial
from html import escape
from typing import Any

from t4sr.expression.writing import Written
from t4sr.results.findings import Findings
from t4sr.results.law import Law
from t4sr.results.summary import Section, remarks, sections
from t4sr.runtime.outputs import GROUPS_FILE, as_csv

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #22303c; max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
h3 { margin: 2rem 0 .5rem } img { width: 100% } math { font-size: 1.1em }
table { border-collapse: collapse } th, td { text-align: left; padding: .4rem .9rem; border-bottom: 1px solid #dde3e8 }
td { white-space: nowrap } td span { white-space: normal; line-height: 2.2 } .name { color: #5b6770; font-size: 1rem }
 div { overflow: auto hidden } pre { background: #f3f5f7; padding: .8rem; overflow-x: auto }
.law { font-size: 1.5rem; padding: 1rem 0 }
.warning { background: #fdf0e6; border-left: 4px solid #c8401f; padding: .6rem }
"""


def _cell(content: str | Written) -> str:
    return escape(content) if isinstance(content, str) else content.mathml()


def _table(section: Section) -> str:
    rows = ["".join(f"<th>{escape(name)}</th>" for name in section.header)]
    rows += ["".join(f"<td>{_cell(cell)}</td>" for cell in row) for row in section.rows]
    lead = f"<p>{section.lead.mathml()}</p>" if section.lead else ""
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f"<h3>{escape(section.title)}</h3><div>{lead}<table>{body}</table></div>"


def fragment(result: Findings, picture: str = "") -> str:
    law, parts = result.law, []
    lefts = [left.removesuffix(" = ").replace("''", "″").replace("'", "′") for left in law._left_sides]
    for text, written, name in zip(lefts, law._equations("rounded"), law._titles, strict=True):
        left = f"<mi>{escape(text or result.target)}</mi>"
        title = f'<div class="name">{escape(name)}</div>' if name else ""
        parts.append(f'<div class="law"><math>{left}<mo>=</mo></math> {written.mathml()}{title}</div>')
    parts += [f'<p class="warning"><b>Warning.</b> {escape(warning)}</p>' for warning in result.warnings]
    parts += [f"<p>{'<br>'.join(map(escape, remarks(result) + result.notes))}</p>", picture]
    return "\n".join(parts + [_table(section) for section in reversed(sections(result))])


def figure_of(result: Findings) -> Any:
    from t4sr.results import plots, system_plots

    return system_plots.figure(result, own) if (own := result.law._columns.variables) else plots.figure(result)


def report_files(result: Findings) -> dict[str, str]:
    """The text of `report.html` and `plots.svg`, and of `groups.csv` if constants vary."""
    from t4sr.results.plots import as_svg

    svg, law = as_svg(partial(figure_of, result)), result.law
    if result.states:
        title, shown = "Equations", "The simulated paths over the data, and a phase portrait"
        forms = {f"LaTeX, {left[:-3]}": rate for left, rate in zip(law._left_sides, law.latex(), strict=False)}
    else:
        title, shown = "A formula", "The fit, its residuals and the front"
        cells = f"Spreadsheet, with {', '.join(result.columns + law._varying_names)} in row 2 from column A on"
        forms = {"LaTeX": law.latex(), "Python": law.python(), cells: law.spreadsheet()}
    picture = f'<img alt="{shown}" src="data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}">'
    written = "".join(f"<h3>{escape(name)}</h3><pre>{escape(text)}</pre>" for name, text in forms.items())
    title = escape(f"{title} for {result.target}")
    page = (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta name="viewport" content="width=device-width"><title>{title}</title><style>{_STYLE}</style></head>\n'
        f"<body><h1>{title}</h1>\n{fragment(result, picture)}\n{written}</body></html>\n"
    )
    return {"report.html": page, "plots.svg": svg} | ({GROUPS_FILE: _groups_csv(law)} if law._varying_names else {})


def _groups_csv(law: Law) -> str:
    values, errors = law.group_constants, law.group_errors.add_suffix(" error")
    table = values.join(errors)[[name for pair in zip(values, errors, strict=True) for name in pair]]
    table.insert(len(table.columns), "borrowed", table.index.isin(law.borrowed), allow_duplicates=True)
    return as_csv(table.reset_index(allow_duplicates=True))
