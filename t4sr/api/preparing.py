"""Loads or compiles all that a first search would wait for."""

from importlib import import_module

from t4sr.api.warm_up import warm_up
from t4sr.network.loading import bundled_model
from t4sr.prior.catalogue import Catalogue
from t4sr.tables.units import quantity


def prepare() -> None:
    warm_up()
    bundled_model()
    Catalogue(True).for_width(1)
    quantity("m", False)
    for name in ("t4sr.api.discover", "t4sr.api.discover_system", "t4sr.tables.runs", "scipy.special"):
        import_module(name)
