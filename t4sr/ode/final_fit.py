"""The posterior of a system on its series."""

import numpy as np

from t4sr.inference.covariance import covariance, squared_up
from t4sr.inference.population import summarised
from t4sr.inference.posterior import Flow, Posterior
from t4sr.model.system import with_distinct_names
from t4sr.ode.trajectories import Shooting, SystemFit, Trajectories

_MOST_WIDENING = 3.0


def posterior_of_system(fit: SystemFit, shooting: Shooting, titles: list[str | None]) -> Posterior:
    """Errors that are alike from row to row count as fewer rows, and widen those of the constants."""
    point, count, alike = fit.point, len(fit.precision), max(shooting.correlation(fit), 0.0)
    widening = (
        1.0 if shooting.leaves_only_noise(fit) else min(np.sqrt((1 + alike) / (1 - alike + 1e-9)), _MOST_WIDENING)
    )
    fitted = len(fit.varies) + int(fit.varies.sum()) * (len(point.values) - 1)
    found = covariance(Trajectories(fit.model, shooting, fitted), point, fit.varies, np.zeros(1))
    own, carried = (widening * point.sizes[:, None] * factors for factors in found[:2])
    posterior = summarised(
        with_distinct_names(fit.model, shooting.series.variables.names),
        fit.varies[:count],
        point.values[:, :count],
        (own[:, :count], carried[:, :count]),
        found.undetermined(widening)[:count],
        shooting.path.noise.with_scales(fit.scales),
        max(int(shooting.cells.sum()) - fitted, 1),
    )
    is_free = np.append(fit.model.free, np.ones(fit.starts.shape[1], bool))
    in_full, runs = np.eye(len(is_free))[:, is_free], np.array([run for run, _ in shooting.pieces])
    factors = in_full @ squared_up(own, carried) @ in_full.T
    return posterior._replace(flow=Flow(titles, shooting.std, runs, shooting.times[:, 0], fit.starts, factors))
