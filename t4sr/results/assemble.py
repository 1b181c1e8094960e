"""Makes laws and a result out of an answer."""

import math
from dataclasses import replace

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.expression.evaluate import as_columns, trace
from t4sr.expression.formula import Formula
from t4sr.expression.tree_index import TreeIndex
from t4sr.expression.writing import Written
from t4sr.inference.answer import Answer, Finding
from t4sr.inference.fitted_rows import FittedRows
from t4sr.model.like_terms import family_of
from t4sr.model.model import Model
from t4sr.prior.catalogue import Catalogue
from t4sr.prior.experiments import Kind
from t4sr.prior.units import Units
from t4sr.results.columns import Columns
from t4sr.results.diagnostics import APPROXIMATION, contradiction, next_measurement, warnings_about
from t4sr.results.known_constants import known_product
from t4sr.results.law import Law
from t4sr.results.result import Result
from t4sr.results.sample import Sample, rows_to_show
from t4sr.runtime.arrays import BoolArray, FloatArray, IntArray
from t4sr.runtime.wording import shortened

_ROWS_FOR_ERRORS, _ROWS_FOR_WARNINGS = 10_000, 2000
_REFUTED = 0.01  # a support
_ROWS_KEPT_WHOLE, _CELLS_KEPT_WHOLE = 2000, 50_000  # for profile limits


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
    """For a table. Another kind of data overrides how a law is measured, which rows are kept, and the diagnosis."""

    def __init__(
        self,
        data: Dataset,
        order: IntArray,
        units: Units | None,
        columns: Columns | None = None,
        catalogue: Catalogue | None = None,
    ) -> None:
        """`order` shuffles the rows."""
        self.data, self.order, self.units, self.columns = data, order, units, columns or Columns.of(data)
        self.catalogue = catalogue or Catalogue(False)
        self.kind: Kind | None = None  # of the experiment, once a form is chosen
        self.judged = data.rows(order[:_ROWS_FOR_ERRORS])

    def draft(self, formula: Formula) -> str:
        """As text, while the search goes on."""
        return Written(formula, self.data.names, [f"{value:.4g}" for value in formula.constants]).text()

    def _measured(self, found: Finding, far: BoolArray) -> Law:
        fitted, data, rows = found.posterior, self.data, self.judged.rows(self.judged.is_measured)
        misses = fitted.predict(rows.inputs, rows.groups) - rows.y
        rmse, deviation = (float(np.hypot.reduce(a)) / math.sqrt(len(a)) for a in (misses, rows.y - rows.y.mean()))
        r2 = float(1 - np.square(rmse / deviation)) if np.ptp(rows.y) else 1.0
        on_some, chi_squared = FittedRows(fitted, self._inliers(far, _ROWS_FOR_ERRORS)), None
        if data.sigma is not None and fitted.noise.is_continuous:
            plain = fitted._replace(noise=fitted.noise.as_stated())
            chi_squared = FittedRows(plain, data.rows(~far)).chi_squared(data.sigma)
        limits = _limits_at_zero(fitted.formula, rows.inputs)
        named, derived = self.catalogue.as_called(fitted.model.with_names_in_order(), self.kind)
        measures = rmse, r2, found.support, found.error, chi_squared
        return Law(fitted._replace(model=named), self.columns, *measures, limits, aicc=on_some.aicc(), _derived=derived)

    def _inliers(self, far: BoolArray, most: int) -> Dataset:
        return self.data.rows(self.order[~far[self.order]][:most])

    def _to_balance(self, found: Finding) -> tuple[Units | None, Model]:
        """The units, and what has to have that of their target."""
        return self.units, (found.searched or found.posterior.model).with_values(found.posterior.model.values)

    def _law(self, found: Finding, far: BoolArray) -> Law:
        law, (stated, model) = self._measured(found, far), self._to_balance(found)
        units = stated and stated.of_constants(model)
        for (name, row), unit, varies in zip(law._intervals.items(), units or (), found.posterior.varies, strict=False):
            law.units[name] = unit.text
            if not varies and (product := known_product(row.value, row.high - row.value, unit)):
                law.consistent_with[name] = product
        return law

    def _rows_to_keep(self) -> IntArray:
        if len(self.order) <= _ROWS_KEPT_WHOLE and self.data.inputs.size <= _CELLS_KEPT_WHOLE:
            return np.arange(len(self.order))
        return rows_to_show(self.data, self.order)

    def _diagnose(self, result: Result, answer: Answer) -> None:
        inliers = self._inliers(answer.outliers, _ROWS_FOR_WARNINGS)
        if answer.stopped != "exact":
            rows = FittedRows(result.law._posterior, self._inliers(answer.outliers, _ROWS_FOR_ERRORS))
            result.lack_of_fit = rows.lack_of_fit()
            if difference := rows.strongest_difference():
                result.strongest_difference = {result.law._constant_names[difference[0]]: difference[1]}
        if answer.is_approximation:
            result.warnings.append(APPROXIMATION)
        result.warnings += [*contradiction(answer.contradicted), *answer.warnings]
        result.warnings += warnings_about(result.law, inliers, answer.stopped == "exact")
        result.next_measurement = next_measurement([result.law, *result.rivals], self.judged.inputs)

    def result(self, answer: Answer) -> Result:
        data, kept = self.data, self._rows_to_keep()
        far = answer.outliers.reshape(len(data.y), -1).any(axis=1)
        self.columns = replace(self.columns, sample=Sample(data.rows(kept), far[kept], len(kept) == len(data.y)))
        self.kind = self.catalogue.assumed(answer.chosen.posterior.model)
        law = self._law(answer.chosen, answer.outliers)
        front, rivals, guesses = (
            [law if found is answer.chosen else self._law(found, answer.outliers) for found in some]
            for some in (answer.front or [answer.chosen], answer.rivals, answer.guesses)
        )
        result = Result(data.names, data.target, len(data.y), law, front, answer.stopped, rivals)
        titles = [found.posterior.model.title for found in answer.guesses]
        result.guesses = [own for own, title in zip(guesses, titles, strict=True) if not title]
        usual = [own for own, title in zip(guesses, titles, strict=True) if self.kind and title in self.kind.usual]
        result.usual_models = sorted(usual, key=lambda own: -(own.support or 0.0))
        result._alternatives = [
            Law(own.posterior, self.columns, math.nan, math.nan, own.support) for own in answer.alternatives
        ]
        result.outliers, result.notes = sorted(data.positions[far].tolist()), [*data.notes, *answer.notes]
        result.units = data.stated_units
        if data.lines is not None and result.outliers:
            result.outlier_lines = data.lines[result.outliers].tolist()
            if data.has_groups and data.groups is not None:
                labels = dict.fromkeys(data.labels[place] for place in data.groups[far])
                result.notes.append(f"The outliers are in the groups {shortened(labels)}.")
        self._diagnose(result, answer)
        if (kind := self.kind) and (experiment := self.catalogue.experiment):
            result.experiment, result.experiment_was_stated = kind.name, experiment.is_stated
            model = answer.chosen.posterior.model
            is_listed = (family_of(model.terms).title if model.terms else model.title) in (*kind.usual, *kind.also)
            if (
                experiment.is_stated
                and not is_listed
                and all((own.support or 0.0) < _REFUTED for own in result.usual_models)
            ):
                result.warnings += [f"The usual models of {kind.name} do not fit these data."] * bool(
                    result.usual_models
                )
        units, model = self._to_balance(answer.chosen)
        if answer.stopped == "given" and units and not units.judge(model)[1]:
            result.warnings.append("The formula does not balance in these units, whatever those of its constants are.")
        return result
