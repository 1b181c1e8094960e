"""What a worker does with one table."""

from functools import lru_cache
from typing import NamedTuple

from t4sr.api.discover import discover_in_table
from t4sr.api.settings import Settings
from t4sr.api.warm_up import warm_up
from t4sr.network.checkpoint import read_checkpoint
from t4sr.network.loading import load_for_search
from t4sr.results.report import report_files
from t4sr.results.result import Result
from t4sr.search.context import Proposer
from t4sr.tables.table import Table


class Task(NamedTuple):
    """What is done to every table."""

    settings: Settings
    seed: int
    weights: str | None
    weights_digest: str
    heads: int  # for PaddleScience's files, which do not say
    units: dict[str, str | None] | None = None


class Solved(NamedTuple):
    result: Result
    files: dict[str, str | bytes]


@lru_cache(1)
def _proposer(weights: str | None, digest: str, heads: int) -> Proposer:
    if (checkpoint := read_checkpoint(weights, heads)).digest != digest:
        raise ValueError(f"a worker has other weights at {checkpoint.source} than this machine")
    return load_for_search(checkpoint)


def solve(task: Task, table: Table) -> Solved:
    proposer = _proposer(task.weights, task.weights_digest, task.heads)
    warm_up()  # before the clock starts, so that a worker's first table gets as long as the others
    result = discover_in_table(table, lambda: proposer, task.settings, task.seed, task.units)
    if result.stopped == "interrupted":
        raise InterruptedError("its search was interrupted")
    return Solved(result, report_files(result))
