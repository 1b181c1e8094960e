"""Limits of detection: such a row counts by the chance that its value lies beyond the limit (Tobin's likelihood)."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.noise.structure import Curve, Structure
from t4sr.runtime.arrays import FloatArray, IntArray
from t4sr.runtime.lazy import special

_FARTHEST = 25.0  # standard deviations on the right side of a limit, past which a row says nothing


def _tails(curve: Curve, residuals: FloatArray, scale: float) -> tuple[IntArray, FloatArray, FloatArray, FloatArray]:
    """The limits' rows and sides, how many deviations the curve lies beyond each, and the inverse Mills ratio there."""
    assert curve.data.censored is not None
    rows = np.flatnonzero(curve.data.censored)
    sides = 1.0 * curve.data.censored[rows]
    beyond = np.minimum(sides * residuals[rows] / scale, _FARTHEST)
    return rows, sides, beyond, math.sqrt(2 / math.pi) / special.erfcx(-beyond / math.sqrt(2))


def _information(beyond: FloatArray, mills: FloatArray) -> FloatArray:
    """Of a limit, as a share of a measurement's."""
    return np.where(beyond < -1e3, 1.0, (mills * (mills + beyond)).clip(0, 1))


@dataclass(frozen=True, kw_only=True)
class Censored(Structure):
    name: ClassVar[str] = "censored"
    stage: ClassVar[int] = 3
    needs_scale: ClassVar[bool] = True

    @classmethod
    def stated_by(cls, data: Dataset) -> Structure | None:
        return None if data.censored is None else cls(is_fitted=True)

    def whiten(self, curve: Curve, by_row: FloatArray) -> tuple[FloatArray, float]:
        rows, sides, beyond, mills = _tails(curve, by_row[-1], curve.scale)
        by_row, root = by_row.copy(), np.sqrt(-2 * special.log_ndtr(beyond))
        by_row[:-1, rows] *= mills / root
        by_row[-1, rows] = -sides * curve.scale * root
        return by_row, 0.0

    def inform(self, curve: Curve, by_row: FloatArray) -> FloatArray:
        """A limit's residual is drawn from those that it allows."""
        rows, sides, beyond, mills = _tails(curve, by_row[-1], curve.scale)
        by_row, draws = by_row.copy(), np.log(np.random.default_rng(0).random(len(rows)))
        by_row[:-1, rows] *= np.sqrt(_information(beyond, mills))
        by_row[-1, rows] = sides * curve.scale * special.ndtri_exp(draws + special.log_ndtr(beyond))
        return by_row

    def nuisance(self, curve: Curve, residuals: FloatArray) -> tuple[FloatArray, float] | None:
        """By Olsen's form of the likelihood, in which it is a sum of squares to second order."""
        rows, sides, beyond, mills = _tails(curve, residuals, curve.scale)
        slopes = residuals / curve.scale
        slopes[rows] = sides * beyond * np.sqrt(_information(beyond, mills))
        return None if curve.data.absolute_sigma else (slopes, len(residuals) - len(rows))

    def scale(self, curve: Curve, residuals: FloatArray, scatter: float) -> float:
        """The likeliest, by expectation and maximisation."""
        squares, scale = np.sum(residuals[curve.data.is_measured] ** 2), curve.scale
        for _ in range(20):
            _, _, beyond, mills = _tails(curve, residuals, scale)
            scale = max(math.sqrt((squares + scale**2 * np.sum(1 - mills * beyond)) / len(residuals)), 1e-15)
        return scale

    def freedom(self, data: Dataset, freedom: int) -> int:
        return freedom - int(np.count_nonzero(~data.is_measured))

    def describe(self, target: str, data: Dataset) -> str:
        return f"Rows that only bound {target} count by the chance of a value beyond their limit."
