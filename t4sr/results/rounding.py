"""Numbers with only the digits that mean something."""

import math
import re

import numpy as np

from t4sr.arrays import FloatArray
from t4sr.fitting.estimate import Estimate

_FINEST = 1e-11  # the share of y that rounding may change when there is no scatter
_MANY_DIGITS = 11


def significant(value: float, error: float) -> str:
    """The value down to the second digit of its error, with at least two digits."""
    if not (value and math.isfinite(value) and 0 < error < math.inf):
        return f"{value:.12g}"
    digits = min(max(math.floor(math.log10(abs(value))) - math.floor(math.log10(error)) + 2, 2), 17)
    if digits >= _MANY_DIGITS or 10**digits <= abs(value) < 1e6:
        return repr(float(f"{value:.{digits}g}")).removesuffix(".0")
    return re.sub(r"\.(?=e|$)", "", f"{value:#.{digits}g}")


def resolutions(estimate: Estimate, level: float) -> FloatArray:
    """Each constant's error if all the others were known, for values of y near `level`.

    Rounded at the second digit of this, and not of its own error, which correlations can make far larger, a constant
    moves no row by more than a twentieth of the scatter.
    """
    if estimate.by_group:
        return np.min([resolutions(estimate.of_group(g), level) for g in range(len(estimate.by_group.values))[:8]], 0)
    free, found = estimate.model.free, np.zeros(len(estimate.spread))
    sizes = np.hypot.reduce(estimate.spread, axis=1, initial=0.0)[free]
    noise = estimate.scatter * estimate.likelihood.size_at(np.array(level))
    try:
        inverse = np.linalg.inv(estimate.spread[np.ix_(free, free)] / sizes[:, None])
        found[free] = sizes / np.hypot.reduce(inverse, axis=0, initial=0.0) * max(1.0, _FINEST * level / noise)
    except np.linalg.LinAlgError:  # no scatter at all
        pass
    return np.nan_to_num(found, posinf=0.0)
