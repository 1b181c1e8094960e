"""Dates, clock times and durations. Here is what they look like and what they leave open; pandas reads them."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from t4sr.runtime.wording import on_lines
from t4sr.tables.questions import OpenQuestion

MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    "|(?:nov|dec)(?:ember)?)"
)
_DAY, _YEAR = r"\d\d?(?:st|nd|rd|th)?", r"(?:\d{4}|\d\d)"
_DATE = (
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]{_YEAR}|\d\d?\.\d\d?\.\d{{4}}|\d\d\.\d\d\.\d\d"
    rf"|{_DAY}\.?[-/ ]?{MONTH}\.?,?[-/ ]?{_YEAR}|{MONTH}\.?[-/ ]{_DAY},?[-/ ]{_YEAR}|\d{{4}}[-/ ]{MONTH}[-/ ]\d\d?"
    rf"|[12]\d{{3}}-(?:0\d|1[012])|{MONTH}\.?[- ]\d{{4}}"
)
_CLOCK = (
    r"(?P<h>\d{1,6}):(?P<m>[0-5]\d|\d(?=:))(?::(?P<s>[0-5]?\d|60))?(?P<fraction>[.,]\d+|(?(s):\d{3}|(?!)))?"
    r"(?: ?(?P<half>[ap])\.?m\.?)?"
)
_FLAGS = re.IGNORECASE | re.ASCII
_STAMP = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<date>{_DATE})"
    rf"(?:(?:[T_]|,? +){_CLOCK} ?(?:(?P<zone>Z|(?-i:[A-Z]{{3,4}}))?(?P<offset>[-+]\d\d(?::?\d\d)?)?))?",
    _FLAGS,
)
_CTIME = re.compile(r"\w{3} (?P<month>\w{3}) +(?P<day>\d\d?) (?P<clock>[\d:]{8}(?: [A-Z]+)?) (?P<year>\d{4})")
_SPAN = re.compile(rf"(?:(?P<days>-?\d{{1,5}})(?: ?days?,? \+?|d |\.(?=\d\d:\d\d:)))?(?P<minus>-)?{_CLOCK}", _FLAGS)
_AMOUNT = r"\d{1,6}(?:\.\d+)?"
_PARTS = {"days": "d(?:ays?)?", "hours": "h(?:rs?|ours?)?", "minutes": "m(?:ins?)?", "seconds": "s(?:ecs?)?"}
_WORDED = re.compile(
    r"(?=\d)" + "".join(rf"(?:(?P<{key}>{_AMOUNT}) ?{word} ?)?" for key, word in _PARTS.items()), _FLAGS
)
_ISO = re.compile(
    r"P(?=T?\d)(?:(?P<years>#)Y)?(?:(?P<months>#)M)?(?:(?P<weeks>#)W)?(?:(?P<days>#)D)?"
    r"(?:T(?:(?P<hours>#)H)?(?:(?P<minutes>#)M)?(?:(?P<seconds>#)S)?)?".replace("#", _AMOUNT)
)
_IN_MINUTES = re.compile(r"(?<![:a-z])m+(in)?:s+(ec)?|\bmin(ute)?s?\b", re.IGNORECASE)
_NEVER_WRAPS = re.compile(r"duration|elapsed", re.IGNORECASE)


def _stamp(cell: str) -> re.Match[str] | None:
    if ctime := _CTIME.fullmatch(cell):
        cell = f"{ctime['day']} {ctime['month']} {ctime['year']} {ctime['clock']}"
    return _STAMP.fullmatch(cell)


def is_time(cell: str) -> bool:
    return len(cell) < 60 and bool(
        _SPAN.fullmatch(cell) or _stamp(cell) or _WORDED.fullmatch(cell) or _ISO.fullmatch(cell)
    )


def is_day(cell: str) -> bool:
    """A date with no time of day, which a workbook stores as midnight."""
    match = _STAMP.fullmatch(cell.removesuffix(" 00:00:00"))
    return match is not None and match["h"] is None


def is_clock(cell: str) -> bool:
    match = _SPAN.fullmatch(cell)
    return match is not None and not (match["days"] or match["minus"]) and int(match["h"]) < 24


def _as_duration(clock: re.Match[str], in_minutes: bool = False) -> str:
    """As h:m:s, in which pandas reads it."""
    first, fraction = int(clock["h"]), f".{(clock['fraction'] or '.0')[1:7]}"
    if clock["half"]:
        first = first % 12 + (12 if clock["half"].lower() == "p" else 0)
    elif in_minutes and not clock["s"]:
        return f"0:{first}:{clock['m']}{fraction}"
    return f"{first}:{clock['m']}:{clock['s'] or 0}{fraction}"


def _as_timedeltas(texts: Sequence[str]) -> np.ndarray:
    return pd.to_timedelta(list(texts)).to_numpy().astype("timedelta64[us]")


def _day(text: str, order: str) -> pd.Timestamp | None:
    """`order`, such as "dmy", applies where the text does not tell."""
    fields = re.findall(r"\d+", text)
    if not re.search(r"^\d{4}|[a-z]", text, re.IGNORECASE):
        year, month, day = (fields[order.index(part)] for part in "ymd")
        text = f"{year if len(year) > 2 else int(year) + (2000 if int(year) < 69 else 1900)}-{month}-{day}"
    try:
        return pd.Timestamp(text.replace(".", "-") if text[:4].isdecimal() else text)
    except (ValueError, OverflowError):
        return None


def _days(lines: dict[str, int], heading: str, dayfirst: bool | None) -> dict[str, pd.Timestamp]:
    """Each text as a day, in the one order of day, month and year that fits them all."""
    if dayfirst is not None:
        orders = ["dmy" if dayfirst else "mdy"]
    elif stated := re.search(r"\b([dmy])\1+[-/.]([dmy])\2+[-/.]([dmy])\3+\b", heading.lower()):
        orders = [order for order in ("dmy", "mdy", "ymd") if order == "".join(stated.groups())] or ["ymd"]
    elif all(re.fullmatch(r"[\d.]+", text) for text in lines):
        orders = ["dmy"]  # no country puts the month first between dots
    else:
        orders = ["dmy", "mdy", "ymd"]
    readings = [{text: _day(text, order) for text in lines} for order in orders]
    valid = [days for days in readings if None not in days.values()]
    if not valid:
        closest = max(readings, key=lambda days: sum(day is not None for day in days.values()))
        text = next(text for text, day in closest.items() if day is None)
        raise ValueError(f"{text!r} on line {lines[text]} is not a date like the others; correct it, or check dayfirst")
    for other in valid[1:]:
        for text, day in valid[0].items():
            if other[text] != day:
                raise OpenQuestion(
                    f"{text!r} on line {lines[text]} is {day:%Y-%m-%d} or {other[text]:%Y-%m-%d}; "
                    "set dayfirst to true or false, or write the dates as year-month-day with four digits in the year",
                    "dayfirst",
                    f"Which comes first in the date {text!r}?",
                    {"The day": True, "The month": False},
                )
    return valid[0]


def _dates(
    cells: Sequence[tuple[int, str]], name: str, heading: str, dayfirst: bool | None
) -> tuple[np.ndarray, list[str]]:
    first_lines: dict[str, int] = {}
    zones: dict[str, int] = {}
    parts = []
    for line, cell in cells:
        stamp = _stamp(cell)
        if not stamp or int(stamp["h"] or 0) > 24:
            raise ValueError(f"{cell!r} on line {line} is not a date like the others; correct it, or empty the cell")
        first_lines.setdefault(stamp["date"], line)
        zones.setdefault("UTC" if stamp["offset"] or stamp["zone"] in ("Z", "z", "GMT") else stamp["zone"] or "", line)
        parts.append((stamp["date"], _as_duration(stamp) if stamp["h"] else "0:0:0", stamp["offset"] or "Z"))
    if len(zones) > 1:
        raise ValueError(f"{on_lines(zones.values())} name different time zones; give each time an offset, as +01:00")
    dates, clocks, offsets = zip(*parts, strict=True) if parts else ((), (), ())
    days = _days(first_lines, heading, dayfirst)
    midnights = {
        (date, zone): pd.Timestamp(f"{days[date].isoformat()}{zone}").asm8
        for date, zone in set(zip(dates, offsets, strict=True))
    }
    values = np.array([midnights[key] for key in zip(dates, offsets, strict=True)], "datetime64[us]") + _as_timedeltas(
        clocks
    )
    return values, [f"Read {name} in UTC."] if "UTC" in zones else []


def _turns(seconds: np.ndarray, period: int, lines: np.ndarray, name: str) -> tuple[np.ndarray, list[str]]:
    """How often the clock has started again at each row, if that puts the rows in the order of time."""
    steps, none = np.diff(seconds), np.zeros(len(seconds), int)
    is_backwards = (steps % period > period / 2).sum() > len(steps) / 2 and (steps < 0).sum() >= (steps > 0).sum()
    direction = -1 if is_backwards else 1  # some logs have the newest row first
    wraps = direction * steps <= -period / 2
    is_disordered = (direction * steps < -period / 100) & ~wraps
    if is_disordered.any():
        return none, [f"{name} goes back on {on_lines(lines[1:][is_disordered])}; if days pass, add their dates."]
    if not wraps.any():
        return none, []
    turns = direction * np.concatenate([[0], np.cumsum(wraps)])
    note = f"Took {name} to pass {'the hour' if period == 3600 else 'midnight'} on {on_lines(lines[1:][wraps])}."
    return turns - turns.min(), [note]


def _in_words(cell: str, line: int) -> str:
    """A month is a twelfth of a year of 365.25 days."""
    if not (match := _WORDED.fullmatch(cell) or _ISO.fullmatch(cell)):
        raise ValueError(f"{cell!r} on line {line} is not a time like the others; correct it, or empty the cell")
    parts = {key: float(amount) for key, amount in match.groupdict("0").items()}
    days = (
        parts.pop("days") + 7 * parts.pop("weeks", 0) + 365.25 * (parts.pop("years", 0) + parts.pop("months", 0) / 12)
    )
    return " ".join(f"{amount:.6f} {unit}" for unit, amount in {"days": days, **parts}.items())


def _durations(cells: Sequence[tuple[int, str]], name: str, heading: str) -> tuple[np.ndarray, list[str]]:
    spans = [_SPAN.fullmatch(cell) for _, cell in cells]
    short = [span for span in spans if span and not (span["s"] or span["half"])]  # 12:30
    in_minutes = bool(short) and (bool(_IN_MINUTES.search(heading)) or any(span["fraction"] for span in short))
    notes = []
    if short and not in_minutes:
        if any(span and span["s"] for span in spans) and max(int(span["h"]) for span in short) > 23:
            in_minutes = True  # a stopwatch: 59:59, 1:00:00
        else:
            notes.append(f"Read {name} as hours:minutes; if it is minutes:seconds, add (mm:ss) to its name.")
    texts = [
        f"{span['minus'] or ''}{_as_duration(span, in_minutes)}" if span else _in_words(cell, line)
        for (line, cell), span in zip(cells, spans, strict=True)
    ]
    values = _as_timedeltas(texts) + np.array(
        [int(span["days"] or 0) if span else 0 for span in spans], "timedelta64[D]"
    )
    seconds, period = values / np.timedelta64(1, "s"), 3600 if in_minutes else 86400
    is_dial = all(span and not (span["days"] or span["minus"]) for span in spans) and (seconds < period).all()
    if is_dial and not _NEVER_WRAPS.search(name):
        turns, remarks = _turns(seconds, period, np.array([line for line, _ in cells]), name)
        values, notes = values + turns * np.timedelta64(period, "s"), notes + remarks
    return values, notes


def read_times(
    cells: Sequence[tuple[int, str]], name: str, unit: str, dayfirst: bool | None
) -> tuple[np.ndarray, list[str]]:
    """Cells with their lines, none of them a gap, as datetime64 or timedelta64; and notes on how they were read."""
    are_dates = 2 * sum(bool(_stamp(cell)) for _, cell in cells[:100]) >= len(cells[:100])
    heading = f"{name} {unit}"  # may spell out the form, as dd/mm/yyyy or mm:ss
    try:
        return _dates(cells, name, heading, dayfirst) if are_dates else _durations(cells, name, heading)
    except OverflowError:
        raise ValueError("it holds a time that is too long") from None
