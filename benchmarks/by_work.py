"""Solvers for the judges under a budget of work, which does not depend on the clock, with the catalogue on or off.

WORK=2 python judge.py srsd.json --lenient --solver by_work.py:off
WORK=2 python curves.py curves.json --seconds 1000 --solver by_work.py:curve_off
WORK=2 python dynamics.py odebench.json --lenient --solver by_work.py:system
"""

import os
from functools import partial

from curves import t4sr_solver

from t4sr import DynamicsRegressor, SymbolicRegressor


def on(X, y, seconds, catalogue=True, **known):
    model = SymbolicRegressor(work_limit=float(os.environ["WORK"]), catalogue=catalogue, random_state=0)
    return model.fit(X, y, **known).sympy()


def system(t, states, runs, seconds):
    return DynamicsRegressor(work_limit=float(os.environ["WORK"]), random_state=0).fit(t, states, runs=runs).sympy()


curve = partial(t4sr_solver, work_limit=float(os.environ["WORK"]))
off = partial(on, catalogue=False)
curve_off = partial(curve, catalogue=False)
