"""Everything that one fit of a time series found, as data, and as the plain values of its format."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from t4sr.dynamics.law import FORMAT, SystemLaw, law_from_json, law_to_json, variables_from_json, variables_to_json
from t4sr.dynamics.series import Run, Series
from t4sr.fitting.labels import Label
from t4sr.results.encoding import fields_from_json
from t4sr.results.findings import STOPPED

KIND = "dynamics"
_PLAIN = {
    "rows": int,
    "stopped": str,
    "next_start": dict[str, float | int] | None,
    "template": str | dict[str, str] | None,
    "warnings": list[str],
    "notes": list[str],
}


@dataclass(repr=False, eq=False)
class SystemFindings:
    rows: int
    law: SystemLaw  # the chosen one
    stopped: str  # a key of STOPPED
    _series: Series  # some of the rows, for plots
    rivals: list[SystemLaw] = field(default_factory=list)
    guesses: list[SystemLaw] = field(default_factory=list)
    next_start: dict[str, float] | None = None  # of a new run that would tell the rivals apart
    template: str | dict[str, str] | None = None
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # on how the file was read

    @property
    def states(self) -> list[str]:
        return self._series.variables.states


def findings_to_json(found: SystemFindings) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "kind": KIND,
        **variables_to_json(found._series.variables),
        **{name: getattr(found, name) for name in _PLAIN},
        "law": law_to_json(found.law),
        **{name: [law_to_json(law) for law in getattr(found, name)] for name in ("rivals", "guesses")},
        "runs": found._series.labels,
        "sample": [{name: part.tolist() for name, part in run._asdict().items()} for run in found._series.runs],
    }


def findings_from_json(saved: dict[str, Any]) -> SystemFindings:
    variables, runs = variables_from_json(saved), []
    for run, _ in zip(saved["sample"], saved["runs"], strict=True):
        t, driven = np.array(run["t"], float), len(variables.names) - len(variables.integrated)
        y, drive = (
            np.array(run[key], float).reshape(len(t), n) for key, n in (("y", len(variables.states)), ("drive", driven))
        )
        runs.append(Run(t, y, drive))
    if saved["stopped"] not in STOPPED or not runs:
        raise ValueError("its rows or its status are damaged")
    laws: dict[str, Any] = {
        name: [law_from_json(law, variables) for law in saved[name]] for name in ("rivals", "guesses")
    }
    if any(law.support is None for law in [*laws["rivals"], *laws["guesses"]]):
        raise ValueError("a system has lost its support")
    law, labels = law_from_json(saved["law"], variables), fields_from_json(saved, {"runs": list[Label]})["runs"]
    if not set(law._pieces.runs) <= set(range(len(labels))):
        raise ValueError("its runs are damaged")
    return SystemFindings(law=law, _series=Series(variables, runs, labels), **laws, **fields_from_json(saved, _PLAIN))
