"""Draws a panel, and turns a drawing into a file."""

import io
import re
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib import font_manager, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from t4sr.results.panels import Curve, Panel, Points
from t4sr.results.scales import Scale
from t4sr.runtime.outputs import FIGURE_FORMATS, MARK

INK, RIVAL = "#1a1a1a", "#9aa5ad"
#: Okabe and Ito's colours, which colour-blind readers tell apart, without their yellow. Shapes and dashes do in grey.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#1a1a1a"]
_MARKERS, _DASHES = "osDPhp*<>", ["-", (0, (5, 1.5)), (0, (1, 1.2)), (0, (5, 1.5, 1, 1.5))]  # ^, v and x have meanings
_FOR_OTHER_SCRIPTS = {"Noto Sans CJK JP", "Noto Sans CJK SC", "PingFang SC", "Microsoft YaHei", "Arial Unicode MS"}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")  # a label may hold them
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_LONGEST_LABEL = 28
_MANY = 150  # points, which would hide their curve
_DRAWING = threading.RLock()  # Matplotlib's settings are those of the whole process


class Look(NamedTuple):
    colour: str
    marker: str
    dashes: Any


def look_of(place: int) -> Look:
    return Look(COLOURS[place % len(COLOURS)], _MARKERS[place % len(_MARKERS)], _DASHES[place % len(_DASHES)])


def legible(text: str) -> str:
    return _NOT_IN_XML.sub("\ufffd", text)


@cache
def _settings() -> dict[str, Any]:
    installed = sorted(_FOR_OTHER_SCRIPTS & {font.name for font in font_manager.fontManager.ttflist})
    return {
        "font.family": ["DejaVu Sans", *installed, "sans-serif"],
        "font.size": 9,
        "text.parse_math": False,  # a $ in a column's name is not mathematics
        "svg.fonttype": "none",  # text stays text, so the viewer's fonts draw names in any script
        "svg.hashsalt": MARK,
        "pdf.fonttype": 42,  # journals refuse Type 3
        "axes.spines.top": False,
        "axes.spines.right": False,
    }


@contextmanager
def house_style() -> Iterator[None]:
    with _DRAWING, matplotlib.rc_context(_settings()), np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def as_file(draw: Callable[[], Figure], suffix: str) -> bytes:
    if suffix not in FIGURE_FORMATS:
        raise ValueError(f"a figure can be saved as {', '.join(FIGURE_FORMATS)}, not as {suffix!r}")
    marks = {"svg": {"Date": None, "Creator": MARK}, "pdf": {"CreationDate": None, "Creator": MARK}}
    with house_style():
        draw().savefig(stream := io.BytesIO(), format=suffix, dpi=300, metadata=marks.get(suffix, {"Software": MARK}))
    return stream.getvalue()


def _tick(value: float, _: Any = None) -> str:
    """Typesetting the powers of ten would take longer than all the rest."""
    if 1e-3 <= value <= 1e4:
        return f"{value:g}"
    digit, power = f"{value:.0e}".split("e")
    return f"{digit}×".removeprefix("1×") + "10" + str(int(power)).translate(_RAISED)


def _mark_decades(axis: Any, scale: Scale) -> None:
    low, high = axis.get_view_interval()
    low = scale.break_at or low
    decades = np.log10(high / low)
    if decades < 0.8:
        major = ticker.MaxNLocator(6).tick_values(low, high)
    else:
        major = ticker.LogLocator(subs=(1,) if decades > 2.2 else (1, 2, 5), numticks=9).tick_values(low, high)
    minor = ticker.LogLocator(subs=range(2, 10), numticks=99).tick_values(low, high) if 0.8 <= decades < 8 else []
    major, minor = ([tick for tick in own if low < tick <= high] for own in (major, minor))
    control = [] if scale.zero_at is None else [scale.zero_at]
    axis.set_ticks(
        [*control, *major], ["0"] * len(control) + [f"{own:g}" if decades < 0.8 else _tick(own) for own in major]
    )
    axis.set_ticks(minor, minor=True)
    axis.set_minor_formatter(ticker.NullFormatter())


def label(axes: Axes, x: str, y: str, x_scale: Scale = Scale(), y_scale: Scale = Scale(), title: str = "") -> None:
    """The last step for a panel, since it fixes the limits."""
    axes.set_title(title, loc="left")
    axes.set(xlabel=legible(x), ylabel=legible(y))
    if axes.get_xscale() == "linear":  # long labels, such as years, would run together
        axes.locator_params("x", nbins=6, steps=[1, 2, 5, 10])
    for axis, scale in ((axes.xaxis, x_scale), (axes.yaxis, y_scale)):
        if scale.is_log:
            _mark_decades(axis, scale)
    if x_scale.break_at:
        at: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "clip_on": False, "zorder": 4}
        axes.plot(x_scale.break_at, 0, marker="s", color="white", markersize=3, **at)
        for side in (-0.45, 0.45):
            axes.plot(x_scale.break_at, 0, marker=[(side - 0.4, -1), (side + 0.4, 1)], color=INK, ms=7, mew=0.8, **at)


def draw_curve(axes: Axes, curve: Curve, scale: Scale, has_band: bool = True, lw: float = 1.3, **line: Any) -> None:
    """At a control it is a short level line."""
    if scale.zero_at and scale.break_at and curve.x[0] == 0:
        width = (scale.break_at / scale.zero_at) ** 0.6
        ends = scale.zero_at * np.array([1 / width, width, np.nan])
        curve = Curve(np.r_[ends, curve.x[1:]], *(np.r_[own[0], own[0], np.nan, own[1:]] for own in curve[1:4]))
    for component in curve.components if has_band else ():
        axes.plot(curve.x, component, color=line["color"], lw=0.7, alpha=0.7, label="component")
    if has_band:
        axes.fill_between(curve.x, curve.low, curve.high, color=line["color"], alpha=0.18, lw=0, label="band")
    axes.plot(curve.x, curve.y, lw=lw, label="curve", **line)


def _draw_points(axes: Axes, points: Points, scale: Scale, look: Look, size: float, as_means: bool) -> None:
    x, y, plain = scale.placed(points.x), points.y, points.is_plain
    dots: dict[str, Any] = {"ls": "", "color": look.colour, "zorder": 3}
    bars: dict[str, Any] = dots | {"elinewidth": 0.9, "capsize": 2, "capthick": 0.9}
    if means := as_means and points.means():
        axes.plot(x[plain], y[plain], marker=look.marker, ms=0.6 * size, alpha=0.45, mew=0, label="measured", **dots)
        axes.errorbar(scale.placed(means[0]), *means[1:], marker=look.marker, ms=size, label="means", **bars)
    else:
        axes.plot(x[plain], y[plain], marker=look.marker, ms=size, mew=0, label="measured", **dots)
        if np.isfinite(points.error).any() and len(x) <= 300:
            axes.errorbar(x[plain], y[plain], points.error[plain], label="uncertainties", **bars)
    for name, marker, rows in _marked(points):
        axes.plot(x[rows], y[rows], marker=marker, ms=5.5, mfc="white", mew=1, label=name, **dots)


def _marked(points: Points) -> list[tuple[str, str, np.ndarray]]:
    kinds = [("below the limit", "v", points.side < 0), ("above the limit", "^", points.side > 0)]
    return [kind for kind in [*kinds, ("outlier, left out", "x", points.is_outlier)] if kind[2].any()]


def _frame(axes: Axes, panel: Panel, curves: list[Curve]) -> None:
    """The rows, with as much of the curves and bands as stays near them."""
    low, high = axes.dataLim.intervaly
    near = (low / 3, 3 * high) if panel.y_scale.is_log else (low - 0.3 * (high - low), high + 0.3 * (high - low))
    for curve in curves:
        for y in [*curve[1:4], *curve.components]:
            axes.update_datalim(np.c_[panel.x_scale.placed(curve.x), y][(near[0] < y) & (y < near[1])])
    axes.margins(0.03, 0.05)
    axes.set_ylim(axes.get_ylim())


def draw(axes: Axes, panel: Panel, as_means: bool = True) -> list[Line2D]:
    """All but the labels. Returns the entries of its legend."""
    axes.set(xscale="log" if panel.x_scale.is_log else "linear", yscale="log" if panel.y_scale.is_log else "linear")
    count, is_single, entries = sum(len(trace.points.x) for trace in panel.traces), len(panel.traces) == 1, []
    size = 4.5 if count <= _MANY else 3 if count <= 1000 else 1.5
    for place, trace in enumerate(panel.traces):
        look = look_of(place)._replace(colour=INK) if is_single and (trace.curves or panel.shared) else look_of(place)
        _draw_points(axes, trace.points, panel.x_scale, look, size, as_means and not panel.is_partial)
    _frame(axes, panel, [*filter(None, [panel.shared]), *(curve for trace in panel.traces for curve in trace.curves)])
    for place, trace in enumerate(panel.traces):
        colour, marker, dashes = look_of(place)
        for curve in trace.curves:
            draw_curve(axes, curve, panel.x_scale, color=colour, ls=dashes, zorder=3.5 if count > _MANY else 2)
        name = legible(trace.label if len(trace.label) <= _LONGEST_LABEL else trace.label[: _LONGEST_LABEL - 1] + "…")
        if not is_single:
            entries.append(
                Line2D([], [], color=colour, marker=marker, ms=4.5, ls=dashes if trace.curves else "", label=name)
            )
    if panel.shared:
        draw_curve(axes, panel.shared, panel.x_scale, color=COLOURS[0] if is_single else INK)
    kinds = {name: marker for trace in panel.traces for name, marker, _ in _marked(trace.points)}
    return entries + [
        Line2D([], [], color=INK, marker=own, mfc="white", ls="", label=name) for name, own in kinds.items()
    ]


def legend(place: Any, entries: list[Line2D], panel: Panel, **options: Any) -> None:
    if entries:
        title = legible(panel.legend_title[: 2 * _LONGEST_LABEL]) if len(panel.traces) > 1 else None
        names = [f" {entry.get_label()}" for entry in entries]  # Matplotlib would drop one that begins with _
        place.legend(
            entries, names, title=title, frameon=False, fontsize=8, title_fontsize=8, alignment="left", **options
        )
