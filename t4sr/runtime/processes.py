"""A pool of worker processes that never outlive their parent."""

import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait

from joblib.externals.loky import ProcessPoolExecutor

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def _follow_parent(from_parent: Connection) -> None:
    def exit_with_parent() -> None:
        wait([from_parent])  # nothing is ever sent: it returns when the other end closes
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and is the parent's to handle
    threading.Thread(target=exit_with_parent, daemon=True).start()


@contextmanager
def process_pool(size: int, **environment: str) -> Iterator[Executor]:
    """If the block ends with an error or Ctrl-C, work in progress is dropped at once."""
    from_parent, to_workers = Pipe(duplex=False)
    with from_parent, to_workers:
        pool = ProcessPoolExecutor(
            size, initializer=_follow_parent, initargs=(from_parent,), env=_ONE_THREAD | environment
        )
        try:
            yield pool
        except BaseException:
            pool.shutdown(kill_workers=True)
            raise
        pool.shutdown()
