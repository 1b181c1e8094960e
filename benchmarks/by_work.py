"""Solvers for the judges under a budget of work, which gives one result on any machine, with the catalogue on or off.

WORK=2 python judge.py srsd.json --lenient --solver by_work.py:off
WORK=2 python curves.py curves.json --seconds 1000 --solver by_work.py:curve_off
"""

import os
from functools import partial

from curves import t4sr_solver

from t4sr import SymbolicRegressor


def on(X, y, seconds, catalogue=True, **known):
    model = SymbolicRegressor(work_limit=float(os.environ["WORK"]), catalogue=catalogue, random_state=0)
    return model.fit(X, y, **known).sympy()


off = partial(on, catalogue=False)
curve_off = partial(t4sr_solver, catalogue=False, work_limit=float(os.environ["WORK"]))
