"""A solver for the judges: WEIGHTS=FILE python judge.py srsd.json --solver other_weights.py:solve"""

import os

from t4sr import SymbolicRegressor


def solve(X, y, seconds):
    model = SymbolicRegressor(time_limit=seconds, pretrained_model_path=os.environ["WEIGHTS"], random_state=0)
    return model.fit(X, y).sympy()
