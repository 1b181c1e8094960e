"""A digest of all that numba compiles into a function: its code, the functions it calls, and the constants they read.

It follows values and not files, so it sees a constant from any module, and ignores edits that change no machine code.
"""

import hashlib
import re
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np

_PLAIN = {str, bytes, int, float, bool, type(None)}


def _names(code: CodeType) -> list[str]:
    """The globals and attributes that it mentions, also in the functions defined inside it."""
    inside = [name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant)]
    return [*code.co_names, *inside]


def _read_by(function: FunctionType) -> dict[str, Any]:
    """Its globals and closure, and what it takes from modules of its own package, such as `vm.exp`."""
    names, package = _names(function.__code__), function.__module__.partition(".")[0]
    read = {name: function.__globals__[name] for name in names if name in function.__globals__}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        read[f"<closure>.{name}"] = cell.cell_contents
    unopened, opened = list(read.values()), set()
    while unopened:
        module = unopened.pop()
        if isinstance(module, ModuleType) and module.__name__.partition(".")[0] == package and module not in opened:
            opened.add(module)
            attributes = {f"{module.__name__}.{name}": vars(module)[name] for name in names if name in vars(module)}
            read |= attributes
            unopened += attributes.values()
    return read


def _parts(value: Any) -> list[Any] | None:
    """What a value is made of, or None if its `repr` says it all."""
    if isinstance(value, numba.core.dispatcher.Dispatcher):
        return [value.py_func, value.targetoptions]
    if isinstance(value, numba.core.extending._Intrinsic):
        return [value.__wrapped__]
    if isinstance(value, FunctionType):
        return [value.__module__, value.__qualname__, value.__code__, value.__defaults__, _read_by(value)]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
    if isinstance(value, ModuleType):
        return [value.__name__]
    if isinstance(value, np.ndarray):  # its `repr` rounds and abridges
        return [value.dtype, value.shape, value.tobytes()]
    if isinstance(value, numba.types.BaseNamedTuple):  # the type of an argument, whose `repr` omits the fields' names
        return [value.instance_class, *value.types]
    if isinstance(value, type):  # a named tuple or an enumeration, if it is ours
        details = [getattr(value, name, None) for name in ("_fields", "_field_defaults", "_member_map_")]
        return [value.__module__, value.__qualname__, *details]
    if isinstance(value, dict):
        return sorted(value.items(), key=lambda item: repr(item[0]))
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, tuple | list | numba.types.BaseTuple):
        return [getattr(value, "_fields", None), *value]
    return None


def _describe(value: Any, met: dict[FunctionType, int], package: str, words: list[str]) -> None:
    if isinstance(value, FunctionType):
        if value.__module__.partition(".")[0] != package:  # a library's, for which its version stands
            return words.append(f"{value.__module__}.{value.__qualname__}")
        if value in met:
            return words.append(f"function {met[value]}")
        met[value] = len(met)
    if type(value) in _PLAIN:
        return words.append(repr(value))
    if (parts := _parts(value)) is None:
        return words.append(re.sub(r" at 0x\w+", "", repr(value)))
    words.append(f"{type(value).__name__} of {len(parts)}")
    for part in parts:
        _describe(part, met, package, words)


def fingerprint(function: Any, *circumstances: Any) -> str:
    """`circumstances` are whatever else decides the machine code, such as the arguments' types."""
    words: list[str] = []
    _describe([function, *circumstances], {}, function.__module__.partition(".")[0], words)
    return hashlib.sha256("\n".join(words).encode()).hexdigest()
