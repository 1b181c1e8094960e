"""The constants that vary by group, as frames."""

from __future__ import annotations

import numpy as np

from t4sr.fitting.estimate import Estimate
from t4sr.lazy import pd
from t4sr.results.columns import Columns


def values(estimate: Estimate, columns: Columns, names: list[str]) -> pd.DataFrame:
    cells = estimate.by_group.values[:, estimate.varies] if estimate.by_group else None
    return pd.DataFrame(cells, pd.Index(columns.labels, name=columns.group_name), names)


def errors(estimate: Estimate, columns: Columns, names: list[str]) -> pd.DataFrame:
    frame = values(estimate, columns, names)
    if estimate.by_group:
        own = np.hypot.reduce(estimate.by_group.spreads, axis=2, initial=0.0)
        frame[:] = np.where(estimate.undetermined, np.inf, own)[:, estimate.varies]
    return frame


def spread(estimate: Estimate, names: list[str]) -> pd.DataFrame:
    between = estimate.by_group.between[estimate.varies] if estimate.by_group else np.empty(0)
    means, of_a_new_group = estimate.model.values[estimate.varies], estimate.errors[estimate.varies]
    error = np.sqrt((of_a_new_group - between).clip(0)) * np.sqrt(of_a_new_group + between)
    return pd.DataFrame({"mean": means, "error": error, "spread": between}, names)
