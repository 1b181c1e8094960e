"""What a figure shows, as numbers: the rows as measured, and the curves with their bands. The workbook has the same."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.data.series import Series
from t4sr.expression.evaluate import evaluate
from t4sr.inference.posterior import Posterior
from t4sr.inference.profile import reach_of_95
from t4sr.ode.simulation import fitted_pieces
from t4sr.results.findings import Findings
from t4sr.results.law import Law
from t4sr.results.peaks import terms_of
from t4sr.results.scales import MOST_CURVES, Scale, most_varied
from t4sr.runtime.arrays import BoolArray, FloatArray, IntArray
from t4sr.tables.names import bare
from t4sr.tables.units import PURE

_POINTS, _POINTS_OF_A_SUM, _TIMES = 200, 1500, 400  # of a curve, and of a path
MOST_GROUPS = 20  # that are drawn
_WIDE = 100  # the ratio of the ends of a logarithmic y


class Points(NamedTuple):
    x: FloatArray
    y: FloatArray
    error: FloatArray  # the stated standard deviations, or NaN
    side: IntArray  # of a limit, else 0
    is_outlier: BoolArray
    fitted: FloatArray

    def rows(self, which: BoolArray) -> "Points":
        return Points._make(part[which] for part in self)

    @property
    def is_plain(self) -> BoolArray:
        return (self.side == 0) & ~self.is_outlier & ~np.isnan(self.y)

    def means(self) -> tuple[FloatArray, FloatArray, FloatArray] | None:
        """If they are replicates: each x, with their mean and standard deviation. Where some are limits it has none."""
        own = self.rows(self.is_plain & ~np.isin(self.x, self.x[self.side != 0]))
        x, place, counts = np.unique(own.x, return_inverse=True, return_counts=True)
        if 2 * np.count_nonzero(counts > 1) <= len(x):
            return None
        means = np.bincount(place, own.y) / counts
        return (
            x,
            means,
            np.sqrt(np.bincount(place, (own.y - means[place]) ** 2) / np.where(counts > 1, counts - 1, np.nan)),
        )


class Curve(NamedTuple):
    x: FloatArray
    y: FloatArray
    low: FloatArray  # the 95% confidence band, given the form
    high: FloatArray
    components: Sequence[FloatArray] = ()  # of a sum of like terms: the baseline, and each term on it


class Trace(NamedTuple):
    label: str
    points: Points
    curves: list[Curve]  # the pieces of one
    group: int | None = None


class Panel(NamedTuple):
    x_name: str
    y_name: str
    traces: list[Trace]
    x_scale: Scale = Scale()
    y_scale: Scale = Scale()
    shared: Curve | None = None  # by groups that do not differ
    legend_title: str = ""
    is_partial: bool = False  # other inputs differ from row to row, so the rows do not lie on the curves


def with_unit(name: str, units: Mapping[str, str], clock: object = None) -> str:
    if clock:
        return f"{name}, {clock}"
    return f"{bare(name)} ({unit})" if (unit := units.get(name)) and unit != PURE else name


def _points(data: Dataset, x: FloatArray, state: int | None = None, far: BoolArray | None = None) -> Points:
    y, weight = (own if state is None else own[:, state] for own in (data.y, data.weight))
    sides = np.zeros(len(y), np.int64) if data.censored is None else data.censored
    far = np.zeros(len(y), bool) if far is None else far
    return Points(x, y, (data.sigma or np.nan) / weight, sides, far, np.full(len(y), np.nan))


def _by_group(data: Dataset, points: Points) -> list[Trace]:
    if data.groups is None or not data.has_groups:
        return [Trace("", points, [], None if data.groups is None else 0)]
    return [Trace(str(data.labels[g]), points.rows(data.groups == g), [], g) for g in np.unique(data.groups).tolist()]


def measured_panel(data: Dataset, names: tuple[str, str], column: int, state: int | None = None) -> Panel:
    """Of rows that have no fit yet."""
    points, units = _points(data, data.inputs[:, column], state), data.units | data.stated_units
    traces = _by_group(data, points) if len(data.labels) <= MOST_GROUPS else [Trace("", points, [])]
    x_scale = Scale.of(points.x, names[0]) if state is None else Scale()
    y_scale = Scale.of(points.y) if np.nanmin(points.y) > 0 and x_scale == Scale(True) else Scale()
    labels = with_unit(names[0], units, data.clocks.get(column)), with_unit(names[1], units)
    return Panel(*labels, traces, x_scale, y_scale, legend_title=data.group_name)


def shown_rows(found: Findings) -> tuple[Dataset, BoolArray]:
    """Those that the result keeps, of a few groups if there are many; and the outliers among them."""
    sample = found.law._columns.sample
    assert sample
    if sample.rows.groups is None or len(present := np.unique(sample.rows.groups)) <= MOST_GROUPS:
        return sample.rows, sample.far
    is_shown = np.isin(sample.rows.groups, present[np.linspace(0, len(present) - 1, MOST_GROUPS).round().astype(int)])
    return sample.rows.rows(is_shown), sample.far[is_shown]


def axis_name(found: Findings, name: str) -> str:
    known = found.law._columns
    clocks = {known.variables.time: known.variables.clock} if known.variables else {}
    clocks |= {known.names[j]: clock for j, clock in known.clocks.items()}
    if name == found.target and known.sample and known.sample.rows.trials is not None:
        return f"{name} (proportion)"
    return with_unit(name, known.units | found.units, clocks.get(name))


def y_scale_of(found: Findings, y: FloatArray) -> Scale:
    """Logarithmic only if even the smallest values are measured well."""
    low, high = np.nanmin(y), np.nanmax(y)
    return Scale(bool(0 < _WIDE * low < high and found.law._posterior.noise.std(np.array([low]))[0] < low / 2))


def _curve(posterior: Posterior, x: FloatArray, y: FloatArray, deviation: FloatArray) -> Curve:
    reach = reach_of_95(max(posterior.freedom, 1)) * deviation
    return Curve(x, y, *np.clip([y - reach, y + reach], *posterior.noise.mean_range))


def _components(posterior: Posterior, inputs: FloatArray) -> list[FloatArray]:
    if not (terms := posterior.model.terms):
        return []
    curves = [evaluate(own.formula, inputs) for own in terms_of(posterior.model)]
    baseline = sum(curves[: -terms.number], np.zeros(len(inputs)))
    return [baseline, *(baseline + own for own in curves[-terms.number :])]


def along(data: Dataset, column: int, x: FloatArray, rows: BoolArray | slice = slice(None)) -> FloatArray:
    """Inputs that run through x, with the others at their medians over these rows."""
    return np.where(np.arange(data.inputs.shape[1]) == column, x[:, None], np.median(data.inputs[rows], axis=0))


def panel_along(found: Findings, column: int, is_log: bool | None = None, past: float = 0.0) -> Panel:
    """A curve for each group, and for each setting of the other inputs if they have few."""
    (data, far), posterior = shown_rows(found), found.law._posterior
    x, others = data.inputs[:, column], [j for j in posterior.formula.columns if j != column]
    points = _points(data, x, None, far)._replace(fitted=posterior.predict(data.inputs, data.groups))
    x_scale, groups = Scale.of(x, found.columns[column], is_log), data.groups if data.has_groups else None
    keys = np.column_stack([np.zeros(len(x)) if groups is None else groups, data.inputs[:, others]])
    if is_partial := bool(others) and len(np.unique(keys, axis=0)) > min(MOST_CURVES, len(x) // 2):
        keys = keys[:, :1]

    count = _POINTS_OF_A_SUM if posterior.model.terms else _POINTS

    def curve(rows: BoolArray, group: int | None) -> Curve:
        own, grid = posterior if group is None else posterior.of_group(group), x_scale.grid(x[rows], count, past)
        inputs = along(data, column, grid, rows)
        return _curve(own, grid, own.predict(inputs), own.deviations(inputs)[0])._replace(
            components=_components(own, inputs)
        )

    traces, is_shared = [], groups is not None and not posterior.by_group and keys.shape[1] == 1
    for key in np.unique(keys, axis=0):
        rows, group = (keys == key).all(axis=1), None if groups is None else int(key[0])
        words = [] if group is None else [str(data.labels[group])]
        label = ", ".join([*words, *(f"{value:g}" for value in key[1:])])
        traces.append(Trace(label, points.rows(rows), [] if is_shared else [curve(rows, group)], group))
    titles = [] if groups is None else [found.law._columns.group_name]
    titles += [] if is_partial else [axis_name(found, found.columns[j]) for j in others]
    y_scale = y_scale_of(found, data.y) if x_scale.zero_at is None else Scale()
    shared = curve(np.ones(len(x), bool), None) if is_shared else None
    names = axis_name(found, found.columns[column]), axis_name(found, found.target)
    return Panel(*names, traces, x_scale, y_scale, shared, ", ".join(titles), is_partial)


def parity_panel(found: Findings) -> Panel:
    """Measured against fitted values."""
    data, far = shown_rows(found)
    fitted, name = found.law._posterior.predict(data.inputs, data.groups), axis_name(found, found.target)
    both = np.r_[fitted[np.isfinite(fitted)], data.y]
    ends, scale = np.array([both.min(), both.max()]), y_scale_of(found, both)
    traces = _by_group(data, _points(data, fitted, None, far)._replace(fitted=fitted))
    diagonal, title = Curve(ends, ends, ends, ends), found.law._columns.group_name
    return Panel(f"fitted {name}", f"measured {name}", traces, scale, scale, diagonal, title, True)


def path_panels(found: Findings, law: Law, past: float = 0.0, has_bands: bool = True) -> list[Panel]:
    """One for each measured state of a system."""
    (data, far), variables, flow = shown_rows(found), law._columns.variables, law._posterior.flow
    assert variables and flow
    series, panels = Series.of(data, variables), []
    paths = {
        place: list(fitted_pieces(law._posterior, run, place, _TIMES, has_bands, past))
        for place, run in enumerate(series.runs)
        if len(run.t)
    }
    for state, (name, own) in enumerate(zip(found.states, flow.layout.places(found.states), strict=True)):
        traces = []
        for trace in _by_group(replace(data, sigma=None), _points(data, data.inputs[:, 0], state, far)):
            pieces = paths.get(trace.group or 0, [])
            if curves := [_curve(law._posterior, t, values[:, own], doubt[:, own]) for t, values, doubt in pieces]:
                fitted = np.interp(trace.points.x, *np.hstack([curve[:2] for curve in curves]))
                traces.append(trace._replace(points=trace.points._replace(fitted=fitted), curves=curves))
        panels.append(Panel(axis_name(found, variables.time), axis_name(found, name), traces, legend_title="run"))
    return panels


def main_column(found: Findings) -> int:
    """The input of the formula that has the most values."""
    return most_varied(shown_rows(found)[0].inputs, found.law._posterior.formula.columns or [0])


def panels_of(found: Findings, is_log: bool | None = None) -> list[Panel]:
    """Those of the figure for a paper."""
    with np.errstate(all="ignore"):
        if found.states:
            return path_panels(found, found.law)
        panel = panel_along(found, main_column(found), is_log)
        return [parity_panel(found) if panel.is_partial else panel]
