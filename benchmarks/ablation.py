"""What each move is worth, under a budget of work, so that machines agree.

    python ablation.py [--work 1] [--seeds 2] [--moves NAME ...]

Each run without a move is paired with the run on the same table and seed that has all moves. The tables are those of
curves.json, and the laws of srsd.json, laws.json and erbench.json that tell moves apart: on seeds 100 and 101, which
are not scored, the opening does not recover them, and twice the budget does. The catalogue is off, and p is that of a
sign test.
"""

import argparse
import json
import math
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from unittest import mock

import curves
import judge
from scipy.stats import binomtest

from t4sr import SymbolicRegressor
from t4sr.search.schedule import SCHEDULE

OPENING = 0.1
ONLY_WHEN_ASKED = ("similarity", "requested")  # for units, and for some operators


def listed(*names):
    return [problem for name in names for problem in json.loads(Path(__file__).with_name(f"{name}.json").read_text())]


def recovers(problem, seed, work, without=None):
    model = SymbolicRegressor(work_limit=work, catalogue=False, random_state=seed)

    def curve(X, y, groups, seconds):
        return curves.Answer(model.fit(X, y).sympy(), {}, lambda X, _: model.predict(X, return_std=True))

    warnings.simplefilter("ignore")
    options = argparse.Namespace(seed=seed, groups=0, dummies=False, rows=2000, noise=0, seconds=math.inf, lenient=True)
    with mock.patch.dict(SCHEDULE):
        SCHEDULE.pop(without, None)
        if "variables" in problem:
            return bool(judge.attempt(problem, lambda X, y, _: model.fit(X, y).sympy(), options)[0])
        return bool(curves.attempt(problem, 0, curve, options)[0])


def tells_apart(problem, work):
    return not recovers(problem, 100, OPENING) and any(recovers(problem, seed, 2 * work) for seed in (100, 101))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--work", type=float, default=1)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument(
        "--moves", nargs="+", choices=SCHEDULE, default=[m for m in SCHEDULE if m not in ONLY_WHEN_ASKED]
    )
    args, laws = parser.parse_args(), listed("srsd", "laws", "erbench")
    with ProcessPoolExecutor() as pool:
        telling = pool.map(partial(tells_apart, work=args.work), laws)
        problems = [law for law, tells in zip(laws, telling, strict=True) if tells] + listed("curves")
        runs = [(problem, seed) for problem in problems for seed in range(args.seeds)]

        def outcomes(without):
            return list(pool.map(partial(recovers, work=args.work, without=without), *zip(*runs, strict=True)))

        whole = outcomes(None)
        print(f"with all moves, {sum(whole)} of {len(runs)} runs are recovered", flush=True)
        for move in args.moves:
            pairs = list(zip(whole, outcomes(move), strict=True))
            lost, gained = pairs.count((True, False)), pairs.count((False, True))
            chance = binomtest(lost, lost + gained).pvalue if lost + gained else 1.0
            print(f"without {move:9} {lost:3} lost, {gained:3} gained, p = {chance:.2g}", flush=True)


if __name__ == "__main__":
    main()
