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
    own, varies = posterior.by_group, posterior.varies
    between, error = (
        (own.between_sd, np.where(posterior.undetermined, np.inf, own.mean_error)) if own else (varies * 0.0,) * 2
    )
    return pd.DataFrame(
        {"mean": posterior.model.values[varies], "error": error[varies], "spread": between[varies]}, names
    )
