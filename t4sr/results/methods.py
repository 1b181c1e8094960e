"""A paragraph for the methods of a paper: the model, its choice, the noise, the rows left out and the intervals."""

import re
from collections.abc import Iterator
from importlib.metadata import version

import numpy as np

from t4sr.inference.profile import Profile
from t4sr.noise.noise import KNOWN
from t4sr.results.findings import Findings
from t4sr.results.law import MOST_PROFILED
from t4sr.results.panels import axis_name, panels_of, shown_rows
from t4sr.results.summary import equations
from t4sr.runtime.wording import listed, shortened
from t4sr.tables.names import bare

_ABOUT_ROWS = re.compile(r"(?:[^:]*: )?(Left out \d|Changed |Read \d+ values|\d+ of \d+ rows are exact copies)")
_SERIOUS = 0.05  # a support


def _data(found: Findings) -> str:
    known, groups = found.law._columns, found.law.groups
    if variables := known.variables:
        what = f"{listed(axis_name(found, name) for name in found.states)} over {axis_name(found, variables.time)}"
    else:
        what = f"{axis_name(found, found.target)} against {listed(axis_name(found, name) for name in found.columns)}"
    where = f" in {len(groups)} {'runs' if variables else 'groups'} ({shortened(groups)})" if groups else ""
    return f"The data, {found.rows} rows of {what}{where}, were analysed with t4sr {version('t4sr')}."


def _choice(found: Findings) -> Iterator[str]:
    law, kind = found.law, "system" if found.states else "formula"
    name = f" ({law.name})" if law.name and not found.states else ""
    text = re.sub(r"`((?:[^`]|``)+)`", lambda own: bare(own[1]), ", ".join(equations(found, "named")))
    text += f", with {listed(law.functions)}" if law.functions else ""
    model = f"The model{name}, {text.replace('**', '^')},"
    if found.stopped == "given":
        yield f"{model} was specified by the analyst."
        return
    field = f" and the usual models of {found.experiment} experiments" if found.experiment else ""
    how = "was picked by the analyst from those found" if found.stopped == "picked" else "was the most probable found"
    yield (
        f"{model} {how} by symbolic regression, in which each {kind} is weighed by its Bayesian evidence "
        f"and by a prior that favours short {kind}s{field}."
    )
    if found.stopped == "interrupted":
        yield "The search was stopped by hand."
    if found.template:
        yield f"The search kept to the partial form {found.template}."
    if found.constraints:
        yield f"Each {kind} had to satisfy {listed(found.constraints)}."
    if found.guesses:
        yield f"The prior also favoured {len(found.guesses)} proposed by the analyst."
    if found.stopped == "picked" and law.support is not None:
        yield f"Its probability is {law.support:.2g} times that of the most probable."
    elif supports := [own.support for own in found.rivals if own.support and own.support >= _SERIOUS]:
        others = f"{len(supports)} other {kind}s were" if len(supports) > 1 else f"One other {kind} was"
        yield f"{others} not ruled out, with up to {max(supports):.2g} times its probability."


def _constants(found: Findings) -> Iterator[str]:
    law, posterior = found.law, found.law._posterior
    model, unit = posterior.model, "run" if found.states else "group"
    integrated = ", with the equations integrated numerically" if found.states else ""
    yield f"Constants were estimated by {posterior.noise.method(found._sample)}{integrated}."
    if law._varying_names:
        shared = law.constant_names[len(law._varying_names) :]
        rest = f", and {listed(shared)} for all together" if shared else ""
        verb = "were" if len(law._varying_names) > 1 else "was"
        yield f"{listed(law._varying_names)} {verb} fitted for each {unit}{rest}."
    elif law.groups:
        yield f"All {unit}s share all constants."
    if law.borrowed:
        yield f"The estimates for {shortened(law.borrowed)}, whose rows say too little, were shrunk towards the others."
    limits = []
    for name, (low, high) in zip(law._constant_names, model.bounds, strict=True):
        if low == high:
            limits.append(f"{name} = {low:g}")
        elif np.isfinite([low, high]).any():
            limits.append(" ≤ ".join([f"{low:g}", name, f"{high:g}"][int(low == -np.inf) : 2 if high == np.inf else 3]))
    if limits and model.names and not model.terms:
        yield f"They were constrained to {listed(limits)}."


def _noise_and_rows(found: Findings) -> Iterator[str]:
    if found.stopped == "exact":
        yield "The model reproduces the data to rounding."
    else:
        yield found.law._posterior.noise.describe(found.target, found._sample)
    left_out = [note for note in found.notes if _ABOUT_ROWS.match(note)]
    yield from left_out
    if places := found.outlier_lines or found.outliers:
        where = f"{'lines' if found.outlier_lines else 'rows, from 0:'} {shortened(places, 50)}"
        yield f"Outliers, found by their residuals from a robust fit, were left out: {len(places)} ({where})."
    elif not any("Left out" in note for note in left_out):
        yield "No rows were left out."
    if found.lack_of_fit is not None:
        yield f"The replicates test for lack of fit gave p = {found.lack_of_fit:.2g}."


def _has_profile_limits(found: Findings) -> bool:
    law = found.law
    with np.errstate(all="ignore"):
        is_few = len(law._varying_names) * len(law.groups) <= MOST_PROFILED and law._has_few_constants
        return is_few and Profile(law._posterior, law._columns.fitted_rows, [0]).has_rows


def _intervals(found: Findings) -> str:
    kind = (
        "profile-likelihood intervals" if _has_profile_limits(found) else "Wald intervals, from the covariance matrix"
    )
    scaled = (
        "the stated or expected scatter" if found.law._posterior.freedom == KNOWN else "the scatter of the residuals"
    )
    chosen = "" if found.stopped == "given" else ", and do not allow for its having been chosen on the same data"
    return f"Intervals are 95% {kind}, based on {scaled}. They hold if the model is right{chosen}."


def methods(found: Findings) -> str:
    parts = [_data(found), *_choice(found), *_constants(found), *_noise_and_rows(found), _intervals(found)]
    return " ".join(" ".join(parts).split())


def caption(found: Findings, log_x: bool | None = None) -> str:
    """Of the figure for a paper."""
    panel = panels_of(found, log_x)[0]
    if panel.is_partial:
        parts = ["Measured against fitted values; the line is equality."]
    else:
        if any(trace.points.means() for trace in panel.traces):
            parts = ["Large symbols are means ± SD of the replicates, which are shown faintly."]
        else:
            has_errors = any(np.isfinite(trace.points.error).any() for trace in panel.traces)
            parts = [f"Symbols are the measurements{', with their stated uncertainties' if has_errors else ''}."]
        parts.append("Curves are the fit, with its 95% confidence band.")
    if found.law._posterior.model.terms and not panel.is_partial:
        parts.append("Thin lines are the baseline, and each term on it.")
    if panel.x_scale.zero_at:
        parts.append("The control, at 0, stands left of the break in the axis.")
    if (shown := len(shown_rows(found)[0].y)) < found.rows:
        parts.append(f"{shown} of the {found.rows} rows are shown.")
    return " ".join(parts)
