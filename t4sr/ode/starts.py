"""Starting values for a system's constants: from the weak form if every state is measured, and otherwise drawn."""

import math

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.expression.evaluate import evaluate
from t4sr.inference.objective import Objective
from t4sr.inference.starts import best_starts, drawn_starts
from t4sr.model.layout import Layout
from t4sr.model.model import Model
from t4sr.model.system import split, ties_by_rate
from t4sr.ode.given import GivenSystem
from t4sr.ode.trajectories import Setup, Shooting, SystemFit, Trajectories
from t4sr.ode.weak_form import Nodes, WeakForm
from t4sr.runtime.arrays import FloatArray

_DRAWS, _OPTIMA, _ROWS = 256, 4, 64
_AS_WRITTEN = 0.8  # the share of the draws in which all constants are positive, since people write their signs out
_FIRST_STEPS, _STEPS = 8, 40


def from_the_weak_form(given: GivenSystem, nodes: Nodes, rng: np.random.Generator) -> Model | None:
    """Rate by rate. None if some rate has no value along the data. Constants that are in no rate stay NaN."""
    model, layout = given.model, given.layout
    for place, (name, ties) in enumerate(zip(layout.states, ties_by_rate(model, layout.equations), strict=False)):
        state = layout.variables.states.index(name)
        rate, weak = split(model, layout.equations)[place], WeakForm(nodes, state)
        starts = best_starts(rate, Objective(nodes.surrogate(state, rng), rng), rng, _DRAWS, _ROWS)[:_OPTIMA]
        if not (fits := list(filter(None, map(weak.fit, starts)))):
            return None
        values, own = model.values, np.unique(ties)
        values[own] = np.where(np.isnan(values[own]), min(fits, key=lambda fit: fit.misfit).model.values, values[own])
        model = model.with_values(values)
    return model


def _spans(shooting: Shooting) -> tuple[float, float]:
    """The shortest and the longest time in which a state may be seen to change."""
    gaps, longest = np.diff(shooting.times, axis=1), np.ptp(shooting.times, axis=1).max() or 1.0
    return min(2 * gaps[gaps > 0].min(initial=longest), longest / 20), longest


def sizes_of(model: Model, layout: Layout, shooting: Shooting) -> FloatArray:
    """Of the integrated variables. An unmeasured one is as large as its start or its doses, or else like the others."""
    series, sizes = shooting.series, np.zeros(len(layout.integrated))
    starts = split(model, layout.equations)[layout.equations - len(layout.started) :]
    for place, start in zip(layout.places(list(layout.started)), starts, strict=True):
        row = np.r_[sizes, series.runs[0].drive[0]][None]
        sizes[place] = np.nan_to_num(np.abs(evaluate(start.formula, row)[0]), posinf=0.0)
    sizes = np.maximum(sizes, np.abs(shooting.doses).max(axis=(0, 1))) if series.has_doses else sizes
    usual = (
        sizes.max() if layout.outputs and sizes.any() else np.exp(np.log(np.nanmax(np.abs(series.y), axis=0)).mean())
    )
    usual /= np.where(np.arange(len(sizes)) < len(layout.states), 1.0, np.prod(_spans(shooting)) ** 0.5)
    by_name = dict(zip(series.variables.integrated, shooting.std, strict=True))
    return np.array(
        [by_name.get(*pair) for pair in zip(layout.integrated, np.where(sizes, sizes, usual) / 3, strict=True)]
    )


def _draws(model: Model, shooting: Shooting, setup: Setup, rng: np.random.Generator, count: int) -> FloatArray:
    """[draw, constant]: each makes its term as large as its state, over some time that the rows can show."""
    layout, series, found = setup.layout, shooting.series, np.tile(model.values, (count, 1))
    rows = rng.integers(len(series.y), size=_ROWS)
    states = 3 * np.append(setup.sizes, np.zeros(len(layout.outputs))) * rng.uniform(0.1, 1, (_ROWS, 1))
    measured = np.where(np.isnan(series.y), np.nanmean(series.y, axis=0), series.y)[rows]
    states[:, layout.places(series.variables.states)] = measured
    inputs = np.hstack([states[:, : len(setup.sizes)], np.vstack([run.drive for run in series.runs])[rows]])
    shortest, longest = _spans(shooting)
    times = (shortest * (longest / shortest) ** rng.random((_ROWS, 1))) ** series.variables.order
    rates = 3 * setup.sizes[: len(layout.states)] / times * rng.choice([-1, 1], (_ROWS, 1))
    goals = np.hstack([rates, states[:, layout.places([*layout.outputs, *layout.started])]])
    for part, ties, goal in zip(
        split(model, layout.equations), ties_by_rate(model, layout.equations), goals.T, strict=True
    ):
        if np.isnan(part.values).any():
            drawn, own = drawn_starts(part, Objective(Dataset.of(inputs, goal), rng), rng, count), np.unique(ties)
            found[:, own] = np.where(np.isnan(found[:, own]) | (rng.random(drawn.shape) < 0.5), drawn, found[:, own])
    is_turned = (rng.random((count, 1)) < _AS_WRITTEN) & np.isnan(model.values) & (-found < model.bounds[:, 1])
    return np.where(is_turned, np.abs(found), found)


def _starts(problem: Trajectories, constants: FloatArray, first: FloatArray) -> FloatArray:
    """Of all pieces. Unmeasured variables begin at `first`, and go on where the piece before leaves them."""
    shooting, equations, layout = problem.shooting, problem.equations, problem.setup.layout
    starts = shooting.starts_with(layout, first)
    if layout.hidden and not shooting.is_whole:
        lanes = equations.started(
            shooting.lanes(starts.T, constants[:, None].repeat(len(starts), axis=1)), shooting.is_first
        )
        ends = np.roll(equations.solve(lanes, shooting.accuracy(problem.setup), 1)[0][-1].T, 1, axis=0)
        for j in layout.places(layout.hidden):
            starts[:, j] = np.where(shooting.is_first | np.isnan(ends[:, j]), lanes.starts[j], ends[:, j])
    return starts


def promising(
    model: Model, shooting: Shooting, setup: Setup, rng: np.random.Generator, draws: int
) -> list[tuple[Model, FloatArray]]:
    """Models with their starts, the closest first. Only constants that are NaN are drawn."""
    drawn = _draws(model, shooting, setup, rng, draws)
    firsts = 3 * setup.sizes * np.exp(rng.standard_normal((draws, len(setup.sizes))))
    firsts[:, len(setup.layout.states) :] = 0.0
    for may_be_stiff in (False, True)[: 1 + setup.may_be_stiff]:  # stiff draws take long, so they are a last resort
        problem, found = Trajectories(model, shooting, setup._replace(may_be_stiff=may_be_stiff)), []
        for values, first in zip(drawn[: draws // 4 + 1 if may_be_stiff else draws], firsts, strict=False):
            starts = _starts(problem, values[model.free], first)
            if (loss := problem.loss_at(np.hstack([np.tile(values[model.free], (len(starts), 1)), starts]))) < math.inf:
                found.append((loss, model.with_values(values), starts))
        if len(found) > draws // 16:
            break
    return [own[1:] for own in sorted(found, key=lambda own: own[0])]


def optima(starts: list[tuple[Model, FloatArray]], shooting: Shooting, setup: Setup) -> list[SystemFit]:
    """All take a few careful steps, and the best go on. SciPy is called on only if none can do without it."""
    for may_be_stiff in (False, True)[: 1 + setup.may_be_stiff]:
        setup = setup._replace(may_be_stiff=may_be_stiff)
        careful, fits = setup._replace(keeps_signs=True), list[SystemFit]()
        begun = [shooting.fit(*own, _FIRST_STEPS, setup=careful) for own in starts[: 2 if may_be_stiff else None]]
        for rough in sorted(filter(None, begun), key=lambda fit: fit.loss)[: len(starts) // 3 + 1]:
            to_beat = min((fit.loss for fit in fits), default=math.inf) + 20
            rough = shooting.fit(rough.model, rough.starts, _STEPS, to_beat, careful) or rough
            fits += filter(None, [shooting.fit(rough.model, rough.starts, _STEPS, to_beat, setup)])
        if fits:
            break
    return fits
