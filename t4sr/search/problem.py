"""One table with the user's limits, and the score of a formula on it."""

import math
import time
from dataclasses import dataclass, field

import numpy as np

from t4sr.arrays import BoolArray, FloatArray, IntArray
from t4sr.expression import operators as op
from t4sr.expression.algebra import Sum, skeleton
from t4sr.expression.evaluate import BLOCK, evaluate_columns, trace
from t4sr.expression.formula import Formula
from t4sr.expression.normal_form import loosened, to_formula, to_normal_form
from t4sr.expression.numbers import recognised
from t4sr.search.batch import Batch, bulk_of, screen, structure_cost
from t4sr.search.fit import UNDEFINED, Fit, Sample, fit_constants, make_sample
from t4sr.search.noise import ADDITIVE, DEGREES, Noise, gentle, handicap, noise_models, typical_size
from t4sr.search.poles import has_pole, points_between

CONFIRMING_ROWS = 8 * BLOCK
_EXACT = -1e6
_OUTLIER_COST = 6.0  # in nats, beyond that of a value drawn from the whole range of y

# Work is counted in units of about a second of one core, from what is done and never from a clock.
_WORK_PER_NODE_AND_ROW = 5e-10
_WORK_PER_NODE_ASSESSED = 1.2e-5


@dataclass(eq=False)
class Candidate:
    key: str  # shared by formulas that differ only in their fitted constants
    fit: Fit
    bulk: float  # the cost of its form, for the search
    cost: float  # in nats, of writing the formula down
    misfit: float  # minus the log of the likelihood, averaged over the values that the constants could have had
    exact: bool
    defined: bool  # on every row that it was fitted to
    origin: str = ""  # the move that made it
    visits: dict[str, int] = field(default_factory=dict)

    @property
    def formula(self) -> Formula:
        return self.fit.formula

    @property
    def score(self) -> float:
        """The length of the description. Exact formulas come before all others, and differ only by their cost."""
        return self.cost + (_EXACT + 4 * len(self.fit.precision) if self.exact else self.misfit)


class Problem:
    def __init__(
        self,
        inputs: FloatArray,
        y: FloatArray,
        weight: FloatArray,
        allowed: BoolArray,
        max_size: int,
        rng: np.random.Generator,
    ) -> None:
        """`weight` multiplies each row's residual. `allowed` says of each token whether formulas may hold it."""
        self.inputs, self.y, self.weight = inputs, y, weight / typical_size(weight)
        self.allowed, self.max_size, self.work = allowed, max_size, 0.0
        self.deadline = math.inf  # by time.perf_counter: tidying stops there
        self.order = rng.permutation(len(y))
        self.positive = (inputs.min(axis=0) >= 0).tolist()
        self.useful = _distinct_columns(inputs[self.order[: 8 * CONFIRMING_ROWS]])
        self.variable_cost = math.log(max(len(self.useful), 1))
        are_counts = np.array_equal(y, np.rint(y)) and np.abs(y).max() < 2**24
        single = np.array_equal(y, y.astype(np.float32)) and not are_counts
        self.rounding = 2.0**-24 if single else 2.0**-53
        self.floor = 2 * self.rounding + 2e-15
        self.weighted = bool(np.ptp(weight) > 0)
        self.between = points_between(inputs[self.order[:CONFIRMING_ROWS]], rng)
        self.use(ADDITIVE if self.weighted else gentle(noise_models(y)[0], y))

    def is_late(self) -> bool:
        return time.perf_counter() > self.deadline

    def sample(self, rows: IntArray, noise: Noise) -> Sample:
        return make_sample(self.inputs[rows], self.y[rows], self.weight[rows], noise, self.floor)

    def use(self, noise: Noise, confirming_rows: int = CONFIRMING_ROWS) -> None:
        """Scores from before a call cannot be compared with those after it."""
        self.noise = noise
        self.few = self.sample(self.order[:BLOCK], gentle(noise, self.y))
        self.many = self.sample(self.order[:confirming_rows], noise)
        spread = np.ptp((self.many.goal if noise.additive else np.arcsinh(self.many.y / noise.knee))[: self.many.rows])
        self._outlier_loss = math.log(max(spread, self.floor)) + _OUTLIER_COST

    def likeliest_noise(self, formula: Formula) -> Noise:
        """The model that the formula's residuals favour. The user's own weights leave none to choose."""
        rows = self.order[: self.many.rows]

        def score(noise: Noise) -> float:
            sample = self.sample(rows, noise)
            stretch = 1 / sample.unit if noise.additive else noise.size_at(sample.y)
            loss = fit_constants(formula, sample).loss + np.log(stretch[: len(rows)]).mean()
            return len(rows) * loss + handicap(noise, len(rows)) - 1.0 * (noise == self.noise)

        self.work += 3e-3
        return ADDITIVE if self.weighted else min(noise_models(self.y[rows]), key=score)

    def screen(
        self, batch: Batch, sample: Sample, seen: IntArray | None = None, steps: int = 35, bar: float = np.inf
    ) -> tuple[FloatArray, FloatArray]:
        """Fits the batch in place; returns the losses and bulks."""
        allowed = self.allowed | (np.arange(len(self.allowed)) == op.POW)  # which whole powers are written with
        if seen is None:
            allowed, seen = np.ones_like(allowed), np.zeros(256, np.int64)
        losses, costs, evaluated = screen(batch, sample, allowed, seen, steps, bar, self.variable_cost)
        self.work += 1e-4 + evaluated * _WORK_PER_NODE_AND_ROW
        return losses, costs

    def normalised(self, formula: Formula, loosen: bool = True, pivot: int | None = None) -> Sum | None:
        self.work += _WORK_PER_NODE_ASSESSED * formula.size
        try:
            terms = to_normal_form(formula, self.positive)
            return loosened(terms, pivot) if loosen else terms
        except (ArithmeticError, ValueError):
            return None

    def terms(self, candidate: Candidate) -> Sum:
        return self.normalised(candidate.formula, loosen=False) or ()

    def permits(self, formula: Formula) -> bool:
        tokens = formula.tokens.copy()
        for node in np.flatnonzero(tokens == op.POW):
            exponent = formula.end_of(node + 1)
            if tokens[exponent] == op.NUMBER and formula.values[exponent] % 1 == 0:
                tokens[node] = op.MUL
        return formula.size <= self.max_size and bool(self.allowed[tokens].all())

    def assess(self, terms: Sum | None, steps: int = 100) -> Candidate | None:
        """Fits the formula's constants on the confirming rows, and scores it. None if it cannot be a law."""
        if terms is None:
            return None
        formula, rows = to_formula(terms), self.many.rows
        if len(formula.constants) > max(rows - 2, 1) or formula.size > 2 * self.max_size + 8:
            return None
        fit = fit_constants(formula, self.many, steps)
        self.work += _WORK_PER_NODE_ASSESSED * (formula.size + 10)
        self.work += _WORK_PER_NODE_AND_ROW * (fit.steps + 2) * (formula.size + 20) * len(self.many.y)
        if not np.isfinite(fit.formula.values).all() or not np.isfinite(fit.precision).all():
            return None
        defined = not (fit.residuals == UNDEFINED * self.many.weight[:rows]).any()
        cost = structure_cost(formula.tokens, self.variable_cost) + _cost_of_numbers(formula)
        key, bulk = skeleton(terms), bulk_of(formula.tokens, self.variable_cost) - _credit_for_ones(fit.formula)
        if defined and self._is_exact(fit):
            return Candidate(key, fit, bulk, cost, rows * math.log(self.floor), True, True)
        misfit = self._misfit(fit) + _cost_of_precision(fit.precision)
        if has_pole(fit.formula, self.between, self.many.y):
            misfit += 6 + 0.05 * rows
        return Candidate(key, fit, bulk, cost, misfit, False, defined)

    def _misfit(self, fit: Fit) -> float:
        """Minus the log-likelihood, where up to a tenth of the rows may be written off as outliers."""
        losses = math.log(fit.scale) + (DEGREES + 1) / 2 * np.log1p((fit.residuals / fit.scale) ** 2 / DEGREES)
        excess = losses[losses > self._outlier_loss] - self._outlier_loss
        return float(losses.sum() - np.sort(excess)[::-1][: len(losses) // 10].sum())

    def rounding_only(self, fit: Fit) -> BoolArray:
        """For each confirming row, whether rounding, of the data or within the formula, explains its residual."""
        sample = self.many
        values, influence = trace(fit.formula, sample.columns)
        effects = np.nan_to_num(np.abs(values * influence))
        of_data = effects[np.isin(fit.formula.tokens, (op.VARIABLE, op.CONSTANT))].sum(0) + np.abs(sample.y)
        bound = 4 * 2.0**-53 * effects.sum(0) + 1.5 * self.rounding * of_data
        bound += self.floor * (1 / sample.unit if sample.additive else self.noise.size_at(sample.y))
        return (np.abs(values[0] - sample.y) <= bound)[: sample.rows]

    def _is_exact(self, fit: Fit) -> bool:
        if fit.scale > 1e3 * self.floor or self.many.rows < 2 * len(fit.precision) + 1:
            return False
        return bool(self.rounding_only(fit).mean() >= 0.995)

    def loss_on_few(self, formula: Formula) -> float:
        return fit_constants(formula, self.few, 3).loss

    def values(self, formula: Formula) -> FloatArray:
        """On the confirming rows, filled up to whole blocks."""
        return evaluate_columns(formula, self.many.columns)


def _credit_for_ones(formula: Formula) -> float:
    """A constant that the fit has left near 1 or -1 is a sign of the right form, and may yet be dropped."""
    return 2.0 * np.count_nonzero(np.abs(np.abs(formula.constants) - 1) < 0.02)


def _distinct_columns(inputs: FloatArray) -> list[int]:
    """The columns that vary, without copies of earlier ones."""
    firsts = {inputs[:, j].tobytes(): j for j in reversed(range(inputs.shape[1])) if np.ptp(inputs[:, j]) > 0}
    return sorted(firsts.values())


def _cost_of_numbers(formula: Formula) -> float:
    simple = map(recognised, formula.values[formula.tokens == op.NUMBER].tolist())
    # Laws have small exponents. Over a narrow range, a large one is an exponential in disguise.
    exponents = [abs(formula.values[formula.end_of(node + 1)]) for node in np.flatnonzero(formula.tokens == op.POW)]
    steepness = sum(3 * math.log(exponent / 4) for exponent in exponents if exponent > 4)
    return steepness + sum(min(number.cost, 2.5 + 0.2 * number.cost) if number else 5.0 for number in simple)


def _cost_of_precision(precision: FloatArray) -> float:
    """Laplace's factor: the log of how much narrower the constants' range is after the fit than before it."""
    diagonal = 1 + precision.diagonal()
    correlation = (precision + np.diag(1 + 1e-13 * diagonal)) / np.outer(np.sqrt(diagonal), np.sqrt(diagonal))
    return 0.5 * float(np.log(diagonal).sum() + np.linalg.slogdet(correlation)[1])
