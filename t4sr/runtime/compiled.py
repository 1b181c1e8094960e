"""How the package compiles its hot loops."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np

from t4sr.runtime.code_cache import CodeCache
from t4sr.runtime.linking import EntryCompiler, InnerCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

#: numba compiles a function once more for each literal that it is called with, so compiled code passes these.
YES: Any = np.True_
NO: Any = np.False_
ZERO: Any = np.int64(0)

# Never "nnan" or "ninf": NaN and infinity are how a formula says that it has left its domain.
_STRICT = {"contract"}
_REORDERED = {"contract", "reassoc", "nsz"}


def _cached(function: Function, **options: Any) -> Function:
    dispatcher = numba.njit(function, error_model="numpy", pipeline_class=EntryCompiler, **options)
    dispatcher._cache = CodeCache(dispatcher)  # numba has no public way to give a function another cache
    return dispatcher


def compiled(function: Function) -> Function:
    """An entry point from Python, cached on disk."""
    return _cached(function)


def nogil(function: Function) -> Function:
    """Like `compiled`, but without the GIL. For a short call, handing that over would cost more than it saves."""
    return _cached(function, nogil=True)


def _internal(function: Function, fastmath: set[str], **options: Any) -> Function:
    # Counting references to arrays (`_nrt`) would cost more than the arithmetic on a block of rows.
    options |= {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True, "no_cpython_wrapper": True}
    return numba.njit(function, fastmath=fastmath, pipeline_class=InnerCompiler, **options)


def inner(function: Function) -> Function:
    """Called from compiled code only. It may not allocate."""
    return _internal(function, _STRICT)


def summing(function: Function) -> Function:
    """Like `inner`, but free to reorder additions, without which a sum over rows is not vectorised."""
    return _internal(function, _REORDERED)


def elementwise(function: Function) -> Function:
    """A function of numbers that melts into the loop which calls it, so that the loop is vectorised."""
    return _internal(function, _STRICT, forceinline=True)


def by_address(function: Callable[..., None], signature: Any) -> Callable[[], int]:
    """Like `inner`, but callers get only its address, so that their code holds none of its own. Cached on disk."""
    dispatcher: Any = _cached(function, fastmath=_STRICT, _nrt=False, no_cpython_wrapper=True)

    def address() -> int:
        dispatcher.compile(signature)
        result = dispatcher.overloads[signature.args]
        return int(result.library.get_pointer_to_function(result.fndesc.llvm_cfunc_wrapper_name))

    return address
