"""An estimate in the plain values of the result format, which files and pickles share.

Format 2 only adds keys to format 1, so a missing key has the value that format 1 implied.
"""

import re
from collections.abc import Mapping
from typing import Any, get_args, get_origin

import numpy as np

from t4sr.expression.formula import MAX_SIZE, Formula
from t4sr.fitting.estimate import ByGroup, Estimate
from t4sr.fitting.likelihood import Binomial, Likelihood, Poisson, Relative
from t4sr.fitting.model import Model

FORMAT = 2
_KINDS = {kind.name: kind for kind in (Likelihood, Poisson, Binomial)}


def check_format(saved: dict[str, Any]) -> None:
    if saved["format"] > FORMAT:
        raise ValueError(f"it is in format {saved['format']}, and this release reads up to {FORMAT}")


def estimate_to_json(estimate: Estimate) -> dict[str, Any]:
    model, likelihood = estimate.model, estimate.likelihood
    knee = likelihood.knee if isinstance(likelihood, Relative) else None
    return {
        "prefix": model.formula.words(),
        "ties": model.ties.tolist(),
        "name": model.title,
        "named": bool(model.names),
        "bounds": model.bounds.tolist(),
        "covariance_factor": estimate.spread.tolist(),
        "undetermined": estimate.undetermined.tolist(),
        "noise": {"kind": likelihood.name, "knee": knee, "scatter": estimate.scatter, "freedom": estimate.freedom},
        "by_group": estimate.by_group and {key: part.tolist() for key, part in estimate.by_group._asdict().items()},
    }


def _by_group_from_json(saved: dict[str, Any], groups: int, count: int) -> ByGroup:
    return ByGroup(
        np.array(saved["varies"], bool).reshape(count),
        np.array(saved["values"], float).reshape(groups, count),
        np.array(saved["spreads"], float).reshape(groups, count, count),
        np.array(saved["between"], float).reshape(count),
        np.array(saved["borrowed"], bool).reshape(groups),
    )


def estimate_from_json(saved: dict[str, Any], width: int, groups: int) -> Estimate:
    formula, ties = Formula.from_words(saved["prefix"][: 4 * MAX_SIZE]), np.array(saved["ties"], np.int64)
    names, noise = tuple(str(constant["name"]) for constant in saved["constants"]), saved["noise"]
    count = len(names)
    if max(formula.columns, default=0) >= width or ties.shape != formula.constants.shape or {*ties} != {*range(count)}:
        raise ValueError("a formula does not match its columns or constants")
    if not all(re.fullmatch(r"[^\W\d]\w*", name) for name in names):
        raise ValueError("a constant's name is not a name")
    bounds = np.array(saved.get("bounds", [[None, None]] * count), float).reshape(count, 2)
    is_named = saved.get("named", not all(re.fullmatch(r"c\d+", name) for name in names))
    model = Model(
        formula,
        ties,
        np.where(np.isnan(bounds), (-np.inf, np.inf), bounds),
        names if is_named else (),
        saved.get("name") and str(saved["name"]),
    )
    spread = np.array(saved["covariance_factor"], float).reshape(count, count)
    undetermined = np.array(saved.get("undetermined", [False] * count), bool).reshape(count)
    likelihood = Relative(knee=float(noise["knee"])) if noise["knee"] else _KINDS[noise.get("kind", "additive")]()
    by_group = _by_group_from_json(saved["by_group"], groups, count) if groups else None
    return Estimate(model, spread, undetermined, likelihood, float(noise["scatter"]), int(noise["freedom"]), by_group)


def fields_from_json(saved: dict[str, Any], kinds: Mapping[str, Any]) -> dict[str, Any]:
    """Those that `kinds` names, each checked against its type, so that damage shows when a file is opened."""
    if damaged := [name for name, kind in kinds.items() if not _is_a(saved[name], kind)]:
        raise ValueError(f"its {damaged[0]} is damaged")
    return {name: saved[name] for name in kinds}


def _is_a(value: Any, kind: Any) -> bool:
    container, parts = get_origin(kind), get_args(kind)
    if container in (list, dict):
        items = value.values() if isinstance(value, dict) else value
        return isinstance(value, container) and all(_is_a(item, parts[-1]) for item in items)
    return any(_is_a(value, part) for part in parts) if parts else isinstance(value, kind)
