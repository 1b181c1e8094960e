"""The units of a table's columns, read by Pint."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from t4sr.fitting.dataset import Dataset
from t4sr.tables.units import name_and_unit

_MOST_CHARACTERS = 60
_POWER = r"(?:\*\*|\^)\s*\(?-?\d{1,2}(?:\.\d+|/\d)?\)?"
_PLAIN = re.compile(rf"(?:[^\W\d]|[ ()*/·°%⁻]|1(?= ?/)|(?<!\d){_POWER}(?![\d)]* ?(?:\*\*|\^)))+")
_BARE_POWER = re.compile(r"(?<=[^\W\d])(?<!H)(-?[1-9])(?![\w.])")  # as in m s-1 and cm3
_DEGREES = re.compile(r"(?:[°º]|\bdeg(?:rees?)?) ?([CF])\b")
_PURE = ("", "1", "-", "–", "—")
_AMBIGUOUS = {"C": "°C or coulomb", "F": "°F or farad"}


class Quantity(NamedTuple):
    dimensions: dict[str, float]
    log_size: float  # of one unit, in SI's
    symbols: dict[str, float]  # as the user has them, each with its exponent
    zero: float = 0.0  # the reading at absolute zero, on a scale such as Celsius's

    @property
    def is_in_degrees(self) -> bool:
        return self.symbols == {"deg": 1}


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


def _symbol(name: str) -> str:
    symbol = str(_registry().get_symbol(name.removeprefix("delta_")))
    return symbol[:-1] + "L" if name.endswith("liter") else symbol


@cache
def quantity(unit: str) -> Quantity | None:
    """None if Pint cannot read it."""
    if (unit := unit.strip()) in _PURE:
        return Quantity({}, 0.0, {})
    text = _BARE_POWER.sub(r"^\1", _DEGREES.sub(r"deg\1", unit.replace("℃", "°C").replace("º", "°")))
    if len(text) > _MOST_CHARACTERS or not _PLAIN.fullmatch(text):  # Pint would work 9**9**9 out in full
        return None
    try:
        parsed = _registry().Quantity(1.0, _registry().parse_units(text.replace("°", "degree")))
        zero, one, two = (type(parsed)(x, parsed.units).to_base_units().magnitude for x in (0.0, 1.0, 2.0))
        symbols = {_symbol(name): float(power) for name, power in parsed.unit_items()}
    except Exception:  # its parser raises a dozen kinds
        return None
    if not (one > zero and math.isclose(two - one, one - zero)):  # a logarithmic one, such as dB, is a pure number
        return Quantity({}, 0.0, symbols)
    dimensions = {str(name): float(power) for name, power in parsed.dimensionality.items()}
    return Quantity(dimensions, math.log(one - zero), symbols, round(-zero / (one - zero), 6))


def with_units(
    data: Dataset, given: Mapping[str, str | None] | None, labels: Mapping[str, str] | None = None
) -> Dataset:
    """With the `given` units, and for other columns those that their names, or a file's `labels` for them, state."""
    columns, found, notes = [*data.names, data.target], {}, []
    if not isinstance(given := given or {}, Mapping):
        raise ValueError(f"units must map the names of columns to their units, not {given!r}")
    short = {name_and_unit(name)[0]: name for name in columns} | {"y": data.target} | {name: name for name in columns}
    for name, unit in given.items():
        if name not in short:
            raise ValueError(f"units names {name!r}, but the columns are {', '.join(columns)}")
        if unit is not None and not quantity(str(unit)):
            raise ValueError(f"cannot read the unit {unit!r} of {name}; write it like m/s^2, degC or 1")
        found[short[name]] = unit if unit is None else str(unit)
    for j, name in enumerate(columns):
        unit = data.clocks[j].unit if j in data.clocks else (labels or {}).get(name) or name_and_unit(name)[1]
        if name in found or not unit or (unit in short and f"({unit})" in name and " (" not in name):  # as in V(t)
            continue
        if unit in _AMBIGUOUS or not quantity(unit):
            reason = f"it may be {_AMBIGUOUS[unit]}" if unit in _AMBIGUOUS else "it is no known unit"
            notes.append(f"Took {unit!r} for a mere label of {name}: {reason}. `units` can state one.")
        else:
            found[name] = unit
    stated = {name: unit for name, unit in found.items() if unit is not None}
    is_idle = data.target not in stated and len(stated) == len(data.clocks)
    return replace(data, stated_units={} if is_idle else stated, notes=(*data.notes, *notes))
