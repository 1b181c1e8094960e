"""Like columns side by side, as repeats of one measurement are kept: stacks them into one."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd

from t4sr.runtime.arrays import FloatArray
from t4sr.runtime.wording import shortened
from t4sr.tables.across import VALUE
from t4sr.tables.cells import is_gap
from t4sr.tables.columns import SHARED_NAME
from t4sr.tables.header import Header
from t4sr.tables.layout import Layout
from t4sr.tables.names import bare, meant
from t4sr.tables.questions import OpenQuestion
from t4sr.tables.sheet import Sheet
from t4sr.tables.units import conversion

REPEATS = "a repeat of the target"  # why a column is left out
_WORD = r"trial|rep(?:licate|eat|etition)?|run|meas(?:urement|\.)?|reading|sample|well|exp(?:eriment)?|attempt|test"
_NUMBERED = re.compile(
    rf"(?P<stem>.*?)[ _.:#-]*(?P<word>(?<![a-z])(?:{_WORD})|(?<=[ _:])[ry])?[ _.#-]*(?:\d{{1,2}}|(?<=[ _])[a-h])", re.I
)
_STATISTIC = re.compile(
    r"(?P<of>.*?)[ _.:]*(?<![a-z])(?P<kind>mean|average|avg|median|s\.?d\.?|std\.?[ _]?(?:dev|err)?|stdev|sem?|cv|n)",
    re.I,
)
_MEANS = ("mean", "average", "avg")
_WELL = re.compile(r"[A-P]\d\d?")
_FEWEST_WELLS = 6  # fewer such names are as likely to be quantities
_CLOSE, _SMOOTH = 0.25, 0.6  # the columns' scatter over their range; the correlation of their differences by row


class _Set(NamedTuple):
    """The columns of one quantity or condition."""

    name: str  # empty if they have none in common
    columns: list[str]
    is_declared: bool  # their names say that they are repeats


def _key(written: str) -> tuple[str, bool] | None:
    """What a name has in common with its like, and whether it says that they are repeats. None goes with the last."""
    if not (name := bare(written)) or re.fullmatch(r"Unnamed: \d+", name):
        return None
    if re.fullmatch(r"[-+]?[\d.,]+(?:e[-+]\d+)?(?: ?[^\W\d]{1,3})?", name):
        return "", True
    match = _NUMBERED.fullmatch(name)
    return (match["stem"], bool(match["word"])) if match else (name, False)


def _sets(file: Sheet, names: list[str]) -> list[_Set]:
    wells = [name for name in names if _WELL.fullmatch(name)]
    is_a_plate = len(wells) >= _FEWEST_WELLS and (len({well[0] for well in wells}) > 1 or file.is_turned)
    if is_a_plate and names[-len(wells) :] == wells:
        return [*(_Set(name, [name], False) for name in names[: -len(wells)]), _Set("", wells, True)]
    sets: list[_Set] = []
    for name in names:
        key = _key(file.written[name])
        if sets and (key is None or key[0] == sets[-1].name) and (file.has_header or len(sets) > 1):
            sets[-1].columns.append(name)
            if key is None or file.written[name] == file.written[sets[-1].columns[0]]:
                sets[-1] = sets[-1]._replace(name=bare(file.written[sets[-1].columns[0]]))
        else:
            sets.append(_Set(key[0] if key else "", [name], bool(key and key[1])))
    return sets


def _values(file: Sheet, columns: list[str]) -> FloatArray | None:
    """[row, column], in the first one's unit. None if they measure different things."""
    units = [file.unit_of(name) for name in columns]
    ways = [conversion(unit or units[0], units[0] or unit) for unit in units]
    found = [way(file.numeric[name].either) for name, way in zip(columns, ways, strict=True) if way]
    return np.column_stack(found) if len(found) == len(columns) else None


def _likeness(values: FloatArray) -> tuple[float, bool]:
    """The columns' scatter about their mean over that mean's own; and whether they differ by more than noise."""
    values = values[np.isfinite(values).all(axis=1)]
    if len(values) < 3:
        return np.inf, False
    with np.errstate(all="ignore"):
        misses = values - values.mean(axis=1, keepdims=True)
        scatter = np.sqrt(np.mean(misses**2)) / max(values.mean(axis=1).std(), 0.1 * abs(values.mean()), 1e-300)
        return float(scatter), bool(len(values) > 4 and np.sum(misses[1:] * misses[:-1]) > _SMOOTH * np.sum(misses**2))


def _are_repeats(file: Sheet, own: _Set, is_one_of_several: bool) -> bool:
    """Raises if only the user can tell."""
    if len(own.columns) < 2 or (values := _values(file, own.columns)) is None:
        return False
    if file.writing.replicates or own.is_declared:
        return len(own.columns) > 2 or bool(file.writing.replicates) or not _are_levels(own)
    (scatter, differ), written = _likeness(values), [file.written[name] for name in own.columns]
    question = f"set replicates to true if {shortened(own.columns)} in {file.path} are repeats of one measurement"
    asked = f"Are {shortened(own.columns)} repeats of one measurement?"
    if file.has_header and (not written[-1] or len(set(written)) == 1):
        if scatter > 2 * _CLOSE and not written[-1] and file.separator == ",":
            doubt = f"line {file.lines[0]} has more cells than names; is a number split? Else {question}"
            raise OpenQuestion(doubt, "replicates", asked)
        return scatter < 2 * _CLOSE
    if scatter < _CLOSE and not differ and len(own.columns) == 2 and file.has_header and not is_one_of_several:
        raise OpenQuestion(f"{question}, or to false if they are different quantities", "replicates", asked)
    return scatter < _CLOSE and not differ and (len(own.columns) > 2 or is_one_of_several)


def _are_levels(own: _Set) -> bool:
    """Whether the names are the values of a setting, such as 10, 20 and 50, and do not just count."""
    return not own.name and own.columns[0][0].isdigit() and bare(own.columns[-1]) != str(len(own.columns))


def _means_side_by_side(names: list[str]) -> dict[str, list[str]]:
    """By condition, its mean, error and count, if several conditions have all three or stand under titles."""
    found = [
        (match["of"], match["kind"].lower(), name) for name in names if (match := _STATISTIC.fullmatch(bare(name)))
    ]
    blocks = {of: list(own) for of, own in groupby(found, lambda entry: entry[0])}
    kinds = {tuple(kind for _, kind, _ in block) for block in blocks.values()}
    columns = [name for block in blocks.values() for *_, name in block]
    if len(blocks) < 2 or len(kinds) > 1 or names[len(names) - len(columns) :] != columns or columns == names:
        return {}
    return {of: [name for *_, name in block] for of, block in blocks.items()} if kinds.pop()[0] in _MEANS else {}


def _stack(file: Sheet, members: list[tuple[str, list[str]]], names: list[str], dropped: list[str], note: str) -> Sheet:
    """Each member is a label, or "", and its columns, which go under `names`."""
    kept = [name for name in file.cells if name not in dropped]
    units = [[file.unit_of(name) for name in columns] for _, columns in members]

    def texts(name: str, place: int) -> np.ndarray:
        cells, unit = file.cells[name], file.unit_of(name)
        if len({own[place] for own in units} - {""}) < 2 or file.numeric[name].unit:
            return cells
        return np.array([cell if is_gap(cell) else f"{cell} {unit}" for cell in cells], object)

    stacked = np.stack([np.column_stack([texts(n, j) for j, n in enumerate(own)]) for _, own in members], axis=1)
    row, member = np.nonzero(stacked[:, :, 0] != "")
    labels = np.array([label for label, _ in members], object)
    group = next(name for name in ("group", "column", "series") if not meant(name, kept)) if labels.any() else None
    columns = [*(file.cells[name][row] for name in kept), *[labels[member]] * bool(group), *stacked[row, member].T]
    header = Header(
        [*kept, *filter(None, [group]), *names],
        [*(file.stated_units[name] for name in kept), *[""] * bool(group), *units[0]],
        [],
    )
    body = pd.DataFrame(np.column_stack(columns), file.lines[row], dtype=object)
    notes = [*(own for own in file.notes if not own.startswith(SHARED_NAME)), note]
    stack = Sheet(file.path, file.writing, Layout(body, header, notes, group=group), file.separator)
    stack.left_out |= {name: file.left_out[name] for name in kept if name in file.left_out}
    return stack


def _stacked_means(file: Sheet, names: list[str], asked: set[str]) -> Sheet | None:
    """If it ends in the mean, error and count of each of several conditions."""
    blocks = _means_side_by_side(names)
    used = [name for block in blocks.values() for name in block]
    if not blocks or asked.intersection(used) or _values(file, [block[0] for block in blocks.values()]) is None:
        return None
    condition, first = next(iter(blocks.items()))
    if len(first) <= 2 and not file.has_titles:  # as likely the mean and error of an input and of a target
        return None
    statistics = [name.removeprefix(condition).strip(" _.:") for name in first]
    return _stack(file, list(blocks.items()), statistics, used, f"Took {shortened(blocks)} for groups.")


def with_replicates_stacked(file: Sheet, named: Sequence[str], as_runs: bool = False) -> Sheet:
    """The columns that a file ends in, if they are repeats or conditions. `named` are those that the user asked for.

    Repeats are pooled, unless they are wanted `as_runs` or differ by more than noise. Conditions become groups.
    """
    names = [name for name in file.numeric if name not in file.left_out]
    if file.writing.replicates is False or file.group or not names:
        return file
    asked = {column for name in named if (column := meant(name, file.cells))}
    if stacked := _stacked_means(file, names, asked):
        return stacked

    summaries: list[str] = []
    while len(names) > 2 and _STATISTIC.fullmatch(bare(names[-1])) and names[-1] not in asked:
        summaries.append(names.pop())
    sets = _sets(file, names)
    if file.writing.replicates and len(sets[-1].columns) < 2:  # their names have nothing in common
        inputs = [name for name in names if name in asked] or names[: 1 - bool(file.timed)]
        sets = [*(_Set(name, [name], False) for name in inputs), _Set("", [n for n in names if n not in inputs], True)]
    candidates = sets[0 if file.timed else 1 :]
    if chosen := [own for own in candidates if len(own.columns) > 1 and any(meant(name, [own.name]) for name in named)]:
        asked -= set(chosen[-1].columns) if chosen[-1].name == bare(chosen[-1].columns[0]) else set()
    repeats: list[_Set] = []
    are_several = sum(len(own.columns) > 1 for own in candidates) > 1
    for own in reversed(candidates):
        is_asked = bool(asked & set(own.columns))
        if (is_asked and not own.is_declared) or not _are_repeats(file, own, are_several):
            break
        if is_asked:  # as it stands, but a repeat of the target must not explain it
            file.left_out |= {name: REPEATS for name in own.columns if name not in asked}
            return file
        if repeats and own not in chosen and _values(file, [own.columns[0], repeats[0].columns[0]]) is None:
            break
        repeats.insert(0, own)
    if not repeats or (asked & set(names) - {n for own in sets[: -len(repeats)] for n in own.columns}):
        return file
    return _stacked_sets(file, [own for own in repeats if own in chosen][-1:] or repeats, repeats, summaries, as_runs)


def _stacked_sets(file: Sheet, sets: list[_Set], every: list[_Set], summaries: list[str], as_runs: bool) -> Sheet:
    def are_apart(own: _Set) -> bool:
        values = _values(file, own.columns)
        return as_runs or _are_levels(own) or (values is not None and _likeness(values)[1])

    is_apart = are_apart(sets[0]) if len(sets) == 1 else as_runs
    members = [(n if is_apart else own.name * (len(sets) > 1), [n]) for own in sets for n in own.columns]
    columns, unit = [name for _, (name,) in members], file.unit_of(sets[0].columns[0])
    first = sets[0].columns[0]
    name = sets[0].name if len(sets) == 1 and sets[0].name and not _WELL.fullmatch(first) else VALUE
    name = first if name == bare(first) else f"{name} ({unit})" if unit and bare(first) != first else name
    groups = ", and each column for a group" if is_apart else f", in the groups {shortened(own.name for own in sets)}"
    note = f"Took {shortened(file.written[n] or 'unnamed' for n in columns)} for replicates of {name}"
    note += f"{groups * (is_apart or len(sets) > 1)}; if they are not, set replicates to false."
    dropped = [*(name for own in every for name in own.columns), *summaries]
    if unused := [name for name in dropped if name not in columns]:
        note += f" Left out columns: {shortened(unused)}."
    return _stack(file, members, [name], dropped, note)
