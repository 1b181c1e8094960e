"""How often a broken line is found, at any origin of x, and how often a smooth curve is taken for one.

python thresholds.py [--tables 20] [--rows 40] [--seed 0]

The noise is 3% of the range of y. A table counts as broken if the chosen formula has a min, a max or an abs.
"""

import argparse
import warnings

import numpy as np
import sympy

from t4sr import SymbolicRegressor

SMOOTH = [
    lambda u, rng: u / (u + rng.uniform(0.1, 0.5)),
    lambda u, rng: 1 - np.exp(-rng.uniform(2, 6) * u),
    lambda u, rng: 1 / (1 + np.exp(-rng.uniform(6, 14) * (u - rng.uniform(0.35, 0.65)))),
    lambda u, rng: u ** rng.uniform(1.5, 3),
    lambda u, rng: (u - rng.uniform(0.3, 0.7)) ** 2,
]


def broken(u, rng):
    """A plateau, a lag, or a slope that changes at least threefold or turns."""
    slopes = [(1, 0), (0, 1), (1, rng.uniform(0.15, 0.33)), (rng.uniform(0.15, 0.33), 1), (1, -rng.uniform(0.3, 1))]
    (before, after), place = slopes[rng.integers(len(slopes))], rng.uniform(0.3, 0.7)
    return rng.choice([-1, 1]) * np.where(u < place, before, after) * (u - place)


def is_called_broken(curve, origin, rng, rows):
    u = np.sort(rng.uniform(0, 1, rows))
    y = curve(u, rng)
    y = 5 + 10 * (y - y.min()) / np.ptp(y) + 0.3 * rng.standard_normal(rows)
    law = SymbolicRegressor(10, random_state=0).fit(origin + 10 * u[:, None], y).result_.law
    print(f"{origin:6} {law.name or '':34} {law!r}"[:130], flush=True)
    return law.sympy().has(sympy.Min, sympy.Max, sympy.Abs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tables", type=int, default=20)
    parser.add_argument("--rows", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--origins", type=float, nargs="+", default=[0, -5, 2000])
    args = parser.parse_args()
    warnings.simplefilter("ignore")

    def count(curves, origins):
        generators = (np.random.default_rng([args.seed, k]) for k in range(args.tables))
        cases = ((curves[k % len(curves)], origins[k % len(origins)], rng) for k, rng in enumerate(generators))
        return sum(is_called_broken(*case, args.rows) for case in cases)

    found = {origin: count([broken], [origin]) for origin in args.origins}
    print(
        f"of {args.tables}: broken lines found, by origin: {found}; smooth called broken: {count(SMOOTH, args.origins)}"
    )
