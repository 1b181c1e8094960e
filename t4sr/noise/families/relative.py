"""Errors in proportion to y above a knee, and of one size below it: differences of asinh(y/knee)."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from t4sr.data.dataset import typical_size
from t4sr.noise.kernels import RELATIVE, ROUNDING
from t4sr.noise.noise import Noise
from t4sr.runtime.arrays import FloatArray

_KNEE_COST = 2.5  # in nats
_PLAIN_COST, _COST_IN_A_SERIES = 0.7, 1.5  # without a knee among the values; and of any member for all states
_KNEES_OF_A_STATE = (0.3, 0.03, 0.003)  # times its typical size


@dataclass(frozen=True, kw_only=True)
class Relative(Noise):
    name: ClassVar[str] = "relative"
    kernel: ClassVar[int] = RELATIVE
    fits_the_mean: ClassVar[bool] = False
    fitted_by: ClassVar[str] = "least squares on relative errors"
    residual_label: ClassVar[str] = "measured − predicted, relative"
    knee: float

    @classmethod
    def requested(cls, y: FloatArray) -> Noise:
        return cls.for_search(y)[0]

    @classmethod
    def for_search(cls, y: FloatArray) -> list[Noise]:
        smallest = max(typical_size(y, 0.0), 1e-90 * typical_size(y, 1.0))
        lowest = smallest * (1.0 if (y == 0).any() else 0.1)
        knees = [lowest, *(typical_size(y, share) for share in (0.1, 0.25, 0.4, 0.55, 0.75))]
        return [cls(knee=knee) for knee in sorted({max(knee, 0.1 * smallest) for knee in knees})]

    @classmethod
    def for_weighing(cls, y: FloatArray) -> dict[Noise, float]:
        plain, *others = cls.for_search(y)
        costs = {others[len(others) // 2]: _KNEE_COST} if others else {}
        if np.count_nonzero(y == 0) > 2:  # they are under the limit of detection, and not measured that finely
            return costs
        return costs | {plain: _PLAIN_COST if (y > 0).all() or (y < 0).all() else _KNEE_COST}

    @classmethod
    def for_state(cls, y: FloatArray) -> list[tuple[Noise, float]]:
        return [(cls(knee=share * float(np.sqrt(np.mean(y**2)))), _COST_IN_A_SERIES) for share in _KNEES_OF_A_STATE]

    def prior_cost(self, rows: int) -> float:
        return 3.0 + 0.02 * rows  # it has a knee to choose

    def neighbours(self) -> list[Noise]:
        return [replace(self, knee=self.knee * factor) for factor in (0.5, 2.0)]

    def for_screening(self, y: FloatArray) -> Noise:
        """Where y changes sign, a small knee makes the loss so steep near 0 that a prediction cannot cross it."""
        return replace(self, knee=max(self.knee, typical_size(y, 0.15))) if y.min() <= 0 <= y.max() else self

    def for_part(self, y: FloatArray) -> Noise:
        return self.requested(y).for_screening(y)

    def size_at(self, values: FloatArray) -> FloatArray:
        return np.hypot(values, self.knee)

    def unit(self, y: FloatArray) -> float:
        return 1.0

    def value_range(self, y: FloatArray) -> float:
        return max(float(np.ptp(np.arcsinh(y / self.knee))), ROUNDING)

    def _unit_and_goal(self, y: FloatArray) -> tuple[FloatArray, FloatArray]:
        unit = np.where(y < 0, -1.0, 1.0) / self.knee
        return unit, 1 / (y * unit + np.hypot(y * unit, 1.0))

    def size_in_words(self, target: str, y: FloatArray) -> str:
        floor = f", and at least {self.scale * self.knee:.2g}" if self.knee >= np.nanmin(abs(y)) else ""
        return f"{100 * self.scale:.2g}% of {target}{floor}"
