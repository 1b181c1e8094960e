"""Takes a model from the rows, groups and columns that a search worked on to the user's whole table."""

import math
from functools import cache

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.expression.evaluate import evaluate
from t4sr.inference.final_fit import posterior_of_groups, posterior_of_rows
from t4sr.inference.group_noise import far_rows
from t4sr.inference.posterior import Posterior
from t4sr.inference.rows import Rows
from t4sr.inference.varying import GroupFit, fit_groups, refitted
from t4sr.model.model import Model
from t4sr.model.origins import Origins
from t4sr.noise.noise import Noise
from t4sr.runtime.arrays import IntArray

_MOST_ROWS_IN_GROUPS = 200_000


class WholeTable:
    def __init__(self, data: Dataset, origins: Origins, order: IntArray) -> None:
        """`order` shuffles the rows."""
        self.data, self.origins, self.order, self.far = data, origins, order, np.zeros(len(order), bool)

    def _restored(self, model: Model) -> Model:
        return self.origins.restored(model, self.data.inputs[self.order[:256]])

    def set_outliers_aside(self, model: Model, noise: Noise) -> None:
        formula, data = self._restored(model).formula, self.data
        residuals = noise.residuals(evaluate(formula, data.inputs), data)
        self.far = noise.outliers_among(data, residuals, len(formula.constants), 1e-7 * noise.unit(data.y))

    def posterior(self, model: Model, noise: Noise, steps: int, rows: int) -> Posterior:
        """On at most so many of the rows that are no outliers."""
        inliers = self.data.rows(self.order[~self.far[self.order]][:rows])
        return posterior_of_rows(self._restored(model), inliers, noise, steps)


class AllGroups(WholeTable):
    """A method's `rows` are those that the search fitted the form on."""

    def __init__(self, data: Dataset, origins: Origins, order: IntArray, rng: np.random.Generator) -> None:
        super().__init__(data, origins, order)
        self.rng, self.whole = (
            rng,
            origins.extended_data(data).of_some_groups(len(data.labels), _MOST_ROWS_IN_GROUPS, rng),
        )
        self._far_in_whole = np.zeros(len(self.whole.y), bool)
        self._by_noise = cache(lambda noise: Rows(self.whole, noise).without(self._far_in_whole))

    def _under(self, rows: Rows) -> Rows:
        """All groups under the noise of some. What a structure knows of those groups is left to the final fit."""
        noise, is_same = rows.noise, len(rows.counts) == len(self.whole.labels)
        return self._by_noise(
            noise if is_same else noise.with_structures(*(own.of_groups(None) for own in noise.structures))
        )

    def widened(self, fit: GroupFit, rows: Rows) -> GroupFit | None:
        """The same form, fitted to all groups."""
        whole = self._under(rows)
        if len(rows.counts) < len(whole.counts):
            return next(iter(fit_groups(fit.model, whole, self.rng, fit.varies)), None)
        again = fit if np.array_equal(rows.data.positions, whole.data.positions) else refitted(fit, whole)
        return again if again.misfit < math.inf else None

    def without_outliers(self, fit: GroupFit, rows: Rows) -> GroupFit:
        """`fit` is a widened one. If the search had all rows and kept them all, there are none."""
        if rows.count == len(self.whole.y):
            return fit
        self._far_in_whole = far_rows(fit, self.whole, self._under(rows).noise)
        self.far = np.isin(self.data.positions, self.whole.positions[self._far_in_whole])
        self._by_noise.cache_clear()
        return refitted(fit, self._under(rows)) if self.far.any() else fit

    def posterior_by_group(self, fit: GroupFit, rows: Rows, steps: int) -> Posterior:
        """In the user's columns. `fit` is a widened one."""
        fitted = posterior_of_groups(fit, self._under(rows), steps)
        model, by_group = self._restored(fitted.model), fitted.by_group
        if by_group and (shift := model.values - fitted.model.values).any():
            moved = {"values": by_group.values + shift, "prior_mean": by_group.prior_mean + shift}
            by_group = by_group._replace(**moved, is_log=by_group.is_log & (shift == 0))
        return fitted._replace(model=model, by_group=by_group)
