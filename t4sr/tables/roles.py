"""Chooses the target, the inputs and the uncertainty, as far as the user has not."""

from collections.abc import Sequence
from typing import NamedTuple

from t4sr.tables.cells import WORD, kind_of
from t4sr.tables.columns import ID_NAME, INDEX, TEXT, is_annotated
from t4sr.tables.sheet import Sheet
from t4sr.tables.uncertainty import count_columns, error_columns


class Roles(NamedTuple):
    inputs: list[str]
    target: str
    error_bars: dict[str, str]  # columns that were found to hold another's uncertainty, each with that other
    counts: list[str]  # columns that say how many readings a mean is of


def _last_resort(file: Sheet, taken: Sequence[str | None]) -> list[str]:
    """The time, or else the counter, of a file that has no other input."""
    barred = {part for name in taken if name in file.timed for part in file.timed[name]}
    times = [name for name, parts in file.timed.items() if barred.isdisjoint(parts)]
    times = [name for name in times if len(file.timed[name]) > 1] or times
    counters = [
        name
        for name, kind in file.left_out.items()
        if kind == INDEX and name not in taken and not (ID_NAME.fullmatch(name) or name.startswith("column "))
    ]
    if len(times) > 1:
        raise ValueError(f"{file.path} has several columns of times; set inputs to one of {', '.join(times)}")
    return times or counters[-1:]


def _check_passed_over(file: Sheet, target: str, reserved: Sequence[str]) -> None:
    """A neighbour must not become the target only because the last measurements cannot be read."""
    names = list(file.cells)
    for name in names[names.index(target) + 1 :]:
        cells = file.cells[name]
        if file.left_out.get(name) == TEXT and name not in reserved and is_annotated(cells):
            line, cell = next(
                (line, cell) for line, cell in zip(file.lines, cells, strict=True) if kind_of(cell) == WORD
            )
            raise ValueError(
                f"{cell!r} on line {line} of {file.path} is not a number; "
                f"write {name} as plain numbers, or set target to another column, such as {target}"
            )


def _refusal(file: Sheet, usable: list[str]) -> str:
    found = [f"found {', '.join(usable) or 'none'}", *(f"{name} is {kind}" for name, kind in file.left_out.items())]
    if INDEX in file.left_out.values():
        found.append("an index is used if inputs names it")
    return f"{file.path} needs columns of numbers for a target and at least one input: {'; '.join(found)}"


def choose_roles(
    file: Sheet, target: str | None, inputs: Sequence[str] | None, uncertainty: str | None, reserved: Sequence[str]
) -> Roles:
    named = [file.find(name, "input") for name in ([inputs] if isinstance(inputs, str) else inputs or [])]
    if target is not None:
        target = file.find(target, "target")
    measured = [name for name in file.numeric if name not in file.left_out]
    usable = [name for name in measured if name != uncertainty and name not in reserved]
    found = error_columns(file, measured, target)
    found = {name: owner for name, owner in found.items() if name in usable and name not in (target, *named)}
    counted = [name for name in count_columns(file, measured) if name not in (target, *named)]

    for error_bars, counts in ((found, counted), ({}, [])):  # "n, error" has no other column to explain
        free = [name for name in usable if name not in (*error_bars, *counts, *named)]
        chosen = target or next(reversed(free), None)
        names = [name for name in [*file.cells, *file.timed] if name in named] or [n for n in free if n != chosen]
        names = list(dict.fromkeys(names)) or _last_resort(file, [chosen, uncertainty, *reserved])
        if chosen is not None and names:
            used = [*names, chosen, uncertainty]
            if repeated := [name for name in (chosen, uncertainty) if used.count(name) > 1]:
                raise ValueError(f"{repeated[0]!r} can be only one of input, target and uncertainty")
            if target is None:
                _check_passed_over(file, chosen, reserved)
            return Roles(names, chosen, error_bars, counts)
    raise ValueError(_refusal(file, usable))
