"""The tables that a folder, a pattern or one file stands for."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from t4sr.tables.grid import as_label
from t4sr.tables.numbers import is_missing
from t4sr.tables.sheet import Sheet
from t4sr.tables.table import Table, table_of

MAX_GROUPS = 10_000


class Reading(NamedTuple):
    targets: list[str]  # none means the last column of numbers
    group: str | None
    inputs: list[str] | None
    uncertainty: str | None
    sheet: str | int | None
    decimal: str | None
    encoding: str | None
    dayfirst: bool | None = None
    runs: str | None = None  # a column of labels, whose rows get one form together


class Name(NamedTuple):
    file: str
    target: str = ""
    group: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, self))


class Job(NamedTuple):
    name: Name
    table: Table | str  # or why it cannot be read


def reason(error: BaseException) -> str:
    return str(error) if isinstance(error, ValueError | OSError | ImportError) else repr(error)


def _groups(name: Name, table: Table, sheet: Sheet, column: str) -> list[Job]:
    labels = sheet.cells[column].map(as_label)
    if labels.nunique() > MAX_GROUPS:
        raise ValueError(f"{column!r} has more than the limit of {MAX_GROUPS:,} groups")
    jobs = []
    for label, lines in labels.groupby(labels.mask(labels.map(is_missing), "(none)"), sort=False).groups.items():
        rows = table.y.index.intersection(lines)
        weight, runs = (None if own is None else own.loc[rows] for own in (table.sample_weight, table.groups))
        part = Table(table.X.loc[rows], table.y.loc[rows], weight, table.notes, table.units, runs)
        if len(rows) or label != "(none)":
            jobs.append(Job(name._replace(group=label), part))
    return jobs


def _tables_of(file: str, path: Path, reading: Reading) -> Iterator[Job]:
    in_bulk = reading.group is None and reading.runs is None
    try:
        sheet = Sheet(path, reading.sheet, reading.decimal, reading.encoding, in_bulk, reading.dayfirst)
        group = [] if reading.group is None else [sheet.find(reading.group, "group column", numeric=False)]
    except Exception as error:  # whatever is wrong with one file, the others go on
        yield from (Job(Name(file, target), reason(error)) for target in reading.targets or [""])
        return
    reserved = [" ".join(target.split()) for target in reading.targets] + group
    for target in dict.fromkeys(reading.targets or [""]):
        try:
            table = table_of(sheet, target or None, reading.inputs, reading.uncertainty, reserved, reading.runs)
            yield from _groups(Name(file, target), table, sheet, *group) if group else [Job(Name(file, target), table)]
        except Exception as error:
            yield Job(Name(file, target), reason(error))


def find_tables(files: dict[str, Path], reading: Reading) -> Iterator[Job]:
    """Reads each file only when its turn comes."""
    for file, path in files.items():
        yield from _tables_of(file, path, reading)
