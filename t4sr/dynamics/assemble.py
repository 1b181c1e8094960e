"""Makes laws and a result out of fitted systems."""

from itertools import count

import numpy as np

from t4sr.arrays import FloatArray
from t4sr.dynamics.finish import SystemAnswer
from t4sr.dynamics.law import Pieces, SystemLaw
from t4sr.dynamics.result import DynamicsResult
from t4sr.dynamics.series import Series
from t4sr.dynamics.shooting import Shooting
from t4sr.dynamics.systems import System
from t4sr.fitting.estimate import Estimate
from t4sr.fitting.likelihood import Likelihood
from t4sr.results.diagnostics import about_constants
from t4sr.results.rounding import significant
from t4sr.search.options import OPTIONS

_ROWS_SAVED = 1500
_SINGULAR, _HOPELESS = 1e-13, 1e3  # an eigenvalue of the constants' correlations, and a relative error
_TRIAL_STARTS, _TRIAL_TIMES, _REACH = 24, 30, 0.5  # the last is past the measured range, as a share of it
_LITTLE = 0.5  # an R²
_MOST_WIDENING = 3.0


def _distinct_names(names: tuple[str, ...], taken: list[str]) -> tuple[str, ...]:
    """Two rates' named laws may both have a `k`, which become `k1` and `k2`."""
    found: list[str] = []
    for name in names:
        is_free = name and names.count(name) == 1 and name not in taken
        numbered = (f"{name or 'c'}{'_' * name[-1:].isdigit()}{n}" for n in count(1))
        found.append(name if is_free else next(own for own in numbered if own not in (*taken, *names, *found)))
    return tuple(found)


def as_law(system: System, shooting: Shooting, support: float | None) -> SystemLaw:
    """Errors that are alike from row to row count as fewer rows, and widen those of the constants."""
    fit, variables, alike = system.fit, shooting.series.variables, max(shooting.correlation(system.fit), 0.0)
    widening = (
        1.0 if shooting.leaves_only_noise(fit) else min(np.sqrt((1 + alike) / (1 - alike + 1e-9)), _MOST_WIDENING)
    )
    model, lengths = (
        fit.model._replace(names=_distinct_names(fit.model.names, variables.names)),
        np.sqrt(fit.precision.diagonal()) + 1e-100,
    )
    sizes, directions = np.linalg.eigh(fit.precision / np.outer(lengths, lengths))
    relative = widening * directions / lengths[:, None] / np.sqrt(np.maximum(sizes, _SINGULAR))
    free, values, (follows, covariance) = model.free, model.values[model.free], fit.starts_given_constants()
    spread, undetermined = np.zeros((len(free), len(free))), np.zeros(len(free), bool)
    spread[np.ix_(free, free)] = np.where(values != 0, np.abs(values), 1.0)[:, None] * relative
    undetermined[free] = (np.abs(relative) > _HOPELESS).any(axis=1) & (values != 0)
    variances, axes = np.linalg.eigh(covariance)
    of_starts = np.zeros((*fit.starts.shape, len(free) + fit.starts.shape[1]))
    of_starts[..., np.flatnonzero(free)], of_starts[..., len(free) :] = (
        follows @ relative,
        widening * axes * np.sqrt(variances.clip(0))[:, None],
    )
    runs = np.array([run for run, _ in shooting.pieces])
    pieces = Pieces(runs, shooting.times[:, 0], fit.starts, of_starts * shooting.spread[:, None])
    freedom = max(int(shooting.cells.sum()) - len(values) - fit.starts.size, 1)
    estimate, noise = (
        Estimate(model, spread, undetermined, Likelihood(), 1.0, freedom),
        shooting.path.noise._replace(scales=fit.scales),
    )
    misses = fit.residuals / np.where(shooting.weight > 0, shooting.weight, 1.0) / shooting.series.spread
    r2 = 1 - float(np.mean((misses**2).sum(axis=(0, 1)) / shooting.cells))
    return SystemLaw(
        estimate, variables, noise, pieces, shooting.spread, [rate.model.title for rate in system.rates], r2, support
    )


def next_start(laws: list[SystemLaw], shooting: Shooting) -> dict[str, float] | None:
    """The start, in or near the measured range, from which a run like the first would part the rivals most."""
    series, rng, chosen = shooting.series, np.random.default_rng(0), laws[0]
    visited = np.vstack([shooting.path.states(place, run.t) for place, run in enumerate(series.runs)])
    low, high = visited.min(axis=0), visited.max(axis=0)
    starts = low + (high - low) * rng.uniform(-_REACH, 1 + _REACH, (_TRIAL_STARTS, len(low)))
    starts = np.where(
        (low > -0.02 * high) & (starts < 0.02 * high), rng.uniform(0.02, 0.2, starts.shape) * high, starts
    )
    run = series.runs[0].rows(slice(0, len(shooting.pieces[0][1]), -(-len(shooting.pieces[0][1]) // _TRIAL_TIMES)))

    def merit(start: FloatArray) -> float:
        expected, *others = (
            law._paths(run, start, most_steps=600, tolerance=1e-5)[0][:, : len(chosen.names)] for law in laws
        )
        noise = chosen._noise.scales * chosen._noise.size_at(expected) + 0.01 * series.spread
        gaps = np.nan_to_num(np.abs(others - expected) / noise, nan=100.0).clip(0, 100)
        is_tame = (
            np.abs(expected - visited[:, : expected.shape[1]].mean(axis=0)) < 5 * (high - low)[: expected.shape[1]]
        ).all()
        return float(np.sqrt([law.support or 0.0 for law in laws[1:]]) @ np.log1p((gaps**2).mean(axis=(1, 2)))) * bool(
            is_tame
        )

    merits = [merit(start) for start in starts] if len(laws) > 1 else [0.0]
    if not max(merits) > 0:
        return None
    best = zip(series.variables.integrated, starts[np.argmax(merits)].tolist(), strict=True)
    return {name: float(significant(value, abs(value) / 10)) for name, value in best}


def as_result(system: System, shooting: Shooting, stopped: str, support: float | None = None) -> DynamicsResult:
    series, law = shooting.series, as_law(system, shooting, support)
    runs = [run.rows(slice(0, None, -(-len(series.y) // _ROWS_SAVED))) for run in series.runs]
    result = DynamicsResult(len(series.y), law, stopped, Series(series.variables, runs, series.labels))
    result.warnings = about_constants(law._estimate, law._constant_names)
    if law.r2 < _LITTLE:
        result.warnings.append("The system explains little: most of the variation is left over.")
    elif stopped != "exact" and not shooting.leaves_only_noise(system.fit):
        result.warnings.append(
            "The residuals follow one another in time: the system is an approximation, or the states are disturbed "
            "as they go. Its errors have been widened, and are only a guide."
        )
    return result


def searched(answer: SystemAnswer, stopped: str) -> DynamicsResult:
    (chosen, *others), systems = answer.ranked, answer.systems
    is_exact = systems.is_exact(chosen)
    result = as_result(chosen, systems.shooting, "exact" if is_exact else stopped.replace("exact", "settled"), 1.0)
    others = [system for system in others if answer.support(system) > np.exp(-OPTIONS.rival_margin)]
    others = others[: OPTIONS.rivals_to_list([answer.support(system) for system in others])]
    result.rivals, result.guesses = (
        [as_law(system, systems.shooting, answer.support(system)) for system in some]
        for some in (others, answer.guesses)
    )
    result.next_start = next_start([result.law, *result.rivals], systems.shooting)
    return result
