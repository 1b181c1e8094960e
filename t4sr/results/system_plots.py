"""The simulated paths over the data, and a phase portrait."""

from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from t4sr.data.series import Series, Variables
from t4sr.expression.evaluate import evaluate
from t4sr.expression.formula import Formula
from t4sr.model.layout import Layout
from t4sr.ode.simulation import fitted_pieces
from t4sr.results.drawing import COLOURS, RIVAL, draw, draw_curve, label, legend
from t4sr.results.findings import Findings
from t4sr.results.law import Law
from t4sr.results.panels import Panel, path_panels, shown_rows
from t4sr.results.scales import MOST_CURVES

_POINTS, _PAST = 600, 0.15  # of a run, and the share of it that the paths go on for, so that the rivals part
_ARROWS = 17


def _layout(law: Law) -> Layout:
    assert law._posterior.flow
    return law._posterior.flow.layout


def _draw_state(axes: Axes, panel: Panel, rivals: list[Panel], is_first: bool) -> None:
    entries = draw(axes, panel, as_means=False)
    for curve in (curve for rival in rivals for trace in rival.traces for curve in trace.curves):
        draw_curve(axes, curve, panel.x_scale, False, color=RIVAL, lw=0.7, zorder=1)
    if is_first and len(entries) <= MOST_CURVES:
        legend(axes, entries, panel, ncols=1 + len(entries) // 4)
    title = f"Simulated, with its 95% confidence band{'; rivals in grey' if rivals else ''}"
    label(axes, panel.x_name, panel.y_name, title=title if is_first else "")


def _rates(law: Law) -> list[Formula]:
    """With the means of any constants that vary."""
    return [rate.formula for rate in law._equations("named")[: len(_layout(law).states)]]


def _draw_arrows(axes: Axes, law: Law) -> None:
    limits = np.array([axes.get_xlim(), axes.get_ylim()])
    points = np.stack(np.meshgrid(*(np.linspace(low, high, _ARROWS) for low, high in limits)), axis=-1).reshape(-1, 2)
    slopes = np.column_stack([points[:, 1], *(evaluate(formula, points) for formula in _rates(law))])[:, -2:]
    slopes /= np.hypot.reduce(slopes / np.ptp(limits, axis=1), axis=1, keepdims=True) * 1.6 * _ARROWS
    axes.quiver(*points.T, *np.nan_to_num(slopes).T, color=RIVAL, alpha=0.6, angles="xy", scale_units="xy", scale=1)
    axes.set(xlim=limits[0], ylim=limits[1])


def _draw_portrait(axes: Axes, found: Findings, series: Series) -> None:
    """Of the first two variables, or the first state and its slope."""
    law, layout = found.law, _layout(found.law)
    count, names = len(layout.states), layout.integrated
    second = 1 if layout.variables.order == 1 else count
    for (place, run), colour in zip(enumerate(series.runs), cycle(COLOURS)):
        for t, values, _ in fitted_pieces(law._posterior, run, place, _POINTS, False) if len(run.t) else ():
            values = values[:, : len(names)]
            if values.shape[1] == 1 and len(t):
                values = np.c_[values, evaluate(_rates(law)[0], np.c_[values, run.drive_at(t)[:, 0]])]
            axes.plot(values[:, 0], values[:, min(second, values.shape[1] - 1)], color=colour, lw=1.3)
        if second < count and {*names[:2]} <= {*found.states}:
            axes.plot(*(run.y[:, found.states.index(name)] for name in names[:2]), ".", color=colour, markersize=4)
    if len(layout.names) == len(names) == 2:
        _draw_arrows(axes, law)
    label(axes, names[0], names[1] if second < count else f"{names[0]}′", title="Phase portrait")


def figure(found: Findings, variables: Variables) -> Figure:
    count, series = len(found.states), Series.of(shown_rows(found)[0], variables)
    height, past = max(2.1 * count + 0.8, 4.0), 0.0 if series.variables.names != series.variables.integrated else _PAST
    drawing = Figure(figsize=(12, height))
    margins = {"left": 0.075, "right": 0.99, "bottom": 0.6 / height, "top": 1 - 0.4 / height}
    grid = drawing.add_gridspec(count, 2, width_ratios=[2, 1.1], wspace=0.22, hspace=0.35, **margins)
    rivals = [path_panels(found, law, past, has_bands=False) for law in found.rivals]
    for state, panel in enumerate(path_panels(found, found.law, past)):
        _draw_state(drawing.add_subplot(grid[state, 0]), panel, [own[state] for own in rivals], state == 0)
    _draw_portrait(drawing.add_subplot(grid[:2, 1]), found, series)
    return drawing
