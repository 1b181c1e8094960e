"""Inputs that are measured with errors: each row counts by its distance from the curve (orthogonal regression)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.noise.structure import Curve, Structure
from t4sr.runtime.arrays import FloatArray
from t4sr.runtime.wording import shortened

_STEPS = 20


@dataclass(frozen=True, kw_only=True)
class ErrorsInX(Structure):
    """Without stated errors of y, their size is what the errors of x leave unexplained."""

    name: ClassVar[str] = "errors_in_x"
    stage: ClassVar[int] = -1
    needs_scale: ClassVar[bool] = True

    @classmethod
    def stated_by(cls, data: Dataset) -> Structure | None:
        return None if data.input_sd is None else cls(is_fitted=True)

    def whiten(self, curve: Curve, by_row: FloatArray) -> tuple[FloatArray, float]:
        """Finds the nearest point of the curve for each row, and takes the residual from the tangent there."""
        data = curve.data
        assert data.input_sd is not None
        if not (columns := [j for j in curve.columns if data.input_sd[:, j].any()]) or not curve.at:
            return by_row, 0.0
        of_y = (data.sigma or curve.scale * curve.unit) / data.weight
        of_x, inputs = data.input_sd.T[columns], data.inputs.copy()
        shifts, trial, least = np.zeros_like(of_x), np.zeros_like(of_x), np.full(len(of_y), np.inf)  # in deviations
        by_row, widening = by_row.copy(), np.ones(len(of_y))
        for _ in range(_STEPS):
            inputs[:, columns] = data.inputs[:, columns] + (trial * of_x).T
            values, by_constant, by_input = curve.at(inputs, columns)
            misses, slopes = (values - data.y) / of_y, by_input * of_x / of_y
            is_nearer = (distances := misses**2 + (trial**2).sum(axis=0)) <= least * (1 + 1e-9)
            gaps, squares = misses - (slopes * trial).sum(axis=0), 1 + (slopes**2).sum(axis=0)
            at_the_tangent = np.vstack([by_constant, gaps * of_y]) * data.weight / curve.unit / np.sqrt(squares)
            least, shifts = np.where(is_nearer, distances, least), np.where(is_nearer, trial, shifts)
            by_row, widening = np.where(is_nearer, at_the_tangent, by_row), np.where(is_nearer, squares, widening)
            trial = np.where(is_nearer, -slopes * gaps / squares, (trial + shifts) / 2)
            if np.abs(trial - shifts).max() < 1e-5:
                break
        return by_row, 0.5 * float(np.log(widening).sum())

    def scale(self, curve: Curve, residuals: FloatArray, scatter: float) -> float:
        """If the errors of x explain more than is left, they still stand as they were stated."""
        return scatter if curve.data.sigma else max(scatter, 0.01 * float(np.sqrt(np.mean(residuals**2))))

    def describe(self, target: str, data: Dataset) -> str:
        uncertain = np.compress([] if data.input_sd is None else data.input_sd.any(axis=0), data.names)
        return f"The errors of {shortened(uncertain) or 'the inputs'} count too."
