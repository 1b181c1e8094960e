"""Profile limits: how far a quantity can go, with all else refitted, before the fit is worse by more than chance.

The rise in the loss is scaled so that near the best fit it agrees with the quantity's error, whatever that allows for.
Without the rows, the likelihood is taken as normal in the constants, which still follows the quantity's own curvature.
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.data.labels import UNSEEN
from t4sr.expression import operators as op
from t4sr.inference import fitter
from t4sr.inference.fitted_rows import FittedRows
from t4sr.inference.posterior import Posterior
from t4sr.inference.problem import Point, Problem
from t4sr.runtime.arrays import FloatArray
from t4sr.runtime.lazy import special

#: From the constants [group, constant] of the groups in question: what is to be 0, and its slopes by them.
Condition = Callable[[FloatArray], tuple[float, FloatArray]]

_JUMPS = op.by_token(lambda operator: operator.has(op.Trait.JUMPS))
_MOST_UNKNOWNS = 80
_SLACK = 1e-3  # the variance with which a condition is held, as a share of that which it has when free
_STEPS, _MOST_TRIALS, _MOST_EVALUATIONS = 30, 40, 400
_FARTHEST = 1e4  # errors from the value, past which a limit counts as infinite
_CLOSE = 1e-3  # in standard deviations


def reach_of_95(freedom: float) -> float:
    return float(special.stdtrit(freedom, 0.975))


def joint_factor(posterior: Posterior, places: Sequence[int]) -> FloatArray:
    """[group, constant, direction], for one group or two. Two are alike only through the constants that they share."""
    first, *others = (posterior.of_group(place).factor for place in places)
    if not others:
        return first[None]
    shared = ~posterior.varies & others[0].any(axis=1)
    sizes = np.linalg.norm(others[0][shared], axis=1, keepdims=True)
    follows = others[0] @ np.linalg.pinv(others[0][shared] / sizes)
    own = others[0] - follows @ (others[0][shared] / sizes)
    return np.array([np.hstack([first, 0 * own]), np.hstack([follows @ (first[shared] / sizes), own])])


class _Likelihood(Problem):
    """One block, whose unknowns give the constants of the groups in question."""

    best: Point
    information: FloatArray

    @abstractmethod
    def constants(self, unknowns: FloatArray) -> tuple[FloatArray, FloatArray]:
        """[group, constant], and their slopes [group, constant, unknown]."""

    def _point(self, values: FloatArray, sizes: FloatArray, gram: FloatArray) -> Point:
        loss = float(gram[-1, -1]) if np.isfinite(gram).all() else math.inf
        return Point(values, sizes, np.empty((0, 0)), gram[None], loss, 1.0, np.empty(0))


class _Normal(_Likelihood):
    def __init__(self, posterior: Posterior, places: Sequence[int], factor: FloatArray) -> None:
        self.centre, self.factor = np.array([posterior.of_group(place).model.values for place in places]), factor
        self.is_log = posterior.by_group.is_log if posterior.by_group and UNSEEN in places else False
        self.limits, count = posterior.model.bounds.T, factor.shape[2]
        self.bounds, self.information = np.tile([-np.inf, np.inf], (count, 1)), np.eye(count)
        self.best = self.at(np.zeros((1, count)))

    def constants(self, unknowns: FloatArray) -> tuple[FloatArray, FloatArray]:
        change = self.factor @ unknowns
        growth = np.where(self.is_log, np.exp(change / self.centre), 1.0)
        values = np.where(self.is_log, self.centre * growth, self.centre + change)
        return (inside := values.clip(*self.limits)), self.factor * (growth * (inside == values))[..., None]

    def linearize(self, values: FloatArray, sizes: FloatArray) -> Point:
        by_row = np.vstack([np.diag(sizes), values])
        return self._point(values, sizes, by_row @ by_row.T)


class _OfRows(_Likelihood):
    def __init__(self, rows: FittedRows, places: Sequence[int]) -> None:
        (groups, count), posterior, self.rows = rows.point.values.shape, rows.posterior, rows
        owner = np.where(rows.varies, np.arange(groups)[:, None], 0) * count + np.arange(count)
        firsts = np.unique(owner)
        self.index = firsts.searchsorted(owner)  # of each group's constants among the unknowns
        self.bounds, self.is_geometric = rows.problem.bounds[firsts % count], rows.problem.is_geometric[firsts % count]
        self.spread = np.eye(len(firsts) + 1)[np.pad(self.index, ((0, 0), (0, 1)), constant_values=-1)]
        own = rows.places.searchsorted(places).clip(max=groups - 1)
        self.slopes = np.eye(len(posterior.factor))[:, posterior.model.free] @ self.spread[own, :-1, :-1]
        self.held = np.where(posterior.model.free, 0.0, posterior.model.values)
        self.prior_root = self.prior_mean = np.zeros(len(firsts))
        if by_group := posterior.by_group:
            sd, self.prior_mean = (
                part[rows.places][:, posterior.model.free].ravel()[firsts]
                for part in (by_group.prior_sd, by_group.prior_mean)
            )
            self.prior_root = posterior.noise.scale / rows.problem.rows.unit / sd
        self.best = self.at(rows.point.values.ravel()[None, firsts], rows.point.sizes[firsts % count])
        self.information = self._gram(rows.problem.information(rows.point)[1], self.best.values, self.best.sizes)[
            :-1, :-1
        ]

    def constants(self, unknowns: FloatArray) -> tuple[FloatArray, FloatArray]:
        return self.held + self.slopes @ unknowns, self.slopes

    def _gram(self, point: Point, values: FloatArray, sizes: FloatArray) -> FloatArray:
        prior = np.vstack([np.diag(sizes), values - self.prior_mean]) * self.prior_root
        return (self.spread.swapaxes(1, 2) @ point.gram @ self.spread).sum(axis=0) + prior @ prior.T

    def linearize(self, values: FloatArray, sizes: FloatArray) -> Point:
        return self._point(
            values, sizes, self._gram(self.rows.problem.at(values[0, self.index], sizes[self.index[0]]), values, sizes)
        )


class _Held(Problem):
    """A likelihood with a condition as one more row."""

    def __init__(self, free: _Likelihood, condition: Condition, weight: float, variance: float) -> None:
        self.free, self.condition, self.weight, self.variance, self.evaluations = free, condition, weight, variance, 0
        self.bounds, self.is_geometric = free.bounds, free.is_geometric

    def linearize(self, values: FloatArray, sizes: FloatArray) -> Point:
        self.evaluations += 1
        point, (constants, slopes) = self.free.linearize(values, sizes), self.free.constants(values[0])
        miss, by_constant = self.condition(constants)
        row = self.weight * np.append(np.tensordot(by_constant, slopes) * sizes, miss)
        loss = point.loss + row[-1] ** 2 if np.isfinite(row).all() else math.inf
        return point._replace(gram=point.gram + np.outer(row, row), loss=loss, variance=self.variance, mean=row[-1:])


def _is_at_its_best(free: _Likelihood, variance: float) -> bool:
    return free.best.loss - fitter.fit(free, free.best._replace(variance=variance), 2, 0.01).loss < 0.02 * variance


class Profile:
    """For a quantity of one group, or of two. `data` are all the rows that were fitted, if they are at hand."""

    def __init__(self, posterior: Posterior, data: Dataset | None, places: Sequence[int]) -> None:
        self.factor, self.reach = joint_factor(posterior, places), reach_of_95(posterior.freedom)
        self.values = np.array([posterior.of_group(place).model.values for place in places])
        is_smooth = posterior.noise.is_smooth and not (
            _JUMPS[posterior.formula.tokens].any() or posterior.undetermined.any()
        )
        is_new = bool(posterior.by_group) and UNSEEN in places
        rows = FittedRows(posterior, data) if data is not None and is_smooth and not is_new else None
        self.has_rows = bool(rows and 0 < rows.constants <= _MOST_UNKNOWNS and rows.point.variance > 1e-18)
        self.free: _Likelihood = (
            _OfRows(rows, places) if rows and self.has_rows else _Normal(posterior, places, self.factor)
        )
        if (
            rows and self.has_rows and not _is_at_its_best(self.free, rows.point.variance)
        ):  # as shrunk coefficients are not
            self.free, self.has_rows = _Normal(posterior, places, self.factor), False
        lengths = np.sqrt(self.free.information.diagonal()) + 1e-150
        strengths, directions = np.linalg.eigh(np.nan_to_num(self.free.information / lengths / lengths[:, None]))
        root = directions / lengths[:, None] / np.sqrt(strengths.clip(1e-15))
        self._plain_factor = self.free.constants(self.free.best.values[0])[1] * self.free.best.sizes @ root
        self.restart()

    def restart(self) -> None:
        """From the best fit, and not from where the last condition led."""
        self._start, self._evaluations = self.free.best.values, 0

    def error(self, condition: Condition) -> float:
        return float(np.hypot.reduce(np.tensordot(condition(self.values)[1], self.factor), initial=0.0))

    def deviations(self, condition: Condition, noise: float = 0.0) -> float:
        """How many standard deviations the data are from the condition, which may hold only up to some `noise`."""
        (miss, slopes), error = condition(self.values), self.error(condition)
        plain = float(np.hypot.reduce(np.tensordot(slopes, self._plain_factor), initial=0.0))
        if not (plain > 0 and 0 < error < math.inf and math.isfinite(miss)):
            return abs(miss) / noise if noise and not error and math.isfinite(miss) else math.inf
        variance, slack = (error / plain) ** 2, _SLACK * max(error, abs(miss) / self.reach) ** 2
        values = self._start
        for _ in range(3):  # where the quantity flattens out, the slack has to shrink with it
            held = _Held(self.free, condition, math.sqrt(variance / (noise**2 + slack)), variance)
            point = fitter.fit(held, held.at(values, self.free.best.sizes), _STEPS, 1e-5)
            self._evaluations += held.evaluations
            given = point.mean[0] ** 2 * slack / (noise**2 + slack)  # the slack has saved as much as it has cost
            rise, values, slack = (point.loss + given - self.free.best.loss) / variance, point.values, slack / 100
            if not (given > 0.02 * variance and rise < (self.reach + 0.3) ** 2):
                break
        self._start = values if rise < (self.reach + 0.3) ** 2 else self._start
        return math.sqrt(max(rise, 0.0)) if rise < math.inf else math.inf

    def limit(self, deviations_at: Callable[[float], float], value: float, step: float, bound: float) -> float:
        """Where a quantity reaches the edge of its 95% interval. `step` is a first guess at the way there."""
        self.restart()
        room = (bound - value) / step
        inside, outside, trial, last_side = (0.0, -self.reach), None, min(1.0, room), 0
        for _ in range(_MOST_TRIALS if room > 0 else 0):
            gap, before = min(deviations_at(value + trial * step) - self.reach, 2 * self.reach), inside
            if abs(gap) < _CLOSE or (gap < 0 and trial == room):
                break
            inside, outside = ((trial, gap), outside) if gap < 0 else (inside, (trial, gap))
            if outside is None:
                if trial > _FARTHEST or self._evaluations > _MOST_EVALUATIONS:
                    return bound
                ahead = -gap * (trial - before[0]) / max(gap - before[1], 1e-9)
                trial = min(trial + min(ahead * (1 + (gap < -0.1) / 2), 5 * trial), room)
                continue
            if last_side == (last_side := -1 if gap < 0 else 1):  # the Illinois rule
                inside, outside = (
                    (inside, (outside[0], outside[1] / 2)) if gap < 0 else ((inside[0], inside[1] / 2), outside)
                )
            trial = inside[0] - inside[1] * (outside[0] - inside[0]) / (outside[1] - inside[1])
            if outside[0] - inside[0] < 1e-4 * trial or self._evaluations > _MOST_EVALUATIONS:
                break
        return bound if trial >= room else value + trial * step

    def interval(
        self,
        equal_to: Callable[[float], Condition],
        value: float,
        error: float,
        bounds: Sequence[float] = (-math.inf, math.inf),
    ) -> tuple[float, float]:
        """`equal_to` gives the condition that the quantity has a certain value."""
        if not 1e-9 * abs(value) < error < math.inf:
            return value - self.reach * error, value + self.reach * error
        low, high = (
            self.limit(lambda own: self.deviations(equal_to(own)), value, way * self.reach * error, bound)
            for way, bound in zip((-1, 1), bounds, strict=True)
        )
        return low, high
