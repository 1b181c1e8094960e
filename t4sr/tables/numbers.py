"""Numbers as people type them: either decimal mark, grouped digits, and a currency, unit or uncertainty beside them."""

import math
import re
from collections import Counter
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from t4sr.runtime.arrays import FloatArray
from t4sr.tables.times import MONTH
from t4sr.tables.units import Conversion, conversion

SIMPLE = re.compile(r"[-+]?(?![1-9]\d{0,2}[.,]\d{3}$)\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?", re.ASCII)  # 1,234 is not
PLUS_MINUS = r"(?:±|\+/?[-−]|\\pm)"
_CHUNK = 1024  # cells
_LONGEST = 100  # characters; the patterns below take quadratic time
_MISSING = re.compile(
    r"|[-–—?.]|--+|n\.?/?a\.?|<na>|n\.?d\.?|[-+]?nan|nat|null|none|nil|missing|[-+−]?(inf|infinity|∞)"
    r"|#(n/a|div/\d|value|ref|num|name|null|spill|calc|error|nv|wert|zahl|bezug)[!?]?|#{3,}|err:\d+",
    re.IGNORECASE,
)
_NUMBER = re.compile(
    r"'?(?P<open>\()?(?P<sign>[-+−–±]?)\s?(?P<currency>[$€£¥]?)\s?(?P<late_sign>-?)"
    r"(?P<digits>\d{1,3}(?:[\s'’]\d{3})+(?:[.,]\d+)?|\d+(?:[.,]\d+)*[.,]?|[.,]\d+)"
    r"(?:(?:[eEdD]|\s?[x×*]\s?10\^)(?P<exponent>[-+−]?\d+))?(?(open)\))\s?"
    rf"(?P<unit>[%€$£¥\"″℃]|(?!(?i:{MONTH})\b)[^\W\d_][^\s,;:±(]{{0,9}}(?: [AD]C)?|° ?\w?)?"
)
_WITH_SPREAD = re.compile(rf"(?P<open>\()?(?P<value>.+?)\s*{PLUS_MINUS}\s*(?P<spread>.+?)(?(open)\)(?P<shared>.*))")
_CONCISE = re.compile(r"(?P<sign>[-+−]?)(?P<value>[\d.,]*\d) ?\((?P<spread>\d+(?:[.,]\d+)?)\)(?P<shared>.*)")
_GROUPED = {mark: re.compile(rf"[1-9]\d{{0,2}}(?:\{mark}\d{{3}})+") for mark in ".,"}
_THOUSANDS = re.compile(r"[-+]?\d{1,3}[.,]\d{3}(?![\deE])")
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

    @property
    def either(self) -> FloatArray:
        """For judging its size before the decimal mark is settled."""
        return np.fmin(self.readings["."], self.readings[","])

    def needs(self, mark: str) -> bool:
        return bool((self.present & np.isnan(self.readings[_OTHER[mark]])).any())


def _conversion(unit: str, wanted: str) -> Conversion | None:
    if unit == "k" and not wanted:  # as in 4.7k
        return Conversion(Fraction(1000))
    return None if "%" in (unit, wanted) and unit != wanted else conversion(unit, wanted)


def _common_unit(counts: Counter[str], stated: str) -> str:
    """The header's unit; else that of most cells, and without its prefix if the others differ only in theirs."""
    units = [unit for unit, _ in counts.most_common()]
    if len(units) < 2 and not (stated and any(units)):
        return "".join(units)
    if stated and all(_conversion(unit, stated) for unit in units if unit):
        return stated
    alike = [unit for unit in units if _conversion(unit, units[0]) or _conversion(units[0], unit)]
    if len(alike) == 1:
        return alike[0]
    bases = {own[1:] if own[:1] in tuple("fpnuµμmcdhkKMGT") and _conversion(own, own[1:]) else own for own in alike}
    if all(_conversion(a, b) == Conversion() for a in bases for b in bases):
        return min(bases, key=lambda base: (len(base), base))
    return "s" if _conversion(alike[0], "s") else alike[0]


def _converted(quantity: _Quantity, unit: str, stated: str, is_spread: bool = False) -> tuple[float, float]:
    """A bare number is in the header's unit, if that is the column's."""
    if quantity.unit == unit or (not quantity.unit and (quantity.point == 0 or unit == stated)):
        return quantity.point, quantity.comma
    if (way := _conversion(quantity.unit, unit)) is None:
        return math.nan, math.nan
    convert = way.of_differences if is_spread else way
    return convert(quantity.point), convert(quantity.comma)


def _simple(cell: str) -> tuple[_Quantity, None]:
    """Most cells are simple, and this is five times as fast for them."""
    value = float(cell.replace(",", "."))
    return _Quantity(math.nan if "," in cell else value, math.nan if "." in cell else value, ""), None


def _plain(cells: list[str]) -> FloatArray | None:
    """[cell, decimal mark], all at once, if they hold only digits, signs, exponents and one kind of mark."""
    text = "\0".join(cells)
    mark = "," if "," in text else "."
    if text.encode(errors="replace").translate(None, b"0123456789eE+-\0" + mark.encode()):
        return None
    try:
        values = np.array(
            [cell or "nan" for cell in (text.replace(",", ".").split("\0") if mark == "," else cells)], float
        )
    except ValueError:
        return None
    other = values
    if mark in text:  # under the other mark, 1.234 is a thousand and 1.5 is no number
        other = np.where(values == np.rint(values), values, np.nan)
        whole = np.flatnonzero(other == other).tolist()
        other[[row for row in whole if mark in cells[row]]] = np.nan
        if re.search(rf"\{mark}\d\d\d(?![\deE])", text):
            grouped = (
                np.array([bool(_THOUSANDS.fullmatch(cell)) for cell in cells])
                & (abs(values) >= 1)
                & (abs(values) < 1000)
            )
            other[grouped] = np.rint(1000 * values[grouped])
    return np.column_stack([values, other] if mark == "." else [other, values])


def read_column(cells: np.ndarray, stated: str = "") -> Column:
    """`stated` is the header's unit. Cells whose unit cannot be converted to that of the others are not read."""
    values, measured, counts = np.full((len(cells), 2), np.nan), {}, Counter[str]()
    is_plain = np.zeros(len(cells), bool)
    for start in range(0, len(cells), _CHUNK):
        chunk = cells[start : start + _CHUNK].tolist()
        if (plain := _plain(chunk)) is not None:
            values[start : start + _CHUNK], is_plain[start : start + _CHUNK] = plain, True
            continue
        for row, cell in enumerate(chunk, start):
            if measurement := _simple(cell) if SIMPLE.fullmatch(cell) else _measurement(cell):
                measured[row] = measurement
    counts[""] = int(np.count_nonzero(abs(values[:, 0]) > 0) or np.count_nonzero(abs(values[:, 1]) > 0))
    counts.update(value.unit for value, _ in measured.values() if value.unit or value.point != 0)
    counts = +counts
    unit = _common_unit(counts, stated)
    if unit and unit != stated:
        values[is_plain & (values[:, 0] != 0)] = np.nan
    has_spreads = any(spread for _, spread in measured.values())
    spreads = np.full((len(cells) * has_spreads, 2), np.nan)
    for row, (value, spread) in measured.items():
        values[row] = _converted(value, unit, stated)
        if spread is not None and spread.unit == "%" and value.unit != "%":
            spreads[row] = abs(values[row]) * spread[:2]
        elif spread is not None:
            spreads[row] = _converted(spread, unit, stated, is_spread=True)
    by_mark = None if np.isnan(spreads).all() else dict(zip(".,", spreads.T, strict=True))
    return Column(dict(zip(".,", values.T, strict=True)), unit, tuple(counts), by_mark)
