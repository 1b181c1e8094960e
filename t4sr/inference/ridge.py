"""The plain answer for many weak inputs: a linear model whose coefficients are shrunk as the evidence asks."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.expression.formula import apply, constant, variable
from t4sr.expression.operators import ADD, MUL
from t4sr.inference.posterior import Posterior
from t4sr.model.model import Model
from t4sr.noise.noise import Additive
from t4sr.runtime.arrays import FloatArray

_LOG_RATIOS = np.arange(-1.5, 6.5, 0.5)  # of all effects together to the noise; under these, a constant will do


class Ridge(NamedTuple):
    posterior: Posterior
    misfit: float  # minus the log of the marginal likelihood
    left_out: FloatArray  # each row's weighted residual, had it not been fitted


def ridge(data: Dataset, columns: list[int]) -> Ridge:
    rows, weight, count = len(data.y), data.weight, len(columns)
    table = np.column_stack([data.inputs[:, columns], data.y])
    means = np.average(table, axis=0, weights=weight**2)
    table = (table - means) * weight[:, None]
    sizes = np.sqrt(np.mean(table**2, axis=0)) + 1e-300
    (left, singular, right), y = (
        np.linalg.svd(table[:, :-1] / sizes[:-1], full_matrices=False),
        table[:, -1] / sizes[-1],
    )
    along, ratios = left.T @ y, np.exp(2 * _LOG_RATIOS)[:, None] / count
    kept = ratios * singular**2 / (1 + ratios * singular**2)  # of each direction
    scales = np.sqrt(np.maximum(y @ y - kept @ along**2, 1e-20) / (rows - 1))
    losses = (rows - 1) * np.log(scales) - 0.5 * np.log1p(-kept).sum(axis=1)
    best = int(losses.argmin())
    misfit = math.log(len(losses)) - np.logaddexp.reduce(-losses) + rows * math.log(math.sqrt(math.tau) * sizes[-1])
    misfit += (
        (rows - 1) / 2 + math.log(rows) - np.log(weight).sum()
    )  # the intercept and the noise's size, as for any form

    units, scale = sizes[-1] / sizes[:-1], scales[best] * sizes[-1]
    slopes = units * (right.T @ (kept[best] * along / (singular + 1e-300)))
    unseen = np.eye(count) - right.T @ right  # with more inputs than rows
    root = (right.T * np.sqrt(ratios[best] * (1 - kept[best])) @ right + np.sqrt(ratios[best]) * unseen) * units[
        :, None
    ]
    factor = np.block(
        [
            [scale / np.linalg.norm(weight), -scales[best] * means[:-1] @ root],
            [np.zeros((count, 1)), scales[best] * root],
        ]
    )
    terms = [apply(MUL, constant(slope), variable(j)) for slope, j in zip(slopes.tolist(), columns, strict=True)]
    model = Model.of(apply(ADD, constant(float(means[-1] - means[:-1] @ slopes)), *terms))
    freedom, leverage = max(round(rows - 1 - kept[best].sum()), 1), weight**2 / (weight @ weight) + left**2 @ kept[best]
    posterior = Posterior(model, factor, np.zeros(count + 1, bool), replace(Additive(), scale=float(scale)), freedom)
    return Ridge(posterior, float(misfit), sizes[-1] * (y - left @ (kept[best] * along)) / (1 - leverage + 1e-12))


def best_ridge(data: Dataset, columns: list[int], most: int) -> Ridge:
    """With at most so many of the columns: the weakest are dropped, a few at a time."""
    while len(columns) > most:
        effects = np.abs((found := ridge(data, columns).posterior).model.values / found.errors)[1:]
        columns = sorted(np.take(columns, np.argsort(-effects)[: max(most, len(columns) * 7 // 8)]).tolist())
    return ridge(data, columns)
