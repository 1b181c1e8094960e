"""The linear model with shrinkage as one of a table's finalists, and as the bar that the others must not fall under."""

from dataclasses import replace

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.expression.evaluate import value_and_jacobian
from t4sr.inference.evidence import Evidence
from t4sr.inference.posterior import Posterior
from t4sr.inference.ridge import Ridge, best_ridge, ridge
from t4sr.model import beliefs
from t4sr.noise import choice
from t4sr.noise.noise import Additive
from t4sr.prior.forms import cost_of_shrinkage
from t4sr.runtime.arrays import FloatArray
from t4sr.search.scorer import Candidate, Scorer

SHRUNK = "The coefficients are shrunk towards 0, by as much as the rows ask for: many inputs each have a weak effect."
_NODES_PER_TERM = 4
_CLEARLY = 1.0  # standard errors of the difference in squared misses, as in the one-standard-error rule


def _are_clearly_worse(misses: FloatArray, others: FloatArray) -> bool:
    excess = misses**2 - others**2
    return bool(excess.mean() > _CLEARLY * excess.std() / len(excess) ** 0.5)


class PlainAnswer:
    def __init__(self, data: Dataset, found: Ridge, candidate: Candidate, cost: float) -> None:
        self.data, self.found, self.candidate, self.cost = data, found, candidate, cost

    @classmethod
    def of(cls, scorer: Scorer) -> "PlainAnswer | None":
        """None for few inputs, whose plane the catalogue has; if the mean does as well; or if more was stated."""
        prior, objective, data = scorer.prior, scorer.objective, scorer.objective.confirmed
        is_plain = (
            objective.noise.is_continuous and not choice.stated_structures(objective.data) and not data.absolute_sigma
        )
        most = min((prior.max_size - 1) // _NODES_PER_TERM, len(data.y) - 3)
        if (
            min(len(prior.columns), most) < 3
            or not is_plain
            or any(prior.known)
            or data.noise not in ("auto", Additive.name)
        ):
            return None
        found = best_ridge(data, prior.columns, most)
        model, shares = found.posterior.model, data.weight**2 / (data.weight @ data.weight)
        if not _are_clearly_worse((data.y - shares @ data.y) * data.weight / (1 - shares), found.left_out):
            return None
        candidate = scorer.assess_model(model, "shrunk", prior.cost(model.formula), steps=0)
        cost = cost_of_shrinkage(prior.catalogue.experiment.chance_of_none) + beliefs.RANGE
        return cls(data, found, candidate, cost) if candidate and prior.permits(model.formula) else None

    def scores(self) -> list[tuple[float, Evidence]]:
        fit, misfit = self.candidate.fit, self.found.misfit
        return [(self.cost + misfit, Evidence(fit, fit, self.found.posterior.noise, misfit))]

    def posterior(self, data: Dataset) -> Posterior:
        return ridge(replace(data, groups=None), self.candidate.formula.columns).posterior

    def clearly_beats(self, found: Evidence) -> bool:
        """By leave-one-out cross-validation, with the other formula taken as linear in its constants."""
        if found.fit is self.candidate.fit or not found.fit.formula.columns:
            return False
        values, slopes = value_and_jacobian(found.fit.formula, self.data.inputs)
        as_fitted = self.data.weight / found.noise.size_at(values) * (1.0 if found.far is None else ~found.far)
        leverage = (np.linalg.qr(np.nan_to_num(slopes * as_fitted[:, None]))[0] ** 2).sum(axis=1)
        return _are_clearly_worse(
            (values - self.data.y) * self.data.weight / (1 - leverage + 1e-6), self.found.left_out
        )
