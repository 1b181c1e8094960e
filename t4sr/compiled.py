"""How the package compiles its hot loops, and where it keeps the machine code."""

import hashlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

#: numba compiles a function once more for each literal that it is called with, so compiled code passes these.
YES: Any = np.True_
NO: Any = np.False_
ZERO: Any = np.int64(0)

# Never "nnan" or "ninf": NaN and infinity are how a formula says that it has left its domain.
_STRICT = {"contract"}
_REORDERED = {"contract", "reassoc", "nsz"}


def _cache_folder() -> Path:
    """One folder for each state of the compiled sources: numba misses changes in the functions that one calls."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    digest = hashlib.sha256(b"".join(text for text in sources if b"t4sr.compiled" in text)).hexdigest()
    home = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(home, "t4sr", digest[:16])


CACHE_FOLDER = _cache_folder()


_announced = False


def announce_compiling(last_function: str) -> None:
    """Explains the wait, if this function is not in the cache yet."""
    global _announced
    if not (_announced or any(CACHE_FOLDER.rglob(f"*.{last_function}-*.nbi"))):
        _announced = True
        print("t4sr: compiling for this machine, once. It takes about a minute.", file=sys.stderr)


def _cached(function: Function, nogil: bool) -> Function:
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(CACHE_FOLDER)
    try:
        return numba.njit(function, cache=True, nogil=nogil, error_model="numpy")
    finally:
        numba.config.CACHE_DIR = usual


def compiled(function: Function) -> Function:
    """An entry point from Python, cached on disk."""
    return _cached(function, nogil=False)


def lengthy(function: Function) -> Function:
    """Like `compiled`, but without the GIL. For a short call, handing that over would cost more than it saves."""
    return _cached(function, nogil=True)


def _internal(function: Function, fastmath: set[str], **options: Any) -> Function:
    # Counting references to arrays (`_nrt`) would cost more than the arithmetic on a block of rows.
    return numba.njit(function, error_model="numpy", fastmath=fastmath, _nrt=False, no_cfunc_wrapper=True, **options)


def inner(function: Function) -> Function:
    """Called from compiled code only. It may not allocate."""
    return _internal(function, _STRICT)


def summing(function: Function) -> Function:
    """Like `inner`, but free to reorder additions, without which a sum over rows is not vectorised."""
    return _internal(function, _REORDERED)


def elementwise(function: Function) -> Function:
    """A function of numbers that melts into the loop which calls it, so that the loop is vectorised."""
    return _internal(function, _STRICT, forceinline=True)
