"""The open project and the running fit. They are the server's, so every tab shows them, and none has to stay open."""

import asyncio
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from shiny import reactive

from t4sr.api.analysis import WRITING, Analysis
from t4sr.app.forms import settled
from t4sr.app.project import EARLIER, EFFORTS, SUFFIX, Entry, Project, by_plain_name, from_bytes
from t4sr.app.reading import Attempt, Rows
from t4sr.app.shelf import Shelf
from t4sr.app.worker import Best, Compiling, Died, Failed, Finished, Worker

_READ_BY = (*WRITING, "target", "inputs", "uncertainty", "trials", "group", "time", "states", "ignore", "corrections")


class Job(NamedTuple):
    analysis: Analysis
    went_on: bool
    is_stopping: bool = False


class Workspace:
    def __init__(self, shelf: Shelf, scratch: Path) -> None:
        self.shelf, self._scratch, self._data = shelf, scratch, scratch / "data"
        self._worker: Worker | None = None
        self.project = reactive.value(Project("", {}))
        self.opened = reactive.value(0)  # counts the projects
        self.job, self.best = reactive.value[Job | None](None), reactive.value(Best())
        self.compiling = reactive.value[float | None](None)
        self.message = reactive.value("")

        how = settled(lambda: (self.opened(), {key: getattr(self.analysis(), key) for key in _READ_BY}))
        checks = settled(lambda: {key: getattr(self.analysis(), key) for key in ("leave_out", "units", "order")})
        self._reader = reactive.calc(lambda: self._located(Analysis(**how()[1])))
        self.cells = reactive.calc(lambda: Attempt(self._reader().cells))
        self.table = reactive.calc(lambda: Attempt(self._reader().read))
        self.rows = reactive.calc(lambda: Attempt(partial(self._rows, replace(self._reader(), **checks()))))

    def analysis(self) -> Analysis:
        return self.project().analysis

    def _located(self, analysis: Analysis) -> Analysis:
        paths = list(self._data.glob("*"))
        return replace(analysis, data_path=str(paths[0] if len(paths) == 1 else self._data / "*"))

    def _rows(self, analysis: Analysis) -> Rows:
        table: Any = self.table().outcome()
        whole, kept = analysis.checked(table), analysis.kept(table)
        numbers = table.row_numbers.to_numpy()[whole.positions]
        return Rows(kept, analysis.checked(kept) if analysis.leave_out else whole, whole, numbers)

    def worded(self, error: object) -> str:
        """An error as a sentence, without the folder that the files were copied to."""
        text = " ".join(str(error).replace(str(self._data / "_")[:-1], "").split())
        return text[:1].upper() + text[1:] if text.split(" ")[0].isalpha() and len(text.split(" ")[0]) > 1 else text

    def attempt(self, action: Callable[[], object]) -> None:
        """What is refused becomes a message."""
        with reactive.isolate():
            if error := Attempt(action).error:
                self.message.set(self.worded(error))

    async def change(self, action: Callable[[], object]) -> None:
        """For what does not come from a page's controls."""
        async with reactive.lock():
            self.attempt(action)
            await reactive.flush()

    # The project

    def begin(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._worker = Worker(self._hear)
        for path in self.shelf.recent()[:1]:
            self.reopen(path)

    def end(self) -> None:
        if worker := self._worker:
            self._worker = None
            worker.kill()

    def _show(self, project: Project) -> None:
        shutil.rmtree(self._data, ignore_errors=True)
        self._data.mkdir()
        for name, content in project.files.items():
            (self._data / name).write_bytes(content)
        self.project.set(project)
        self.opened.set(self.opened() + 1)
        self.message.set("")

    def _require_rest(self) -> None:
        if self.job():
            raise ValueError("a fit is running; stop it before you open other data")

    def reopen(self, path: Path) -> None:
        self._require_rest()
        self._show(self.shelf.take(path))

    def open(self, uploads: list[tuple[str, bytes]], **keys: Any) -> None:
        """Data become a new project. A column that seems to label groups is taken for that."""
        self._require_rest()
        files = by_plain_name(uploads)
        first, *others = files
        if any(name.endswith(SUFFIX) for name in files) and others:
            raise ValueError("open a project by itself")
        if is_saved := first.endswith(SUFFIX):
            self._show(from_bytes(files[first]))
        else:
            name = Path(first).stem + (f" and {len(others)} more" if others else "")
            self._show(Project(name, files, Analysis(**keys)))
        self.shelf.save(self.project(), is_new=True)
        if not is_saved and (
            group := getattr(Attempt(self._located(self.analysis()).read).value, "likely_group", None)
        ):
            self.state(group=group)

    def update(self, **parts: Any) -> None:
        self.project.set(replace(self.project(), **parts))
        self.message.set("")
        try:
            self.shelf.save(self.project())
        except OSError as error:
            raise OSError(
                f"the project could not be saved ({error.strerror or error}); download it to keep it"
            ) from None

    def state(self, **keys: Any) -> None:
        self.update(analysis=replace(self.analysis(), **keys))

    def ask(self, **parts: Any) -> None:
        self.update(question=replace(self.project().question, **parts))

    def correct(self, row: int, column: str, text: str) -> None:
        corrections = [
            *(own for own in self.analysis().corrections or () if own[:2] != [row, column]),
            [row, column, text],
        ]
        self._located(replace(self.analysis(), corrections=corrections)).cells()  # raises if it spoils the column
        self.state(corrections=corrections)

    def entry(self) -> Entry | None:
        project = self.project()
        return project.entries[project.shown] if project.entries else None

    def update_entry(self, **parts: Any) -> None:
        entries, place = list(self.project().entries), self.project().shown
        entries[place] = replace(entries[place], **parts)
        self.update(entries=entries)

    # The fit

    def start(self, analysis: Analysis, earlier: Entry | None = None) -> None:
        if self.job():
            return
        located = self._located(analysis)
        if earlier:
            (path := self._scratch / EARLIER).write_bytes(earlier.result)
            located = replace(located, resume_path=str(path))
        self._worker = self._worker or Worker(self._hear)
        self._worker.send(located)
        self.job.set(Job(analysis, bool(earlier)))
        self.best.set(Best())
        self.message.set("")

    def search_on(self) -> None:
        if earlier := self.entry():
            effort = EFFORTS[self.project().question.effort]
            self.start(replace(earlier.analysis, work_limit=effort, seed=earlier.analysis.seed + 1), earlier)

    def stop(self) -> None:
        """A search keeps its best so far. With nothing to keep, or when asked again, the process is replaced."""
        if not ((job := self.job()) and self._worker):
            return
        if self.best().formula and not job.is_stopping:
            self._worker.send(None)
            self.job.set(job._replace(is_stopping=True))
        else:
            self.end()
            self._worker = Worker(self._hear)
            self.job.set(None)

    def _hear(self, worker: Worker, news: Any) -> None:
        with suppress(RuntimeError):  # the server has ended
            if worker is self._worker:
                asyncio.run_coroutine_threadsafe(self.change(partial(self._take, worker, news)), self._loop)

    def _take(self, worker: Worker, news: Any) -> None:
        if worker is not self._worker:
            return
        self.compiling.set(news.share if isinstance(news, Compiling) else None)
        if isinstance(news, Compiling | Best):
            self.best.set(news if isinstance(news, Best) else self.best())
            return
        job = self.job()
        self.job.set(None)
        match news:
            case Finished(result, title) if job:
                entries = [*self.project().entries, Entry(job.analysis, result, title, job.went_on)]
                self.update(entries=entries, shown=len(entries) - 1)
            case Failed(reason):
                raise ValueError(reason)
            case Died(code):
                self._worker = None
                cause = "it was killed, perhaps for lack of memory" if code == -9 else f"exit code {code}"
                raise ValueError(
                    f"the process that fits has ended ({cause}). Your project is safe, and you can try again."
                )
