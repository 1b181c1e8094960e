"""Puts a rival in the chosen law's place, and judges it as that one was judged."""

from dataclasses import replace

import numpy as np

from t4sr.inference.fitted_rows import FittedRows
from t4sr.results.diagnostics import about_constants, warnings_about
from t4sr.results.findings import LISTS_OF_LAWS, Findings
from t4sr.results.law import Law

_RULED_OUT = 0.01  # a support


def picked(found: Findings, law: Law) -> Findings:
    if not any(law in getattr(found, name) for name in LISTS_OF_LAWS):
        raise ValueError("pick takes one of this result's own laws, such as result.rivals[0]")
    warnings, lack_of_fit, sample = about_constants(law._posterior, law._constant_names), None, law._columns.sample
    if sample and not found.states:
        with np.errstate(all="ignore"):
            rows = sample.rows.rows(~sample.far)
            warnings = warnings_about(law, rows, False)
            lack_of_fit = FittedRows(law._posterior, rows).lack_of_fit() if sample.is_whole else None
    if law.support is None or law.support < _RULED_OUT:
        warnings.insert(0, "The data speak against this formula: the search found a far more probable one.")
    rivals = [replace(found.law, support=found.law.support or 1.0), *(own for own in found.rivals if own is not law)]
    front = sorted(dict.fromkeys([*found.front, law]), key=lambda own: own.size)
    found = replace(found, law=law, front=front, rivals=rivals, stopped="picked", _alternatives=[])
    return replace(found, warnings=warnings, lack_of_fit=lack_of_fit, strongest_difference=None)
