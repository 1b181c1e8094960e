"""The peaks of a law: each term of it that rises from 0 and returns there, measured on its own curve."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from t4sr.expression.evaluate import evaluate, value_and_jacobian
from t4sr.expression.formula import Formula, variable
from t4sr.expression.operators import CONSTANT, VARIABLE
from t4sr.expression.tree_index import TreeIndex
from t4sr.inference.posterior import Posterior
from t4sr.model.model import Model
from t4sr.runtime.arrays import FloatArray

MEASURES = ["centre", "fwhm", "height", "area"]
_POINTS, _HALVINGS, _NUDGE = 20_001, 46, 1e-3  # the last is in standard errors
_FAR, _GONE = 1e4, 1e-3  # widths, and the share of its height that a peak has left there
_ANGLES = (np.arange(2000) + 0.5) / 2000 * np.pi - np.pi / 2


def terms_of(model: Model) -> Iterator[Model]:
    """Each with all of the model's constants, of which it uses some."""
    formula, before = model.formula, np.r_[0, np.cumsum(model.formula.tokens == CONSTANT)]
    for node in TreeIndex(formula).terms_of(0):
        yield Model(formula.subtree(node), model.ties[before[node] : before[formula.end_of(node)]], model.bounds)


def _crossings(function: Callable[[FloatArray], FloatArray], low: FloatArray, high: FloatArray) -> FloatArray:
    """Where it stops being positive, from `low` towards `high`."""
    for _ in range(_HALVINGS):
        is_before = function(middle := (low + high) / 2) > 0
        low, high = np.where(is_before, middle, low), np.where(is_before, high, middle)
    return (low + high) / 2


def _measured(term: Model, values: FloatArray, x: FloatArray) -> FloatArray | None:
    """[set of values, measure]; None if it is no peak. `x` is a fine grid."""
    plain = term.formula.with_constants(values[0, term.ties]).substituted([variable(0)] * (term.formula.columns[0] + 1))
    formula: Formula = term._replace(formula=plain).as_inputs(1)
    curve, of_x = np.nan_to_num(evaluate(plain, x[:, None])), (formula.tokens == VARIABLE) & (formula.values == 0)
    top, sign = np.abs(curve).argmax(), np.sign(curve[np.abs(curve).argmax()])
    if not 0 < top < len(x) - 1:
        return None

    def at(places: FloatArray) -> FloatArray:
        """[..., set of values]"""
        rows = np.c_[places.ravel(), np.tile(values, (places.size // len(values), 1))]
        return sign * evaluate(formula, rows).reshape(places.shape)

    def slope(places: FloatArray) -> FloatArray:
        return sign * value_and_jacobian(formula, np.c_[places, values], of_x)[1].sum(axis=1)

    ones, reach = np.ones(len(values)), (x[1] - x[0]) * (1 + np.count_nonzero(sign * curve > 0.9 * abs(curve[top])))
    centre = _crossings(slope, (x[top] - reach) * ones, (x[top] + reach) * ones)
    height = at(centre)
    left, right = (_crossings(lambda own: at(own) - height / 2, centre, centre + way * 100 * reach) for way in (-1, 1))
    width = right - left
    if (np.abs(np.nan_to_num(at(centre + _FAR * width * np.array([[-1], [1]])))) > _GONE * height).any():
        return None
    across = np.nan_to_num(at(centre + width / 2 * np.tan(_ANGLES)[:, None]))  # this reaches a Lorentzian's far tails
    area = np.pi * width / 2 * (across / np.cos(_ANGLES)[:, None] ** 2).mean(axis=0)
    return np.column_stack([centre, width, sign * height, sign * area])


def peaks_of(posterior: Posterior, limits: FloatArray) -> FloatArray:
    """[peak, measure or error], by their centres. `limits` are those of the rows. Errors are to first order."""
    model, found = posterior.model, []
    x = limits[0] + np.ptp(limits) * np.linspace(-0.1, 1.1, _POINTS)
    for term in terms_of(model) if len(model.formula.columns) == 1 else ():
        used = np.unique(term.ties)
        values = np.tile(model.values, (1 + len(used), 1))
        nudges = _NUDGE * np.minimum(np.linalg.norm(posterior.factor[used], axis=1), np.abs(model.values[used]))
        values[1 + np.arange(len(used)), used] += (nudges := np.maximum(nudges, 1e-9 * np.abs(model.values[used])))
        with np.errstate(all="ignore"):
            if term.formula.columns and (own := _measured(term, values, x)) is not None:
                errors = np.linalg.norm(np.nan_to_num((own[1:] - own[0]).T / nudges) @ posterior.factor[used], axis=1)
                found.append(np.r_[own[0], np.where(posterior.undetermined[used].any(), np.inf, errors)])
    return np.array(sorted(found, key=lambda row: row[0])).reshape(-1, 2 * len(MEASURES))
