"""The time that a plain `fit_formula` takes on 100 rows, and that its constants' limits take after it."""

import time

import numpy as np
import pandas as pd

from t4sr import fit_formula

CURVES = {
    "A*exp(-k*x)": lambda x: 5 * np.exp(-0.6 * x),
    "B + (T - B)/(1 + (x/E)**n)": lambda x: 1 + 4 / (1 + (x / 2) ** 3),
}

if __name__ == "__main__":
    rng, X = np.random.default_rng(0), pd.DataFrame({"x": np.linspace(0.05, 5, 100)})
    for formula, curve in CURVES.items():
        times = []
        for _ in range(101):
            y, started = curve(X.x) + rng.normal(0, 0.1, 100), time.perf_counter()
            law, fitted = fit_formula(formula, X, y).law, time.perf_counter()
            assert len(law.constants)
            times.append((fitted - started, time.perf_counter() - fitted))
        fit, limits = 1e3 * np.median(times, axis=0)
        print(f"{formula:28} {fit:5.1f} ms, and {limits:4.1f} ms for the limits")
