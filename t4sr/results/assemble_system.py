"""What the result of a time series has of its own: units of rates, its warnings, and the start to try next."""

import math

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.data.series import Series
from t4sr.expression.formula import Formula
from t4sr.inference.answer import Answer, Finding
from t4sr.model.layout import Layout
from t4sr.model.model import Model
from t4sr.model.system import roots
from t4sr.noise.by_column import has_one_size
from t4sr.ode.simulation import fitted_pieces, simulated
from t4sr.prior.experiments import NOT_KNOWN, Experiment
from t4sr.prior.rate_units import balanced, units_of
from t4sr.prior.units import Units
from t4sr.results.assemble import Assembler
from t4sr.results.columns import Columns
from t4sr.results.diagnostics import about_constants
from t4sr.results.law import Law
from t4sr.results.result import Result
from t4sr.results.rounding import significant
from t4sr.runtime.arrays import BoolArray, FloatArray, IntArray

_ROWS_SAVED = 1500
_TRIAL_STARTS, _TRIAL_TIMES, _REACH = 24, 30, 0.5  # the last is past the measured range, as a share of it
_LITTLE = 0.5  # an R²


def next_start(laws: list[Law], series: Series) -> dict[str, float] | None:
    """The start, in or near the measured range, from which a run like the first would part the rivals most."""
    names = series.variables.names
    if laws[0]._names != names or len(laws := [law for law in laws if law._names == names]) < 2:
        return None
    chosen, rng, count = laws[0]._posterior, np.random.default_rng(0), len(series.std)
    pieces = [
        piece for place, run in enumerate(series.runs[:4]) for piece in fitted_pieces(chosen, run, place, 60, False)
    ]
    visited = np.vstack([values for _, values, _ in pieces])
    low, high, middle = (own(visited, axis=0) for own in (np.nanmin, np.nanmax, np.nanmean))
    starts = low + (high - low) * rng.uniform(-_REACH, 1 + _REACH, (_TRIAL_STARTS, len(low)))
    starts = np.where(
        (low > -0.02 * high) & (starts < 0.02 * high), rng.uniform(0.02, 0.2, starts.shape) * high, starts
    )
    t = np.linspace(pieces[0][0][0], pieces[0][0][-1], _TRIAL_TIMES)

    def merit(start: FloatArray) -> float:
        expected, *others = (
            simulated(law._posterior, series.runs[0], t[0], t, start, None, True)[0][:, :count] for law in laws
        )
        gaps = np.nan_to_num(np.abs(others - expected) / (chosen.noise.std(expected) + 0.01 * series.std), nan=100.0)
        is_tame = bool((np.abs(expected - middle[:count]) < 5 * (high - low)[:count]).all())
        return is_tame * float(
            np.sqrt([law.support or 0.0 for law in laws[1:]]) @ np.log1p((gaps.clip(0, 100) ** 2).mean(axis=(1, 2)))
        )

    if not max(merits := [merit(start) for start in starts]) > 0:
        return None
    best = zip(series.variables.integrated, starts[np.argmax(merits)].tolist(), strict=True)
    return {name: float(significant(value, abs(value) / 10)) for name, value in best}


class SystemAssembler(Assembler):
    def __init__(self, series: Series, data: Dataset, experiment: Experiment = NOT_KNOWN) -> None:
        """`data` is the series as a table."""
        ranges = np.tile([-np.inf, np.inf], (len(data.names), 1))
        columns = Columns(data.names, ranges, 0.0, {}, data.units, data.labels, data.group_name, series.variables)
        super().__init__(data, np.arange(len(data.y)), None, columns)
        self.series, self.experiment = series, experiment

    def draft(self, formula: Formula) -> str:
        layout = Layout.plain(self.series.variables)
        rates = [formula.subtree(root) for root in roots(formula, layout.equations)]
        pairs = zip(layout.left_sides, map(super().draft, rates), strict=True)
        return ", ".join(f"{left} = {rate}" for left, rate in pairs)

    def _measured(self, found: Finding, far: BoolArray) -> Law:
        error, posterior, series = found.error or 0.0, found.posterior, self.series
        sizes = (posterior.noise.std(series.y) / series.weight)[~(far | np.isnan(series.y))]
        assert posterior.flow
        fitted = (
            posterior.model.free.sum() + posterior.varies.sum() * (len(series.runs) - 1) + posterior.flow.starts.size
        )
        fitted -= len(posterior.flow.layout.started) * len(series.runs)
        count = fitted + (1 if has_one_size(series) else len(series.std))
        fit = np.log(math.tau * sizes**2 * max(1 - fitted / len(sizes), 1e-3)).sum() + len(sizes)
        aicc = float(fit + 2 * count * len(sizes) / (len(sizes) - count - 1)) if len(sizes) > count + 1 else math.inf
        rmse = error * math.sqrt(np.mean(series.std**2))
        return Law(posterior, self.columns, rmse, 1 - error**2, found.support, error, aicc=aicc)

    def _to_balance(self, found: Finding) -> tuple[Units | None, Model]:
        flow = found.posterior.flow
        assert flow
        return units_of(self.data, flow.layout), balanced(found.posterior.model, flow.layout)

    def _rows_to_keep(self) -> IntArray:
        runs = [run.thinned(-(-len(self.data.y) // _ROWS_SAVED)) for run in self.series.runs]
        return np.flatnonzero(np.isin(self.data.positions, np.concatenate([run.positions for run in runs])))

    def _diagnose(self, result: Result, answer: Answer) -> None:
        law = result.law
        result.warnings = about_constants(law._posterior, law._constant_names)
        if law.r2 < _LITTLE:
            result.warnings.append("The system explains little: most of the variation is left over.")
        elif answer.is_approximation:
            result.warnings.append(
                "The residuals follow one another in time: the system is an approximation, or the states are "
                f"disturbed as they go. Its errors {'have been widened, and ' * (self.series.noise == 'auto')}"
                "are only a guide."
            )
        if 0 < len(spoilt := np.compress(answer.outliers.any(axis=0), result.states)) < len(result.states):
            result.notes.append(f"The outliers are in {', '.join(spoilt)}; the other cells of their rows were kept.")
        result.warnings += answer.warnings
        if len(likely := self.experiment.likely) == 1 or likely and self.experiment.is_stated:
            result.experiment, result.experiment_was_stated = likely[0].name, self.experiment.is_stated
        result.next_start = next_start([law, *result.rivals], self.series)
