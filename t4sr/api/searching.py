"""What a search of any kind goes through: its budget, the terminal's watch over it, and the way to its result."""

import signal
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from t4sr.api.settings import Settings
from t4sr.expression.formula import Formula
from t4sr.model.model import Model
from t4sr.results.assemble import Assembler
from t4sr.results.result import Result
from t4sr.runtime.run import Run, Sketch
from t4sr.runtime.terminal import cancelled_by, progress_bar
from t4sr.search.selection import Shortlist, select

_TAKEN_UP = 12


class Stages(NamedTuple):
    """What each kind of data brings to a search."""

    explore: Callable[[], str]  # returns why it stopped
    leader: Callable[[], Formula | None]  # so far, in the user's columns
    shortlist: Callable[[], Shortlist]
    sketches: Callable[[], list[Sketch]]
    take_up: Callable[[Model], None]  # a form of an earlier search, which is weighed as any other is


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


def _forms_of(earlier: Result, names: list[str], target: str) -> list[Model]:
    if (earlier.columns, earlier.target) != (names, target):
        raise ValueError(f"the result to go on from is of {earlier.target} against {', '.join(earlier.columns)}")
    laws = dict.fromkeys([earlier.law, *earlier.rivals, *earlier.front])
    return [law._posterior.model for law in laws if law._names == names][:_TAKEN_UP]


def searched(stages: Stages, assembler: Assembler, run: Run, settings: Settings) -> Result:
    """The first Ctrl-C cancels the run."""
    for model in _forms_of(settings.earlier, assembler.data.names, assembler.data.target) if settings.earlier else ():
        stages.take_up(model)
    run.sketches = stages.sketches
    run.best_so_far = lambda: assembler.draft(formula) if (formula := stages.leader()) else ""
    with cancelled_by(signal.SIGINT, run):
        try:
            with progress_bar(run, settings.verbose):
                stopped = stages.explore()
        except KeyboardInterrupt:  # from a program's own handler, or the second one
            if run.is_cancelled():
                raise
            run.cancel()
            stopped = "limit"
        finally:
            run.best_so_far, run.sketches = str, list
        stopped = "interrupted" if stopped == "limit" and run.is_cancelled() else stopped
        return assembler.result(select(stages.shortlist(), stopped))
