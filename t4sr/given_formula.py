"""Fits a formula that the user gives."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from t4sr.discover import LARGEST_SIZE
from t4sr.expression.evaluate import evaluate
from t4sr.expression.operators import ARITY
from t4sr.expression.parse import parse
from t4sr.results.assemble import Assembler
from t4sr.results.estimate import estimate
from t4sr.results.result import Result
from t4sr.search.fit import fit_constants
from t4sr.search.noise import ADDITIVE, noise_models
from t4sr.search.problem import Problem
from t4sr.search.starts import best_starts
from t4sr.search.warm_up import numerical_work
from t4sr.validation import training_data

_NOISES = ("additive", "relative", "auto")
_EVALUATIONS = 3000


def fit_formula(
    formula: str,
    X: Any,
    y: Any,
    start: Mapping[str, float | None] | None = None,
    *,
    sample_weight: Any = None,
    noise: str = "additive",
) -> Result:
    """Fits the constants of a formula such as `"a*exp(-k*t)"`, with the same statistics as a search gives.

    A constant is a key of `start`, or one letter with optional digits that is not a column. Constants without a
    starting value get many tries. `noise` is "additive" (plain least squares), "relative", or "auto", which infers
    the noise and sets outliers aside as the search does.
    """
    if noise not in _NOISES:
        raise ValueError(f"unknown noise {noise!r}; choose from {', '.join(_NOISES)}")
    data, start = training_data(X, y, sample_weight), dict(start or {})
    hint = "a constant is one letter with optional digits, or a key of start"
    tree, slots = parse(formula, data.names, lambda name: name in start or re.fullmatch(r"[^\Wx\d]\d*", name), hint)
    names = list(dict.fromkeys(slots))
    if unused := [name for name in start if name not in names]:
        raise ValueError(f"start names {unused[0]!r}, but the formula's constants are {', '.join(names) or 'none'}")
    if len(names) >= len(data.y):
        raise ValueError(f"too few rows: {len(data.y)}, for {len(names)} constants")
    names = [*start, *(name for name in names if name not in start)]
    ties = np.array([names.index(name) for name in slots], np.int64)
    values = np.array([start.get(name) for name in slots], float)
    tree = tree.with_constants(values)

    with numerical_work():
        rng = np.random.default_rng(0)
        problem = Problem(data.inputs, data.y, data.weight, np.ones(len(ARITY), bool), LARGEST_SIZE, rng)
        problem.use(noise_models(data.y)[0] if noise == "relative" else ADDITIVE)
        assembler = Assembler(data, problem.order, problem.noise)
        starts = best_starts(tree, np.isnan(values), problem, rng) if np.isnan(values).any() else [tree]
        fits = [estimate(one, ties, assembler.all, problem.noise, _EVALUATIONS // len(starts)) for one in starts]
        fits = [fit for fit in fits if np.isfinite(evaluate(fit.formula, data.inputs)).all()]
        if not fits:
            raise ValueError(f"{formula!r} has no finite value on some rows; check it, or give other starting values")
        best = min(fits, key=lambda fit: fit.scatter)
        if noise == "auto":
            problem.use(problem.likeliest_noise(best.formula))
            assembler.noise = problem.noise
            assembler.set_outliers_aside(fit_constants(best.formula, problem.many).formula)
            best = estimate(best.formula, ties, assembler.inliers(len(data.y)), problem.noise, _EVALUATIONS)
        law = assembler.law(best, names)
        return assembler.result(law, [law], "given")
