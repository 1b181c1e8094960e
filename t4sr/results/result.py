"""Everything that one fit found, and its file."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from t4sr.files import PathLike, write_text
from t4sr.results.estimate import Measurements
from t4sr.results.law import Law, law_from_json, law_to_json

FORMAT = 1
MAX_BYTES = 2**26
_LISTS_OF_LAWS = ("front", "rivals", "guesses")
_PLAIN_FIELDS = (
    "columns",
    "target",
    "rows",
    "stopped",
    "next_measurement",
    "outliers",
    "outlier_lines",
    "warnings",
    "notes",
)


@dataclass(repr=False, eq=False)
class Result:
    columns: list[str]  # the inputs' names
    target: str
    rows: int
    law: Law  # the chosen one
    front: list[Law]  # by size, each fitting better than the one before
    stopped: str  # "exact", "settled", "limit", "interrupted", or "given" for a formula of the user's
    _sample: Measurements  # some of the rows, for plots
    rivals: list[Law] = field(default_factory=list)
    guesses: list[Law] = field(default_factory=list)
    next_measurement: dict[str, float] | None = None
    outliers: list[int] = field(default_factory=list)  # positions of the rows left out of the final fit
    outlier_lines: list[int] = field(default_factory=list)  # the same rows in the file, if the command read one
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # on how the file was read

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """By the chosen law, for an array, a frame or a table file."""
        return self.law.predict(X, return_std)

    def front_frame(self) -> pd.DataFrame:
        rows = [(law.size, law.rmse, law.r2, repr(law), law is self.law, law) for law in self.front]
        return pd.DataFrame(rows, columns=["size", "rmse", "r2", "formula", "chosen", "law"])

    def save(self, path: PathLike) -> None:
        """As JSON, which `load_result` reads."""
        laws = {name: [law_to_json(law) for law in getattr(self, name)] for name in _LISTS_OF_LAWS}
        chosen = self.front.index(self.law)
        saved = {"format": FORMAT, "expression": laws["front"][chosen]["expression"], "chosen": chosen}
        saved |= {name: getattr(self, name) for name in _PLAIN_FIELDS} | laws
        saved["sample"] = {name: values.tolist() for name, values in self._sample._asdict().items()}
        strict = json.loads(json.dumps(saved), parse_constant=lambda _: None)  # JSON has no NaN or infinity
        write_text(path, json.dumps(strict, indent=1, ensure_ascii=False) + "\n")

    def plot(self) -> Any:
        """A Matplotlib figure of the fit with its band, the residuals and the front."""
        from t4sr.results.plots import figure

        return figure(self)

    def report(self, path: PathLike) -> None:
        """Writes one HTML page that needs no other file and no network."""
        from t4sr.results.report import report_files

        write_text(path, report_files(self)["report.html"])

    def __repr__(self) -> str:
        from t4sr.results.summary import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from t4sr.results.report import fragment

        return fragment(self)


def _law(saved: dict[str, Any], columns: list[str]) -> Law:
    return law_from_json(saved | {name: np.nan for name in ("rmse", "r2") if saved[name] is None}, columns)


def load_result(path: PathLike) -> Result:
    """Reads a `result.json`. Its formulas are rebuilt from their tokens; none of its text is run."""
    if not Path(path).is_file():
        raise FileNotFoundError(f"no such file: {path}")
    if Path(path).stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than a saved result can be ({MAX_BYTES >> 20} MiB)")
    try:
        saved = json.loads(Path(path).read_bytes())
        if saved["format"] > FORMAT:
            raise ValueError(f"it is in format {saved['format']}, and this release reads up to {FORMAT}")
        laws: dict[str, Any] = {name: [_law(law, saved["columns"]) for law in saved[name]] for name in _LISTS_OF_LAWS}
        sample = Measurements(*(np.array(saved["sample"][name], float) for name in Measurements._fields))
        return Result(
            law=laws["front"][saved["chosen"]], _sample=sample, **laws, **{n: saved[n] for n in _PLAIN_FIELDS}
        )
    except KeyError as error:
        raise ValueError(f"{path} is not a saved result: {error} is missing") from None
    except (ValueError, TypeError, IndexError, AttributeError) as error:
        raise ValueError(f"cannot read the result {path}: {error}") from None
