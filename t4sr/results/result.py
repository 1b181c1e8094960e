"""What a fit returns: its findings, with the means to predict, show and save them."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from t4sr.results import derived
from t4sr.results.bands import mixed
from t4sr.results.diagnostics import extrapolation
from t4sr.results.findings import LISTS_OF_LAWS, Findings, findings_from_json, findings_to_json
from t4sr.results.html import fragment
from t4sr.results.law import Law
from t4sr.results.picking import picked
from t4sr.results.report import page, plots_of
from t4sr.results.summary import as_text
from t4sr.runtime.files import PathLike, as_json, write_file
from t4sr.runtime.lazy import pd


class Result(Findings):
    def predict(self, X: Any, return_std: bool = False, groups: Any = None) -> Any:
        """By the chosen law, for an array, a frame or a table file. It warns of rows outside the measured range.

        The standard deviation is that of a new measurement, and covers what the rivals would say.
        """
        inputs, places = self.law._read(X, groups)
        if warning := extrapolation(self.law, inputs):
            warnings.warn(warning, stacklevel=2)
        values = self.law._posterior.predict(inputs, places)
        return (values, self._band(inputs, places)) if return_std else values

    def simulate(
        self,
        t: Any,
        start: Any = None,
        return_std: bool = False,
        inputs: Any = None,
        group: Any = None,
        doses: Any = None,
        columns: Sequence[str] | None = None,
    ) -> Any:
        """By the chosen system, as `law.simulate` does. Here the standard deviation covers what the rivals say."""
        paths = self.law.simulate(t, start, False, inputs, group, doses, columns)
        if (is_lost := np.isnan(paths[:, 0])).any():
            warnings.warn(f"The system blows up before row {is_lost.argmax()}.", stacklevel=2)
        if not return_std:
            return paths
        laws = [
            law
            for law in self._alternatives
            if law._names == self.law._names or not (columns or start is not None or doses is not None)
        ] or [self.law]
        by_law = [law.simulate(t, start, True, inputs, group, doses, columns) for law in laws]
        values, deviations = np.swapaxes(by_law, 0, 1)
        with np.errstate(all="ignore"):
            return paths, mixed(
                laws, np.abs(values - paths).reshape(len(laws), -1), deviations.reshape(len(laws), -1)
            ).reshape(paths.shape)

    @property
    def starts(self) -> pd.DataFrame:
        """For a system, each run's fitted state at its first time, with errors."""
        return derived.starts(self.law._posterior, self.law._columns)

    def compare(self, constant: str) -> pd.DataFrame:
        """The groups pair by pair in a constant of the chosen law, as `law.compare` gives them."""
        return self.law.compare(constant)

    def front_frame(self) -> pd.DataFrame:
        rows = [
            (law.size, law.rmse, law.r2, repr(law), law is self.law, law, law.misfit, law.name) for law in self.front
        ]
        return pd.DataFrame(rows, columns=["size", "rmse", "r2", "formula", "chosen", "law", "misfit", "name"])

    def save(self, path: PathLike) -> None:
        """As JSON, which `load_result` reads."""
        write_file(path, self.to_json())

    def to_json(self) -> str:
        """The text of `result.json`."""
        saved = findings_to_json(self)
        for name in LISTS_OF_LAWS:  # for other programs to read
            pairs = zip(getattr(self, name), saved[name], strict=True)
            saved[name] = [{"expression": law._sympy_text()} | entry for law, entry in pairs]
        for entry in saved["front"][saved["chosen"]]["constants"]:
            entry |= (self.law._intervals | self.law._profiled)[entry["name"]]._asdict()
        head = {"format": saved["format"], "expression": saved["front"][saved["chosen"]]["expression"]}
        return as_json(head | {"kind": "dynamics" if self.states else "formula"} | saved)

    def plot(self) -> Any:
        """A Matplotlib figure of the fit with its band, the residuals and the front; or of a system's paths."""
        return plots_of(self)

    def figure(self, log_x: bool | None = None) -> Any:
        """A Matplotlib figure for a paper. By default the values decide whether x is logarithmic."""
        from t4sr.results.figure import figure

        return figure(self, log_x)

    def save_figure(self, path: PathLike, log_x: bool | None = None) -> None:
        """As SVG, PDF or PNG, by the name's ending."""
        from t4sr.results.drawing import as_file

        write_file(path, as_file(lambda: self.figure(log_x), Path(path).suffix[1:].lower()))

    def save_workbook(self, path: PathLike) -> None:
        """An xlsx file with the constants, comparisons of groups, the curve and the residuals."""
        from t4sr.results.workbook import as_workbook

        write_file(path, as_workbook(self))

    @property
    def methods(self) -> str:
        """A paragraph for a paper."""
        from t4sr.results.methods import methods

        return methods(self)

    def report(self, path: PathLike) -> None:
        """Writes one HTML page that needs no other file and no network."""
        write_file(path, page(self))

    def pick(self, law: Law) -> Result:
        """The result with one of its other laws in the chosen one's place. It says that this was done by hand."""
        return self if law is self.law else Result(**vars(picked(self, law)))

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        return fragment(self)

    def __getstate__(self) -> dict[str, Any]:
        return findings_to_json(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(vars(findings_from_json(state)))


def result_from_json(saved: dict[str, Any]) -> Result:
    return Result(**vars(findings_from_json(saved)))
