"""Numbers as people type them: either decimal mark, grouped digits, a currency or a unit beside them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from t4sr.arrays import FloatArray

_MISSING = re.compile(
    r"|[-–—?.]|--+|n\.?/?a\.?|<na>|n\.?d\.?|[-+]?nan|nat|null|none|nil|missing|[-+−]?(inf|infinity|∞)"
    r"|#(n/a|div/0|value|ref|num|name|null|spill|calc|error|nv|wert|zahl|bezug)[!?]?|#{3,}|err:\d+",
    re.IGNORECASE,
)
_NUMBER = re.compile(
    r"'?(?P<open>\()?(?P<sign>[-+−–]?)\s?(?P<currency>[$€£¥]?)\s?(?P<late_sign>-?)"
    r"(?P<digits>\d{1,3}(?:[\s'’]\d{3})+(?:[.,]\d+)?|\d+(?:[.,]\d+)*[.,]?|[.,]\d+)"
    r"(?:(?:[eEdD]|\s?[x×*]\s?10\^)(?P<exponent>[-+−]?\d+))?(?(open)\))\s?(?P<unit>[%€$£¥]|[^\W\d_][^\s,;]{0,7}|°\w?)?"
)
_GROUPED = {mark: re.compile(rf"[1-9]\d{{0,2}}(?:\{mark}\d{{3}})+") for mark in ".,"}
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # as East Asian keyboards type digits and signs
_OTHER = {".": ",", ",": "."}


def is_missing(cell: str) -> bool:
    return bool(_MISSING.fullmatch(cell))


def _marks(digits: str) -> str:
    """The decimal marks under which these digits are a number."""
    return "".join(
        mark
        for mark, other in _OTHER.items()
        if digits.count(mark) < 2
        and other not in digits.partition(mark)[2]
        and (other not in digits or _GROUPED[other].fullmatch(digits.partition(mark)[0]))
    )


def _match(cell: str) -> re.Match[str] | None:
    match = _NUMBER.fullmatch(cell if cell.isascii() else cell.translate(_FULL_WIDTH))
    return match if match and _marks(match["digits"]) else None


def is_number(cell: str) -> bool:
    return _match(cell) is not None


class Column(NamedTuple):
    """A column's numbers under each decimal mark; NaN where a cell is none under that mark."""

    readings: dict[str, FloatArray]
    unit: str  # found beside the numbers

    @property
    def present(self) -> np.ndarray:
        return ~(np.isnan(self.readings["."]) & np.isnan(self.readings[","]))

    def with_plain(self, row: int, values: FloatArray) -> "Column":
        """With numbers put in before this row, that were written with a decimal point or with no mark."""
        plain = {".": values, ",": np.where(values == np.rint(values), values, np.nan)}
        return self._replace(readings={mark: np.insert(own, row, plain[mark]) for mark, own in self.readings.items()})

    def needs(self, mark: str) -> bool:
        return bool((self.present & np.isnan(self.readings[_OTHER[mark]])).any())


def read_column(cells: Sequence[str]) -> Column:
    """Cells with another unit than the first number has are not read: 5 g and 5 kg are not the same."""
    readings, unit = {mark: np.full(len(cells), np.nan) for mark in _OTHER}, None
    for row, cell in enumerate(cells):
        if not (match := _match(cell)):
            continue
        unit = match["currency"] + (match["unit"] or "") if unit is None else unit
        if match["currency"] + (match["unit"] or "") != unit:
            continue
        sign = "-" if match["open"] or match["late_sign"] or match["sign"] not in "+" else ""
        exponent = int((match["exponent"] or "0").replace("−", "-")) - 2 * (unit == "%")
        for mark in _marks(match["digits"]):
            digits = re.sub(rf"[\s'’{_OTHER[mark]}]", "", match["digits"]).replace(",", ".")
            readings[mark][row] = float(f"{sign}{digits}e{exponent}")
    return Column(readings, unit or "")
