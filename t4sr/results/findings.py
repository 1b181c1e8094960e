"""Everything that one fit found, as data, and as the plain values of the result format."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.results.bands import band
from t4sr.results.columns import Columns
from t4sr.results.law import Law, law_from_json, law_to_json
from t4sr.results.upgrades import FORMAT, upgraded
from t4sr.runtime.arrays import FloatArray, IntArray
from t4sr.runtime.typed_json import fields_from_json

LISTS_OF_LAWS = ("front", "rivals", "guesses", "usual_models")
_PLAIN = {
    "columns": list[str],
    "target": str,
    "rows": int,
    "stopped": str,
    "next_measurement": dict[str, float | int] | None,
    "next_start": dict[str, float | int] | None,
    "lack_of_fit": float | int | None,
    "strongest_difference": dict[str, float | int] | None,
    "experiment": str | None,
    "experiment_was_stated": bool,
    "outliers": list[int],
    "outlier_lines": list[int],
    "warnings": list[str],
    "notes": list[str],
}
_STATED = {"units": dict[str, str], "constraints": list[str], "template": str | dict[str, str] | None}
STOPPED = {
    "exact": "The formula is exact, to rounding.",
    "settled": "The search stopped early: what is left looks like noise, and nothing better turned up.",
    "limit": "The search used all of its budget. More may find a better formula.",
    "interrupted": "The search was interrupted; this is the best so far.",
    "given": "The formula was given.",
    "picked": "The formula was picked by hand from those that a search found.",
}


@dataclass(repr=False, eq=False)
class Findings:
    columns: list[str]  # the inputs' names
    target: str
    rows: int
    law: Law  # the chosen one
    front: list[Law]  # by size, each fitting better than the one before
    stopped: str  # a key of STOPPED
    rivals: list[Law] = field(default_factory=list)
    guesses: list[Law] = field(default_factory=list)
    usual_models: list[Law] = field(default_factory=list)  # of the kind of experiment, whether they fit or not
    experiment: str | None = None  # the kind that was stated or assumed
    experiment_was_stated: bool = False
    next_measurement: dict[str, float] | None = None
    next_start: dict[str, float] | None = None  # of a new run that would tell rival systems apart
    lack_of_fit: float | None = None  # the p-value of the replicates test, if there are replicates
    strongest_difference: dict[str, float] | None = None  # if groups share all constants: the least p for one, by name
    outliers: list[int] = field(default_factory=list)  # positions of the rows left out of the final fit
    outlier_lines: list[int] = field(default_factory=list)  # the same rows in the file, if the command read one
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # on how the file was read
    units: dict[str, str] = field(default_factory=dict)  # of the columns, as the fit took them
    constraints: list[str] = field(default_factory=list)
    template: str | dict[str, str] | None = None
    _alternatives: list[Law] = field(default_factory=list)  # each likely form with each likely noise, for the band

    @property
    def _sample(self) -> Dataset:
        """The rows that it keeps."""
        assert self.law._columns.sample
        return self.law._columns.sample.rows

    @property
    def states(self) -> list[str]:
        """Of a system."""
        return self.law._columns.variables.states if self.law._columns.variables else []

    def _band(self, inputs: FloatArray, groups: IntArray | None = None) -> FloatArray:
        """The standard deviation of a new measurement, with the doubt about the form if the search weighed any."""
        with np.errstate(all="ignore"):
            if self._alternatives:
                return band(self.law, self._alternatives, inputs, groups)
            return np.hypot(*self.law._posterior.deviations(inputs, groups))


def findings_to_json(found: Findings) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "chosen": found.front.index(found.law),
        **{name: getattr(found, name) for name in _PLAIN},
        **found.law._columns.to_json(),
        "stated": {name: getattr(found, name) for name in _STATED},
        "alternatives": [law_to_json(law) for law in found._alternatives],
        **{name: [law_to_json(law) for law in getattr(found, name)] for name in LISTS_OF_LAWS},
    }


def findings_from_json(saved: dict[str, Any]) -> Findings:
    known = Columns.from_json(saved := upgraded(saved))
    if saved["stopped"] not in STOPPED:
        raise ValueError("its status is damaged")
    laws: dict[str, Any] = {name: [law_from_json(law, known) for law in saved[name]] for name in LISTS_OF_LAWS}
    laws["_alternatives"] = [law_from_json(law, known) for law in saved["alternatives"]]
    if any(
        law.support is None
        for law in [*laws["rivals"], *laws["guesses"], *laws["usual_models"], *laws["_alternatives"]]
    ):
        raise ValueError("a formula has lost its support")
    laws |= fields_from_json(saved["stated"], _STATED)
    return Findings(law=laws["front"][saved["chosen"]], **laws, **fields_from_json(saved, _PLAIN))
