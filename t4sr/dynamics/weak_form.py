"""The weak form: a state's change over a short window is the integral of its rate, so no slope is taken from noise.

It is linear in the rate's values along a path. Windows share the errors of their ends, so the rows are whitened.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, solve_triangular

from t4sr.arrays import FloatArray
from t4sr.dynamics.noise import EXACT
from t4sr.dynamics.series import Series
from t4sr.dynamics.smoothing import Path, divided_differences
from t4sr.expression.evaluate import as_columns, trace
from t4sr.expression.operators import CONSTANT
from t4sr.fitting.dataset import Dataset
from t4sr.fitting.model import Model
from t4sr.fitting.objective import occam_factor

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
        spread, path = self.series.spread, self.path
        noise = path.noise_left * path.noise.scales * path.noise.size_at(self.states[:, : len(spread)]) / spread
        doubt = np.concatenate([path.doubt(run, t) for run, t in enumerate(self.times)]).reshape(-1, len(_PLACES))
        doubt = 3 * doubt.max(axis=1).repeat(len(_PLACES))[:, None]
        sizes = np.sqrt(np.mean(self.rates**2, axis=0))
        sizes = np.maximum(sizes, spread / max(np.ptp(t) for t in self.times) ** self.series.variables.order)
        if path.noise.is_relative:  # where a state is small, so is its rate
            local = np.hypot(self.rates, sizes * path.noise.size_at(self.states[:, : len(spread)]) / spread)
            sizes = np.minimum(sizes, np.maximum(local, 0.03 * sizes))
            noise = np.maximum(noise, path.noise_left * path.noise.scales * 0.5)
        return sizes * np.sqrt((noise**2 + np.mean(noise**2, axis=1, keepdims=True)) / 2 + doubt**2 + EXACT**2)

    def stand_in(self, state: int, rng: np.random.Generator) -> Dataset:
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
        floor = EXACT * nodes.series.spread[state]
        errors = np.split(nodes.errors[:, state], np.cumsum([len(t) for t in nodes.times]))
        for place, run in enumerate(nodes.series.runs):
            t, y, counts = run.measured(state)
            means = _windows(t, nodes.times[place], order) * nodes.weights[place]
            means /= means.sum(axis=1, keepdims=True)
            differences, firsts = np.zeros((len(means), len(t))), np.arange(len(means))[:, None]
            differences[firsts, firsts + np.arange(order + 1)] = divided_differences(t, order)
            sizes = noise._replace(knees=noise.knees[state]).size_of(y, nodes.path.states(place, t)[:, state])
            covariance = differences * ((noise.scales[state] * sizes) ** 2 + floor**2) / counts @ differences.T
            covariance += np.diag((means @ errors[place]) ** 2 + 1e-12 * covariance.diagonal())
            whitened = solve_triangular(np.linalg.cholesky(covariance), np.c_[means, differences @ y], lower=True)
            operators.append(whitened[:, :-1])
            targets.append(whitened[:, -1])
        self.nodes, self.operator, self.target = nodes, block_diag(*operators), np.concatenate(targets)
        self.evaluations = 0

    def _linearised(self, model: Model) -> tuple[float, FloatArray, FloatArray]:
        """The sum of squares, the residuals, and their derivatives [constant, row] by relative changes."""
        self.evaluations += 1
        values, adjoint = trace(model.formula, self.nodes.columns)
        by_node = adjoint[model.formula.tokens == CONSTANT] * _sizes(model.formula.constants)[:, None]
        slopes = (model.ties == np.flatnonzero(model.free)[:, None]) @ by_node
        rows = np.vstack([values[:1], slopes])[:, : len(self.nodes.inputs)] @ self.operator.T
        residuals = rows[0] - self.target
        return (float(residuals @ residuals) if np.abs(rows).max() < 1e140 else math.inf), residuals, rows[1:]

    def fit(self, model: Model, steps: int = 25) -> WeakFit | None:
        """By Levenberg and Marquardt's method. None if the rate has no value somewhere on the path."""
        (squares, residuals, jacobian), damping, rows = self._linearised(model), 1e-9, len(self.target)
        if squares == math.inf or len(jacobian) > rows - 2:
            return None
        for _ in range(steps if len(jacobian) else 0):
            normal, gradient = jacobian @ jacobian.T, jacobian @ residuals
            change = np.linalg.solve(normal + np.diag(damping * normal.diagonal() + 1e-200), -gradient)
            if -(change @ gradient) / 2 < _CONVERGED * max(squares / rows, 1) or damping > 1e3:
                break
            trial = moved(model, change)
            if (found := self._linearised(trial))[0] < squares:
                model, (squares, residuals, jacobian), damping = trial, found, max(damping / 10, 1e-14)
            else:
                damping = max(10 * damping, 1e-6) if damping > 1e-7 else 300 * damping
        loss = float(loss_of(np.array(squares), rows))
        return WeakFit(model, loss, jacobian @ jacobian.T / max(squares / rows, 1))


def _sizes(values: FloatArray) -> FloatArray:
    return np.where(values != 0, np.abs(values), 1.0)


def moved(model: Model, change: FloatArray) -> Model:
    """With its free constants changed by these shares of their sizes, as far as their bounds allow."""
    values, free = model.values, model.free
    values[free] += change * _sizes(values[free])
    return model.with_values(values.clip(*model.bounds.T))
