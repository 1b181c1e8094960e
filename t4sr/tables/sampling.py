"""The start and the increment that an instrument states in place of a column of times."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from t4sr.tables.names import is_unit
from t4sr.tables.units import conversion, converter

_INCREMENT = (
    r"(?:(?:sampl(?:e|ing)|time|[xt]|horizontal)[ _]?)?(?:incr(?:ement)?|interval|step|spacing)"
    r"|sampl(?:e|ing)[ _]?(?:period|time)|(?:delta[ _]?|[dΔ])[xt]"
)
_RATE = r"(?:sampl(?:e|ing)|scan|acquisition)[ _]?(?:rate|freq(?:uency)?)|fs"
_START = r"(?:[xt][ _]?)?start(?:[ _]?time)?|[xt][ _]?(?:0|zero|origin)|first[ _]?x"
_AFTER_KEY = (
    r" ?(?:[(\[](?P<early>[^)\]]*)[)\]])?[ :=]+(?P<number>[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?)"
    r" ?(?P<late>[^\s\d:.,/-]\S*)?(?: |$)"
)
COUNTER = re.compile(
    r"|#|n|i|no\.?|nr\.?|index|idx|sequence|(sample|point|scan)s?([ _]?(#|no\.?|nr\.?|number|index))?", re.I
)
_PER_SECOND = re.compile(r"([kMG]?)(?:Sa?|samples|pts)(?:/s(?:ec)?|ps)", re.IGNORECASE)


class Sampling(NamedTuple):
    name: str
    start: float
    increment: float
    unit: str


def _stated(key: str, settings: Iterable[str]) -> tuple[str, float, str] | None:
    """The key as it is written, its value and its unit."""
    pattern = re.compile(rf"\W*(?P<key>{key}){_AFTER_KEY}", re.IGNORECASE)
    for match in filter(None, map(pattern.match, settings)):
        unit = match["early"] or match["late"] or ""
        unit = f"{rate[1]}Hz" if (rate := _PER_SECOND.fullmatch(unit)) else unit
        return match["key"], float(match["number"].replace(",", ".")), unit if is_unit(unit) else ""
    return None


def stated_sampling(settings: list[str]) -> Sampling | None:
    if found := _stated(_INCREMENT, settings):
        key, increment, unit = found
    elif (found := _stated(_RATE, settings)) and found[1] and (to_hertz := conversion(found[2] or "Hz", "Hz")):
        key, increment, unit = found[0], 1 / to_hertz(found[1]), "s"
    else:
        return None
    _, start, start_unit = _stated(_START, settings) or ("", 0.0, "")
    is_time = conversion(unit, "s") if unit else not re.search(r"^x|x$", key, re.IGNORECASE)
    start = converter("the start", start_unit, unit, "the settings")(start)
    return (
        Sampling("time" if is_time else "x", start, increment, unit)
        if increment and np.isfinite(start + increment)
        else None
    )
