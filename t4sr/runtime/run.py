"""One search from start to end: its budget, its random state, its progress, and the means to cancel it."""

import copy
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

import numpy as np

from t4sr.runtime.arrays import FloatArray, IntArray

_GRACE = 0.25  # seconds that tidying may go on for after a cancel
_BETWEEN_REPORTS = 0.1  # seconds


class Sketch(NamedTuple):
    """A curve of the best formula so far."""

    columns: dict[str, FloatArray]  # by name: an input or the time, then the target or the states
    is_line: bool  # else its values are at scattered rows, since it has several inputs
    group: int | None = None  # the place of its label


class Progress(NamedTuple):
    share: float  # of the budget, used so far
    formula: str  # the best so far, not yet tidied; empty until there is one
    sketches: Callable[[], list[Sketch]] = list  # to be called while the report is handled


class Run:
    """Pass one to `fit` to follow the search or to end it early.

    `on_progress` gets a `Progress` up to ten times a second, in the thread that called `fit`. After `cancel`, from any
    thread, `fit` returns the best answer so far.
    """

    def __init__(self, on_progress: Callable[[Progress], None] | None = None) -> None:
        self.listeners = [on_progress] if on_progress else []
        self.best_so_far: Callable[[], str] = str
        self.sketches: Callable[[], list[Sketch]] = list
        self._root, self._cancelled_at, self._reported_at = self, math.inf, -math.inf
        self.begin(np.random.default_rng(0))

    @classmethod
    def unlimited(cls, rng: np.random.Generator) -> "Run":
        return cls().begin(rng)

    def begin(
        self,
        rng: np.random.Generator,
        work_limit: float = math.inf,
        seconds: float = math.inf,
        reserve: float = 0.0,
        cores: int = 1,
    ) -> "Run":
        """Starts the clock. Of the `seconds`, the `reserve` is kept for tidying and statistics."""
        self.rng, self.work_limit, self.cores, self.started = rng, work_limit, cores, time.perf_counter()
        self.work = 0.0  # in units of about a second of one core, counted from what is done and never from a clock
        self.deadline, self.last_moment = (self.started + seconds - share * reserve for share in (1.0, 0.4))
        vars(self).pop("seen", None)
        return self

    @cached_property
    def seen(self) -> IntArray:
        """A hash table of the formulas that this run has screened."""
        return np.zeros(2**19, np.int64)

    def spend(self, work: float) -> None:
        self.work += work

    def cancel(self) -> None:
        self._root._cancelled_at = min(self._root._cancelled_at, time.perf_counter())

    def is_cancelled(self) -> bool:
        return self._root._cancelled_at < math.inf

    def is_out_of_time(self) -> bool:
        return self.is_cancelled() or time.perf_counter() >= self.deadline

    def is_over(self) -> bool:
        """Whether the search must stop."""
        return self.work >= self.work_limit or self.is_out_of_time()

    def is_late(self) -> bool:
        """Whether even tidying must stop."""
        return time.perf_counter() > min(self.last_moment, self._root._cancelled_at + _GRACE)

    def share_used(self) -> float:
        return max(self.work / self.work_limit, (time.perf_counter() - self.started) / (self.deadline - self.started))

    def _part(self, rng: np.random.Generator) -> "Run":
        part = copy.copy(self)
        part.rng, part.work = rng, 0.0
        vars(part).pop("seen", None)
        return part

    @contextmanager
    def child(self, work: float, share: float) -> Iterator["Run"]:
        """A sub-search with this much work, and at most this share of what is left. Its work counts here too."""
        child, now = self._part(self.rng), time.perf_counter()
        child.started, child.deadline = now, now + max(share * (self.deadline - now), 1e-3)
        child.work_limit = min(work, max(share * (self.work_limit - self.work), 0.02))
        try:
            yield child
        finally:
            self.spend(child.work)

    def for_helper(self, rng: np.random.Generator) -> "Run":
        """The same budget for another core. It reports to nobody, and its owner cancels it."""
        helper = self._part(rng)
        helper._root, helper.listeners, helper.cores = helper, [], 1
        return helper

    def report(self) -> None:
        root, now = self._root, time.perf_counter()
        if root.listeners and now > root._reported_at + _BETWEEN_REPORTS:
            root._reported_at, progress = now, Progress(min(root.share_used(), 1.0), root.best_so_far(), root.sketches)
            for listener in root.listeners:
                listener(progress)
