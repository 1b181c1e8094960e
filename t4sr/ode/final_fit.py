"""The posterior of a system on its series."""

import numpy as np

from t4sr.inference.covariance import covariance, squared_up
from t4sr.inference.population import Shrinkage, summarised
from t4sr.inference.posterior import Flow, Posterior
from t4sr.model.system import with_distinct_names
from t4sr.ode.trajectories import ByPiece, Shooting, SystemFit, Trajectories

_MOST_ALIKE, _BY_CHANCE = 0.8, 2.2  # a correlation; and the standard errors of one that white noise may show


def posterior_of_system(
    fit: SystemFit, shooting: Shooting, titles: list[str | None], shrinkage: Shrinkage | None = None
) -> Posterior:
    """Errors that are alike from row to row count as fewer rows, and widen those of the constants, unless the user has
    named the noise. `titles` are those of the first rates."""
    point, count, cells, layout = fit.point, len(fit.precision), int(shooting.cells.sum()), fit.setup.layout
    alike = shooting.correlation(fit)
    fitted = fit.fitted - (np.isfinite(shrinkage.sd).sum() // 2 if shrinkage else 0)
    alike += (fitted + 1) * (1 + alike) / cells * (len(shooting.series.runs) < cells / 4)  # what the fit has absorbed
    alike = min(alike, _MOST_ALIKE) if alike > _BY_CHANCE / cells**0.5 and shooting.series.noise == "auto" else 0.0
    widening, freedom = np.sqrt((1 + alike) / (1 - alike)), max(cells - fitted, 1)
    freedom = max(round(freedom / (1 + 4 * alike / (1 - alike))), min(freedom, 4))
    problem = Trajectories(fit.model, shooting, fit.setup)
    prior = ByPiece(fit.varies[:count], point.values[:, :count], shrinkage).prior(point)[0]
    found = covariance(problem, point, fit.varies, prior)
    own, carried = (widening * point.sizes[:, None] * factors for factors in found[:2])
    posterior = summarised(
        with_distinct_names(fit.model, [*layout.names, *layout.outputs]),
        fit.varies[:count],
        point.values[:, :count],
        (own[:, :count], carried[:, :count]),
        found.undetermined(widening)[:count],
        shooting.path.noise.with_scales(fit.scales),
        int(freedom),
        shrinkage=shrinkage,
    )
    is_free = np.append(fit.model.free, np.ones(fit.starts.shape[1], bool))
    in_full, runs = np.eye(len(is_free))[:, is_free], np.array([run for run, _ in shooting.pieces])
    factors = squared_up(own, carried)
    factors[:, count:] = problem.slopes_of_starts(point.values) @ factors
    doses = np.vstack(
        [np.c_[run.doses, np.full(len(run.doses), place)] for place, run in enumerate(shooting.series.runs)]
    )
    titles, factors = [*titles, *[None] * (layout.equations - len(titles))], in_full @ factors @ in_full.T
    return posterior._replace(
        flow=Flow(layout, titles, fit.setup.sizes, runs, shooting.times[:, 0], fit.starts, factors, doses)
    )
