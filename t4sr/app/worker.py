"""The child process that compiles, searches and fits. The server outlives whatever happens to it."""

import multiprocessing
import os
import queue
import signal
import threading
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from t4sr.api.analysis import Analysis
from t4sr.runtime.run import Progress, Run, Sketch


class Compiling(NamedTuple):
    share: float | None  # None once it is over


class Best(NamedTuple):
    share: float = 0.0  # of the budget
    formula: str = ""
    sketches: list[Sketch] = []


class Finished(NamedTuple):
    result: bytes
    title: str


class Failed(NamedTuple):
    reason: str


class Died(NamedTuple):
    code: int | None


def _listen(line: Connection, jobs: "queue.SimpleQueue[tuple[Analysis, Run]]") -> None:
    """None cancels the last job. The process ends with the server, however that ends."""
    run = Run()
    with suppress(EOFError, OSError):
        while True:
            if analysis := line.recv():
                jobs.put((analysis, run := Run()))
            else:
                run.cancel()
    os._exit(0)


def _fit(analysis: Analysis, run: Run, line: Connection) -> Finished:
    from t4sr.network.loading import bundled_model

    best = Best()

    def report(progress: Progress) -> None:
        nonlocal best
        best = Best(
            progress.share, progress.formula, best.sketches if progress.formula == best.formula else progress.sketches()
        )
        line.send(best)

    run.listeners.append(report)
    result = analysis.fit(analysis.kept(analysis.read()), bundled_model, run)
    return Finished(result.to_json().encode(errors="backslashreplace"), result.law.name or repr(result.law))


def _prepare(line: Connection) -> None:
    from t4sr.api.preparing import prepare
    from t4sr.runtime.code_cache import PROGRESS

    PROGRESS.listeners.append(lambda share: line.send(Compiling(share)))
    prepare()
    line.send(Compiling(None))


def _work(line: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and is the server's to handle
    warnings.simplefilter("ignore")  # the result holds them
    threading.Thread(
        target=_listen, args=(line, jobs := queue.SimpleQueue[tuple[Analysis, Run]]()), daemon=True
    ).start()
    _prepare(line)
    while True:
        analysis, run = jobs.get()
        try:
            line.send(_fit(analysis, run, line))
        except (ValueError, OSError) as error:
            line.send(Failed(str(error)))
        except Exception as error:
            traceback.print_exc()
            line.send(Failed(f"the fit failed with {error!r}; the terminal has the details"))


class Worker:
    """`hear` gets the worker and each of its messages, in another thread."""

    def __init__(self, hear: Callable[["Worker", Any], object]) -> None:
        self._line, far_end = multiprocessing.Pipe()
        self._process = multiprocessing.get_context("spawn").Process(target=_work, args=[far_end], daemon=True)
        self._process.start()
        far_end.close()
        threading.Thread(target=self._pass_on, args=[hear], daemon=True).start()

    def _pass_on(self, hear: Callable[["Worker", Any], object]) -> None:
        with suppress(EOFError, OSError):
            while True:
                hear(self, self._line.recv())
        self._process.join(1)
        hear(self, Died(self._process.exitcode))

    def send(self, analysis: Analysis | None) -> None:
        """None cancels."""
        with suppress(OSError):  # its death is reported anyway
            self._line.send(analysis)

    def kill(self) -> None:
        self._process.kill()
