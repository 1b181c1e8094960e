"""The probability of each form, given the data: its prior cost against its evidence."""

import math

import numpy as np

from t4sr.inference.discrepancy import gain_by_discrepancy
from t4sr.inference.evidence import Evidence, evidence
from t4sr.inference.objective import Objective
from t4sr.inference.structured_evidence import Kinds, structured, structures_to_weigh
from t4sr.noise import choice
from t4sr.noise.residuals import chance_of_structure, neighbour_correlation
from t4sr.prior.cost import is_a_heap
from t4sr.search.named import is_proper
from t4sr.search.scorer import Candidate, Scorer
from t4sr.search.selection import score_of

_SYSTEMATIC = (0.5, 0.85)  # correlations of neighbouring residuals: if they are tiny, and at any size
_NO_NOISE = 0.01  # a chance of structure in the residuals
_TINY = 2e-3  # residuals, as a share of the range of y
_HEAVIEST_TAILS = 10.0  # the RMS of an approximation's residuals, over their robust size

Scores = list[tuple[float, Evidence]]  # minus the log of the probability with each kind of noise


def _relative_error(objective: Objective, candidate: Candidate) -> float:
    return math.exp(candidate.fit.loss) / objective.noise.value_range(objective.confirmed.y)


def is_approximation(scorer: Scorer, best: Candidate) -> bool:
    """Whether what even the best formula leaves over is its own error, and not noise."""
    objective = scorer.objective
    if best.exact or not best.formula.columns or not objective.noise.is_continuous:
        return False
    inputs, residuals = objective.confirmed.inputs[:, best.formula.columns], best.fit.residuals
    if columns := objective.confirmed.replicated_in([]):  # replicates may share their noise
        order, settings = objective.confirmed.by_setting(columns)
        inputs = inputs[order[np.unique(settings, return_index=True)[1]]]
        residuals = np.bincount(settings, residuals[order]) / np.bincount(settings)
    if is_a_heap(best.formula, best.cost) and chance_of_structure(residuals, inputs.T).min() < _NO_NOISE:
        return True  # a heap of terms, and still not enough
    return neighbour_correlation(residuals, inputs) > _SYSTEMATIC[_relative_error(objective, best) > _TINY]


def unweighed(scorer: Scorer, candidate: Candidate, score: float) -> Scores:
    return [(score, Evidence(candidate.fit, candidate.fit, scorer.objective.noise, candidate.misfit))]


def _cost(scorer: Scorer, candidate: Candidate) -> float:
    model = candidate.fit.model
    final = scorer.prior.final_cost(model, scorer.objective.confirmed, bool(model.title) and not is_proper(candidate))
    return math.inf if candidate.broken else candidate.unit_cost + final


def understatement(candidate: Candidate) -> float:
    """Of an approximation's error by a robust loss, which hardly sees a pole."""
    overall = np.hypot.reduce(candidate.fit.residuals) / len(candidate.fit.residuals) ** 0.5
    return float(np.fmax(1.0, overall / (_HEAVIEST_TAILS * np.exp(candidate.fit.loss))))


def as_approximation(scorer: Scorer, candidate: Candidate) -> Scores:
    """Errors that are alike from row to row count as a few rows, and far digits not at all."""
    options = scorer.options
    error, rows = _relative_error(scorer.objective, candidate) * understatement(candidate), scorer.objective.rows
    few = min(options.rows_of_an_approximation, rows)
    more = min(options.rows_of_gross_errors * (len(scorer.prior.columns) - 1), rows - few)
    misfit = few * math.log(math.hypot(error, options.finest_approximation)) + more * math.log(
        math.hypot(error, options.gross_error)
    )
    return unweighed(scorer, candidate, score_of(_cost(scorer, candidate) + 2 * len(candidate.fit.precision), misfit))


def structures_of(scorer: Scorer, closest: Candidate) -> Kinds | None:
    """Those that every form is weighed with; None if the rows are plain."""
    return structures_to_weigh(unweighed(scorer, closest, 0.0)[0][1], scorer.objective)


def _with_all_errors(found: Evidence, objective: Objective, kinds: Kinds | None) -> Evidence:
    """A drift and a discrepancy explain the same thing, so a form gets the better of the two."""
    data, fit = objective.confirmed if found.far is None else objective.confirmed.rows(~found.far), found.fit
    if found.misfit == math.inf or choice.stated_structures(objective.data):
        return found if kinds is None else structured(found, objective, kinds)
    slopes, columns = fit.jacobian[:, : len(data.y)], fit.formula.columns if found.noise.is_continuous else []
    gain = gain_by_discrepancy(fit.residuals, slopes, data, columns, found.noise.signal(data.y))
    least = math.inf if kinds is None else structured(found, objective, kinds).misfit
    return found._replace(misfit=min(found.misfit - gain, least))


def rough_score(scorer: Scorer, candidate: Candidate, kinds: Kinds | None) -> float:
    """Under the search's own noise, and with no further fit unless the rows need one."""
    plain = _with_all_errors(unweighed(scorer, candidate, 0.0)[0][1], scorer.objective, kinds)
    return score_of(scorer.prior.cost_of_form(candidate.fit.model) + candidate.unit_cost, plain.misfit)


def weighed(scorer: Scorer, candidate: Candidate, kinds: Kinds | None = None) -> Scores:
    objective, cost = scorer.objective, _cost(scorer, candidate)
    noises = objective.plausible_noises()
    found = [
        (own, _with_all_errors(evidence(candidate.fit, objective, noise), objective, kinds)) for noise, own in noises
    ]
    return [(score_of(cost + own_cost, fit.misfit), fit) for own_cost, fit in found]
