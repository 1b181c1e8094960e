"""What a search of any kind goes through: its budget, the terminal's watch over it, and the way to its result."""

import signal
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from t4sr.api.settings import Settings
from t4sr.expression.formula import Formula
from t4sr.results.assemble import Assembler
from t4sr.results.result import Result
from t4sr.runtime.run import Run
from t4sr.runtime.terminal import cancelled_by, progress_bar
from t4sr.search.selection import Shortlist, select


class Stages(NamedTuple):
    """What each kind of data brings to a search."""

    explore: Callable[[], str]  # returns why it stopped
    leader: Callable[[], Formula | None]  # so far, in the user's columns
    shortlist: Callable[[], Shortlist]


def begun(run: Run | None, settings: Settings, seed: int, started: float, reserve: Callable[[float], float]) -> Run:
    """`reserve` maps the seconds that are left to those that tidying and statistics will need."""
    if not isinstance(run := Run() if run is None else run, Run):
        raise ValueError(
            "run must be a t4sr.Run, with which a fit is followed or cancelled; labels go in groups or runs"
        )
    if settings.work_limit is not None:
        return run.begin(np.random.default_rng(seed), settings.work_limit, cores=settings.cores)
    left = settings.seconds_left(started)
    return run.begin(np.random.default_rng(seed), seconds=left, reserve=reserve(left), cores=settings.cores)


def searched(stages: Stages, assembler: Assembler, run: Run, verbose: bool) -> Result:
    """The first Ctrl-C cancels the run."""
    run.best_so_far = lambda: assembler.draft(formula) if (formula := stages.leader()) else ""
    with cancelled_by(signal.SIGINT, run):
        try:
            with progress_bar(run, verbose):
                stopped = stages.explore()
        except KeyboardInterrupt:  # from a program's own handler, or the second one
            if run.is_cancelled():
                raise
            run.cancel()
            stopped = "limit"
        finally:
            run.best_so_far = str
        stopped = "interrupted" if stopped == "limit" and run.is_cancelled() else stopped
        return assembler.result(select(stages.shortlist(), stopped))
