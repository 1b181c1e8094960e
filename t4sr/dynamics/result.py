"""What the fit of a time series returns: its findings, with the means to simulate, show and save them."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from t4sr.dynamics.findings import SystemFindings, findings_from_json, findings_to_json
from t4sr.dynamics.summary import as_text, fragment
from t4sr.files import PathLike, as_json, write_text
from t4sr.results.bands import half_width, widening
from t4sr.results.report import page


class DynamicsResult(SystemFindings):
    def simulate(self, t: Any, start: Any = None, return_std: bool = False, inputs: Any = None) -> Any:
        """By the chosen system, as `law.simulate` does. Here the standard deviation covers what the rivals say."""
        laws = [self.law, *self.rivals] if return_std else [self.law]
        found = [law.simulate(t, start, return_std, inputs) for law in laws]
        paths = found[0][0] if return_std else found[0]
        if (is_lost := np.isnan(paths[:, 0])).any():
            warnings.warn(f"The system blows up or turns stiff before row {is_lost.argmax()}.", stacklevel=2)
        if not return_std:
            return paths
        gaps = np.array([np.abs(own - paths).ravel() for own, _ in found])
        deviations = np.array(
            [own.ravel() * widening(law._estimate) for law, (_, own) in zip(laws, found, strict=True)]
        )
        shares = np.array([1.0, *(law.support for law in self.rivals)])
        with np.errstate(all="ignore"):
            return paths, half_width(gaps, deviations, shares / shares.sum()).reshape(paths.shape) / 2

    @property
    def starts(self) -> pd.DataFrame:
        """Each run's fitted state at its first time, with errors."""
        by_run = {label: self.law._starts(run) for run, label in enumerate(self._series.labels)}
        return pd.concat(by_run, names=["run", "state"])

    def save(self, path: PathLike) -> None:
        """As JSON, which `load_result` reads."""
        write_text(path, self._json())

    def _json(self) -> str:
        return as_json(findings_to_json(self))

    def plot(self) -> Any:
        """A Matplotlib figure of the simulated paths over the data, and a phase portrait."""
        from t4sr.dynamics.plots import figure

        return figure(self)

    def _report_files(self) -> dict[str, str]:
        from t4sr.results.plots import as_svg

        svg, law = as_svg(self.plot), self.law
        latex = {f"LaTeX, the rate of {state}": rate for state, rate in zip(self.states, law.latex(), strict=True)}
        title, shown = (
            f"Equations for {', '.join(self.states)}",
            "The simulated paths over the data, and a phase portrait",
        )
        return {
            "report.html": page(title, lambda picture: fragment(self, picture), svg, shown, latex),
            "plots.svg": svg,
        }

    def report(self, path: PathLike) -> None:
        """Writes one HTML page that needs no other file and no network."""
        write_text(path, self._report_files()["report.html"])

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        return fragment(self)

    def __getstate__(self) -> dict[str, Any]:
        return findings_to_json(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(vars(findings_from_json(state)))


def dynamics_from_json(saved: dict[str, Any]) -> DynamicsResult:
    return DynamicsResult(**vars(findings_from_json(saved)))
