"""The fit of a system that the user gives: from starting values to whole runs, their noise and their outliers."""

import math
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from t4sr.data.series import Series
from t4sr.expression.evaluate import evaluate
from t4sr.inference.fit import relative_errors
from t4sr.inference.population import Shrinkage
from t4sr.model.model import Model
from t4sr.model.system import split
from t4sr.noise.by_column import EXACT, noises_for
from t4sr.noise.noise import Additive
from t4sr.ode.equations import Equations
from t4sr.ode.given import GivenSystem
from t4sr.ode.outliers import without_far_cells, without_spikes
from t4sr.ode.smoothing import Path, excerpt, rough_path, smooth_path
from t4sr.ode.starts import from_the_weak_form, optima, promising, sizes_of
from t4sr.ode.trajectories import REACH, ByPiece, Setup, Shooting, SystemFit
from t4sr.ode.weak_form import Nodes
from t4sr.runtime.arrays import BoolArray

_ROUNDS, _DRAWS, _TRIED, _STEPS = 12, 96, 8, 100
_MOST_MIRRORED = 6  # constants
_MOST_WORK = 6e8  # of all rounds, which is about a second; four times that while the best fit is far off
_ALIKE, _CLEARLY, _NEGATIVE = 0.3, 2.0, 1.5  # in nats. People write their signs out, so a negative constant is suspect
_LONGER, _WORSE, _CHAOTIC = 3, 2.5, 1e3  # times the pieces; and the misfit and the growth at which that is given up
_CLOSE, _FAIR = 0.05, 0.35  # misfits, as shares of the deviations
_USUAL_SPREAD = 0.5  # of a constant over the runs, where too few stand alone to show it


class Fitted(NamedTuple):
    fit: SystemFit
    shooting: Shooting
    shrinkage: Shrinkage | None = None
    twin: Model | None = None  # with other constants that fit as well

    def under(self, shooting: Shooting) -> "Fitted | None":
        """With other pieces, cells or noise."""
        fit, count = self.fit, len(self.fit.precision)
        values = fit.point.values[:, :count]
        by_piece = ByPiece(fit.varies[:count], values, self.shrinkage) if fit.varies[:count].any() else None
        starts = shooting.starts_along(self.shooting, fit)
        is_worth_it = (
            self.error < _FAIR or len(starts) <= 2
        )  # far off, many pieces may wander among stiff systems for long
        setup = fit.setup._replace(may_be_stiff=fit.setup.may_be_stiff or is_worth_it)
        again = shooting.fit(fit.model, starts, _STEPS, setup=setup, by_piece=by_piece)
        return again and self._replace(fit=again, shooting=shooting)

    @property
    def error(self) -> float:
        return self.shooting.typical_error(self.fit)

    @property
    def is_good(self) -> bool:
        return self.error < 1e-4 or self.error < 5 * _CLOSE and self.shooting.leaves_only_noise(self.fit)


def _cause(model: Model, shooting: Shooting, setup: Setup) -> str:
    """Why it cannot be integrated, with 1 for each constant that has no starting value."""
    model, layout = model.with_values(np.nan_to_num(model.values, nan=1.0).clip(*model.bounds.T)), setup.layout
    equations, starts = Equations(model, layout, True, True), shooting.starts_with(layout, 3 * setup.sizes)
    constants = model.values[model.free, None].repeat(len(starts), axis=1)
    lanes = equations.started(shooting.lanes(starts.T, constants), shooting.is_first)
    rows = np.hstack([lanes.starts.T, shooting.drive[:, 0, 0]])
    for left, part in zip(layout.left_sides, split(model, layout.equations), strict=True):
        if not np.isfinite(values := evaluate(part.formula, rows)).all():
            row = zip(layout.names, rows[np.isfinite(values).argmin()], strict=True)
            return f"{left} has no value at the start, where {', '.join(f'{name} = {x:.3g}' for name, x in row)}"
    paths = equations.solve(lanes, shooting.accuracy(setup), 1)[0]
    time, _, piece = np.unravel_index(np.isfinite(paths).argmin(), paths.shape)
    return f"it blows up, or a rate loses its value, before {layout.variables.time} = {shooting.times[piece, time]:g}"


def _favoured(given: GivenSystem, shooting: Shooting, setup: Setup, rng: np.random.Generator) -> list[SystemFit]:
    """From the user's starting values, and from the weak form's."""
    (layout, model), series = given, shooting.series
    own = [model] * bool(np.isfinite(model.values[model.free]).any() or not model.free.any())
    if series.can_be_smoothed and layout.states == tuple(series.variables.states) and np.isnan(model.values).any():
        own += filter(None, [from_the_weak_form(given, Nodes(series, shooting.path), rng)])
    starts = [
        promising(one, shooting, setup, rng, 24 if np.isnan(one.values).any() or layout.hidden else 1) for one in own
    ]
    return [fit for some in starts if some for fit in optima(some[:1], shooting, setup)]


def _mirrored(fit: SystemFit, shooting: Shooting) -> list[SystemFit]:
    """From two constants in each other's places: an unmeasured state cannot show which of two steps is the quicker."""
    starts, free = [], np.flatnonzero(fit.model.free)
    for i, j in combinations(free, 2) if fit.setup.layout.hidden and len(free) <= _MOST_MIRRORED else ():
        values = fit.model.values
        values[[i, j]] = values[[j, i]]
        if (model := fit.model.with_values(values)).is_within_bounds:
            starts.append((model, fit.starts))
    return optima(starts, shooting, fit.setup._replace(may_be_stiff=False))


def _twin(best: SystemFit, fits: list[SystemFit]) -> Model | None:
    """Other constants, of the same signs, that fit as well."""
    errors = np.abs(values := best.model.values[best.model.free]) * relative_errors(best.precision)
    for fit in fits if (errors < np.abs(values)).all() else ():
        others = fit.model.values[best.model.free]
        if (
            abs(fit.loss - best.loss) < _ALIKE
            and (others * values > 0).all()
            and (abs(others - values) > 5 * errors + 0.1 * abs(values)).any()
        ):
            return fit.model
    return None


def _from_any_start(given: GivenSystem, shooting: Shooting, rng: np.random.Generator) -> Fitted:
    """Values are drawn in rounds until two of them end at the best fit. Where all states are measured, a favoured start
    that leaves only noise will do; and drawn ones never replace it unless they fit clearly better."""
    (layout, model), begun = given, shooting.work
    setup = Setup(layout, sizes_of(model, layout, shooting), True, True)
    fits, unknown = (
        _favoured(given, shooting, setup, rng),
        model.with_values(np.where(model.free, np.nan, model.values)),
    )
    favoured, is_stated = len(fits), bool(np.isfinite(model.values).all())

    def best() -> SystemFit:
        merits = [fit.loss + _NEGATIVE * (fit.model.values[model.free] < 0).sum() for fit in fits]
        return fits[int(np.argmin(np.array(merits) - _CLEARLY * (np.arange(len(fits)) < favoured)))]

    def is_settled(rounds: int) -> bool:
        found = Fitted(best(), shooting)
        if found.is_good and not layout.hidden or is_stated and (rounds or found.is_good or found.error < 3 * _CLOSE):
            return True
        if found.error > _FAIR:
            return shooting.work - begun > 4 * _MOST_WORK
        is_met_twice = sum(abs(fit.loss - found.fit.loss) < _ALIKE for fit in fits) > 1
        is_sound = is_met_twice and ((found.fit.model.values[model.free] > 0).all() or not layout.hidden)
        return is_sound and rounds > (1 if found.is_good else 3) or shooting.work - begun > _MOST_WORK

    for rounds in range(_ROUNDS if model.free.any() else 0):
        if fits and is_settled(rounds):
            break
        lenient = setup._replace(may_be_stiff=not fits)
        fits += optima(promising(unknown, shooting, lenient, rng, _DRAWS)[:_TRIED], shooting, lenient)
        further = Fitted(best(), shooting).under(shooting) if fits and not best().setup.may_be_stiff else None
        if further and further.fit.loss < best().loss - _ALIKE:
            fits.append(further.fit)
    if not fits:
        raise ValueError(f"the system cannot be integrated from any starting values: {_cause(model, shooting, setup)}")
    is_left_open = np.isnan(model.values[model.free]).all()
    fits += _mirrored(best(), shooting) if is_left_open else []
    found = Fitted(best(), shooting, twin=_twin(best(), fits) if is_left_open else None)
    return found.under(shooting) or found


def _resized(found: Fitted) -> Fitted:
    """Only a fit shows how large the unmeasured variables are."""
    fit, shooting = found.fit, found.shooting
    if not fit.setup.layout.hidden:
        return found
    paths = np.vstack([shooting.along(fit, place, run.t) for place, run in enumerate(shooting.series.runs[:8])])
    sizes = np.nan_to_num(np.abs(np.vstack([paths[:, : len(fit.setup.sizes)], fit.starts]))).max(axis=0) / 3
    return found._replace(fit=fit._replace(setup=fit.setup._replace(sizes=np.where(sizes, sizes, fit.setup.sizes))))


def _on_all_rows(found: Fitted, series: Series, path: Path) -> Fitted:
    fit, some = found.fit, found.shooting
    if some.series is series:
        return found
    shooting = Shooting(series, path._replace(noise=some.path.noise), REACH, some.origin)
    starts = shooting.starts_with(some.origin, fit.starts[0])
    if not (again := shooting.fit(fit.model, starts, _STEPS, setup=fit.setup)):
        raise ValueError(f"the system cannot be integrated over all rows: {_cause(fit.model, shooting, fit.setup)}")
    return found._replace(fit=again, shooting=shooting)


def _joined(found: Fitted) -> Fitted:
    """Its pieces, as far as the system can follow the data over them. In chaos it cannot."""
    while not (shooting := found.shooting).is_whole:
        longer = found.under(shooting.under(None, _LONGER * shooting.reach))
        if not longer or longer.error > max(_WORSE * found.error, 3 * EXACT):
            break
        if not longer.is_good and found.is_good and longer.shooting.growth(longer.fit) > _CHAOTIC:
            break
        found = longer
    return found


def _under_its_noise(found: Fitted) -> Fitted:
    """The weights of relative noise come from the fitted values, so they take a few rounds."""
    for _ in range(0 if found.shooting.series.noise == Additive.name else 4):
        shooting = found.shooting.under(found.shooting.path_of(found.fit))
        before = found.shooting.weight
        if shooting.weight.shape == before.shape and np.allclose(shooting.weight, before, 0.01, 0):
            break
        found = found.under(shooting) or found
    return found


def _shared(given: GivenSystem, series: Series, rng: np.random.Generator) -> Fitted:
    """With all of its constants shared. A smoother may mistake the kind of noise, so additive noise is always tried."""
    path = smooth_path(series) if series.can_be_smoothed else rough_path(series)
    some, its_path = excerpt(series, path) if series.can_be_smoothed else (series, path)
    plain, kinds = noises_for(some)[0], [its_path]
    if type(plain.columns[0]) is not type(its_path.noise.columns[0]):
        kinds.insert(
            0, its_path._replace(noise=plain.with_scales(np.sqrt(np.nanmean(its_path.noise.std(some.y) ** 2, axis=0))))
        )
    reach, fits = REACH if series.can_be_smoothed else math.inf, []
    for own in kinds:
        fits.append(_under_its_noise(_resized(_from_any_start(given, Shooting(some, own, reach, given.layout), rng))))
        if fits[-1].is_good and type(fits[-1].shooting.path.noise.columns[0]) is type(its_path.noise.columns[0]):
            break
    return _joined(_on_all_rows(min(fits, key=lambda own: own.shooting.deviance(own.fit)), series, path))


def _by_run(given: GivenSystem, shared: Fitted, varies: BoolArray, rng: np.random.Generator) -> Fitted:
    """From the shared fit; and if that is far off, from each run's own."""
    (fit, before, _, twin), layout = shared, given.layout
    shooting, free = before.under(None, math.inf), fit.model.values[fit.model.free]
    values, starts = np.tile(free, (len(shooting.pieces), 1)), fit.starts[before.is_first]
    cells = np.count_nonzero(shooting.weight, axis=(1, 2))
    is_short = cells <= varies.sum() + len(layout.integrated) - len(layout.started)

    def fitted(values: np.ndarray, starts: np.ndarray, mean: np.ndarray, spread: np.ndarray) -> Fitted | None:
        sd = np.where(is_short[:, None] & varies, spread + 1e-300, np.inf)
        shrinkage = Shrinkage(sd, np.tile(mean, (len(sd), 1))) if is_short.any() else None
        own = shooting.fit(fit.model, starts, _STEPS, setup=fit.setup, by_piece=ByPiece(varies, values, shrinkage))
        return own and Fitted(own, shooting, shrinkage, twin)

    tries = [fitted(values, starts, free, _USUAL_SPREAD * np.abs(free))]
    if not (tries[0] and tries[0].error < _FAIR) and shooting.series.can_be_smoothed:
        series, values, starts = shooting.series, values.copy(), starts.copy()
        for place, (run, label) in enumerate(zip(series.runs, series.labels, strict=True)):
            if (part := replace(series, runs=[run], labels=[label])).std.all() and not is_short[place]:
                alone = _shared(given, part, rng).fit
                values[place], starts[place] = alone.point.values[0, : len(free)], alone.starts[0]
        typical = np.sort(values, axis=0)[len(values) // 2]
        tries.append(fitted(np.where(varies, values, typical), starts, typical, _USUAL_SPREAD * np.abs(typical)))
    if not (best := min(filter(None, tries), key=lambda own: own.fit.loss, default=None)):
        raise ValueError(f"the system cannot be integrated over whole runs: {_cause(fit.model, shooting, fit.setup)}")
    if is_short.any() and len(alone_values := best.fit.point.values[~is_short, : len(free)]) > 2:
        mean, spread = np.median(alone_values, axis=0), alone_values.std(axis=0, ddof=1)
        best = fitted(best.fit.point.values[:, : len(free)], best.fit.starts, mean, spread) or best
    return best


def _with_doses_in_order(found: Fitted) -> Fitted:
    """A reading at the time of a dose is a trough, unless the data say that it, or a run's first one, came after."""
    series, fits = found.shooting.series, [found]
    if not any(np.isin(run.doses[:, 0], run.t).any() for run in series.runs):
        return found
    for are_all in (False, True):
        orders = [are_all | (run.doses[:, 0] <= run.t[0]) for run in series.runs]
        other = series.with_doses([np.c_[run.doses[:, :3], own] for run, own in zip(series.runs, orders, strict=True)])
        fits += filter(None, [found.under(Shooting(other, found.shooting.path, math.inf, found.shooting.origin))])
    return min(fits, key=lambda own: own.fit.loss + 2.0 * (own is not found))


def fitted_system(given: GivenSystem, whole: Series, varies: BoolArray | None) -> Fitted:
    """`varies` marks the free constants that have a value in each run."""
    rng, layout = np.random.default_rng(0), given.layout
    unknowns = given.model.free.sum() + (len(layout.integrated) - len(layout.started)) * len(whole.runs)
    if (cells := np.count_nonzero(~np.isnan(whole.y))) <= unknowns:
        raise ValueError(f"too few rows: {cells} readings cannot give {unknowns} constants and starts")
    found = _with_doses_in_order(_shared(given, without_spikes(whole), rng))
    if varies is not None and varies.any():
        found = _by_run(given, found, varies, rng)
    found = _under_its_noise(found)
    whole = whole.with_doses([run.doses for run in found.shooting.series.runs])
    return (judged := without_far_cells(whole, found.shooting, found.fit)) and found.under(judged) or found
