"""Further columns for the search. An input far from zero, such as a year, gets a twin counted from a round origin.

Degrees get a twin in radians or from absolute zero, and a template's compound arguments become columns too.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.expression.evaluate import evaluate
from t4sr.expression.formula import Formula, apply, number, variable
from t4sr.expression.operators import ADD, CONSTANT, MUL, NUMBER
from t4sr.model.model import Model
from t4sr.runtime.arrays import FloatArray

_FAR = 10  # ranges from zero


def round_origin(low: float, span: float) -> float:
    """The roundest number at most a tenth of the span under `low`."""
    decade = math.ceil(math.log10(abs(low)))
    steps = (factor * 10.0**power for power in range(decade, decade - 20, -1) for factor in (1, 0.5))
    origins = (float(f"{math.floor(low / step) * step:.15g}") for step in steps)
    return next((origin for origin in origins if low - 0.1 * span <= origin <= low), low)


class Origins(NamedTuple):
    width: int  # of the user's table; the counted columns come after its own
    of: dict[int, float]  # by column
    scales: Mapping[int, float] = MappingProxyType({})  # of the twins that are in another unit
    arguments: tuple[Formula, ...] = ()  # they come after the twins

    @classmethod
    def for_inputs(cls, inputs: FloatArray) -> "Origins":
        lows, highs = inputs.min(axis=0), inputs.max(axis=0)
        far = np.flatnonzero((lows < highs) & (np.minimum(np.abs(lows), np.abs(highs)) > _FAR * (highs - lows)))
        return cls(inputs.shape[1], {j: round_origin(lows[j], highs[j] - lows[j]) for j in far.tolist()})

    @property
    def twins(self) -> dict[int, int]:
        """The counted column of each far one."""
        return {column: self.width + i for i, column in enumerate(self.of)}

    def _further(self, kept: set[int]) -> list[Formula]:
        """In the user's columns. Only the twins of those `kept` lose their origins."""
        twins = [apply(ADD, variable(j), number(-o)) if j in kept and o else variable(j) for j, o in self.of.items()]
        scales = [self.scales.get(j, 1.0) for j in self.of]
        return [
            *(x if s == 1 else apply(MUL, number(s), x) for x, s in zip(twins, scales, strict=True)),
            *self.arguments,
        ]

    def extended(self, inputs: FloatArray) -> FloatArray:
        further = [evaluate(formula, inputs) for formula in self._further(set(self.of))]
        return np.column_stack([inputs, *further]) if further else inputs

    def extended_data(self, data: Dataset) -> Dataset:
        inputs, sd = self.extended(data.inputs), data.input_sd
        if sd is not None:  # carried to the further columns, to first order
            nudges = (1e-3 * sd * (np.arange(self.width) == j) for j in np.flatnonzero(sd.any(axis=0)))
            sd = 1e3 * np.sqrt(sum((self.extended(data.inputs + nudge) - inputs) ** 2 for nudge in nudges))
        return replace(data, inputs=inputs, input_sd=sd)

    def _written(self, formula: Formula, kept: set[int]) -> Formula:
        return formula.substituted([*map(variable, range(self.width)), *self._further(kept)])

    def with_arguments(self, formula: Formula) -> Formula:
        """In the user's columns and their twins."""
        columns = [*map(variable, range(self.width + len(self.of))), *self.arguments] if self.arguments else None
        return formula.substituted(columns) if columns else formula

    def expanded(self, formula: Formula) -> Formula:
        """In the user's columns."""
        return self._written(formula, set(self.of)) if self.of or self.arguments else formula

    def counted(self, formula: Formula) -> Formula:
        """With each far column written as its counted one plus the origin."""
        columns = [variable(j) for j in range(self.width + len(self.of) + len(self.arguments))]
        for column, twin in self.twins.items():
            unscaled = apply(MUL, number(1 / self.scales.get(column, 1.0)), variable(twin))
            columns[column] = apply(ADD, unscaled, number(self.of[column]))
        return formula.substituted(columns)

    def restored(self, model: Model, inputs: FloatArray) -> Model:
        """In the user's columns. A location takes its origin in: x - 2003 for x - 2000 - 3."""
        used = [
            column for column, twin in self.twins.items() if twin in model.formula.columns and column not in self.scales
        ]
        formula, kept = model.formula, set(self.of)
        if not used:
            return model._replace(formula=self.expanded(formula))
        curve = evaluate(self.expanded(formula), inputs)
        places = [*map(model.nodes_of, range(len(model.bounds))), *np.argwhere(formula.tokens == NUMBER).tolist()]
        for column in used:
            for nodes, sign in ((nodes, sign) for nodes in places for sign in (1, -1)):
                values = formula.values.copy()
                values[nodes] += sign * self.of[column]
                gaps = evaluate(self._written(Formula(formula.tokens, values), kept - {column}), inputs) - curve
                trial = model._replace(formula=Formula(formula.tokens, values))
                is_within = formula.tokens[nodes[0]] != CONSTANT or trial.is_within_bounds
                if is_within and np.abs(gaps).max() < 1e-7 * np.ptp(curve):
                    formula, kept = trial.formula, kept - {column}
                    break
        return model._replace(formula=self._written(formula, kept))
