"""The seconds from a cancel in another thread to the return of `fit`, for each kind of data."""

import threading
import time
import warnings

import numpy as np

from t4sr import DynamicsRegressor, Run, SymbolicRegressor


def delay(kind: str, n_jobs: int, after: float) -> float:
    rng, run, cancelled_at = np.random.default_rng(0), Run(), []
    t, labels = np.tile(np.linspace(0, 5, 200), 4), np.repeat(range(4), 200)
    y = (5 + labels) * np.exp(-0.6 * t) + 0.3 * np.sin(t**3) * np.cos(7 * t) ** 3 + rng.normal(0, 0.01, len(t))

    def cancel() -> None:
        cancelled_at.append(time.perf_counter())
        run.cancel()

    threading.Timer(after, cancel).start()
    if kind == "series":
        DynamicsRegressor(300, n_jobs=n_jobs, random_state=0).fit(t, np.c_[y, np.cos(y + t)], labels, run=run)
    else:
        groups = labels if kind == "groups" else None
        X = np.c_[t, rng.random(len(t))] if kind == "groups" else np.c_[t, labels]
        SymbolicRegressor(300, n_jobs=n_jobs, random_state=0).fit(X, y, groups=groups, run=run)
    return time.perf_counter() - cancelled_at[0]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for kind in ("table", "groups", "series"):
        delay(kind, 1, 0.5)  # loads the compiled code
        for n_jobs in (1, 2):
            longest = max(delay(kind, n_jobs, after) for after in (0.05, 0.3, 1, 2, 4))
            print(f"{kind:7} n_jobs={n_jobs}  at most {longest:.2f} s", flush=True)
