"""Checks a fitted formula against the user's statements, at many points all over the inputs' ranges."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.expression import operators as op
from t4sr.expression.evaluate import as_columns, evaluate, trace, value_and_jacobian
from t4sr.expression.formula import Formula, apply, number, variable
from t4sr.expression.normal_form import to_formula, to_normal_form
from t4sr.expression.tree_index import TreeIndex
from t4sr.model.model import Model
from t4sr.model.origins import Origins
from t4sr.prior.statements import Kind, Statement
from t4sr.runtime.arrays import FloatArray

_POINTS, _POINTS_AT_THE_END, _LINES = 512, 16384, 32
_ON_AN_EDGE = 0.25  # the share of the coordinates
_TOLERANCE = 1e-9  # of the size of y
_FAR = (1e12, 1e24)  # ranges past the end of a column
_LEVEL = 1e-3  # of the range of y: what a formula that levels off may still change by between those two


def _spread_over(low: float, high: float, shares: FloatArray) -> FloatArray:
    """Every second one is even in the logarithm of the distance from the low end, where curves bend most."""
    nearest = max(low / (high - low), 1e-6) if 0 <= low < high else 1e-2
    crowded = nearest * np.expm1(shares * np.log1p(1 / nearest))
    return (low + (high - low) * np.where(np.arange(len(shares)) % 2, crowded, shares)).clip(low, high)


def _can_vanish(parts: TreeIndex, values: FloatArray, node: int) -> bool:
    """Whether some factor of it changes sign."""
    token, operands = parts.formula.tokens[node], parts.operands[node]
    if token in (op.MUL, op.SQ, op.CB, op.ABS, op.SQRT, op.NEG, op.POW):
        return any(_can_vanish(parts, values, own) for own in operands[: 1 if token == op.POW else 2])
    return bool(values[node].min() < 0 < values[node].max())


def _blows_up(formula: Formula, values: FloatArray) -> bool:
    parts = TreeIndex(formula)
    for node, token in enumerate(formula.tokens.tolist()):
        divides = token in (op.INV, op.LOG) or (token == op.POW and values[parts.operands[node][1]].min() < 0)
        if (
            divides
            and _can_vanish(parts, values, node + 1)
            or token == op.TAN
            and np.ptp(np.rint(values[node + 1] / np.pi))
        ):
            return True
    return not np.isfinite(values[0]).all()


class Shapes:
    def __init__(self, statements: list[Statement], data: Dataset, origins: Origins) -> None:
        self.statements, self.origins = [own for own in statements if own.kind != Kind.RANGE], origins
        self.ranges = np.column_stack([data.inputs.min(axis=0), data.inputs.max(axis=0)])
        for own in statements:
            if own.kind == Kind.RANGE:
                self.ranges[own.column] = (
                    min(own.low, self.ranges[own.column, 0]),
                    max(own.high, self.ranges[own.column, 1]),
                )
        self.span, self.slack = float(np.ptp(data.y)), _TOLERANCE * float(np.abs(data.y).max())
        rng = np.random.default_rng(0)
        self.points = [self._points(data.inputs, count, rng) for count in (_POINTS, _POINTS_AT_THE_END)]
        self.columns = list(map(as_columns, self.points))

    def _points(self, inputs: FloatArray, count: int, rng: np.random.Generator) -> FloatArray:
        """Rows, and points inside the box of the ranges, on its faces and at its corners."""
        width, rows = inputs.shape[1], rng.permutation(inputs[: 4 * _POINTS_AT_THE_END])[: count // 4]
        count -= len(rows)
        shares = np.column_stack([rng.permutation(np.linspace(0, 1, count)) for _ in range(width)])
        on_an_edge = rng.random(shares.shape) < _ON_AN_EDGE * (width > 1) * 4 * rng.random((count, 1)) ** 3
        shares = np.where(on_an_edge, np.rint(shares), shares)
        return np.vstack(
            [
                np.column_stack(
                    [_spread_over(own[0], own[1], s) for own, s in zip(self.ranges, shares.T, strict=True)]
                ),
                rows,
            ]
        )

    def _at(self, settings: tuple[tuple[int, float], ...]) -> FloatArray:
        points = self.points[0][:_LINES].copy()
        for column, value in settings:
            points[:, column] = value
        return points

    def _holds(self, own: Statement, formula: Formula, thorough: bool) -> bool:
        if own.kind == Kind.USES:
            return own.column in formula.columns
        if own.kind == Kind.POINT:
            return bool((np.abs(evaluate(formula, self._at(own.at)) - own.low) <= self.slack).all())
        if own.kind == Kind.LEVELS_OFF:
            low, high = self.ranges[own.column]
            far, farther = (evaluate(formula, self._at(((own.column, high + n * (high - low)),))) for n in _FAR)
            return bool((np.abs(far - farther) <= _LEVEL * self.span).all())
        values, adjoint = trace(formula, self.columns[thorough])
        if _blows_up(formula, values):
            return False
        if own.kind == Kind.BOUNDS:
            return bool(own.low <= values[0].min() and values[0].max() <= own.high)
        slopes = own.low * adjoint[(formula.tokens == op.VARIABLE) & (formula.values == own.column)].sum(axis=0)
        if (slopes * np.ptp(self.ranges[own.column]) < -self.slack).any():
            return False
        lines = self.points[0][: _LINES // 4].repeat(4 * _LINES, axis=0)  # a jump has no slope
        lines[:, own.column] = np.tile(
            np.linspace(self.ranges[own.column, 0], self.ranges[own.column, 1], 4 * _LINES), _LINES // 4
        )
        return bool((own.low * np.diff(evaluate(formula, lines).reshape(_LINES // 4, -1)) >= -self.slack).all())

    def broken_by(self, formula: Formula, thorough: bool = False) -> str:
        """The first statement that does not hold, in quotes; or nothing."""
        formula = self.origins.expanded(formula)
        return next((repr(own.text) for own in self.statements if not self._holds(own, formula, thorough)), "")

    def through_the_point(self, model: Model, broken: str) -> Iterator[Model]:
        """If that statement gives y at a point: the model with one constant given up to meet it."""
        for own in (own for own in self.statements if repr(own.text) == broken and own.kind == Kind.POINT):
            points = self.origins.extended(self._at(own.at))
            values, by_node = value_and_jacobian(model.formula, points)
            slopes = np.nan_to_num(by_node) @ (model.ties[:, None] == np.arange(len(model.bounds))) * model.free
            moving = np.flatnonzero(np.abs(slopes * model.values).max(axis=0) > 1e-12 * np.abs(values).max()).tolist()
            for j in moving if np.isfinite(values).all() else ():
                held = model.holding(j, float(f"{model.values[j] + (own.low - values[0]) / slopes[0, j]:.12g}"))
                if not np.abs(evaluate(held.formula, points) - own.low).max() <= self.slack:
                    continue
                if len(moving) == 1:
                    yield model.holding(j, 0.0) if abs(held.values[j]) < 1e-10 * abs(model.values[j]) else held
                    return
                with suppress(ArithmeticError, ValueError):
                    yield _solved_for(model, j, points[0], own.low)
                    return


def _solved_for(model: Model, j: int, point: FloatArray, y: float) -> Model:
    """Without its constant `j`, which it is linear in: the others now give that the value which meets the point."""
    width, count = len(point), len(model.bounds)
    general, columns = model.as_inputs(width), [variable(k) for k in range(width + count)]
    for k in np.flatnonzero(~model.free).tolist():
        columns[width + k] = number(model.values[k])

    def with_the_constant(inputs: list[Formula], own: Formula) -> Formula:
        return general.substituted([*inputs, *columns[width : width + j], own, *columns[width + j + 1 :]])

    without, with_one = (with_the_constant([number(x) for x in point], number(own)) for own in (0.0, 1.0))
    lacking, effect = (apply(op.ADD, own, apply(op.NEG, without)) for own in (number(y), with_one))
    solved = with_the_constant(columns[:width], apply(op.MUL, lacking, apply(op.INV, effect)))
    tokens, values = to_formula(to_normal_form(solved, [False] * len(columns)))
    is_constant = (tokens == op.VARIABLE) & (values >= width)
    kept, ties = np.unique(values[is_constant].astype(int) - width, return_inverse=True)
    names = tuple(model.names[k] if model.names else f"c{place + 1}" for place, k in enumerate(kept))
    formula = Formula(np.where(is_constant, op.CONSTANT, tokens), values)
    return Model(formula, ties, model.bounds[kept], names, model.title).with_values(model.values[kept])
