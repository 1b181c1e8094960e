"""How large the errors of measurement are: of one size, or in proportion to the value."""

from typing import NamedTuple

import numpy as np

from t4sr.arrays import FloatArray
from t4sr.dynamics.series import Series

EXACT = 3e-7  # of a state's spread: smaller errors may be those of an integrator
NEARLY_CLEAN = 1e-4  # noise, as a share of a state's spread
_KNEE_COST = 1.5  # in nats
_KNEES = (0.3, 0.03, 0.003)  # times a state's typical size


class Noise(NamedTuple):
    knees: FloatArray  # by state: errors are in proportion to the value above it. Infinite for errors of one size
    scales: FloatArray  # by state, in units of `size_at`

    @property
    def is_relative(self) -> bool:
        return bool(np.isfinite(self.knees).all())

    @property
    def cost(self) -> float:
        return _KNEE_COST * self.is_relative

    def size_at(self, values: FloatArray) -> FloatArray:
        return np.hypot(values, self.knees) if self.is_relative else np.ones_like(values)

    def size_of(self, measured: FloatArray, fitted: FloatArray) -> FloatArray:
        """At the fitted values, since the measured ones would bias a fit, but never far from the measured ones."""
        own = self.size_at(np.where(np.isnan(measured), fitted, measured))
        return self.size_at(fitted).clip(0.7 * own, own / 0.7)


def kinds_of_noise(series: Series) -> list[Noise]:
    typical = np.sqrt(np.nanmean(series.y**2, axis=0))
    return [Noise(share * typical, np.ones(len(typical))) for share in (np.inf, *_KNEES)]


def likeliest_noise(series: Series, fitted: FloatArray) -> Noise:
    """For these values on all rows."""
    found, y = [], series.y
    is_clean = (np.sqrt(np.nanmean((y - fitted) ** 2, axis=0)) < NEARLY_CLEAN * series.spread).all()
    for kind in kinds_of_noise(series)[: 1 if is_clean else None]:
        sizes = np.where(np.isnan(y), np.nan, kind.size_of(y, fitted))
        scales = np.sqrt(np.nanmean(((y - fitted) / sizes) ** 2, axis=0)) + 1e-300
        found.append((np.nansum(np.log(scales * sizes)) + kind.cost, kind._replace(scales=scales)))
    return min(found, key=lambda pair: pair[0])[1]
