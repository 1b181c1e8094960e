"""NumPy's array files."""

import math
from pathlib import Path

import numpy as np
import pandas as pd

from t4sr.runtime.arrays import FloatArray
from t4sr.tables.grid import Grid, as_cells, check_shape, one_line, spelt


def read_array(path: Path) -> Grid | FloatArray:
    """A plain array has no text to make sense of, and stays an array."""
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
    if not fields:
        return frame.to_numpy(float)
    rows = ([spelt(value) for value in row] for row in frame.itertuples(index=False, name=None))
    return Grid(as_cells(path, enumerate([fields, *rows], 1)))
