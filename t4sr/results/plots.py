"""The fit with its band and rivals, the residuals and the front, as one figure."""

import io
import re
import warnings
from collections.abc import Callable
from itertools import cycle

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from t4sr.noise.residuals import outlying
from t4sr.results.findings import Findings
from t4sr.runtime.arrays import FloatArray
from t4sr.runtime.outputs import MARK

_DATA, _LAW, RIVAL, _OUTLIER = "#22303c", "#1668b3", "#9aa5ad", "#c8401f"
COLOURS = [
    "#1668b3",
    "#e08214",
    "#2a9d5c",
    "#b0408f",
    "#22303c",
    "#17a8b8",
    "#8c564b",
    "#9a9a1c",
    "#7b61c9",
    "#f27d9b",
    "#7f8c95",
    "#74b9f0",
]
_PAST = 0.25  # of the measured range: how far the curves go on, so that the rivals part
_MOST_INPUTS, _MOST_LEVELS = 6, 8
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")  # a label may hold them


def _is_wide(values: FloatArray) -> bool:
    return bool(values.min() > 0 and values.max() > 100 * values.min())


def _scale(values: FloatArray) -> str:
    return "log" if _is_wide(values) else "linear"


def label(axes: Axes, title: str, x: str, y: str) -> None:
    axes.set_title(title, loc="left", parse_math=False)  # a $ in a column's name is not mathematics
    axes.set_xlabel(x, parse_math=False)
    axes.set_ylabel(y, parse_math=False)
    for axis in (axes.xaxis, axes.yaxis):
        if axis.get_scale() == "log":  # typesetting the powers of ten would take longer than all the rest
            axis.set_major_formatter("{x:g}")
            if np.ptp(np.log10(axis.get_view_interval())) > 2:
                axis.minorticks_off()
            else:
                axis.set_minor_formatter(lambda x, _: f"{x:g}" if f"{x:e}"[0] in "25" else "")
    axes.spines[["top", "right"]].set_visible(False)


def _axis_name(found: Findings, column: int) -> str:
    clock = found.law._columns.clocks.get(column)
    return f"{found.columns[column]}, {clock}" if clock else found.columns[column]


def _a_little_past(x: FloatArray) -> FloatArray:
    low, high, reach = x.min(), x.max(), _PAST * np.ptp(x)
    if _is_wide(x):
        return low * (high / low) ** np.linspace(-_PAST / 3, 1 + _PAST / 2, 400)
    return np.linspace(max(low - reach / 2, low / 2 if low >= 0 else -np.inf), high + reach, 400)


def _colours(found: Findings) -> dict[int, str]:
    """Of each group that the sample has rows of; none if the groups do not differ."""
    places = np.unique(found._sample.groups).tolist() if found._sample.groups is not None else []
    return dict(zip(places, cycle(COLOURS))) if found.law._varying_names else {}


def _frame_the_rows(axes: Axes, x: FloatArray, y: FloatArray, along: FloatArray, line: FloatArray) -> None:
    """With as much of the curve as stays near them."""
    shown = y[np.isfinite(y)] if np.isfinite(y).any() else np.zeros(1)
    axes.set(xscale=_scale(x), yscale=_scale(shown))
    near = np.abs(line - shown.mean()) < 1.2 * (np.ptp(shown) or 1.0)
    if _is_wide(shown):
        near = (shown.min() / 30 < line) & (line < 30 * shown.max())
    axes.update_datalim(np.column_stack([along, line])[near])
    axes.margins(0.01, 0.08)
    axes.set_ylim(axes.get_ylim())


def _draw_legend(axes: Axes, curves: list[Artist], names: list[str]) -> None:
    if len(curves) <= len(COLOURS):
        legend = axes.legend(curves, [" " + n for n in names], frameon=False, ncols=1 + len(names) // 7, fontsize=9)
        for text in legend.get_texts():
            text.set_parse_math(False)


def _draw_levels(axes: Axes, found: Findings, column: int, others: list[int]) -> None:
    """A curve for each setting of the other inputs, through the rows that were measured at it."""
    inputs, y, posterior = found._sample.inputs, found._sample.y, found.law._posterior
    levels, level_of = np.unique(inputs[:, others], axis=0, return_inverse=True)
    points = np.zeros((len(along := _a_little_past(inputs[:, column])), inputs.shape[1]))
    axes.scatter(inputs[:, column], y, s=10, c=np.array(COLOURS)[level_of.ravel()], zorder=3, label="measured")
    _frame_the_rows(axes, inputs[:, column], y, along, np.full(len(along), y[0]))
    curves: list[Artist] = []
    for level, colour in zip(levels, COLOURS, strict=False):
        points[:, column], points[:, others] = along, level
        curves += axes.plot(along, posterior.predict(points), color=colour, lw=1)
    names = [", ".join(f"{found.columns[j][:16]} = {v:g}" for j, v in zip(others, own, strict=True)) for own in levels]
    _draw_legend(axes, curves, names)
    label(axes, "Fit", _axis_name(found, column), found.target)


def _draw_fit(axes: Axes, found: Findings, column: int, is_first: bool) -> None:
    """Along one input. The points are as measured, so with other inputs the law's value at each is shown as well."""
    inputs, y, groups, posterior = found._sample.inputs, found._sample.y, found._sample.groups, found.law._posterior
    x, others, colours = inputs[:, column], [j for j in posterior.formula.columns if j != column], _colours(found)
    if others and not colours and len(np.unique(inputs[:, others], axis=0)) <= min(_MOST_LEVELS, len(y) // 2):
        return _draw_levels(axes, found, column, others)
    along = _a_little_past(x)
    points = np.where(np.arange(inputs.shape[1]) == column, along[:, None], np.median(inputs, 0))
    line = posterior.predict(points)
    for place, colour in colours.items():
        axes.plot(x[groups == place], y[groups == place], ".", color=colour, zorder=3)
    if not colours:
        axes.plot(x, y, ".", color=_DATA, label="measured", zorder=3)
    if others:
        axes.plot(x, posterior.predict(inputs, groups), "o", color=_LAW, mfc="none", mew=0.5, label="fitted")
    _frame_the_rows(axes, x, y, along, line)
    curves: list[Artist] = [
        axes.plot(along, posterior.of_group(g).predict(points), color=own, lw=1)[0] for g, own in colours.items()
    ]
    names = [str(found.law._columns.labels[place])[:24] for place in colours]
    if not colours:
        doubt = 2 * found._band(points)
        axes.fill_between(along, line - doubt, line + doubt, color=_LAW, alpha=0.15, lw=0, label="95% of new rows")
        axes.plot(along, line, color=_LAW, label="chosen")
        for number, rival in enumerate(found.rivals):
            curve = rival._posterior.predict(points)
            axes.plot(along, curve, color=RIVAL, lw=0.8, zorder=1, label=None if number else "rivals")
        curves, names = axes.get_legend_handles_labels()
    if is_first:
        _draw_legend(axes, curves, names)
    title = "Fit; curves at the others' medians" if others else "Fit"
    if 0 < len(colours) < len(found.law._columns.labels):
        title += f", {len(colours)} of {len(found.law._columns.labels)} groups"
    label(axes, title, _axis_name(found, column), found.target)


def _draw_parity(axes: Axes, found: Findings, predicted: FloatArray) -> None:
    both = np.concatenate([predicted[np.isfinite(predicted)], found._sample.y])
    axes.plot([both.min(), both.max()], [both.min(), both.max()], color=_LAW, lw=1)
    axes.plot(predicted, found._sample.y, ".", color=_DATA)
    axes.set(xscale=_scale(both), yscale=_scale(both), box_aspect=1)
    axes.set_ylim(axes.set_xlim(axes.get_xlim()))
    label(axes, "Measured against predicted", f"predicted {found.target}", found.target)


def _draw_residuals(axes: Axes, found: Findings, x: FloatArray, name: str) -> None:
    posterior, noise, colours = found.law._posterior, found.law._posterior.noise, _colours(found)
    residuals, groups = posterior.residuals(found._sample), found._sample.groups
    far = outlying(residuals, len(posterior.factor)) & bool(found.outliers)
    usual = [colours[place] for place in groups] if colours and groups is not None else [_DATA]
    axes.axhline(0, color=_LAW, lw=1)
    axes.scatter(x, residuals, s=10, c=np.where(far, _OUTLIER, usual))
    axes.set_xscale(_scale(x))
    label(axes, "Residuals", name, noise.residual_label)


def _draw_front(axes: Axes, found: Findings) -> None:
    least, has_misfits = 1e-17 * found.law._columns.level + 1e-300, found.law.misfit is not None
    heights = [(law.rmse if law.misfit is None else law.misfit) + least for law in found.front]
    axes.semilogy([law.size for law in found.front], heights, "o-", color=RIVAL)
    axes.plot(found.law.size, heights[found.front.index(found.law)], "o", color=_LAW, markersize=10)
    axes.locator_params(axis="x", integer=True)
    label(axes, "Front", "size", "misfit" if has_misfits else "RMSE")


def figure(found: Findings) -> Figure:
    used, inputs = (found.law._posterior.formula.columns or [0])[:_MOST_INPUTS], found._sample.inputs
    rows = 1 if len(used) == 1 else 1 + -(-len(used) // 3)
    drawing = Figure(figsize=(12, 3.8 * rows))
    margins = {"left": 0.075, "right": 0.99, "bottom": 0.14 / rows, "top": 1 - 0.09 / rows}  # fitting them draws twice
    widths = [3, 2.4, 2] if rows == 1 else None
    grid = drawing.add_gridspec(rows, 3, width_ratios=widths, wspace=0.36, hspace=0.36, **margins)
    with np.errstate(all="ignore"):
        for place, column in enumerate(used):
            _draw_fit(drawing.add_subplot(grid[place]), found, column, place == 0)
        x, name = inputs[:, used[0]], _axis_name(found, used[0])
        if rows > 1:
            x, name = found.law._posterior.predict(inputs, found._sample.groups), f"predicted {found.target}"
            _draw_parity(drawing.add_subplot(grid[-1, 0]), found, x)
        _draw_residuals(drawing.add_subplot(grid[-1, 1]), found, x, name)
    _draw_front(drawing.add_subplot(grid[-1, 2]), found)
    return drawing


def as_svg(draw: Callable[[], Figure]) -> str:
    """Its text stays text, so the viewer's fonts draw names in any script."""
    stream = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        draw().savefig(stream, format="svg", metadata={"Date": None, "Creator": MARK})
    return _NOT_IN_XML.sub("\ufffd", stream.getvalue())
