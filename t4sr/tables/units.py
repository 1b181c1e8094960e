"""Knows a unit when it sees one, and converts between those that differ by a prefix."""

import re
from collections import Counter
from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache

_PREFIXES = {"f": -15, "p": -12, "n": -9, "u": -6, "µ": -6, "μ": -6, "m": -3, "c": -2, "d": -1, "h": 2, "k": 3}
_PREFIXES |= {"K": 3, "M": 6, "G": 9, "T": 12}
_BASES = (
    "mol|Hz|Pa|[oO]hms?|eV|bar|pc|Wh|Ah|VA|cal|rad|yr|Bq|Gy|Sv|Da|Nm|lx|lm|cd|Wb|[tT]orr|Vpp|Vrms|VDC|VAC|ADC|AAC"
    "|V DC|V AC|A DC|A AC|[mgsAKNJWCVFSTHlLMBt\u03a9\u2126]"
)
_SYNONYMS = {"\u2126": "Ω", "ohm": "Ω", "ohms": "Ω", "Ohm": "Ω", "Ohms": "Ω", "l": "L", "torr": "Torr"}
_SECONDS = {"sec": 1, "secs": 1, "min": 60, "mins": 60, "h": 3600, "hr": 3600, "hrs": 3600, "hour": 3600}
_SECONDS |= {"hours": 3600, "d": 86400, "day": 86400, "days": 86400}
_POWERS = {"²": 2, "³": 3}
_PREFIXED = re.compile(
    rf"(?P<prefix>[{''.join(_PREFIXES)}]??)(?P<base>{_BASES})(?:\^?(?P<power>[23²³]))?(?P<rest>/.+)?"
)
_SYMBOL = (
    rf"(?:[{''.join(_PREFIXES)}]?(?:{_BASES})|[°º] ?[CF]?|℃|h|hr|d|AU|au|a\.u\.|mag|atm|psi[ag]?|mmHg|rpm"
    r"|dB[mVA]?|pp[mbt]|in|ft|lbf?|kgf|cP|oz|mi|mph|Å|USD|EUR|sccm|cps|cpm|Oe|emu|R[FL]U|mAU|NTU|%(?:RH|T)?|[$€£#\"″]|1"
    r"|(?i:deg(?:rees?)? ?[CF]?|(?:milli|micro|nano|centi|kilo)?(?:sec(?:ond)?|met(?:er|re)|volt|amp(?:ere)?|gram)s?"
    r"|(?:watt|min|minute|hour|day|year|newton|joule|pascal|count|unit)s?|kelvin|celsius|hertz|percent|sequence))"
    r"(?:\^?-?\d|[⁻¹²³]+)?"
)
_UNIT = re.compile(rf"(?:in )?{_SYMBOL}(?:[ */·.]{_SYMBOL})*")
_BRACKETED = re.compile(r"(.*?) ?(?:\(([^()]*)\)|\[([^\[\]]*)\])")


def is_unit(text: str) -> bool:
    return len(text) < 30 and bool(_UNIT.fullmatch(text))


def name_and_unit(name: str) -> tuple[str, str]:
    """ "U (mV)", "U [mV]" and "U / mV" are U and mV."""
    if match := _BRACKETED.fullmatch(name):
        return match[1], match[2] or match[3] or ""
    quantity, _, unit = name.partition("/")
    return (quantity.strip(), unit.strip()) if is_unit(unit.strip()) else (name, "")


@lru_cache(maxsize=1024)
def _in_base_units(unit: str) -> tuple[Fraction, str]:
    """mV is 1/1000 of V."""
    if unit in _SECONDS:
        return Fraction(_SECONDS[unit]), "s"
    if unit == "k":  # as in 4.7k
        return Fraction(1000), ""
    match = _PREFIXED.fullmatch(unit)
    if not match or unit == "ft":
        return Fraction(1), unit
    power = int(_POWERS.get(match["power"], match["power"] or 1))
    base = _SYNONYMS.get(match["base"], match["base"]) + (f"^{power}" if power > 1 else "") + (match["rest"] or "")
    return Fraction(10) ** (_PREFIXES.get(match["prefix"], 0) * power), base


def factor(unit: str, wanted: str) -> Fraction | None:
    """What turns a number of `unit` into one of `wanted`. None if they measure different things."""
    (size, base), (wanted_size, wanted_base) = _in_base_units(unit), _in_base_units(wanted)
    return size / wanted_size if base == wanted_base else None


def common_unit(units: Iterable[str]) -> str:
    """The unit of most cells, without its prefix if they have several."""
    counts = Counter(units)
    bases: Counter[str] = Counter()
    for unit, count in counts.items():
        bases[_in_base_units(unit)[1]] += count
    base = max(bases, key=lambda base: bases[base], default="")
    own = [unit for unit in counts if _in_base_units(unit)[1] == base]
    return own[0] if len({_in_base_units(unit)[0] for unit in own}) == 1 else base
