"""Outcomes of 0 or 1, or counts out of totals. The formula is the probability, and y the share that was found."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from t4sr.data.dataset import Dataset, are_counts
from t4sr.noise.families.poisson import Poisson
from t4sr.noise.kernels import BINOMIAL, EDGE, ROUNDING, Sample
from t4sr.noise.noise import Noise
from t4sr.runtime.arrays import FloatArray, IntArray
from t4sr.runtime.lazy import special


def _totals(data: Dataset) -> FloatArray:
    return np.ones(len(data.y)) if data.trials is None else data.trials


@dataclass(frozen=True, kw_only=True)
class Binomial(Poisson):
    name: ClassVar[str] = "binomial"
    kernel: ClassVar[int] = BINOMIAL
    mean_range: ClassVar[tuple[float, float]] = (0.0, 1.0)
    mean_has_units: ClassVar[bool] = False
    trials: float = 1.0  # of an average row

    @classmethod
    def named_for(cls, data: Dataset) -> Noise:
        return cls(trials=float(_totals(data).mean()))

    @classmethod
    def check(cls, data: Dataset) -> None:
        if data.trials is None and (not are_counts(data.y) or data.y.max() > 1):
            raise ValueError("binomial noise needs a target of 0 and 1, or counts with their totals in trials")

    @classmethod
    def demanded_by(cls, y: FloatArray) -> Noise | None:
        return cls() if are_counts(y) and (y.min(), y.max()) == (0, 1) else None

    def could_leave(self, residuals: FloatArray) -> bool:
        return True

    @property
    def scale_limits(self) -> tuple[float, float]:
        """Single outcomes cannot scatter more than chance has them."""
        return 1.0, math.inf if self.trials > 1 else 1.0

    def size_at(self, values: FloatArray) -> FloatArray:
        return np.sqrt(np.maximum(values * (1 - values), EDGE))

    def std(self, values: FloatArray, groups: IntArray | None = None) -> FloatArray:
        return super().std(values) / math.sqrt(self.trials)

    def jacobian_at(self, y: FloatArray) -> FloatArray:
        return np.full_like(y, 0.5)

    def sample(self, data: Dataset, floor: float = ROUNDING) -> Sample:
        return super().sample(replace(data, weight=data.weight * np.sqrt(_totals(data))), floor)

    def _chance_of_at_most(self, data: Dataset, mean: FloatArray, fewer: int) -> FloatArray:
        counts, totals = np.rint(data.y * _totals(data)) - fewer, _totals(data).astype(np.int64)
        return np.where(counts < 0, 0.0, special.bdtr(counts.clip(0), totals, mean.clip(EDGE, 1 - EDGE)))

    def _log_chance_at_best(self, data: Dataset) -> FloatArray:
        totals, counts = _totals(data), data.y * _totals(data)
        ways = -np.log1p(totals) - special.betaln(counts + 1, totals - counts + 1)
        return ways + special.xlogy(counts, data.y) + special.xlogy(totals - counts, 1 - data.y)

    def describe(self, target: str, data: Dataset) -> str:
        if self.trials == 1:
            return f"{target} is 0 or 1, and the formula is the probability of a 1."
        excess = f", with {self.scale**2:.2g} times the binomial variance" if self.scale > 1 else ""
        return f"{target} is a count out of a total{excess}, and the formula is its probability."
