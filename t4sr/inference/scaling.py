"""What a change of the columns' units would do to a formula's constants."""

import numpy as np

from t4sr.expression.evaluate import trace
from t4sr.expression.formula import Formula
from t4sr.expression.operators import CONSTANT, VARIABLE
from t4sr.noise.kernels import Sample
from t4sr.runtime.arrays import BoolArray, FloatArray

_NEGLIGIBLE = 1e-6


def _compensation(formula: Formula, sample: Sample, y_has_units: bool) -> tuple[FloatArray, FloatArray]:
    """For each column and y: the constants' relative changes that best undo rescaling it, and the share left over."""
    values, adjoint = (a[:, : sample.rows] for a in trace(formula, sample.columns))
    effects, is_variable = np.nan_to_num(values * adjoint, posinf=0.0, neginf=0.0), formula.tokens == VARIABLE
    by_column = [effects[is_variable & (formula.values == j)].sum(0) for j in formula.columns]
    changes = np.array([*by_column, np.nan_to_num(values[0]) * y_has_units]).T
    size = np.abs(effects).max(axis=0)[:, None] + 1e-300
    design, changes = effects[formula.tokens == CONSTANT].T / size, changes / size
    solution = np.linalg.lstsq(design, changes, rcond=1e-12)[0]
    return solution, np.abs(changes - design @ solution).max(axis=0)


def unit_free(formula: Formula, sample: Sample, y_has_units: bool) -> BoolArray:
    """For each constant, whether it has the same value in any units."""
    return (np.abs(_compensation(formula, sample, y_has_units)[0]) < _NEGLIGIBLE).all(axis=1)


def dependence_on_units(formula: Formula, sample: Sample) -> int:
    """The number of columns that the formula's constants cannot make up for rescaling, as in a*log(x)."""
    return int(np.count_nonzero(_compensation(formula, sample, False)[1] > _NEGLIGIBLE))
