"""Laws recovered against time, beside Operon and eggp: the same problems, judge, machine and one thread each.

    python benchmarks/peers.py [--seconds 0.2 1 10] [--solvers t4sr operon eggp] [--problems FILE] [--rows 8000]

The peers get rescaled data and our operators where they have them. They may answer late, the judge picks the best
formula of their front, and a law that they recover once counts for all longer limits. t4sr must be on time with one
answer, at each limit anew. The peers need NumPy 2, so give them an environment without PaddleScience.
"""

import argparse
import json
import multiprocessing
import re
import time
import warnings
from collections import Counter
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import sympy
from judge import attempt, t4sr_solver
from matplotlib.figure import Figure

from t4sr.expression.numbers import decade
from t4sr.search import scorer

PEER_ROWS = 256  # more rows only slow the peers down
TALLY = Counter()  # rows at which a formula was evaluated, with or without its derivatives


def operon_front(X, y, seconds):
    from pyoperon.sklearn import SymbolicRegressor

    def run(**limits):
        model = SymbolicRegressor(
            allowed_symbols="add,sub,mul,div,constant,variable,square,sqrt,exp,log,sin,cos,tanh,pow",
            objectives=["r2", "length"],
            optimizer_iterations=5,
            max_length=30,
            population_size=1000 if seconds > 2 else 300 if seconds > 0.5 else 100,
            generations=10**6,
            epsilon=1e-9,
            n_threads=1,
            random_state=0,
            **{"max_evaluations": 10**9} | limits,
        ).fit(X, y)
        TALLY["operon"] += model.stats_["residual_evaluations"] * len(y)
        return model

    # Its clock counts whole seconds, so a shorter limit is given as evaluations, at a generous rate.
    model = run(max_time=int(seconds)) if seconds >= 1 else run(max_evaluations=int(2e5 * seconds))
    texts = [model.get_model_string(member["tree"], 9) for member in model.pareto_front_]
    errors = [member["mean_squared_error"] for member in model.pareto_front_]
    return [
        (error, re.sub(r"X(\d+)", r"x\1", text).replace("^", "**")) for error, text in zip(errors, texts, strict=True)
    ]


def _eggp_front(X, y, seconds):
    from eggp import EGGP

    names = "add,sub,mul,div,square,sqrt,exp,log,sin,cos,tanh,power"
    model = EGGP(gen=10**6, nPop=100, maxSize=30, nonterminals=names, optIter=20, max_time=max(int(seconds), 1))
    front = model.fit(X, y).results
    texts = front["Expression"].str.lower().str.replace("^", "**")
    texts = texts.str.replace(r"x(\d+)", lambda found: f"x{int(found[1]) + 1}", regex=True)
    return list(zip(front["loss_train"].astype(float), texts, strict=True))


def eggp_front(X, y, seconds):
    """In a process of its own, since it may never return."""
    with multiprocessing.get_context("fork").Pool(1) as pool:
        try:
            return pool.apply_async(_eggp_front, (X, y, seconds)).get(seconds + 7)
        except multiprocessing.TimeoutError:
            print("eggp was stopped, 7 s past its limit", flush=True)
            return []


def without_dust(formula, X):
    """Drops terms that are only single-precision rounding, which the judge would hold against the formula."""
    symbols = sympy.symbols(f"x1:{X.shape[1] + 1}")

    def size(term):
        return np.nanmean(np.abs(sympy.lambdify(symbols, term)(*X.T)))

    def dusted(total):
        sizes = [size(term) for term in total.args]
        return sympy.Add(*(term for term, own in zip(total.args, sizes, strict=True) if not own < 1e-5 * max(sizes)))

    return formula.replace(lambda node: node.is_Add, dusted)


def peer_recovers(front_of, problem, options):
    """Whether the judge accepts any of the five shortest formulas of the front that fit closely."""
    answers, took = [], []

    def search(X, y, seconds):
        units, unit = np.array([decade(column) for column in X.T]), y[:PEER_ROWS].std()
        X, y, started = X[:PEER_ROWS] / units, y[:PEER_ROWS] / unit, time.perf_counter()
        front = front_of(X, y, seconds)
        took.append(time.perf_counter() - started)
        back = {sympy.Symbol(f"x{j}"): sympy.Symbol(f"x{j}") / own for j, own in enumerate(units, 1)}
        for text in sorted({text for error, text in front if error < 1e-7}, key=len)[:5]:
            formula = sympy.sympify(text, {"square": lambda x: x**2})
            answers.extend(unit * without_dust(one, X).xreplace(back) for one in (formula, sympy.expand_mul(formula)))
        return 0

    attempt(problem, search, options)
    return any(attempt(problem, lambda *_, answer=answer: answer, options)[0] for answer in answers), sum(took)


def counted_screen(batch, sample, *arguments, screen=scorer.screen):
    """Work is counted in nodes, with 20 more for each formula."""
    losses, costs, evaluated = screen(batch, sample, *arguments)
    TALLY["t4sr"] += evaluated / (len(batch.tokens[: batch.bounds[-1]]) / max(batch.length, 1) + 20)
    return losses, costs, evaluated


def recovers(solver, problem, options):
    if solver != "t4sr":
        return peer_recovers({"operon": operon_front, "eggp": eggp_front}[solver], problem, options)
    with mock.patch.object(scorer, "screen", counted_screen):
        found, _, took, _ = attempt(problem, t4sr_solver, options)
    return found, took


def plot(table, path):
    figure = Figure((5.5, 3.6), layout="constrained")
    axes = figure.subplots()
    for solver, rows in table.groupby("solver", sort=False):
        axes.semilogx(rows["limit"], rows["recovered"], "o-", label=solver)
    axes.set(xlabel="time limit (s)", ylabel=f"laws recovered, of {table['of'][0]}", ylim=(0, table["of"][0]))
    axes.set_xticks(table["limit"].unique(), [f"{limit:g}" for limit in table["limit"].unique()])
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=130)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--problems", type=Path, default=Path(__file__).with_name("srsd.json"))
    parser.add_argument("--every", type=int, default=1, help="take every Nth problem")
    parser.add_argument("--seconds", type=float, nargs="+", default=[0.2, 1, 10])
    parser.add_argument("--solvers", nargs="+", choices=["t4sr", "operon", "eggp"], default=["t4sr", "operon", "eggp"])
    parser.add_argument("--rows", type=int, default=8000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("outputs_transformer4sr", "peers"))
    args, rows = parser.parse_args(), []
    problems = json.loads(args.problems.read_text())[:: args.every]
    warnings.simplefilter("ignore")
    args.out.mkdir(parents=True, exist_ok=True)
    for solver in args.solvers:
        if not find_spec({"operon": "pyoperon"}.get(solver, solver)):  # the judge would take that for 120 misses
            parser.error(f"{solver} is not installed")
        options = argparse.Namespace(seed=args.seed, dummies=False, rows=args.rows, noise=0.0, lenient=solver != "t4sr")
        options.seconds, left = min(args.seconds), problems
        recovers(solver, problems[0], options)  # loads and compiles
        for options.seconds in sorted(args.seconds):
            TALLY.clear()
            tried = problems if solver == "t4sr" else left
            outcomes = [recovers(solver, problem, options) for problem in tried]
            left = [problem for problem, (found, _) in zip(tried, outcomes, strict=True) if not found]
            times, count = [took for _, took in outcomes] or [np.nan], len(problems)
            rows.append(
                (solver, options.seconds, count - len(left), count, np.median(times), TALLY[solver] / sum(times))
            )
            print("{}, {:g} s: {}/{}, median {:.2f} s, {:.2g} row evaluations a second".format(*rows[-1]), flush=True)
    table = pd.DataFrame(
        rows, columns=["solver", "limit", "recovered", "of", "median time", "row evaluations a second"]
    )
    table.to_csv(args.out / "peers.csv", index=False)
    plot(table, args.out / "peers.png")


if __name__ == "__main__":
    main()
