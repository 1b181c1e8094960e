"""The systems that have been integrated, and how probable each is."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from t4sr.inference.evidence import occam_of_constants
from t4sr.inference.fit import relative_errors
from t4sr.model.model import Model
from t4sr.model.system import split, ties_by_rate
from t4sr.noise.by_column import EXACT, NEARLY_CLEAN
from t4sr.ode.trajectories import Setup, Shooting, SystemFit
from t4sr.prior.paths import PathPrior
from t4sr.prior.rate_templates import sharing_names
from t4sr.search.dynamics.rates import Rate, deserves_its_name
from t4sr.search.engine import is_guess
from t4sr.search.selection import score_of

_ASTRAY = 0.05  # a misfit, as a share of a standard deviation, at which a fit may be trapped
_SHORTER = 4  # times, are the pieces that such a fit starts from
#: What a state's rows count as when their errors are all alike; and at most, while even the closest system is inexact.
_FEWEST_INDEPENDENT, _MOST_INDEPENDENT = 15, 40
_NEARLY = 1.5  # times the closest system's misfit: a heap may have soaked up what the plainest of these leaves
_KEPT = 12  # when the noise changes
_MARGIN = 25.0  # in nats


@dataclass(eq=False)
class System:
    rates: tuple[Rate, ...]
    cost: float
    fit: SystemFit
    signal: float  # the sum of squares of the states about their means, in units of its residuals
    independent_share: float  # of the rows, by its residuals
    conduct: tuple[float, str]  # what `PathPrior.judge` says
    said: str = ""  # of it to the user, if it is chosen
    variant: str = ""  # what sets it apart from another system of the same rates
    _priced = (math.nan, math.nan)

    @property
    def key(self) -> tuple[str, ...]:
        return tuple(rate.key + self.variant for rate in self.rates)

    @property
    def is_guess(self) -> bool:
        return is_guess(self.key[0]) and len(set(self.key)) == 1

    @cached_property
    def errors(self) -> np.ndarray:
        """Relative ones, of all constants."""
        errors = np.zeros(len(self.fit.model.bounds))
        errors[self.fit.model.free] = relative_errors(self.fit.precision)
        return errors

    @cached_property
    def errors_by_rate(self) -> list[np.ndarray]:
        return [self.errors[np.unique(ties)] for ties in ties_by_rate(self.fit.model, self.fit.setup.layout.equations)]

    def cost_with_constants(self, weight: float) -> float:
        """With so much `weight` on each row's evidence."""
        if self._priced[0] != weight:
            occam = occam_of_constants(weight * self.fit.precision, weight * self.signal, is_designed=False)
            self._priced = weight, self.cost + self.conduct[0] + occam
        return self._priced[1]

    @cached_property
    def misfit(self) -> float:
        return self.fit.loss + self.fit.cost_of_starts


class Systems:
    def __init__(self, shooting: Shooting, prior: PathPrior) -> None:
        self.prior = prior
        self.shooting, self.shorter = shooting, Shooting(shooting.series, shooting.path, shooting.reach / _SHORTER)
        self.known: dict[tuple[str, ...], System] = {}
        self.tried: set[tuple[str, ...]] = set()
        self.weight = 1.0  # of a row's evidence: less than 1 if the closest systems' errors are alike

    def score(self, system: System) -> float:
        """In nats of prior cost."""
        cost = system.cost_with_constants(self.weight)
        return self.weight * score_of(cost, system.misfit, 1 / self.weight, system.conduct[1])

    def ranked(self) -> list[System]:
        return sorted(self.known.values(), key=self.score)

    @property
    def leader(self) -> System:
        return min(self.known.values(), key=self.score)

    def is_exact(self, system: System) -> bool:
        return bool(self.shooting.relative_errors(system.fit).max() < 3 * EXACT)

    def _fit(self, model: Model, cost: float, starts: np.ndarray | None, setup: Setup | None) -> SystemFit | None:
        limit = math.inf
        if self.known and not self.leader.conduct[1]:
            limit = (
                self.leader.fit.loss
                + (max(self.leader.cost_with_constants(self.weight) - cost, 0) + _MARGIN) / self.weight
            )
        fit = self.shooting.fit(model, starts, loss_to_beat=limit, setup=setup)
        is_astray = (
            not fit or self.shooting.relative_errors(fit).max() > _ASTRAY and not self.shooting.leaves_only_noise(fit)
        )
        if not (is_astray and starts is None and len(self.shorter.pieces) > len(self.shooting.pieces)):
            return fit
        if not (rough := self.shorter.fit(model, steps=8)):
            return fit
        again = self.shooting.fit(rough.model, self.shooting.starts_along(self.shorter, rough), loss_to_beat=limit)
        return min(filter(None, (fit, again)), key=lambda own: own.loss, default=None)

    def fitted(
        self,
        rates: Sequence[Rate],
        model: Model,
        cost: float,
        starts: np.ndarray | None = None,
        setup: Setup | None = None,
        said: str = "",
        variant: str = "",
    ) -> System | None:
        if np.count_nonzero(model.free) + self.shooting.starts.size >= self.shooting.cells.sum() - 1:
            return None
        if not (fit := self._fit(model, cost, starts, setup)) or not np.isfinite(fit.precision).all():
            return None
        own = [
            part._replace(title=rate.model.title)
            for rate, part in zip(rates, split(fit.model, fit.setup.layout.equations), strict=False)
        ]
        system = System(
            tuple(replace(rate, model=part) for rate, part in zip(rates, own, strict=True)),
            cost,
            fit,
            float(self.shooting.cells @ self.shooting.relative_errors(fit) ** -2.0),
            self.shooting.independent_share(fit),
            self.prior.judge(fit, self.shooting),
            said,
            variant,
        )
        try:
            is_sound = math.isfinite(system.cost_with_constants(self.weight) + system.misfit) and all(
                map(deserves_its_name, own, system.errors_by_rate)
            )
        except np.linalg.LinAlgError:
            return None
        return system if is_sound else None

    def refitted(self, system: System, before: Shooting) -> System | None:
        """One that was fitted with other rows, pieces or noise. Only its own fit knows where a hidden state is."""
        fit, shooting, starts, setup = system.fit, self.shooting, None, None
        if fit.setup.layout.hidden:
            setup, has_its_runs = fit.setup, len(before.series.runs) == len(shooting.series.runs)
            starts = (
                shooting.starts_along(before, fit)
                if has_its_runs
                else shooting.starts_with(setup.layout, fit.starts[0])
            )
        return self.fitted(system.rates, fit.model, system.cost, starts, setup, system.said, system.variant)

    def keep(self, system: System | None) -> None:
        if not system or (system.key in self.known and self.score(self.known[system.key]) <= self.score(system)):
            return
        self.known[system.key] = system
        closest = min(self.known.values(), key=lambda own: own.fit.loss)
        cells, reach = self.shooting.cells, self.shooting.cells.sum() * math.log(_NEARLY)
        plainest = min(
            (own for own in self.known.values() if own.fit.loss < closest.fit.loss + reach), key=lambda own: own.cost
        )
        share = 1.0 if self.is_exact(closest) else closest.independent_share
        rows = cells.mean() * min(share, plainest.independent_share)
        rows /= 1 + rows * (1 - share) ** 2 / _MOST_INDEPENDENT
        is_fine = self.shooting.relative_errors(closest.fit).max() < 30 * EXACT
        self.weight = min(max(0.0 if is_fine else rows, _FEWEST_INDEPENDENT) / cells.mean(), 1.0)

    def confirm(self, rates: Sequence[Rate]) -> bool:
        """False if these rates have been tried together before."""
        if (key := tuple(rate.key for rate in rates)) in self.tried:
            return False
        self.tried.add(key)
        model, cost = (
            sharing_names([rate.model for rate in rates], [rate.is_templated for rate in rates]),
            sum(rate.cost for rate in rates),
        )
        is_near = self.known and self.shooting.relative_errors(self.leader.fit).max() < 3 * _ASTRAY
        shares_a_rate = is_near and sum(a != b for a, b in zip(key, self.leader.key, strict=True)) < 2
        self.keep(self.fitted(rates, model, cost, self.leader.fit.starts if shares_a_rate else None))
        return True

    def best(self, most: int) -> list[System]:
        """And the guesses, which are weighed at the end however they rank."""
        return [system for rank, system in enumerate(self.ranked()) if rank < most or system.is_guess]

    def under(self, shooting: Shooting, some: Sequence[System], is_late: Callable[[], bool] = bool) -> "Systems":
        """Only these, with other rows, pieces or noise. All as they are, if none can be fitted so."""
        other = Systems(shooting, self.prior)
        for system in some:
            if system.is_guess or not (other.known and is_late()):
                other.tried.add(system.key)
                other.keep(other.refitted(system, self.shooting))
        return other if other.known else self

    def is_cleaner_than_expected(self) -> bool:
        """A smoother takes quick changes for noise."""
        shooting = self.shooting
        errors, expected = shooting.relative_errors(self.leader.fit), shooting.path.noise.scales / shooting.units
        return bool(errors.max() < min(NEARLY_CLEAN, expected.max() / 10))

    def with_its_noise(self) -> "Systems":
        """The best few, under the noise that the leader's residuals show."""
        shooting = self.shooting
        path = shooting.path_of(self.leader.fit)
        return self.under(Shooting(shooting.series, path, shooting.reach), self.best(_KEPT)) if path else self
