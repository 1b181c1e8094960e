"""What to tell the user beside the formula: where it fails, and what to measure next."""

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.expression.evaluate import evaluate
from t4sr.inference.posterior import Posterior
from t4sr.noise.residuals import chance_of_structure
from t4sr.results.law import Law
from t4sr.results.rounding import significant
from t4sr.runtime.arrays import FloatArray
from t4sr.runtime.wording import shortened

APPROXIMATION = (
    "No formula was found that leaves only noise. This one is an approximation, for the measured range alone; "
    "the front has any longer and closer ones."
)
_LITTLE = 0.85  # the share of the scatter about a constant that a formula leaves
_TRIAL_POINTS = 2000
_REACH = 0.2  # beyond the measured range, as a share of it


def contradiction(stated: str) -> list[str]:
    return [f"The data speak against {stated}: a formula that breaks this fits much better."] if stated else []


def about_constants(posterior: Posterior, all_names: list[str]) -> list[str]:
    model, names = posterior.model, np.array(all_names, object)
    vague, found = names[posterior.undetermined], []
    if len(vague) > 1:
        found.append(f"{', '.join(vague[:-1])} and {vague[-1]} cannot be told apart: the data fix only a combination.")
    elif len(vague):
        found.append(f"The data say nothing about {vague[0]}.")
    for name in names[model.on_bounds]:
        found.append(f"{name} ended on its bound, so the errors are only a guide.")
    return found


def warnings_about(law: Law, data: Dataset, exact: bool) -> list[str]:
    posterior, found = law._posterior, about_constants(law._posterior, law._constant_names)
    formula, measured = posterior.formula, data.is_measured
    if exact or np.ptp(data.y) == 0 or law.rmse <= 1e-13 * np.abs(data.y).max():
        return found
    predicted, flat = posterior.predict(data.inputs, data.groups), np.full_like(data.y, np.median(data.y))
    left, whole = (posterior.noise.residuals(own, data)[measured] for own in (predicted, flat))
    if len(rows := data.positions[posterior.noise.ruled_out(predicted, data)]):
        found.append(
            f"The formula rules out what was counted in rows {shortened(sorted(rows.tolist()))} (from 0), as in a "
            "control with deaths. They do not steer the fit; a term for the background would let them."
        )
    if not formula.columns:
        each = " for each group" if law._varying_names else ""
        found.append(f"Nothing fits: no formula describes these data better than a constant{each} does.")
    elif np.hypot.reduce(left - left.mean()) > _LITTLE * np.hypot.reduce(whole - whole.mean()):
        found.append("The formula explains little: most of the variation is left over.")
    varying = np.flatnonzero(np.ptp(data.inputs, axis=0) > 0)
    axes = np.vstack([data.inputs.T[varying], predicted])
    chances = chance_of_structure(posterior.noise.alike_residuals(predicted, data), axes)
    if chances.min() < 1e-3:
        along = [*(law._names[j] for j in varying), "the predicted value"][chances.argmin()]
        cause = "the form is incomplete, and its errors are too small"
        if any(own.is_correlation for own in posterior.noise.structures):
            cause = (
                "the form is incomplete, or rows share their errors. The errors of the constants allow for the latter"
            )
        found.append(f"The residuals show structure along {along}: {cause}.")
    return found


def extrapolation(law: Law, inputs: FloatArray) -> str | None:
    outside = {j: law._columns.outside(j, inputs[:, j]) for j in law._posterior.formula.columns}
    ranges = [
        "{} from {:.6g} to {:.6g}".format(law._names[j], *law._columns.ranges[j]) for j in outside if outside[j].any()
    ]
    if not ranges:
        return None
    count = np.count_nonzero(np.any(list(outside.values()), axis=0))
    return f"Extrapolating: {count} of {len(inputs)} rows lie outside the measured range, {' and '.join(ranges)}."


def _trial_values(column: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Values that can be set: in and near the measured range, and of the kind that the measured ones are."""
    low, high, shares = column.min(), column.max(), rng.uniform(-_REACH, 1 + _REACH, _TRIAL_POINTS)
    levels, is_whole = np.unique(column), np.array_equal(column, np.rint(column))
    if len(levels) <= 2 or (is_whole and len(levels) <= 5 and 3 * len(levels) <= len(column)):  # switches and codes
        return rng.choice(levels, _TRIAL_POINTS)
    if low > 0 and high > 20 * low:
        values = low * (high / low) ** shares
    else:
        values = (low + shares * (high - low)).clip(low / 2 if low >= 0 else -np.inf, high / 2 if high <= 0 else np.inf)
    for whole in (1, 100):  # fractions and percentages
        values = np.minimum(values, whole) if low >= 0 and 0.8 * whole < high <= whole else values
    return np.ceil(values) if is_whole else values


def next_measurement(laws: list[Law], inputs: FloatArray) -> dict[str, float] | None:
    """The inputs at which the rivals differ most from the first law, against the noise and the constants' errors."""
    if len(laws) < 2:
        return None
    rng, used = np.random.default_rng(0), {column for law in laws for column in law._posterior.formula.columns}
    trials = [
        _trial_values(x, rng) if j in used else np.full(_TRIAL_POINTS, np.median(x)) for j, x in enumerate(inputs.T)
    ]
    points = np.column_stack(trials)
    (expected, doubt), *others = (
        (evaluate(law._posterior.formula, points), np.hypot(*law._posterior.deviations(points))) for law in laws
    )
    gaps = [(value - expected) ** 2 / (doubt**2 + own**2) for value, own in others]
    # The logarithm keeps one rival's wild extrapolation from deciding alone.
    merit = np.sqrt([law.support or 0.0 for law in laws[1:]]) @ np.log1p(gaps)
    best = points[np.nan_to_num(merit, nan=-1.0, posinf=-1.0).argmax()]
    best = [
        x if x in column else float(significant(x, np.ptp(column) / 100 if abs(x) > np.ptp(column) else abs(x) / 100))
        for x, column in zip(best, inputs.T, strict=True)
    ]
    return {name: float(f"{value:.10g}") for name, value in zip(laws[0]._names, best, strict=True)}
