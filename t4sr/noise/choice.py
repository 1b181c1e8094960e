"""The families of noise, and those of their members that some data might have. Additive noise always comes last."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import numpy as np

from t4sr.data.dataset import Dataset
from t4sr.noise import families as package
from t4sr.noise.families.relative import Relative
from t4sr.noise.noise import Additive, Noise
from t4sr.noise.structure import Curve, Structure


@cache
def _found(base: type) -> dict[str, Any]:
    """The subclasses that the files in `families/` define, by name."""
    modules = [import_module(found.name) for found in iter_modules(package.__path__, f"{package.__name__}.")]
    classes: list[Any] = [own for module in modules for own in vars(module).values() if isinstance(own, type)]
    return {own.name: own for own in classes if issubclass(own, base) and own.__module__.startswith(package.__name__)}


def families() -> dict[str, type[Noise]]:
    return _found(Noise) | {Additive.name: Additive}


def structures() -> dict[str, type[Structure]]:
    return _found(Structure)


def names() -> list[str]:
    """Those that a user may give."""
    return sorted([*families(), *(name for name, own in structures().items() if own.can_be_named)])


def family_named(name: str) -> type[Noise]:
    """A structure's name stands for additive noise with that structure."""
    if name not in names():
        raise ValueError(f"unknown noise {name!r}; choose from {', '.join(names())} or auto")
    return families().get(name, Additive)


def is_left_open(data: Dataset) -> bool:
    return data.noise in (None, "auto")


def named_structure(data: Dataset) -> type[Structure] | None:
    return structures().get(data.noise or "")


def stated_structures(data: Dataset) -> list[Structure]:
    return list(filter(None, (own.stated_by(data) for own in structures().values())))


def check(data: Dataset) -> None:
    """Raises unless the data can have the noise that the user named."""
    if is_left_open(data) or data.noise is None:
        return
    family, structure, stated = family_named(data.noise), named_structure(data), stated_structures(data)
    if data.noise != Additive.name and (data.absolute_sigma or data.input_sd is not None):
        raise ValueError(
            f"{'absolute_sigma' if data.absolute_sigma else 'x_uncertainty'} states the noise, "
            f"so it cannot be {data.noise}"
        )
    if stated and (structure or not family.is_continuous):
        raise ValueError(f"limits of detection need additive or relative noise, not {data.noise}")
    family.check(data)
    curve = Curve(data, data.y, range(data.inputs.shape[1]))
    if structure and not structure.members(curve, np.cos(np.arange(len(data.y))), len(data.y) - 1, True):
        raise ValueError(f"the noise {data.noise} needs {structure.needs}")


def requested(data: Dataset) -> Noise | None:
    """None if the user left it to the residuals."""
    return None if is_left_open(data) else family_named(str(data.noise)).named_for(data)


def _open_to(data: Dataset) -> list[type[Noise]]:
    """The user's own weights leave nothing to choose."""
    options = [own for own in families().values() if own.is_continuous or data.censored is None]
    return [Additive] if data.has_stated_noise else options


def first_guess(data: Dataset) -> Noise:
    """What a search starts under. Relative errors let it see the rows where y is small."""
    guess = Additive() if data.has_stated_noise else Relative.requested(data.y).for_screening(data.y)
    return requested(data) or guess


def demanded_by(data: Dataset) -> Noise | None:
    return requested(data) or next(filter(None, (family.demanded_by(data.y) for family in _open_to(data))), None)


def for_search(data: Dataset) -> list[Noise]:
    return [noise for family in _open_to(data) for noise in family.for_search(data.y)]


def for_weighing(data: Dataset) -> dict[Noise, float]:
    return {noise: cost for family in _open_to(data) for noise, cost in family.for_weighing(data.y).items()}
