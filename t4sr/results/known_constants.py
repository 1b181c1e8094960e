"""Names a fitted constant that is, in unit and value, a simple product of physical constants."""

import math
from functools import cache
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from t4sr.prior.units import ConstantUnit
from t4sr.runtime.arrays import FloatArray

_CHANCE = 0.03  # that some product as simple would have matched a constant of any other size
_LOOSEST = 0.05  # the half-width of an interval, as a share of the value
_POWERS = {1: 0.0, -1: 0.0, 2: 1.0, -2: 1.0, 0.5: 1.0, -0.5: 1.0, 3: 2.0, -3: 2.0, 4: 2.5, -4: 2.5}  # with their costs
_FACTORS = {(1, 1, 0): 0.0, (2, 1, 0): 1.0, (1, 2, 0): 1.0, (2, 1, 1): 1.5, (1, 2, -1): 1.5, (4, 1, 1): 2.0}
_FACTORS |= {(1, 4, -1): 2.0, (4, 1, 2): 2.5, (1, 4, -2): 2.5, (4, 1, 0): 2.5, (1, 4, 0): 2.5, (3, 2, 0): 2.5}
_FACTORS |= {(1, 1, 1): 2.5, (1, 1, -1): 2.5}  # numerator, denominator and power of pi
_SECOND_COST = 2.0


class _Product(NamedTuple):
    powers: dict[str, float]
    factor: tuple[int, int, int]

    def __str__(self) -> str:
        def power(name: str, n: float) -> str:
            return name if n == 1 else f"sqrt({name})" if n == 0.5 else f"{name}**{n:g}"

        every = {"pi": self.factor[2]} | self.powers
        above, below = (
            [str(whole)] * (whole > 1) + [power(name, abs(n)) for name, n in every.items() if sign * n > 0]
            for sign, whole in ((1, self.factor[0]), (-1, self.factor[1]))
        )
        divisor = "" if not below else f"/{below[0]}" if len(below) == 1 else f"/({'*'.join(below)})"
        return ("*".join(above) or "1") + divisor


@cache
def _table() -> tuple[list[dict[str, float]], FloatArray, FloatArray, FloatArray]:
    """Products of one or two constants, with their dimensions, the logarithms of their values, and their costs."""
    from scipy import constants

    known = {  # the value in SI, and the exponents of kg, m, s, A, K and mol
        "g": (constants.g, 0, 1, -2, 0, 0, 0),
        "c": (constants.c, 0, 1, -1, 0, 0, 0),
        "G": (constants.G, -1, 3, -2, 0, 0, 0),
        "h": (constants.h, 1, 2, -1, 0, 0, 0),
        "e": (constants.e, 0, 0, 1, 1, 0, 0),
        "k_B": (constants.k, 1, 2, -2, 0, -1, 0),
        "R": (constants.R, 1, 2, -2, 0, -1, -1),
        "F": (constants.e * constants.N_A, 0, 0, 1, 1, 0, -1),
        "epsilon_0": (constants.epsilon_0, -1, -3, 4, 2, 0, 0),
        "mu_0": (constants.mu_0, 1, 1, -2, -2, 0, 0),
        "sigma_SB": (constants.sigma, 1, 0, -3, 0, -4, 0),
        "m_e": (constants.m_e, 1, 0, 0, 0, 0, 0),
        "m_p": (constants.m_p, 1, 0, 0, 0, 0, 0),
        "N_A": (constants.N_A, 0, 0, 0, 0, 0, -1),
    }
    products = [{name: n} for name in known for n in _POWERS]
    small = [n for n in _POWERS if abs(n) <= 2]
    products += [{a: m, b: n} for a, b in combinations(known, 2) if a != "g" for m, n in product(small, small)]
    rows = {name: np.array([math.log(value), *exponents, 0]) for name, (value, *exponents) in known.items()}
    table = np.array([sum(n * rows[name] for name, n in own.items()) for own in products])
    costs = np.array([sum(map(_POWERS.__getitem__, own.values())) + _SECOND_COST * (len(own) - 1) for own in products])
    return products, table[:, 1:], table[:, 0], costs


def known_product(value: float, reach: float, unit: ConstantUnit) -> str | None:
    """The simplest within `reach` of the value, unless chance would too often have put one as simple there."""
    if not (value and reach < _LOOSEST * abs(value) and np.abs(unit.dimensions).max() > 0.1):
        return None
    products, dimensions, logs, costs = _table()
    alike, factors = np.flatnonzero(np.abs(dimensions - unit.dimensions).max(axis=1) < 1e-3), list(_FACTORS)
    log_factors = np.log([above / below * math.pi**n for above, below, n in factors])
    gaps = np.abs(logs[alike, None] + log_factors - math.log(abs(value)) - unit.log_size)
    every_cost, width = costs[alike, None] + list(_FACTORS.values()), reach / abs(value) + 1e-9
    if not (gaps < width).any():
        return None
    i, j = np.unravel_index(np.where(gaps < width, every_cost, np.inf).argmin(), gaps.shape)
    density = np.count_nonzero((gaps < 1) & (every_cost <= every_cost[i, j] + 1))  # within a factor of e, either way
    return "-" * bool(value < 0) + str(_Product(products[alike[i]], factors[j])) if density * width < _CHANCE else None
