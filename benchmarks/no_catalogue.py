"""Solvers for the judges, with the catalogue of named models off.

python judge.py srsd.json --solver no_catalogue.py:law
python curves.py curves.json --solver no_catalogue.py:curve
python no_catalogue.py experts.json          # experts.py, which takes no solver
"""

import runpy
from functools import partial
from pathlib import Path

from curves import t4sr_solver

import t4sr

curve = partial(t4sr_solver, catalogue=False)


def law(X, y, seconds, **known):
    return t4sr.SymbolicRegressor(time_limit=seconds, catalogue=False, random_state=0).fit(X, y, **known).sympy()


if __name__ == "__main__":
    t4sr.SymbolicRegressor = partial(t4sr.SymbolicRegressor, catalogue=False)
    runpy.run_path(str(Path(__file__).with_name("experts.py")), run_name="__main__")
