"""Whether groups differ in a constant, or in an expression of the constants, pair by pair."""

from __future__ import annotations

import math
from itertools import combinations

import numpy as np

from t4sr.inference.final_fit import posterior_of_groups
from t4sr.inference.fitted_rows import chance_of_f
from t4sr.inference.posterior import Posterior
from t4sr.inference.profile import Condition, Profile, joint_factor, reach_of_95
from t4sr.inference.rows import Rows
from t4sr.inference.varying import fit_groups
from t4sr.results.columns import Columns
from t4sr.results.derived import Quantity
from t4sr.runtime.arrays import FloatArray
from t4sr.runtime.lazy import pd

MAX_GROUPS, _MOST_PROFILED = 200, 8
_COLUMNS = ["first", "second", "ratio", "low", "high", "p", "difference", "difference_low", "difference_high"]


def _set_free(posterior: Posterior, columns: Columns, quantity: Quantity, text: str) -> Posterior:
    """Fitted again, with the quantity's constants in each group, if it has none that varies."""
    wanted, data = np.isin(np.arange(quantity.count), quantity.ties) & posterior.model.free, columns.fitted_rows
    if (wanted & posterior.varies).any():
        return posterior
    if not wanted.any():
        raise ValueError(f"{text} is held fixed, so the groups cannot differ in it")
    if data is not None and data.groups is not None:
        noise, varies = (
            posterior.noise.with_structures(*posterior.noise.fitted),
            (wanted | posterior.varies)[posterior.model.free],
        )
        rows = Rows(data.rows(np.argsort(data.groups, kind="stable")), noise)
        for fit in fit_groups(posterior.model, rows, np.random.default_rng(0), varies)[:1]:
            return posterior_of_groups(fit, rows, 200)
    raise ValueError(
        f"all groups share {text} in this fit, whose rows are too many to keep; fit it again with it in varying"
    )


def _profiled(posterior: Posterior, columns: Columns, quantity: Quantity, pair: tuple[int, int]) -> list[float]:
    def condition(ratio: float, difference: float) -> Condition:
        def miss(constants: FloatArray) -> tuple[float, FloatArray]:
            (first, its_slopes), (second, slopes) = map(quantity.at, constants)
            return first - ratio * second - difference, np.array([its_slopes, -ratio * slopes])

        return miss

    profile = Profile(posterior, columns.fitted_rows, pair)
    first, second = (np.float64(quantity.at(own)[0]) for own in profile.values)
    ratio, difference = float(first / second), float(first - second)
    ratios = profile.interval(
        lambda own: condition(own, 0.0),
        ratio,
        profile.error(condition(ratio, 0.0)) / float(abs(second)) if second else math.inf,
    )
    differences = profile.interval(lambda own: condition(1.0, own), difference, profile.error(condition(1.0, 0.0)))
    profile.restart()
    chance = chance_of_f(profile.deviations(condition(1.0, 0.0)) ** 2, 1, posterior.freedom) if difference else 1.0
    return [ratio, *ratios, chance, difference, *differences]


def _to_first_order(posterior: Posterior, quantity: Quantity, pair: tuple[int, int]) -> list[float]:
    (first, its_slopes), (second, slopes) = (quantity.at(posterior.of_group(own).model.values) for own in pair)
    effects, reach = (
        np.array([its_slopes, slopes])[:, None] @ joint_factor(posterior, pair),
        reach_of_95(posterior.freedom),
    )
    error, of_logarithm = (np.linalg.norm(effects[0] / a - effects[1] / b) for a, b in ((1, 1), (first, second)))
    ratio, difference = np.float64(first) / second, first - second
    is_log = posterior.by_group and posterior.by_group.is_log[quantity.ties].any()
    low, high = sorted(ratio * np.exp([-reach * of_logarithm, reach * of_logarithm]))
    chance = chance_of_f(
        np.square(math.log(ratio) / of_logarithm if is_log and ratio > 0 else difference / error), 1, posterior.freedom
    )
    return np.array(
        [ratio, low, high, chance, difference, difference - reach * error, difference + reach * error]
    ).tolist()


def _by_holm(chances: FloatArray) -> FloatArray:
    order, adjusted = np.argsort(chances), np.empty(len(chances))
    adjusted[order] = np.minimum(np.maximum.accumulate(chances[order] * np.arange(len(chances), 0, -1)), 1.0)
    return adjusted


def compare(posterior: Posterior, columns: Columns, names: list[str], text: str) -> pd.DataFrame:
    labels, quantity = columns.labels, Quantity(text, names)
    if not 2 <= len(labels) <= MAX_GROUPS:
        raise ValueError(f"compare needs from 2 to {MAX_GROUPS} groups, and the fit has {len(labels) or 'none'}")
    with np.errstate(all="ignore"):
        posterior, rows = _set_free(posterior, columns, quantity, text), []
        if posterior.undetermined[quantity.ties].any():
            raise ValueError(f"the data do not determine {text}, so the groups cannot be compared in it")
        for pair in combinations(range(len(labels)), 2):
            is_few = len(labels) <= _MOST_PROFILED
            found = (
                _profiled(posterior, columns, quantity, pair) if is_few else _to_first_order(posterior, quantity, pair)
            )
            rows.append([labels[pair[0]], labels[pair[1]], *found])
    table = pd.DataFrame(rows, columns=_COLUMNS)
    shrunk = posterior.by_group.shrunk if posterior.by_group else np.zeros(len(labels), bool)
    borrows = [bool(shrunk[list(pair)].any()) for pair in combinations(range(len(labels)), 2)]
    return table.assign(borrowed=borrows, p_adjusted=_by_holm(table["p"].to_numpy()))
