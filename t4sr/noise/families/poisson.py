"""Counts, whose variance is their mean, or a multiple of it. Residuals are those of the deviance."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from t4sr.data.dataset import Dataset, are_counts
from t4sr.noise.kernels import EDGE, POISSON, Sample
from t4sr.noise.noise import KNOWN, Noise
from t4sr.runtime.arrays import BoolArray, FloatArray
from t4sr.runtime.lazy import special

_MANY_ZEROS = 0.15  # of the rows
_SIGNIFICANT = 0.05  # the chance of so large a scatter, in Pearson's test


@dataclass(frozen=True, kw_only=True)
class Poisson(Noise):
    name: ClassVar[str] = "poisson"
    kernel: ClassVar[int] = POISSON
    mean_range: ClassVar[tuple[float, float]] = (0.0, math.inf)
    is_continuous: ClassVar[bool] = False
    fitted_by: ClassVar[str] = "maximum likelihood"
    residual_label: ClassVar[str] = "measured − predicted, as deviance"
    degrees: float = math.inf

    @classmethod
    def check(cls, data: Dataset) -> None:
        if not are_counts(data.y):
            raise ValueError("poisson noise needs a target of whole counts")

    @classmethod
    def demanded_by(cls, y: FloatArray) -> Noise | None:
        """With so many ties at 0, a continuous family would take the other values for outliers."""
        has_many_zeros = np.count_nonzero(y == 0) >= max(3, _MANY_ZEROS * len(y))
        return cls() if has_many_zeros and are_counts(y) and y.max() > 1 else None

    def could_leave(self, residuals: FloatArray) -> bool:
        """Far smaller ones are those of a law's rounded values."""
        return bool(np.mean(residuals**2) > 0.05)

    def in_place_of(self, other: Noise) -> Noise:
        """Too few of a surrogate's rows may be 0 to call for counts."""
        return other

    @property
    def scale_limits(self) -> tuple[float, float]:
        return 1.0, math.inf

    def significant(self, scatter: float, freedom: int) -> tuple[float, int]:
        is_overdispersed = self.scale_limits[1] > 1 and special.chdtrc(freedom, freedom * scatter**2) < _SIGNIFICANT
        return (scatter, freedom) if is_overdispersed else (1.0, KNOWN)

    def size_at(self, values: FloatArray) -> FloatArray:
        return np.sqrt(np.maximum(values, EDGE))

    def unit(self, y: FloatArray) -> float:
        return 1.0

    def jacobian_at(self, y: FloatArray) -> FloatArray:
        return np.sqrt(y + 1)

    def _chance_of_at_most(self, data: Dataset, mean: FloatArray, fewer: int) -> FloatArray:
        """Of a count that is at least so many under the one that was found."""
        return np.where(data.y < fewer, 0.0, special.pdtr(data.y - fewer, np.maximum(mean, EDGE)))

    def _log_chance_at_best(self, data: Dataset) -> FloatArray:
        """If the mean were the count itself."""
        return special.xlogy(data.y, data.y) - data.y - special.gammaln(data.y + 1)

    def log_likelihood(self, data: Dataset, mean: FloatArray, squares: float) -> tuple[float, int]:
        return float(data.weight**2 @ self._log_chance_at_best(data)) - squares / 2, 0

    def alike_residuals(self, mean: FloatArray, data: Dataset) -> FloatArray:
        """Dunn and Smyth's randomised quantiles: plain residuals of whole numbers lie on curves."""
        low, high = (self._chance_of_at_most(data, mean, fewer) for fewer in (1, 0))
        return low + (high - low) * np.random.default_rng(0).random(len(low))

    def inform(self, data: Dataset, sample: Sample, mean: FloatArray, slopes: FloatArray) -> FloatArray:
        """Pearson's residuals. One row that the formula rules out must not pass for overdispersion of all."""
        misses = np.where(self.ruled_out(mean, data), 0.0, mean - data.y)
        return np.vstack([slopes, misses]) * sample.weight[: sample.rows] / self.size_at(mean)

    def ruled_out(self, mean: FloatArray, data: Dataset) -> BoolArray:
        return (self.size_at(mean) ** 2 < 2 * EDGE) & (np.abs(mean - data.y) > 1e-6)

    def moved(self, y: FloatArray, here: FloatArray, there: FloatArray) -> FloatArray:
        """A count cannot be moved, and stays as it is."""
        return y

    @property
    def outlier_share(self) -> float:
        return 0.0

    def describe(self, target: str, data: Dataset) -> str:
        excess = f", with {self.scale**2:.2g} times their variance" if self.scale > 1 else ""
        return f"{target} is taken for Poisson counts{excess}, and the formula is their mean."
