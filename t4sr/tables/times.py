"""Dates, clock times and durations."""

import datetime
import re
from collections.abc import Mapping
from itertools import islice

import numpy as np
import pandas as pd

from t4sr.wording import on_lines

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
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
_PARTS = {"d": "d(?:ays?)?", "h": "h(?:rs?|ours?)?", "m": "m(?:ins?)?", "s": "s(?:ecs?)?"}
_WORDED = re.compile(
    r"P?(?=T?\d)" + "".join(rf"(?:T?(?P<{key}>\d{{1,6}}(?:\.\d+)?) ?{word} ?)?" for key, word in _PARTS.items()), _FLAGS
)
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_IN_MINUTES = re.compile(r"(?<![:a-z])m+(in)?:s+(ec)?|\bmin(ute)?s?\b", re.IGNORECASE)
_NEVER_WRAPS = re.compile(r"duration|elapsed", re.IGNORECASE)
_MICROSECONDS = 1_000_000


def _stamp(cell: str) -> re.Match[str] | None:
    if ctime := _CTIME.fullmatch(cell):
        cell = f"{ctime['day']} {ctime['month']} {ctime['year']} {ctime['clock']}"
    return _STAMP.fullmatch(cell)


def is_time(cell: str) -> bool:
    return len(cell) < 60 and bool(_SPAN.fullmatch(cell) or _stamp(cell) or _WORDED.fullmatch(cell))


def is_day(cell: str) -> bool:
    """A date with no time of day, which a workbook stores as midnight."""
    match = _STAMP.fullmatch(cell.removesuffix(" 00:00:00"))
    return match is not None and match["h"] is None


def is_clock(cell: str) -> bool:
    match = _SPAN.fullmatch(cell)
    return match is not None and not (match["days"] or match["minus"]) and int(match["h"]) < 24


def _seconds(clock: re.Match[str], in_minutes: bool = False) -> float:
    first, fraction = int(clock["h"]), float(f"0.{(clock['fraction'] or '')[1:]}")
    if clock["half"]:
        first = first % 12 + (12 if clock["half"].lower() == "p" else 0)
    elif in_minutes and not clock["s"]:
        return 60 * first + int(clock["m"]) + fraction
    return 3600 * first + 60 * int(clock["m"]) + int(clock["s"] or 0) + fraction


def _day(text: str, order: str) -> datetime.date | None:
    """`order`, such as "dmy", applies where the text does not tell."""
    fields = re.findall(r"\d+", text)
    if month := re.search(MONTH, text, re.IGNORECASE):
        fields.insert(1, str(_MONTHS.index(month[0][:3].lower()) + 1))
        order = "dmy"
    if len(fields[0]) == 4:
        fields, order = [*fields, "1"][:3], "ymd"
    elif order == "ymd" and len(fields[2]) == 4:
        return None
    year, number, day = (fields[order.index(part)] for part in "ymd")
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
    try:
        return datetime.date(century + int(year), int(number), int(day))
    except ValueError:
        return None


def _days(lines: Mapping[str, int], heading: str, dayfirst: bool | None) -> dict[str, datetime.date | None]:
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
    valid = [days for days in readings if all(days.values())]
    if not valid:
        closest = max(readings, key=lambda days: sum(map(bool, days.values())))
        text = next(text for text, day in closest.items() if day is None)
        raise ValueError(f"{text!r} on line {lines[text]} is not a date like the others; correct it, or check dayfirst")
    for other in valid[1:]:
        for text, day in valid[0].items():
            if other[text] != day:
                raise ValueError(
                    f"{text!r} on line {lines[text]} is {day} or {other[text]}; "
                    "set dayfirst to true or false, or write the dates as year-month-day with four digits in the year"
                )
    return valid[0]


def _offset(stamp: re.Match[str]) -> int:
    digits = (stamp["offset"] or "+00").replace(":", "")
    return (-1 if digits[0] == "-" else 1) * (3600 * int(digits[1:3]) + 60 * int(digits[3:] or 0))


def _dates(cells: Mapping[int, str], name: str, heading: str, dayfirst: bool | None) -> tuple[np.ndarray, list[str]]:
    first_lines: dict[str, int] = {}
    zones: dict[str, int] = {}
    texts, seconds = [], []
    for line, cell in cells.items():
        stamp = _stamp(cell)
        if not stamp or int(stamp["h"] or 0) > 24:
            raise ValueError(f"{cell!r} on line {line} is not a date like the others; correct it, or empty the cell")
        first_lines.setdefault(stamp["date"], line)
        zones.setdefault("UTC" if stamp["offset"] or stamp["zone"] in ("Z", "z", "GMT") else stamp["zone"] or "", line)
        texts.append(stamp["date"])
        seconds.append(_seconds(stamp) - _offset(stamp) if stamp["h"] else 0.0)
    if len(zones) > 1:
        raise ValueError(f"{on_lines(zones.values())} name different time zones; give each time an offset, as +01:00")
    days = {text: np.datetime64(day, "us") for text, day in _days(first_lines, heading, dayfirst).items()}
    notes = [f"Read {name} in UTC."] if "UTC" in zones else []
    return np.array([days[text] for text in texts], "datetime64[us]") + _timedeltas(np.array(seconds)), notes


def _timedeltas(seconds: np.ndarray) -> np.ndarray:
    return np.rint(seconds * _MICROSECONDS).astype(np.int64).astype("timedelta64[us]")


def _unwrapped(seconds: np.ndarray, period: int, lines: np.ndarray, name: str) -> tuple[np.ndarray, list[str]]:
    """Counts on where the clock starts again, if that puts the rows in the order of time."""
    steps = np.diff(seconds)
    is_backwards = (steps % period > period / 2).sum() > len(steps) / 2 and (steps < 0).sum() >= (steps > 0).sum()
    direction = -1 if is_backwards else 1  # some logs have the newest row first
    wraps = direction * steps <= -period / 2
    is_disordered = (direction * steps < -period / 100) & ~wraps
    if is_disordered.any():
        return seconds, [f"{name} goes back on {on_lines(lines[1:][is_disordered])}; if days pass, add their dates."]
    if not wraps.any():
        return seconds, []
    turns = direction * np.concatenate([[0], np.cumsum(wraps)])
    note = f"Took {name} to pass {'the hour' if period == 3600 else 'midnight'} on {on_lines(lines[1:][wraps])}."
    return seconds + period * (turns - turns.min()), [note]


def _durations(cells: Mapping[int, str], name: str, heading: str) -> tuple[np.ndarray, list[str]]:
    spans = [_SPAN.fullmatch(cell) for cell in cells.values()]
    short = [span for span in spans if span and not (span["s"] or span["half"])]  # 12:30
    in_minutes = bool(short) and (bool(_IN_MINUTES.search(heading)) or any(span["fraction"] for span in short))
    notes = []
    if short and not in_minutes:
        if any(span and span["s"] for span in spans) and max(int(span["h"]) for span in short) > 23:
            in_minutes = True  # a stopwatch: 59:59, 1:00:00
        else:
            notes.append(f"Read {name} as hours:minutes; if it is minutes:seconds, add (mm:ss) to its name.")
    values = []
    for (line, cell), span in zip(cells.items(), spans, strict=True):
        if span:
            values.append(86400 * int(span["days"] or 0) + _seconds(span, in_minutes) * (-1 if span["minus"] else 1))
        elif worded := _WORDED.fullmatch(cell):
            values.append(sum(float(worded[key] or 0) * size for key, size in _SECONDS.items()))
        else:
            raise ValueError(f"{cell!r} on line {line} is not a time like the others; correct it, or empty the cell")
    seconds, period = np.array(values, float), 3600 if in_minutes else 86400
    is_dial = all(span and not (span["days"] or span["minus"]) for span in spans) and (seconds < period).all()
    if is_dial and not _NEVER_WRAPS.search(name):
        seconds, remarks = _unwrapped(seconds, period, np.array(list(cells)), name)
        notes += remarks
    return _timedeltas(seconds), notes


def read_times(cells: Mapping[int, str], name: str, unit: str, dayfirst: bool | None) -> tuple[pd.Series, list[str]]:
    """Cells by line, none of them a gap, as datetime64 or timedelta64; and notes on how they were read."""
    head = list(islice(cells.values(), 100))
    are_dates = 2 * sum(bool(_stamp(cell)) for cell in head) >= len(head)
    heading = f"{name} {unit}"  # may spell out the form, as dd/mm/yyyy or mm:ss
    values, notes = _dates(cells, name, heading, dayfirst) if are_dates else _durations(cells, name, heading)
    return pd.Series(values, list(cells)), notes
