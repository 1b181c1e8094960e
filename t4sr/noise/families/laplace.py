"""Errors with long tails. The least sum of their sizes gives the median of y, which far rows do not move."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.noise.kernels import ROUNDING, Sample
from t4sr.noise.noise import Additive, Noise
from t4sr.runtime.arrays import FloatArray
from t4sr.runtime.lazy import special

_STAND_IN = 2.0  # the degrees of the Student's t that compiled code fits under, which is as little moved
_SHARPEST = 1e-7


def _sparsity(residuals: FloatArray, constants: int) -> float:
    """Half of one over their density at the median, with Hall and Sheather's bandwidth: what errors scale with.

    It is their mean size only if they do follow Laplace's law. A fit meets as many rows as it has constants.
    """
    others = residuals[np.argsort(np.abs(residuals))[min(constants, len(residuals) - 2) :]]
    reach = min((special.ndtri(0.975) ** 2 * 1.5 / math.tau / len(others)) ** (1 / 3), 0.45)
    return float(np.ptp(np.quantile(others, [0.5 - reach, 0.5 + reach])) / (4 * reach))


@dataclass(frozen=True, kw_only=True)
class Laplace(Noise):
    """Its `scale` is the mean size of the errors."""

    name: ClassVar[str] = "laplace"
    fitted_by: ClassVar[str] = "least absolute deviations, which give the median"
    is_smooth: ClassVar[bool] = False
    rounding: float = 0.3  # of the loss's corner at 0, as a share of the scale; a final fit takes it away by steps

    @classmethod
    def check(cls, data: Dataset) -> None:
        if data.censored is not None:
            raise ValueError("limits of detection need additive or relative noise, not laplace")

    def sharpened(self) -> Noise | None:
        return replace(self, rounding=self.rounding / 8) if self.rounding > _SHARPEST else None

    def sample(self, data: Dataset, floor: float = ROUNDING) -> Sample:
        return super().sample(data, floor)._replace(degrees=_STAND_IN)

    def loss(self, residuals: FloatArray, scale: float, freedom: int) -> float:
        return len(residuals) * math.log(2 * np.abs(residuals).sum() / freedom + ROUNDING) + freedom

    def whiten(self, data: Dataset, sample: Sample, mean: FloatArray, slopes: FloatArray) -> FloatArray:
        """Reweighted, so that the root mean square of these residuals is the mean size of the plain ones."""
        plain = super().whiten(data, sample, mean, slopes)
        size = np.abs(plain[-1]).mean() + ROUNDING
        return plain * np.sqrt(size / np.hypot(plain[-1], self.rounding * size))

    def inform(self, data: Dataset, sample: Sample, mean: FloatArray, slopes: FloatArray) -> FloatArray:
        plain = super().whiten(data, sample, mean, slopes)
        share = (np.abs(plain[-1]).mean() + ROUNDING) / (_sparsity(plain[-1], len(slopes)) + ROUNDING)
        return np.vstack([plain[:-1] * share, plain[-1]])

    def residuals(self, mean: FloatArray, data: Dataset) -> FloatArray:
        return Additive().residuals(mean, data)

    def std(self, values: FloatArray, groups: np.ndarray | None = None) -> FloatArray:
        return math.sqrt(2) * super().std(values, groups)

    def log_likelihood(self, data: Dataset, mean: FloatArray, squares: float) -> tuple[float, int]:
        count = len(data.y)
        return -count * (math.log(2 * math.sqrt(squares / count) + ROUNDING) + 1) - self.log_jacobian(data), 1

    @property
    def outlier_share(self) -> float:
        return 0.0

    def describe(self, target: str, data: Dataset) -> str:
        return f"The formula is the median of {target}, which the rows miss by about {self.scale:.2g} on average."
