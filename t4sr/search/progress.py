"""The progress bar of a search, and Ctrl-C."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from t4sr.search.scorer import Candidate
from t4sr.search.worker import Budget, Worker

Report = Callable[[Candidate], None]


@contextmanager
def _bar(budget: Budget, worker: Worker) -> Iterator[Report]:
    from tqdm import tqdm

    with tqdm(total=1.0, bar_format="searching {bar:20} {percentage:3.0f}% {elapsed}{postfix}", leave=False) as bar:

        def report(leader: Candidate) -> None:
            bar.set_postfix_str(f"best size {leader.formula.size}, relative error {leader.fit.scale:.1g}", False)
            bar.update(min(budget.share_used(worker), 0.999) - bar.n)

        yield report


def watched(run: Callable[[Report], str], budget: Budget, worker: Worker, verbose: bool) -> str:
    """Runs a search, under a progress bar on a terminal, until it ends or the user ends it."""
    is_shown = verbose and sys.stderr and sys.stderr.isatty()
    with _bar(budget, worker) if is_shown else nullcontext(lambda leader: None) as report:
        try:
            return run(report)
        except KeyboardInterrupt:
            return "interrupted"
