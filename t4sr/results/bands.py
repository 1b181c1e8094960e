"""The doubt about a new measurement when the form, too, is in doubt."""

import math
from collections.abc import Sequence

import numpy as np

from t4sr.arrays import FloatArray, IntArray
from t4sr.fitting.estimate import Estimate
from t4sr.lazy import special
from t4sr.results.law import Law

_COVERED = math.erf(math.sqrt(2))  # within two standard deviations
_ROWS_AT_ONCE = 2**14
_BISECTIONS = 9


def widening(estimate: Estimate) -> float:
    """Of a deviation, as Student's t is wider, since the size of the noise is itself an estimate."""
    return float(special.stdtrit(max(estimate.freedom, 2), special.ndtr(2)) / 2)


def half_width(gaps: FloatArray, deviations: FloatArray, shares: FloatArray) -> FloatArray:
    """Of the interval about 0 that holds as much of the mixture [law, row] as two deviations do of a Gaussian."""
    has_value = np.isfinite(gaps + deviations)
    gaps, deviations = np.where(has_value, gaps, gaps[0]), np.where(has_value, deviations, deviations[0]) + 1e-300
    low, high = 2 * deviations[0], (gaps + 2 * deviations).max(axis=0)
    high = np.minimum(high, 1e6 * low)
    for _ in range(_BISECTIONS):
        middle = np.sqrt(low) * np.sqrt(high)
        covers = (
            shares @ (special.ndtr((middle - gaps) / deviations) - special.ndtr((-middle - gaps) / deviations))
            >= _COVERED
        )
        low, high = np.where(covers, low, middle), np.where(covers, middle, high)
    return high


def band(chosen: Law, alternatives: Sequence[Law], inputs: FloatArray, groups: IntArray | None) -> FloatArray:
    """A deviation such that two of them, either side of the chosen law, hold 95% of what all the laws expect.

    Each counts by its support. The mixture's own variance would be at the mercy of one unlikely rival's pole.
    """
    shares, parts = np.array([law.support or 0.0 for law in alternatives]), [np.empty(0)]
    for start in range(0, len(inputs), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        rows = inputs[part], None if groups is None else groups[part]
        gaps = np.abs([law._estimate.predict(*rows) for law in alternatives] - chosen._estimate.predict(*rows))
        deviations = np.array(
            [np.hypot(*law._estimate.deviations(*rows)) * widening(law._estimate) for law in alternatives]
        )
        parts.append(half_width(gaps, deviations, shares / shares.sum()) / 2)
    return np.concatenate(parts)
