"""Runs a function beside the caller, with a line between them.

Half of a search holds the GIL, so a copy of the process does far more than a thread, and starts in milliseconds. Only
Linux makes such copies safely, and Paddle's own threads do not survive in one.
"""

import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection

Task = Callable[[Connection], None]
_SWITCH_INTERVAL = 2e-4  # in seconds. By default a thread waits 5 ms for the GIL, longer than most compiled calls take.


def _serve(task: Task, line: Connection) -> None:
    with line:
        try:
            task(line)
        except Exception as error:
            with suppress(ConnectionError):
                line.send(error)


@contextmanager
def in_a_process(task: Task) -> Iterator[Connection]:
    ours, theirs = Pipe()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # of other threads, whose locks a search does not need
        process = os.fork()
    if not process:
        try:
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the caller's to handle
            ours.close()
            _serve(task, theirs)
        finally:
            os._exit(0)
    theirs.close()
    try:
        with ours:
            yield ours
    finally:
        with suppress(ProcessLookupError, ChildProcessError):  # a host may reap its children itself
            os.kill(process, signal.SIGKILL)
            os.waitpid(process, 0)


@contextmanager
def in_a_thread(task: Task) -> Iterator[Connection]:
    """The task has to end once the line is closed."""
    (ours, theirs), usual_interval = Pipe(), sys.getswitchinterval()
    thread = threading.Thread(target=_serve, args=(task, theirs))
    thread.start()
    try:
        sys.setswitchinterval(_SWITCH_INTERVAL)
        with ours:
            yield ours
    finally:
        thread.join()
        sys.setswitchinterval(usual_interval)


@contextmanager
def helper(task: Task) -> Iterator[Connection]:
    """What the task raises is sent down the line."""
    can_fork = sys.platform == "linux" and "paddle" not in sys.modules
    with (in_a_process if can_fork else in_a_thread)(task) as line:
        yield line
