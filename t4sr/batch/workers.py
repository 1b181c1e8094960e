"""Runs jobs on local processes or a Dask cluster. Tables go out and results come back, so no disk is shared."""

from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from queue import SimpleQueue
from typing import Any, NamedTuple

from t4sr.batch.jobs import Job, reason
from t4sr.batch.task import Solved
from t4sr.runtime.cores import usable_cores
from t4sr.runtime.processes import process_pool
from t4sr.tables.table import Table

Outcome = tuple[Job, Solved | str]  # a job with its result, or the reason why it has none
Submit = Callable[[Callable[[], Solved]], Any]  # returns a future, Python's or Dask's


class Workers(NamedTuple):
    start: Callable[[], AbstractContextManager[Submit]]  # called again after a worker has died
    capacity: Callable[[], int]  # jobs to keep submitted: enough that no worker waits, and not every table in memory


@contextmanager
def _local_processes(count: int) -> Iterator[Submit]:
    with process_pool(count) as pool:
        yield pool.submit


@contextmanager
def open_workers(count: int | None, scheduler: str | None) -> Iterator[Workers]:
    """Even one worker is a process of its own, so that neither Ctrl-C nor a crash lands in the middle of a search."""
    if scheduler is None:
        size = count or usable_cores()
        yield Workers(partial(_local_processes, size), lambda: 2 * size)
        return
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("BATCH.scheduler needs Dask: pip install distributed") from None
    with Client(scheduler, timeout=10, set_as_default=False) as client:
        if not client.nthreads():
            print(f"Waiting for a worker to join {scheduler}", flush=True)
        submit = partial(client.submit, pure=False)
        yield Workers(lambda: nullcontext(submit), lambda: 2 * max(sum(client.nthreads().values()), 1))


def _is_death(error: Exception) -> bool:
    """Dask reruns the jobs of a dead worker itself, and gives up only on one that kills several."""
    return isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker"


def _solve_until_a_death(
    jobs: Iterator[Job], solve: Callable[[Table], Solved], workers: Workers
) -> Generator[Outcome, None, list[Job]]:
    """Returns the jobs that were lost with a worker; none if all are done."""
    running: dict[Any, Job] = {}
    finished: SimpleQueue[Any] = SimpleQueue()
    lost: list[Job] = []
    with workers.start() as submit:
        while True:
            while not lost and len(running) < workers.capacity() and (job := next(jobs, None)):
                if isinstance(job.table, str):
                    yield job, job.table
                    continue
                try:
                    future = submit(partial(solve, job.table))
                except BrokenExecutor:
                    lost.append(job)
                else:
                    running[future] = job
                    future.add_done_callback(finished.put)
            if not running:
                return lost
            future = finished.get()
            job = running.pop(future)
            try:
                outcome = future.result()
            except CancelledError:
                raise ConnectionError("the Dask scheduler has gone, or has cancelled the work") from None
            except Exception as error:  # whatever is wrong with one table, the others go on
                if _is_death(error):
                    lost.append(job)
                    continue
                outcome = reason(error)
            yield job, outcome


def solve_all(jobs: Iterable[Job], solve: Callable[[Table], Solved], workers: Workers) -> Iterator[Outcome]:
    """The outcomes as they come. Jobs lost with a worker are rerun one at a time, so that the culprit fails alone."""
    waiting, one_at_a_time = iter(jobs), workers._replace(capacity=lambda: 1)
    while lost := (yield from _solve_until_a_death(waiting, solve, workers)):
        suspects = iter(lost)
        while culprits := (yield from _solve_until_a_death(suspects, solve, one_at_a_time)):
            yield culprits[0], "its worker died twice, perhaps for lack of memory"
