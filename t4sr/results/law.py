"""One fitted formula."""

from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd
import sympy
from scipy.special import stdtrit

from t4sr.expression.evaluate import evaluate
from t4sr.expression.formula import Formula
from t4sr.expression.symbolic import numbered_symbols, to_sympy
from t4sr.results.estimate import Estimate
from t4sr.results.writing import Written, significant
from t4sr.search.noise import Noise
from t4sr.validation import inputs_to_predict


@dataclass(repr=False, eq=False)
class Law:
    """A formula with its constants and their errors. The errors hold if the form is right."""

    _estimate: Estimate
    _names: list[str]  # of the input columns
    _constant_names: list[str]
    rmse: float
    r2: float
    support: float | None = None  # its probability against the chosen formula's, where the search has weighed it

    @property
    def size(self) -> int:
        """Operators, variables and numbers."""
        return self._estimate.formula.size

    @property
    def constants(self) -> pd.DataFrame:
        """Each constant's value, standard error and 95% interval."""
        values, errors = self._estimate.values, self._estimate.errors
        reach = stdtrit(self._estimate.freedom, 0.975) * errors
        columns = {"value": values, "error": errors, "low": values - reach, "high": values + reach}
        return pd.DataFrame(columns, index=self._constant_names)

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The law at each row; NaN outside its domain.

        The standard deviation is that of a new measurement: the noise and the constants' errors together.
        """
        inputs = inputs_to_predict(X, self._names)
        values = evaluate(self._estimate.formula, inputs)
        return (values, np.hypot(*self._estimate.deviations(inputs))) if return_std else values

    def sympy(self) -> sympy.Expr:
        return to_sympy(self._estimate.formula, [sympy.Symbol(name) for name in self._names])

    def latex(self, rounded: bool = False) -> str:
        """At full precision, or with only the digits that mean something."""
        return self._written("rounded" if rounded else "full").latex()

    def python(self) -> str:
        """The source of a function `law` that needs only NumPy."""
        return self._written("full").python()

    def spreadsheet(self, cells: Sequence[str] | None = None) -> str:
        """A formula over one cell for each input: A2, B2 and so on, unless given."""
        cells = cells or [f"{a}{b}2" for a in ("", *ascii_uppercase) for b in ascii_uppercase][: len(self._names)]
        if len(cells) != len(self._names):
            raise ValueError(f"give one cell for each of the {len(self._names)} inputs, not {len(cells)}")
        return self._written("full").spreadsheet(cells)

    def _written(self, constants: str) -> Written:
        """With the constants "named", "rounded" or "full"."""
        pairs = zip(self._estimate.values.tolist(), self._estimate.errors.tolist(), strict=True)
        texts = [significant(value, error) if constants == "rounded" else repr(value) for value, error in pairs]
        texts = self._constant_names if constants == "named" else texts
        return Written(self._estimate.formula, self._names, [texts[i] for i in self._estimate.ties])

    def __repr__(self) -> str:
        return self._written("rounded").text()

    def _repr_html_(self) -> str:
        return self._written("rounded").mathml()


def law_to_json(law: Law) -> dict[str, Any]:
    formula, ties, spread, noise, scatter, freedom = law._estimate
    return {
        "expression": str(to_sympy(formula, numbered_symbols(len(law._names)))),
        "formula": repr(law),
        "size": law.size,
        "rmse": law.rmse,
        "r2": law.r2,
        "support": law.support,
        "constants": law.constants.rename_axis("name").reset_index().to_dict("records"),
        "prefix": formula.words(),
        "ties": ties.tolist(),
        "covariance_factor": spread.tolist(),
        "noise": {"knee": None if noise.additive else noise.knee, "scatter": scatter, "freedom": freedom},
    }


def law_from_json(saved: dict[str, Any], names: list[str]) -> Law:
    formula, ties = Formula.from_words(saved["prefix"]), np.array(saved["ties"], np.int64)
    constants, noise = [str(constant["name"]) for constant in saved["constants"]], saved["noise"]
    if max(formula.columns, default=0) >= len(names) or len(ties) != len(formula.constants):
        raise ValueError("a formula does not match its columns or constants")
    spread = np.array(saved["covariance_factor"], float).reshape(len(constants), len(constants))
    estimate = Estimate(formula, ties, spread, Noise(noise["knee"] or np.inf), noise["scatter"], noise["freedom"])
    return Law(estimate, names, constants, saved["rmse"], saved["r2"], saved["support"])
