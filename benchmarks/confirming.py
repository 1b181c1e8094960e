"""Formulas confirmed a second: put in normal form, fitted on many rows and scored, in the course of real searches.

python confirming.py
"""

import json
import time
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import sympy
from judge import draw

from t4sr import SymbolicRegressor
from t4sr.search.scorer import Scorer

SECONDS = []


def clocked(name):
    method = getattr(Scorer, name)

    def timed(*arguments, **options):
        started = time.perf_counter()
        try:
            return method(*arguments, **options)
        finally:
            SECONDS.append((name, time.perf_counter() - started))

    return mock.patch.object(Scorer, name, timed)


def main():
    warnings.simplefilter("ignore")
    problems, rng = json.loads(Path(__file__).with_name("erbench.json").read_text()), np.random.default_rng(0)
    tables = [draw(sympy.sympify(p["formula"]), p["variables"], 2000, rng) for p in problems[::2]]
    SymbolicRegressor(1).fit(*tables[0])  # loads and compiles
    with clocked("normalised"), clocked("assess"):
        for table in tables:
            SymbolicRegressor(1, random_state=0).fit(*table)
    count = sum(name == "assess" for name, _ in SECONDS)
    parts = {part: sum(took for name, took in SECONDS if name == part) for part in ("normalised", "assess")}
    print(f"{count / sum(parts.values()):.0f} a second, of {count}:", end=" ")
    print(", ".join(f"{1e3 * took / count:.2f} ms in {part}" for part, took in parts.items()))


if __name__ == "__main__":
    main()
