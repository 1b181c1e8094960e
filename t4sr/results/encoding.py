"""A posterior in the plain values of the result format, which files and pickles share."""

import re
from typing import Any

import numpy as np

from t4sr.data.series import Variables
from t4sr.expression.definitions import defined
from t4sr.expression.formula import MAX_SIZE, Formula
from t4sr.expression.operators import ADD
from t4sr.expression.own_functions import used_in
from t4sr.inference.posterior import ByGroup, Flow, Posterior
from t4sr.model.layout import Layout
from t4sr.model.like_terms import taken_apart
from t4sr.model.model import Model, Terms
from t4sr.model.system import roots
from t4sr.noise.stored import noise_from_json
from t4sr.runtime.typed_json import fields_from_json

_LAYOUT: dict[str, Any] = dict.fromkeys(("states", "outputs", "started"), list[str]) | {"origin": float | int | None}
_TERMS = {"shape": str, "baseline": str, "number": int, "has_one_form": bool}
_MOST_EQUATIONS = 200


def _as_lists(parts: ByGroup | Flow | Layout | None) -> dict[str, Any] | None:
    """A layout's variables are stored once, with the columns."""
    return parts and {
        key: _as_lists(part) if isinstance(part, Layout) else np.array(part).tolist()
        for key, part in parts._asdict().items()
        if not isinstance(part, Variables)
    }


def posterior_to_json(posterior: Posterior) -> dict[str, Any]:
    model = posterior.model
    return {
        "prefix": model.formula.words(),
        "functions": [own.text for own in used_in(model.formula)],
        "ties": model.ties.tolist(),
        "name": model.title,
        "named": bool(model.names),
        "model_names": list(model.names),  # a constant is shown under another if a column has its name
        "terms": model.terms and model.terms._asdict(),
        "bounds": model.bounds.tolist(),
        "covariance_factor": posterior.factor.tolist(),
        "undetermined": posterior.undetermined.tolist(),
        "noise": posterior.noise.to_json(),
        "freedom": posterior.freedom,
        "by_group": _as_lists(posterior.by_group),
        "flow": _as_lists(posterior.flow),
    }


def _array(saved: dict[str, Any], key: str, *shape: int, kind: type = float) -> np.ndarray:
    return np.array(saved[key], kind).reshape(shape)


def _by_group_from_json(saved: dict[str, Any], groups: int, count: int) -> ByGroup:
    values, factors = _array(saved, "values", groups, count), _array(saved, "factors", groups, count, count)
    varies, shrunk = _array(saved, "varies", count, kind=bool), _array(saved, "shrunk", groups, kind=bool)
    between_sd, mean_error, is_log = (_array(saved, key, count) for key in ("between_sd", "mean_error", "is_log"))
    prior_sd, prior_mean = (_array(saved, key, groups, count) for key in ("prior_sd", "prior_mean"))
    prior_sd = np.where(np.isnan(prior_sd), np.inf, prior_sd)
    return ByGroup(varies, values, factors, between_sd, shrunk, mean_error, is_log > 0, prior_sd, prior_mean)


def _layout_from_json(saved: dict[str, Any], variables: Variables) -> Layout:
    states, outputs, started, origin = fields_from_json(saved, _LAYOUT).values()
    layout = Layout(variables, tuple(states), tuple(outputs), tuple(started), origin)
    if not 0 < len(states) <= layout.equations <= _MOST_EQUATIONS or max(layout.places(started), default=0) >= len(
        layout.integrated
    ):
        raise ValueError("a system's states are damaged")
    layout.places(variables.states)  # raises if one has no equation
    return layout


def _flow_from_json(saved: dict[str, Any], model: Model, layout: Layout) -> Flow:
    count, width, runs = layout.equations, len(layout.integrated), _array(saved, "runs", -1, kind=int)
    titles, size = fields_from_json(saved, {"titles": list[str | None]})["titles"], len(model.bounds) + width
    if len(titles) != count or (model.formula.tokens[np.array(roots(model.formula, count)[:-1], int) - 1] != ADD).any():
        raise ValueError("a system does not have a rate for each state")
    times, starts = _array(saved, "times", len(runs)), _array(saved, "starts", len(runs), width)
    if 0 not in runs or np.isnan(times).any():
        raise ValueError("a system's starts are damaged")
    if not (np.isfinite(doses := _array(saved, "doses", -1, 5)).all() and np.isin(doses[:, 1], range(width)).all()):
        raise ValueError("a system's doses are damaged")
    factors = _array(saved, "factors", len(runs), size, size)
    return Flow(layout, titles, _array(saved, "sizes", width), runs, times, starts, factors, doses)


def _with_terms(model: Model, saved: dict[str, Any] | None) -> Model:
    if saved:
        model = model._replace(terms=Terms(**fields_from_json(saved, _TERMS)))
        taken_apart(model)  # raises if it lacks a constant of theirs
    return model


def posterior_from_json(saved: dict[str, Any], width: int, groups: int, variables: Variables | None) -> Posterior:
    layout = variables and _layout_from_json(saved["flow"]["layout"], variables)
    most, width = (4 * MAX_SIZE * layout.equations, len(layout.names)) if layout else (12 * MAX_SIZE, width)
    with defined(saved.get("functions")) as functions:
        formula = Formula.from_words(saved["prefix"][:most], {name: own.token for name, own in functions.items()})
    ties = np.array(saved["ties"], np.int64)
    count = len(names := tuple(map(str, saved.get("model_names") or [own["name"] for own in saved["constants"]])))
    if max(formula.columns, default=0) >= width or ties.shape != formula.constants.shape or {*ties} != {*range(count)}:
        raise ValueError("a formula does not match its columns or constants")
    if not all(re.fullmatch(r"[^\W\d]\w*", name) for name in names):
        raise ValueError("a constant's name is not a name")
    bounds = np.where(np.isnan(bounds := _array(saved, "bounds", count, 2)), (-np.inf, np.inf), bounds)
    model = Model(formula, ties, bounds, names if saved["named"] else (), str(saved["name"]) if saved["name"] else None)
    model = _with_terms(model, saved.get("terms"))
    return Posterior(
        model,
        _array(saved, "covariance_factor", count, count),
        _array(saved, "undetermined", count, kind=bool),
        noise_from_json(saved["noise"], len(variables.states) if variables else 0),
        int(saved["freedom"]),
        _by_group_from_json(saved["by_group"], groups, count) if saved["by_group"] else None,
        layout and _flow_from_json(saved["flow"], model, layout),
    )
