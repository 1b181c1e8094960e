"""One search on several threads. Each works on its own pool, and they pass their best formulas around."""

import copy
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from t4sr.search.engine import Search
from t4sr.search.scorer import Candidate
from t4sr.search.worker import Budget, Worker

_SWITCH_INTERVAL = 2e-4  # in seconds. By default a thread waits 5 ms for the GIL, longer than most compiled calls take.


class _Thread:
    def __init__(self, search: Search, board: list[tuple[Search, Candidate]]) -> None:
        self.search, self.board = search, board
        self.read, self.posted_at, self.known = 0, 0.0, {search.leader}

    def post(self, everything: bool) -> None:
        search = self.search
        if everything:
            self.posted_at = search.worker.work
        for candidate in [search.leader, *(search.population.pool.best(1) if everything else [])]:
            if candidate not in self.known:
                self.known.add(candidate)
                self.board.append((search, candidate))

    def collect(self) -> None:
        news, best = self.board[self.read :], self.search.leader.score
        self.read += len(news)
        for sender, candidate in sorted(news, key=lambda entry: entry[1].score):
            is_due = sender is not self.search and (candidate.exact or not self.search.worker.is_late())
            if is_due and (adopted := self.search.population.adopt(candidate)):
                self.known.add(adopted)
        self.search.note_progress(best)

    def exchange(self) -> None:
        self.post(self.search.worker.work > self.posted_at + self.search.options.work_between_posts)
        self.collect()


def run_on_threads(search: Search, budget: Budget, threads: int, report: Callable[[Candidate], None]) -> str:
    """Like `search.run`. Under a budget of work, the threads meet only at the end, so that timing decides nothing."""
    if threads == 1:
        return search.run(budget, report)
    is_timed, board = budget.work == np.inf, list[tuple[Search, Candidate]]()
    budget = replace(budget, work=budget.work / threads)
    first = _Thread(search, board)

    def assist(member: _Thread) -> None:
        with np.errstate(all="ignore"):
            member.search.run(budget, lambda _: member.exchange() if is_timed else None)

    def lead(leader: Candidate) -> None:
        if is_timed:
            first.exchange()
        report(leader)

    scorers = [
        replace(search.scorer, objective=copy.copy(search.scorer.objective), worker=Worker(rng, search.worker.deadline))
        for rng in search.worker.rng.spawn(threads - 1)
    ]
    helpers = [_Thread(Search(scorer, search.proposer, search.relevance), board) for scorer in scorers]
    usual_interval = sys.getswitchinterval()
    with ThreadPoolExecutor(threads - 1) as pool:
        running = [pool.submit(assist, helper) for helper in helpers]
        try:
            sys.setswitchinterval(_SWITCH_INTERVAL)
            stopped = search.run(budget, lead)
            if stopped == "limit":
                for helper, job in zip(helpers, running, strict=True):
                    job.result()
                    helper.post(everything=not is_timed)
                first.collect()
        finally:
            budget.cancelled.set()
            sys.setswitchinterval(usual_interval)
    search.worker.charge(sum(scorer.worker.work for scorer in scorers))
    return stopped
