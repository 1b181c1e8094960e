"""Scatter whose size differs from group to group."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.noise.structure import FINDING_COST, Curve, Structure
from t4sr.runtime.arrays import FloatArray, IntArray
from t4sr.runtime.lazy import special

_PRIOR_ROWS = 2  # with the typical group's scatter, which steady the size of a small group


@dataclass(frozen=True, kw_only=True)
class ByGroup(Structure):
    name: ClassVar[str] = "by_group"
    stage: ClassVar[int] = 1
    can_be_named: ClassVar[bool] = True
    needs: ClassVar[str] = "two groups or more, with several rows each"
    steers_search: ClassVar[bool] = True
    ratios: tuple[float, ...] = ()  # of each group's scatter to the root mean square of all, which a new group gets

    @classmethod
    def members(cls, curve: Curve, residuals: FloatArray, freedom: int, is_sure: bool) -> list[tuple[Structure, float]]:
        data = curve.data
        if data.groups is None or not data.has_groups or (data.has_stated_noise and not is_sure):
            return []
        squares, counts = (np.bincount(data.groups, own, len(data.labels)) for own in (residuals**2, None))
        spare = (counts - (len(residuals) - freedom) / np.count_nonzero(counts)).clip(0)
        if not (spare >= 1).any() or not (typical := np.median(squares[spare >= 1] / spare[spare >= 1])):
            return []
        variances = (squares + _PRIOR_ROWS * typical) / (spare + _PRIOR_ROWS)
        variances = np.maximum(variances, squares / spare.clip(_PRIOR_ROWS + 2))  # a noisy group is not made quieter
        cost = special.chdtri(max(np.count_nonzero(spare >= 1) - 1, 1), special.chdtrc(1, 2 * FINDING_COST)) / 2
        return [(cls(ratios=tuple(np.sqrt(variances / variances.mean()).tolist())), float(cost))]

    @property
    def parameters(self) -> int:
        return len(self.ratios) - 1

    def of_groups(self, places: IntArray | None) -> Structure:
        return replace(
            self, ratios=() if places is None or not self.ratios else tuple(np.take(self.ratios, places).tolist())
        )

    def sizes(self, values: FloatArray, groups: IntArray | None) -> FloatArray:
        return np.ones_like(values) if groups is None or not self.ratios else np.append(self.ratios, 1.0)[groups]

    def freedom(self, data: Dataset, freedom: int) -> int:
        return min(freedom, 2 * (freedom // len(data.labels) + _PRIOR_ROWS))

    def describe(self, target: str, data: Dataset) -> str:
        low, high = (f"{self.ratios[j]:.2g} times that in {data.labels[j]}" for j in np.argsort(self.ratios)[[0, -1]])
        return f"It differs by group, from {low} to {high}."
