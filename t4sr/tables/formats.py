"""Picks the reader for a file."""

from pathlib import Path

from t4sr.tables.grid import Grid, check_size
from t4sr.tables.npy import read_array
from t4sr.tables.text import read_text
from t4sr.tables.workbook import read_workbook


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


def read_grid(path: Path, sheet: str | int | None, encoding: str | None, in_bulk: bool) -> Grid:
    """`in_bulk` allows plain numbers to be read without their text, which is ten times faster."""
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder; mode=batch takes those")
    if not path.is_file():
        raise FileNotFoundError(f"no such file: {path}")
    check_size(path)
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers", ".parquet", ".npz", ".json", ".zip", ".gz"):
        raise ValueError(f"cannot read {suffix} files; save {path.name} as CSV, xlsx or npy")
    if is_workbook(path):
        return read_workbook(path, sheet)
    return read_array(path, in_bulk) if suffix == ".npy" else read_text(path, encoding, in_bulk)
