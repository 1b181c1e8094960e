"""Shares the first run's compiling with another process, which leaves its code in the cache."""

import gc
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from t4sr.runtime.code_cache import PROGRESS
from t4sr.runtime.cores import usable_cores


@contextmanager
def compiling_beside(*functions: str) -> Iterator[None]:
    """If the block has to compile, another process calls these, each written `module:name`. The block waits for it."""
    helpers: list[subprocess.Popen[bytes]] = []
    calls = "".join(f"; pkgutil.resolve_name({name!r})()" for name in functions)
    command = [sys.executable, "-c", f"import gc, pkgutil, sys; gc.disable(); sys.path[:] = {sys.path!r}{calls}"]

    def start(share_done: float) -> None:
        if not helpers and usable_cores() > 1:
            with suppress(OSError):  # whatever it leaves undone is compiled when it is needed
                quiet = subprocess.DEVNULL
                helpers.append(subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet))

    PROGRESS.listeners.append(start)
    collects = gc.isenabled()
    gc.disable()  # the compiler makes many objects, and little garbage
    try:
        yield
        for helper in helpers:
            helper.wait()
    finally:
        PROGRESS.listeners.remove(start)
        if collects:
            gc.enable()
        for helper in helpers:
            helper.kill()
            helper.wait()
