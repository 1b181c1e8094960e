"""Fits a system by integrating it. Long runs are cut into pieces, each with a fitted start: multiple shooting.

Over a short piece, a wrong period or a chaotic divergence cannot trap the fit.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from t4sr.arrays import FloatArray
from t4sr.dynamics.integrator import Lanes, integrate
from t4sr.dynamics.noise import EXACT, likeliest_noise
from t4sr.dynamics.series import Series
from t4sr.dynamics.smoothing import Path
from t4sr.dynamics.system import split
from t4sr.dynamics.weak_form import moved
from t4sr.expression.evaluate import evaluate
from t4sr.fitting.model import Model

REACH = 9.0  # of a piece in the search: about a swing and a half
_WHITE = 0.2  # the most correlation between neighbouring residuals that noise shows, beyond chance
_NOISE_LEFT = 0.4  # in the path of a system that fits
_NUDGE = 1e-7
_FEWEST_ROWS = 5  # in a piece
_STEPS_PER_ROW, _SPARE_STEPS = 25, 300  # a system that needs more is stiff
_CONVERGED = 0.02  # in nats


class SystemFit(NamedTuple):
    model: Model
    starts: FloatArray  # [piece, integrated variable]
    loss: float  # minus the log-likelihood, up to a constant
    scales: FloatArray  # of each state's residuals
    residuals: FloatArray  # [piece, row, state], weighted
    normal: FloatArray  # [piece, unknown, unknown]: the free constants' relative changes, then the piece's start

    @property
    def _blocks(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        count = self.normal.shape[1] - self.starts.shape[1]
        of_starts = self.normal[:, count:, count:] + np.eye(
            self.starts.shape[1]
        )  # a start lies within the data's range
        of_starts *= 1 + 1e-13 * np.eye(self.starts.shape[1])
        return self.normal[:, :count, :count].sum(axis=0), self.normal[:, count:, :count], of_starts

    @property
    def precision(self) -> FloatArray:
        """Of the constants' relative changes, whatever the starts are."""
        own, mixed, of_starts = self._blocks
        precision = own - (mixed.transpose(0, 2, 1) @ np.linalg.solve(of_starts, mixed)).sum(axis=0)
        return precision + np.diag(1e-14 * own.diagonal() + np.maximum(-precision.diagonal(), 0))

    @property
    def cost_of_starts(self) -> float:
        return 0.5 * float(np.linalg.slogdet(self._blocks[2])[1].sum())

    def starts_given_constants(self) -> tuple[FloatArray, FloatArray]:
        """For each piece, how its start follows the constants' relative changes, and its covariance beside that."""
        _, mixed, of_starts = self._blocks
        return -np.linalg.solve(of_starts, mixed), np.linalg.inv(of_starts)


def distance_travelled(series: Series, path: Path, run: int) -> float:
    """By the state that moves most, in standard deviations. One full swing is about 6."""
    states = path.states(run, series.runs[run].t)[:, : len(series.spread)]
    return float((np.abs(np.diff(states, axis=0)).sum(axis=0) / series.spread).max())


class Shooting:
    """`reach` is the `distance_travelled` in one piece. Fits of two of these cannot be compared."""

    def __init__(self, series: Series, path: Path, reach: float) -> None:
        self.series, self.path, self.reach, self.count = series, path, reach, len(series.spread)
        self.pieces: list[tuple[int, np.ndarray]] = []  # a run's place, and rows of it
        for place, run in enumerate(series.runs):
            count = min(round(distance_travelled(series, path, place) / reach), run.fewest_times // _FEWEST_ROWS)
            self.pieces += [(place, rows) for rows in np.array_split(np.arange(len(run.t)), max(count, 1))]
        longest, fitted = max(len(rows) for _, rows in self.pieces), [path.states(*p) for p in self._run_times()]
        self.sizes = np.sqrt(np.mean(np.vstack(fitted) ** 2, axis=0)) + 1e-300
        self.spread = np.vstack(fitted).std(axis=0) + 1e-6 * self.sizes
        drives, columns = [run.drive_at(run.t) for run in series.runs], []
        for place, rows in self.pieces:
            run, padded = series.runs[place], rows[np.arange(longest).clip(max=len(rows) - 1)]
            y, is_real = run.y[padded], (np.arange(longest) < len(rows))[:, None] & ~np.isnan(run.y[padded])
            weight = is_real / path.noise.size_of(y, fitted[place][padded, : self.count])
            columns.append((run.t[padded], drives[place][padded], np.nan_to_num(y), weight, fitted[place][rows[0]]))
        self.times, self.drive, self.y, self.weight, self.starts = map(np.array, zip(*columns, strict=True))
        self.cells = np.count_nonzero(self.weight, axis=(0, 1))
        typical_weight = np.sqrt((self.weight**2).sum(axis=(0, 1)) / self.cells)
        self.units = series.spread * typical_weight  # a state's spread, as a residual
        self.tolerance = float(np.clip((path.noise.scales / self.units).min() / 300, 2e-9, 1e-5))
        self.work = 0.0  # in nodes times lanes times steps

    def _run_times(self) -> list[tuple[int, FloatArray]]:
        return [(place, run.t) for place, run in enumerate(self.series.runs)]

    def _linearised(self, model: Model, starts: FloatArray) -> tuple[SystemFit, FloatArray] | None:
        """With the gradient [piece, unknown]. Each piece has a lane of its own, and one for each unknown."""
        values, free, (pieces, width) = model.values, np.flatnonzero(model.free), starts.shape
        nudges = _NUDGE * np.eye(1 + len(free) + width)[1:]  # [unknown, lane]
        constants, copies = np.tile(values[:, None], nudges.shape[1]), nudges.shape[1]
        constants[free] += nudges[: len(free)] * np.where(values[free] != 0, np.abs(values[free]), 1.0)[:, None]
        lanes = Lanes(
            self.times.T.repeat(copies, axis=-1),
            np.moveaxis(self.drive, 0, -1).repeat(copies, axis=-1),
            (starts.T[..., None] + (nudges[len(free) :] * self.spread[:, None])[:, None]).reshape(width, -1),
            np.tile(constants, pieces),
        )
        most_steps = _SPARE_STEPS + _STEPS_PER_ROW * len(lanes.times)
        paths, steps = integrate(model, self.count, lanes, 0.1 * self.spread, self.tolerance, most_steps)
        self.work += 3e5 + steps * (model.formula.size + 4 * width) * (16 + pieces * copies) + 0.3 * paths.size * copies
        if np.isnan(paths[-1, 0, 0]):
            return None
        paths = paths[:, : self.count].reshape(len(paths), self.count, pieces, copies).transpose(2, 0, 1, 3)
        residuals = (paths[..., 0] - self.y) * self.weight
        squares = (residuals**2).sum(axis=(0, 1)) + self.cells * (EXACT * self.units) ** 2
        scales = np.sqrt(squares / np.maximum(self.cells - (len(free) + starts.size) / self.count, 0.5))
        jacobian = (paths[..., 1:] - paths[..., :1]) * (self.weight / (_NUDGE * scales))[..., None]
        jacobian = jacobian.reshape(pieces, -1, copies - 1)
        loss, normal = float(self.cells @ np.log(squares / self.cells)) / 2, jacobian.transpose(0, 2, 1) @ jacobian
        gradient = ((residuals / scales).reshape(pieces, 1, -1) @ jacobian)[:, 0]
        return (SystemFit(model, starts, loss, scales, residuals, normal), gradient) if np.isfinite(loss) else None

    def _step(self, fit: SystemFit, gradient: FloatArray, damping: float) -> tuple[Model, FloatArray, float]:
        """The starts are eliminated piece by piece. Also returns the gain that the step promises."""
        count = fit.normal.shape[1] - fit.starts.shape[1]
        own, mixed, of_starts = fit._replace(normal=fit.normal * (1 + damping * np.eye(fit.normal.shape[1])))._blocks
        solved = np.linalg.solve(of_starts, np.concatenate([mixed, gradient[:, count:, None]], axis=2))
        reduced = np.c_[own, gradient[:, :count].sum(axis=0)] - (mixed.transpose(0, 2, 1) @ solved).sum(axis=0)
        change = -np.linalg.solve(reduced[:, :-1] + 1e-9 * np.eye(count), reduced[:, -1])
        shifts = -solved @ np.append(change, 1.0)
        promise = -(gradient[:, :count].sum(axis=0) @ change + np.sum(gradient[:, count:] * shifts)) / 2
        return moved(fit.model, change), fit.starts + shifts * self.spread, float(promise)

    def fit(
        self, model: Model, starts: FloatArray | None = None, steps: int = 25, loss_threshold: float = math.inf
    ) -> SystemFit | None:
        """None if the system cannot be integrated. It gives up on a fit that is not heading under the threshold."""
        if not (best := self._linearised(model, self.starts if starts is None else starts)):
            return None
        damping = 1e-6
        for taken in range(steps):
            try:
                model, starts, promise = self._step(*best, damping)
            except np.linalg.LinAlgError:
                break
            if not promise > _CONVERGED or damping > 1e3:
                break
            if (trial := self._linearised(model, starts)) and (gain := best[0].loss - trial[0].loss) > 0:
                best, damping = trial, max(damping / 30, 1e-13)
                if taken > 2 and damping < 1e-5 and best[0].loss - 10 * gain > loss_threshold:
                    break
            else:
                damping *= 10 if damping > 1e-4 else 100
        return best[0]

    def relative_errors(self, fit: SystemFit) -> FloatArray:
        """Each state's misfit, as a share of its spread."""
        return fit.scales / self.units

    def correlation(self, fit: SystemFit) -> float:
        """Of each residual with the next: near 0 for noise, and near 1 for what the system gets wrong."""
        scaled = fit.residuals / fit.scales
        by_state = [
            own[weight > 0]
            for own, weight in zip(scaled.transpose(2, 0, 1), self.weight.transpose(2, 0, 1), strict=True)
        ]
        return float(sum(own[1:] @ own[:-1] for own in by_state) / (np.sum(scaled**2) + 1e-300))

    def along(self, fit: SystemFit, run: int, t: FloatArray) -> FloatArray:
        """The fitted variables [time, variable] at rising times of a run, each from the last start before it."""
        own = [(self.times[i, 0], fit.starts[i]) for i, (place, _) in enumerate(self.pieces) if place == run]
        found = []
        for (first, start), times in zip(own, np.split(t, t.searchsorted([time for time, _ in own[1:]])), strict=True):
            times = np.append(first, times)
            drive = self.series.runs[run].drive_at(times)
            lanes = Lanes(*(a[..., None] for a in (times, drive, start, fit.model.values)))
            found.append(integrate(fit.model, self.count, lanes, 0.1 * self.spread, self.tolerance, 10**5)[0][1:, :, 0])
        return np.vstack(found)

    def growth(self, fit: SystemFit) -> float:
        """How many times larger than a change in a piece's start the change in its rows typically is."""
        width = fit.starts.shape[1]
        unchanged = ((self.weight * self.spread[: self.count] / fit.scales) ** 2).sum(axis=1).max(axis=1)
        return float(np.sqrt(np.linalg.eigvalsh(fit.normal[:, -width:, -width:])[:, -1] / (unchanged + 1e-300)).max())

    def leaves_only_noise(self, fit: SystemFit) -> bool:
        return bool(self.correlation(fit) < _WHITE + 1.5 / np.sqrt(self.cells.sum()))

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
