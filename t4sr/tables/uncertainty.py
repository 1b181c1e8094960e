"""Finds the columns that hold another's uncertainty, and turns the target's into weights."""

import re

import numpy as np
import pandas as pd

from t4sr.tables.sheet import Sheet
from t4sr.tables.units import factor, name_and_unit

_CLEAR = r"errs?|sd|s\.d\.|(?-i:se|SE)|sem|(?:std?|standard)\.?[ _]?(?:dev(?:iation)?|err(?:or)?)?\.?"
_CLEAR += r"|unc(?:ert(?:ainty)?)?|±|\+/?-"
_WORD = rf"(?:{_CLEAR}|errors?|error[ _]?bars?|sig(?:ma)?|σ)"
_SIDE = r"(?:[ _]?(?:lo|low|lower|hi|high|up|upper|minus|plus|[-+]))?"
_AFTER = re.compile(rf"(?P<of>.+?)(?P<joint>[ _.-]*)\(?(?P<word>{_WORD}){_SIDE}\)?", re.IGNORECASE)
_BEFORE = re.compile(rf"(?:{_WORD}(?:[ _.-]*| of | in )|[ue]_|u(?=\())\(?(?P<of>.+?)\)?", re.IGNORECASE)
_DIFFERENCE = re.compile(r"(?:d|[Δδ∆]|[dD]elta)[ _]?(?P<of>.+)")
_MEAN = re.compile(r"^(mean|avg|average)[ _.]|[ _.](mean|avg|average|value)$", re.IGNORECASE)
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


def _unit(file: Sheet, name: str) -> str:
    return file.numeric[name].unit or file.stated_units[name]


def _sizes(file: Sheet, name: str) -> np.ndarray:
    column = file.numeric[name]
    return np.fmin(column.readings["."], column.readings[","])[column.present]


def _is_small(file: Sheet, name: str, owner: str) -> bool:
    own, values = _sizes(file, name), _sizes(file, owner)
    return bool(len(own) and len(values) and (own > 0).all() and np.median(own) < 0.25 * np.median(abs(values)))


def _is_within(file: Sheet, name: str, owner: str) -> bool:
    scale = factor(_unit(file, name), _unit(file, owner)) or 1
    return bool(_sizes(file, name).max(initial=0) * float(scale) < abs(_sizes(file, owner)).max(initial=0))


def error_columns(file: Sheet, names: list[str], target: str | None) -> dict[str, str]:
    """Those of the names that hold another's uncertainty, each with that other."""
    quantities = {_MEAN.sub("", form).lower(): name for name in names for form in _forms(name)}
    quantities |= {form: name for name in names for form in _forms(name)}
    owners, doubtful, differences = {}, {}, {}
    for before, name in zip([None, *names], names, strict=False):
        bare = _forms(name)[1]
        if (_sizes(file, name) < 0).any():
            continue
        if owner := _named_in(name, [_AFTER, _BEFORE], quantities):
            if not re.search("sig|σ", name, re.IGNORECASE) or _is_within(file, name, owner):  # else a stress, say
                owners[name] = owner
        elif owner := _named_in(name, [_DIFFERENCE], quantities):
            differences[name] = owner
        elif before is None or before in owners:
            continue
        elif re.fullmatch(_CLEAR, bare, re.IGNORECASE) or file.cells[name].iloc[0].startswith("±"):
            owners[name] = before
        elif re.fullmatch(_WORD, bare, re.IGNORECASE):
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
    unit, wanted = _unit(file, column), _unit(file, str(y.name))
    if unit == "%" and wanted != "%":
        return abs(y) * (values if file.numeric[column].unit else values / 100)
    scale = factor(unit, wanted) if unit and wanted else None
    return values if scale is None else values * scale.numerator / scale.denominator


def weights(file: Sheet, deviation: pd.Series) -> pd.Series:
    if (deviation <= 0).any():
        raise ValueError(f"the uncertainty on line {deviation.idxmin()} of {file.path} is not positive")
    weight = 1 / deviation**2
    if len(extreme := weight.index[np.isinf(weight) | (weight == 0)]):
        raise ValueError(f"the uncertainty on line {extreme[0]} of {file.path} cannot be squared; use another unit")
    return weight
