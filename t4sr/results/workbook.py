"""A result as an Excel workbook."""

import io
import math
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter

from t4sr.results.findings import Findings
from t4sr.results.follow_up import Request, follow_up
from t4sr.results.law import MOST_PROFILED
from t4sr.results.methods import methods
from t4sr.results.panels import axis_name, main_column, panel_along, path_panels
from t4sr.results.summary import equations, remarks, usual_quantities
from t4sr.runtime.outputs import COMPARED_FILE, DERIVED_FILE, INVERTED_FILE, MARK, PREDICTED_FILE

Rows = Iterable[Iterable[Any]]
_TITLES = {
    COMPARED_FILE: "Comparisons",
    DERIVED_FILE: "Derived",
    INVERTED_FILE: "Unknowns",
    PREDICTED_FILE: "Predictions",
}
_MOST_COMPARED = 30  # pairs times constants, unasked
_WIDEST = 100  # letters
_LIMITS = ["95% low", "95% high"]


def _summary(found: Findings) -> Rows:
    law = found.law
    yield "what", "value"
    yield from (("formula", text) for text in equations(found))
    yield from (("name", name) for name in law.names if name)
    yield from {"rows": found.rows, "R²": law.r2, "RMSE": law.rmse, "AICc": law.aicc}.items()
    yield from (("warning", text) for text in found.warnings)
    yield from (("remark", text) for text in remarks(found) + found.notes)
    yield "methods", methods(found)


def _constants(found: Findings) -> Rows:
    law = found.law
    yield "constant", "group", "value", "standard error", *_LIMITS, "unit"
    yield from ((name, None, *own, law.units.get(name)) for name, own in law._profiled.items())
    yield from ((name, label, *own, law.units.get(name)) for (name, label), own in law._by_group.items())
    yield from ((name, label, *own) for name, label, own in usual_quantities(law, MOST_PROFILED // 4))


def _comparisons(found: Findings) -> Iterator[pd.DataFrame]:
    """In each constant that varies, as far as the data allow."""
    if not (law := found.law)._has_few_constants:
        return
    for name in law._varying_names if math.comb(len(law.groups), 2) * len(law._varying_names) <= _MOST_COMPARED else ():
        with suppress(ValueError):
            yield follow_up(found, Request(compared=[name]))[0][COMPARED_FILE]


def _note(side: int, is_outlier: bool) -> str | None:
    return "outlier, left out" if is_outlier else {-1: "below the limit", 1: "above the limit"}.get(side)


def _of_a_system(found: Findings) -> tuple[Rows, Rows]:
    panels = path_panels(found, found.law)
    curves = [("state", "run", panels[0].x_name, "fitted", *_LIMITS)]
    residuals: list[Any] = [("state", "run", panels[0].x_name, "measured", "fitted", "residual", "note")]
    for panel in panels:
        for label, points, pieces, _ in panel.traces:
            curves += [(panel.y_name, label, *row) for curve in pieces for row in zip(*curve[:4], strict=True)]
            for x, y, _, side, is_outlier, fitted in zip(*points.rows(~np.isnan(points.y)), strict=True):
                residuals.append((panel.y_name, label, x, y, fitted, y - fitted, _note(side, is_outlier)))
    return curves, residuals


def _curve(found: Findings) -> Rows:
    panel = panel_along(found, main_column(found))
    named = [("", panel.shared)] if panel.shared else [(own.label, own.curves[0]) for own in panel.traces]
    fitted = f"fitted {panel.y_name}{', at the medians of the other inputs' if panel.is_partial else ''}"
    yield panel.legend_title or "curve", panel.x_name, fitted, *_LIMITS
    yield from ((label, *row) for label, curve in named for row in zip(*curve[:4], strict=True))


def _residuals(found: Findings) -> Rows:
    data, known = found._sample, found.law._columns
    assert known.sample
    names = [axis_name(found, name) for name in [*found.columns, found.target]]
    yield known.group_name, *names, "fitted", "residual", "note"
    for i, fitted in enumerate(found.law._posterior.predict(data.inputs, data.groups)):
        label, side = (
            None if data.groups is None else known.labels[data.groups[i]],
            0 if data.censored is None else data.censored[i],
        )
        yield (
            label,
            *data.inputs[i],
            data.y[i],
            fitted,
            None if side else data.y[i] - fitted,
            _note(side, known.sample.far[i]),
        )
    if len(data.y) < found.rows:
        yield (
            f"These are {len(data.y)} of the {found.rows} rows; predicting the file gives the fitted values of all.",
        )


def _rivals(found: Findings) -> Rows:
    yield "formula", "name", "support", "size", "RMSE", "AICc"
    for law in dict.fromkeys([found.law, *found.rivals, *found.usual_models, *found.guesses]):
        yield repr(law), law.name, law.support, law.size, law.rmse, law.aicc


def _as_cell(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else "∞" if value > 0 else "−∞"
    return value if value is None or isinstance(value, int | float) else ILLEGAL_CHARACTERS_RE.sub("\ufffd", str(value))


def _add_sheet(book: Workbook, title: str, rows: Rows) -> None:
    sheet = book.create_sheet(title)
    for row in rows:
        sheet.append([_as_cell(value) for value in row])
    for place, cells in enumerate(sheet.iter_cols(), 1):
        texts = [cell for cell in cells if isinstance(cell.value, str)]
        for cell in texts:
            cell.data_type = "s"  # or a name that begins with = would be run
        for cell in (cell for cell in texts if len(cell.value) > _WIDEST):
            cell.alignment = Alignment(wrap_text=True, vertical="top")
        cells[0].font, longest = Font(bold=True), max((len(cell.value) for cell in texts), default=0)
        sheet.column_dimensions[get_column_letter(place)].width = min(max(longest, 11), _WIDEST) + 2
    sheet.freeze_panes = "A2"


def as_workbook(found: Findings, tables: Mapping[str, pd.DataFrame] | None = None) -> bytes:
    """`tables` are those of `follow_up`."""
    book, tables = Workbook(), dict(tables or {})
    book.remove(book.active)
    with np.errstate(all="ignore"):
        if compared := [*_comparisons(found), *([tables[COMPARED_FILE]] if COMPARED_FILE in tables else [])]:
            tables[COMPARED_FILE] = pd.concat(compared).drop_duplicates(["constant", "first", "second"])
        sheets = {"Summary": _summary(found), "Constants": _constants(found)}
        if found.law._posterior.model.terms and len(peaks := found.law.peaks.reset_index(allow_duplicates=True)):
            sheets["Peaks"] = [peaks.columns, *peaks.itertuples(index=False)]
        sheets |= {_TITLES[name]: [own.columns, *own.itertuples(index=False)] for name, own in tables.items()}
        sheets["Curve"], sheets["Residuals"] = (
            _of_a_system(found) if found.states else (_curve(found), _residuals(found))
        )
        for title, rows in (sheets | ({"Rivals": _rivals(found)} if found.rivals else {})).items():
            _add_sheet(book, title, rows)
    book.save(stream := io.BytesIO())
    with zipfile.ZipFile(stream, "a") as archive:
        archive.comment = MARK.encode()
    return stream.getvalue()
