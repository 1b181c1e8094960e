"""The progress bar of a search, and Ctrl-C."""

from collections.abc import Callable

from tqdm import tqdm

from t4sr.search.scorer import Candidate
from t4sr.search.worker import Budget, Worker


def watched(run: Callable[[Callable[[Candidate], None]], str], budget: Budget, worker: Worker, verbose: bool) -> str:
    """Runs a search under a progress bar, until it ends or the user ends it."""
    shape = "searching {bar:20} {percentage:3.0f}% {elapsed}{postfix}"
    with tqdm(total=1.0, bar_format=shape, leave=False, disable=None if verbose else True) as bar:

        def report(leader: Candidate) -> None:
            bar.set_postfix_str(f"best size {leader.formula.size}, relative error {leader.fit.scale:.1g}", False)
            bar.update(min(budget.share_used(worker), 0.999) - bar.n)

        try:
            return run(report)
        except KeyboardInterrupt:
            return "interrupted"
