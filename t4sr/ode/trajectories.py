"""The problem of a time series: a system is integrated, and compared with the rows.

Long runs are cut into pieces, each with a fitted start: multiple shooting. Over a short piece, a wrong period or a
chaotic divergence cannot trap the fit.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from t4sr.data.series import Series
from t4sr.expression.evaluate import evaluate
from t4sr.inference import fitter
from t4sr.inference.blocks import solve_blocks
from t4sr.inference.problem import Point, Problem
from t4sr.model.model import Model
from t4sr.model.system import split
from t4sr.noise.by_column import EXACT, likeliest_noise, size_near
from t4sr.ode.integrator import Lanes, integrate
from t4sr.ode.smoothing import Path
from t4sr.runtime.arrays import BoolArray, FloatArray

REACH = 9.0  # of a piece in the search: about a swing and a half
_WHITE = 0.2  # the most correlation between neighbouring residuals that noise shows, beyond chance
_NOISE_LEFT = 0.4  # in the path of a system that fits
_NUDGE = 1e-7
_FEWEST_ROWS = 5  # in a piece
_STEPS_PER_ROW, _SPARE_STEPS = 25, 300  # a system that needs more is stiff
_CONVERGED = 0.02  # in nats


class SystemFit(NamedTuple):
    model: Model  # with the constants of the first piece
    point: Point  # of the free constants, then the piece's start. Its mean is [piece, row, state]
    varies: BoolArray  # the unknowns that have a value in each piece
    scales: FloatArray  # of each state's residuals
    precision: FloatArray  # of the constants' relative changes, whatever the starts are
    cost_of_starts: float  # in nats

    @property
    def loss(self) -> float:
        """Minus the log-likelihood, up to a constant."""
        return self.point.loss / 2

    @property
    def starts(self) -> FloatArray:
        """Of each piece, all integrated variables."""
        return self.point.values[:, len(self.precision) :]


def distance_travelled(series: Series, path: Path, run: int) -> float:
    """By the state that moves most, in standard deviations. One full swing is about 6."""
    states = path.states(run, series.runs[run].t)[:, : len(series.std)]
    return float((np.abs(np.diff(states, axis=0)).sum(axis=0) / series.std).max())


class Shooting:
    """A series in pieces. `reach` is the `distance_travelled` in one. Fits of two of these cannot be compared."""

    def __init__(self, series: Series, path: Path, reach: float) -> None:
        self.series, self.path, self.reach, self.count = series, path, reach, len(series.std)
        self.pieces: list[tuple[int, np.ndarray]] = []  # a run's place, and rows of it
        for place, run in enumerate(series.runs):
            count = min(round(distance_travelled(series, path, place) / reach), run.fewest_times // _FEWEST_ROWS)
            self.pieces += [(place, rows) for rows in np.array_split(np.arange(len(run.t)), max(count, 1))]
        longest, fitted = max(len(rows) for _, rows in self.pieces), [path.states(*p) for p in self._run_times()]
        self.std = np.vstack(fitted).std(axis=0) + 1e-6 * np.sqrt(np.mean(np.vstack(fitted) ** 2, axis=0)) + 1e-306
        drives, columns = [run.drive_at(run.t) for run in series.runs], []
        for place, rows in self.pieces:
            run, padded = series.runs[place], rows[np.arange(longest).clip(max=len(rows) - 1)]
            y, is_real = run.y[padded], (np.arange(longest) < len(rows))[:, None] & ~np.isnan(run.y[padded])
            weight = is_real * run.weight[padded] / size_near(path.noise, y, fitted[place][padded, : self.count])
            columns.append((run.t[padded], drives[place][padded], np.nan_to_num(y), weight, fitted[place][rows[0]]))
        self.times, self.drive, self.y, self.weight, self.starts = map(np.array, zip(*columns, strict=True))
        self.cells = np.count_nonzero(self.weight, axis=(0, 1))
        typical_weight = np.sqrt((self.weight**2).sum(axis=(0, 1)) / self.cells)
        self.units = series.std * typical_weight  # a state's standard deviation, as a residual
        self.tolerance = float(np.clip((path.noise.scales / self.units).min() / 300, 2e-9, 1e-5))
        self.work = 0.0  # in nodes times lanes times steps

    def _run_times(self) -> list[tuple[int, FloatArray]]:
        return [(place, run.t) for place, run in enumerate(self.series.runs)]

    def fit(
        self,
        model: Model,
        starts: FloatArray | None = None,
        steps: int = 25,
        loss_to_beat: float = math.inf,
        by_piece: tuple[BoolArray, FloatArray] | None = None,
    ) -> SystemFit | None:
        """None if it cannot be integrated. `by_piece` marks free constants that vary, and gives all their values."""
        count, starts = int(model.free.sum()), self.starts if starts is None else starts
        varying, constants = by_piece or (np.zeros(count, bool), np.tile(model.values[model.free], (len(starts), 1)))
        varies = np.append(varying, np.ones(starts.shape[1], bool))
        problem = Trajectories(model, self, count + starts.size + varying.sum() * (len(starts) - 1))
        point = problem.at(np.hstack([constants, starts]))
        point = fitter.fit(problem, point, steps, _CONVERGED, varies, loss_to_beat=2 * loss_to_beat)
        if point.loss == math.inf:
            return None
        point, values = problem.resized(point), model.values
        values[model.free] = point.values[0, :count]
        try:
            found = solve_blocks(point.gram, 0 * point.values, varies[None], np.zeros(1), moves_mean=False)
        except np.linalg.LinAlgError:
            return None
        precision, narrowing = found.precision[0, :count, :count], np.linalg.slogdet(found.own_covariance)[1].sum()
        precision = precision + np.diag(np.maximum(-precision.diagonal(), 0))
        return SystemFit(
            model.with_values(values), point, varies, problem.scales(point.mean)[0], precision, -narrowing / 2
        )

    def relative_errors(self, fit: SystemFit) -> FloatArray:
        """Each state's misfit, as a share of its standard deviation."""
        return fit.scales / self.units

    def typical_error(self, fit: SystemFit) -> float:
        """The same over all states, whatever the noise and the weights are."""
        misses = (fit.point.mean - self.y) * (self.weight > 0) / self.series.std
        return float(np.sqrt(np.mean((misses**2).sum(axis=(0, 1)) / self.cells)))

    def correlation(self, fit: SystemFit) -> float:
        """Of each residual with the next: near 0 for noise, and near 1 for what the system gets wrong."""
        scaled = (fit.point.mean - self.y) * self.weight / fit.scales
        by_state = [scaled[..., j][self.weight[..., j] > 0] for j in range(self.count)]
        return float(sum(own[1:] @ own[:-1] for own in by_state) / (np.sum(scaled**2) + 1e-300))

    def leaves_only_noise(self, fit: SystemFit) -> bool:
        return bool(self.correlation(fit) < _WHITE + 1.5 / np.sqrt(self.cells.sum()))

    def along(self, fit: SystemFit, run: int, t: FloatArray) -> FloatArray:
        """The fitted variables [time, variable] at rising times of a run, each from the last start before it."""
        own, found, values = [i for i, (place, _) in enumerate(self.pieces) if place == run], [], fit.model.values
        for piece, times in zip(own, np.split(t, t.searchsorted(self.times[own[1:], 0])), strict=True):
            times, values[fit.model.free] = (
                np.append(self.times[piece, 0], times),
                fit.point.values[piece, : len(fit.precision)],
            )
            lanes = Lanes(
                *(a[..., None] for a in (times, self.series.runs[run].drive_at(times), fit.starts[piece], values))
            )
            found.append(integrate(fit.model, self.count, lanes, 0.1 * self.std, self.tolerance, 10**5)[0][1:, :, 0])
        return np.vstack(found)

    def growth(self, fit: SystemFit) -> float:
        """How many times larger than a change in a piece's start the change in its rows typically is."""
        of_starts = fit.point.gram[:, len(fit.precision) : -1, len(fit.precision) : -1]
        unchanged = ((self.weight * self.std[: self.count] / fit.scales) ** 2).sum(axis=1).max(axis=1)
        return float(np.sqrt(np.linalg.eigvalsh(of_starts)[:, -1] / (unchanged + 1)).max())

    def path_of(self, fit: SystemFit) -> Path | None:
        """With the noise that its residuals show. None if it breaks down between two pieces."""
        runs, formulas = self.series.runs, [rate.formula for rate in split(fit.model, self.count)]

        def rates(run: int, t: FloatArray) -> FloatArray:
            inputs = np.hstack([self.along(fit, run, t), runs[run].drive_at(t)[:, 0]])
            return np.column_stack([evaluate(formula, inputs) for formula in formulas])

        fitted = np.vstack([self.along(fit, *pair) for pair in self._run_times()])[:, : self.count]
        edges = [np.append(np.nextafter(run.t[1:], -np.inf), run.t[-1]) for run in runs]
        if np.isnan(fitted).any() or not all(np.isfinite(rates(run, t)).all() for run, t in enumerate(edges)):
            return None
        noise = likeliest_noise(self.series, fitted)
        return Path(partial(self.along, fit), rates, lambda _, t: np.zeros(len(t)), noise, _NOISE_LEFT)


class Trajectories(Problem):
    """A block for each piece. Its start is a constant that varies, and comes after the model's free ones."""

    def __init__(self, model: Model, shooting: Shooting, fitted: int) -> None:
        """`fitted` counts the values that the rows have to give."""
        self.model, self.shooting, self.width = model, shooting, shooting.starts.shape[1]
        self.bounds = np.vstack([model.bounds[model.free], np.tile([-np.inf, np.inf], (self.width, 1))])
        self.firsts = np.arange(len(shooting.pieces)) * (shooting.y[0].size + self.width)
        self.freedom = np.maximum(shooting.cells - fitted / shooting.count, 0.5)

    def sizes_of(self, values: FloatArray) -> FloatArray:
        return np.append(super().sizes_of(values)[: -self.width], self.shooting.std)

    def scales(self, mean: FloatArray) -> tuple[FloatArray, float]:
        """Of each state's residuals, and the loss at those."""
        shooting = self.shooting
        squares = (((mean - shooting.y) * shooting.weight) ** 2).sum(axis=(0, 1)) + shooting.cells * (
            EXACT * shooting.units
        ) ** 2
        return np.sqrt(squares / self.freedom), float(shooting.cells @ np.log(squares / shooting.cells))

    def linearize(self, values: FloatArray, sizes: FloatArray) -> Point:
        """Each piece has a lane of its own, and one for each unknown, which is nudged there."""
        shooting, model, width, (pieces, count) = self.shooting, self.model, self.width, values.shape
        nudges = _NUDGE * self.sizes_of(values)
        own = (values.T[..., None] + np.c_[0 * nudges, np.diag(nudges)][:, None]).reshape(count, -1)
        constants = model.values[:, None].repeat(own.shape[1], axis=1)
        constants[model.free] = own[:-width]
        times, drive = (np.moveaxis(a, 0, -1).repeat(count + 1, axis=-1) for a in (shooting.times, shooting.drive))
        lanes, most_steps = Lanes(times, drive, own[-width:], constants), _SPARE_STEPS + _STEPS_PER_ROW * len(times)
        paths, steps = integrate(model, shooting.count, lanes, 0.1 * shooting.std, shooting.tolerance, most_steps)
        shooting.work += (
            3e5 + steps * (model.formula.size + 4 * width) * (16 + own.shape[1]) + 0.3 * paths.size * (count + 1)
        )
        paths = paths[:, : shooting.count].reshape(len(paths), shooting.count, pieces, -1).transpose(3, 2, 0, 1)
        (scales, loss), slopes = self.scales(paths[0]), np.zeros((count + 1, pieces, shooting.y[0].size + width))
        changes = np.concatenate(
            [(paths[1:] - paths[0]) * (sizes / nudges)[:, None, None, None], paths[:1] - shooting.y]
        )
        slopes[..., :-width] = (changes * (shooting.weight / scales)).reshape(count + 1, pieces, -1)
        slopes[-width - 1 : -1, :, -width:] = np.eye(width)[:, None]  # a start lies within the data's range
        gram, loss = slopes.transpose(1, 0, 2) @ slopes.transpose(1, 2, 0), loss if math.isfinite(loss) else math.inf
        return Point(values, sizes, slopes.reshape(count + 1, -1), gram, loss, 1.0, paths[0])
