"""Whether an axis is linear or logarithmic, and where a control at zero stands on the latter."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from t4sr.prior.experiments import meanings
from t4sr.runtime.arrays import FloatArray

MOST_CURVES = 12  # that one panel can tell apart
_LEAST_RATIOS = {"dose": 20.0, "time": 3000.0, "age": 3000.0}  # of the ends of a logarithmic axis, as the fields draw
_LEAST_RATIO, _ROWS_TO_JUDGE = 99.0, 2003
_GAP = 0.2  # between a control and the first dose, as a share of the doses' range


class Scale(NamedTuple):
    is_log: bool = False
    zero_at: float | None = None  # the place of 0 on a logarithmic axis
    break_at: float | None = None  # between that and the other values

    @classmethod
    def of(cls, values: FloatArray, name: str = "", is_log: bool | None = None) -> "Scale":
        """By default logarithmic for values that span decades, and lie more evenly in them."""
        levels = np.unique(values[np.isfinite(values)])
        if len(positive := levels[levels > 0]) < 2 or levels[0] < 0:
            return cls()
        low, high, middle = positive[0], positive[-1], np.median(positive)
        if is_log is None:
            least = min((_LEAST_RATIOS.get(own, np.inf) for own in meanings(name, "") or ()), default=np.inf)
            is_even = abs(np.log(middle / low) / np.log(high / low) - 0.5) < abs((middle - low) / (high - low) - 0.5)
            is_log = bool(is_even and len(positive) > 2 and high > low * (least if least < np.inf else _LEAST_RATIO))
        gap = float(high / low) ** _GAP
        return cls(True, low / gap, low / gap**0.55) if is_log and levels[0] == 0 else cls(is_log)

    def placed(self, values: FloatArray) -> FloatArray:
        return values if self.zero_at is None else np.where(values == 0, self.zero_at, values)

    def grid(self, values: FloatArray, count: int, past: float = 0.0) -> FloatArray:
        """For a curve through these values, and a share of their range further. A control's 0 comes first."""
        if self.is_log:
            low, high = values[values > 0].min(initial=np.inf), values.max()
            if high <= 0:
                return np.zeros(1)
            start = low / (high / low) ** (past / 3)
            if has_control := self.break_at is not None and values.min() == 0:
                start = (float(self.break_at or low) ** 3 * low) ** 0.25
            return np.r_[[0.0] * bool(has_control), np.geomspace(start, high * (high / low) ** (past / 2), count)]
        low, reach = values.min(), past * np.ptp(values)
        return np.linspace(max(low - reach / 2, low / 2 if low >= 0 else -np.inf), values.max() + reach, count)


def most_varied(inputs: FloatArray, columns: Iterable[int]) -> int:
    """The column with the most values, along which a curve is best drawn."""
    some = inputs[:: -(-len(inputs) // _ROWS_TO_JUDGE)]
    return max(columns, key=lambda j: len(np.unique(some[:, j])))
