"""Counts, whose variance is their mean, or a multiple of it. Residuals are those of the deviance."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from t4sr.data.dataset import Dataset, are_counts
from t4sr.noise.kernels import EDGE, POISSON
from t4sr.noise.noise import Additive, Noise
from t4sr.runtime.arrays import FloatArray
from t4sr.runtime.lazy import special

_MANY_ZEROS = 0.15  # of the rows


@dataclass(frozen=True, kw_only=True)
class Poisson(Noise):
    name: ClassVar[str] = "poisson"
    kernel: ClassVar[int] = POISSON
    scale_limits: ClassVar[tuple[float, float]] = (1.0, math.inf)
    residual_label: ClassVar[str] = "measured − predicted, as deviance"
    degrees: float = math.inf

    @classmethod
    def requested(cls, y: FloatArray) -> Noise:
        if not are_counts(y):
            raise ValueError("poisson noise needs a target of whole counts")
        return cls()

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

    def size_at(self, values: FloatArray) -> FloatArray:
        return np.sqrt(np.maximum(values, EDGE))

    def unit(self, y: FloatArray) -> float:
        return 1.0

    def jacobian_at(self, y: FloatArray) -> FloatArray:
        return np.sqrt(y + 1)

    def _chance_of_at_most(self, y: FloatArray, mean: FloatArray) -> FloatArray:
        return np.where(y < 0, 0.0, special.pdtr(y, np.maximum(mean, EDGE)))

    def alike_residuals(self, mean: FloatArray, data: Dataset) -> FloatArray:
        """Dunn and Smyth's randomised quantiles: plain residuals of whole numbers lie on curves."""
        low, high = (self._chance_of_at_most(y, mean) for y in (data.y - 1, data.y))
        return low + (high - low) * np.random.default_rng(0).random(len(low))

    def for_errors(self, mean: FloatArray, data: Dataset) -> tuple[Noise, Dataset]:
        """The errors come from Pearson's residuals."""
        return Additive(), replace(data, weight=data.weight / self.size_at(mean))

    def moved(self, y: FloatArray, here: FloatArray, there: FloatArray) -> FloatArray:
        """A count cannot be moved, and stays as it is."""
        return y

    @property
    def outlier_share(self) -> float:
        return 0.0

    def describe(self, target: str, data: Dataset) -> str:
        excess = f", with {self.scale**2:.2g} times their variance" if self.scale > 1.1 else ""
        return f"{target} is taken for Poisson counts{excess}, and the formula is their mean."
