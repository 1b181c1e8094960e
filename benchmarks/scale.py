"""Cores, start-up, large tables and many tables. Run one part at a time, on an idle machine.

python benchmarks/scale.py cores|startup|rows|dask
"""

import argparse
import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, str(ROOT / "transformer4sr.py")]


def distinct_fits(table: tuple[np.ndarray, np.ndarray], jobs: int, seed: int) -> int:
    """Formulas that any core fitted, counted once whatever their constants are."""
    from t4sr import SymbolicRegressor
    from t4sr.expression.operators import VARIABLE
    from t4sr.search import scorer

    salts = np.random.default_rng(0).integers(2**62, size=(512, 256))

    def logged(batch, *arguments, screen=scorer.screen):
        losses, *others = screen(batch, *arguments)
        if batch.length:
            tokens, values = batch.tokens[: batch.bounds[-1]], batch.values[: batch.bounds[-1]]
            places = np.arange(len(tokens)) - batch.bounds[:-1].repeat(np.diff(batch.bounds))
            words = np.where(tokens == VARIABLE, 40 + values, tokens).astype(int)
            log.write(np.add.reduceat(salts[places % 512, words], batch.bounds[:-1])[np.isfinite(losses)].tobytes())
        return losses, *others

    with tempfile.TemporaryFile("a+b", buffering=0) as log, mock.patch.object(scorer, "screen", logged):
        SymbolicRegressor(6, n_jobs=jobs, random_state=seed).fit(*table)
        log.seek(0)
        return len(np.unique(np.frombuffer(log.read(), np.int64)))


def cores() -> None:
    """On functions outside the operator table, so that every search runs to its limit."""
    from scipy import special

    from t4sr import SymbolicRegressor

    X = np.random.default_rng(0).uniform(0.5, 3, (2000, 5))
    a, b, c, d, e = X.T
    tables = {
        "1 input": (X[:, :1], special.airy(-3 * a)[0]),
        "3 inputs": (X[:, :3], special.erf(a - b) * special.k0(c) + special.gamma(a)),
        "5 inputs": (X, special.j0(a * b) * special.gamma(c + 0.2 * d / e) + d),
    }
    SymbolicRegressor(1).fit(*tables["1 input"])
    totals = np.zeros(2)
    for name, table in tables.items():
        counts = np.array([sum(distinct_fits(table, jobs, seed) for seed in range(2)) for jobs in (1, 2)])
        print(f"{name}: {counts[0]} formulas on one core, {counts[1]} on two: {counts[1] / counts[0]:.2f} times")
        totals += counts
    print(f"in all: {totals[1] / totals[0]:.2f} times")


def startup() -> None:
    commands = {
        "import paddle": [sys.executable, "-c", "import paddle"],
        "demo": [*COMMAND, "mode=infer"],
        "a table, with its report": [*COMMAND, "mode=infer", "INFER.data_path=table.csv"],
    }
    seconds, peaks = {name: [] for name in commands}, {}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "table.csv").write_text("x,y\n" + "".join(f"{x},{3 * x * x}\n" for x in range(1, 21)))
        for _ in range(6):
            for name, command in commands.items():
                started = time.perf_counter()
                run = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
                _, status, usage = os.wait4(run.pid, 0)
                assert not status
                seconds[name].append(time.perf_counter() - started)
                peaks[name] = usage.ru_maxrss / 1e3
    for name, times in seconds.items():
        print(f"{name}: median {np.median(times[1:]):.2f} s, {peaks[name]:.0f} MB")


def noisy_table(count: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 5, (count, 10)), columns=list("abcdefghij"))
    return X.assign(y=(2.5 * X.b * X.e / (1.3 + X.h) + X.j) * rng.normal(1, 0.02, count))


def fit_rows(count: int, path: Path | None) -> str:
    from t4sr import SymbolicRegressor, read_table

    SymbolicRegressor(1).fit(noisy_table(99).drop(columns="y"), noisy_table(99).y)
    started = time.perf_counter()
    if path:
        table = read_table(path)
        X, y, reading = table.X, table.y, f" after {time.perf_counter() - started:.1f} s of reading"
    else:
        X, reading = noisy_table(count), ""
        y = X.pop("y")
    started = time.perf_counter()
    law = SymbolicRegressor(10, random_state=0).fit(X, y).result_.law
    took, peak = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return f"{count} rows: {took:.1f} s{reading}, {peak:.2f} GB, {law!r}"


def rows() -> None:
    for count in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as folder:
            noisy_table(count).to_csv(Path(folder, "table.csv"), index=False, float_format="%.10g")
            for path in (None, Path(folder, "table.csv")):
                with ProcessPoolExecutor(1) as fresh:
                    print(fresh.submit(fit_rows, count, path).result(), flush=True)


def dask() -> None:
    from distributed import LocalCluster

    rng, options = np.random.default_rng(0), {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with tempfile.TemporaryDirectory() as folder, LocalCluster(n_workers=2, **options) as cluster:
        for n in range(200):
            a, b = rng.uniform(1, 5, (2, 40))
            pd.DataFrame({"a": a, "b": b, "y": (n + 2) * a / b}).to_csv(Path(folder, f"{n:03}.csv"), index=False)
        keys = ["mode=batch", "INFER.data_path=.", "output_dir=out", f"BATCH.scheduler={cluster.scheduler_address}"]
        started = time.perf_counter()
        with subprocess.Popen([*COMMAND, *keys], cwd=folder, stdout=subprocess.PIPE, text=True) as run:
            for finished, _ in enumerate(run.stdout, 1):
                if finished == 100:
                    os.kill(cluster.workers[0].pid, signal.SIGKILL)
        formulas = pd.read_csv(Path(folder, "out", "summary.csv"))["formula"]
        right = sum(formula == f"y = {n + 2}*a/b" for n, formula in enumerate(formulas))
        print(f"{formulas.count()} results, {right} with the exact text, in {time.perf_counter() - started:.0f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cores, startup, rows, dask)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    warnings.simplefilter("ignore")
    parts[parser.parse_args().part]()
