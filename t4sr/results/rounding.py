"""Numbers with only the digits that mean something."""

import math
import re

import numpy as np

from t4sr.inference.posterior import Posterior
from t4sr.runtime.arrays import FloatArray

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


def resolutions(posterior: Posterior, level: float) -> FloatArray:
    """Each constant's error if all the others were known, for values of y near `level`.

    Rounded at the second digit of this, and not of its own error, which correlations can make far larger, a constant
    moves no row by more than a twentieth of the scatter.
    """
    if posterior.by_group:
        return np.min([resolutions(posterior.of_group(g), level) for g in range(len(posterior.by_group.values))[:8]], 0)
    free, found = posterior.model.free, np.zeros(len(posterior.factor))
    sizes = np.hypot.reduce(posterior.factor, axis=1, initial=0.0)[free]
    coarser = max(1.0, _FINEST * level / posterior.noise.std(np.array(level))) if level else 1.0
    try:
        inverse = np.linalg.inv(posterior.factor[np.ix_(free, free)] / sizes[:, None])
        found[free] = sizes / np.hypot.reduce(inverse, axis=0, initial=0.0) * coarser
    except np.linalg.LinAlgError:  # no scatter at all
        pass
    return np.nan_to_num(found, posinf=0.0)
