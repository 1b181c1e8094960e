"""A run's folder: nothing in it is overwritten, and nothing old in it can pass for new."""

import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

RESULT_FILES = ("result.json", "report.html", "plots.svg")
SIDE_FILES = GROUPS_FILE, DERIVED_FILE, INVERTED_FILE = "groups.csv", "derived.csv", "inverted.csv"
STAMP = (
    "inputs.sha256"  # a batch writes it last: the result beside it is whole, and was made from these rows and settings
)


def set_aside(folder: Path, names: Sequence[str]) -> Path | None:
    """Moves an earlier run's files of these names to `previous/N`, and returns that folder if there were any."""
    if not (present := [name for name in names if (folder / name).exists()]):
        return None
    shelf = next(path for n in count(1) if not (path := folder / "previous" / str(n)).exists())
    shelf.mkdir(parents=True)
    for name in present:
        (folder / name).rename(shelf / name)
    print(f"Moved the earlier {', '.join(present)} to {shelf}")
    return shelf


def drop_if_empty(folder: Path) -> None:
    """Hydra makes a dated folder for every run, whether or not the run has anything to write there."""
    if folder.parts[:1] == ("outputs_transformer4sr",):
        with suppress(OSError):
            os.removedirs(folder)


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
