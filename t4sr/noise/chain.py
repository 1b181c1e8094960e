"""Errors of which a share is passed on from row to row. Their covariance has a banded inverse, so it costs little."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.noise.structure import Curve, Structure
from t4sr.runtime.arrays import FloatArray, IntArray
from t4sr.runtime.lazy import lapack


def _solved(below: FloatArray, by_row: FloatArray, way: str = "N") -> FloatArray:
    """With the matrix that has 1 on its diagonal, and these entries below it."""
    assert by_row.size  # SciPy's wrapper would write out of bounds
    bands = np.vstack([np.ones(len(below) + 1), np.append(below, 0.0)])
    return lapack.dtbtrs(bands, by_row.T, uplo="L", trans=way, diag="U")[0].T


@dataclass(frozen=True, kw_only=True)
class Chain(Structure):
    stage: ClassVar[int] = 2
    is_correlation: ClassVar[bool] = True
    can_be_named: ClassVar[bool] = True
    share: float = 0.0  # of the variance; the rest is each row's own

    @property
    def parameters(self) -> int:
        return 1

    def links(self, data: Dataset) -> tuple[IntArray, FloatArray]:
        """An order of the rows, and the correlation of the shared part between each and the next."""
        raise NotImplementedError

    def _bands(self, links: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The covariance of each error less `links` times the one before."""
        squares = np.append(0.0, links**2)
        return self.share * (1 - squares) + (1 - self.share) * (1 + squares), (self.share - 1) * links

    def whiten(self, curve: Curve, by_row: FloatArray) -> tuple[FloatArray, float]:
        order, links = self.links(curve.data)
        (variances, below, _), ordered = lapack.dpttrf(*self._bands(links)), by_row[:, order]
        ordered[:, 1:] -= links * ordered[:, :-1]
        whitened = np.empty_like(ordered)
        whitened[:, order] = _solved(below, ordered) / np.sqrt(variances)
        return whitened, 0.5 * float(np.log(variances).sum())

    def correlate(self, data: Dataset, by_row: FloatArray) -> FloatArray:
        order, links = self.links(data)
        (middle, beside), inner = self._bands(links), _solved(-links, by_row[:, order], "T")
        product = middle * inner
        product[:, 1:] += beside * inner[:, :-1]
        product[:, :-1] += beside * inner[:, 1:]
        inner[:, order] = _solved(-links, product)
        return inner
