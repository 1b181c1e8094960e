"""What a unit measures, and how to convert it. Pint knows both."""

import math
import re
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from t4sr.tables.unit_spelling import DEFINITIONS, Powers, Spelling, spelling

PURE = "1"
_PURE = ("", PURE, "-", "–", "—")
_DIFFERENCE = re.compile(r"[Δδ∆]|delta|\bd[A-Z]\b|\b(rise|drop|change|diff(erence)?|increase|anomaly)\b", re.IGNORECASE)


class Quantity(NamedTuple):
    dimensions: dict[str, float]
    log_size: float  # of one unit, in SI's
    symbols: dict[str, float]  # as the user has them, each with its exponent
    zero: float = 0.0  # the reading at absolute zero, on a scale such as Celsius's

    @property
    def is_in_degrees(self) -> bool:
        return self.symbols == {"deg": 1}


class Conversion(NamedTuple):
    """The scale is a fraction so that 840 mV is exactly 0.84 V."""

    scale: Fraction = Fraction(1)
    offset: float = 0.0

    def __call__(self, values: Any) -> Any:
        return self.of_differences(values) + self.offset

    def of_differences(self, values: Any) -> Any:
        return values * float(self.scale.numerator) / float(self.scale.denominator)


@cache
def _registry() -> Any:
    import pint

    registry: Any = pint.UnitRegistry()
    for definition in DEFINITIONS:
        registry.define(definition)
    return registry


def _is_name(word: str) -> bool:
    """A unit's name in full, and not some prefix's letter before a symbol."""
    return any(word.startswith(prefix) for prefix, _, _ in _registry().parse_unit_name(word))


@lru_cache(maxsize=1024)
def _spelling(unit: str, is_typed: bool) -> Spelling:
    return Spelling([{}]) if unit.strip() in _PURE else spelling(unit, _is_name, is_typed)


def _parsed(powers: Powers) -> Any:
    """Pint's unit, or None. It sees only words and small exponents: it would work 9**9**9 out in full."""
    try:
        return _registry().parse_units(
            "*".join(f"{word}**{power}" for word, power in powers.items()).replace("%", "percent")
        )
    except Exception:  # its parser raises a dozen kinds
        return None


def _symbol(name: str) -> str:
    symbol = str(_registry().get_symbol(name.removeprefix("delta_")))
    return symbol[:-1] + "L" if name.endswith("liter") else symbol


def doubt_about(unit: str, is_typed: bool) -> str:
    """The things that it could mean; empty if there is only one. `is_typed` is for a unit that the user has stated."""
    return _spelling(unit, is_typed).doubt


@lru_cache(maxsize=1024)
def quantity(unit: str, is_typed: bool = True) -> Quantity | None:
    """None if it is no unit, or could be two."""
    readings, doubt = _spelling(unit, is_typed)
    if doubt or not readings or (parsed := _parsed(readings[0])) is None:
        return None
    try:
        zero, one, two = (_registry().Quantity(x, parsed).to_base_units().magnitude for x in (0.0, 1.0, 2.0))
        symbols = {_symbol(name): float(power) for name, power in _registry().Quantity(1.0, parsed).unit_items()}
    except Exception:  # such as dB/km, which has no size
        return None
    if not (one > zero and math.isclose(two - one, one - zero)):  # a logarithmic one, such as dB, is a pure number
        return Quantity({}, 0.0, symbols)
    dimensions = {str(name): float(power) for name, power in parsed.dimensionality.items()}
    return Quantity(dimensions, math.log(one - zero), symbols, round(-zero / (one - zero), 6))


def _linear(unit: Any, wanted: Any) -> Conversion | None:
    """To Pint an angle is a pure number, which would make 60 rpm 6.28 Hz."""
    registry = _registry()
    try:
        angles = [
            dict(registry.Quantity(1.0, own).to_root_units().unit_items()).get("radian") for own in (unit, wanted)
        ]
        with np.errstate(all="ignore"):  # decibels overflow
            zero, one, many = (float(registry.Quantity(x, unit).to(wanted).magnitude) for x in (0.0, 1.0, 1e6))
    except Exception:
        return None
    scale = (many - zero) / 1e6
    if angles[0] != angles[1] or not (0 < scale < math.inf and math.isclose(one - zero, scale)):
        return None
    inverse = Fraction(f"{1 / scale:.14g}")
    return Conversion(1 / inverse if inverse.denominator == 1 else Fraction(f"{scale:.14g}"), float(f"{zero:.14g}"))


@lru_cache(maxsize=1024)
def conversion(unit: str, wanted: str) -> Conversion | None:
    """None if they measure different things. A unit that could mean two things means the one that can be converted."""
    if unit == wanted:
        return Conversion()
    if not (unit and wanted):
        return None
    sides = [[_parsed(powers) for powers in _spelling(own, False).readings] for own in (unit, wanted)]
    found = {_linear(a, b) for a in sides[0] for b in sides[1] if a is not None and b is not None} - {None}
    return found.pop() if len(found) == 1 else None


def converter(name: str, unit: str | None, wanted: str | None, where: str) -> Conversion:
    """For the column `name`. Numbers stay as they are unless both units are known."""
    found = conversion(unit, wanted) if unit and wanted else Conversion()
    if found is None:
        raise ValueError(f"{name} in {where} is in {unit}, which cannot be converted to {wanted}")
    return found._replace(offset=0.0) if _DIFFERENCE.search(name.replace("_", " ")) else found  # a rise of 1 °C is 1 K
