"""The weak form: a state's change over a short window is the integral of its rate, so no slope is taken from noise.

It is linear in the rate's values along a path. Windows share the errors of their ends, so the rows are whitened.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, solve_triangular

from t4sr.data.dataset import Dataset
from t4sr.data.series import Series
from t4sr.expression.evaluate import as_columns, trace
from t4sr.expression.operators import CONSTANT
from t4sr.inference import fitter
from t4sr.inference.objective import occam_factor
from t4sr.inference.problem import Point, Problem
from t4sr.model.model import Model
from t4sr.noise.by_column import EXACT, size_near
from t4sr.ode.smoothing import Path, divided_differences
from t4sr.runtime.arrays import FloatArray

_PLACES, _WEIGHTS = np.polynomial.legendre.leggauss(3)
_CONVERGED = 0.02  # in nats


class WeakFit(NamedTuple):
    model: Model
    loss: float
    precision: FloatArray  # of the constants' relative changes

    @property
    def misfit(self) -> float:
        return self.loss + occam_factor(self.precision)


class Nodes:
    """The points between the rows at which rates are evaluated, and the path there."""

    def __init__(self, series: Series, path: Path) -> None:
        self.series, self.path, self.times, self.weights = series, path, [], []
        for run in series.runs:
            edges = np.unique(run.t)[:, None]
            self.times.append((edges[:-1] + (edges[1:] - edges[:-1]) * (1 + _PLACES) / 2).ravel())
            self.weights.append(((edges[1:] - edges[:-1]) * _WEIGHTS).ravel())
        self.states = np.vstack([path.states(run, t) for run, t in enumerate(self.times)])
        drive = np.vstack([run.drive_at(t)[:, 0] for run, t in zip(series.runs, self.times, strict=True)])
        self.inputs = np.hstack([self.states, drive])
        self.columns = as_columns(self.inputs)
        self.rates = np.vstack([path.rates(run, t) for run, t in enumerate(self.times)])
        self.errors = self._errors_of_rates()

    def _errors_of_rates(self) -> FloatArray:
        """What the path's own errors do to a rate, if it changes by its size as the states cross their range."""
        std, path = self.series.std, self.path
        noise_sizes = path.noise.size_at(self.states[:, : len(std)])
        noise = path.noise_left * path.noise.scales * noise_sizes / std
        doubt = np.concatenate([path.doubt(run, t) for run, t in enumerate(self.times)]).reshape(-1, len(_PLACES))
        doubt = 3 * doubt.max(axis=1).repeat(len(_PLACES))[:, None]
        sizes = np.sqrt(np.mean(self.rates**2, axis=0))
        sizes = np.maximum(sizes, std / max(np.ptp(t) for t in self.times) ** self.series.variables.order)
        if np.ptp(noise_sizes, axis=0).any():  # where a state is small, so is its rate
            local = np.hypot(self.rates, sizes * noise_sizes / std)
            sizes = np.minimum(sizes, np.maximum(local, 0.03 * sizes))
            noise = np.maximum(noise, path.noise_left * path.noise.scales * 0.5)
        return sizes * np.sqrt((noise**2 + np.mean(noise**2, axis=1, keepdims=True)) / 2 + doubt**2 + EXACT**2)

    def surrogate(self, state: int, rng: np.random.Generator) -> Dataset:
        """A table of one rate. Noise hides the path's own wiggles, which a search would otherwise fit."""
        inputs, rates, errors = (a[1 :: len(_PLACES)] for a in (self.inputs, self.rates, self.errors))
        y, errors = rates[:, state] + errors[:, state] * rng.standard_normal(len(rates)), errors[:, state]
        weight = np.median(errors) / errors
        return Dataset(inputs, y, weight, self.series.variables.names, "rate", np.arange(len(y)))


def _windows(times: FloatArray, nodes: FloatArray, order: int) -> FloatArray:
    """[window, node]: what a divided difference is the mean of the derivative over, a box or a tent."""
    low, middle, high = times[:-order, None], times[1 : len(times) - order + 1, None], times[order:, None]
    if order == 1:
        return 1.0 * ((low < nodes) & (nodes < high))
    return np.minimum((nodes - low) / (middle - low), (high - nodes) / (high - middle)).clip(0)


def loss_of(squares: FloatArray, rows: int) -> FloatArray:
    """Of whitened residuals, whose scale may be larger than was expected, but not smaller."""
    return np.where(squares < rows, squares / 2, rows / 2 * (1 + np.log(squares / rows + 1e-300)))


class WeakForm:
    """For one state. `operator` times its rate at the nodes is `target`, up to white noise of size 1."""

    def __init__(self, nodes: Nodes, state: int) -> None:
        order, noise, operators, targets = nodes.series.variables.order, nodes.path.noise, [], []
        floor = EXACT * nodes.series.std[state]
        errors = np.split(nodes.errors[:, state], np.cumsum([len(t) for t in nodes.times]))
        for place, run in enumerate(nodes.series.runs):
            t, y, counts = run.measured(state)
            means = _windows(t, nodes.times[place], order) * nodes.weights[place]
            means /= means.sum(axis=1, keepdims=True)
            differences, firsts = np.zeros((len(means), len(t))), np.arange(len(means))[:, None]
            differences[firsts, firsts + np.arange(order + 1)] = divided_differences(t, order)
            sizes = size_near(noise.columns[state], y, nodes.path.states(place, t)[:, state])
            covariance = differences * ((noise.scales[state] * sizes) ** 2 + floor**2) / counts @ differences.T
            covariance += np.diag((means @ errors[place]) ** 2 + 1e-12 * covariance.diagonal())
            whitened = solve_triangular(np.linalg.cholesky(covariance), np.c_[means, differences @ y], lower=True)
            operators.append(whitened[:, :-1])
            targets.append(whitened[:, -1])
        self.nodes, self.operator, self.target = nodes, block_diag(*operators), np.concatenate(targets)
        self.evaluations = 0

    def fit(self, model: Model, steps: int = 25) -> WeakFit | None:
        """None if the rate has no value somewhere on the path."""
        problem, values = WeakProblem(model, self), model.values
        if len(problem.bounds) > len(self.target) - 2:
            return None
        point = problem.resized(fitter.fit(problem, problem.at(values[None, model.free]), steps, _CONVERGED))
        values[model.free], loss = point.values[0], float(loss_of(np.array(point.loss), len(self.target)))
        return (
            WeakFit(model.with_values(values), loss, point.gram[0, :-1, :-1] / point.variance)
            if loss < math.inf
            else None
        )


class WeakProblem(Problem):
    """One block, whose unknowns are a rate's free constants."""

    def __init__(self, model: Model, weak: WeakForm) -> None:
        self.model, self.weak = model.free_part(), weak
        self.bounds, self._nodes = self.model.bounds, self.model.formula.tokens == CONSTANT
        self._ties = self.model.ties == np.arange(len(self.bounds))[:, None]

    def linearize(self, values: FloatArray, sizes: FloatArray) -> Point:
        weak = self.weak
        weak.evaluations += 1
        traced, adjoint = trace(self.model.with_values(values[0]).formula, weak.nodes.columns)
        slopes = np.vstack([self._ties * sizes[:, None] @ adjoint[self._nodes], traced[:1]])
        slopes = slopes[:, : len(weak.nodes.inputs)] @ weak.operator.T
        slopes[-1] -= weak.target
        gram = slopes @ slopes.T
        squares = float(gram[-1, -1]) if gram.trace() < 1e280 else math.inf
        return Point(values, sizes, slopes, gram[None], squares, max(squares / len(weak.target), 1), traced[0])
