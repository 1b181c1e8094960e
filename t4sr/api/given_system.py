"""Fits a system of differential equations that the user gives."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from t4sr.api.settings import varying_constants
from t4sr.api.warm_up import numerical_work
from t4sr.data.dataset import Dataset
from t4sr.data.doses import doses_by_run
from t4sr.data.inputs import Between
from t4sr.data.series import Series, time_series
from t4sr.expression.definitions import defined
from t4sr.expression.formula import apply, number
from t4sr.expression.operators import ADD
from t4sr.inference.answer import Answer, Finding
from t4sr.model.given import Bounds, with_fixed
from t4sr.model.model import Model
from t4sr.model.system import roots
from t4sr.ode.final_fit import posterior_of_system
from t4sr.ode.given import GivenRates, GivenSystem, given_system, require_whole, with_time_if_named
from t4sr.ode.given_fit import fitted_system
from t4sr.ode.outliers import cells_set_aside
from t4sr.results.assemble_system import SystemAssembler
from t4sr.results.result import Result

_FAR_OFF = "A better fit may have been missed; starting values, as in '; k ~ 2', would help."


def _about(twin: Model) -> str:
    values = ", ".join(
        f"{name} = {value:.3g}" for name, value, free in zip(twin.names, twin.values, twin.free, strict=True) if free
    )
    return f"Other constants fit as well: {values}. A bound or a starting value picks one of the two."


def _empty_at_first(given: GivenSystem) -> GivenSystem:
    """Before any dose, an unmeasured state is 0 unless its start is stated."""
    layout, model = given
    empty = [name for name in layout.hidden if name not in layout.started]
    parts = [*map(model.formula.subtree, roots(model.formula, layout.equations)), *[number(0.0)] * len(empty)]
    return GivenSystem(layout._replace(started=(*layout.started, *empty)), model._replace(formula=apply(ADD, *parts)))


def fit_given_system(
    given: GivenSystem, whole: Series, table: Dataset, varying: Sequence[str] | None, doses: Any = None
) -> Result:
    if doses is not None:
        whole = whole.with_doses(
            doses_by_run(doses, whole.variables, given.layout.integrated, whole.labels, table.units)
        )
        given = _empty_at_first(given) if whole.has_doses else given
    require_whole(given, whole)
    varies = varying_constants(given.model, varying, len(whole.labels), "runs")
    with numerical_work():
        fit, shooting, shrinkage, twin = fitted_system(given, whole, varies)
        found = Finding(posterior_of_system(fit, shooting, [], shrinkage), error=shooting.typical_error(fit))
        is_rough = not (shooting.leaves_only_noise(fit) or np.all(shooting.relative_errors(fit) < 1e-6))
        doubts = [_about(twin)] if twin else []
        if is_rough and shooting.typical_error(fit) > 0.3 and np.isnan(given.model.values).any():
            doubts.append(_FAR_OFF)
        answer = Answer(
            found, "given", cells_set_aside(whole, shooting.series), is_approximation=is_rough, warnings=doubts
        )
        return SystemAssembler(whole, table).result(answer)


def fit_system(
    system: GivenRates,
    t: Any,
    states: Any,
    start: Mapping[str, float | None] | None = None,
    *,
    bounds: Bounds | None = None,
    fixed: Mapping[str, float] | None = None,
    runs: Any = None,
    inputs: Any = None,
    between: Between = None,
    doses: Any = None,
    order: int = 1,
    autonomous: bool = True,
    sample_weight: Any = None,
    noise: str = "auto",
    varying: Sequence[str] | None = None,
    units: Mapping[str, str | None] | None = None,
    functions: Sequence[str] | None = None,
) -> Result:
    """Fits the constants of a system such as `"S' = -b*S*I, I' = b*S*I - g*I; S(0) = 762"`, with their statistics.

    A state with no column in `states` is unmeasured, an equation with no prime says what a column measures, and `t` is
    the time. `start`, `bounds` and `fixed` are about constants, as in `fit_formula`. The constants in `varying` get a
    value in each run. `doses` is a table with the columns time, state, amount and run. `noise` is "additive" or
    "relative", which is plain least squares on all cells with one size of noise, or "auto", which infers each column's
    and sets outliers aside. The other arguments are as in `DynamicsRegressor`.
    """
    whole = replace(time_series(t, states, runs, inputs, order, autonomous, sample_weight, between), noise=noise)
    whole = with_time_if_named(whole, [system])
    with defined(functions):
        given = given_system(system, whole.variables, start, with_fixed(bounds, fixed))
    return fit_given_system(given, whole, whole.as_table(units), varying, doses)
