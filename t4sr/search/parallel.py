"""One search on several cores. Each works on its own pool, and they pass their best formulas around."""

import copy
import math
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from multiprocessing.connection import Connection
from typing import NamedTuple

import numpy as np

from t4sr.search.engine import Search
from t4sr.search.helpers import helper
from t4sr.search.scorer import Candidate
from t4sr.search.worker import Budget, Worker


class _News(NamedTuple):
    candidates: list[Candidate]
    work: float  # that the sender has done
    is_last: bool


def _without_rows(candidate: Candidate) -> Candidate:
    """The receiver fits it again, and a small message never fills the pipe."""
    return replace(candidate, fit=candidate.fit._replace(residuals=np.empty(0), jacobian=np.empty(0)), visits={})


class _Member:
    """The first has a line to each helper, and passes on what it learns as its own."""

    def __init__(self, search: Search, lines: list[Connection]) -> None:
        self.search, self.lines, self.work_of = search, lines, dict.fromkeys(lines, 0.0)
        self.posted_at, self.known = 0.0, {search.leader}

    def post(self, everything: bool, is_last: bool = False) -> None:
        search = self.search
        if everything:
            self.posted_at = search.worker.work
        best = dict.fromkeys([search.leader, *(search.population.pool.best(1) if everything else [])])
        new = [_without_rows(candidate) for candidate in best if candidate not in self.known]
        self.known.update(best)
        for line in self.lines if new or is_last else ():
            with suppress(ConnectionError):  # it has finished
                line.send(_News(new, search.worker.work, is_last))

    def _read(self, line: Connection, until: float) -> list[Candidate]:
        found: list[Candidate] = []
        while line in self.lines and line.poll(None if until == math.inf else max(until - time.perf_counter(), 0.0)):
            try:
                news = line.recv()
            except (EOFError, ConnectionError):
                news = _News([], self.work_of[line], True)
            if isinstance(news, Exception):
                raise news
            found, self.work_of[line] = found + news.candidates, news.work
            self.lines = [other for other in self.lines if other is not line or not news.is_last]
        return found

    def collect(self, until: float = 0.0) -> None:
        """Waits for the others' last news up to this time."""
        search, best = self.search, self.search.leader.score
        found = [candidate for line in self.lines for candidate in self._read(line, until)]
        for candidate in sorted(found, key=lambda candidate: candidate.score):
            is_due = candidate.exact or not search.worker.is_late()
            if is_due and (adopted := search.population.adopt(candidate)) and len(self.work_of) == 1:
                self.known.add(adopted)
        search.note_progress(best)

    def exchange(self) -> None:
        self.collect()
        self.post(self.search.worker.work > self.posted_at + self.search.options.work_between_posts)


def _assist(search: Search, budget: Budget, line: Connection) -> None:
    member, is_timed = _Member(search, [line]), budget.work == math.inf

    def report(_: Candidate) -> None:
        member.exchange() if is_timed else member.collect()
        if not member.lines:  # the first is gone
            budget.cancelled.set()

    with np.errstate(all="ignore"):
        search.run(budget, report)
    member.post(everything=not is_timed, is_last=True)


def run_on_cores(search: Search, budget: Budget, cores: int, report: Callable[[Candidate], None]) -> str:
    """Like `search.run`. Under a budget of work, they meet only at the end, so that timing decides nothing."""
    if cores == 1:
        return search.run(budget, report)
    is_timed, budget = budget.work == math.inf, replace(budget, work=budget.work / cores)
    theirs = replace(budget, cancelled=threading.Event())  # the caller's budget goes on after they have been stopped
    with ExitStack() as helpers:
        lines = []
        for rng in search.worker.rng.spawn(cores - 1):
            objective, worker = copy.copy(search.scorer.objective), Worker(rng, search.worker.deadline)
            own = Search(replace(search.scorer, objective=objective, worker=worker), search.proposer, search.relevance)
            lines.append(helpers.enter_context(helper(partial(_assist, own, theirs))))
        helpers.callback(theirs.cancelled.set)
        first = _Member(search, lines)

        def lead(leader: Candidate) -> None:
            if is_timed:
                first.exchange()
            report(leader)

        stopped = search.run(budget, lead)
        if stopped == "limit" and not budget.cancelled.is_set():
            first.collect(until=search.worker.deadline)
    search.worker.charge(sum(first.work_of.values()))
    return stopped
