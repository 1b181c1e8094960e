"""Runs jobs on joblib's processes or a Dask cluster. Tables go out and results come back, so no disk is shared."""

from collections.abc import Iterable, Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

from joblib import Parallel, delayed, parallel_config

from t4sr.batch.jobs import Job, Name, reason
from t4sr.discover import Settings, discover_in_table
from t4sr.results.report import report_files
from t4sr.results.result import Result
from t4sr.search.context import Proposer
from t4sr.search.warm_up import warm_up


class Task(NamedTuple):
    """What is done to every table."""

    settings: Settings
    seed: int
    weights: str | None
    weights_digest: str
    heads: int  # for PaddleScience's files, which do not say


class Solved(NamedTuple):
    result: Result
    files: dict[str, str]


@lru_cache(1)
def _proposer(weights: str | None, digest: str, heads: int) -> Proposer:
    from t4sr.network.checkpoint import read_checkpoint
    from t4sr.network.eager import load_for_search

    if (checkpoint := read_checkpoint(weights, heads)).digest != digest:
        raise ValueError(f"a worker has other weights at {checkpoint.source} than this machine")
    return load_for_search(checkpoint)


def _solve(job: Job, task: Task) -> tuple[Name, Solved | str]:
    if isinstance(job.table, str):
        return job.name, job.table
    try:
        proposer = _proposer(task.weights, task.weights_digest, task.heads)
        warm_up()  # before the clock starts, so that a worker's first table gets as long as the others
        result = discover_in_table(job.table, lambda: proposer, task.settings, task.seed)
        return job.name, Solved(result, report_files(result))
    except Exception as error:  # whatever is wrong with one table, the others go on
        return job.name, reason(error)


@contextmanager
def workers(count: int | None, scheduler: str | None) -> Iterator[None]:
    if scheduler is None:
        with parallel_config("loky", n_jobs=count or -1, inner_max_num_threads=1):
            yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("BATCH.scheduler needs Dask: pip install distributed") from None
    with Client(scheduler, timeout=10), parallel_config("dask", n_jobs=-1):
        yield


def _is_death(error: Exception) -> bool:
    """Dask reruns the jobs of a dead worker itself, and gives up only on one that kills several."""
    return isinstance(error, BrokenProcessPool) or type(error).__name__ == "KilledWorker"


def solve_all(jobs: Iterable[Job], task: Task) -> Iterator[tuple[Job, Solved | str]]:
    """Each job with its result or the reason why it has none, as they finish."""
    waiting, started = iter(jobs), dict[Name, Job]()

    def run(batch: Iterable[Job]) -> Iterator[tuple[Job, Solved | str]]:
        calls = (delayed(_solve)(started.setdefault(job.name, job), task) for job in batch)
        for name, outcome in Parallel(return_as="generator_unordered", batch_size=1, max_nbytes=None)(calls):
            yield started.pop(name), outcome

    while True:
        try:
            yield from run(waiting)
            return
        except Exception as error:
            if not _is_death(error):
                raise
        for job in list(started.values()):  # one at a time, so that a table which kills its worker fails alone
            try:
                yield from run([job])
            except Exception as error:
                if not _is_death(error):
                    raise
                yield started.pop(job.name), "its worker died twice, perhaps for lack of memory"
