"""Makes laws and a result out of fitted models."""

import math

import numpy as np

from t4sr.arrays import FloatArray, IntArray
from t4sr.expression.evaluate import as_columns, evaluate, trace
from t4sr.expression.formula import Formula
from t4sr.expression.tree_index import TreeIndex
from t4sr.fitting.dataset import Dataset
from t4sr.fitting.estimate import Estimate, estimate, outliers
from t4sr.fitting.evidence import Evidence
from t4sr.fitting.fit import Fit
from t4sr.fitting.likelihood import Likelihood
from t4sr.fitting.model import Model
from t4sr.prior.knowledge import Knowledge
from t4sr.results.columns import Columns
from t4sr.results.diagnostics import APPROXIMATION, contradiction, next_measurement, warnings_about
from t4sr.results.known_constants import known_product
from t4sr.results.law import Law
from t4sr.results.result import Result
from t4sr.search.finish import Answer
from t4sr.search.scorer import Scorer
from t4sr.search.weighing import Weighed
from t4sr.wording import shortened

_ROWS_FOR_THE_CHOSEN, _ROWS_FOR_OTHERS, _ROWS_FOR_ERRORS, _ROWS_SAVED = 100_000, 1024, 10_000, 500
_GROUPS_SAVED = 20
MOST_ALTERNATIVES, LEAST_SUPPORT = 15, 2e-3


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
    def __init__(self, data: Dataset, order: IntArray, known: Knowledge) -> None:
        """`order` shuffles the rows."""
        self.data, self.order, self.columns = data, order, Columns.of(data)
        self.known = known
        self.judged = data.rows(order[:_ROWS_FOR_ERRORS])
        self.far = np.zeros(len(order), bool)

    def set_outliers_aside(self, formula: Formula, likelihood: Likelihood) -> None:
        self.far = outliers(formula, self.data, likelihood)

    def inliers(self, most: int) -> Dataset:
        return self.data.rows(self.order[~self.far[self.order]][:most])

    def _chi_squared(self, fitted: Estimate) -> float | None:
        """Of the rows that were fitted."""
        if self.data.sigma is None:
            return None
        misses = (fitted.predict(self.data.inputs, self.data.groups) - self.data.y) * self.data.weight / self.data.sigma
        return float(np.sum(misses[~self.far] ** 2))

    def law(
        self, fitted: Estimate, support: float | None = None, misfit: float | None = None, searched: Model | None = None
    ) -> Law:
        """`searched` is its model in the search's columns."""
        inputs, y, formula = self.judged.inputs, self.judged.y, fitted.formula
        rmse, spread = (
            float(np.hypot.reduce(a)) / math.sqrt(len(y))
            for a in (fitted.predict(inputs, self.judged.groups) - y, y - y.mean())
        )
        r2 = float(1 - np.square(rmse / spread)) if np.ptp(y) else 1.0
        law = Law(
            fitted._replace(model=fitted.model.with_names_in_order()),
            self.columns,
            rmse,
            r2,
            support,
            misfit,
            self._chi_squared(fitted),
            _limits_at_zero(formula, inputs),
        )
        units = self.known.units and self.known.units.of_constants(
            (searched or fitted.model).with_values(fitted.model.values)
        )
        for (name, row), unit, varies in (
            zip(law._intervals.items(), units, fitted.varies, strict=True) if units else ()
        ):
            law.units[name] = unit.text
            if not varies and (product := known_product(row.value, row.high - row.value, unit)):
                law.consistent_with[name] = product
        return law

    def _shown(self) -> IntArray:
        """Rows for the plots, at random: of a few groups, if there are many."""
        if self.data.groups is None:
            return self.order
        some = np.linspace(0, len(self.data.labels) - 1, _GROUPS_SAVED).round()
        return self.order[np.isin(self.data.groups[self.order], some)]

    def result(self, law: Law, front: list[Law], stopped: str) -> Result:
        data, sample = self.data, self.data.rows(np.sort(self._shown()[:_ROWS_SAVED]))
        result = Result(data.names, data.target, len(data.y), law, front, stopped, sample, notes=list(data.notes))
        result.outliers = data.positions[self.far].tolist()
        if data.lines is not None and result.outliers:
            result.outlier_lines = data.lines[result.outliers].tolist()
            if data.groups is not None:
                labels = dict.fromkeys(data.labels[place] for place in data.groups[self.far])
                result.notes.append(f"The outliers are in the groups {shortened(labels)}.")
        result.warnings, result.units = warnings_about(law, self.inliers(2000), stopped == "exact"), data.stated_units
        if stopped == "given" and self.known.units and not self.known.units.judge(law._estimate.model)[1]:
            result.warnings.append("The formula does not balance in these units, whatever those of its constants are.")
        return result

    def searched(self, answer: Answer, scorer: Scorer, stopped: str) -> Result:
        chosen, objective = answer.ranked[0], scorer.objective
        is_exact = chosen.candidate.exact

        def restored(fit: Fit) -> Model:
            return scorer.prior.origins.restored(fit.model, self.judged.inputs[:256])

        if chosen.candidate.formula.columns and not answer.is_approximation:
            self.set_outliers_aside(restored(chosen.likeliest.robust).formula, chosen.likeliest.likelihood)
        few = self.inliers(_ROWS_FOR_OTHERS)

        def as_law(form: Weighed, steps: int = 30, rows: Dataset = few) -> Law:
            found = form.likeliest
            fitted = estimate(
                restored(found.fit), rows, found.likelihood, 0 if is_exact and form.candidate.exact else steps
            )
            if not self.known.has_the_shape(fitted.formula):  # the last fit has crossed the line
                fitted = estimate(restored(form.candidate.fit), rows, found.likelihood, 0)
            return self.law(
                fitted,
                math.exp(min(chosen.score - form.score, 50.0)),
                objective.typical_error(form.candidate.fit),
                found.fit.model,
            )

        law = as_law(chosen, min(200, 6 + 200_000 // len(self.order)), self.inliers(_ROWS_FOR_THE_CHOSEN))
        if not np.isfinite(evaluate(law._estimate.formula, self.data.inputs)).all():
            law = as_law(chosen, 0, self.inliers(_ROWS_FOR_THE_CHOSEN))  # the last fit moved the edge of its domain
        front = [law if form is chosen else as_law(form, 0 if is_exact else 5) for form in answer.front]
        result = self.result(law, front, "exact" if is_exact else stopped.replace("exact", "settled"))
        result.rivals, result.guesses = list(map(as_law, answer.rivals)), list(map(as_law, answer.guesses))
        result.next_measurement = next_measurement([law, *result.rivals], self.judged.inputs)
        result.warnings[:0] = contradiction(answer.contradicted)
        if answer.is_approximation:
            result.warnings.insert(0, APPROXIMATION)
        for support, found in [] if is_exact else _likely_fits(answer.ranked):
            is_chosen = found is chosen.likeliest
            fitted = law._estimate if is_chosen else estimate(restored(found.fit), few, found.likelihood, 5)
            result._alternatives.append(Law(fitted, self.columns, math.nan, math.nan, support))
        return result


def _likely_fits(ranked: list[Weighed]) -> list[tuple[float, Evidence]]:
    """Forms with each kind of noise, by their support: the chosen one first, then the likeliest."""
    first, *others = [(math.exp(ranked[0].score - score), found) for form in ranked for score, found in form.scores]
    others.sort(key=lambda pair: -pair[0])
    return [first, *(pair for pair in others[:MOST_ALTERNATIVES] if pair[0] > LEAST_SUPPORT)]
