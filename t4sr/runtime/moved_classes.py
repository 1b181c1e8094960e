"""A pickle names the module of each class. This finds the classes that have moved since a release wrote one."""

from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

_MOVED = {
    "t4sr.estimator": {"SymbolicRegressor": "t4sr:SymbolicRegressor"},
    "t4sr.dynamics": {},
    "t4sr.dynamics.estimator": {"DynamicsRegressor": "t4sr:DynamicsRegressor"},
    "t4sr.dynamics.law": {"SystemLaw": "t4sr.results.law:Law"},
    "t4sr.dynamics.result": {"DynamicsResult": "t4sr.results.result:Result"},
    "t4sr.results.estimate": {name: f"t4sr.results.upgrades:{name}" for name in ("Estimate", "Measurements")},
    "t4sr.search.noise": {"Noise": "t4sr.results.upgrades:Knee"},
}


class MovedClasses(MetaPathFinder, Loader):
    """Python asks it last, and so only for a module that is no longer there."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name in _MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update({name: resolve_name(home) for name, home in _MOVED[module.__name__].items()})
