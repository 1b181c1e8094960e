"""From a file to inputs and a target, saying aloud what was left out."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from t4sr.files import PathLike
from t4sr.tables.sheet import Sheet


@dataclass
class Table:
    """Its frames are indexed by line number in the file."""

    X: pd.DataFrame
    y: pd.Series
    sample_weight: pd.Series | None
    notes: list[str]


def read_table(
    path: PathLike,
    target: str | None = None,
    inputs: Sequence[str] | None = None,
    *,
    uncertainty: str | None = None,
    sheet: str | int | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> Table:
    """Reads CSV, TSV, whitespace-separated text, xlsx or npy, as `X`, `y`, `sample_weight` and `notes`.

    The target is the last column of numbers unless named, and the inputs are the others. `uncertainty` names a
    column of standard deviations of the target. `sheet` is a name, or a position from 0.
    """
    return table_of(Sheet(path, sheet, decimal, encoding), target, inputs, uncertainty)


def table_of(
    file: Sheet, target: str | None, inputs: Sequence[str] | None, uncertainty: str | None, reserved: Sequence[str] = ()
) -> Table:
    """The `reserved` columns are used only if they are asked for by name."""
    spread = [] if uncertainty is None else [file.find(uncertainty, "uncertainty column")]
    chosen = (
        None if inputs is None else {file.find(n, "input") for n in ([inputs] if isinstance(inputs, str) else inputs)}
    )
    usable = [name for name in file.numeric if name not in [*file.left_out, *spread, *reserved]]
    free = [name for name in usable if name not in (chosen or ())]
    target = file.find(target, "target") if target is not None else free[-1] if free else None
    names = [name for name in file.numeric if (name in chosen if chosen else name in usable and name != target)]
    if target is None or not names:
        found = f"found {', '.join(usable) or 'none'}" + "".join(
            f"; {n} is {kind}" for n, kind in file.left_out.items()
        )
        raise ValueError(f"{file.path} needs columns of numbers for a target and at least one input: {found}")
    used = [*names, target, *spread]
    if len(set(used)) < len(used):
        raise ValueError(
            f"{next(n for n in used if used.count(n) > 1)!r} can be only one of input, target and uncertainty"
        )
    frame, notes = file.numbers(used), list(file.notes)
    for name in used:
        if unit := file.numeric[name].unit:
            notes.append(f"Read {name} {'as fractions' if unit == '%' else 'without ' + unit}.")
    if unused := [f"{name} ({kind})" for name, kind in file.left_out.items() if name not in [*used, *reserved]]:
        notes.append(f"Left out columns: {', '.join(unused)}.")
    if len(gaps := frame.index[frame.isna().any(axis=1)]):
        where = ", ".join(map(str, gaps[:10])) + ", ..." * (len(gaps) > 10)
        notes.append(
            f"Left out {len(gaps)} of {len(frame)} rows for blank, n/a, infinite or error cells (lines {where})."
        )
    frame, weight = frame.drop(gaps), None
    if spread:
        deviation = frame[spread[0]]
        if (deviation <= 0).any():
            raise ValueError(f"the uncertainty on line {deviation.idxmin()} of {file.path} is not positive")
        weight = (deviation.median() / deviation) ** 2
    return Table(frame[names], frame[target], weight, notes)


def read_inputs(
    path: PathLike,
    names: list[str],
    sheet: str | int | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> pd.DataFrame:
    """The named columns, with a row for each of the file's. Without a header, x2 is the second column."""
    file = Sheet(path, sheet, decimal, encoding)
    is_unnamed = not (file.has_header or set(names) <= set(file.numeric))
    if is_unnamed and len(file.numeric) in (len(names), len(names) + 1):
        return file.numbers(list(file.numeric)[: len(names)]).set_axis(names, axis=1)
    return file.numbers([file.find(name, "input") for name in names])
