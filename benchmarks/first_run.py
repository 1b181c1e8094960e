"""The time of the first fit after installing, imports and compiling included.

    python first_run.py [OTHER_CHECKOUT ...]

Each checkout gets an empty cache, one after the other.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FIT = """
import numpy as np
from t4sr import SymbolicRegressor
X = np.random.default_rng(0).uniform(1, 2, (50, 2))
print(SymbolicRegressor(random_state=0).fit(X, X[:, 0] * np.log(X[:, 1])).sympy(), end="")
"""

for checkout in [Path(__file__).resolve().parents[1], *sys.argv[1:]]:
    with tempfile.TemporaryDirectory() as cache:
        environment, times = os.environ | {"NUMBA_CACHE_DIR": cache}, []
        for _ in range(2):
            started = time.perf_counter()
            done = subprocess.run(
                [sys.executable, "-c", FIT], cwd=checkout, env=environment, capture_output=True, text=True, check=True
            )
            times.append(time.perf_counter() - started)
        print(f"{checkout}: {done.stdout} in {times[0]:.1f} s, and {times[1]:.1f} s the next time")
