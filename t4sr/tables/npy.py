"""NumPy's array files."""

import math
from pathlib import Path

import numpy as np
import pandas as pd

from t4sr.tables.grid import HEAD, LONG, Grid, as_cells, check_shape, one_line, spelt


def read_array(path: Path, in_bulk: bool) -> Grid:
    refusal = f"{path} is damaged, or is not a two-dimensional array of numbers"
    try:
        array = np.lib.format.open_memmap(path, mode="r")  # which never unpickles
    except Exception as error:  # a damaged header raises many kinds
        raise ValueError(f"{refusal}: {one_line(error)}") from None
    fields = list(array.dtype.names or ())
    check_shape(path, math.prod(array.shape[:1]), len(fields) or math.prod(array.shape[1:]))
    try:
        frame = pd.DataFrame(array if fields else array.astype(float, casting="same_kind"))
    except (ValueError, TypeError, NotImplementedError) as error:
        raise ValueError(f"{refusal}: {one_line(error)}") from None
    bulk = None
    if in_bulk and not fields and len(frame) > LONG and not frame[:HEAD].isna().all().any():
        frame, bulk = frame[:HEAD], frame.set_axis(frame.index + 1)[HEAD:]
    rows = [[spelt(value) for value in row] for row in frame.itertuples(index=False, name=None)]
    if fields:
        rows.insert(0, fields)
    return Grid(as_cells(path, dict(enumerate(rows, 1))), bulk=bulk)
