"""Makes laws and a result out of fitted formulas."""

import math
from itertools import count, islice

import numpy as np

from t4sr.arrays import IntArray
from t4sr.expression.evaluate import evaluate
from t4sr.expression.formula import Formula
from t4sr.results.doubts import next_measurement, warnings_about
from t4sr.results.estimate import Estimate, Measurements, estimate, outliers
from t4sr.results.law import Law
from t4sr.results.result import Result
from t4sr.search.finish import Answer
from t4sr.search.noise import Noise
from t4sr.search.problem import Candidate
from t4sr.validation import Training

_ROWS_FOR_THE_CHOSEN, _ROWS_FOR_OTHERS, _ROWS_FOR_ERRORS, _ROWS_SAVED = 100_000, 1024, 10_000, 500


class Assembler:
    def __init__(self, data: Training, order: IntArray, noise: Noise) -> None:
        """`order` shuffles the rows."""
        self.data, self.order, self.noise = data, order, noise
        self.all = Measurements(data.inputs, data.y, data.weight)
        self.judged = self.all.rows(order[:_ROWS_FOR_ERRORS])
        self.far = np.zeros(len(order), bool)

    def set_outliers_aside(self, formula: Formula) -> None:
        self.far = outliers(formula, self.all, self.noise)

    def inliers(self, most: int) -> Measurements:
        return self.all.rows(self.order[~self.far[self.order]][:most])

    def law(self, fitted: Estimate, constant_names: list[str], support: float | None = None) -> Law:
        inputs, y, _ = self.judged
        rmse, spread = (
            np.hypot.reduce(a) / math.sqrt(len(y)) for a in (evaluate(fitted.formula, inputs) - y, y - y.mean())
        )
        r2 = 1 - (rmse / spread) ** 2 if np.ptp(y) else 1.0
        return Law(fitted, self.data.names, constant_names, float(rmse), float(r2), support)

    def result(self, law: Law, front: list[Law], stopped: str) -> Result:
        data, sample = self.data, self.all.rows(np.sort(self.order[:_ROWS_SAVED]))
        result = Result(data.names, data.target, len(data.y), law, front, stopped, sample)
        result.outliers = data.positions[self.far].tolist()
        if stopped != "exact" and law.rmse > 1e-13 * np.abs(data.y).max():
            result.warnings = warnings_about(law, self.inliers(2000))
        return result

    def searched(self, answer: Answer, guesses: list[Candidate], stopped: str) -> Result:
        chosen = answer.chosen
        if chosen.formula.columns:
            self.set_outliers_aside(chosen.formula)
        few = self.inliers(_ROWS_FOR_OTHERS)

        def as_law(candidate: Candidate, evaluations: int = 30, rows: Measurements = few) -> Law:
            ties = np.arange(len(candidate.formula.constants))
            fitted = estimate(candidate.formula, ties, rows, self.noise, 0 if candidate.exact else evaluations)
            names = islice((f"c{i}" for i in count(1) if f"c{i}" not in self.data.names), len(ties))
            return self.law(fitted, list(names), math.exp(min(chosen.score - candidate.score, 50.0)))

        law = as_law(chosen, min(100, 3 + 50_000 // len(self.order)), self.inliers(_ROWS_FOR_THE_CHOSEN))
        if not np.isfinite(law.predict(self.data.inputs)).all():  # the last fit has moved the edge of its domain
            law = as_law(chosen, 0, self.inliers(_ROWS_FOR_THE_CHOSEN))
        front = [law if member is chosen else as_law(member, 0 if chosen.exact else 5) for member in answer.front]
        result = self.result(law, front, "exact" if chosen.exact else stopped.replace("exact", "settled"))
        result.rivals, result.guesses = [as_law(rival) for rival in answer.rivals], [as_law(guess) for guess in guesses]
        result.next_measurement = next_measurement([law, *result.rivals], self.judged.inputs)
        return result
