"""The time that `fit_system` takes on the given cases of records.py, beside plain `least_squares` over LSODA.

    python given_systems.py PATH/records.json

SciPy starts where the case says, or else 30% off the reference, so it is spared the search for starting values. Both
times are the best of three, with all code loaded.
"""

import json
import re
import sys
import timeit
import warnings
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import records
import sympy
from scipy.integrate import odeint
from scipy.optimize import least_squares


def plain_fit(case, folder):
    """A function that fits the case with SciPy alone."""
    frame, (equations, *clauses) = pd.read_csv(folder / case["data"]), case["system"].split(";")
    frame, inputs = frame if "run" in frame else frame.assign(run=0), case.get("inputs", [])
    doses = pd.read_csv(folder / case["doses"]) if "doses" in case else pd.DataFrame(columns=["run", "time", "state"])
    sides = dict(map(str.strip, text.split("=")) for text in equations.split(","))
    states = [name[:-1] for name in sides if name.endswith("'")]
    starts = dict(match.groups() for text in clauses if (match := re.match(r" (\w+)\(0\) = (\S+)", text)))
    stated = dict(match.groups() for text in clauses if (match := re.match(r" (\w+) ~ (\S+)", text)))
    values = {name: value for name, (value, _) in case["constants"].items()}
    varying = case.get("varying", {})
    values |= {name: np.mean([value for value, _ in runs.values()]) for name, runs in varying.items()}
    values = {name: float(stated.get(name, 1.3 * value)) for name, value in values.items()}
    values |= {f"{name}_0": frame[name].iloc[0] for name in states if name not in starts}
    symbols = {name: sympy.Symbol(name) for name in (*states, *inputs, *values)}

    def function(texts):
        return sympy.lambdify(list(symbols.values()), [sympy.sympify(text, symbols) for text in texts])

    rates, seen = function(sides[f"{name}'"] for name in states), function(sides.get(n, n) for n in case["measured"])
    start, runs = function(starts.get(name, f"{name}_0") for name in states), list(frame.groupby("run"))
    places = np.tile(np.arange(len(values)), (len(runs), 1))
    for name in varying:
        places[1:, list(values).index(name)] = places.max() + np.arange(1, len(runs))
    first = np.zeros(places.max() + 1)
    first[places] = list(values.values())
    runs = [
        (
            own["t"].to_numpy(),
            own[case["measured"]].to_numpy(),
            own[inputs].to_numpy(),
            doses[doses.run == run].to_dict("records"),
        )
        for run, own in runs
    ]

    def misses(run, constants):
        (t, y, u, given), x = run, np.array(start(*np.zeros(len(states) + len(inputs)), *constants), float)
        switches = t[1:][np.diff(u, axis=0).any(axis=1)]
        edges, path = np.unique([0, *switches, *(dose["time"] for dose in given), t[-1]]), np.tile(x, (len(t), 1))
        for begin, end in pairwise(edges):
            for dose in given:
                x[states.index(dose["state"])] += dose["amount"] * (dose["time"] == begin)
            rows, held = (begin < t) & (t <= end), u[max(t.searchsorted(begin, "right") - 1, 0)]
            slope = lambda x, _: rates(*x, *held, *constants)  # noqa: B023, E731
            part = odeint(slope, x, [begin, *t[rows], end], rtol=1e-8, atol=1e-12, mxstep=20000)
            path[rows], x = part[1:-1], part[-1]
        fitted = np.column_stack(seen(*path.T, *u.T, *constants))
        return (np.log(np.abs(fitted / y)) if case["noise"] == "relative" else fitted - y)[~np.isnan(y)]

    def residuals(logs):
        return np.concatenate([misses(run, np.exp(logs)[own]) for run, own in zip(runs, places, strict=True)])

    return lambda: least_squares(residuals, np.log(first))


if __name__ == "__main__":
    path = Path(sys.argv[1])
    warnings.simplefilter("ignore")
    for case in (own for own in json.loads(path.read_text()) if own["kind"] == "given"):
        fits = (lambda case=case: records.given(case, path.parent, None), plain_fit(case, path.parent))
        ours, scipys = (min(timeit.repeat(fit, number=1, repeat=3)) for fit in fits)
        print(
            f"{case['name']:20} t4sr {ours:5.2f} s, SciPy {scipys:5.2f} s {'' if ours < max(1, 2 * scipys) else 'slow'}"
        )
