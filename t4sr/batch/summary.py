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
from t4sr.files import write_text
from t4sr.outputs import GROUPS_FILE, RESULT_FILES, STAMP, as_csv, set_aside
from t4sr.results.result import Result
from t4sr.saved import load_result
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
    def __init__(self, folder: Path, task: Task) -> None:
        self.folder, self.rows, self.skipped = folder, dict[Name, dict[str, object]](), 0
        self.task = task._replace(weights=None)  # their digest counts, and not their path
        self.catalogue = b"" if isinstance(own := task.settings.catalogue, bool) else Path(own).read_bytes()

    def _place(self, name: Name) -> Path:
        return self.folder / "tables" / _folder_name(name)

    def _stamp(self, table: Table) -> str:
        digest = hashlib.sha256(ascii((self.task, list(table.X), table.y.name)).encode())
        for part in (table.X, table.y, table.sample_weight, table.groups):
            digest.update(b"-" if part is None else pd.util.hash_pandas_object(part).to_numpy().tobytes())
        digest.update(self.catalogue)
        return digest.hexdigest()

    def _finished(self, job: Job) -> Result | None:
        place = self._place(job.name)
        with suppress(OSError, ValueError):
            if isinstance(job.table, Table) and (place / STAMP).read_text() == self._stamp(job.table):
                result = load_result(place / "result.json")
                return None if result.stopped == "interrupted" else result
        return None

    def _enter(self, name: Name, result: Result) -> None:
        law, place = result.law, self._place(name).relative_to(self.folder).as_posix()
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
                set_aside(self._place(job.name), [STAMP, GROUPS_FILE, *RESULT_FILES])
                yield job

    def record(self, job: Job, outcome: Solved | str) -> None:
        if isinstance(outcome, str):
            self.rows[job.name]["error"] = outcome = " ".join(outcome.split())
            print(f"{job.name}: failed: {outcome}", flush=True)
            return
        assert isinstance(job.table, Table)
        outcome.result.save(self._place(job.name) / "result.json")
        for name, text in (outcome.files | {STAMP: self._stamp(job.table)}).items():
            write_text(self._place(job.name) / name, text)
        self._enter(job.name, outcome.result)
        print(f"{job.name}: {self.rows[job.name]['formula']}", flush=True)

    @contextmanager
    def summarised(self) -> Iterator[None]:
        """Writes `summary.csv` however the run ends. Failed tables are an error, once all others are done."""
        path = self.folder / "summary.csv"
        self.folder.mkdir(parents=True, exist_ok=True)
        set_aside(self.folder, [path.name])
        try:
            yield
        finally:
            summary = pd.DataFrame(list(self.rows.values()), columns=_COLUMNS).astype(
                {"size": "Int64", "rows": "Int64"}
            )
            write_text(path, as_csv(summary))
            failed = summary["error"].count()
            print(f"{len(summary) - failed} results, {self.skipped} of them from an earlier run. Saved {path}")
        if failed:
            raise ValueError(f"{failed} of {len(summary)} tables have no result; {path} says why")
