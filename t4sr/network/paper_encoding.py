"""The three ways in which the paper's model is shown a table."""

import numpy as np

from t4sr.runtime.arrays import FloatArray

VAR_TYPES = ("normal", "log", "both")


def encode_table(table: FloatArray, var_type: str) -> FloatArray:
    """The values [..., column] as they are, as logarithms of their sizes, or as both in alternate columns."""
    if var_type not in VAR_TYPES:
        raise ValueError(f"unknown var_type {var_type!r}; choose from {', '.join(VAR_TYPES)}")
    if var_type == "normal":
        return table
    logs = np.log(np.abs(table) + 1e-10)
    return logs if var_type == "log" else np.stack([table, logs], -1).reshape(*table.shape[:-1], -1)
