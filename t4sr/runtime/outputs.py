"""Where a run's files go. Only files that t4sr wrote are replaced or moved, and it knows them by their content."""

import base64
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatch
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from t4sr.runtime.files import PathLike, write_file
from t4sr.runtime.wording import listed

if TYPE_CHECKING:
    import pandas as pd

RESULT_FILES = ("result.json", "report.html", "plots.svg")
WORKBOOK_FILE, METHODS_FILE, FIGURE_FORMATS = "result.xlsx", "methods.txt", ("svg", "pdf", "png")
PAPER_FILES = (*(f"figure.{suffix}" for suffix in FIGURE_FORMATS), WORKBOOK_FILE, METHODS_FILE)
SIDE_FILES = "groups.csv", "derived.csv", "inverted.csv", "compared.csv"
GROUPS_FILE, DERIVED_FILE, INVERTED_FILE, COMPARED_FILE = SIDE_FILES
PREDICTED_FILE = "predictions.csv"
STAMP = "inputs.sha256"  # a batch writes it last: the result beside it is whole, and is of these rows and settings
MARK = "Written by t4sr"  # in the head of a file whose format would not tell

_ENDS = 2**16  # bytes at either end of a file, in which its signature lies
_ROW = rb"\A[^\n]*"  # the header of a CSV file
_SIGNATURES = {
    "result*.json": rb'\A\{\n "format": \d+,\n "(expression|kind)": ',
    "report*.html": rb"\A<!doctype html>\n[^\n]*<title>(A formula|Equations) for [^\n]*</title><style>\nbody \{ font",
    "groups*.csv": _ROW + rb" error,borrowed\r?\n",
    "derived*.csv": rb"\A(group,)?expression,value,error,low,high\r?\n",
    "inverted*.csv": rb"\A([^\n]*,)?y,x,low,high,extrapolated\r?\n",
    "compared*.csv": rb"\Aconstant,first,second,ratio,low,high,p,[a-z_,]*,p_adjusted\r?\n",
    "predictions*.csv": _ROW + rb',"?predicted [^\n]*,std\r?\n',
    "summary*.csv": rb"\Afile,target,group,formula,size,rmse,r2,rows,stopped,warnings,error,folder\r?\n",
    "eval*.csv": rb"\Aset,problem,mean,std,min,max,skipped\r?\n",
    "inputs*.sha256": rb"\A[0-9a-f]{64}\Z",
    "*.pdparams": rb"\x8c\x04t4sr\x94",  # the pickled key of the description
    "*.safetensors": rb'"__metadata__":\{"t4sr":',
    "*.resume": rb"\x8c\x06format\x94K.\x8c\x0bdescription",
    "*.svg": MARK.encode(),
    "*.png": MARK.encode(),
    "figure*.pdf": MARK.encode(),
    "result*.xlsx": MARK.encode() + rb"\Z",  # the archive's comment, which a spreadsheet program drops when it saves
    "methods*.txt": rb"\AThe data, [^\n]* were analysed with t4sr \d",
    "*.yaml": rb"\A# " + MARK.encode(),
    "*.log": rb"\A# " + MARK.encode(),
}


def _ends(path: Path) -> bytes:
    with path.open("rb") as file:
        head = file.read(_ENDS)
        file.seek(max(len(head), path.stat().st_size - _ENDS))
        return head + file.read()


def is_output(path: Path) -> bool:
    """Whether t4sr wrote this file. The plots of the first two releases have no mark, but stand in their report."""
    signature = next((own for pattern, own in _SIGNATURES.items() if fnmatch(path.name, pattern)), None)
    if signature is None or path.is_symlink() or not path.is_file():
        return False
    if re.search(signature, _ends(path)):
        return True
    report = path.with_name("report.html")
    return (
        path.name == "plots.svg"
        and is_output(report)
        and b',%s"' % base64.b64encode(path.read_bytes()) in report.read_bytes()
    )


def require_free(path: Path, is_ours: Callable[[Path], bool] = is_output) -> None:
    if os.path.lexists(path) and not is_ours(path):
        raise FileExistsError(f"{path} is in the way, and is not as t4sr wrote it; move it, or choose another place")


def write_output(path: Path, content: str | bytes | Path, is_ours: Callable[[Path], bool] = is_output) -> None:
    """Every output is written here. A `content` that is a path is a finished draft, which is moved into place."""
    require_free(path, is_ours)
    if isinstance(content, Path):
        content.replace(path)
    else:
        write_file(path, content)


def _spellings(path: Path) -> Iterator[Path]:
    """groups.csv, groups-2.csv and so on."""
    yield path
    yield from (path.with_name(f"{path.stem}-{n}{path.suffix}") for n in count(2))


class Folder:
    """A run's `output_dir`. A name that someone else's file has, or one of the run's inputs, gets a number."""

    def __init__(self, path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
        self.path = Path(path)
        self._inputs = [own for given in inputs if given and (own := Path(given).expanduser()).is_file()]

    def _is_ours(self, path: Path) -> bool:
        return is_output(path) and not any(map(path.samefile, self._inputs))

    def place(self, name: str) -> Path:
        """Where the output of this name is, or will go."""
        return next(path for path in _spellings(self.path / name) if not os.path.lexists(path) or self._is_ours(path))

    def write(self, name: str, content: str | bytes) -> Path:
        write_output(path := self.place(name), content, self._is_ours)
        return path

    def set_aside(self, *patterns: str) -> None:
        """Moves an earlier run's files to `previous/N`, so that none is lost and none can pass for new."""
        found = [
            path for own in patterns for path in (sorted(self.path.glob(own)) if "*" in own else [self.place(own)])
        ]
        if not (names := [path.relative_to(self.path) for path in found if self._is_ours(path)]):
            return
        shelves = next(
            path for path in _spellings(self.path / "previous") if path.is_dir() or not os.path.lexists(path)
        )
        shelf = next(path for n in count(1) if not os.path.lexists(path := shelves / str(n)))
        for name in names:
            (shelf / name).parent.mkdir(parents=True, exist_ok=True)
            write_output(shelf / name, self.path / name)
        print(f"Moved the earlier {', '.join(dict.fromkeys(name.parts[0] for name in names))} to {shelf}")


def saved_in(paths: Sequence[Path]) -> str:
    return f"Saved {listed(path.name for path in paths)} in {paths[0].parent}" if paths[1:] else f"Saved {paths[0]}"


def as_spreadsheet_text(text: str) -> str:
    """For a cell of a CSV file, which a spreadsheet would run if it began like a formula."""
    return f"'{text}" if text.startswith(tuple("=+-@\t\r")) else text


def as_csv(table: "pd.DataFrame") -> str:
    """Without its index, and with its texts safe in a spreadsheet."""

    def safe(cell: object) -> object:
        return as_spreadsheet_text(cell) if isinstance(cell, str) else cell

    table = table.rename(columns=safe)
    for place, (_, cells) in enumerate(table.items()):
        if cells.dtype.kind == "O":
            table.isetitem(place, cells.map(safe, na_action="ignore"))
    return table.to_csv(index=False)
