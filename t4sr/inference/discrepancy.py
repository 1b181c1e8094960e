"""No real law is exact: beside the noise, a form may be off by a smooth function of its inputs that is small beside the
signal. That function is integrated out, so precise rows refute a good law only as far as it is clearly off."""

import math
from collections.abc import Sequence

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.model import beliefs
from t4sr.runtime.arrays import FloatArray

_SHAPES = 24  # cosines, over all inputs
_STEP = 0.5
_LOG_RATIOS = np.arange(-5.0, 12.0, _STEP)  # of the discrepancy's size to the noise's


def _shapes(inputs: FloatArray) -> FloatArray:
    """[shape, row]: cosines along the rank of each input, which fall off as those of a random walk do."""
    found, most = [], max(_SHAPES // inputs.shape[1], 2)
    for x in inputs.T:
        levels, ranks = np.unique(x, return_inverse=True)
        waves = np.arange(1, min(most + 1, len(levels)))[:, None]
        found.append(np.cos(np.pi * waves * (ranks + 0.5) / len(levels)) / waves)
    shapes = np.vstack(found)
    return shapes / (np.sqrt(np.mean(shapes**2) * len(shapes)) if len(shapes) else 1.0)


def gain_by_discrepancy(
    residuals: FloatArray, slopes: FloatArray, data: Dataset, columns: Sequence[int], signal: float
) -> float:
    """In the log of the evidence, with the formula taken as linear in its constants."""
    freedom, squares = len(residuals) - len(slopes), float(residuals @ residuals)
    if not columns or freedom < 2 or not 0 < squares < math.inf or not np.isfinite(slopes).all():
        return 0.0
    absorbed, shapes = np.linalg.qr(slopes.T)[0], _shapes(data.inputs[:, columns]) * data.weight
    shapes -= shapes @ absorbed @ absorbed.T
    strengths, directions = np.linalg.eigh(shapes @ shapes.T)
    strengths, along, ratios = (
        strengths.clip(0),
        (directions.T @ shapes @ residuals) ** 2,
        np.exp(2 * _LOG_RATIOS)[:, None],
    )
    remaining = np.maximum(squares - (ratios * along / (1 + ratios * strengths)).sum(axis=1), 1e-14 * squares)
    gains = -0.5 * np.log1p(ratios * strengths).sum(axis=1) - freedom / 2 * np.log(remaining / squares)
    sizes = np.exp(_LOG_RATIOS) * np.sqrt(remaining / freedom) / (beliefs.DISCREPANCY * signal)
    log_prior = np.log(sizes * _STEP * math.sqrt(2 / math.pi)) - sizes**2 / 2  # half-normal
    chance, negligible = beliefs.CHANCE_OF_DISCREPANCY, math.erf(sizes[0] / math.sqrt(2))
    with_one = math.log(chance) + np.logaddexp.reduce(gains + log_prior)
    return float(np.logaddexp(math.log(1 - chance + chance * negligible), with_one))
