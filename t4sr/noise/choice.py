"""The families of noise, and those of their members that some data might have. Additive noise always comes last."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from t4sr.data.dataset import Dataset
from t4sr.noise import families as package
from t4sr.noise.families.relative import Relative
from t4sr.noise.noise import Additive, Noise


@cache
def families() -> dict[str, type[Noise]]:
    modules = [import_module(found.name) for found in iter_modules(package.__path__, f"{package.__name__}.")]
    classes: list[Any] = [own for module in modules for own in vars(module).values() if isinstance(own, type)]
    found = [own for own in classes if issubclass(own, Noise) and own not in (Noise, Additive)]
    return {family.name: family for family in [*found, Additive]}


def family_named(name: str) -> type[Noise]:
    if name not in families():
        raise ValueError(f"unknown noise {name!r}; choose from {', '.join(sorted(families()))} or auto")
    return families()[name]


def requested(name: str, data: Dataset) -> Noise | None:
    """None for "auto", with which the residuals choose."""
    family = None if name == "auto" else family_named(name)
    if family is not Additive and data.absolute_sigma:
        raise ValueError(f"absolute_sigma states the noise, so it cannot be {name}")
    return family.requested(data.y).gaussian() if family else None


def _open_to(data: Dataset) -> list[type[Noise]]:
    """The user's own weights leave nothing to choose."""
    return [Additive] if data.has_stated_noise else list(families().values())


def first_guess(data: Dataset) -> Noise:
    """What a search starts under. Relative errors let it see the rows where y is small."""
    return Additive() if data.has_stated_noise else Relative.requested(data.y).for_screening(data.y)


def demanded_by(data: Dataset) -> Noise | None:
    return next(filter(None, (family.demanded_by(data.y) for family in _open_to(data))), None)


def for_search(data: Dataset) -> list[Noise]:
    return [noise for family in _open_to(data) for noise in family.for_search(data.y)]


def for_weighing(data: Dataset) -> dict[Noise, float]:
    return {noise: cost for family in _open_to(data) for noise, cost in family.for_weighing(data.y).items()}
