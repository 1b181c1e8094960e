"""The posterior of a system on its series."""

import numpy as np

from t4sr.inference.covariance import covariance, squared_up
from t4sr.inference.population import summarised
from t4sr.inference.posterior import Flow, Posterior
from t4sr.model.system import with_distinct_names
from t4sr.ode.trajectories import Shooting, SystemFit, Trajectories

_MOST_ALIKE, _BY_CHANCE = 0.8, 2.2  # a correlation; and the standard errors of one that white noise may show


def posterior_of_system(fit: SystemFit, shooting: Shooting, titles: list[str | None]) -> Posterior:
    """Errors that are alike from row to row count as fewer rows, and widen those of the constants."""
    point, count, cells = fit.point, len(fit.precision), int(shooting.cells.sum())
    fitted, alike = len(fit.varies) + int(fit.varies.sum()) * (len(point.values) - 1), shooting.correlation(fit)
    alike += (fitted + 1) * (1 + alike) / cells  # what the fit has absorbed
    alike = min(alike, _MOST_ALIKE) if alike > _BY_CHANCE / cells**0.5 else 0.0
    widening, freedom = np.sqrt((1 + alike) / (1 - alike)), max(cells - fitted, 1)
    freedom = max(round(freedom / (1 + 4 * alike / (1 - alike))), min(freedom, 4))
    found = covariance(Trajectories(fit.model, shooting, fitted), point, fit.varies, np.zeros(1))
    own, carried = (widening * point.sizes[:, None] * factors for factors in found[:2])
    posterior = summarised(
        with_distinct_names(fit.model, shooting.series.variables.names),
        fit.varies[:count],
        point.values[:, :count],
        (own[:, :count], carried[:, :count]),
        found.undetermined(widening)[:count],
        shooting.path.noise.with_scales(fit.scales),
        freedom,
    )
    is_free = np.append(fit.model.free, np.ones(fit.starts.shape[1], bool))
    in_full, runs = np.eye(len(is_free))[:, is_free], np.array([run for run, _ in shooting.pieces])
    factors = in_full @ squared_up(own, carried) @ in_full.T
    return posterior._replace(flow=Flow(titles, shooting.std, runs, shooting.times[:, 0], fit.starts, factors))
