"""The fit with its rivals, the residuals and the front, as one figure to judge a formula by."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from t4sr.results.drawing import COLOURS, INK, RIVAL, draw, draw_curve, label, legend, look_of
from t4sr.results.findings import Findings
from t4sr.results.panels import Panel, along, axis_name, panel_along, parity_panel, shown_rows
from t4sr.results.scales import MOST_CURVES, Scale

_PAST = 0.25  # of the measured range: how far the curves go on, so that the rivals part
_MOST_INPUTS = 6
_FAINT: dict[str, Any] = {"color": RIVAL, "lw": 0.8, "zorder": 1}


def _draw_rivals(axes: Axes, found: Findings, panel: Panel, column: int) -> list[Line2D]:
    """With the band of new rows, which covers them. Returns the entries for the legend."""
    (chosen,) = panel.traces[0].curves
    inputs = along(shown_rows(found)[0], column, chosen.x)
    for sign in (-2, 2):
        edge = chosen._replace(y=chosen.y + sign * found._band(inputs))
        draw_curve(axes, edge, panel.x_scale, False, color=COLOURS[0], lw=0.7, ls=":")
    for rival in found.rivals:
        draw_curve(axes, chosen._replace(y=rival._posterior.predict(inputs)), panel.x_scale, False, **_FAINT)
    entries = [Line2D([], [], color=COLOURS[0], lw=0.7, ls=":", label="95% of new rows")]
    return [*entries, Line2D([], [], label="rivals", **_FAINT)] if found.rivals else entries


def _draw_fit(axes: Axes, found: Findings, column: int, has_legend: bool) -> Panel:
    """Along one input. The points are as measured, so with other inputs the law's value at each is shown as well."""
    panel = panel_along(found, column, past=_PAST)
    entries = draw(axes, panel, as_means=False)
    if len(panel.traces) == 1:
        entries += _draw_rivals(axes, found, panel, column)
    if panel.is_partial:
        x, fitted = np.hstack([(trace.points.x, trace.points.fitted) for trace in panel.traces])
        entries += axes.plot(
            panel.x_scale.placed(x), fitted, "o", color=COLOURS[0], mfc="none", mew=0.5, label="fitted"
        )
    if has_legend and len(entries) <= MOST_CURVES:
        legend(axes, entries, panel, ncols=1 + len(entries) // 7)
    title, groups = "Fit; curves at the others' medians" if panel.is_partial else "Fit", len(found.law._columns.labels)
    title += f", {len(panel.traces)} of {groups} groups" if len(panel.traces) < groups else ""
    label(axes, panel.x_name, panel.y_name, panel.x_scale, panel.y_scale, title)
    return panel


def _draw_residuals(axes: Axes, found: Findings, x: np.ndarray, name: str, scale: Scale) -> None:
    (data, far), posterior = shown_rows(found), found.law._posterior
    places = np.unique(data.groups, return_inverse=True)[1] if data.groups is not None and data.has_groups else None
    colours = np.array([INK] * len(x) if places is None else [look_of(place).colour for place in places])
    axes.set_xscale("log" if scale.is_log else "linear")
    axes.axhline(0, color=COLOURS[0], lw=1)
    for rows, marker in ((~far, "o"), (far, "x")):
        axes.scatter(scale.placed(x)[rows], posterior.residuals(data)[rows], 12, colours[rows].tolist(), marker=marker)
    label(axes, name, posterior.noise.residual_label, scale, title="Residuals")


def _draw_front(axes: Axes, found: Findings) -> None:
    least, has_misfits = 1e-17 * found.law._columns.level + 1e-300, found.law.misfit is not None
    heights = [(law.rmse if law.misfit is None else law.misfit) + least for law in found.front]
    axes.semilogy([law.size for law in found.front], heights, "o-", color=RIVAL)
    axes.plot(found.law.size, heights[found.front.index(found.law)], "o", color=COLOURS[0], markersize=10)
    axes.locator_params(axis="x", integer=True)
    label(axes, "size", "misfit" if has_misfits else "RMSE", y_scale=Scale(True), title="Front")


def figure(found: Findings) -> Figure:
    used, (data, _) = (found.law._posterior.formula.columns or [0])[:_MOST_INPUTS], shown_rows(found)
    rows = 1 if len(used) == 1 else 1 + -(-len(used) // 3)
    drawing = Figure(figsize=(12, 3.8 * rows))
    margins = {"left": 0.075, "right": 0.99, "bottom": 0.14 / rows, "top": 1 - 0.09 / rows}  # fitting them draws twice
    widths = [3, 2.4, 2] if rows == 1 else None
    grid = drawing.add_gridspec(rows, 3, width_ratios=widths, wspace=0.36, hspace=0.36, **margins)
    for place, column in enumerate(used):
        panel = _draw_fit(drawing.add_subplot(grid[place]), found, column, place == 0)
    x, name = data.inputs[:, column], axis_name(found, found.columns[column])
    if rows > 1:
        draw(axes := drawing.add_subplot(grid[-1, 0]), panel := parity_panel(found))
        label(axes, panel.x_name, panel.y_name, panel.x_scale, panel.y_scale, "Measured against fitted")
        x, name = found.law._posterior.predict(data.inputs, data.groups), panel.x_name
    _draw_residuals(drawing.add_subplot(grid[-1, 1]), found, x, name, panel.x_scale)
    _draw_front(drawing.add_subplot(grid[-1, 2]), found)
    return drawing
