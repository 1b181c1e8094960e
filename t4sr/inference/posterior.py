"""What the data say of a model's constants: their values, their covariance, and the noise that is left."""

from typing import NamedTuple

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.data.labels import UNSEEN
from t4sr.expression.evaluate import evaluate, value_and_jacobian
from t4sr.expression.formula import Formula
from t4sr.expression.operators import CONSTANT
from t4sr.model.layout import Layout
from t4sr.model.model import Model
from t4sr.noise.noise import Noise
from t4sr.runtime.arrays import BoolArray, FloatArray, IntArray


class ByGroup(NamedTuple):
    """All of a model's constants as each group has them."""

    varies: BoolArray
    values: FloatArray  # [group, constant]
    factors: FloatArray  # [group, constant, constant], each like `Posterior.factor`
    between_sd: FloatArray  # each constant's standard deviation over the groups
    shrunk: BoolArray  # the groups whose own rows do not fix their values
    mean_error: FloatArray  # of each constant's mean over the groups
    is_log: BoolArray  # the constants that vary by factors, and whose mean is the geometric one
    prior_sd: FloatArray  # [group, constant]: with which a shrunk group was drawn to `prior_mean`; else infinite
    prior_mean: FloatArray


class Flow(NamedTuple):
    """What a system needs to be integrated as it was fitted: a start for each piece of each run."""

    layout: Layout
    titles: list[str | None]  # of its equations, in the catalogue
    sizes: FloatArray  # of the integrated variables
    runs: IntArray  # of the pieces
    times: FloatArray  # at which they start
    starts: FloatArray  # [piece, variable]
    factors: FloatArray  # [piece, n, n] of the covariance of the constants and then the start
    doses: FloatArray  # like `Record.doses`, with the run as a further column

    def doses_of(self, run: int) -> FloatArray:
        return self.doses[self.doses[:, -1] == run, :-1]

    def first_piece(self, run: int) -> int:
        return int(np.argmax(self.runs == run))


class Posterior(NamedTuple):
    """With groups, `model` and `factor` are those of a new group: the means, and how far it may be from them."""

    model: Model
    factor: FloatArray  # a matrix whose product with its transpose is the constants' covariance
    undetermined: BoolArray  # the constants that the data cannot tell apart, or say nothing of
    noise: Noise
    freedom: int  # rows, less constants
    by_group: ByGroup | None = None  # only if some constant varies
    flow: Flow | None = None  # only for a system, whose formula is the sum of its equations

    @property
    def formula(self) -> Formula:
        return self.model.formula

    @property
    def errors(self) -> FloatArray:
        return np.where(self.undetermined, np.inf, np.hypot.reduce(self.factor, axis=1, initial=0.0))

    @property
    def varies(self) -> BoolArray:
        return self.by_group.varies if self.by_group else np.zeros(len(self.factor), bool)

    def of_group(self, place: int) -> "Posterior":
        if not self.by_group or place == UNSEEN:
            return self._replace(by_group=None)
        model = self.model.with_values(self.by_group.values[place])
        return self._replace(model=model, factor=self.by_group.factors[place], by_group=None)

    def _by_row(self, inputs: FloatArray, groups: IntArray) -> FloatArray:
        """The inputs, with the constants of each row's group as further columns. `UNSEEN` picks the means."""
        assert self.by_group
        return np.hstack([inputs, np.vstack([self.by_group.values, self.model.values])[groups]])

    def predict(self, inputs: FloatArray, groups: IntArray | None = None) -> FloatArray:
        if groups is None or not self.by_group:
            return evaluate(self.formula, inputs).clip(*self.noise.mean_range)
        return evaluate(self.model.as_inputs(inputs.shape[1]), self._by_row(inputs, groups)).clip(
            *self.noise.mean_range
        )

    def deviations(self, inputs: FloatArray, groups: IntArray | None = None) -> tuple[FloatArray, FloatArray]:
        """At each row, the standard deviation of the formula's value, and that of the noise."""
        if groups is None or not self.by_group:
            value, jacobian = value_and_jacobian(self.formula, inputs)
            effects = np.nan_to_num(jacobian) @ self.factor[self.model.ties]
        else:
            formula, nodes = self.model.as_inputs(inputs.shape[1]), self.formula.tokens == CONSTANT
            value, jacobian = value_and_jacobian(formula, self._by_row(inputs, groups), nodes)
            factors = np.concatenate([self.by_group.factors, self.factor[None]])
            effects = np.zeros((len(inputs), len(self.factor)))
            for slopes, constant in zip(np.nan_to_num(jacobian).T, self.model.ties, strict=True):
                effects += slopes[:, None] * factors[groups, constant]
        return np.hypot.reduce(effects, axis=1, initial=0.0), self.noise.std(value, groups)

    def residuals(self, data: Dataset) -> FloatArray:
        return self.noise.residuals(self.predict(data.inputs, data.groups), data)
