"""Checks the account of uncertainty: NIST's certified values, coverage, pure noise, and four historical tables.

    python benchmarks/uncertainty.py FOLDER

FOLDER holds nist/, with the 27 nonlinear regression files of NIST's StRD, and empiricalbench/, with CSV files.
"""

import argparse
import re
import warnings
from pathlib import Path

import numpy as np

from t4sr import SymbolicRegressor, fit_formula, read_table


def certified_values(folder: Path) -> None:
    files, agreeing = sorted(folder.glob("*.dat")), 0
    for file in files:
        text, table = file.read_text(), np.loadtxt(file, skiprows=60)
        left, model = re.search(r"^\s*(y|log\[y\])\s*=(.*?)\+\s*e\s*$", text, re.MULTILINE | re.DOTALL).groups()
        formula = re.sub(r"\bx\b", "x1", " ".join(model.split())).replace("[", "(").replace("]", ")")
        rows = re.findall(r"^\s*(b\d+) =\s*\S+\s+(\S+)\s+(\S+)\s+(\S+)", text, re.MULTILINE)
        y = table[:, 0] if left == "y" else np.log(table[:, 0])
        constants = fit_formula(
            formula, table[:, 1:], y, {row[0]: float(row[1]) for row in rows}, noise="additive"
        ).law.constants
        gap = np.abs(constants[["value", "error"]].to_numpy() / np.array([row[2:] for row in rows], float) - 1).max()
        agreeing += gap < 0.01
        print(f"{file.stem:10} largest relative gap {gap:.1e}")
    print(f"constants and errors within 1% of the certified ones: {agreeing}/{len(files)}")


def coverage(tables: int = 1000) -> None:
    rng, x, covered = np.random.default_rng(0), np.linspace(0.5, 8, 30), []
    for _ in range(tables):
        y = 5 * np.exp(-0.4 * x) + 1 + 0.05 * rng.standard_normal(len(x))
        constants = fit_formula("a*exp(-k*x1) + c", x[:, None], y, {"a": 1, "k": 1, "c": 0}).law.constants
        covered.append((constants["low"] < [5, 0.4, 1]) & (constants["high"] > [5, 0.4, 1]))
    print(f"95% intervals of a given formula cover the truth {np.mean(covered):.1%} of the time, in {tables} tables")


def coverage_after_search(tables: int = 100) -> None:
    rng, x, covered = np.random.default_rng(0), np.geomspace(0.1, 10, 40), []
    for _ in range(tables):
        y = (7.31 * x**2 + 2.64) * (1 + 0.02 * rng.standard_normal(len(x)))
        law = SymbolicRegressor(work_limit=0.2, random_state=0).fit(x[:, None], y).result_.law
        constants = law.constants.sort_values("value")
        if law.sympy().is_polynomial() and law.sympy().is_Add and len(constants) == 2:
            covered.append((constants["low"] < [2.64, 7.31]) & (constants["high"] > [2.64, 7.31]))
    print(f"after a search, {np.mean(covered):.1%}, in the {len(covered)} of {tables} tables that gave a*x**2 + b")


def pure_noise(tables: int = 20) -> None:
    rng, constant = np.random.default_rng(0), 0
    for _ in range(tables):
        rows, width = rng.integers(15, 200), rng.integers(1, 5)
        model = SymbolicRegressor(work_limit=2, random_state=0).fit(
            rng.uniform(1, 10, (rows, width)), rng.normal(rng.choice([0, 5]), 1, rows)
        )
        constant += not model.sympy().free_symbols
    print(f"tables of pure noise that give a constant: {constant}/{tables}")


def historical(folder: Path) -> None:
    for name in ("hubble", "kepler", "leavitt", "tully"):
        table = read_table(folder / f"{name}.csv")
        result = SymbolicRegressor(work_limit=3, random_state=0).fit(table.X, table.y).result_
        print(f"{name}: {result.target} = {result.law}; rivals: {result.rivals}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    warnings.simplefilter("ignore")
    certified_values(folder / "nist")
    historical(folder / "empiricalbench")
    coverage()
    coverage_after_search()
    pure_noise()
