"""One fitted formula, or one system of differential equations."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from html import escape
from itertools import compress
from string import ascii_uppercase
from typing import Any

import numpy as np

from t4sr.data.labels import UNSEEN, Label
from t4sr.expression.formula import Formula
from t4sr.expression.own_functions import used_in
from t4sr.expression.writing import Written
from t4sr.inference.posterior import Posterior
from t4sr.model.system import roots, ties_by_rate
from t4sr.results import comparison, derived, group_frames, inverse
from t4sr.results.columns import Columns
from t4sr.results.encoding import posterior_from_json, posterior_to_json
from t4sr.results.like_terms import WrittenSum
from t4sr.results.peaks import MEASURES, peaks_of
from t4sr.results.rounding import resolutions, significant
from t4sr.results.upgrades import FORMAT, upgraded
from t4sr.runtime.arrays import FloatArray, IntArray
from t4sr.runtime.lazy import pd
from t4sr.runtime.typed_json import fields_from_json

MOST_PROFILED, _MOST_OF_A_SUM = 40, 8  # of the groups' constants, and of those of a sum of like terms
_PLAIN: dict[str, Any] = dict.fromkeys(("support", "misfit", "chi_squared", "aicc"), float | int | None)
_PLAIN |= dict.fromkeys(("constant_units", "consistent_with", "derived"), dict[str, str])


@dataclass(repr=False, eq=False)
class Law:
    """A formula, or a rate for each state, with constants and their errors. The errors hold if the form is right."""

    _posterior: Posterior
    _columns: Columns
    rmse: float
    r2: float
    support: float | None = None  # its probability against the chosen formula's, where the search has weighed it
    misfit: float | None = None  # the typical error, by the measure that orders the front
    chi_squared: float | None = None  # if there are weights, taking them for 1/sigma**2
    _limits: dict[int, tuple[int, float]] = field(default_factory=dict)  # for `Written.spreadsheet`
    units: dict[str, str] = field(default_factory=dict)  # of each constant, if they are known; empty for a pure number
    consistent_with: dict[str, str] = field(default_factory=dict)  # the physical constants that some of them match
    aicc: float | None = None  # Akaike's criterion for few rows: of two laws on the same rows, the lower is better
    _derived: dict[str, str] = field(default_factory=dict)  # the usual quantities of a named model

    @property
    def name(self) -> str | None:
        """In the catalogue, if it is one of its models."""
        return self._posterior.model.title

    @property
    def names(self) -> list[str | None]:
        """The same for each rate of a system."""
        return self._one_or_all(self._titles) if self._posterior.flow else [self.name]

    @property
    def functions(self) -> list[str]:
        """The definitions of the user's own that it holds."""
        return [own.text for own in used_in(self._posterior.formula)]

    @property
    def _titles(self) -> list[str | None]:
        """Of all equations, a system's starts included."""
        return self._posterior.flow.titles if self._posterior.flow else [self.name]

    @property
    def _names(self) -> list[str]:
        return self._posterior.flow.layout.names if self._posterior.flow else self._columns.names

    @property
    def size(self) -> int:
        """Operators, variables and numbers."""
        return self._posterior.formula.size - len(self._titles) + 1

    @property
    def _constant_names(self) -> list[str]:
        model = self._posterior.model
        spare = [name for i in range(len(model.bounds) + len(self._names)) if (name := f"c{i + 1}") not in self._names]
        names: list[str] = []
        for name in model.names or spare[: len(model.bounds)]:  # a named model's may be taken by a column
            while name in (*self._names, *names):
                name += "_"
            names.append(name)
        return names

    @property
    def _varying_names(self) -> list[str]:
        return list(compress(self._constant_names, self._posterior.varies))

    @property
    def _intervals(self) -> dict[str, derived.Interval]:
        """Symmetric ones, which cost nothing."""
        found = derived.intervals(self._posterior, self._posterior.model.values, self._posterior.errors)
        return dict(zip(self._constant_names, found, strict=True))

    @property
    def _shared(self) -> dict[str, derived.Interval]:
        return dict(compress(self._intervals.items(), ~self._posterior.varies))

    @property
    def _has_few_constants(self) -> bool:
        """Or the profile limits of all would take longer than the search."""
        return not self._posterior.model.terms or len(self._posterior.model.bounds) <= _MOST_OF_A_SUM

    @cached_property
    def _profiled(self) -> dict[str, derived.Interval]:
        if self._columns.fitted_rows is None or not self._has_few_constants:
            return self._shared
        quantities = [derived.Quantity(name, self._constant_names) for name in self._shared]
        return dict(zip(self._shared, derived.derive(self._posterior, self._columns, UNSEEN, quantities), strict=True))

    @property
    def constants(self) -> pd.DataFrame:
        """Each constant's value, standard error and 95% profile limits. With groups, those that all groups share."""
        return derived.as_frame(list(self._profiled), list(self._profiled.values()))

    @property
    def group_constants(self) -> pd.DataFrame:
        """A row for each group, and a column for each constant that varies."""
        return group_frames.values(self._posterior, self._columns, self._varying_names)

    @property
    def group_errors(self) -> pd.DataFrame:
        """The standard errors of `group_constants`."""
        return group_frames.errors(self._posterior, self._columns, self._varying_names)

    @cached_property
    def _by_group(self) -> dict[tuple[str, Label], derived.Interval]:
        """Of the constants that vary. The limits are profile limits unless there are many."""
        found, names, labels = dict[tuple[str, Label], derived.Interval](), self._varying_names, self._columns.labels
        for place, label in enumerate(labels if names else ()):
            if len(names) * len(labels) <= MOST_PROFILED and self._has_few_constants:
                own = self._derive(names, self._constant_names, label)
            else:
                own = list(compress(self._of_place(place)._intervals.values(), self._posterior.varies))
            found |= {(name, label): interval for name, interval in zip(names, own, strict=True)}
        return {(name, label): found[name, label] for name in names for label in labels}

    @property
    def group_spread(self) -> pd.DataFrame:
        """Each varying constant's mean over the groups, that mean's error, and the groups' standard deviation."""
        return group_frames.spread(self._posterior, self._varying_names)

    @cached_property
    def peaks(self) -> pd.DataFrame:
        """A row for each peak or dip, from 1: its centre, fwhm, height over the baseline and area, with their errors.

        If constants vary by group, each group has its rows.
        """
        self._refuse_a_system("peaks")
        limits = self._columns.ranges[(self._posterior.formula.columns or [0])[0]]

        def frame(posterior: Posterior) -> pd.DataFrame:
            rows, names = peaks_of(posterior, limits), [*MEASURES, *(f"{name}_error" for name in MEASURES)]
            return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="peak"), names)

        if not self._varying_names:
            return frame(self._posterior)
        frames = {label: frame(self._posterior.of_group(place)) for place, label in enumerate(self._columns.labels)}
        return pd.concat(frames, names=[self._columns.group_name])

    @property
    def groups(self) -> list[Label]:
        """The labels of the groups or runs, if there are several."""
        return self._columns.labels if len(self._columns.labels) > 1 else []

    @property
    def constant_names(self) -> list[str]:
        """Of those that were fitted, with those that vary by group first."""
        free = compress(self._constant_names, self._posterior.model.free & ~self._posterior.varies)
        return [*self._varying_names, *free]

    @property
    def borrowed(self) -> list[Label]:
        """The groups whose rows do not fix their constants, which are therefore drawn towards the others'."""
        return list(compress(self._columns.labels, self._posterior.by_group.shrunk if self._posterior.by_group else []))

    def _place(self, group: Any) -> int:
        return UNSEEN if group is None else self._columns.place_of(group)

    def _of(self, group: Any) -> Law:
        """As that group has it."""
        return self if group is None else self._of_place(self._place(group))

    def _of_place(self, place: int) -> Law:
        return replace(self, _posterior=self._posterior.of_group(place))

    def derive(self, *expressions: str, group: Any = None) -> pd.DataFrame:
        """Like `constants`, for expressions of them such as `"log(2)/k"`; with none, for a named model's usual ones.

        Without `group`, they are as a new group would have them.
        """
        found = self._derive(expressions, self._constant_names, group) if expressions else self._usual(group)
        return derived.as_frame(expressions or list(self._derived), found)

    def _derive(self, texts: Iterable[str], names: list[str], group: Any) -> list[derived.Interval]:
        quantities = [derived.Quantity(text, names) for text in texts]
        return derived.derive(self._posterior, self._columns, self._place(group), quantities)

    def _usual(self, group: Any = None) -> list[derived.Interval]:
        return self._derive(self._derived.values(), list(self._posterior.model.names), group)

    def compare(self, constant: str) -> pd.DataFrame:
        """A row for each pair of groups: the first's value over the second's, and less it, with 95% limits and p.

        `constant` may be an expression. If all groups share it, the formula is fitted again with it in each group.
        `p_adjusted` allows for the number of pairs, by Holm's method.
        """
        return comparison.compare(self._posterior, self._columns, self._constant_names, constant)

    def invert(
        self, y: Any, at: Mapping[str, float] | None = None, readings: int | None = None, *, group: Any = None
    ) -> pd.DataFrame:
        """The x at which the law reaches each y, with its 95% interval: a row for each crossing, or one of NaN.

        `at` holds the other inputs. If each y is the mean of some `readings`, their noise widens the interval.
        """
        self._refuse_a_system("invert")
        levels = np.ravel(np.asarray(y, float))
        return inverse.invert(self._posterior, self._columns, self._place(group), levels, at or {}, readings)

    def _refuse_a_system(self, method: str) -> None:
        if self._posterior.flow:
            raise ValueError(f"{method} is for a formula; a system of differential equations has simulate and sympy")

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
        """A system's measured columns [time, column] from `start` at the first time; NaN from where it blows up.

        Without a `start`, it goes on from the fitted start of the first run, or of the run labelled `group`, with that
        run's doses unless others are given. `inputs` has a row for each time. `columns` may name unmeasured states too.
        The standard deviation is that of a new measurement, given the form.
        """
        from t4sr.results.simulation import Request, simulate

        asked = Request(t, start, inputs, group, doses, columns)
        paths, std = simulate(self._posterior, self._columns, asked, return_std)
        return (paths, std) if return_std else paths

    def _read(self, X: Any, groups: Any) -> tuple[FloatArray, IntArray | None]:
        self._refuse_a_system("predict")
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
        values = self._posterior.predict(inputs, places)
        return (values, np.hypot(*self._posterior.deviations(inputs, places))) if return_std else values

    @property
    def _formula(self) -> Formula:
        """With the constants that were held fixed as numbers, and those that vary as further inputs."""
        model = self._posterior.model
        return model.free_part().as_inputs(len(self._names), self._posterior.varies[model.free])

    def _one_or_all(self, by_equation: list[Any]) -> Any:
        flow = self._posterior.flow
        return by_equation[: flow.layout.equations - len(flow.layout.started)] if flow else by_equation[0]

    def sympy(self, group: Any = None) -> Any:
        """As in the other written forms, a constant that varies is a symbol, unless a `group` is named.

        A system gives a list, with the rate of each state (in the second order, its acceleration), then each output.
        """
        from t4sr.expression.symbolic import to_sympy

        return self._one_or_all([to_sympy(own.formula, own.names) for own in self._of(group)._equations("full")])

    def _sympy_text(self) -> Any:
        """In x1, x2 and so on."""
        inputs = [f"x{j + 1}" for j in range(len(self._names))]
        # To SymPy a bare E is Euler's number, and S, N or gamma are functions.
        names = inputs + [f"Symbol({name + '_' * (name in inputs)!r})" for name in self._varying_names]
        return self._one_or_all(
            [Written(own.formula, names, own.constants, own.as_typed).sympy_text() for own in self._equations("full")]
        )

    def latex(self, rounded: bool = False, group: Any = None) -> Any:
        """At full precision, or with only the digits that mean something. A system gives a list."""
        return self._one_or_all([own.latex() for own in self._of(group)._equations("rounded" if rounded else "full")])

    def python(self, group: Any = None) -> str:
        """The source of a function `law` that needs only NumPy."""
        self._refuse_a_system("python")
        return self._of(group)._equations("full")[0].python()

    def spreadsheet(self, cells: Sequence[str] | None = None, group: Any = None) -> str:
        """A formula over one cell for each input, then each varying constant: A2, B2 and so on, unless given."""
        self._refuse_a_system("spreadsheet")
        (written,) = self._of(group)._equations("full")
        count = len(written.names)
        cells = cells or [f"{a}{b}2" for a in ("", *ascii_uppercase) for b in ascii_uppercase][:count]
        if len(cells) != count:
            raise ValueError(f"give one cell for each of the {count} inputs, not {len(cells)}")
        return written.spreadsheet(cells, self._limits)

    def _equations(self, constants: str) -> list[Written]:
        """The formula or each rate, with the constants "named", "rounded" or "full"."""
        model, varies, texts, inputs = self._posterior.model, self._posterior.varies, self._constant_names, self._names
        formula, is_shown = model.formula, np.ones(len(texts), bool)
        if constants == "rounded":
            with np.errstate(all="ignore"):
                rounded = map(
                    significant, model.values.tolist(), resolutions(self._posterior, self._columns.level).tolist()
                )
            formula, is_shown, texts = (
                model.free_part().formula,
                model.free,
                np.where(varies, texts, list(rounded)).tolist(),
            )
        elif constants == "full":
            formula, is_shown, texts = self._formula, model.free & ~varies, list(map(repr, model.values.tolist()))
            inputs = inputs + self._varying_names
        count, as_typed = len(self._titles), self._titles if self._posterior.flow else [model.names]
        found = [
            Written(formula.subtree(root), inputs, [texts[j] for j in ties if is_shown[j]], bool(typed))
            for root, ties, typed in zip(roots(formula, count), ties_by_rate(model, count), as_typed, strict=True)
        ]
        if model.terms and model.terms.number > 1:
            return [WrittenSum(found[0], model, dict(zip(model.names, texts, strict=True)))]
        return found

    @property
    def _left_sides(self) -> list[str]:
        """Of a system's equations."""
        return [f"{left} = " for left in self._posterior.flow.layout.left_sides] if self._posterior.flow else [""]

    def __repr__(self) -> str:
        return ", ".join(map(str.__add__, self._left_sides, (own.text() for own in self._equations("rounded"))))

    def _repr_html_(self) -> str:
        return "<br>".join(
            map(str.__add__, map(escape, self._left_sides), (own.mathml() for own in self._equations("rounded")))
        )

    def __getstate__(self) -> dict[str, Any]:
        return {"format": FORMAT, **self._columns.to_json(), **law_to_json(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = upgraded(state)
        self.__dict__.update(vars(law_from_json(state, Columns.from_json(state))))


def law_to_json(law: Law) -> dict[str, Any]:
    return {
        "formula": repr(law),
        "size": law.size,
        "rmse": law.rmse,
        "r2": law.r2,
        "support": law.support,
        "constants": [{"name": name, "value": own.value, "error": own.error} for name, own in law._intervals.items()],
        "constant_units": law.units,
        "consistent_with": law.consistent_with,
        "misfit": law.misfit,
        "chi_squared": law.chi_squared,
        "aicc": law.aicc,
        "derived": law._derived,
        "limits": [[node, *limit] for node, limit in law._limits.items()],
        **posterior_to_json(law._posterior),
    }


def law_from_json(saved: dict[str, Any], columns: Columns) -> Law:
    width, (rmse, r2) = len(columns.names), np.array([saved["rmse"], saved["r2"]], float).tolist()
    limits = {int(node): (range(width)[column], float(value)) for node, column, value in saved["limits"]}
    posterior = posterior_from_json(saved, width, len(columns.labels), columns.variables)
    if columns.sample and posterior.noise.structures:  # so that one which does not suit the rows shows now
        posterior.noise.describe("", columns.sample.rows)
    support, misfit, chi_squared, aicc, units, known, usual = fields_from_json(saved, _PLAIN).values()
    for text in usual.values():  # so that damage shows now
        derived.Quantity(text, list(posterior.model.names))
    return Law(posterior, columns, rmse, r2, support, misfit, chi_squared, limits, units, known, aicc, usual)
