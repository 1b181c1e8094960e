"""Simple numbers: whole ones, small fractions, and such multiples of pi or of a square root."""

import math
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from t4sr.runtime.arrays import FloatArray

#: Irrational units by their SymPy text, with what each adds to a number's cost.
UNITS = {
    "1": (1.0, 0.0),
    "pi": (math.pi, 2.0),
    "1/pi": (1 / math.pi, 2.5),
    "pi**2": (math.pi**2, 4.0),
    "1/pi**2": (math.pi**-2, 4.0),
    "sqrt(2)": (math.sqrt(2), 4.0),
    "sqrt(3)": (math.sqrt(3), 6.0),
    "1/sqrt(pi)": (math.pi**-0.5, 6.0),
    "sqrt(2)/sqrt(pi)": (math.sqrt(2 / math.pi), 6.0),
}
_LARGEST_WHOLE = 10_000


class SimpleNumber(NamedTuple):
    value: float
    cost: float  # in nats: chance alone puts a number this simple within about exp(-cost) of any other
    numerator: int
    denominator: int
    unit: str


@cache
def _table() -> tuple[FloatArray, list[SimpleNumber]]:
    fractions = [(p, q) for p in range(1, 33) for q in range(1, 33) if math.gcd(p, q) == 1 and p * q <= 200]
    numbers = sorted(
        SimpleNumber(p * size / q, cost + 1.5 * math.log(p * q), p, q, unit)
        for unit, (size, cost) in UNITS.items()
        for p, q in fractions
    )
    return np.array([number.value for number in numbers]), numbers


@cache
def total_weight() -> float:
    """Of all positive simple numbers, each by its cost."""
    return sum(math.exp(-number.cost) for number in _table()[1])


def simple_numbers_near(value: float, reach: float) -> list[SimpleNumber]:
    """The simple numbers of the same sign within `reach` of `value`, simplest first."""
    sizes, numbers = _table()
    size, sign = abs(value), -1 if value < 0 else 1
    near = numbers[np.searchsorted(sizes, size - reach) : np.searchsorted(sizes, size + reach, "right")]
    if 32.5 < size < _LARGEST_WHOLE and abs(size - round(size)) <= reach:
        near.append(SimpleNumber(float(round(size)), 1.5 * math.log(size), round(size), 1, "1"))
    near.sort(key=lambda number: number.cost)
    return [number._replace(value=sign * number.value, numerator=sign * number.numerator) for number in near[:3]]


@lru_cache(4096)
def recognised(value: float) -> SimpleNumber | None:
    """The simple number that `value` is, to rounding."""
    return next(iter(simple_numbers_near(value, 1e-15 * abs(value))), None)


def decade(values: FloatArray) -> float:
    """The power of ten that a column is divided by for the network: 1 if it is already of order one."""
    exponent = np.log10(np.abs(values[values != 0])).mean() if values.any() else 0.0
    return 1.0 if abs(exponent) < 1 else 10.0 ** np.rint(exponent)
