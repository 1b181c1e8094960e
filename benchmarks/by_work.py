"""Solvers for judge.py under a budget of work, which gives one result on any machine, with the catalogue on or off.

WORK=2 python judge.py srsd.json --lenient --solver by_work.py:off
"""

import os
from functools import partial

from t4sr import SymbolicRegressor


def on(X, y, seconds, catalogue=True, **known):
    model = SymbolicRegressor(work_limit=float(os.environ["WORK"]), catalogue=catalogue, random_state=0)
    return model.fit(X, y, **known).sympy()


off = partial(on, catalogue=False)
