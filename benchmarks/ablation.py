"""How many laws the search loses without each of its moves, under a budget of work, so that machines agree.

    python benchmarks/ablation.py [--work 1] [--seeds 2] [--all] [--moves NAME ...]

Without --all, only problems that tell moves apart are used: those of srsd.json and laws.json that the search does not
finish in its opening, and recovers with twice the budget on seed 100 or 101, which are not scored.
"""

import argparse
import json
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

from judge import attempt

from t4sr import SymbolicRegressor
from t4sr.search.schedule import SCHEDULE

OPENING = 0.15


def recovers(problem: dict, seed: int, work: float, without: str | None = None) -> bool:
    def solver(X, y, seconds):
        return SymbolicRegressor(work_limit=work, random_state=seed).fit(X, y).sympy()

    warnings.simplefilter("ignore")
    with mock.patch.dict(SCHEDULE):
        SCHEDULE.pop(without, None)
        options = argparse.Namespace(seed=seed, dummies=False, rows=2000, noise=0.0, seconds=0, lenient=True)
        return attempt(problem, solver, options)[0]


def tells_apart(problem: dict, work: float) -> bool:
    return not recovers(problem, 100, OPENING) and any(recovers(problem, seed, 2 * work) for seed in (100, 101))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--work", type=float, default=1)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--all", action="store_true")
    parser.add_argument("--moves", nargs="+", choices=SCHEDULE, default=list(SCHEDULE))
    args = parser.parse_args()
    problems = [
        p for name in ("srsd", "laws") for p in json.loads(Path(__file__).with_name(f"{name}.json").read_text())
    ]
    with ProcessPoolExecutor() as pool:
        telling = [True] * len(problems) if args.all else pool.map(tells_apart, problems, [args.work] * len(problems))
        runs = [(p, seed) for p, tells in zip(problems, telling, strict=True) if tells for seed in range(args.seeds)]
        print(f"{len(runs) // args.seeds} problems, {args.seeds} seeds", flush=True)
        whole: list[bool] = []
        for without in (None, *args.moves):
            found = [job.result() for job in [pool.submit(recovers, *run, args.work, without) for run in runs]]
            whole = whole or found
            lost = [run[0]["name"] for run, before, now in zip(runs, whole, found, strict=True) if before and not now]
            always = sorted({name for name in lost if lost.count(name) == args.seeds})
            print(
                f"without {without or 'nothing':9} {sum(found):3}/{len(runs)}  lost on every seed: {', '.join(always)}",
                flush=True,
            )


if __name__ == "__main__":
    main()
