"""One fitted formula."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from t4sr.expression.evaluate import evaluate
from t4sr.expression.formula import Formula
from t4sr.expression.writing import Written
from t4sr.fitting.estimate import Estimate
from t4sr.results import derived, release_1
from t4sr.results.columns import Columns
from t4sr.results.encoding import FORMAT, check_format, estimate_from_json, estimate_to_json
from t4sr.results.rounding import resolutions, significant

if TYPE_CHECKING:
    import sympy


@dataclass(repr=False, eq=False)
class Law:
    """A formula with its constants and their errors. The errors hold if the form is right."""

    _estimate: Estimate
    _columns: Columns
    rmse: float
    r2: float
    support: float | None = None  # its probability against the chosen formula's, where the search has weighed it
    misfit: float | None = None  # the typical error, by the measure that orders the front
    chi_squared: float | None = None  # if there are weights, taking them for 1/sigma**2
    _limits: dict[int, tuple[int, float]] = field(default_factory=dict)  # for `Written.spreadsheet`

    @property
    def name(self) -> str | None:
        """In the catalogue, if it is one of its models."""
        return self._estimate.model.title

    @property
    def _names(self) -> list[str]:
        return self._columns.names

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
        return derived.intervals(
            self._estimate, self._estimate.model.values, self._estimate.errors, self._constant_names
        )

    def derive(self, *expressions: str) -> pd.DataFrame:
        """Like `constants`, for expressions of them such as `"log(2)/k"`."""
        return derived.derive(self._estimate, self._constant_names, expressions)

    def invert(self, y: Any, at: Mapping[str, float] | None = None, readings: int | None = None) -> pd.DataFrame:
        """The x at which the law reaches each y, with its 95% interval: a row for each crossing, or one of NaN.

        `at` holds the other inputs. If each y is the mean of some `readings`, their noise widens the interval.
        """
        return derived.invert(self._estimate, self._columns, np.ravel(np.asarray(y, float)), at or {}, readings)

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The law at each row; NaN outside its domain.

        The standard deviation is that of a new measurement, given the form: the noise and the constants' errors.
        """
        inputs = self._columns.read(X)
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
            pairs = zip(model.values.tolist(), resolutions(self._estimate, self._columns.level).tolist(), strict=True)
        texts = [significant(value, error) if constants == "rounded" else repr(value) for value, error in pairs]
        return Written(self._formula, self._names, [texts[j] for j in model.ties if model.free[j]], bool(model.names))

    def __repr__(self) -> str:
        return self._written("rounded").text()

    def _repr_html_(self) -> str:
        return self._written("rounded").mathml()

    def __getstate__(self) -> dict[str, Any]:
        return {"format": FORMAT, **self._columns.to_json(), **law_to_json(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = state if "format" in state else release_1.law_as_json(state)
        check_format(state)
        self.__dict__.update(vars(law_from_json(state, Columns.from_json(state))))


def law_to_json(law: Law) -> dict[str, Any]:
    return {
        "formula": repr(law),
        "size": law.size,
        "rmse": law.rmse,
        "r2": law.r2,
        "support": law.support,
        "constants": law.constants.rename_axis("name").reset_index().to_dict("records"),
        "misfit": law.misfit,
        "chi_squared": law.chi_squared,
        "limits": [[node, *limit] for node, limit in law._limits.items()],
        **estimate_to_json(law._estimate),
    }


def law_from_json(saved: dict[str, Any], columns: Columns) -> Law:
    width, (rmse, r2) = len(columns.names), np.array([saved["rmse"], saved["r2"]], float).tolist()
    limits = {int(node): (range(width)[column], float(value)) for node, column, value in saved.get("limits", [])}
    support, misfit, chi_squared = (
        None if (own := saved.get(key)) is None else float(own) for key in ("support", "misfit", "chi_squared")
    )
    return Law(estimate_from_json(saved, width), columns, rmse, r2, support, misfit, chi_squared, limits)
