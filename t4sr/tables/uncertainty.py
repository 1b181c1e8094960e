"""Finds the columns that hold another's uncertainty, and turns the target's into weights."""

import re

import numpy as np
import pandas as pd

from t4sr.runtime.wording import on_lines
from t4sr.tables.names import bare, is_unit, name_and_unit
from t4sr.tables.sheet import Sheet
from t4sr.tables.units import Conversion, conversion, converter

_CLEAR = r"errs?|sd|s\.d\.|(?-i:se|SE)|sem|(?:std?|standard)\.?[ _]?(?:dev(?:iation)?|err(?:or)?)?\.?"
_CLEAR += r"|unc(?:ert(?:ainty)?)?|±|\+/?-"
_WORD = rf"(?:{_CLEAR}|errors?|error[ _]?bars?|sig(?:ma)?|σ)"
_SIDE = r"(?:[ _]?(?:lo|low|lower|hi|high|up|upper|minus|plus|[-+]))?"
_AFTER = re.compile(rf"(?P<of>.+?)(?P<joint>[ _.-]*)\(?(?P<word>{_WORD}){_SIDE}\)?", re.IGNORECASE)
_BEFORE = re.compile(rf"(?:{_WORD}(?:[ _.-]*| of | in )|[ue]_|u(?=\())\(?(?P<of>.+?)\)?", re.IGNORECASE)
_DIFFERENCE = re.compile(r"(?:d|[Δδ∆]|[dD]elta)[ _]?(?P<of>.+)")
_MEAN = re.compile(r"^(mean|avg|average)[ _.]|[ _.](mean|avg|average|value)$", re.IGNORECASE)
_OF_MEAN = re.compile(r"(?<![a-z])(mean|avg|average)(?![a-z])", re.IGNORECASE)
_STATISTIC = re.compile(rf"{_OF_MEAN.pattern}|(?<![a-z])(?:{_CLEAR})$", re.IGNORECASE)
_COUNT = re.compile(r"(.*[ _.])?n|n[ _]?(rep\w*|obs|samples?)|count|reps|replicates", re.IGNORECASE)
_REPEATED = re.compile(r" \(column \d+\)$")


def _forms(name: str) -> list[str]:
    """With and without its unit. The brackets of u(y) hold none."""
    name = _REPEATED.sub("", name)
    return [name, name_and_unit(name)[0]]


def _named_in(name: str, patterns: list[re.Pattern[str]], quantities: dict[str, str]) -> str | None:
    for form in _forms(name):
        for pattern in patterns:
            match = pattern.fullmatch(form)
            if not match or (pattern is _AFTER and not match["joint"] and match["word"] == "se"):  # as in "dose"
                continue
            owner = quantities.get(match["of"]) or quantities.get(match["of"].lower())
            if owner not in (None, name):
                return owner
    return None


def _sizes(file: Sheet, name: str) -> np.ndarray:
    return file.numeric[name].either[file.numeric[name].present]


def _is_small(file: Sheet, name: str, owner: str) -> bool:
    own, values = _sizes(file, name), _sizes(file, owner)
    return bool(len(own) and len(values) and (own > 0).all() and np.median(own) < 0.25 * np.median(abs(values)))


def _is_within(file: Sheet, name: str, owner: str) -> bool:
    way = conversion(file.unit_of(name), file.unit_of(owner)) or Conversion()
    return bool(way.of_differences(_sizes(file, name).max(initial=0)) < abs(_sizes(file, owner)).max(initial=0))


def count_columns(file: Sheet, names: list[str]) -> list[str]:
    """Those that say how many readings each mean is of: a whole n right beside a mean or its error."""

    def is_statistic(place: int) -> bool:
        return 0 <= place < len(names) and bool(_STATISTIC.search(_forms(names[place])[1]))

    def is_mean(place: int) -> bool:
        return place < len(names) and bool(_OF_MEAN.search(_forms(names[place])[1]))

    return [
        name
        for place, name in enumerate(names)
        if place > 0
        and _COUNT.fullmatch(_forms(name)[1])
        and ((is_statistic(place - 1) and place > 1) or is_mean(place + 1))
        and ((sizes := _sizes(file, name)) % 1 == 0).all()
        and (sizes > 0).all()
    ]


def is_of_single_readings(name: str) -> bool:
    """Whether it is a standard deviation, and not yet the error of a mean."""
    return bool(
        re.search(r"(?<![a-z])(s\.?d|(std?|standard)\.?[ _]?dev\w*|std)\.?(?![ _]?err|[a-z])", bare(name), re.I)
    )


def error_columns(file: Sheet, names: list[str], target: str | None) -> dict[str, str]:
    """Those of the names that hold another's uncertainty, each with that other."""
    names = [name for name in names if name not in count_columns(file, names)]
    quantities = {_MEAN.sub("", form).lower(): name for name in names for form in _forms(name)}
    quantities |= {form: name for name in names for form in _forms(name)}
    owners, doubtful, differences = {}, {}, {}
    for before, name in zip([None, *names], names, strict=False):
        word = _forms(name)[1]
        if (_sizes(file, name) < 0).any():
            continue
        if owner := _named_in(name, [_AFTER, _BEFORE], quantities):
            if not re.search("sig|σ", name, re.IGNORECASE) or _is_within(file, name, owner):  # else a stress, say
                owners[name] = owner
        elif owner := _named_in(name, [_DIFFERENCE], quantities):
            differences[name] = owner
        elif before is None or (before in owners and not re.fullmatch(_CLEAR, word, re.IGNORECASE)):
            continue
        elif re.fullmatch(_CLEAR, word, re.IGNORECASE) or file.cells[name][0].startswith("±"):
            owners[name] = owners.get(before, before)
        elif re.fullmatch(_WORD, word, re.IGNORECASE):
            doubtful[name] = before
    # dT, sigma and error are also quantities in their own right, so they need the look and the place of an error bar.
    for name, owner in (doubtful | differences).items():
        is_placed = owner == target or (target is None and name == names[-1])
        is_paired = name in differences and len(differences) > 1 and names.index(name) == names.index(owner) + 1
        if (
            is_paired
            or (owner == "y" and _is_within(file, name, owner))
            or (is_placed and _is_small(file, name, owner))
        ):
            owners[name] = owner
    return owners


def deviations(file: Sheet, column: str, y: pd.Series) -> pd.Series:
    """A column of uncertainties in the unit of the target `y`."""
    values = file.numbers(column)
    unit, wanted = file.unit_of(column), file.unit_of(str(y.name))
    if unit == "%" and wanted != "%":
        return abs(y) * (values if file.numeric[column].unit else values / 100)
    unit, wanted = (own if own == "%" or is_unit(own) else "" for own in (unit, wanted))  # not the y of u(y)
    if "%" in (unit, wanted):  # a bare number beside 12% may be 0.02 or 2
        unit, wanted = (file.unit_of_numbers(name) for name in (column, str(y.name)))
    return converter(column, unit, wanted, str(file.path)).of_differences(values)


def found_uncertainty(
    file: Sheet, owners: dict[str, str], counts: list[str], y: pd.Series
) -> tuple[pd.Series | None, str]:
    """A column's standard errors, if the file states them unasked, and where they come from."""
    if (spreads := file.spreads(target := str(y.name))) is not None:
        return pd.Series(spreads, y.index), target
    own = [name for name, owner in owners.items() if owner == target]
    of_readings = list(filter(is_of_single_readings, own))
    if len(own) == 2 and len(of_readings) == 1:  # SD beside SEM
        own.remove(of_readings[0])
    if len(own) != 1:
        return None, ""
    if own == of_readings and len(counts) == 1:
        return deviations(file, own[0], y) / np.sqrt(file.numbers(counts[0])), f"{own[0]}/sqrt({counts[0]})"
    return deviations(file, own[0], y), own[0]


def with_gaps_filled(deviation: pd.Series, is_used: pd.Series) -> tuple[pd.Series | None, str]:
    """A 0 is the luck of a few readings, and not a perfect one. None if most rows have no uncertainty above 0."""
    known, remarks = deviation[is_used & (deviation > 0)], []
    if 2 * len(known) <= is_used.sum():
        return None, f"on {on_lines(deviation.index[is_used & ~(deviation > 0)])} there is none above 0"
    for is_lacking, value, words in (
        (deviation == 0, known.min(), "0, and taken as the smallest"),
        (deviation.isna(), known.median(), "missing, and taken as the median"),
    ):
        if len(lines := deviation.index[is_used & is_lacking]):
            deviation = deviation.mask(is_lacking, value)
            remarks.append(f"on {on_lines(lines)} it is {words} of the others")
    return deviation, "; ".join(remarks)


def weights(file: Sheet, deviation: pd.Series) -> pd.Series:
    if (deviation <= 0).any():
        raise ValueError(f"the uncertainty on line {deviation.idxmin()} of {file.path} is not positive")
    weight = 1 / deviation**2
    if len(extreme := weight.index[np.isinf(weight) | (weight == 0)]):
        raise ValueError(f"the uncertainty on line {extreme[0]} of {file.path} cannot be squared; use another unit")
    return weight
