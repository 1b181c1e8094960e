"""The figure for a paper."""

from matplotlib.figure import Figure

from t4sr.results.drawing import draw, house_style, label, legend
from t4sr.results.findings import Findings
from t4sr.results.panels import panels_of

_WIDTH, _HEIGHT, _PER_STATE = 4.6, 3.4, 1.7  # inches
_ENTRIES_TO_A_COLUMN = 14


def figure(found: Findings, log_x: bool | None = None) -> Figure:
    panels = panels_of(found, log_x)
    with house_style():
        drawing = Figure((_WIDTH, max(_HEIGHT, 0.5 + _PER_STATE * len(panels))), layout="constrained")
        for axes, panel in zip(drawing.subplots(len(panels), sharex=True, squeeze=False)[:, 0], panels, strict=True):
            entries = draw(axes, panel)
            label(axes, panel.x_name if panel is panels[-1] else "", panel.y_name, panel.x_scale, panel.y_scale)
        if entries:
            columns, letters = (
                -(-len(entries) // _ENTRIES_TO_A_COLUMN),
                max(len(str(own.get_label())) for own in entries),
            )
            drawing.set_figwidth(_WIDTH + columns * (0.5 + 0.06 * letters))
            legend(drawing, entries, panel, loc="outside right upper", ncols=columns)
    return drawing
