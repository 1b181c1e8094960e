"""Symbolic regression: a Transformer proposes formulas, and compiled code fits and repairs them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from t4sr.dynamics.discover import fit_system
    from t4sr.dynamics.estimator import DynamicsRegressor
    from t4sr.estimator import SymbolicRegressor
    from t4sr.given_formula import fit_formula
    from t4sr.saved import load_result
    from t4sr.tables.series import read_series
    from t4sr.tables.table import read_table

__all__ = [
    "DynamicsRegressor",
    "SymbolicRegressor",
    "fit_formula",
    "fit_system",
    "load_result",
    "read_series",
    "read_table",
]
_HOMES = {
    "DynamicsRegressor": "dynamics.estimator",
    "SymbolicRegressor": "estimator",
    "fit_formula": "given_formula",
    "fit_system": "dynamics.discover",
    "load_result": "saved",
    "read_series": "tables.series",
    "read_table": "tables.table",
}


def __getattr__(name: str) -> Any:
    """Loads each name when it is first used: the generator's workers, for one, need none of them."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"t4sr.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
