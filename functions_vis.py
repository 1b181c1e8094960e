"""Printed comparisons of targets with predictions, and the plots of training and evaluation."""

from __future__ import annotations

import io
from typing import Any

import numpy as np

from t4sr.expression.operators import VOCABULARY
from t4sr.network.checkpoint import Description
from t4sr.network.models import CompactModel, PaperModel
from t4sr.runtime.arrays import FloatArray
from t4sr.runtime.lazy import pd
from t4sr.runtime.outputs import MARK

DEMO_LAW = "25*x1 + x2*log(x1)"


def demo_table(seed: int = 0) -> FloatArray:
    """Fifty rows of y, x1, x2."""
    x1, x2 = 10 ** np.random.default_rng(seed).uniform(-1, 1, (2, 50))
    return np.column_stack([25 * x1 + x2 * np.log(x1), x1, x2])


def _readable(ids: Any) -> str:
    from t4sr.expression.skeleton import NotAFormula  # the demo does without SymPy
    from utils import simplify_output, to_words

    try:
        return str(simplify_output(ids, "sympy"))
    except NotAFormula:
        return f"(no formula) {' '.join(to_words(ids))}"


class VisualizeFuncs:
    """Shows a network's greedy output, with no fitting or search. `model` is a `Transformer`, ours or ppsci's."""

    def __init__(self, model: Any) -> None:
        if not isinstance(model, CompactModel | PaperModel):
            from t4sr.network.eager import as_model

            columns, words = model.num_var_max, list(VOCABULARY[2 : model.vocab_size])
            var_type = "both" if columns == 14 else "normal"
            model = as_model(model, Description("paper", {"num_var_max": columns}, 50, words, var_type))
        self.model = model

    def visualize_valid_data(self, targets: Any, values: Any, count: int = 10) -> None:
        """`values` are tables [n, row, column, 1] of plain values, in which unused columns are zero."""
        for target, cells in list(zip(np.asarray(targets), np.asarray(values, float), strict=True))[:count]:
            table = cells[:, :: 2 if cells.shape[1] == 14 else 1, 0]
            width = max(np.flatnonzero(table.any(axis=0)).max(initial=0) + 1, 2)
            print(f"target:     {_readable(target)}\nprediction: {_readable(self.model.greedy([table[:, :width]]))}\n")

    def visualize_demo(self) -> None:
        print(f"The ground truth is: {DEMO_LAW}\nThe prediction is: {_readable(self.model.greedy([demo_table()]))}")


def _new_figure(width: float, height: float) -> Any:
    from matplotlib.figure import Figure  # the demo does without

    return Figure((width, height), layout="constrained")


def _as_png(drawing: Any) -> bytes:
    drawing.savefig(stream := io.BytesIO(), format="png", dpi=120, metadata={"Software": MARK})
    return stream.getvalue()


def plot_curves(history: list[dict[str, float]]) -> bytes:
    epochs, drawing = pd.DataFrame(history).set_index("epoch"), _new_figure(9, 3.5)
    for axes, name in zip(drawing.subplots(1, 2), epochs.filter(regex="training|validation"), strict=True):
        axes.plot(epochs[name].dropna(), ".-")
        axes.set(xlabel="epoch", ylabel=name)
    return _as_png(drawing)


def plot_distances(scores: pd.DataFrame) -> bytes:
    """One panel for each set, with each problem's mean distance and its range over the repeats."""
    sets = scores.dropna(subset="mean").groupby("set", sort=False)
    drawing = _new_figure(4.5 * len(sets), 1.5 + 0.17 * sets.size().max())
    for axes, (name, rows) in zip(drawing.subplots(1, len(sets), squeeze=False)[0], sets, strict=True):
        axes.hlines(rows["problem"], rows["min"], rows["max"], color="lightgray")
        axes.plot(rows["mean"], rows["problem"], ".")
        axes.set(title=name, xlabel="normalised ZSS distance", xlim=(-0.03, 1.03), ylim=(len(rows), -1))
        axes.tick_params(labelsize=8)
    return _as_png(drawing)
