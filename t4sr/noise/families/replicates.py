"""Replicates that share an error, as readings of one sample share that of its preparation."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.noise.chain import Chain
from t4sr.noise.structure import FINDING_COST, Curve, Structure
from t4sr.runtime.arrays import FloatArray, IntArray


@dataclass(frozen=True, kw_only=True)
class Replicates(Chain):
    name: ClassVar[str] = "replicates"
    needs: ClassVar[str] = "rows with the same inputs"
    steers_search: ClassVar[bool] = True
    columns: tuple[int, ...] = ()  # in which replicates agree

    @classmethod
    def members(cls, curve: Curve, residuals: FloatArray, freedom: int, is_sure: bool) -> list[tuple[Structure, float]]:
        """About the share that an analysis of variance gives."""
        if (columns := curve.data.replicated_in(curve.columns)) is None:
            return []
        order, settings = curve.data.by_setting(columns)
        counts, ordered = np.bincount(settings), residuals[order]
        means, repeats = np.bincount(settings, ordered) / counts, len(order) - len(counts)
        within = np.sum((ordered - means[settings]) ** 2) / repeats
        between = counts @ means**2 / max(freedom - repeats, 1)
        if freedom <= repeats or not (is_sure or between > 1.2 * within):
            return []
        odds = np.clip((between / (within + 1e-300) - 1) / counts.mean(), 1e-3, 1e8) * np.array([0.5, 1.0, 2.0])
        return [(cls(share=float(own / (1 + own)), columns=columns), 0.6 * FINDING_COST) for own in odds]

    def links(self, data: Dataset) -> tuple[IntArray, FloatArray]:
        order, settings = data.by_setting(self.columns)
        return order, 1.0 - np.diff(settings)

    def freedom(self, data: Dataset, freedom: int) -> int:
        return freedom - int(self.links(data)[1].sum())

    def describe(self, target: str, data: Dataset) -> str:
        return f"Replicates share {min(self.share, 0.99):.0%} of their variance, as readings of one sample do."
