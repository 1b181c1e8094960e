"""A model fitted to a sample by the compiled kernel."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from t4sr.expression import operators as op
from t4sr.expression.evaluate import definitions, trace
from t4sr.expression.formula import Formula
from t4sr.inference.kernel import fit_from_starts
from t4sr.model.model import Model
from t4sr.noise.kernels import UNDEFINED, Sample
from t4sr.runtime.arrays import FloatArray

_JUMPS = op.by_token(lambda operator: operator.has(op.Trait.JUMPS))
_GAPS_TRIED = 48  # between rows, nearest first, as places for a jump
ENOUGH = 0.02  # in nats over all rows: a step that gains less ends the fit


class Fit(NamedTuple):
    model: Model
    loss: float  # minus the log-likelihood per row, up to a constant
    scale: float  # of the residuals
    steps: int
    residuals: FloatArray
    defined: bool  # on every row
    jacobian: FloatArray  # [free constant, row] of the residuals, by the constants' relative changes
    precision: FloatArray  # the inverse covariance of those changes

    @property
    def formula(self) -> Formula:
        return self.model.formula

    @property
    def relative_errors(self) -> FloatArray:
        return relative_errors(self.precision)


def relative_errors(precision: FloatArray) -> FloatArray:
    size = np.sqrt(precision.diagonal() + 1e-4)
    correlation = (precision + np.diag(1e-4 + 1e-14 * size**2)) / np.outer(size, size)
    return np.sqrt(np.abs(np.linalg.inv(correlation).diagonal())) / size


def fit_many(model: Model, starts: FloatArray, sample: Sample, steps: int) -> tuple[FloatArray, FloatArray]:
    """From each row of `starts` [start, constant], the values reached; and their losses."""
    free, is_constant = model.free_part(), model.formula.tokens == op.CONSTANT
    values, reached = np.tile(model.formula.values, (len(starts), 1)), np.empty_like(starts)
    values[:, is_constant] = starts[:, model.ties]
    tolerance = ENOUGH / sample.rows
    losses, *_ = fit_from_starts(
        free.formula.tokens, values, free.ties, free.bounds, sample, steps, tolerance, definitions()
    )
    reached[:, model.ties] = values[:, is_constant]
    return reached, np.nan_to_num(losses, nan=np.inf)


def _with_jump_placed(model: Model, jump: int, sample: Sample) -> tuple[Model, FloatArray]:
    """A jump has no slope to follow, so it is tried in the gaps between rows.

    Also returns, for each free constant, the relative precision that the width of the best gap gives it.
    """
    end, sharpness = model.formula.end_of(jump), np.zeros(len(model.bounds))
    value, adjoint = (a[:, : sample.rows] for a in trace(model.formula.subtree(jump + 1), sample.columns))
    inside = [
        (j, node - jump - 1) for j in np.flatnonzero(model.free) for node in model.nodes_of(j) if jump < node < end
    ]
    for j, node in sorted(inside, key=lambda pair: np.ptp(adjoint[pair[1]]))[:1]:
        edges = np.unique(model.values[j] - value[0] / adjoint[node])
        middles, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
        gaps = np.flatnonzero((model.bounds[j, 0] < middles) & (middles < model.bounds[j, 1]))
        if len(gaps := gaps[np.argsort(np.abs(middles[gaps] - model.values[j]))[:_GAPS_TRIED]]):
            starts = np.tile(model.values, (len(gaps), 1))
            starts[:, j] = middles[gaps]
            reached, losses = fit_many(model, starts, sample, 4)
            model, gap = model.with_values(reached[losses.argmin()]), gaps[losses.argmin()]
            sharpness[j] = np.sqrt(12) * (abs(middles[gap]) or 1.0) / widths[gap]
    return model, sharpness[model.free]


def fit_model(model: Model, sample: Sample, steps: int = 100, enough: float = ENOUGH) -> Fit:
    """One run from the values that the model holds."""
    gaps = []
    for jump in _JUMPS[model.formula.tokens].nonzero()[0].tolist():
        model, sharpness = _with_jump_placed(model, jump, sample)
        gaps.append(sharpness)
    free, values = model.free_part(), model.formula.values[None].copy()
    (loss,), scale, taken, residuals, jacobian, precision = fit_from_starts(
        free.formula.tokens, values, free.ties, free.bounds, sample, steps, enough / sample.rows, definitions()
    )
    for sharpness in gaps:  # each counts like one more row
        jacobian, precision = np.column_stack([jacobian, scale * sharpness]), precision + np.diag(sharpness**2)
    model, residuals = Model(Formula(model.formula.tokens, values[0]), *model[1:]), residuals[: sample.rows]
    defined = not np.count_nonzero(residuals == UNDEFINED * sample.weight[: sample.rows])
    return Fit(model, loss, scale, taken, residuals, defined, jacobian, precision)


def distinct_by_loss(losses: FloatArray, ranked: Iterable[int], digits: int) -> list[int]:
    """The positions in `ranked`, without those that ended at the loss of an earlier one: they are the same fit."""
    firsts: dict[float, int] = {}
    for position in ranked:
        if (loss := float(losses[position])) < np.inf:
            firsts.setdefault(round(loss, digits), position)
    return list(firsts.values())
