"""A posterior back on the rows that it was fitted to, and what they say of it as a whole."""

import math
from dataclasses import replace

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.inference.blocks import solve_blocks
from t4sr.inference.posterior import Posterior
from t4sr.inference.rows import Rows, RowsProblem
from t4sr.noise.noise import KNOWN
from t4sr.noise.structure import Structure
from t4sr.runtime.lazy import special


def chance_of_f(squares: float, count: int, freedom: int) -> float:
    """That `count` squared errors add up to so many variances, if the variance has these degrees of freedom."""
    return float(special.chdtrc(count, squares) if freedom >= KNOWN else special.fdtrc(count, freedom, squares / count))


class FittedRows:
    """The rows may be only some, and lack whole groups. `places` are the groups that they have."""

    def __init__(self, posterior: Posterior, data: Dataset) -> None:
        groups = np.zeros(len(data.y), np.int64) if data.groups is None else data.groups
        self.posterior, self.places, free = posterior, np.unique(groups), posterior.model.free
        data = replace(data, groups=self.places.searchsorted(groups)).rows(np.argsort(groups, kind="stable"))
        structures = [own.of_groups(self.places) for own in posterior.noise.structures]
        self.problem = RowsProblem(posterior.model, Rows(data, posterior.noise.with_structures(*structures)))
        values = (
            posterior.by_group.values[self.places]
            if posterior.by_group
            else [posterior.model.values] * len(self.places)
        )
        self.point, self.varies = self.problem.at(np.array(values)[:, free]), posterior.varies[free]
        self.constants = self.problem.count + int(self.varies.sum()) * (len(self.places) - 1)

    def aicc(self) -> float:
        """Akaike's criterion, corrected for few rows. The size of the noise counts as a constant, as it does in R."""
        rows = self.problem.rows
        likelihood, of_noise = rows.noise.log_likelihood(rows.data, self.point.mean, self.point.loss)
        count = self.constants + of_noise + sum(own.parameters for own in rows.noise.fitted)
        correction = 2 * count * (count + 1) / (rows.count - count - 1) if rows.count > count + 1 else math.inf
        return 2 * (count - likelihood + self.point.log_determinant) + correction

    def chi_squared(self, sigma: float) -> float:
        return self.point.loss * (self.problem.rows.unit / sigma) ** 2

    def _under(self, structures: list[Structure]) -> RowsProblem:
        fitted = (replace(own, is_fitted=True) for own in structures)
        return self.problem.under(self.problem.rows.noise.with_structures(*fitted))

    def lack_of_fit(self) -> float | None:
        """The replicates test: whether their means stray from the curve by more than they scatter among themselves."""
        data, noise = self.problem.rows.data, self.problem.rows.noise
        if (columns := data.replicated_in(self.posterior.formula.columns)) is None:
            return None
        problem = self._under([own for own in noise.structures if not own.is_correlation])
        (order, settings), (curve, point) = data.by_setting(columns), problem.information(self.point)
        if not (is_clear := (np.bincount(settings, ~data.is_measured[order]) == 0)[settings]).any():  # of limits
            return None
        order, settings = order[is_clear], np.unique(settings[is_clear], return_inverse=True)[1]
        weight, residuals = problem.rows.sample.weight[order], point.residuals[order]
        means = np.bincount(settings, weight * residuals) / np.bincount(settings, weight**2)
        within, between = (
            float(np.sum(own**2)) for own in (residuals - weight * means[settings], weight * means[settings])
        )
        if len(noise.fitted) < len(problem.rows.noise.fitted) and is_clear.all():  # as if refitted under these sizes
            refitted = solve_blocks(point.gram, 0 * point.values, self.varies[None], np.zeros(1), moves_mean=False)
            between = max(between - point.loss + float(refitted.squares[0]), 0.0)
        repeats, spare = len(order) - len(means), len(means) - self.constants
        if min(spare, repeats) < 1 or not between + within > 0:
            return None
        if self.posterior.freedom == KNOWN:
            return chance_of_f(between / curve.scale**2, spare, KNOWN)
        return chance_of_f(between / within * repeats, spare, repeats) if within > 1e-20 * between else None

    def strongest_difference(self) -> tuple[int, float] | None:
        """Of a fit in which no constant varies: the one that most seems to, and the chance of so strong a sign."""
        problem, groups = self._under(list(self.problem.rows.noise.structures)), len(self.places)
        point, spare = problem.information(self.point)[1], problem.rows.count - self.constants - groups + 1
        if groups < 2 or self.varies.any() or not problem.count or spare < 1 or not point.loss > 0:
            return None
        choices = np.vstack([self.varies, np.eye(problem.count, dtype=bool)])
        try:
            shared, *freed = solve_blocks(point.gram, 0 * point.values, choices, np.zeros(1), moves_mean=False).squares
        except np.linalg.LinAlgError:
            return None
        best, is_known = int(np.argmin(freed)), self.posterior.freedom == KNOWN
        variance = (self.posterior.noise.scale / problem.rows.unit) ** 2 if is_known else freed[best] / spare
        chance = chance_of_f(
            max(shared - freed[best], 0) / variance,
            groups - 1,
            KNOWN if is_known else min(spare, self.posterior.freedom),
        )
        return int(np.flatnonzero(self.posterior.model.free)[best]), chance
