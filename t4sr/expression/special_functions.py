"""Functions that compiled code lacks, each with its slopes. They are slower than those of `vector_math`."""

import math

import numpy as np

from t4sr.expression import vector_math as vm
from t4sr.runtime.compiled import inner

_FAR = 25.0  # from here on, Hankel's series reaches rounding; up to here, the midpoint rule does
_SINES = np.sin((np.arange(16) + 0.5) * math.pi / 32)
_OVER_ROOT_PI = 1 / math.sqrt(math.pi)


def _weideman(count: int) -> tuple[float, np.ndarray]:
    """The scale and coefficients of the rational series for Faddeeva's function (Weideman, 1994)."""
    scale, angles = math.sqrt(count / math.sqrt(2)), np.arange(1 - 2 * count, 2 * count) * math.pi / (2 * count)
    t = scale * np.tan(angles / 2)
    return scale, np.cos(np.arange(count, 0, -1)[:, None] * angles) @ (np.exp(-t * t) * (scale**2 + t * t)) / (
        4 * count
    )


_SCALE, _SERIES = (np.round(own, 15) for own in _weideman(40))  # rounded, so that every BLAS gives one cached code


@inner
def _hankel(order: int, x: float) -> float:
    term, even, odd = 1.0, 1.0, 0.0
    for k in range(1, 20):
        term *= (4 * order * order - (2 * k - 1) ** 2) / (8 * k * x) * (1.0 if k % 2 else -1.0)
        even, odd = (even, odd + term) if k % 2 else (even + term, odd)
    phase = x - (order + 0.5) * math.pi / 2
    return math.sqrt(2 / (math.pi * x)) * (even * math.cos(phase) - odd * math.sin(phase))


@inner
def _bessel(x: float) -> tuple[float, float]:
    """J0 and J1."""
    if not abs(x) < _FAR:
        return _hankel(0, abs(x)), math.copysign(1.0, x) * _hankel(1, abs(x))
    zeroth = first = 0.0
    for own in _SINES:
        sine, cosine = vm.sin_cos(x * own)
        zeroth, first = zeroth + cosine, first + own * sine
    return zeroth / len(_SINES), first / len(_SINES)


@inner
def j0(x: float) -> tuple[float, float]:
    zeroth, first = _bessel(x)
    return zeroth, -first


@inner
def j1(x: float) -> tuple[float, float]:
    zeroth, first = _bessel(x)
    return first, zeroth - first / x if x else 0.5


@inner
def gamma(x: float) -> tuple[float, float]:
    if not abs(x) < 171 or (x <= 0 and x == math.floor(x)):
        return math.nan, math.nan
    digamma, z = (-math.pi / math.tan(math.pi * x), 1 - x) if x < 0 else (0.0, x)
    while z < 15:
        digamma, z = digamma - 1 / z, z + 1
    q = 1 / (z * z)
    digamma += math.log(z) - 0.5 / z - q * (1 / 12 - q * (1 / 120 - q * (1 / 252 - q * (1 / 240 - q / 132))))
    return math.gamma(x), math.gamma(x) * digamma


@inner
def lambertw(x: float) -> tuple[float, float]:
    """The principal branch, by Halley's method."""
    near = math.sqrt(2 * (math.e * x + 1))
    w = near * (1 - near / 3) - 1 if x < -0.25 else math.log1p(x) if x < 3 else math.log(x / math.log(x))
    for _ in range(5 if near else 0):
        miss = w - x * math.exp(-w)
        w -= miss / (w + 1 - (w + 2) * miss / (2 * w + 2))
    return w, math.exp(-w) / (1 + w)


@inner
def voigt(u: float, a: float) -> tuple[float, float, float]:
    """The real part of Faddeeva's function at u + ia: exp(-u**2), broadened by a Lorentzian of half width a."""
    z = complex(u, a if a >= 0 else math.nan)
    below = (_SCALE + 1j * z.conjugate()) * (1 / ((_SCALE + a) ** 2 + u * u))
    ratio, total = (_SCALE + 1j * z) * below, 0j
    for coefficient in _SERIES:
        total = total * ratio + coefficient
    w = (2 * total * below + _OVER_ROOT_PI) * below
    slope = 2j * _OVER_ROOT_PI - 2 * z * w
    return w.real, slope.real, -slope.imag
