"""What a fit returns: its findings, with the means to predict, show and save them."""

from __future__ import annotations

import warnings
from typing import Any

from t4sr.files import PathLike, as_json, write_text
from t4sr.lazy import pd
from t4sr.results import release_1
from t4sr.results.diagnostics import extrapolation
from t4sr.results.findings import LISTS_OF_LAWS, Findings, findings_from_json, findings_to_json
from t4sr.results.report import fragment, report_files
from t4sr.results.summary import as_text


class Result(Findings):
    def predict(self, X: Any, return_std: bool = False, groups: Any = None) -> Any:
        """By the chosen law, for an array, a frame or a table file. It warns of rows outside the measured range.

        The standard deviation is that of a new measurement, and covers what the rivals would say.
        """
        inputs, places = self.law._read(X, groups)
        if warning := extrapolation(self.law, inputs):
            warnings.warn(warning, stacklevel=2)
        values = self.law._estimate.predict(inputs, places)
        return (values, self._band(inputs, places)) if return_std else values

    def front_frame(self) -> pd.DataFrame:
        rows = [
            (law.size, law.rmse, law.r2, repr(law), law is self.law, law, law.misfit, law.name) for law in self.front
        ]
        return pd.DataFrame(rows, columns=["size", "rmse", "r2", "formula", "chosen", "law", "misfit", "name"])

    def save(self, path: PathLike) -> None:
        """As JSON, which `load_result` reads."""
        write_text(path, self._json())

    def _json(self) -> str:
        saved = findings_to_json(self)
        for name in LISTS_OF_LAWS:  # for other programs to read
            pairs = zip(getattr(self, name), saved[name], strict=True)
            saved[name] = [{"expression": law._sympy_text()} | entry for law, entry in pairs]
        saved = {"format": saved["format"], "expression": saved["front"][saved["chosen"]]["expression"]} | saved
        return as_json(saved)

    def plot(self) -> Any:
        """A Matplotlib figure of the fit with its band, the residuals and the front."""
        from t4sr.results.plots import figure

        return figure(self)

    def _report_files(self) -> dict[str, str]:
        return report_files(self)

    def report(self, path: PathLike) -> None:
        """Writes one HTML page that needs no other file and no network."""
        write_text(path, report_files(self)["report.html"])

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        return fragment(self)

    def __getstate__(self) -> dict[str, Any]:
        return findings_to_json(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(vars(findings_from_json(state if "format" in state else release_1.result_as_json(state))))


def result_from_json(saved: dict[str, Any]) -> Result:
    return Result(**vars(findings_from_json(saved)))
