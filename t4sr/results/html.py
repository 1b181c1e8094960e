"""The parts of a result as HTML, with formulas in MathML, which browsers typeset themselves."""

from html import escape

from t4sr.expression.writing import Written
from t4sr.results.findings import Findings
from t4sr.results.law import Law
from t4sr.results.summary import Section, answer_sections, remarks, rival_sections


def _cell(content: str | Written) -> str:
    return escape(content) if isinstance(content, str) else content.mathml()


def table(section: Section) -> str:
    head = "".join(f"<th>{escape(name)}</th>" for name in section.header)
    rows = [head] if any(section.header) else []
    rows += ["".join(f"<td>{_cell(cell)}</td>" for cell in row) for row in section.rows]
    lead = f"<p>{section.lead.mathml()}</p>" if section.lead else ""
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<h3>{escape(section.title)}</h3><div class="numbers">{lead}<table>{body}</table></div>'


def equations(law: Law, target: str) -> list[str]:
    lefts = [left.removesuffix(" = ").replace("''", "″").replace("'", "′") or target for left in law._left_sides]
    pairs = zip(lefts, law._equations("rounded"), strict=True)
    return [f"<math><mi>{escape(left)}</mi><mo>=</mo></math> {written.mathml()}" for left, written in pairs]


def headline(result: Findings) -> str:
    named = zip(equations(result.law, result.target), result.law._titles, strict=True)
    laws = (f'<div class="law">{own}<div class="name">{escape(name or "")}</div></div>' for own, name in named)
    return "".join([*laws, *(f'<p class="name">where {escape(text)}</p>' for text in result.law.functions)])


def constants(result: Findings) -> str:
    return "".join(map(table, answer_sections(result)))


def warnings(result: Findings) -> str:
    return "".join(f'<p class="warning"><b>Warning.</b> {escape(warning)}</p>' for warning in result.warnings)


def fragment(result: Findings, picture: str = "") -> str:
    """The answer first, then the doubts, then the rivals."""
    said = f"<p>{'<br>'.join(map(escape, remarks(result) + result.notes))}</p>"
    parts = [headline(result), constants(result), warnings(result), said, picture]
    return "\n".join([*parts, *map(table, rival_sections(result))])
