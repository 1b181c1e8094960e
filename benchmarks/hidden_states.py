"""How often the search finds a state that nobody measured, on simulated records with 3% noise.

    python hidden_states.py [--records 10] [--seconds 10] [--seed 0]

An epidemic is seen through its infected alone, and a drug through one compartment of two. Each record has its own
constants.
"""

import argparse
import warnings

import numpy as np
from scipy.integrate import odeint

from t4sr import DynamicsRegressor


def epidemic(rng):
    gamma, ratio = rng.uniform(0.2, 0.5), rng.uniform(2, 5)
    t = np.linspace(0, 8 / (gamma * (ratio - 1)) + 3 / gamma, 30)
    rates = lambda x, _: [-gamma * ratio * x[0] * x[1] / 1000, gamma * (ratio * x[0] / 1000 - 1) * x[1]]  # noqa: E731
    return t, odeint(rates, [995, 5], t)[:, 1], "Depleted pool"


def compartments(rng):
    out, there, back = rng.uniform(0.2, 0.6), rng.uniform(0.5, 1.5), rng.uniform(0.2, 0.6)
    t = np.array([0, 0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24])
    rates = lambda x, _: [back * x[1] - (out + there) * x[0], there * x[0] - back * x[1]]  # noqa: E731
    return t, odeint(rates, [100, 0], t)[:, 0], "Second compartment"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--records", type=int, default=10)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--seed", type=int, default=0)
    args, counts = parser.parse_args(), []
    warnings.simplefilter("ignore", UserWarning)
    for make in (epidemic, compartments):
        found = 0
        for record in range(args.records):
            t, clean, title = make(rng := np.random.default_rng([args.seed, record]))
            y = clean * (1 + 0.03 * rng.standard_normal(len(t)))
            law = DynamicsRegressor(time_limit=args.seconds, random_state=0).fit(t, y).result_.law
            found += law.names[0] == title
            print(f"{make.__name__:13}{'found' if law.names[0] == title else '-':6}{law}", flush=True)
        counts.append(f"{make.__name__} {found} of {args.records}")
    print(", ".join(counts))


if __name__ == "__main__":
    main()
