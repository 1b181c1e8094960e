"""Doses in files: in one of their own, or on rows among the measurements, as pharmacometric programs keep them."""

import re
from typing import Any

import pandas as pd

from t4sr.runtime.files import PathLike
from t4sr.tables.formats import open_sheet
from t4sr.tables.labels import groups_in
from t4sr.tables.names import bare
from t4sr.tables.sheet import Sheet, Writing
from t4sr.tables.units import converter

NOT_HONOURED = "rate|addl|ii|ss"  # columns with which such programs state infusions and repeats
_NAMES = {
    "amount": "amt|amount|dose",
    "state": "state|cmt|compartment",
    "event": "evid|mdv",
    "unread": NOT_HONOURED,
    "time": "t|time",
    "run": "run|id|subject",
}


def columns_of_doses(file: Sheet, taken: list[str]) -> dict[str, list[str]]:
    """By role, those that may be about doses."""
    spare = [name for name in file.cells if name not in taken]
    return {role: [own for own in spare if re.fullmatch(names, bare(own), re.I)] for role, names in _NAMES.items()}


def _doses(file: Sheet, roles: dict[str, list[str]], t: pd.Series, runs: pd.Series | None) -> pd.DataFrame:
    frame = pd.DataFrame({"time": t, "amount": file.numbers(roles["amount"][0])})
    for name in roles["state"][:1]:
        frame["state"] = file.numbers(name) if name in file.numeric else [cell.strip() for cell in file.cells[name]]
    frame = frame if runs is None else frame.assign(run=runs)
    frame = frame[frame["amount"].fillna(0) != 0]
    for name in (name for name in roles["unread"] if name in file.numeric):
        if file.numbers(name)[frame.index].fillna(0).any():
            raise ValueError(f"cannot honour {name} of {file.path}: give each dose a row, and an infusion as an input")
    if (is_lacking := frame.isna().any(axis=1)).any():
        raise ValueError(f"the dose on line {frame.index[is_lacking][0]} of {file.path} lacks its time, state or run")
    unit = file.unit_of_numbers(roles["amount"][0])
    return frame.rename(columns={"amount": f"amount ({unit})"}) if unit else frame


def dosing_rows(
    file: Sheet, roles: dict[str, list[str]], t: pd.Series, y: pd.DataFrame, runs: pd.Series | None
) -> tuple[pd.DataFrame, pd.Series] | None:
    """The doses, and the rows that are no measurements. None if the amounts are rather something measured."""
    if not roles["amount"] or roles["amount"][0] not in file.numeric:
        return None
    is_dose = file.numbers(roles["amount"][0]).fillna(0) != 0
    flags = [file.numbers(name).fillna(0) != 0 for name in roles["event"] if name in file.numeric]
    is_idle = pd.concat([is_dose & (y.fillna(0) == 0).all(axis=1), *flags], axis=1).any(axis=1)
    if not is_dose.any() or is_dose.mean() > 0.5 and not is_idle[is_dose].all():
        return None
    return _doses(file, roles, t, runs), is_idle


def read_doses(path: PathLike, time: str, unit: str, group: str | None, **written: Any) -> pd.DataFrame:
    """`time` and `group` are what the measurements call those columns, and `unit` is that of their times."""
    file = open_sheet(path, Writing(**written), [])
    roles = columns_of_doses(file, [])
    times = [name for name in file.cells if bare(name) == bare(time)] + roles["time"]
    if not (times and roles["amount"]):
        raise ValueError(f"{path} needs the columns time and amount, and may have state and run")
    t = file.times(times[0])[0] if times[0] in file.timed else file.numbers(times[0])
    if times[0] not in file.timed:
        t = converter(times[0], file.unit_of_numbers(times[0]), unit, str(path))(t)
    column = next(iter([name for name in file.cells if name == group] + roles["run"]), None)
    return _doses(file, roles, t, groups_in(file, column)[0])
