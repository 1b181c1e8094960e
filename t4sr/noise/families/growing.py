"""Scatter that grows with the value, in a fit that does not weigh rows by it. `relative.py` is the one that does."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.noise.structure import FINDING_COST, Curve, Structure
from t4sr.runtime.arrays import FloatArray, IntArray

_KNEES = 2.0 ** -np.array([0, 1, 2, 3, 4, 5, 7, 10])  # times the largest value


@dataclass(frozen=True, kw_only=True)
class Growing(Structure):
    name: ClassVar[str] = "growing"
    knee: float = 1.0  # the value under which the scatter levels off
    largest: float = 1.0  # the value at which it has the noise's scale

    @classmethod
    def members(cls, curve: Curve, residuals: FloatArray, freedom: int, is_sure: bool) -> list[tuple[Structure, float]]:
        sizes, largest = np.abs(residuals) - np.abs(residuals).mean(), float(np.abs(curve.mean).max())
        values = np.abs(curve.mean) / (largest or 1.0)
        values -= values.mean()
        leaning = sizes @ values / (np.linalg.norm(sizes) * np.linalg.norm(values) + 1e-300) * len(values) ** 0.5
        if curve.data.has_stated_noise or leaning < 1 or freedom < 5:
            return []
        return [(cls(knee=float(knee * largest), largest=largest), FINDING_COST) for knee in _KNEES]

    def sizes(self, values: FloatArray, groups: IntArray | None) -> FloatArray:
        return np.hypot(values, self.knee) / np.hypot(self.largest, self.knee)

    def freedom(self, data: Dataset, freedom: int) -> int:
        return min(freedom, max(len(data.y) // 2, 3))

    def describe(self, target: str, data: Dataset) -> str:
        ratio = 1 / self.sizes(np.abs(data.y).min(keepdims=True), None)[0]
        return f"That is where {target} is largest: it grows with {target}, about {ratio:.2g}-fold over the rows."
