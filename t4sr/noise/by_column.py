"""The noise of a time series: all states are of one family, and each has its own parameters."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.data.series import Series
from t4sr.noise.choice import families, family_named, structures
from t4sr.noise.noise import Additive, Noise
from t4sr.runtime.arrays import FloatArray, IntArray

EXACT = 3e-7  # of a state's standard deviation: smaller errors may be those of an integrator
NEARLY_CLEAN = 1e-4  # noise, as a share of a state's standard deviation


@dataclass(frozen=True, kw_only=True)
class ByColumn(Noise):
    """Its values are [..., state]."""

    columns: tuple[Noise, ...]
    cost: float = 0.0  # by the prior, in nats

    @property
    def scales(self) -> FloatArray:
        return np.array([noise.scale for noise in self.columns])

    def with_scales(self, scales: FloatArray) -> "ByColumn":
        pairs = zip(self.columns, scales.tolist(), strict=True)
        return replace(self, columns=tuple(replace(noise, scale=scale) for noise, scale in pairs))

    def size_at(self, values: FloatArray) -> FloatArray:
        return np.stack([noise.size_at(values[..., j]) for j, noise in enumerate(self.columns)], axis=-1)

    def std(self, values: FloatArray, groups: IntArray | None = None) -> FloatArray:
        return self.scales * self.size_at(values)

    def method(self, data: Dataset) -> str:
        return " and ".join(dict.fromkeys(noise.method(data) for noise in self.columns))

    def describe(self, target: str, data: Dataset) -> str:
        by_state = zip(self.columns, data.names, data.y.T, strict=False)
        sizes = [(name, noise.size_in_words(name, y)) for noise, name, y in by_state]
        words = "; ".join(size if f"of {name}" in size else f"{size} in {name}" for name, size in sizes)
        return f"The scatter is about {words}{' on a row of median weight' if np.ptp(data.weight) else ''}."

    def to_json(self) -> dict[str, Any]:
        return {"columns": [noise.to_json() for noise in self.columns]}


def size_near(noise: Noise, measured: FloatArray, fitted: FloatArray) -> FloatArray:
    """The size at the fitted values, since the measured ones would bias a fit; but never far from the measured ones."""
    own = noise.size_at(np.where(np.isnan(measured), fitted, measured))
    return noise.size_at(fitted).clip(0.7 * own, own / 0.7)


def has_one_size(series: Series) -> bool:
    """All columns share the size of a noise that the user names, as in least squares, unless they have weights."""
    return series.noise != "auto" and not np.ptp(series.weight)


def noises_for(series: Series) -> list[ByColumn]:
    """Those that it may have, additive noise first. The user's own weights leave nothing to choose."""
    found, y, name = [], series.y, series.noise
    name = Additive.name if name == "auto" and np.ptp(series.weight) else name
    for family in reversed(families().values()) if name == "auto" else filter(None, [families().get(name)]):
        for members in zip(*(family.for_state(state[~np.isnan(state)]) for state in y.T), strict=True):
            found.append(ByColumn(columns=tuple(noise for noise, _ in members), cost=members[0][1]))
    if not found or name in structures():
        raise ValueError(f"a system's noise is additive, relative or auto, not {name!r}; others are for tables")
    if series.noise != "auto" and (np.nan_to_num(y, nan=1.0) > 0).all():  # no value is near enough to 0 to need a floor
        return [ByColumn(columns=tuple(family_named(name).requested(state[~np.isnan(state)]) for state in y.T))]
    return found


def likeliest_noise(series: Series, fitted: FloatArray) -> ByColumn:
    """For these values on all rows."""
    found, y = [], series.y
    is_clean = (np.sqrt(np.nanmean((y - fitted) ** 2, axis=0)) < NEARLY_CLEAN * series.std).all()
    for noise in noises_for(series)[: 1 if is_clean else None]:
        sizes = np.where(np.isnan(y), np.nan, size_near(noise, y, fitted) / series.weight)
        scales = np.sqrt(np.nanmean(((y - fitted) / sizes) ** 2, axis=0)) + 1e-300
        if has_one_size(series):
            scales[:] = np.sqrt(np.nanmean(((y - fitted) / sizes) ** 2)) + 1e-300
        found.append((np.nansum(np.log(scales * sizes)) + noise.cost, noise.with_scales(scales)))
    return min(found, key=lambda pair: pair[0])[1]
