"""Errors that follow one another along an input: a first-order autoregression, under some noise of each row's own."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.noise.chain import Chain
from t4sr.noise.structure import FINDING_COST, Curve, Structure
from t4sr.runtime.arrays import FloatArray, IntArray

_FEWEST_SETTINGS = 12
_SHARES = {0.999: 0.5, 0.9: 1.5, 0.6: 1.5, 0.3: 1.5}  # with their further costs in nats


@dataclass(frozen=True, kw_only=True)
class Drifting(Chain):
    name: ClassVar[str] = "drifting"
    needs: ClassVar[str] = "an input with three values or more"
    column: int = 0
    correlation: float = 0.0  # from one value of that input to the next

    @classmethod
    def members(cls, curve: Curve, residuals: FloatArray, freedom: int, is_sure: bool) -> list[tuple[Structure, float]]:
        """Along the input in which neighbours are most alike."""
        data, alike = curve.data, {}
        columns = list(curve.columns) if data.inputs.shape[1] > 8 else range(data.inputs.shape[1])
        for column in columns:
            order, settings = data.by_setting([column])
            if settings[-1] + 1 >= (3 if is_sure else _FEWEST_SETTINGS) and np.ptp(data.inputs[:, column]):
                sums = np.bincount(settings, residuals[order])
                alike[column] = sums[1:] @ sums[:-1] / (sums @ sums + 1e-300) * len(sums) ** 0.5, len(sums)
        if not alike or not (is_sure or max(alike.values())[0] > 1):
            return []
        column, cost = max(alike, key=alike.__getitem__), FINDING_COST + float(np.log(len(alike)))
        cost += FINDING_COST * (data.replicated_in(curve.columns) is not None)  # it must beat their sharing alone
        longest = max(alike[column][1] / max(len(data.labels), 1) / 4, 2)  # a slower drift is an offset
        lengths = np.geomspace(0.5, longest, min(int(2.5 * np.log(2 * longest)) + 2, 10))
        return [
            (cls(share=share, column=column, correlation=float(np.exp(-1 / length))), cost + more)
            for length in lengths
            for share, more in _SHARES.items()
        ]

    def links(self, data: Dataset) -> tuple[IntArray, FloatArray]:
        order, settings = data.by_setting([self.column])
        links = self.correlation ** np.diff(settings)
        return order, links if data.groups is None else links * (np.diff(data.groups[order]) == 0)

    def freedom(self, data: Dataset, freedom: int) -> int:
        """From the error with which the correlation, and so the variance of a long mean, is known."""
        settings = min(freedom, data.by_setting([self.column])[1][-1] + 1)
        return max(round(settings / (1 + 4 * self.correlation / (1 - self.correlation))), min(freedom, 4))

    def describe(self, target: str, data: Dataset) -> str:
        along, alike = data.names[self.column], min(self.share * self.correlation, 0.99)
        return f"The noise drifts along {along}: neighbouring rows have a correlation of {alike:.2f}."
