"""What a fitted system costs by what it does: past the data, to a total that they keep, and to what the user stated."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.data.series import Series
from t4sr.expression.evaluate import evaluate
from t4sr.expression.parse import names_in, quoted
from t4sr.model import beliefs
from t4sr.model.origins import Origins
from t4sr.model.system import roots
from t4sr.ode.trajectories import Shooting, SystemFit
from t4sr.prior.rate_units import balanced, units_of
from t4sr.prior.shapes import Shapes
from t4sr.prior.statements import Kind, Statement, read_statements
from t4sr.runtime.arrays import FloatArray
from t4sr.tables.names import bare

_PAST, _LONG_AFTER, _TIMES, _RUNS, _STEPS = 0.5, 30, 60, 3, 4000  # the first two in spans of a run
_ACCUMULATED = 4  # times the discrepancy of a rate is that of its path
_STEADY = 0.08  # the most that a total may vary, as a share of what its parts do
_SLACK, _LEVEL = 1e-6, 1e-2  # shares of a state's deviation


def conserved_total(series: Series) -> list[int]:
    """The amounts whose sum stays the same within each run, as far as their noise shows."""
    rows = [run.y[~np.isnan(run.y).any(axis=1)] for run in series.runs]
    if series.variables.order > 1 or sum(map(len, rows)) < 4 * len(rows):
        return []
    changes = np.vstack([own - own.mean(axis=0) for own in rows if len(own)])
    products, amounts = changes.T @ changes, np.flatnonzero(series.is_amount).tolist()
    subsets = [list(some) for size in range(2, len(amounts) + 1) for some in combinations(amounts, size)]
    shares = [products[np.ix_(some, some)].sum() / (products.diagonal()[some].sum() + 1e-300) for some in subsets]
    if not subsets or min(shares) > _STEADY**2:
        return []
    total = changes[:, best := subsets[int(np.argmin(shares))]].sum(axis=1)
    is_noise = total[1:] @ total[:-1] < (0.3 + 2 / len(total) ** 0.5) * total @ total
    return best if is_noise or min(shares) < _SLACK**2 else []


def _keeps(fit: SystemFit, total: list[int], shooting: Shooting) -> bool:
    formula, rows = fit.model.formula, np.hstack([fit.starts + 0.1 * fit.setup.sizes, shooting.drive[:, 0, 0] + 0.1])
    nodes = roots(formula, fit.setup.layout.equations)
    rates = np.array([evaluate(formula.subtree(nodes[state]), rows) for state in total])
    return bool((np.abs(rates.sum(axis=0)) <= 1e-9 * np.abs(rates).sum(axis=0)).all())


def _drains_what_is_empty(fit: SystemFit, shooting: Shooting) -> bool:
    """Whether an amount would go on falling at 0, with the others at their means and the inputs at their least."""
    series, layout, formula = shooting.series, fit.setup.layout, fit.model.formula
    means, nodes = np.nanmean(series.y, axis=0), roots(formula, layout.equations)
    row = np.r_[means, fit.setup.sizes[len(means) :], series.runs[0].drive.min(axis=0)]
    for state in np.flatnonzero(series.is_amount) if series.variables.order == 1 else ():
        rows = np.where(np.arange(len(row)) == state, [[1e-9 * means[state]], [means[state]]], row)
        empty, usual = evaluate(formula.subtree(nodes[state]), rows)
        if empty < -0.05 * max(abs(usual), series.std[state] / np.ptp(series.runs[0].t)):
            return True
    return False


def _holds(own: Statement, path: FloatArray, long_after: FloatArray, std: float) -> bool:
    if own.kind == Kind.BOUNDS:
        return bool(own.low - _SLACK * std <= path.min() and path.max() <= own.high + _SLACK * std)
    if own.kind == Kind.TREND:
        return bool((own.low * np.diff(path) >= -_SLACK * std).all())
    return bool(np.ptp(long_after) < _LEVEL * std)


class PathPrior:
    def __init__(self, series: Series, table: Dataset, constraints: Sequence[str]) -> None:
        """`table` is the series with its units. A constraint is about a state over time, or about a rate."""
        self.table, self.variables, self.total = table, series.variables, conserved_total(series)
        if len({table.stated_units.get(series.variables.states[j]) for j in self.total} - {None}) > 1:
            self.total = []
        self.on_paths, self.on_rates = list[tuple[int, Statement]](), list[tuple[int, Shapes]]()
        for text in constraints:
            self._read(text, series)

    def _read(self, text: str, series: Series) -> None:
        variables, first = self.variables, next(iter(names_in(text)), "")
        spellings = {own: j for j, name in enumerate(variables.states) for own in (bare(name), name)}
        if (state := spellings.get(first)) is None:
            raise ValueError(f"the constraint {text!r} must be about one of {', '.join(variables.states)}, or its rate")
        if is_rate := re.match(rf"([^']*?)`?{re.escape(first)}`?'+", text):
            (own,) = read_statements([f"{is_rate[1]}rate_{text[is_rate.end() :]}"], variables.names, "rate_")
            speeds = np.abs(np.nan_to_num(np.diff(series.y, axis=0))).max(axis=0) / np.median(
                np.diff(np.unique(series.runs[0].t))
            )
            states = np.where(np.isnan(series.y), np.nanmean(series.y, axis=0), series.y)
            speeds = speeds * np.cos(np.arange(len(states)))[:, None]
            rows = np.hstack([states, *[speeds] * (variables.order - 1), np.vstack([run.drive for run in series.runs])])
            data = replace(Dataset.of(rows, speeds[:, state]), names=variables.names)
            self.on_rates.append((state, Shapes([own._replace(text=text)], data, Origins(rows.shape[1], {}))))
            return
        (own,) = read_statements([text], [variables.time], variables.states[state])
        if own.kind not in (Kind.BOUNDS, Kind.TREND, Kind.LEVELS_OFF):
            raise ValueError(f"a path has bounds, rises, falls or levels off; write {text!r} for {quoted(first)}'")
        self.on_paths.append((state, own))

    def _broken_by(self, fit: SystemFit, shooting: Shooting, paths: list[FloatArray]) -> str:
        layout, formula, long_after = fit.setup.layout, fit.model.formula, paths[0]
        if any(own.kind == Kind.LEVELS_OFF for _, own in self.on_paths):
            t = shooting.series.runs[0].t
            long_after = shooting.along(fit, 0, t[-1] + np.ptp(t) * _LONG_AFTER * np.linspace(0.7, 1, 9), 10 * _STEPS)
        for state, own in self.on_paths:
            if not all(_holds(own, path[:, state], long_after[:, state], shooting.series.std[state]) for path in paths):
                return repr(own.text)
        for state, shapes in self.on_rates:
            if layout.hidden:
                return repr(shapes.statements[0].text)
            if broken := shapes.broken_by(formula.subtree(roots(formula, layout.equations)[state])):
                return broken
        return ""

    def judge(self, fit: SystemFit, shooting: Shooting) -> tuple[float, str]:
        """Its cost in nats, and the statement that it breaks, if any."""
        series, layout = shooting.series, fit.setup.layout
        paths = [
            shooting.along(
                fit, place, run.t[0] + np.ptp(run.t) * np.linspace(0, 1 + _PAST, _TIMES), _STEPS + 30 * len(run.t)
            )
            for place, run in enumerate(series.runs[:_RUNS])
        ]
        lowest = np.vstack(paths)[:, : len(series.std)].min(axis=0)
        faults = 2 * np.isnan(lowest).any()
        faults += (series.is_amount & (lowest < -(3 * shooting.relative_errors(fit) + 0.02) * series.std)).any()
        faults += bool(self.total) and not _keeps(fit, self.total, shooting)
        faults += 2 * (bool(layout.hidden) and not shooting.leaves_only_noise(fit))  # it was brought in to mend that
        faults += _drains_what_is_empty(fit, shooting) / 2
        units = units_of(self.table, layout)
        cost, is_balanced = units.judge(balanced(fit.model, layout)) if units else (0.0, True)
        drift = shooting.plain_errors(fit).clip(max=1.0) ** 2 * max(shooting.correlation(fit), 0.0)
        cost += drift.sum() / (2 * (_ACCUMULATED * beliefs.DISCREPANCY) ** 2)  # no law is exact, but none is far off
        return float(beliefs.WILD * faults + cost), self._broken_by(
            fit, shooting, paths
        ) if is_balanced else "the units"
