"""Outcomes of 0 or 1. The formula is the probability of a 1."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from t4sr.data.dataset import Dataset, are_counts
from t4sr.noise.families.poisson import Poisson
from t4sr.noise.kernels import BINOMIAL, EDGE
from t4sr.noise.noise import Noise
from t4sr.runtime.arrays import FloatArray


@dataclass(frozen=True, kw_only=True)
class Binomial(Poisson):
    name: ClassVar[str] = "binomial"
    kernel: ClassVar[int] = BINOMIAL
    scale_limits: ClassVar[tuple[float, float]] = (1.0, 1.0)
    mean_has_units: ClassVar[bool] = False

    @classmethod
    def requested(cls, y: FloatArray) -> Noise:
        if not are_counts(y) or y.max() > 1:
            raise ValueError("binomial noise needs a target of 0 and 1")
        return cls()

    @classmethod
    def demanded_by(cls, y: FloatArray) -> Noise | None:
        return cls() if are_counts(y) and (y.min(), y.max()) == (0, 1) else None

    def could_leave(self, residuals: FloatArray) -> bool:
        return True

    def size_at(self, values: FloatArray) -> FloatArray:
        return np.sqrt(np.maximum(values * (1 - values), EDGE))

    def jacobian_at(self, y: FloatArray) -> FloatArray:
        return np.full_like(y, 0.5)

    def _chance_of_at_most(self, y: FloatArray, mean: FloatArray) -> FloatArray:
        return np.select([y < 0, y == 0], [0.0, 1 - mean], 1.0)

    def describe(self, target: str, data: Dataset) -> str:
        return f"{target} is 0 or 1, and the formula is the probability of a 1."
