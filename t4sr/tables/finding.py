"""The table files that a folder or a pattern stands for."""

import glob
from pathlib import Path

from t4sr.runtime.outputs import RESULT_FILES, is_output

SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".xlsx", ".xlsm", ".npy")


def names_several(source: str) -> bool:
    path = Path(source).expanduser()
    return path.is_dir() or (not path.exists() and any(sign in source for sign in "*?["))


def find_files(source: str) -> dict[str, Path]:
    """By their names below the part of `source` that they share, without what an earlier run wrote."""
    root = Path(source).expanduser()
    if root.is_file():
        return {root.name: root}
    if root.is_dir():
        paths = [path for path in root.iterdir() if path.suffix.lower() in SUFFIXES]
    else:
        paths = list(map(Path, glob.glob(str(root), recursive=True)))
        root = next((parent for parent in root.parents if parent.is_dir()), root)

    def is_table(path: Path) -> bool:
        is_hidden = path.name.startswith((".", "~$"))  # the last is Excel's lock file
        return path.is_file() and not (is_hidden or path.name in RESULT_FILES or is_output(path))

    if not (files := {path.relative_to(root).as_posix(): path for path in sorted(paths) if is_table(path)}):
        raise FileNotFoundError(f"no table at {source}; in a folder, tables end in {' '.join(SUFFIXES)}")
    return files
