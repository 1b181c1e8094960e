"""Symbolic regression: a Transformer proposes formulas, and compiled code fits and repairs them."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from t4sr.runtime.moved_classes import MovedClasses

if TYPE_CHECKING:
    from t4sr.api.dynamics_estimator import DynamicsRegressor
    from t4sr.api.estimator import SymbolicRegressor
    from t4sr.api.given_formula import fit_formula
    from t4sr.api.given_system import fit_system
    from t4sr.results.saved import load_result
    from t4sr.runtime.run import Run
    from t4sr.tables.series import read_series
    from t4sr.tables.table import read_table

__all__ = [
    "DynamicsRegressor",
    "Run",
    "SymbolicRegressor",
    "fit_formula",
    "fit_system",
    "load_result",
    "read_series",
    "read_table",
]
_HOMES = {
    "DynamicsRegressor": "api.dynamics_estimator",
    "Run": "runtime.run",
    "SymbolicRegressor": "api.estimator",
    "fit_formula": "api.given_formula",
    "fit_system": "api.given_system",
    "load_result": "results.saved",
    "read_series": "tables.series",
    "read_table": "tables.table",
}
sys.meta_path.append(MovedClasses())


def __getattr__(name: str) -> Any:
    """Loads each name when it is first used: the generator's workers, for one, need none of them."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"t4sr.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
