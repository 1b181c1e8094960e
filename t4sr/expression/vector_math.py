"""exp, log, sin and their kin without branches or library calls, so that loops over rows are vectorised.

Each reduces its argument and sums a Taylor series, and is right to a few units in the last place.
"""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from t4sr.runtime.compiled import elementwise

# Leading parts end in zero bits, so that their product with a small whole number is exact.
_LN2_LEADING, _LN2_REST = 6.93147180369123816490e-01, 1.90821492927058770002e-10
_HALF_PI_PARTS = (1.57079632673412561417e00, 6.07710050630396597660e-11, 2.02226624879595063154e-21)
_WHOLE = 1.5 * 2.0**52  # adding it leaves a whole number in the low bits of a float
_WHOLE_BITS = int(np.float64(_WHOLE).view(np.int64))
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))

_EXP_SERIES = tuple(1 / math.factorial(n) for n in range(13, 1, -1))
_ATANH_SERIES = tuple(1 / n for n in range(21, 1, -2))
_SIN_SERIES = tuple((-1) ** (n // 2) / math.factorial(n) for n in range(17, 1, -2))
_COS_SERIES = tuple((-1) ** (n // 2) / math.factorial(n) for n in range(16, 0, -2))


def _reinterpret(source: Any, target: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(target))

    return intrinsic(lambda typing_context, value: (target(source), generate))


_bits_of = _reinterpret(types.float64, types.int64)
_from_bits = _reinterpret(types.int64, types.float64)


@elementwise
def _horner(x: float, coefficients: tuple[float, ...]) -> float:
    total = 0.0
    for coefficient in coefficients:
        total = total * x + coefficient
    return total


@elementwise
def _two_to_the(whole: float) -> float:
    return _from_bits((_bits_of(whole + _WHOLE) + 1023) << 52)


@elementwise
def _split_exp(x: float) -> tuple[float, float]:
    """The pair (e, k) with exp(x) = (1 + e) * 2**k."""
    k = np.rint(x * (1 / math.log(2)))
    r = (x - k * _LN2_LEADING) - k * _LN2_REST
    return r + r * r * _horner(r, _EXP_SERIES), k


@elementwise
def exp(x: float) -> float:
    x = 710.0 if x > 710.0 else x
    x = -746.0 if x < -746.0 else x
    excess, k = _split_exp(x)
    half = np.rint(0.5 * k)  # 2**k alone can overflow where the result does not
    return (1.0 + excess) * _two_to_the(half) * _two_to_the(k - half)


@elementwise
def _expm1_of_size(x: float) -> float:
    excess, k = _split_exp(40.0 if abs(x) > 40.0 else abs(x))
    scale = _two_to_the(k)
    return excess * scale + (scale - 1.0)


@elementwise
def tanh(x: float) -> float:
    e = _expm1_of_size(2.0 * x)
    return math.copysign(e / (e + 2.0), x)


@elementwise
def sinh_cosh(x: float) -> tuple[float, float]:
    grown, e = exp(abs(x)), _expm1_of_size(x)
    sinh = 0.5 * (e + e / grown) if abs(x) < 30.0 else 0.5 * grown
    return math.copysign(sinh, x), 0.5 * (grown + 1.0 / grown)


@elementwise
def log(x: float) -> float:
    subnormal = x < 2.0**-1022
    bits = _bits_of(x * 2.0**54 if subnormal else x)
    exponent = (bits - _SQRT_HALF_BITS) >> 52
    mantissa = _from_bits(bits - (exponent << 52))
    k = (_from_bits(exponent + _WHOLE_BITS) - _WHOLE) - (54.0 if subnormal else 0.0)
    s = (mantissa - 1.0) / (mantissa + 1.0)
    result = k * _LN2_LEADING + (2.0 * s + (2.0 * s * s * s * _horner(s * s, _ATANH_SERIES) + k * _LN2_REST))
    result = x if x == np.inf else result
    result = -np.inf if x == 0.0 else result
    return result if x >= 0.0 else np.nan


@elementwise
def sin_cos(x: float) -> tuple[float, float]:
    x = x if abs(x) < 1e14 else np.nan  # no digit of the phase is left
    k = np.rint(x * (2 / math.pi))
    r = ((x - k * _HALF_PI_PARTS[0]) - k * _HALF_PI_PARTS[1]) - k * _HALF_PI_PARTS[2]
    sin, cos = r + r * r * r * _horner(r * r, _SIN_SERIES), 1.0 + r * r * _horner(r * r, _COS_SERIES)
    quarter = _bits_of(k + _WHOLE)
    first, second = (cos if quarter & 1 else sin), (sin if quarter & 1 else cos)
    return (-first if quarter & 2 else first), (-second if (quarter + 1) & 2 else second)


@elementwise
def cos_and_slope(x: float) -> tuple[float, float]:
    sin, cos = sin_cos(x)
    return cos, -sin


@elementwise
def tan_and_slope(x: float) -> tuple[float, float]:
    sin, cos = sin_cos(x)
    return sin / cos, 1.0 / (cos * cos)


@elementwise
def tanh_and_slope(x: float) -> tuple[float, float]:
    value = tanh(x)
    return value, 1.0 - value * value


@elementwise
def power_and_slopes(a: float, b: float) -> tuple[float, float, float]:
    """a**b, with its derivatives by a and by b."""
    logarithm = log(abs(a))
    size = exp(b * logarithm) if b != 0.0 else 1.0
    sign = (1.0 if np.rint(0.5 * b) == 0.5 * b else -1.0) if np.rint(b) == b else np.nan
    value = size * sign if a < 0.0 else size
    return value, b * value / a, (value * logarithm if a != 0.0 else 0.0)
