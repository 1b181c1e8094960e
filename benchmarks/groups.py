"""Several runs: the time and memory for many groups, and whether groups that do not differ are said to.

python groups.py many [--groups 1000] [--rows 20] [--seconds 10]
python groups.py alike [--tables 20] [--work 2]
"""

import argparse
import resource
import time
import warnings

import numpy as np

from t4sr import SymbolicRegressor

#: Each gives y for x and two constants.
FORMS = {
    "a*exp(-b*x) + 2": lambda x, a, b: a * np.exp(-b * x) + 2,
    "a*x*exp(-b*sqrt(x))": lambda x, a, b: a * x * np.exp(-3 * b * np.sqrt(x)),
    "a*x/(b + x)": lambda x, a, b: a * x / (3 * b + x),
    "a + b*x": lambda x, a, b: a + b * x,
}


def many(args: argparse.Namespace) -> None:
    rng, groups = np.random.default_rng(0), np.arange(args.groups).repeat(args.rows)
    x = np.tile(np.linspace(0.2, 10, args.rows), args.groups)
    SymbolicRegressor(work_limit=0.1).fit(x[:60, None], x[:60] + groups[:60], groups=groups[:60])  # loads the code
    for text, form in list(FORMS.items())[:2]:
        clean = form(x, rng.uniform(5, 10, args.groups)[groups], rng.uniform(0.3, 0.6, args.groups)[groups])
        y, started = clean + 0.03 * clean.std() * rng.standard_normal(len(x)), time.perf_counter()
        law = SymbolicRegressor(args.seconds, random_state=0).fit(x[:, None], y, groups=groups).result_.law
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(f"{text}: {law} in {time.perf_counter() - started:.1f} s and {memory:.2f} GB")


def alike(args: argparse.Namespace) -> None:
    rng, shared = np.random.default_rng(0), 0
    for table in range(args.tables):
        count, rows = rng.integers(2, 10), rng.integers(6, 20)
        x, form = np.tile(np.linspace(0.2, 10, rows), count), list(FORMS.values())[table % len(FORMS)]
        clean = form(x, rng.uniform(5, 10), rng.uniform(0.3, 0.6))
        y = clean + 0.03 * clean.std() * rng.standard_normal(len(x))
        model = SymbolicRegressor(work_limit=args.work, random_state=0)
        model.fit(x[:, None], y, groups=np.arange(count).repeat(rows))
        shared += model.result_.law.group_constants.empty
        print(f"{count} groups of {rows}: {model.result_.law}", flush=True)
    print(f"no constant varies in {shared} of {args.tables}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("check", choices=["many", "alike"])
    for name, default in {"groups": 1000, "rows": 20, "tables": 20, "seconds": 10, "work": 2}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    {"many": many, "alike": alike}[arguments.check](arguments)
