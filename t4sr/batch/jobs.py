"""The tables that a folder, a pattern or one file stands for."""

import glob
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from t4sr.outputs import RESULT_FILES
from t4sr.tables.grid import as_label
from t4sr.tables.numbers import is_missing
from t4sr.tables.sheet import Sheet
from t4sr.tables.table import Table, table_of

SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".xlsx", ".xlsm", ".npy")
MAX_GROUPS = 10_000
STAMP = "inputs.sha256"  # written last: the result beside it is whole, and was made from these rows and settings


class Reading(NamedTuple):
    targets: list[str]  # none means the last column of numbers
    group: str | None
    inputs: list[str] | None
    uncertainty: str | None
    sheet: str | int | None
    decimal: str | None
    encoding: str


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


def find_files(source: str, output_dir: Path) -> dict[str, Path]:
    """By their names below the part of `source` that they share, without what an earlier run wrote."""
    root = Path(source).expanduser()
    if root.is_file():
        return {root.name: root}
    if root.is_dir():
        paths = [path for path in root.iterdir() if path.suffix.lower() in SUFFIXES]
    else:
        paths = list(map(Path, glob.glob(str(root), recursive=True)))
        root = next((parent for parent in root.parents if parent.is_dir()), root)
    own = output_dir.resolve()

    def is_table(path: Path) -> bool:
        is_ours = path.name == "summary.csv" and own in (path.resolve().parent, *path.resolve().parents[2:3])
        is_ours |= path.name in (*RESULT_FILES, STAMP)
        return path.is_file() and not (is_ours or path.name.startswith((".", "~$")))  # the last is Excel's lock file

    if not (files := {path.relative_to(root).as_posix(): path for path in sorted(paths) if is_table(path)}):
        raise FileNotFoundError(f"no table at {source}; in a folder, tables end in {' '.join(SUFFIXES)}")
    return files


def _groups(name: Name, table: Table, sheet: Sheet, column: str) -> list[Job]:
    labels = sheet.cells[column].map(as_label)
    if labels.nunique() > MAX_GROUPS:
        raise ValueError(f"{column!r} has more than the limit of {MAX_GROUPS:,} groups")
    jobs, weight = [], table.sample_weight
    for label, lines in labels.groupby(labels.mask(labels.map(is_missing), "(none)"), sort=False).groups.items():
        rows = table.y.index.intersection(lines)
        part = Table(table.X.loc[rows], table.y.loc[rows], None if weight is None else weight.loc[rows], table.notes)
        if len(rows) or label != "(none)":
            jobs.append(Job(name._replace(group=label), part))
    return jobs


def _tables_of(file: str, path: Path, reading: Reading) -> Iterator[Job]:
    try:
        sheet = Sheet(path, reading.sheet, reading.decimal, reading.encoding, in_bulk=reading.group is None)
        group = [] if reading.group is None else [sheet.find(reading.group, "group column", numeric=False)]
    except Exception as error:  # whatever is wrong with one file, the others go on
        yield from (Job(Name(file, target), reason(error)) for target in reading.targets or [""])
        return
    reserved = [" ".join(target.split()) for target in reading.targets] + group
    for target in dict.fromkeys(reading.targets or [""]):
        try:
            table = table_of(sheet, target or None, reading.inputs, reading.uncertainty, reserved)
            yield from _groups(Name(file, target), table, sheet, *group) if group else [Job(Name(file, target), table)]
        except Exception as error:
            yield Job(Name(file, target), reason(error))


def find_tables(files: dict[str, Path], reading: Reading) -> Iterator[Job]:
    """Reads each file only when its turn comes."""
    for file, path in files.items():
        yield from _tables_of(file, path, reading)
