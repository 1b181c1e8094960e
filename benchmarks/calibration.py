"""Whether support means what it says: how often the chosen form is right, by its share of the total support.

    python calibration.py [--tables 4] [--seed 7] [--work 0.5]

The tables and the rule for a right form are those of curves.py.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from curves import Answer, attempt

from t4sr import SymbolicRegressor


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tables", type=int, default=4, help="for each problem")
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--work", type=float, default=0.5)
    args, shares = parser.parse_args(), []

    def solver(X, y, groups, seconds):
        model = SymbolicRegressor(work_limit=args.work, random_state=0).fit(X, y)
        shares.append(1 / (1 + sum(rival.support for rival in model.result_.rivals)))
        return Answer(model.sympy(), {}, lambda X, _: model.predict(X, return_std=True))

    options = argparse.Namespace(seed=args.seed, groups=0, seconds=np.inf)
    problems = json.loads(Path(__file__).with_name("curves.json").read_text())
    right = [attempt(problem, table, solver, options)[0] for problem in problems for table in range(args.tables)]
    for low, high in ((0.9, 1.0), (0.7, 0.9), (0.5, 0.7), (0.0, 0.5)):
        own = [is_right for is_right, share in zip(right, shares, strict=True) if low < share <= high]
        print(f"a share of {low:.0%} to {high:.0%}: right in {sum(own)} of {len(own)}")


if __name__ == "__main__":
    main()
