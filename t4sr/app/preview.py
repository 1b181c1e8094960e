"""The plot of rows that have no result yet: with those left out, or with the best curve so far."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from t4sr.api.analysis import Analysis
from t4sr.app.reading import Rows
from t4sr.results.drawing import INK, draw, house_style, label, legend, look_of
from t4sr.results.panels import Panel, measured_panel
from t4sr.results.scales import MOST_CURVES, most_varied
from t4sr.runtime.run import Sketch

_REACH = 14  # pixels, within which a click meets a point
_MOST_STATES = 4


def views(analysis: Analysis, rows: Rows) -> list[str]:
    """The states of a time series, or else the inputs."""
    return list(rows.table.states if analysis.time else rows.whole.names)


def usual_view(analysis: Analysis, rows: Rows) -> str:
    offered = views(analysis, rows)
    return offered[0 if analysis.time else most_varied(rows.whole.inputs, range(len(offered)))]


def _panel(analysis: Analysis, rows: Rows, data: Any, view: str) -> Panel:
    place = views(analysis, rows).index(view)
    if analysis.time:
        return measured_panel(data, (str(rows.table.t.name), view), 0, place)
    return measured_panel(data, (view, data.target), place)


def _points(analysis: Analysis, rows: Rows, view: str) -> tuple[np.ndarray, np.ndarray]:
    """Of all rows, where they are drawn."""
    data, place = rows.whole, views(analysis, rows).index(view)
    x, y = (data.inputs[:, 0], data.y[:, place]) if analysis.time else (data.inputs[:, place], data.y)
    return _panel(analysis, rows, data, view).x_scale.placed(x), y


def data_plot(analysis: Analysis, rows: Rows, view: str) -> Figure:
    panel, is_out = _panel(analysis, rows, rows.whole, view), np.isin(rows.numbers, analysis.leave_out or [])
    with house_style():
        axes = (figure := Figure(layout="tight")).subplots()
        entries = draw(axes, panel, as_means=False)
        if is_out.any():
            x, y = (own[is_out] for own in _points(analysis, rows, view))
            axes.plot(x, y, "o", color="white", alpha=0.75, ms=7, zorder=4)
            entries += axes.plot(x, y, "x", color=INK, ms=7, zorder=5, label="left out")
        legend(axes, entries if len(entries) <= MOST_CURVES else [], panel, loc="upper left", bbox_to_anchor=(1, 1))
        label(axes, panel.x_name, panel.y_name, panel.x_scale, panel.y_scale)
    return figure


def clicked_row(analysis: Analysis, rows: Rows, view: str, click: Mapping[str, Any]) -> int | None:
    """The number of the row under one of Shiny's clicks."""
    gaps, domain, pixels = [], click["domain"], click["range"]
    for axis, values, (low, high) in zip(
        "xy", _points(analysis, rows, view), [("left", "right"), ("bottom", "top")], strict=True
    ):
        with np.errstate(all="ignore"):
            gap = np.log10(values / click[axis]) if click["log"][axis] else values - click[axis]
        gaps.append(gap * (pixels[high] - pixels[low]) / (domain[high] - domain[low]) / click["img_css_ratio"][axis])
    distances = np.nan_to_num(np.hypot(*gaps), nan=np.inf)
    return int(rows.numbers[distances.argmin()]) if distances.min() <= _REACH else None


def suits(analysis: Analysis, rows: Rows, sketches: Sequence[Sketch]) -> bool:
    """Not if the columns have got other roles since the search began."""
    if bool(analysis.time) != hasattr(rows.table, "t"):
        return False
    inputs, outputs = (
        ([rows.table.t.name], views(analysis, rows)) if analysis.time else (rows.data.names, [rows.data.target])
    )
    return all(x in inputs and y == outputs for x, *y in (sketch.columns for sketch in sketches))


def search_plot(analysis: Analysis, rows: Rows, sketches: Sequence[Sketch]) -> Figure:
    shown = views(analysis, rows)
    shown = (
        shown[:_MOST_STATES]
        if analysis.time
        else [next(iter(sketches[0].columns)) if sketches else usual_view(analysis, rows)]
    )
    with house_style():
        figure = Figure(layout="tight")
        for axes, view in zip(figure.subplots(len(shown), sharex=True, squeeze=False)[:, 0], shown, strict=True):
            draw(axes, panel := _panel(analysis, rows, rows.data, view), as_means=False)
            for sketch in sketches:
                (x, *_), y = sketch.columns.values(), sketch.columns[view if analysis.time else rows.data.target]
                colour = look_of(sketch.group or 0).colour if len(panel.traces) > 1 else INK
                style: Any = {"lw": 1.5} if sketch.is_line else {"ls": "", "marker": "o", "mfc": "none", "mew": 0.6}
                axes.plot(panel.x_scale.placed(x), y, color=colour, zorder=4, **style)
            label(axes, panel.x_name if view == shown[-1] else "", panel.y_name, panel.x_scale, panel.y_scale)
    return figure
