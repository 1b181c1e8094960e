"""What one thread of the search has drawn, done and seen, and how much more it may do."""

import math
import threading
import time
from dataclasses import dataclass, field

import numpy as np

from t4sr.arrays import IntArray


@dataclass
class Worker:
    rng: np.random.Generator
    deadline: float = math.inf  # by time.perf_counter: even tidying stops there
    work: float = 0.0  # in units of about a second of one core, counted from what is done and never from a clock
    seen: IntArray = field(default_factory=lambda: np.zeros(2**19, np.int64))  # a hash table of screened formulas

    def charge(self, work: float) -> None:
        self.work += work

    def is_late(self) -> bool:
        return time.perf_counter() > self.deadline


@dataclass
class Budget:
    deadline: float = math.inf  # by time.perf_counter
    work: float = math.inf
    started: float = field(default_factory=time.perf_counter)
    cancelled: threading.Event = field(default_factory=threading.Event)

    @classmethod
    def of_seconds(cls, seconds: float, reserve: float, worker: Worker) -> "Budget":
        """`reserve` is kept for tidying and statistics. Sets the worker's deadline too."""
        end = time.perf_counter() + seconds
        worker.deadline = end - 0.4 * reserve
        return cls(deadline=end - reserve)

    def share_used(self, worker: Worker) -> float:
        return max(worker.work / self.work, (time.perf_counter() - self.started) / (self.deadline - self.started))

    def part(self, worker: Worker, work: float, share: float) -> "Budget":
        """For a new worker: this much work, and at most this share of what is left."""
        now = time.perf_counter()
        return Budget(
            now + max(share * (self.deadline - now), 1e-3), min(work, max(share * (self.work - worker.work), 0.02))
        )

    def is_out_of_time(self) -> bool:
        return time.perf_counter() >= self.deadline or self.cancelled.is_set()

    def allows(self, worker: Worker) -> bool:
        return worker.work < self.work and not self.is_out_of_time()
