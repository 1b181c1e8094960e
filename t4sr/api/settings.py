"""What a user asks of a search. The estimator documents each."""

import math
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from t4sr.expression.definitions import defined
from t4sr.expression.formula import MAX_SIZE
from t4sr.model.model import Model
from t4sr.prior.prior import allowed_tokens
from t4sr.runtime.arrays import BoolArray
from t4sr.runtime.cores import usable_cores
from t4sr.runtime.files import PathLike

if TYPE_CHECKING:
    from t4sr.results.result import Result


def as_list(texts: Sequence[str] | None) -> list[str]:
    return [] if texts is None else [texts] if isinstance(texts, str) else [str(text) for text in texts]


def varying_constants(model: Model, varying: Sequence[str] | None, labels: int, argument: str) -> BoolArray | None:
    """For each free constant, whether the user has named it. `argument` is the one that gives the labels."""
    if varying is None:
        return None
    if labels < 2 and varying:
        raise ValueError(f"varying needs {argument}, with two labels or more")
    free = list(compress(model.names, model.free))
    if unknown := [name for name in as_list(varying) if name not in free]:
        raise ValueError(f"varying names {unknown[0]!r}, but the fitted constants are {', '.join(free) or 'none'}")
    return np.isin(free, as_list(varying))


def _check_positive(name: str, value: object) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise ValueError(f"{name} must be a positive number, not {value!r}")


@dataclass(frozen=True)
class Settings:
    time_limit: float
    work_limit: float | None
    operators: Sequence[str] | None
    max_size: int
    guesses: Sequence[str] | None
    verbose: bool
    n_jobs: int | None = None
    catalogue: bool | PathLike = True
    absolute_sigma: bool = False
    constraints: Sequence[str] | None = None
    template: Any = None  # text; for a system, also a mapping from states to texts
    dimensional_constants: bool = True
    experiment: str | None = None
    noise: str | None = None
    formula: str | None = None  # to fit in the place of a search, for the command
    varying: Sequence[str] | None = None  # of that formula's constants
    functions: Sequence[str] | None = None
    network: bool = True
    earlier: "Result | None" = None  # whose formulas the search goes on from

    def __post_init__(self) -> None:
        _check_positive("time_limit", self.time_limit)
        if self.work_limit is not None:
            _check_positive("work_limit", self.work_limit)
        if not (isinstance(self.max_size, Integral) and 1 <= self.max_size <= MAX_SIZE):
            raise ValueError(f"max_size must be a whole number from 1 to {MAX_SIZE}, not {self.max_size!r}")
        with defined(self.functions):
            allowed_tokens(as_list(self.operators))
        if not isinstance(self.catalogue, bool | str | os.PathLike):
            raise ValueError(f"catalogue must be true, false or a file of models to add, not {self.catalogue!r}")
        if not isinstance(self.network, bool | np.bool_):
            raise ValueError(f"network must be true or false, not {self.network!r}")
        if self.n_jobs not in (None, -1) and not (isinstance(self.n_jobs, Integral) and self.n_jobs > 0):
            raise ValueError(f"n_jobs must be a whole number above 0, or -1 for all cores, not {self.n_jobs!r}")

    def seconds_left(self, started: float) -> float:
        """Loading and compiling never take more than half of the time from the search."""
        return max(started + self.time_limit - time.perf_counter(), self.time_limit / 2)

    @property
    def cores(self) -> int:
        return usable_cores() if self.n_jobs == -1 else self.n_jobs or 1
