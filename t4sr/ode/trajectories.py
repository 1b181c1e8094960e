"""The problem of a time series: a system is integrated, and compared with the rows.

Long runs are cut into pieces, each with a fitted start: multiple shooting. Over a short piece, a wrong period or a
chaotic divergence cannot trap the fit.
"""

import math
from typing import NamedTuple

import numpy as np

from t4sr.data.series import Series
from t4sr.expression.evaluate import evaluate
from t4sr.inference import fitter
from t4sr.inference.blocks import solve_blocks
from t4sr.inference.population import Shrinkage
from t4sr.inference.problem import Point, Problem
from t4sr.model.layout import Layout
from t4sr.model.model import Model
from t4sr.model.system import split
from t4sr.noise.by_column import EXACT, has_one_size, likeliest_noise, size_near
from t4sr.ode.equations import Course, Equations, first_time
from t4sr.ode.integrator import Accuracy, Lanes
from t4sr.ode.smoothing import Path, distance_travelled
from t4sr.runtime.arrays import BoolArray, FloatArray

REACH = 9.0  # of a piece in the search: about a swing and a half
_WHITE = 0.2  # the most correlation between neighbouring residuals that noise shows, beyond chance
_NOISE_LEFT = 0.4  # in the path of a system that fits
_LAGS, _BY_CHANCE = 40, 6.0  # and a squared autocorrelation, times the rows, that noise may show
_NUDGE, _MOST_E_FOLDS = 1e-7, 1.2
_FEWEST_ROWS = 5  # in a piece
_STEPS_PER_ROW, _SPARE_STEPS = 25, 300  # a system that needs more is stiff
_CONVERGED = 0.02  # in nats


class Setup(NamedTuple):
    """How a system is run."""

    layout: Layout
    sizes: FloatArray  # of its integrated variables
    is_given: bool = False  # by the user, which is worth more patience than one candidate among thousands
    may_be_stiff: bool = False
    keeps_signs: bool = False  # its constants change by modest factors, so that a poor start is not thrown far


class SystemFit(NamedTuple):
    model: Model  # with the constants of the first piece
    setup: Setup
    point: Point  # of the free constants, then the piece's start. Its mean is [piece, row, state]
    varies: BoolArray  # the unknowns that have a value in each piece
    scales: FloatArray  # of each state's residuals
    precision: FloatArray  # of the constants' relative changes, whatever the starts are
    cost_of_starts: float  # in nats
    fitted: int  # the values that the rows had to give

    @property
    def loss(self) -> float:
        """Minus the log-likelihood, up to a constant."""
        return self.point.loss / 2

    @property
    def starts(self) -> FloatArray:
        """Of each piece, all integrated variables."""
        return self.point.values[:, len(self.precision) :]


class ByPiece(NamedTuple):
    """Free constants that have a value in each piece."""

    varies: BoolArray
    values: FloatArray  # [piece, free constant], of them all
    shrinkage: Shrinkage | None = None

    def prior(self, point: Point) -> tuple[FloatArray, FloatArray | None]:
        """Its precision and its mean, for all unknowns."""
        if not self.shrinkage:
            return np.zeros(1), None
        of_starts = ((0, 0), (0, len(point.sizes) - len(self.varies)))
        return np.pad(self.shrinkage.sd**-2.0, of_starts) * point.sizes**2, np.pad(self.shrinkage.mean, of_starts)


class Shooting:
    """A series in pieces. `reach` is the `distance_travelled` in one. Fits of two of these cannot be compared.

    Its arrays are [piece, time, ...], at the times of each piece's `Course`. `origin` is the layout that says when the
    runs start, and what their doses go into.
    """

    def __init__(self, series: Series, path: Path, reach: float, origin: Layout | None = None) -> None:
        self.series, self.path, self.reach, self.count = series, path, reach, len(series.std)
        self.origin = origin or Layout.plain(series.variables)
        self.pieces: list[tuple[int, np.ndarray]] = []  # a run's place, and rows of it
        for place, run in enumerate(series.runs):
            count = 1 if reach == math.inf else round(distance_travelled(series, path, place) / reach)
            count = min(count, run.fewest_times // _FEWEST_ROWS) if count > 1 else 1
            self.pieces += [(place, rows) for rows in np.array_split(np.arange(len(run.t)), max(count, 1))]
        self.is_first = np.array([not rows[0] for _, rows in self.pieces])
        fitted = [path.states(*pair) for pair in self._run_times()]
        self.std = np.vstack(fitted).std(axis=0) + 1e-6 * np.sqrt(np.mean(np.vstack(fitted) ** 2, axis=0)) + 1e-306
        self.plain = Setup(Layout.plain(series.variables), self.std)
        self._lay_out(fitted)
        self.cells = np.count_nonzero(self.weight, axis=(0, 1))
        typical_weight = np.sqrt((self.weight**2).sum(axis=(0, 1)) / self.cells)
        self.units = series.std * typical_weight  # a state's standard deviation, as a residual
        self.tolerance = float(np.clip((path.noise.scales / self.units).min() / 300, 2e-9, 1e-5))
        self.starts = np.array([fitted[place][rows[0]] for place, rows in self.pieces])
        faintest = np.where(series.is_amount, 0.3 * path.noise.std(np.zeros(self.count)), -np.inf)
        self.starts[:, : self.count] = self.starts[:, : self.count].clip(faintest)  # growth from under 0 runs away
        self.work = 0.0  # in nodes times lanes times steps

    def _lay_out(self, fitted: list[FloatArray]) -> None:
        runs, width, courses = self.series.runs, len(self.origin.integrated), []
        for place, rows in self.pieces:
            run = runs[place]
            courses.append(
                Course.of(run, run.t[rows[0]] if rows[0] else first_time(run, self.origin), run.t[rows], width)
            )
        steps = np.arange(max(len(course.times) for course in courses))
        self.times = np.array([course.times[steps.clip(max=len(course.times) - 1)] for course in courses])
        self.drive = np.array([course.drive[steps.clip(max=len(course.times) - 1)] for course in courses])
        self.doses = np.zeros((len(courses), len(steps) * self.series.has_doses, width))
        self.y, self.weight = np.zeros((2, *self.times.shape, self.count))
        for i, ((place, rows), course) in enumerate(zip(self.pieces, courses, strict=True)):
            y, self.doses[i, : len(course.doses)] = runs[place].y[rows], course.doses
            sizes = size_near(self.path.noise, y, fitted[place][rows, : self.count])
            self.y[i, course.places] = np.nan_to_num(y)
            self.weight[i, course.places] = ~np.isnan(y) * runs[place].weight[rows] / sizes

    def _run_times(self) -> list[tuple[int, FloatArray]]:
        return [(place, run.t) for place, run in enumerate(self.series.runs)]

    @property
    def is_whole(self) -> bool:
        """Each run is in one piece."""
        return bool(self.is_first.all())

    def accuracy(self, setup: Setup, most_steps: int = 0) -> Accuracy:
        """Where the noise is relative, a given system is followed down to its smallest values."""
        most_steps, sizes = most_steps or _SPARE_STEPS + _STEPS_PER_ROW * self.times.shape[1], 0.1 * setup.sizes
        if not setup.is_given:
            return Accuracy(sizes, sizes, self.tolerance, most_steps)
        finest = (self.path.noise.size_at(np.zeros(self.count)) / self.path.noise.size_at(self.series.std)).min()
        return Accuracy(sizes, sizes * max(finest, 1e-9), min(self.tolerance, 1e-6), most_steps)

    def lanes(self, starts: FloatArray, constants: FloatArray) -> Lanes:
        """Each piece gets an equal share of them."""
        each = starts.shape[1] // len(self.pieces)
        times, drive, doses = (
            np.moveaxis(a, 0, -1).repeat(each, axis=-1) for a in (self.times, self.drive, self.doses)
        )
        return Lanes(times, drive, doses, starts, constants)

    def starts_with(self, layout: Layout, unmeasured: FloatArray) -> FloatArray:
        """Those of the path, and these values for the variables that it does not have."""
        starts, names = np.tile(unmeasured, (len(self.pieces), 1)), self.series.variables.integrated
        for j, name in enumerate(layout.integrated):
            starts[:, j] = self.starts[:, names.index(name)] if name in names else starts[:, j]
        return starts

    def starts_along(self, other: "Shooting", fit: SystemFit) -> FloatArray:
        """Where a fit to the same runs in other pieces has its variables."""
        firsts = zip(self.pieces, self.times[:, :1], self.is_first, strict=True)
        own, width = fit.starts[other.is_first], fit.starts.shape[1]
        return np.array([own[run] if first else other.along(fit, run, t)[0, :width] for (run, _), t, first in firsts])

    def fit(
        self,
        model: Model,
        starts: FloatArray | None = None,
        steps: int = 25,
        loss_to_beat: float = math.inf,
        setup: Setup | None = None,
        by_piece: ByPiece | None = None,
    ) -> SystemFit | None:
        """None if it cannot be integrated."""
        count, starts, setup = int(model.free.sum()), self.starts if starts is None else starts, setup or self.plain
        by_piece = by_piece or ByPiece(np.zeros(count, bool), np.tile(model.values[model.free], (len(starts), 1)))
        varies = np.append(by_piece.varies, np.ones(starts.shape[1], bool))
        problem = Trajectories(model, self, setup, int(by_piece.varies.sum()))
        point = problem.at(np.hstack([by_piece.values, starts]))
        prior, means = by_piece.prior(point)
        enough = _CONVERGED / 20 if setup.is_given else _CONVERGED
        point = fitter.fit(problem, point, steps, enough, varies, prior, means, 2 * loss_to_beat)
        if point.loss == math.inf:
            return None
        point, values = problem.resized(problem.with_stated_starts(point)), model.values
        values[model.free] = point.values[0, :count]
        try:
            found = solve_blocks(point.gram, 0 * point.values, varies[None], by_piece.prior(point)[0], moves_mean=False)
        except np.linalg.LinAlgError:
            return None
        precision, narrowing = found.precision[0, :count, :count], np.linalg.slogdet(found.own_covariance)[1].sum()
        precision, scales = precision + np.diag(np.maximum(-precision.diagonal(), 0)), problem.scales(point.mean)[0]
        return SystemFit(
            model.with_values(values), setup, point, varies, scales, precision, -narrowing / 2, problem.fitted
        )

    def relative_errors(self, fit: SystemFit) -> FloatArray:
        """Each state's misfit, as a share of its standard deviation."""
        return fit.scales / self.units

    def plain_errors(self, fit: SystemFit) -> FloatArray:
        """The same, whatever the noise and the weights are."""
        misses = (fit.point.mean - self.y) * (self.weight > 0) / self.series.std
        return np.sqrt((misses**2).sum(axis=(0, 1)) / self.cells)

    def typical_error(self, fit: SystemFit) -> float:
        return float(np.sqrt(np.mean(self.plain_errors(fit) ** 2)))

    def correlation(self, fit: SystemFit) -> float:
        """Of each residual with the next: near 0 for noise, and near 1 for what the system gets wrong."""
        scaled = (fit.point.mean - self.y) * self.weight / fit.scales
        by_state = [scaled[..., j][self.weight[..., j] > 0] for j in range(self.count)]
        runs = np.array([run for run, _ in self.pieces])[:, None] + np.zeros(self.times.shape, int)
        in_one_run = [np.diff(runs[self.weight[..., j] > 0]) == 0 for j in range(self.count)]
        products = sum(own[1:] * own[:-1] @ pairs for own, pairs in zip(by_state, in_one_run, strict=True))
        return float(products / (np.sum(scaled**2) + 1e-300))

    def independent_share(self, fit: SystemFit) -> float:
        """Of the rows: by the neighbours' correlation, or by Bartlett's sum, which also sees errors that swing."""
        scaled, total = (fit.point.mean - self.y) * self.weight / fit.scales, 0.0
        for own in (scaled[..., j][self.weight[..., j] > 0] for j in range(self.count)):
            lags = np.correlate(own, np.append(own, np.zeros(min(_LAGS, len(own) // 4))))[-2::-1] / (own @ own + 1e-300)
            total += 2 * (lags**2 - _BY_CHANCE / len(own)).clip(0).sum()
        alike = max(self.correlation(fit) - _WHITE, 0.0) / (1 - _WHITE)
        return min(1 / (1 + total / self.count), (1 - alike) / (1 + alike))

    def leaves_only_noise(self, fit: SystemFit) -> bool:
        return bool(self.correlation(fit) < _WHITE + 1.5 / np.sqrt(self.cells.sum()))

    def along(self, fit: SystemFit, run: int, t: FloatArray, most_steps: int = 10**5) -> FloatArray:
        """[time, variable or output] at rising times of a run, each from the last start before it."""
        own, found = [i for i, (place, _) in enumerate(self.pieces) if place == run], []
        most_steps = 0 if fit.setup.is_given else most_steps  # SciPy takes over sooner
        equations, accuracy = (
            Equations(fit.model, fit.setup.layout, fit.setup.is_given, fit.setup.is_given),
            self.accuracy(fit.setup, most_steps),
        )
        for piece, times in zip(own, np.split(t, t.searchsorted(self.times[own[1:], 0])), strict=True):
            if len(times):
                course = Course.of(self.series.runs[run], self.times[piece, 0], times, equations.width)
                lanes = course.lanes(*np.split(fit.point.values[piece, :, None], [len(fit.precision)])[::-1])
                paths, steps = equations.solve(lanes, accuracy)
                found.append(paths[course.places, :, 0])
                self.work += 3e5 + 17 * steps * (equations.size + 4 * equations.width)
        return np.vstack(found)

    def growth(self, fit: SystemFit) -> float:
        """How many times larger than a change in a piece's start the change in its rows typically is."""
        of_starts = fit.point.gram[:, len(fit.precision) : -1, len(fit.precision) : -1]
        unchanged = ((self.weight * self.std[: self.count] / fit.scales) ** 2).sum(axis=1).max(axis=1)
        return float(np.sqrt(np.linalg.eigvalsh(of_starts)[:, -1] / (unchanged + 1)).max())

    def path_of(self, fit: SystemFit) -> Path | None:
        """With the noise that its residuals show. None if it breaks down between two pieces."""
        runs, layout, names = self.series.runs, fit.setup.layout, self.series.variables.integrated
        formulas = [rate.formula for rate in split(fit.model, layout.equations)[: len(layout.states)]]
        places = layout.places(
            [name if name in layout.integrated else names[j % self.count] for j, name in enumerate(names)]
        )

        def states(run: int, t: FloatArray) -> FloatArray:
            return self.along(fit, run, t)[:, places]

        def rates(run: int, t: FloatArray) -> FloatArray:
            inputs = np.hstack([self.along(fit, run, t)[:, : fit.starts.shape[1]], runs[run].drive_at(t)[:, 0]])
            return np.column_stack([evaluate(formula, inputs) for formula in formulas])

        fitted = np.vstack([states(*pair) for pair in self._run_times()])[:, : self.count]
        edges = [] if fit.setup.is_given else [np.append(np.nextafter(run.t[1:], -np.inf), run.t[-1]) for run in runs]
        if np.isnan(fitted).any() or not all(
            np.isfinite(rates(run, t.clip(runs[run].t[0]))).all() for run, t in enumerate(edges)
        ):
            return None
        return Path(states, rates, lambda _, t: np.zeros(len(t)), likeliest_noise(self.series, fitted), _NOISE_LEFT)

    def under(self, path: Path | None, reach: float | None = None) -> "Shooting":
        return Shooting(self.series, path or self.path, reach or self.reach, self.origin)

    def deviance(self, fit: SystemFit) -> float:
        """Minus the log-likelihood with the noise's prior cost, which compares fits under different noises."""
        return fit.loss - float(np.log(self.weight[self.weight > 0]).sum()) + self.path.noise.cost


class Trajectories(Problem):
    """A block for each piece. Its start is a constant that varies, and comes after the model's free ones."""

    def __init__(self, model: Model, shooting: Shooting, setup: Setup, varying: int = 0) -> None:
        """`varying` counts the constants that have a value in each piece."""
        self.shooting, self.setup, layout, pieces = shooting, setup, setup.layout, len(shooting.pieces)
        self.equations, self.measured = (
            Equations(model, layout, setup.is_given, setup.may_be_stiff),
            layout.places(layout.variables.states),
        )
        self.width = width = self.equations.width
        self.bounds = np.vstack([model.bounds[model.free], np.tile([-np.inf, np.inf], (width, 1))])
        self.firsts = np.arange(pieces) * (shooting.y[0].size + width)
        self.fitted = (
            len(self.bounds) + (width + varying) * (pieces - 1) - len(layout.started) * len(shooting.series.runs)
        )
        self.freedom = np.maximum(shooting.cells - self.fitted / shooting.count, 0.5)
        # A start lies within the data's range. That must not hide what a user's unmeasured one is confused with.
        self.holds = np.array([1e-8 if setup.is_given and name in layout.hidden else 1.0 for name in layout.integrated])
        if setup.layout.hidden or setup.is_given:
            self.is_geometric = np.arange(len(self.bounds)) < len(self.bounds) - width

    def sizes_of(self, values: FloatArray) -> FloatArray:
        return np.append(super().sizes_of(values)[: -self.width], self.setup.sizes)

    def moved(self, point: Point, steps: FloatArray, varies: BoolArray, by_factor: bool = True) -> Point:
        if not self.setup.keeps_signs:
            return super().moved(point, steps, varies, by_factor)
        reach = np.where(
            self.is_geometric & (point.values != 0), _MOST_E_FOLDS * np.abs(point.values) / point.sizes, np.inf
        )
        return super().moved(point, steps.clip(-reach, reach), varies)

    def scales(self, mean: FloatArray) -> tuple[FloatArray, float]:
        """Of each state's residuals, and the loss at those."""
        shooting, cells, freedom = self.shooting, self.shooting.cells, self.freedom
        squares = (((mean - shooting.y) * shooting.weight) ** 2).sum(axis=(0, 1)) + cells * (
            EXACT * shooting.units
        ) ** 2
        if has_one_size(shooting.series):
            squares, freedom = squares.sum() * cells / cells.sum(), freedom.sum() * cells / cells.sum()
        return np.sqrt(squares / freedom), float(cells @ np.log(squares / cells))

    def _lanes(self, values: FloatArray, nudges: FloatArray) -> Lanes:
        """Each piece has a lane for each column of `nudges` [unknown, lane]."""
        own = (values.T[..., None] + nudges[:, None]).reshape(len(nudges), -1)
        lanes = self.shooting.lanes(own[-self.width :], own[: -self.width])
        return self.equations.started(lanes, self.shooting.is_first.repeat(nudges.shape[1]))

    def _means(self, values: FloatArray, nudges: FloatArray) -> FloatArray:
        """[lane, piece, time, column]."""
        shooting, lanes = self.shooting, self._lanes(values, nudges)
        paths, steps = self.equations.solve(lanes, shooting.accuracy(self.setup), nudges.shape[1])
        shooting.work += 3e5 + 0.3 * paths.size * nudges.shape[1]
        shooting.work += steps * (self.equations.size + 4 * self.width) * (16 + lanes.starts.shape[1])
        return paths[:, self.measured].reshape(len(paths), shooting.count, len(values), -1).transpose(3, 2, 0, 1)

    def loss_at(self, values: FloatArray) -> float:
        """Without the slopes."""
        loss = self.scales(self._means(values, np.zeros((values.shape[1], 1)))[0])[1]
        return loss if math.isfinite(loss) else math.inf

    def with_stated_starts(self, point: Point) -> Point:
        """Their own unknowns have no effect, and are given those values."""
        if not self.setup.layout.started:
            return point
        starts = self._lanes(point.values, np.zeros((len(point.sizes), 1))).starts.T
        return point._replace(values=np.hstack([point.values[:, : -self.width], starts]))

    def slopes_of_starts(self, values: FloatArray) -> FloatArray:
        """[piece, variable, unknown]: a stated start changes with the constants, and any other with itself."""
        nudges = _NUDGE * self.sizes_of(values)
        starts = self._lanes(values, np.c_[0 * nudges, np.diag(nudges)]).starts.reshape(self.width, len(values), -1)
        return ((starts[..., 1:] - starts[..., :1]) / nudges).swapaxes(0, 1)

    def linearize(self, values: FloatArray, sizes: FloatArray) -> Point:
        """Each piece has a lane of its own, and one for each unknown, which is nudged there."""
        shooting, width, (pieces, count) = self.shooting, self.width, values.shape
        nudges = _NUDGE * self.sizes_of(values)
        paths = self._means(values, np.c_[0 * nudges, np.diag(nudges)])
        (scales, loss), slopes = self.scales(paths[0]), np.zeros((count + 1, pieces, shooting.y[0].size + width))
        changes = np.concatenate(
            [(paths[1:] - paths[0]) * (sizes / nudges)[:, None, None, None], paths[:1] - shooting.y]
        )
        slopes[..., :-width] = (changes * (shooting.weight / scales)).reshape(count + 1, pieces, -1)
        slopes[-width - 1 : -1, :, -width:] = np.diag(self.holds)[:, None]
        gram = slopes.transpose(1, 0, 2) @ slopes.transpose(1, 2, 0)
        loss = loss if math.isfinite(loss + gram.sum()) else math.inf
        return Point(values, sizes, slopes.reshape(count + 1, -1), gram, loss, 1.0, paths[0])
