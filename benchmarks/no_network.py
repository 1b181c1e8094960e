"""A solver for the judge that never asks the Transformer.

python judge.py compound.json --seconds 3 --rows 1000 --solver no_network.py:law
"""

from t4sr import SymbolicRegressor


def law(X, y, seconds, **known):
    return SymbolicRegressor(time_limit=seconds, network=False, random_state=0).fit(X, y, **known).sympy()
