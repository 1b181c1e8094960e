"""Keeps machine code on disk.

numba's own cache misses changes in the functions that one calls and in imported constants, crashes on a damaged file,
and refuses to work without a writable folder.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from t4sr.runtime.files import replacing
from t4sr.runtime.fingerprint import fingerprint

_HOME = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
CACHE_FOLDER = Path(_HOME, "t4sr")
_COMPILING = "compiling for this machine, once. It takes 15 to 20 seconds."
_CHECKSUM_BYTES = hashlib.sha256().digest_size


@cache
def say_once(message: str) -> None:
    print(f"t4sr: {message}", file=sys.stderr)


class Progress:
    """A line on the terminal that names what is being compiled."""

    def __init__(self) -> None:
        self.open: list[str] = []  # one function's compiling may need another's
        self.done = self.functions = 0  # the latter counts all that the loaded modules may compile
        self.listeners: list[Callable[[float], None]] = []  # each gets the share that is done

    def _show(self) -> None:
        for listener in self.listeners:
            listener(min(self.done / self.functions, 1.0))
        if sys.stderr and sys.stderr.isatty():
            line = f"compiling {self.open[0]}; {self.done} done" if self.open else ""
            print(f"\r{line:70}\r", end="", file=sys.stderr, flush=True)

    def begin(self, name: str) -> None:
        self.open.append(name)
        self._show()

    def end(self) -> None:
        self.open, self.done = self.open[:-1], self.done + 1
        self._show()


PROGRESS = Progress()


class CodeCache(NullCache):
    """One file for each function and signature: a checksum, then the pickled code."""

    def __init__(self, dispatcher: Any) -> None:
        self.dispatcher = dispatcher
        PROGRESS.functions += 1

    def _path(self, signature: Any, codegen: Any) -> Path:
        versions = sys.version, numba.__version__, np.__version__
        key = fingerprint(self.dispatcher, signature, codegen.magic_tuple(), versions)
        return CACHE_FOLDER / f"{self.dispatcher.__name__}-{key[:32]}.bin"

    def load_overload(self, signature: Any, context: Any) -> Any:
        """None makes numba compile the function, and then save it over any damaged file."""
        try:
            stored = self._path(signature, context.codegen()).read_bytes()
        except OSError:
            stored = b""
        checksum, code = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum != hashlib.sha256(code).digest():
            say_once(_COMPILING)
            PROGRESS.begin(self.dispatcher.__name__)
            return None
        rtsys.initialize(context)  # all that the code needs; `context.refresh` would load the whole compiler
        return CompileResult._rebuild(context, *pickle.loads(code))

    def save_overload(self, signature: Any, result: Any) -> None:
        PROGRESS.end()
        if result.library.has_dynamic_globals:  # addresses, which hold in this process only
            say_once(f"{self.dispatcher.__name__} cannot be cached, since it reads a pointer or a large global array")
            return
        code = dumps(result._reduce())
        try:
            with replacing(self._path(signature, result.codegen)) as draft:
                draft.write_bytes(hashlib.sha256(code).digest() + code)
        except OSError as error:
            say_once(f"cannot keep compiled code in {CACHE_FOLDER} ({error.strerror}); NUMBA_CACHE_DIR sets the place")
