"""What a search or a given model ends in, before it is dressed as a result."""

from collections.abc import Sequence
from typing import NamedTuple

from t4sr.inference.posterior import Posterior
from t4sr.model.model import Model
from t4sr.runtime.arrays import BoolArray


class Finding(NamedTuple):
    posterior: Posterior  # in the user's columns
    support: float | None = None  # its probability against the chosen form's
    error: float | None = None  # the typical one, by the measure that orders the front
    searched: Model | None = None  # in the search's columns


class Answer(NamedTuple):
    chosen: Finding
    stopped: str
    outliers: BoolArray  # by row, or by cell of a series
    front: Sequence[Finding] = ()
    rivals: Sequence[Finding] = ()
    guesses: Sequence[Finding] = ()
    alternatives: Sequence[Finding] = ()  # forms under each noise, which bands are averaged over
    is_approximation: bool = False
    contradicted: str = ""  # what the user stated, if a formula that breaks it fits much better
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
