"""Units as labs spell them, put into words that Pint cannot mistake.

Left to itself, Pint takes Nm for a count of yarn, Min for a million inches and J/kg K for J*K/kg.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import islice, product
from typing import NamedTuple

_MOST_CHARACTERS = 60
DEFINITIONS = (
    "parts_per_billion = 1e-9 = ppb",
    "parts_per_trillion = 1e-12",
    "parts_per_thousand = 1e-3",
    "gauss_in_si = 1e-4 * tesla = Gauss",  # Pint's own has the dimensions of the Gaussian system
    "volt_peak_to_peak = [peak_to_peak] = Vpp",
)
_SYMBOL = re.compile(
    r"[fpnuμmk]?(?:[mgsAKNJWCVFSTHLlMUΩ]|mol|Hz|Pa|Wb|eV|Da|bar|cal|[WA]h|VA|Vpp|rad|pc|yr|Bq|Gy|Sv|Ci|kat|lm|lx|torr|ohm)"
    r"|[MGT](?:[gNJWVΩ]|Hz|Pa|eV|Da|Wh|VA|pc|yr|Bq|ohm)|[cd](?:[mgLlSN]|mol|Gy|bar)|h(?:Pa|L)"
    r"|cd|h|d|min|sec|hr|deg[CF]?|sr|atm|psi|ppm|ppb|rpm|dB[mW]?|[mc]m(?:Hg|H2O)|inHg|cP|c?St|Å|in|ft|yd|mi|lbf?|kgf|oz|t"
    r"|mph|kph|cps|cc|mcg|ha|hp|Btu|erg|dyn|Oe|amu|day|%|Gauss"
)
#: Whole words, before they are looked up. A replacement may be several symbols.
_SYNONYMS = (
    (r"K(g|Hz|Pa|J|W|V|N|Ω|[oO]hms?|cal|Da|eV|Wh)", r"k\1"),
    (r"(.?)[oO]hms?", r"\1ohm"),
    (r"(.?)Torr", r"\1torr"),
    (r"(.?[VA])(?:DC|AC|dc|ac|rms|RMS)", r"\1"),
    (r"(pp[mb])[vw]", r"\1"),
    (r"(hr|min|sec|yr|lb|kg|msec)s", r"\1"),
    (r"([mnuμ]s)ec", r"\1"),
    (r"gauss", "Gauss"),
    (r"([mkcM]?N)(m|cm|mm|s)", r"\1 \2"),
    (r"(.?Pa|J|[mμu]?[VA]|W)s", r"\1 s"),
    (r"(.?(?:Ω|ohm))(c?m)", r"\1 \2"),
    (r"°", "deg"),
    (r"Sec|SEC", "sec"),
    (r"Hr|Hrs", "hr"),
    (r"RPM", "rpm"),
    (r"PSI", "psi"),
)
#: What each could mean, and in words. The first is taken for a standard symbol that the user has typed as a unit.
_AMBIGUOUS = {
    "C": (["coulomb", "degC"], "°C or coulomb"),
    "F": (["farad", "degF"], "°F or farad"),
    "au": (["astronomical_unit"], "astronomical_unit, or arbitrary units"),
    "AU": (["astronomical_unit"], "astronomical_unit, or absorbance or arbitrary units"),
    "G": (["Gauss", "standard_gravity"], "gauss or standard_gravity"),
    "pH": (["picohenry"], "acidity or picohenry"),
    "Min": (["minute"], "minute, or a minimum"),
    "ppt": (["parts_per_thousand", "parts_per_trillion"], "parts_per_thousand or parts_per_trillion"),
    "Cal": (["calorie", "kilocalorie"], "cal or kcal"),
    "gal": (["US_liquid_gallon", "imperial_gallon"], "US_liquid_gallon or imperial_gallon"),
    "ton": (["tonne", "short_ton", "long_ton"], "tonne, short_ton or long_ton"),
    "mil": (["thou", "millimeter"], "thou or mm"),
    "kt": (["knot", "kilotonne"], "knot or kilotonne"),
    "Kmol": (["kmol", "K mol"], "kmol or K*mol"),
    "Gs": (["Gauss", "gigasecond"], "gauss or gigasecond"),
}
_AMBIGUOUS_BELOW = {"mK": (["m K", "millikelvin"], "m*K or millikelvin"), "Km": (["K m", "km"], "K*m or km")}
_STANDARD = ("C", "F", "au")
_TIDYING = (
    (r"^in (?=(?!lb|oz|H)\D+$)", ""),
    (r"(?:°|\bo(?=C\b)|\b[dD]eg(?:rees?)?) ?(?:([CF])(?:elsius|ahrenheit)?)(?![a-z])", r" deg\1"),
    (r"° ?K", "K"),
    (r"\b([mc]m|in) (?=Hg|H2O)", r"\1"),
    (r"(?<=[VA]) (?:DC|AC|rms)\b", ""),
    (r"\ba\.u\.?", "AU"),
    (r"\bper\b", "/"),
    (r"\bmol ?%", "?"),  # a share, and not moles times a percentage
)
_BRACKETED_POWER = re.compile(r"(?:\*\*|\^)\s*[({](-?\d{1,2}(?:\.\d+|/[1-9])?)[)}]")
_TOKEN = re.compile(
    r"\s*(?:(?P<sign>[/*(]|[.·⋅×-](?=\s*[^\d\s]))|(?P<word>\)|%|°|1(?![\d.])|[^\W\d]+(?:2O)?)"
    r"(?:\s*(?:\*\*|\^)\s*(?P<power>-?\d{1,2}(?:\.\d+|/[1-9])?)(?!\d)|(?<=\D)(?P<bare>-?[1-9])(?!\d|\.\d))?)"
)

Powers = dict[str, float]


class Spelling(NamedTuple):
    readings: list[Powers]  # none if it is no unit
    doubt: str = ""  # what it could mean, if that is more than one thing


class _Factor(NamedTuple):
    word: str
    power: float  # of its last symbol, as written
    outer: float  # from slashes and brackets


def _factors(tokens: Iterator[re.Match[str]], depth: int = 0) -> tuple[list[_Factor], float, bool]:
    """Up to a closing bracket, with that bracket's power; and whether a * follows a slash.

    Everything after a slash is below it, as in J/mol K.
    """
    factors: list[_Factor] = []
    side, is_unclear = 1.0, False
    for token in tokens:
        power = float(Fraction(token["power"] or token["bare"] or 1))
        if token["word"] == ")":
            if not depth:
                raise ValueError
            return factors, power, is_unclear
        if token["sign"] == "(":
            inside, power, unclear = _factors(tokens, depth + 1)
            factors += [own._replace(outer=own.outer * power * side) for own in inside]
            is_unclear |= unclear
        elif token["sign"]:
            is_unclear |= token["sign"] == "*" and side < 0
            side = -1.0 if token["sign"] == "/" else side
        elif token["word"] != "1":
            factors.append(_Factor(token["word"], power, side))
    if depth:
        raise ValueError
    return factors, 1.0, is_unclear


def _tokens(text: str) -> Iterator[re.Match[str]]:
    text = unicodedata.normalize("NFKC", text.replace("º", "°")).replace("−", "-").replace("–", "-")
    for pattern, replacement in _TIDYING:
        text = re.sub(pattern, replacement, text)
    text, place = _BRACKETED_POWER.sub(r"^\1", text).strip(), 0
    while place < len(text):
        if not (token := _TOKEN.match(text, place)):
            raise ValueError
        place = token.end()
        yield token


def _splits(word: str, most: int) -> Iterator[list[str]]:
    """Into known symbols, as kgm is."""
    if _SYMBOL.fullmatch(word):
        yield [word]
    elif most > 1:
        for end in range(1, len(word)):
            if _SYMBOL.fullmatch(word[:end]):
                yield from ([word[:end], *rest] for rest in _splits(word[end:], most - 1))


def _symbols(word: str, is_compound: bool, is_name: Callable[[str], bool]) -> str | None:
    for pattern, replacement in _SYNONYMS:
        if match := re.fullmatch(pattern, word):
            word = match.expand(replacement)
    if " " in word or _SYMBOL.fullmatch(word):
        return word
    if name := next((own for own in (word, word.lower()) if len(own) > 3 and is_name(own)), None):
        return name
    splits = sorted(_splits(word, 3), key=lambda split: (len(split), len(split[-1]))) if is_compound else []
    return " ".join(splits[0]) if splits else None


def _choices(factor: _Factor, factors: list[_Factor]) -> tuple[list[str], str] | None:
    """What a word could mean where it stands, if that is not plain."""
    first = factors[0].word
    if factor.word == "ms" and factor is not factors[0] and first.endswith("g") and factor.outer < 0:
        return ["m s", "millisecond"], "m*s or millisecond"
    if factor.word == "ms" and factor.power < 0 and (factor is factors[0] or first.endswith("g")):
        return ["m s"], ""  # a speed is far commoner than a rate per millisecond
    is_below = factor.outer * factor.power < 0 and factor.word in _AMBIGUOUS_BELOW
    return _AMBIGUOUS_BELOW[factor.word] if is_below else _AMBIGUOUS.get(factor.word)


def spelling(text: str, is_name: Callable[[str], bool], is_typed: bool = False) -> Spelling:
    """`is_name` knows the full names of units. A unit that `is_typed` by the user may use Pint's rarer symbols."""
    try:
        factors, _, is_unclear = _factors(_tokens(text)) if len(text) <= _MOST_CHARACTERS else ([], 1.0, False)
    except ValueError:
        return Spelling([])
    if is_unclear:
        return Spelling([], "a/(b*c) or a*c/b")
    options, doubts = [], []
    for factor in factors:
        if choices := _choices(factor, factors):
            is_settled = is_typed and factor.word in _STANDARD
            options.append(choices[0][:1] if is_settled else choices[0])
            doubts += [choices[1]] if choices[1] and not is_settled else []
            continue
        symbols = _symbols(factor.word, len(factors) > 1 or factor.power != 1, is_name)
        if symbols is None and not is_typed:
            return Spelling([])
        options.append([symbols or factor.word])
    readings = []
    for chosen in islice(product(*options), 16) if factors else ():
        powers: Powers = {}
        for factor, symbols in zip(factors, chosen, strict=True):
            *others, last = symbols.split()
            for symbol, power in [*((symbol, 1.0) for symbol in others), (last, factor.power)]:
                powers[symbol] = powers.get(symbol, 0.0) + power * factor.outer
        readings.append(powers)
    return Spelling(readings, "; ".join(doubts))
