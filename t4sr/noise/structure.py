"""What sets rows apart beyond the noise's family: sizes that differ, errors that go together, limits, errors in x.

A new structure is one file in `families/`, with a subclass that overrides what differs. Its fields are stored.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.runtime.arrays import FloatArray, IntArray

FINDING_COST = 2.5  # in nats: plain noise shows so much of one structure in about one table of fifty


class Curve(NamedTuple):
    """A formula with its constants, on some rows."""

    data: Dataset
    mean: FloatArray
    columns: Sequence[int]  # that the formula uses
    unit: float = 1.0  # the error in y that is a residual of 1, on a row of weight 1
    scale: float = 1.0  # the noise's standard deviation, as a residual
    #: At other inputs: its values, and their slopes by its constants and by these columns, each [n, row].
    at: Callable[[FloatArray, list[int]], tuple[FloatArray, FloatArray, FloatArray]] | None = None


@dataclass(frozen=True, kw_only=True)
class Structure:
    """It acts on the family's residuals. `by_row` holds their slopes [constant, row], and them as a last row."""

    name: ClassVar[str]
    stage: ClassVar[int] = 0  # those of lower stages act first
    is_correlation: ClassVar[bool] = False  # a noise has at most one
    can_be_named: ClassVar[bool] = False  # in `noise=`
    needs: ClassVar[str] = ""  # what the rows must then have
    needs_scale: ClassVar[bool] = False  # the fit depends on the size of the noise
    steers_search: ClassVar[bool] = False  # each form is weighed with it, where it has rows to show in
    is_fitted: bool = False  # the constants were fitted under it; otherwise only their errors allow for it

    @classmethod
    def stated_by(cls, data: Dataset) -> "Structure | None":
        return None

    @classmethod
    def members(
        cls, curve: Curve, residuals: FloatArray, freedom: int, is_sure: bool
    ) -> list[tuple["Structure", float]]:
        """Those worth trying on these residuals, with their costs in nats. `is_sure` skips the first, quick test."""
        return []

    @property
    def parameters(self) -> int:
        return 0

    def of_groups(self, places: IntArray | None) -> "Structure":
        """For rows of only these groups; or of others, which it knows nothing of."""
        return self

    def sizes(self, values: FloatArray, groups: IntArray | None) -> FloatArray:
        """What it multiplies the size of the noise by."""
        return np.ones_like(values)

    def whiten(self, curve: Curve, by_row: FloatArray) -> tuple[FloatArray, float]:
        """Also returns what that takes from the log-likelihood: half of the log-determinant of the covariance."""
        sizes = self.sizes(curve.mean, curve.data.groups)
        return by_row / sizes, float(np.log(sizes).sum())

    def inform(self, curve: Curve, by_row: FloatArray) -> FloatArray:
        """Like `whiten`, with slopes whose products are the information, and residuals that are alike on all rows."""
        return self.whiten(curve, by_row)[0]

    def correlate(self, data: Dataset, by_row: FloatArray) -> FloatArray:
        """Times the rows' correlation matrix."""
        return by_row

    def nuisance(self, curve: Curve, residuals: FloatArray) -> tuple[FloatArray, float] | None:
        """If the doubt about the noise's size adds to the constants': the slopes by it, and its further precision."""
        return None

    def scale(self, curve: Curve, residuals: FloatArray, scatter: float) -> float:
        """The size of the noise, from the family's residuals and the scatter of the whitened ones."""
        return scatter

    def freedom(self, data: Dataset, freedom: int) -> int:
        """What is left of the degrees of freedom with which the errors are known."""
        return freedom

    def describe(self, target: str, data: Dataset) -> str:
        raise NotImplementedError
