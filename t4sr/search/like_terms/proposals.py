"""Where the next term of a sum may go, by what the others leave over; and starts for its baseline."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from t4sr.inference import periodogram
from t4sr.model.like_terms import ORIGIN, Bounds
from t4sr.runtime.arrays import FloatArray

Term = dict[str, float]
_NARROWEST, _MOST_WIDTHS = 2.0, 500  # steps between rows; and widths in the range, of a proposed peak
_ALONE = 0.02  # the share of a new term that counts as its own, however much the others can imitate
_RATES = np.geomspace(0.3, 8, 9)  # of a baseline, over the range


class Proposals:
    def __init__(self, x: FloatArray, weight: FloatArray, origin: float) -> None:
        """`weight` turns a change in y into one of the residual."""
        self.x, self.weight, self.origin, self.span = x, weight, origin, float(np.ptp(x))
        self.step = float(np.median(np.diff(np.unique(x))))

    def bounds(self, family: str) -> Bounds:
        low, high = self.x.min() - 0.05 * self.span, self.x.max() + 0.05 * self.span
        return {
            "peaks": {"mu": (low, high), "w": (_NARROWEST * self.step, self.span)},
            "decays": {"k": (0.0, math.inf)},
            "waves": {"T": (2 * self.step, self.span), "k": (0.0, math.inf)},
        }[family]

    @cached_property
    def _peaks(self) -> tuple[list[Term], FloatArray]:
        narrowest = max(1.3 * _NARROWEST * self.step, self.span / _MOST_WIDTHS)
        widths = np.exp(np.arange(math.log(self.span / 3), math.log(narrowest), -0.45))
        grid = np.array([(mu, w) for w in widths for mu in np.arange(self.x.min() + w / 3, self.x.max(), w / 2.5)])
        squares = np.square(((self.x - grid[:, :1]) * (2 / grid[:, 1:])).astype(np.float32))
        return [{"mu": mu, "w": w} for mu, w in grid.tolist()], 1 / np.square(1 + 0.414 * squares)

    @cached_property
    def _decays(self) -> tuple[list[Term], FloatArray]:
        rates = np.geomspace(0.3 / self.span, 2 / max(np.unique(self.x)[1] - self.origin, 1e-3 * self.step), 30)
        return [{"k": rate} for rate in rates.tolist()], np.exp(-rates[:, None] * (self.x - self.origin))

    def _best_of(
        self, grid: tuple[list[Term], FloatArray], misses: FloatArray, slopes: FloatArray, sign: float
    ) -> Iterator[Term]:
        """A matched filter, less what the constants so far can do: it finds a shoulder too. No two are alike."""
        terms, curves = grid[0], grid[1] * (self.weight / self.weight.max()).astype(np.float32)
        known = np.linalg.qr(np.nan_to_num(slopes.T))[0]
        along, whole = curves @ (misses - known @ (known.T @ misses)).astype(np.float32), np.square(curves).sum(axis=1)
        own = (1 + _ALONE) * whole - np.square(curves @ known.astype(np.float32)).sum(axis=1)
        gains = np.nan_to_num(along**2 / own * (sign * along >= 0))
        while gains[best := gains.argmax()] > 0:
            size = along[best] / np.sqrt(own[best] * whole[best]) / self.weight.max()
            yield terms[best] | {"A": float(size)}
            gains[curves @ curves[best] > 0.5 * np.sqrt(whole * whole[best])] = 0.0

    def _waves(self, misses: FloatArray) -> Iterator[Term]:
        along, signal = self.x - self.origin, misses / self.weight
        frequencies = periodogram.frequencies_along(along, 4000)
        for peak in periodogram.peaks(along, (signal - signal.mean())[None], frequencies, 2):
            period, phase = math.tau / peak.frequency, float(np.angle(peak.phasor))
            yield {"A": abs(peak.phasor), "T": period, "phi": phase, "k": 0.3 / self.span}

    def terms(self, family: str, misses: FloatArray, slopes: FloatArray, sign: float) -> Iterator[Term]:
        """The most promising first. `misses` are the residuals of measured less fitted. A `sign` of 0 allows both."""
        if family == "waves":
            return self._waves(misses)
        return self._best_of(self._peaks if family == "peaks" else self._decays, misses, slopes, sign)

    def halves(self, peaks: list[Term], misses: FloatArray) -> list[Term]:
        """With the peak under which most is left over split in two."""
        worst = max(peaks, key=lambda own: np.square(misses[np.abs(self.x - own["mu"]) < own["w"]]).sum())
        parts = (
            {"A": 0.7 * worst["A"], "mu": worst["mu"] + side * worst["w"], "w": 0.7 * worst["w"]}
            for side in (-0.25, 0.25)
        )
        return [*(own for own in peaks if own is not worst), *(worst | own for own in parts)]

    def baseline(self, names: list[str], wanted: FloatArray) -> Term:
        """The values of these constants of a baseline, by least squares."""
        along, found = self.x - self.origin, []
        for rate in np.r_[_RATES, -_RATES] / self.span if "rate" in names else [0.0]:
            columns = {"y0": along**0, "slope": along, "bend": along**2, "B": np.exp(-rate * along)}
            design = np.array([columns[name] for name in names if name in columns]).reshape(-1, len(along)).T
            values = np.linalg.lstsq(design / (sizes := np.abs(design).max(axis=0)), wanted, rcond=None)[0] / sizes
            linear = dict(zip((name for name in names if name in columns), values.tolist(), strict=True))
            found.append((np.square(design @ values - wanted).sum(), linear | {"rate": rate, ORIGIN: self.origin}))
        return min(found, key=lambda pair: pair[0])[1]
