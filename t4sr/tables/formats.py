"""Opens a file with the reader for its kind."""

from collections.abc import Sequence
from pathlib import Path

from t4sr.runtime.files import PathLike
from t4sr.tables.grid import Grid, check_size
from t4sr.tables.layout import find_layout
from t4sr.tables.npy import read_array
from t4sr.tables.questions import placed
from t4sr.tables.sheet import Sheet, Writing
from t4sr.tables.text import read_text
from t4sr.tables.workbook import read_workbook


def open_sheet(source: PathLike, writing: Writing, named: Sequence[str | None] = (), has_footer: bool = True) -> Sheet:
    """`named` are the columns that the user has asked for, which can tell which way the table runs."""
    path, writing = Path(source).expanduser(), writing.checked()
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder; mode=batch takes those")
    if not path.is_file():
        raise FileNotFoundError(f"no such file: {path}")
    check_size(path)
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers", ".parquet", ".npz", ".json", ".zip", ".gz"):
        raise ValueError(f"cannot read {suffix} files; save {path.name} as CSV, xlsx or npy")
    if is_workbook := suffix in (".xlsx", ".xlsm"):
        grid = read_workbook(path, writing.sheet)
    elif suffix != ".npy":
        grid = read_text(path, writing.encoding)
    elif isinstance(array := read_array(path), Grid):
        grid = array
    else:
        return Sheet.of_array(path, writing, array.T if writing.across else array)
    try:
        position, names = None if is_workbook else writing.sheet, [str(name) for name in named if name is not None]
        layout = find_layout(grid, position, writing.across, names, bool(writing.replicates), has_footer)
    except ValueError as error:
        raise placed(error, str(path)) from None
    return Sheet(path, writing, layout, grid.separator)
