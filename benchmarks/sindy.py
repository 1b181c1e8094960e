"""PySINDy as a solver for dynamics.py. It comes with `pip install '.[sindy]'`.

    python dynamics.py odebench.json --solver sindy.py:best_of_a_grid --lenient

The grid covers libraries, derivatives and thresholds. Each system is integrated from the first row, and the one with
the best Bayesian information criterion is the answer.
"""

import itertools
import warnings

import numpy as np
import pysindy
import sympy
from dynamics import integrate


def systems(times, paths):
    names = [f"x{j + 1}" for j in range(paths[0].shape[1])]
    derivatives = [pysindy.FiniteDifference(), pysindy.SmoothedFiniteDifference(smoother_kws={"window_length": 15})]
    for degree, waves, derivative, threshold in itertools.product((1, 2, 3), (0, 1), derivatives, (0.01, 0.05, 0.2)):
        library = pysindy.PolynomialLibrary(degree)
        library = library + pysindy.FourierLibrary() if waves else library
        model = pysindy.SINDy(pysindy.STLSQ(threshold=threshold), library, derivative)
        model.fit(paths, times, feature_names=names)
        terms = [sympy.sympify(name.replace("^", "**").replace(" ", "*")) for name in model.get_feature_names()]
        rates = [sum(c * term for c, term in zip(row, terms, strict=True) if c) for row in model.coefficients()]
        yield list(map(sympy.sympify, rates)), np.count_nonzero(model.coefficients())


def best_of_a_grid(t, states, runs, seconds):
    chosen = [np.ones(len(t), bool)] if runs is None else [runs == run for run in np.unique(runs)]
    times, paths = [t[rows] for rows in chosen], [states[rows] for rows in chosen]

    def criterion(system):
        rates, terms = system
        own = integrate(rates, paths[0][0], times[0])
        error = np.inf if own is None else np.mean((own - paths[0]) ** 2)
        return paths[0].size * np.log(error + 1e-300) + terms * np.log(paths[0].size)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return min(systems(times, paths), key=criterion)[0]
