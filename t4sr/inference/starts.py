"""Starting values for any model, from the data and from the place that each constant has in the formula.

A constant is drawn so that its term is about as large, on some row, as what the term meets: the other terms of its
sum, 1 inside a function, or y. Frequencies come from a periodogram, and the linear constants are then solved for.
"""

from typing import NamedTuple

import numpy as np

from t4sr.expression import operators as op
from t4sr.expression.evaluate import as_columns, evaluate, trace
from t4sr.expression.tree_index import TreeIndex
from t4sr.inference import periodogram
from t4sr.inference.fit import distinct_by_loss, fit_many
from t4sr.inference.objective import Objective, occam_factor
from t4sr.model.aliases import canonical
from t4sr.model.model import Model
from t4sr.runtime.arrays import BoolArray, FloatArray

_ROWS_AT_ONCE = 2**14
_MOST_RADIANS, _PEAKS = 4000, 4
_OPTIMA_CONFIRMED = 6
_WAVES = (op.SIN, op.COS)


class _Place(NamedTuple):
    """A constant's term is sign * constant**power * the product of its factors' powers."""

    power: float
    sign: float
    factors: list[tuple[int, float]]  # nodes with their exponents
    host: int  # the node that the term is an operand of, or -1
    rival: int | None  # a term of known size beside it
    is_linear: bool  # the whole formula is linear in the constant


class _Drawer:
    def __init__(self, model: Model, objective: Objective, count: int, rng: np.random.Generator) -> None:
        self.model, self.data, self.rng, self.parts = model, objective.confirmed, rng, TreeIndex(model.formula)
        self.nodes = [model.nodes_of(j) for j in range(len(model.bounds))]
        self.unknown = set(np.flatnonzero(np.isnan(model.values)).tolist())
        self.starts = np.tile(np.nan_to_num(model.values, nan=1.0), (count, 1))
        self.of_columns = model.as_inputs(self.data.inputs.shape[1])
        salience = (self.data.y - np.median(self.data.y)) ** 2  # peaks and dips are where locations and widths show
        self.row_odds = np.cumsum(salience + np.mean(salience) + 1e-300)

    def traced(self, inputs: FloatArray, starts: FloatArray) -> tuple[FloatArray, FloatArray]:
        """With constants of its own for each row."""
        values, adjoint = trace(self.of_columns, as_columns(np.hstack([inputs, starts])))
        return values[:, : len(inputs)], adjoint[:, : len(inputs)]

    def constants_in(self, node: int) -> set[int]:
        end = self.model.formula.end_of(node)
        return {j for j, nodes in enumerate(self.nodes) if any(node <= own < end for own in nodes)}

    def place(self, node: int) -> _Place:
        formula, parts, power, sign, is_linear = self.model.formula, self.parts, 1.0, 1.0, True
        factors: list[tuple[int, float]] = []
        while (host := parts.parent[node]) >= 0:
            operator = op.BY_TOKEN[formula.tokens[host]]
            others, exponent = [other for other in parts.operands[host] if other != node], operator.exponent
            if operator.token == op.POW and node == host + 1 and formula.tokens[others[0]] == op.NUMBER:
                exponent = formula.values[others[0]]
            if operator.token == op.MUL:
                factors.append((others[0], 1.0))
            elif operator.token == op.NEG:
                sign = -sign
            elif exponent:
                power, factors, is_linear = power * exponent, [(n, own * exponent) for n, own in factors], False
            elif others and operator.token != op.POW:
                known = [t for t in parts.terms_of(others[0]) if not self.constants_in(t) & self.unknown]
                if known := [t for t in known if formula.tokens[t] != op.NUMBER or formula.values[t]]:
                    return _Place(power, sign, factors, host, known[0], False)
                is_linear &= operator.token == op.ADD
            else:
                return _Place(power, sign, factors, host, None, False)
            node = host
        return _Place(power, sign, factors, -1, None, is_linear)

    def _factor(self, place: _Place, values: FloatArray) -> FloatArray:
        return place.sign * np.prod([values[node] ** exponent for node, exponent in place.factors] or [1.0], axis=0)

    def _frequencies(self, place: _Place) -> FloatArray:
        inputs, y = self.data.inputs, self.data.y
        x = self._factor(place, self.traced(inputs, np.tile(self.starts[0], (len(y), 1)))[0]) + np.zeros(len(y))
        if not len(frequencies := periodogram.frequencies_along(x, _MOST_RADIANS)):
            return frequencies
        along = (x - x.mean()) / np.ptp(x)
        signal = y - y.mean() - along * (along @ y) / (along @ along)
        found = periodogram.peaks(x, signal[None] / (np.abs(signal).max() + 1e-300), frequencies, _PEAKS)
        strongest = np.array([peak.frequency for peak in found])
        return np.concatenate([strongest, np.repeat(strongest[:1], _PEAKS), strongest[:1] / 2])

    def _draw(self, place: _Place) -> FloatArray:
        rng, count = self.rng, len(self.starts)
        rows = self.row_odds.searchsorted(rng.random((2, count)) * self.row_odds[-1])
        here = self.traced(self.data.inputs[rows[0]], self.starts)[0]
        factor, host = self._factor(place, here), self.model.formula.tokens[place.host] if place.host >= 0 else None
        goal, blur, signs = np.ones(count), rng.choice([0.3, 1.5], count), rng.choice([1.0, -1.0], count)
        if place.rival is not None:  # mostly a location, at which the two terms cancel
            goal, blur, signs = -here[place.rival], rng.choice([0, 0.3, 1.5], count), rng.choice([1, 1, -1], count)
        elif host is None:
            goal, signs = self.data.y[rows[0]], rng.choice([1, 1, -1], count)
        elif host == op.POW:
            blur, signs = np.full(count, 0.7), rng.choice([1, 1, 1, -1], count)
        elif host in _WAVES and not any(self.model.formula.subtree(node).columns for node, _ in place.factors):
            goal, blur = rng.uniform(0, np.pi, count), np.zeros(count)
        elif place.factors:  # on half of the draws, its change between two rows counts and not its size
            change = factor - self._factor(place, self.traced(self.data.inputs[rows[1]], self.starts)[0])
            factor = np.where((rng.random(count) < 0.5) & (change != 0), change, factor)
        ratio = goal / factor * np.exp(blur * rng.standard_normal(count))
        if host in _WAVES and len(frequencies := self._frequencies(place)):
            ratio, signs = (
                np.where(rng.random(count) < 0.8, rng.choice(frequencies, count), np.abs(ratio)),
                np.ones(count),
            )
        return signs * np.sign(ratio) * np.abs(ratio) ** (1 / place.power)

    def _within_bounds(self, j: int, drawn: FloatArray) -> FloatArray:
        low, high = self.model.bounds[j]
        drawn = np.where(np.isfinite(drawn) & (drawn != 0), drawn, 1.0)
        inside = low + np.abs(drawn) if low > -np.inf else high - np.abs(drawn)
        inside = self.rng.uniform(low, high, len(drawn)) if high - low < np.inf else inside
        return np.select([(low < own) & (own < high) for own in (drawn, -drawn)], [drawn, -drawn], inside)

    def draw(self) -> None:
        """Next is always the constant whose term holds the fewest others still unknown, and the innermost of those."""
        while self.unknown:
            places = [(j, self.place(node)) for j in sorted(self.unknown) for node in self.nodes[j]]
            waits = [sum(len(self.constants_in(n) & self.unknown) for n, _ in place.factors) for _, place in places]
            j, place = min(zip(waits, places, strict=True), key=lambda pair: (pair[1][1].host < 0, pair[0]))[1]
            self.starts[:, j] = self._within_bounds(j, self._draw(place))
            self.unknown.remove(j)

    def linear_constants(self) -> list[int]:
        """Unknown ones that the formula is linear in, all together."""
        linear: list[int] = []
        wanted, self.unknown = self.unknown, set(range(len(self.nodes)))  # so that no term stops at a rival
        for j in sorted(wanted):
            places = [self.place(node) for node in self.nodes[j]]
            beside = {other for place in places for node, _ in place.factors for other in self.constants_in(node)}
            if all(place.is_linear for place in places) and not beside & {j, *linear}:
                linear.append(j)
        self.unknown = wanted
        return linear

    def solve(self, linear: list[int], starts: FloatArray, weight: FloatArray) -> FloatArray:
        """Sets the linear constants in `starts` by least squares on the first rows; returns the sums of squares."""
        rows, drawn = len(weight), starts[:, linear]
        values, adjoint = self.traced(np.tile(self.data.inputs[:rows], (len(starts), 1)), starts.repeat(rows, axis=0))
        misses = (self.data.y[:rows] - values[0].reshape(-1, rows)) * weight
        design = np.reshape([adjoint[self.nodes[j]].sum(0) for j in linear], (len(linear), len(starts), rows))
        design = design.transpose(1, 0, 2) * weight  # [start, constant, row]
        sizes = np.abs(design).max(axis=2, keepdims=True) + 1e-300
        design = np.nan_to_num(design / sizes)
        gram = design @ design.transpose(0, 2, 1) + 1e-10 * np.eye(len(linear))
        change = np.linalg.solve(gram, design @ np.nan_to_num(misses)[..., None])
        solved, (low, high) = drawn + (change / sizes)[..., 0], self.model.bounds[linear].T
        allowed: BoolArray = ((low < solved) & (solved < high)).all(axis=1)[:, None]
        starts[:, linear] = np.where(allowed, solved, drawn)
        return np.nan_to_num(((misses - allowed * (design * change).sum(1)) ** 2).sum(1), nan=np.inf, posinf=np.inf)


def drawn_starts(model: Model, objective: Objective, rng: np.random.Generator, draws: int) -> FloatArray:
    """[draw, constant], with no fit. Only constants that are NaN are drawn."""
    drawer = _Drawer(model, objective, draws, rng)
    drawer.draw()
    return drawer.starts


def best_starts(model: Model, objective: Objective, rng: np.random.Generator, draws: int, rows: int) -> list[Model]:
    """The distinct optima that the most promising of many draws lead to on a few rows, best first.

    Only constants that are NaN are drawn.
    """
    if not np.isnan(model.values).any():
        return [model]
    drawer, few = _Drawer(model, objective, draws, rng), objective.data.rows(objective.order[:rows])
    linear, noise = drawer.linear_constants(), objective.noise.for_screening(few.y)
    drawer.draw()
    weight = few.weight / noise.jacobian_at(few.y)
    chunks = np.array_split(drawer.starts, 1 + draws * len(weight) // _ROWS_AT_ONCE)
    squares = np.concatenate([drawer.solve(linear, chunk, weight) for chunk in chunks])
    starts = drawer.starts[np.argsort(squares, kind="stable")[: max(draws // 16, 1)]]
    reached, losses = fit_many(model, starts, noise.sample(few, objective.floor), 60)
    return [model.with_values(reached[i]) for i in distinct_by_loss(losses, np.argsort(losses, kind="stable"), 3)]


def best_fit(model: Model, objective: Objective, rng: np.random.Generator) -> Model | None:
    """A thorough search for a user's model. None if it has no value on some rows, whatever is tried."""
    draws = 1024 if np.isnan(model.values).sum() > 2 or np.isin(_WAVES, model.formula.tokens).any() else 384
    starts = best_starts(model, objective, rng, draws, rows=256)[:_OPTIMA_CONFIRMED]
    fits = [objective.fit(start, 300) for start in starts]
    fits = [fit for fit in fits if np.isfinite(evaluate(fit.formula, objective.data.inputs)).all()]
    least = min((fit.loss for fit in fits), default=0.0)
    equals = [fit for fit in fits if fit.loss < least + 1e-3 / objective.rows]
    if not equals:
        return None
    best = min(equals, key=lambda fit: occam_factor(fit.precision))  # an alias needs more digits than the plain values
    return canonical(best.model, np.isnan(model.values), objective.confirmed.inputs)
