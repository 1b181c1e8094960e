"""The doubt about a new measurement when the form, too, is in doubt."""

import math
from collections.abc import Sequence

import numpy as np

from t4sr.inference.posterior import Posterior
from t4sr.results.law import Law
from t4sr.runtime.arrays import FloatArray, IntArray
from t4sr.runtime.lazy import special

_COVERED = math.erf(math.sqrt(2))  # within two standard deviations
_ROWS_AT_ONCE = 2**14
_BISECTIONS = 9


def _widening(posterior: Posterior) -> float:
    """Of a deviation, as Student's t is wider, since the size of the noise is itself an estimate."""
    return float(special.stdtrit(max(posterior.freedom, 2), special.ndtr(2)) / 2)


def _half_width(gaps: FloatArray, deviations: FloatArray, shares: FloatArray) -> FloatArray:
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


def mixed(laws: Sequence[Law], gaps: FloatArray, deviations: FloatArray) -> FloatArray:
    """A deviation such that two of them, either side of the chosen law, hold 95% of what all the laws expect.

    Each counts by its support. The mixture's own variance would be at the mercy of one unlikely rival's pole.
    """
    shares, widths = np.array(
        [[1.0 if law.support is None else law.support, _widening(law._posterior)] for law in laws]
    ).T
    return _half_width(gaps, deviations * widths[:, None], shares / shares.sum()) / 2


def band(chosen: Law, alternatives: Sequence[Law], inputs: FloatArray, groups: IntArray | None) -> FloatArray:
    """The `mixed` deviation at each row of a table."""
    parts = [np.empty(0)]
    for start in range(0, len(inputs), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        rows = inputs[part], None if groups is None else groups[part]
        gaps = np.abs([law._posterior.predict(*rows) for law in alternatives] - chosen._posterior.predict(*rows))
        parts.append(
            mixed(alternatives, gaps, np.array([np.hypot(*law._posterior.deviations(*rows)) for law in alternatives]))
        )
    return np.concatenate(parts)
