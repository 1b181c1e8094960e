"""A solver for the judge that is told a kind of experiment which has nothing to do with the table.

python curves.py curves.json --set unusual --solver wrong_experiment.py:curve
"""

from functools import partial

from curves import t4sr_solver

curve = partial(t4sr_solver, experiment="enzyme kinetics")
