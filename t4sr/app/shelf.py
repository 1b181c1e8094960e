"""The folder in which projects are kept, each saved at every change."""

import os
from itertools import count
from pathlib import Path

from t4sr.app.project import SUFFIX, Project, as_bytes, from_bytes
from t4sr.runtime.outputs import write_output

_MOST_RECENT = 8


class Shelf:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._path: Path | None = None  # of the open project
        self._stamp: tuple[int, int] | None = None  # of that file, as this app left it

    @staticmethod
    def _stamp_of(path: Path) -> tuple[int, int] | None:
        return (path.stat().st_mtime_ns, path.stat().st_size) if path.is_file() else None

    def _is_as_left(self, path: Path) -> bool:
        return self._stamp_of(path) == self._stamp

    def recent(self) -> list[Path]:
        paths = (path for path in self.folder.glob(f"[!.]*{SUFFIX}") if path.is_file())
        return sorted(paths, key=lambda path: -path.stat().st_mtime_ns)[:_MOST_RECENT]

    def take(self, path: Path) -> Project:
        project = from_bytes(path.read_bytes())
        self._path, self._stamp = path, self._stamp_of(path)
        return project

    def save(self, project: Project, is_new: bool = False) -> None:
        """A file that another app has changed meanwhile is left alone, and the project gets a new one."""
        if is_new or not (self._path and self._is_as_left(self._path)):
            names = (f"{project.name}{f'-{n}' if n > 1 else ''}{SUFFIX}" for n in count(1))
            self._path, self._stamp = (
                next(self.folder / own for own in names if not os.path.lexists(self.folder / own)),
                None,
            )
        write_output(self._path, as_bytes(project), self._is_as_left)
        self._stamp = self._stamp_of(self._path)
