"""One fitted formula."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from string import ascii_uppercase
from typing import TYPE_CHECKING, Any

import numpy as np

from t4sr.arrays import FloatArray, IntArray
from t4sr.expression.formula import Formula
from t4sr.expression.writing import Written
from t4sr.fitting.estimate import Estimate
from t4sr.fitting.labels import UNSEEN, Label
from t4sr.lazy import pd
from t4sr.results import derived, group_frames, release_1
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
    units: dict[str, str] = field(default_factory=dict)  # of each constant, if they are known; empty for a pure number
    consistent_with: dict[str, str] = field(default_factory=dict)  # the physical constants that some of them match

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
        names: list[str] = []
        for name in model.names or spare[: len(model.bounds)]:  # a named model's may be taken by a column
            while name in (*self._names, *names):
                name += "_"
            names.append(name)
        return names

    @property
    def _varying_names(self) -> list[str]:
        return list(compress(self._constant_names, self._estimate.varies))

    @property
    def _intervals(self) -> dict[str, derived.Interval]:
        found = derived.intervals(self._estimate, self._estimate.model.values, self._estimate.errors)
        return dict(zip(self._constant_names, found, strict=True))

    @property
    def _shared(self) -> dict[str, derived.Interval]:
        return dict(compress(self._intervals.items(), ~self._estimate.varies))

    @property
    def constants(self) -> pd.DataFrame:
        """Each constant's value, standard error and 95% interval. With groups, those that all groups share."""
        shared = self._shared
        return derived.as_frame(list(shared), list(shared.values()))

    @property
    def group_constants(self) -> pd.DataFrame:
        """A row for each group, and a column for each constant that varies."""
        return group_frames.values(self._estimate, self._columns, self._varying_names)

    @property
    def group_errors(self) -> pd.DataFrame:
        """The standard errors of `group_constants`."""
        return group_frames.errors(self._estimate, self._columns, self._varying_names)

    @property
    def group_spread(self) -> pd.DataFrame:
        """Each varying constant's mean over the groups, that mean's error, and the groups' standard deviation."""
        return group_frames.spread(self._estimate, self._varying_names)

    @property
    def borrowed(self) -> list[Label]:
        """The groups whose rows do not fix their constants, which are therefore drawn towards the others'."""
        return list(compress(self._columns.labels, self._estimate.by_group.borrowed if self._estimate.by_group else []))

    def _of(self, group: Any) -> Law:
        """As that group has it."""
        return (
            self if group is None else replace(self, _estimate=self._estimate.of_group(self._columns.place_of(group)))
        )

    def derive(self, *expressions: str, group: Any = None) -> pd.DataFrame:
        """Like `constants`, for expressions of them such as `"log(2)/k"`. Without `group`, as a new one would be."""
        return derived.derive(self._of(group)._estimate, self._constant_names, expressions)

    def invert(
        self, y: Any, at: Mapping[str, float] | None = None, readings: int | None = None, *, group: Any = None
    ) -> pd.DataFrame:
        """The x at which the law reaches each y, with its 95% interval: a row for each crossing, or one of NaN.

        `at` holds the other inputs. If each y is the mean of some `readings`, their noise widens the interval.
        """
        levels = np.ravel(np.asarray(y, float))
        return derived.invert(self._of(group)._estimate, self._columns, levels, at or {}, readings)

    def _read(self, X: Any, groups: Any) -> tuple[FloatArray, IntArray | None]:
        inputs, places = self._columns.read(X, groups)
        if places is not None and self._varying_names and (unseen := np.count_nonzero(places == UNSEEN)):
            warnings.warn(
                f"{unseen} of {len(inputs)} rows belong to no group that was fitted. They get the mean of "
                f"{', '.join(self._varying_names)}, and a band that covers the spread between groups.",
                stacklevel=3,
            )
        return inputs, places

    def predict(self, X: Any, return_std: bool = False, groups: Any = None) -> Any:
        """The law at each row; NaN outside its domain. `groups` is a label for each row, or one for all.

        The standard deviation is that of a new measurement, given the form: the noise and the constants' errors.
        """
        inputs, places = self._read(X, groups)
        values = self._estimate.predict(inputs, places)
        return (values, np.hypot(*self._estimate.deviations(inputs, places))) if return_std else values

    @property
    def _formula(self) -> Formula:
        """With the constants that were held fixed as numbers, and those that vary as further inputs."""
        model = self._estimate.model
        return model.free_part().as_inputs(len(self._names), self._estimate.varies[model.free])

    def _sympy(self, names: Sequence[str]) -> sympy.Expr:
        from t4sr.expression.symbolic import to_sympy

        return to_sympy(self._formula, [*names, *self._varying_names])

    def sympy(self, group: Any = None) -> sympy.Expr:
        """As in the other written forms, a constant that varies is a symbol, unless a `group` is named."""
        return self._of(group)._sympy(self._names)

    def _sympy_text(self) -> str:
        """In x1, x2 and so on."""
        written = self._written("full")
        inputs = [f"x{j + 1}" for j in range(len(self._names))]
        # To SymPy a bare E is Euler's number, and S, N or gamma are functions.
        written.names = inputs + [f"Symbol({name + '_' * (name in inputs)!r})" for name in self._varying_names]
        return written.sympy_text()

    def latex(self, rounded: bool = False, group: Any = None) -> str:
        """At full precision, or with only the digits that mean something."""
        return self._of(group)._written("rounded" if rounded else "full").latex()

    def python(self, group: Any = None) -> str:
        """The source of a function `law` that needs only NumPy."""
        return self._of(group)._written("full").python()

    def spreadsheet(self, cells: Sequence[str] | None = None, group: Any = None) -> str:
        """A formula over one cell for each input, then each varying constant: A2, B2 and so on, unless given."""
        written = self._of(group)._written("full")
        count = len(written.names)
        cells = cells or [f"{a}{b}2" for a in ("", *ascii_uppercase) for b in ascii_uppercase][:count]
        if len(cells) != count:
            raise ValueError(f"give one cell for each of the {count} inputs, not {len(cells)}")
        return written.spreadsheet(cells, self._limits)

    def _written(self, constants: str) -> Written:
        """With the constants "named", "rounded" or "full"."""
        model = self._estimate.model
        if constants == "named":
            return Written(model.formula, self._names, [self._constant_names[j] for j in model.ties], bool(model.names))
        with np.errstate(all="ignore"):
            pairs = zip(model.values.tolist(), resolutions(self._estimate, self._columns.level).tolist(), strict=True)
        texts = [significant(value, error) if constants == "rounded" else repr(value) for value, error in pairs]
        if constants == "rounded":
            texts = np.where(self._estimate.varies, self._constant_names, texts).tolist()
            shown = [texts[j] for j in model.ties if model.free[j]]
            return Written(model.free_part().formula, self._names, shown, bool(model.names))
        shown = [texts[j] for j in model.ties if model.free[j] and not self._estimate.varies[j]]
        return Written(self._formula, [*self._names, *self._varying_names], shown, bool(model.names))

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
        "constants": [{"name": name, **own._asdict()} for name, own in law._intervals.items()],
        "constant_units": law.units,
        "consistent_with": law.consistent_with,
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
    units, known = (
        {str(k): str(v) for k, v in saved.get(key, {}).items()} for key in ("constant_units", "consistent_with")
    )
    return Law(
        estimate_from_json(saved, width, len(columns.labels)),
        columns,
        rmse,
        r2,
        support,
        misfit,
        chi_squared,
        limits,
        units,
        known,
    )
