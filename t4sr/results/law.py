"""One fitted formula."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from t4sr.expression.evaluate import evaluate
from t4sr.expression.formula import Formula
from t4sr.expression.writing import Written
from t4sr.fitting.estimate import Estimate
from t4sr.results import release_1
from t4sr.results.encoding import FORMAT, check_format, estimate_from_json, estimate_to_json
from t4sr.results.rounding import resolutions, significant
from t4sr.validation import inputs_to_predict

if TYPE_CHECKING:
    import sympy


@dataclass(repr=False, eq=False)
class Law:
    """A formula with its constants and their errors. The errors hold if the form is right."""

    _estimate: Estimate
    _names: list[str]  # of the input columns
    rmse: float
    r2: float
    support: float | None = None  # its probability against the chosen formula's, where the search has weighed it
    _level: float = 0.0  # a typical size of y
    _limits: dict[int, tuple[int, float]] = field(default_factory=dict)  # for `Written.spreadsheet`

    @property
    def size(self) -> int:
        """Operators, variables and numbers."""
        return self._estimate.formula.size

    @property
    def _constant_names(self) -> list[str]:
        model = self._estimate.model
        spare = [name for i in range(len(model.bounds) + len(self._names)) if (name := f"c{i + 1}") not in self._names]
        return list(model.names) or spare[: len(model.bounds)]

    @property
    def constants(self) -> pd.DataFrame:
        """Each constant's value, standard error and 95% interval."""
        model, errors = self._estimate.model, self._estimate.errors
        reach = stdtrit(self._estimate.freedom, 0.975) * errors
        columns = {"value": model.values, "error": errors, "low": model.values - reach, "high": model.values + reach}
        return pd.DataFrame(columns, index=self._constant_names)

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The law at each row; NaN outside its domain.

        The standard deviation is that of a new measurement, given the form: the noise and the constants' errors.
        """
        inputs = inputs_to_predict(X, self._names)
        values = evaluate(self._estimate.formula, inputs)
        return (values, np.hypot(*self._estimate.deviations(inputs))) if return_std else values

    @property
    def _formula(self) -> Formula:
        """With the constants that were held fixed as numbers."""
        return self._estimate.model.free_part().formula

    def _sympy(self, names: Sequence[str]) -> "sympy.Expr":
        from t4sr.expression.symbolic import to_sympy

        return to_sympy(self._formula, names)

    def sympy(self) -> "sympy.Expr":
        return self._sympy(self._names)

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
        return self._written("full").spreadsheet(cells, self._limits)

    def _written(self, constants: str) -> Written:
        """With the constants "named", "rounded" or "full"."""
        model = self._estimate.model
        if constants == "named":
            return Written(model.formula, self._names, [self._constant_names[j] for j in model.ties], bool(model.names))
        with np.errstate(all="ignore"):
            pairs = zip(model.values.tolist(), resolutions(self._estimate, self._level).tolist(), strict=True)
        texts = [significant(value, error) if constants == "rounded" else repr(value) for value, error in pairs]
        return Written(self._formula, self._names, [texts[j] for j in model.ties if model.free[j]], bool(model.names))

    def __repr__(self) -> str:
        return self._written("rounded").text()

    def _repr_html_(self) -> str:
        return self._written("rounded").mathml()

    def __getstate__(self) -> dict[str, Any]:
        return {"format": FORMAT, "columns": self._names, **law_to_json(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = state if "format" in state else release_1.law_as_json(state)
        check_format(state)
        self.__dict__.update(vars(law_from_json(state, state["columns"])))


def law_to_json(law: Law) -> dict[str, Any]:
    return {
        "formula": repr(law),
        "size": law.size,
        "rmse": law.rmse,
        "r2": law.r2,
        "support": law.support,
        "constants": law.constants.rename_axis("name").reset_index().to_dict("records"),
        "level": law._level,
        "limits": [[node, *limit] for node, limit in law._limits.items()],
        **estimate_to_json(law._estimate),
    }


def law_from_json(saved: dict[str, Any], names: list[str]) -> Law:
    estimate, (rmse, r2) = estimate_from_json(saved, len(names)), np.array([saved["rmse"], saved["r2"]], float).tolist()
    limits = {int(node): (range(len(names))[column], float(value)) for node, column, value in saved.get("limits", [])}
    return Law(estimate, names, rmse, r2, saved["support"], float(saved.get("level", 0.0)), limits)
