"""Numbers as people type them: either decimal mark, grouped digits, and a currency, unit or uncertainty beside them."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from t4sr.arrays import FloatArray
from t4sr.tables.times import MONTH
from t4sr.tables.units import common_unit, factor

PLAIN = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
SIMPLE = re.compile(r"[-+]?(?![1-9]\d{0,2}[.,]\d{3}$)\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?", re.ASCII)  # 1,234 is not
PLUS_MINUS = r"(?:±|\+/?[-−]|\\pm)"
_LONGEST = 100  # characters; the patterns below take quadratic time
_MISSING = re.compile(
    r"|[-–—?.]|--+|n\.?/?a\.?|<na>|n\.?d\.?|[-+]?nan|nat|null|none|nil|missing|[-+−]?(inf|infinity|∞)"
    r"|#(n/a|div/0|value|ref|num|name|null|spill|calc|error|nv|wert|zahl|bezug)[!?]?|#{3,}|err:\d+",
    re.IGNORECASE,
)
_NUMBER = re.compile(
    r"'?(?P<open>\()?(?P<sign>[-+−–±]?)\s?(?P<currency>[$€£¥]?)\s?(?P<late_sign>-?)"
    r"(?P<digits>\d{1,3}(?:[\s'’]\d{3})+(?:[.,]\d+)?|\d+(?:[.,]\d+)*[.,]?|[.,]\d+)"
    r"(?:(?:[eEdD]|\s?[x×*]\s?10\^)(?P<exponent>[-+−]?\d+))?(?(open)\))\s?"
    rf"(?P<unit>[%€$£¥\"″℃]|(?!(?i:{MONTH})\b)[^\W\d_][^\s,;:±(]{{0,7}}(?: [AD]C)?|°\w?)?"
)
_WITH_SPREAD = re.compile(rf"(?P<open>\()?(?P<value>.+?)\s*{PLUS_MINUS}\s*(?P<spread>.+?)(?(open)\)(?P<shared>.*))")
_CONCISE = re.compile(r"(?P<sign>[-+−]?)(?P<value>[\d.,]*\d) ?\((?P<spread>\d+(?:[.,]\d+)?)\)(?P<shared>.*)")
_GROUPED = {mark: re.compile(rf"[1-9]\d{{0,2}}(?:\{mark}\d{{3}})+") for mark in ".,"}
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # as East Asian keyboards type digits and signs
_OTHER = {".": ",", ",": "."}


def is_missing(cell: str) -> bool:
    return bool(_MISSING.fullmatch(cell))


class _Quantity(NamedTuple):
    point: float  # with a decimal point; NaN if it is no number so
    comma: float
    unit: str


def _is_valid(digits: str, mark: str) -> bool:
    whole, _, fraction = digits.partition(mark)
    other = _OTHER[mark]
    return (
        mark not in fraction and other not in fraction and bool(other not in whole or _GROUPED[other].fullmatch(whole))
    )


def _quantity(text: str) -> _Quantity | None:
    match = _NUMBER.fullmatch(text)
    if not match:
        return None
    unit = match["currency"] + (match["unit"] or "")
    sign = "-" if match["open"] or match["late_sign"] or match["sign"] in ("-", "−", "–") else ""
    exponent = int((match["exponent"] or "0").replace("−", "-")) - (2 if unit == "%" else 0)
    readings = []
    for mark, other in _OTHER.items():
        digits = re.sub(rf"[\s'’{other}]", "", match["digits"]).replace(",", ".")
        readings.append(float(f"{sign}{digits}e{exponent}") if _is_valid(match["digits"], mark) else math.nan)
    return None if all(map(math.isnan, readings)) else _Quantity(readings[0], readings[1], unit)


def _in_last_digits(value: str, spread: str) -> str:
    """The 2 of 0.80(2) is 0.02."""
    match = re.search(r"([.,])(\d+)$", value)
    if not match or not spread.isdecimal():
        return spread
    places = len(match[2])
    padded = spread.zfill(places + 1)
    return padded[:-places] + match[1] + padded[-places:]


def _measurement(cell: str) -> tuple[_Quantity, _Quantity | None] | None:
    """A value and its uncertainty, if it states one."""
    if len(cell) > _LONGEST:
        return None
    cell = cell if cell.isascii() else cell.translate(_FULL_WIDTH)
    if match := _CONCISE.fullmatch(cell):
        texts = match["sign"] + match["value"], _in_last_digits(match["value"], match["spread"])
    elif match := _WITH_SPREAD.fullmatch(cell):
        texts = match["value"], match["spread"]
    else:
        value = _quantity(cell)
        return (value, None) if value else None
    value, spread = (_quantity(text + (match["shared"] or "")) for text in texts)
    if value is None or spread is None:
        return None
    if spread.unit != "%" and not value.unit:  # 1.2 ± 0.1 V
        value = value._replace(unit=spread.unit)
    return value, spread._replace(unit=spread.unit or value.unit)


def is_number(cell: str) -> bool:
    return bool(SIMPLE.fullmatch(cell)) or _measurement(cell) is not None


Readings = dict[str, FloatArray]  # under each decimal mark; NaN where a cell is no number under that mark


class Column(NamedTuple):
    readings: Readings
    unit: str  # of the readings, if the cells name one
    written_units: tuple[str, ...]
    spreads: Readings | None  # the uncertainties that its cells state

    @property
    def present(self) -> np.ndarray:
        return ~(np.isnan(self.readings["."]) & np.isnan(self.readings[","]))

    def with_plain(self, row: int, values: FloatArray) -> "Column":
        """With numbers put in before this row, that were written with a decimal point or with no mark."""
        plain = {".": values, ",": np.where(values == np.rint(values), values, np.nan)}
        readings = {mark: np.insert(own, row, plain[mark]) for mark, own in self.readings.items()}
        if self.spreads is None:
            return self._replace(readings=readings)
        spreads = {mark: np.insert(own, row, np.full(len(values), np.nan)) for mark, own in self.spreads.items()}
        return self._replace(readings=readings, spreads=spreads)

    def needs(self, mark: str) -> bool:
        return bool((self.present & np.isnan(self.readings[_OTHER[mark]])).any())


def _converted(quantity: _Quantity, unit: str) -> tuple[float, float]:
    if quantity.unit == unit or (quantity.point == 0 and not quantity.unit):
        return quantity.point, quantity.comma
    scale = factor(quantity.unit, unit)
    if scale is None:
        return math.nan, math.nan
    return quantity.point * scale.numerator / scale.denominator, quantity.comma * scale.numerator / scale.denominator


def _simple(cell: str) -> tuple[_Quantity, None]:
    """Most cells are simple, and this is five times as fast for them."""
    value = float(cell.replace(",", "."))
    return _Quantity(math.nan if "," in cell else value, math.nan if "." in cell else value, ""), None


def read_column(cells: Sequence[str]) -> Column:
    """Cells whose unit cannot be converted to that of most others are not read: 5 g and 5 lb are not the same."""
    measured = {}
    for row, cell in enumerate(cells):
        if measurement := _simple(cell) if SIMPLE.fullmatch(cell) else _measurement(cell):
            measured[row] = measurement
    units = [value.unit for value, _ in measured.values() if value.unit or value.point != 0]
    unit = common_unit(units)
    values, spreads = np.full((2, len(cells), 2), np.nan)
    for row, (value, spread) in measured.items():
        values[row] = _converted(value, unit)
        if spread is not None and spread.unit == "%" and value.unit != "%":
            spreads[row] = abs(values[row]) * spread[:2]
        elif spread is not None:
            spreads[row] = _converted(spread, unit)
    stated = None if np.isnan(spreads).all() else dict(zip(".,", spreads.T, strict=True))
    return Column(dict(zip(".,", values.T, strict=True)), unit, tuple(dict.fromkeys(units)), stated)
