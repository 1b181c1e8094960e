"""The output folder of many tables: a folder for each, a summary, and the memory of what is finished."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd

from t4sr.batch.jobs import Job, Name
from t4sr.batch.task import Solved, Task
from t4sr.expression.parse import quoted
from t4sr.results.result import Result
from t4sr.results.saved import load_result
from t4sr.runtime.outputs import GROUPS_FILE, PAPER_FILES, RESULT_FILES, STAMP, Folder, as_csv
from t4sr.tables.table import Table

_COLUMNS = [
    "file",
    "target",
    "group",
    "formula",
    "size",
    "rmse",
    "r2",
    "rows",
    "stopped",
    "warnings",
    "error",
    "folder",
]


def _folder_name(name: Name) -> str:
    """Readable, safe on any file system, and distinct even where case is ignored."""
    readable = re.sub(r"[^\w-]+", "_", str(name))[:60]
    return f"{readable}-{hashlib.sha256(ascii(tuple(name)).encode()).hexdigest()[:8]}"


class Summary:
    def __init__(self, folder: Folder, task: Task) -> None:
        self.folder, self.rows, self.skipped = folder, dict[Name, dict[str, object]](), 0
        self.task = task._replace(weights=None)  # their digest counts, and not their path
        self.catalogue = b"" if isinstance(own := task.settings.catalogue, bool) else Path(own).read_bytes()

    def _folder_of(self, name: Name) -> Folder:
        return Folder(self.folder.path / "tables" / _folder_name(name))

    def _stamp(self, table: Table) -> str:
        digest = hashlib.sha256(ascii((self.task, list(table.X), table.y.name, table.units)).encode())
        for name, part in table.by_row.items():
            digest.update(name.encode() + pd.util.hash_pandas_object(part).to_numpy().tobytes())
        digest.update(self.catalogue)
        return digest.hexdigest()

    def _finished(self, job: Job) -> Result | None:
        folder = self._folder_of(job.name)
        with suppress(OSError, ValueError):
            if isinstance(job.table, Table) and folder.place(STAMP).read_text() == self._stamp(job.table):
                result = load_result(folder.place("result.json"))
                return None if result.stopped == "interrupted" else result
        return None

    def _enter(self, name: Name, result: Result) -> None:
        law, place = result.law, self._folder_of(name).path.relative_to(self.folder.path).as_posix()
        self.rows[name] = name._asdict() | {"target": result.target, "formula": f"{quoted(result.target)} = {law!r}"}
        self.rows[name] |= {"size": law.size, "rmse": law.rmse, "r2": law.r2, "rows": result.rows, "folder": place}
        self.rows[name] |= {"stopped": result.stopped, "warnings": " ".join(result.warnings)}

    def unfinished(self, jobs: Iterable[Job]) -> Iterator[Job]:
        for job in jobs:
            if result := self._finished(job):
                self._enter(job.name, result)
                self.skipped += 1
            else:
                self.rows[job.name] = job.name._asdict() | {"error": "not finished"}
                self._folder_of(job.name).set_aside(STAMP, GROUPS_FILE, *RESULT_FILES, *PAPER_FILES)
                yield job

    def record(self, job: Job, outcome: Solved | str) -> None:
        if isinstance(outcome, str):
            self.rows[job.name]["error"] = outcome = " ".join(outcome.split())
            print(f"{job.name}: failed: {outcome}", flush=True)
            return
        assert isinstance(job.table, Table)
        for name, text in {
            "result.json": outcome.result.to_json(),
            **outcome.files,
            STAMP: self._stamp(job.table),
        }.items():
            self._folder_of(job.name).write(name, text)
        self._enter(job.name, outcome.result)
        print(f"{job.name}: {self.rows[job.name]['formula']}", flush=True)

    @contextmanager
    def summarised(self) -> Iterator[None]:
        """Writes `summary.csv` however the run ends. Failed tables are an error, once all others are done."""
        self.folder.path.mkdir(parents=True, exist_ok=True)
        self.folder.set_aside("summary.csv")
        try:
            yield
        finally:
            summary = pd.DataFrame(list(self.rows.values()), columns=_COLUMNS).astype(
                {"size": "Int64", "rows": "Int64"}
            )
            path = self.folder.write("summary.csv", as_csv(summary))
            failed = summary["error"].count()
            print(f"{len(summary) - failed} results, {self.skipped} of them from an earlier run. Saved {path}")
        if failed:
            raise ValueError(f"{failed} of {len(summary)} tables have no result; {path} says why")
