"""What a terminal does with a run: it shows a progress bar, and its signals cancel the run."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from t4sr.runtime.run import Progress, Run


@contextmanager
def cancelled_by(number: signal.Signals, run: Run) -> Iterator[None]:
    """The signal has its usual effect the second time. A program's own handler of it is left alone."""
    usual = signal.getsignal(number)

    def cancel(*_: object) -> None:
        run.cancel()
        signal.signal(number, usual)

    is_ours = usual in (signal.default_int_handler, signal.SIG_DFL)
    if is_ours := is_ours and threading.current_thread() is threading.main_thread():
        signal.signal(number, cancel)
    try:
        yield
    finally:
        if is_ours:
            signal.signal(number, usual)


@contextmanager
def progress_bar(run: Run, is_wanted: bool) -> Iterator[None]:
    if not (is_wanted and sys.stderr and sys.stderr.isatty()):
        yield
        return
    from tqdm import tqdm

    with tqdm(total=1.0, bar_format="searching {bar:20} {percentage:3.0f}% {elapsed}{postfix}", leave=False) as bar:

        def show(progress: Progress) -> None:
            bar.set_postfix_str("".join(filter(str.isprintable, progress.formula)), refresh=False)
            bar.update(min(progress.share, 0.999) - bar.n)

        run.listeners.append(show)
        try:
            yield
        finally:
            run.listeners.remove(show)
