"""The names of columns: the unit that one states, and the column that a user means by one."""

import re
from collections.abc import Iterable
from functools import lru_cache

from t4sr.tables.unit_spelling import spelling

_IN_FULL = re.compile(
    r"(?:milli|micro|nano|centi|kilo)?(?:second|met(?:er|re)|volt|amp(?:ere)?|gram)s?|kelvin|celsius|hertz|percent"
    r"|(?:degree|watt|min|minute|hour|day|week|year|newton|joule|pascal|count|unit)s?"
)
_UNCONVERTIBLE = re.compile(
    r"1|[$€£#\"″]|mag|psi[ag]|dB[VA]|USD|EUR|sccm|cpm|emu|R[FL]U|mAU|NTU|%(?:RH|T)|(?i:sequence)"
)
_BRACKETED = re.compile(r"(.*?) ?(?:\(((?:[^()]|\([^()]*\))*)\)|\[([^\[\]]*)\])")
_FUNCTION = re.compile(r"(?:.*[-/ ])?(?:log(?:10|2)?|l[ng]|sqrt|exp|sin|cos|tan)", re.IGNORECASE)
_LONGEST = 200  # characters of a name that may state a unit


@lru_cache(maxsize=4096)
def is_unit(text: str) -> bool:
    """By its look alone. Pint takes almost any short word for a unit, so it cannot tell a row of units from names."""
    if len(text) >= 30 or text.startswith(("(", "/", ".", "-", "*")):
        return False
    return bool(_UNCONVERTIBLE.fullmatch(text)) or any(spelling(text, lambda word: bool(_IN_FULL.fullmatch(word))))


def name_and_unit(name: str) -> tuple[str, str]:
    """ "U (mV)", "U [mV]" and "U / mV" are U and mV."""
    if len(name) < _LONGEST and (match := _BRACKETED.fullmatch(name)):
        return (name, "") if _FUNCTION.fullmatch(match[1]) else (match[1], match[2] or match[3] or "")
    quantity, _, unit = name.partition("/")
    return (quantity.strip(), unit.strip()) if is_unit(unit.strip()) else (name, "")


def units_in(names: Iterable[str]) -> dict[str, str]:
    return {name: unit for name in names if (unit := name_and_unit(name)[1])}


def bare(name: str) -> str:
    return name_and_unit(name)[0] or name


def _may_be_one(name: str, other: str) -> bool:
    """Not so "signal (left)" and "signal (right)"."""
    units = {name_and_unit(own)[1] for own in (name, other)}
    return "" in units or name.casefold() == other.casefold() or any(map(is_unit, units))


def meant(name: str, columns: Iterable[str]) -> str | None:
    """The one column that has this name: as it stands, else whatever its case, else whatever its unit."""
    columns, name = list(columns), " ".join(str(name).split())
    for key in (str, str.casefold, bare, lambda text: bare(text).casefold()):
        found = [column for column in columns if key(" ".join(column.split())) == key(name)]
        if found := [column for column in found if _may_be_one(name, column)]:
            return found[0] if len(found) == 1 else None
    return None
