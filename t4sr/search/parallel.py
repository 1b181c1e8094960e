"""One search on several cores. Each works on its own pool, and they pass their best formulas around."""

import copy
import math
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from multiprocessing.connection import Connection
from typing import NamedTuple

import numpy as np

from t4sr.runtime.helpers import helper
from t4sr.search.engine import Search
from t4sr.search.scorer import Candidate

_PATIENCE = 0.01  # seconds between looks at the run, while waiting for news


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
            self.posted_at = search.run.work
        best = dict.fromkeys([search.leader, *(search.population.pool.best(1) if everything else [])])
        new = [_without_rows(candidate) for candidate in best if candidate not in self.known]
        self.known.update(best)
        for line in self.lines if new or is_last else ():
            with suppress(ConnectionError):  # it has finished
                line.send(_News(new, search.run.work, is_last))

    def _has_news(self, line: Connection, waits: bool) -> bool:
        while waits and not (self.search.run.is_cancelled() or self.search.run.is_late() or line.poll(_PATIENCE)):
            pass
        return line.poll()

    def _read(self, line: Connection, to_the_end: bool) -> list[Candidate]:
        found: list[Candidate] = []
        while line in self.lines and self._has_news(line, to_the_end):
            try:
                news = line.recv()
            except (EOFError, ConnectionError):
                news = _News([], self.work_of[line], True)
            if isinstance(news, Exception):
                raise news
            found, self.work_of[line] = found + news.candidates, news.work
            self.lines = [other for other in self.lines if other is not line or not news.is_last]
        return found

    def collect(self, to_the_end: bool = False) -> None:
        """With `to_the_end`, it waits for the others' last news as long as the run allows."""
        search, best = self.search, self.search.leader.score
        found = [candidate for line in self.lines for candidate in self._read(line, to_the_end)]
        for candidate in sorted(found, key=lambda candidate: candidate.score):
            is_due = candidate.exact or not search.run.is_late()
            if is_due and (adopted := search.population.adopt(candidate)) and len(self.work_of) == 1:
                self.known.add(adopted)
        search.note_progress(best)

    def exchange(self) -> None:
        self.collect()
        self.post(self.search.run.work > self.posted_at + self.search.options.work_between_posts)


def _assist(search: Search, line: Connection) -> None:
    member, is_timed = _Member(search, [line]), search.run.work_limit == math.inf

    def keep_in_touch() -> None:
        member.exchange() if is_timed else member.collect()
        if not member.lines:  # the first is gone
            search.run.cancel()

    with np.errstate(all="ignore"):
        search.explore(keep_in_touch)
    member.post(everything=not is_timed, is_last=True)


def explore_on_cores(search: Search) -> str:
    """Like `search.explore`. Under a budget of work, they meet only at the end, so that timing decides nothing."""
    if (run := search.run).cores == 1:
        return search.explore()
    with ExitStack() as helpers:
        helpers.callback(setattr, run, "work_limit", run.work_limit)
        lines, run.work_limit = [], run.work_limit / run.cores
        for rng in run.rng.spawn(run.cores - 1):
            scorer = replace(search.scorer, objective=copy.copy(search.scorer.objective), run=run.for_helper(rng))
            lines.append(
                helpers.enter_context(helper(partial(_assist, Search(scorer, search.proposer, search.relevance))))
            )
            helpers.callback(scorer.run.cancel)
        first = _Member(search, lines)
        stopped = search.explore(first.exchange if run.work_limit == math.inf else bool)
        if stopped == "limit":
            first.collect(to_the_end=True)
    run.spend(sum(first.work_of.values()))
    return stopped
