"""What each move is worth, under a budget of work, so that machines agree.

    python ablation.py [--work 1.5] [--seeds 2] [--jobs N] [--moves NAME ...]

Each run without a move is paired with the run on the same table and seed that has all moves. The tables are those of
curves.json, and the laws of srsd.json, laws.json, erbench.json and compound.json that tell moves apart: on seed 100,
which is not scored, the opening does not recover them, and the budget does. The catalogue is off, and p is from a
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

OPENING = 0.2
ONLY_WHEN_ASKED = ("similarity", "requested")  # for units, and for some operators


def listed(*names):
    return [problem for name in names for problem in json.loads(Path(__file__).with_name(f"{name}.json").read_text())]


def attempt(problem, seed, work, without=None):
    """Whether it is recovered, and the moves that had a turn."""
    used = set()
    model = SymbolicRegressor(work_limit=work, catalogue=False, random_state=seed)

    def curve(X, y, groups, seconds):
        return curves.Answer(model.fit(X, y).sympy(), {}, lambda X, _: model.predict(X, return_std=True))

    def noted(name, move):
        return lambda context: used.add(name) or move(context)

    warnings.simplefilter("ignore")
    options = argparse.Namespace(seed=seed, groups=0, dummies=False, rows=2000, noise=0, seconds=math.inf, lenient=True)
    with mock.patch.dict(SCHEDULE):
        SCHEDULE.pop(without, None)
        SCHEDULE.update({name: entry._replace(move=noted(name, entry.move)) for name, entry in SCHEDULE.items()})
        if "variables" in problem:
            return bool(judge.attempt(problem, lambda X, y, _: model.fit(X, y).sympy(), options)[0]), used
        return bool(curves.attempt(problem, 0, curve, options)[0]), used


def tells_apart(problem, work):
    return not attempt(problem, 100, OPENING)[0] and attempt(problem, 100, work)[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--work", type=float, default=1.5)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--jobs", type=int)
    parser.add_argument(
        "--moves", nargs="+", choices=SCHEDULE, default=[m for m in SCHEDULE if m not in ONLY_WHEN_ASKED]
    )
    args, laws = parser.parse_args(), listed("srsd", "laws", "erbench", "compound")
    with ProcessPoolExecutor(args.jobs) as pool:
        telling = pool.map(partial(tells_apart, work=args.work), laws)
        problems = [law for law, tells in zip(laws, telling, strict=True) if tells] + listed("curves")
        runs = [(problem, seed) for problem in problems for seed in range(args.seeds)]
        whole = list(pool.map(partial(attempt, work=args.work), *zip(*runs, strict=True)))
        print(f"with all moves, {sum(found for found, _ in whole)} of {len(runs)} runs are recovered", flush=True)
        for move in args.moves:
            again = [  # a run in which the move had no turn would be the same
                (found, pool.submit(attempt, *run, args.work, move))
                for run, (found, used) in zip(runs, whole, strict=True)
                if move in used
            ]
            pairs = [(found, other.result()[0]) for found, other in again]
            lost, gained = pairs.count((True, False)), pairs.count((False, True))
            chance = binomtest(lost, lost + gained).pvalue if lost + gained else 1.0
            print(f"without {move:9} {lost:3} lost, {gained:3} gained of {len(pairs):3}, p = {chance:.2g}", flush=True)


if __name__ == "__main__":
    main()
