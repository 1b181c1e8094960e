"""Which columns of a wide table y depends on, alone or through interactions."""

import numpy as np

from t4sr.arrays import FloatArray
from t4sr.search.problem import Problem

_WIDE, _ROWS = 8, 1500


def relevance(problem: Problem, rng: np.random.Generator) -> FloatArray:
    """A positive weight for each useful column, from randomised trees: they split on several columns in turn.

    Sizes are offered beside signed values, because a product of signed columns shows in neither column alone.
    """
    if len(problem.useful) <= _WIDE:
        return np.ones(len(problem.useful))
    from scipy.stats import rankdata
    from sklearn.ensemble import ExtraTreesRegressor

    rows = problem.order[:_ROWS]
    inputs, y = problem.inputs[rows][:, problem.useful], problem.y[rows]
    forest = ExtraTreesRegressor(12, min_samples_leaf=max(2, len(y) // 200), random_state=rng.integers(2**31))
    sizes = np.abs(inputs - np.where(inputs.min(0) < 0, 0.0, np.median(inputs, 0)))
    forest.fit(
        rankdata(np.hstack([inputs, sizes]), axis=0), rankdata([y, np.abs(y), np.abs(y - np.median(y))], axis=1).T
    )
    importance = forest.feature_importances_.reshape(2, -1).sum(0)
    return np.maximum(importance - np.quantile(importance, 0.3), 0) + 0.01 / inputs.shape[1]
