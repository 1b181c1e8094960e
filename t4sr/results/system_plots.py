"""The simulated paths over the data, and a phase portrait."""

from dataclasses import replace
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from t4sr.data.series import Series, Variables
from t4sr.expression.evaluate import evaluate
from t4sr.expression.formula import Formula
from t4sr.model.layout import Layout
from t4sr.ode.simulation import fitted_pieces
from t4sr.results.findings import Findings
from t4sr.results.law import Law
from t4sr.results.plots import COLOURS, RIVAL, label

_POINTS, _PAST = 600, 0.15  # of a run, and the share of it that the paths go on for, so that the rivals part
_ARROWS, _MOST_RUNS = 17, 50


def _layout(law: Law) -> Layout:
    assert law._posterior.flow
    return law._posterior.flow.layout


def _draw_state(axes: Axes, found: Findings, series: Series, state: int, paths: dict[tuple[int, int], list]) -> None:
    noise = found.law._posterior.noise
    for run, colour in zip(series.runs, cycle(COLOURS)):
        axes.plot(run.t, run.y[:, state], ".", color=colour, markersize=4, zorder=3)
    axes.margins(0.01, 0.2)
    axes.set_ylim(axes.get_ylim())
    for (rank, place), pieces in paths.items():
        colour = COLOURS[place % len(COLOURS)]
        measured = _layout([found.law, *found.rivals][rank]).places(found.states)
        for t, *both in pieces:
            values, doubt = (part[:, measured] for part in both)
            line = values[:, state]
            axes.plot(t, line, color=RIVAL if rank else colour, lw=0.7 if rank else 1.3, zorder=1 if rank else 2)
            if not rank:
                reach = 2 * np.hypot(doubt[:, state], noise.std(values)[:, state])
                axes.fill_between(t, line - reach, line + reach, color=colour, alpha=0.15, lw=0)
    variables = series.variables
    title = "" if state else "Simulated, with 95% of new rows" + "; rivals in grey" * bool(found.rivals)
    label(
        axes,
        title,
        f"{variables.time}, {variables.clock}" if variables.clock else variables.time,
        variables.states[state],
    )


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


def _draw_portrait(axes: Axes, found: Findings, series: Series, paths: dict[tuple[int, int], list]) -> None:
    """Of the first two variables, or the first state and its slope."""
    law, layout = found.law, _layout(found.law)
    count, names = len(layout.states), layout.integrated
    second = 1 if layout.variables.order == 1 else count
    for (place, run), colour in zip(enumerate(series.runs), cycle(COLOURS)):
        for t, values, _ in paths[0, place]:
            t, values = t[t <= run.t[-1]], values[t <= run.t[-1], : len(names)]
            if values.shape[1] == 1 and len(t):
                values = np.c_[values, evaluate(_rates(law)[0], np.c_[values, run.drive_at(t)[:, 0]])]
            axes.plot(values[:, 0], values[:, min(second, values.shape[1] - 1)], color=colour, lw=1.3)
        if second < count and {*names[:2]} <= {*found.states}:
            axes.plot(*(run.y[:, found.states.index(name)] for name in names[:2]), ".", color=colour, markersize=4)
    if len(layout.names) == len(names) == 2:
        _draw_arrows(axes, law)
    label(axes, "Phase portrait", names[0], names[1] if second < count else f"{names[0]}′")


def figure(found: Findings, variables: Variables) -> Figure:
    count, series = len(found.states), Series.of(found._sample, variables)
    series = replace(series, runs=series.runs[:_MOST_RUNS])
    height, past = max(2.1 * count + 0.8, 4.0), 0.0 if series.variables.names != series.variables.integrated else _PAST
    drawing = Figure(figsize=(12, height))
    margins = {"left": 0.075, "right": 0.99, "bottom": 0.6 / height, "top": 1 - 0.4 / height}
    grid = drawing.add_gridspec(count, 2, width_ratios=[2, 1.1], wspace=0.22, hspace=0.35, **margins)
    with np.errstate(all="ignore"):
        laws = enumerate([found.law, *found.rivals])
        paths = {
            (rank, j): list(fitted_pieces(law._posterior, run, j, _POINTS, not rank, past))
            for rank, law in laws
            for j, run in enumerate(series.runs)
        }
        for state in range(count):
            _draw_state(drawing.add_subplot(grid[state, 0]), found, series, state, paths)
        _draw_portrait(drawing.add_subplot(grid[:2, 1]), found, series, paths)
    return drawing
