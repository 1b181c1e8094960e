"""How often 21 yearly counts of prey and predators, with 10% noise, give the Lotka-Volterra form.

python predators.py [--seeds 10] [--seconds 10]
"""

import argparse
import warnings

import numpy as np
import sympy
from dynamics import integrate, is_the_rate

from t4sr import DynamicsRegressor

RATES = sympy.sympify(["0.55*x1 - 0.028*x1*x2", "-0.8*x2 + 0.024*x1*x2"])
START = np.array([34.0, 6.0])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--seconds", type=float, default=10)
    args, years, chosen, listed = parser.parse_args(), np.arange(21.0), 0, 0
    warnings.simplefilter("ignore")
    clean = integrate(RATES, START, years)
    for seed in range(args.seeds):
        rng = np.random.default_rng(seed)
        counts = clean * (1 + 0.1 * rng.standard_normal(clean.shape))
        result = DynamicsRegressor(args.seconds, random_state=0).fit(years, counts).result_
        points = rng.uniform(clean.min(0), 1.5 * clean.max(0), (400, 2))
        right = [
            all(is_the_rate(*pair, points) for pair in zip(law.sympy(), RATES, strict=True))
            for law in [result.law, *result.rivals]
        ]
        chosen, listed = chosen + right[0], listed + any(right)
        print(f"{seed:2} {[sympy.N(rate, 3) for rate in result.law.sympy()]}", flush=True)
    print(f"chosen {chosen}, chosen or listed {listed}, of {args.seeds}")


if __name__ == "__main__":
    main()
