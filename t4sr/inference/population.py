"""From each group's constants to a posterior: their mean and spread over the groups, and what a new group may have."""

from typing import NamedTuple

import numpy as np

from t4sr.inference.covariance import squared_up
from t4sr.inference.posterior import ByGroup, Posterior
from t4sr.model.model import Model
from t4sr.noise.noise import Noise
from t4sr.runtime.arrays import BoolArray, FloatArray
from t4sr.runtime.lazy import special

_NEGLIGIBLE = 0.15  # errors, as a share of the spread: the mean and the spread are then simply those of the values


class Population(NamedTuple):
    """Of the free constants, in their own units. For one that varies by factors, the sizes hold near its mean."""

    mean: FloatArray
    mean_error: FloatArray
    between_sd: FloatArray
    is_log: BoolArray

    @classmethod
    def by_moments(cls, values: FloatArray, errors: FloatArray) -> "Population":
        """From plain estimates [group, constant], whose errors are part of their scatter."""
        noise = np.mean(errors**2, axis=0)
        total = np.maximum(values.var(axis=0, ddof=1) if len(values) > 1 else 0.0, noise)
        return cls(
            values.mean(axis=0), np.sqrt(total / len(values)), np.sqrt(total - noise), np.zeros(len(noise), bool)
        )


class Shrinkage(NamedTuple):
    """[group, constant]. The deviation is infinite where a value stands alone."""

    sd: FloatArray
    mean: FloatArray


def _of_a_new_group(values: FloatArray, varies: BoolArray, population: Population, shrunk: BoolArray) -> FloatArray:
    """A factor of the covariance about the mean. Few groups know their spread poorly, so Student's t widens it."""
    counted, mean = values if shrunk.sum() > len(shrunk) - 2 else values[~shrunk], population.mean
    offsets = np.where(population.is_log, mean * np.log(np.abs(counted / mean)), counted - mean) * varies
    between = offsets.T / max(len(counted) - 1, 1) ** 0.5 * np.sqrt(1 + 1 / len(counted))  # the mean is in doubt too
    least = np.hypot(population.between_sd, population.mean_error) * varies
    between = np.hstack([between, np.diag(np.sqrt((least**2 - (between**2).sum(axis=1)).clip(0)))])
    return max(special.stdtrit(len(counted), 0.975) / 2, 1.0) * between


def summarised(
    model: Model,
    varies: BoolArray,
    values: FloatArray,
    factors: tuple[FloatArray, FloatArray],
    undetermined: BoolArray,
    noise: Noise,
    freedom: int,
    population: Population | None = None,
    shrinkage: Shrinkage | None = None,
) -> Posterior:
    """From each group's free constants, with their own and carried `factors`."""
    (own, carried), in_full = factors, np.eye(len(model.free))[:, model.free]  # puts held constants back in
    all_values = np.tile(model.values, (len(values) + 1, 1))
    all_values[:, model.free] = np.vstack([values, values[0]])
    if not varies.any():
        factor = in_full @ squared_up(carried[0]) @ in_full.T
        return Posterior(model.with_values(all_values[-1]), factor, in_full @ undetermined > 0, noise, freedom)

    by_group = squared_up(carried, own)
    population = population or Population.by_moments(values, np.hypot.reduce(by_group, axis=2))
    deviation = values.std(axis=0, ddof=1)
    is_plain = ~population.is_log & (np.hypot.reduce(by_group, axis=2).max(axis=0) < _NEGLIGIBLE * deviation)
    plain = values.mean(axis=0), population.mean_error, deviation, population.is_log
    population = Population(*(np.where(is_plain, *pair) for pair in zip(plain, population, strict=True)))
    prior_sd, prior_mean = np.full_like(all_values[:-1], np.inf), all_values[:-1].copy()
    if shrinkage:
        prior_sd[:, model.free], prior_mean[:, model.free] = shrinkage
    shrunk, all_values[-1, model.free] = np.isfinite(prior_sd).any(axis=1), np.where(varies, population.mean, values[0])
    factor = squared_up(carried.mean(axis=0), _of_a_new_group(values, varies, population, shrunk))
    between_sd, mean_error = (in_full @ (sizes * varies) for sizes in (population.between_sd, population.mean_error))
    varies, is_log = in_full @ varies > 0, in_full @ (population.is_log & varies) > 0
    factors_in_full, model = in_full @ by_group @ in_full.T, model.with_values(all_values[-1])
    groups = ByGroup(
        varies, all_values[:-1], factors_in_full, between_sd, shrunk, mean_error, is_log, prior_sd, prior_mean
    )
    return Posterior(model, in_full @ factor @ in_full.T, in_full @ undetermined > 0, noise, freedom, groups)
