"""The tables that a folder, a pattern or one file stands for."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from t4sr.data.labels import label_text
from t4sr.tables.formats import open_sheet
from t4sr.tables.labels import groups_in
from t4sr.tables.numbers import is_missing
from t4sr.tables.sheet import Sheet, Writing
from t4sr.tables.table import Table, table_of

MAX_GROUPS = 10_000


class Reading(NamedTuple):
    targets: list[str]  # none means the last column of numbers
    group: str | None
    inputs: list[str] | None
    uncertainty: str | None
    runs: str | None = None  # a column of labels, whose rows get one form together
    writing: Writing = Writing()
    trials: str | None = None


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
    """The sheet and the table share their lines, though the table may have several rows from one."""
    labels = groups_in(sheet, column)[0]
    assert labels is not None
    if labels.nunique() > MAX_GROUPS:
        raise ValueError(f"{column!r} has more than the limit of {MAX_GROUPS:,} groups")
    texts = pd.Series(["" if pd.isna(label) else label_text(label) for label in labels], labels.index)
    texts = texts.mask(texts.map(is_missing), "(none)")[~texts.index.duplicated()]
    rows = pd.Series(np.arange(len(table.y))).groupby(texts[table.y.index].to_numpy()).indices
    if table.groups is not None and table.groups.name == column:
        table = replace(table, groups=None)
    jobs = [Job(name._replace(group=label), table.rows(rows.get(label, []))) for label in texts.unique()]
    return [job for job in jobs if job.name.group in rows or job.name.group != "(none)"]


def _tables_of(file: str, path: Path, reading: Reading) -> Iterator[Job]:
    try:
        sheet = open_sheet(path, reading.writing, [*reading.targets, *(reading.inputs or ())])
        group = [] if reading.group is None else [sheet.find(reading.group, "group column", numeric=False)]
    except Exception as error:  # whatever is wrong with one file, the others go on
        yield from (Job(Name(file, target), reason(error)) for target in reading.targets or [""])
        return
    reserved = [" ".join(target.split()) for target in reading.targets] + group
    for target in dict.fromkeys(reading.targets or [""]):
        try:
            table = table_of(
                sheet, target or None, reading.inputs, reading.uncertainty, reserved, reading.runs, reading.trials
            )
            yield from _groups(Name(file, target), table, sheet, *group) if group else [Job(Name(file, target), table)]
        except Exception as error:
            yield Job(Name(file, target), reason(error))


def find_tables(files: dict[str, Path], reading: Reading) -> Iterator[Job]:
    """Reads each file only when its turn comes."""
    for file, path in files.items():
        yield from _tables_of(file, path, reading)
