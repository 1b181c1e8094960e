"""No real law is exact: beside the noise, a form may be off by a smooth function of its inputs that is small beside the
signal. That function is integrated out, so precise rows refute a good law only as far as it is clearly off."""

import math

import numpy as np

from t4sr.runtime.arrays import FloatArray

_SHAPES = 24  # cosines, over all inputs
_LOG_RATIOS = np.arange(-5.0, 12.0, 0.5)  # of the discrepancy's size to the noise's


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
    residuals: FloatArray, slopes: FloatArray, inputs: FloatArray, weight: FloatArray, chance: float, size: float
) -> float:
    """In the log of the evidence, if with this chance there is one, whose size is half-normal on this scale."""
    freedom, squares = len(residuals) - len(slopes), float(residuals @ residuals)
    if not inputs.size or freedom < 2 or not squares > 0 or not np.isfinite(slopes).all():
        return 0.0
    absorbed = np.linalg.qr(slopes.T)[0]
    shapes, left = (own - own @ absorbed @ absorbed.T for own in (_shapes(inputs) * weight, residuals))
    strengths, directions = np.linalg.eigh(shapes @ shapes.T)
    ratios, along = np.exp(2 * _LOG_RATIOS)[:, None], (directions.T @ shapes @ left) ** 2
    widening = 1 + ratios * strengths.clip(0)
    remaining = np.maximum(squares - (ratios * along / widening).sum(axis=1), 1e-14 * squares)
    gains = -0.5 * np.log(widening).sum(axis=1) - freedom / 2 * np.log(remaining / squares)
    sizes = np.exp(_LOG_RATIOS) * np.sqrt(remaining / freedom) / size
    log_prior = np.log(sizes * np.abs(np.gradient(np.log(sizes))) * math.sqrt(2 / math.pi) + 1e-300) - sizes**2 / 2
    negligible = math.erf(sizes[0] / math.sqrt(2))
    return float(
        np.logaddexp(
            math.log(1 - chance + chance * negligible), math.log(chance) + np.logaddexp.reduce(gains + log_prior)
        )
    )
