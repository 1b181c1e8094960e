"""Makes laws and a result out of fitted models."""

import math

import numpy as np

from t4sr.arrays import FloatArray, IntArray
from t4sr.expression.evaluate import as_columns, evaluate, trace
from t4sr.expression.formula import Formula
from t4sr.expression.tree_index import TreeIndex
from t4sr.fitting.dataset import Dataset, typical_size
from t4sr.fitting.estimate import Estimate, estimate, outliers
from t4sr.fitting.likelihood import Likelihood
from t4sr.results.diagnostics import next_measurement, warnings_about
from t4sr.results.law import Law
from t4sr.results.result import Result
from t4sr.search.finish import Answer
from t4sr.search.scorer import Candidate

_ROWS_FOR_THE_CHOSEN, _ROWS_FOR_OTHERS, _ROWS_FOR_ERRORS, _ROWS_SAVED = 100_000, 1024, 10_000, 500


def _limits_at_zero(formula: Formula, inputs: FloatArray) -> dict[int, tuple[int, float]]:
    """For each node that is finite at a 0 in the data although an operand is not: the column, and its value."""
    limits, operands = {}, TreeIndex(formula).operands
    for column in formula.columns:
        if len(rows := inputs[inputs[:, column] == 0][:64]):
            values = trace(formula, as_columns(rows))[0]
            for node, own in enumerate(values):
                if np.isfinite(own).all() and np.ptp(own) == 0 and np.isinf(values[operands[node]]).any(0).all():
                    limits[node] = (column, float(own[0]))
    return limits


class Assembler:
    def __init__(self, data: Dataset, order: IntArray, likelihood: Likelihood) -> None:
        """`order` shuffles the rows."""
        self.data, self.order, self.likelihood = data, order, likelihood
        self.judged = data.rows(order[:_ROWS_FOR_ERRORS])
        self.far = np.zeros(len(order), bool)

    def set_outliers_aside(self, formula: Formula) -> None:
        self.far = outliers(formula, self.data, self.likelihood)

    def inliers(self, most: int) -> Dataset:
        return self.data.rows(self.order[~self.far[self.order]][:most])

    def law(self, fitted: Estimate, support: float | None = None) -> Law:
        inputs, y = self.judged.inputs, self.judged.y
        misses = evaluate(fitted.formula, inputs) - y
        rmse, spread = (float(np.hypot.reduce(a)) / math.sqrt(len(y)) for a in (misses, y - y.mean()))
        r2 = float(1 - np.square(rmse / spread)) if np.ptp(y) else 1.0
        return Law(fitted, self.data.names, rmse, r2, support, typical_size(y), _limits_at_zero(fitted.formula, inputs))

    def result(self, law: Law, front: list[Law], stopped: str) -> Result:
        data, sample = self.data, self.data.rows(np.sort(self.order[:_ROWS_SAVED]))
        result = Result(data.names, data.target, len(data.y), law, front, stopped, sample)
        result.outliers = data.positions[self.far].tolist()
        result.warnings = warnings_about(law, self.inliers(2000), stopped == "exact")
        return result

    def searched(self, answer: Answer, guesses: list[Candidate], stopped: str) -> Result:
        chosen = answer.chosen
        if chosen.formula.columns:
            self.set_outliers_aside(chosen.formula)
        few = self.inliers(_ROWS_FOR_OTHERS)

        def as_law(candidate: Candidate, steps: int = 60, rows: Dataset = few) -> Law:
            fitted = estimate(candidate.fit.model, rows, self.likelihood, 0 if candidate.exact else steps)
            return self.law(fitted, math.exp(min(chosen.score - candidate.score, 50.0)))

        law = as_law(chosen, min(200, 6 + 200_000 // len(self.order)), self.inliers(_ROWS_FOR_THE_CHOSEN))
        if not np.isfinite(law.predict(self.data.inputs)).all():  # the last fit has moved the edge of its domain
            law = as_law(chosen, 0, self.inliers(_ROWS_FOR_THE_CHOSEN))
        front = [law if member is chosen else as_law(member, 0 if chosen.exact else 10) for member in answer.front]
        result = self.result(law, front, "exact" if chosen.exact else stopped.replace("exact", "settled"))
        result.rivals, result.guesses = [as_law(rival) for rival in answer.rivals], [as_law(guess) for guess in guesses]
        result.next_measurement = next_measurement([law, *result.rivals], self.judged.inputs)
        return result
