"""A file of samples whose readings are to be read off a curve."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from t4sr.runtime.files import PathLike
from t4sr.runtime.wording import on_lines, shortened
from t4sr.tables.formats import open_sheet
from t4sr.tables.labels import groups_in
from t4sr.tables.names import meant
from t4sr.tables.sheet import Writing
from t4sr.tables.units import converter


class Unknowns(NamedTuple):
    readings: np.ndarray  # NaN where there is none
    others: pd.DataFrame  # the other columns, such as IDs, as they were written
    inputs: pd.DataFrame  # those of the fit's inputs that the file gives
    groups: pd.Series | None
    notes: list[str]
    lines: np.ndarray


def read_unknowns(
    path: PathLike, target: str, inputs: Sequence[str], units: Mapping[str, str], group: str | None
) -> Unknowns:
    """The readings are in the column that has the target's name, or else in the only other column of numbers."""
    file = open_sheet(path, Writing(across=False, replicates=False), [target], has_footer=False)  # "QC,4" is a sample
    given = {name: own for name in inputs if (own := meant(name, file.numeric))}
    group = group and meant(group, file.cells)
    spare = [name for name in file.numeric if name not in (*file.left_out, *given.values(), group)]
    if (column := meant(target, file.numeric) or (spare[0] if len(spare) == 1 else None)) is None:
        raise ValueError(f"call the column of readings in {path} {target}; it has {shortened(file.cells, 40)}")

    def converted(name: str, source: str) -> np.ndarray:
        return np.asarray(
            converter(name, file.unit_of_numbers(source), units.get(name), str(path))(file.numbers(source))
        )

    others = pd.DataFrame(
        {name: cells for name, cells in file.cells.items() if name not in (column, group)}, range(len(file.lines))
    )
    if beyond := file.out_of_range([column]):
        others[f"{column} as written"] = file.cells[column]
        file.notes.append(f"The readings on {on_lines(file.lines[list(beyond)])} are out of range, and give no value.")
    held = pd.DataFrame(
        {name: converted(name, source) for name, source in given.items() if source != column}, others.index
    )
    return Unknowns(
        converted(target, column), others, held, groups_in(file, group)[0] if group else None, file.notes, file.lines
    )
