"""The constants that vary by group, as frames."""

from __future__ import annotations

import numpy as np

from t4sr.inference.posterior import Posterior
from t4sr.results.columns import Columns
from t4sr.runtime.lazy import pd


def values(posterior: Posterior, columns: Columns, names: list[str]) -> pd.DataFrame:
    cells = posterior.by_group.values[:, posterior.varies] if posterior.by_group else None
    return pd.DataFrame(cells, pd.Index(columns.labels, name=columns.group_name), names)


def errors(posterior: Posterior, columns: Columns, names: list[str]) -> pd.DataFrame:
    frame = values(posterior, columns, names)
    if posterior.by_group:
        own = np.hypot.reduce(posterior.by_group.factors, axis=2, initial=0.0)
        frame[:] = np.where(posterior.undetermined, np.inf, own)[:, posterior.varies]
    return frame


def spread(posterior: Posterior, names: list[str]) -> pd.DataFrame:
    between = posterior.by_group.between_sd[posterior.varies] if posterior.by_group else np.empty(0)
    means, of_a_new_group = posterior.model.values[posterior.varies], posterior.errors[posterior.varies]
    error = np.sqrt((of_a_new_group - between).clip(0)) * np.sqrt(of_a_new_group + between)
    return pd.DataFrame({"mean": means, "error": error, "spread": between}, names)
