"""The fit with its band, the residuals and the front, as one figure."""

import io
import warnings

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from t4sr.arrays import FloatArray
from t4sr.fitting.estimate import outliers
from t4sr.fitting.likelihood import Relative
from t4sr.results.findings import Findings

_DATA, _LAW, _RIVAL, _OUTLIER = "#22303c", "#1668b3", "#9aa5ad", "#c8401f"


def _is_wide(values: FloatArray) -> bool:
    return bool(values.min() > 0 and values.max() > 100 * values.min())


def _label(axes: Axes, title: str, x: str, y: str) -> None:
    axes.set_title(title, loc="left")
    axes.set_xlabel(x, parse_math=False)  # a $ in a column's name is not mathematics
    axes.set_ylabel(y, parse_math=False)
    for axis in (axes.xaxis, axes.yaxis):
        if axis.get_scale() == "log":  # typesetting the powers of ten would take longer than all the rest
            axis.set_major_formatter("{x:g}")
            if np.ptp(np.log10(axis.get_view_interval())) > 2:
                axis.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)


def _draw_fit(axes: Axes, result: Findings) -> tuple[FloatArray, str]:
    """Along the law's input if it has one, else against its value. Returns that axis and its name."""
    inputs, y = result._sample.inputs, result._sample.y
    used = result.law._estimate.formula.columns or [0]
    if len(used) == 1:
        x, name = inputs[:, used[0]], result.columns[used[0]]
        points = np.tile(np.median(inputs, axis=0), (400, 1))
        points[:, used[0]] = along = (np.geomspace if _is_wide(x) else np.linspace)(x.min(), x.max(), len(points))
    else:
        x, name = result.law.predict(inputs), f"predicted {result.target}"
        points, along = inputs[x.argsort()], np.sort(x)
    line, doubt = result.law.predict(points, return_std=True)
    axes.fill_between(along, line - 2 * doubt, line + 2 * doubt, color=_LAW, alpha=0.15, lw=0, label="± 2 deviations")
    axes.plot(along, line, color=_LAW, label="chosen")
    axes.plot(x, y, ".", color=_DATA, label="measured")
    axes.set(xscale="log" if _is_wide(x) else "linear", yscale="log" if _is_wide(y) else "linear")
    axes.set_ylim(axes.get_ylim())
    for number, rival in enumerate(result.rivals if len(used) == 1 else []):
        axes.plot(along, rival.predict(points), color=_RIVAL, lw=0.8, zorder=1, label=None if number else "rivals")
    axes.legend(frameon=False)
    _label(axes, "Fit", name, result.target)
    return x, name


def _draw_residuals(axes: Axes, result: Findings, x: FloatArray, name: str) -> None:
    formula, noise = result.law._estimate.formula, result.law._estimate.likelihood
    far = outliers(formula, result._sample, noise) & bool(result.outliers)
    axes.axhline(0, color=_LAW, lw=1)
    axes.scatter(x, noise.residuals(formula, result._sample), s=10, c=np.where(far, _OUTLIER, _DATA))
    axes.set_xscale("log" if _is_wide(x) else "linear")
    _label(axes, "Residuals", name, "measured − predicted" + ", relative" * isinstance(noise, Relative))


def _draw_front(axes: Axes, result: Findings) -> None:
    least = 1e-17 * np.abs(result._sample.y).max() + 1e-300
    axes.semilogy([law.size for law in result.front], [law.rmse + least for law in result.front], "o-", color=_RIVAL)
    axes.plot(result.law.size, result.law.rmse + least, "o", color=_LAW, markersize=10)
    axes.locator_params(axis="x", integer=True)
    _label(axes, "Front", "size", "RMSE")


def figure(result: Findings) -> Figure:
    drawing = Figure(figsize=(12, 3.8))
    margins = {"left": 0.075, "right": 0.99, "bottom": 0.14, "top": 0.91, "wspace": 0.36}  # fitting them draws twice
    fit, left, front = drawing.subplots(1, 3, width_ratios=[3, 2.4, 2], gridspec_kw=margins)
    with np.errstate(all="ignore"):
        _draw_residuals(left, result, *_draw_fit(fit, result))
    _draw_front(front, result)
    return drawing


def as_svg(result: Findings) -> str:
    """Its text stays text, so the viewer's fonts draw names in any script."""
    stream = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure(result).savefig(stream, format="svg", metadata={"Date": None})
    return stream.getvalue()
