"""Symbolic regression: a Transformer proposes formulas, and compiled code fits and repairs them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from t4sr.estimator import SymbolicRegressor
    from t4sr.given_formula import fit_formula
    from t4sr.results.result import load_result
    from t4sr.tables.table import read_table

__all__ = ["SymbolicRegressor", "fit_formula", "load_result", "read_table"]
_HOMES = dict(zip(__all__, ["estimator", "given_formula", "results.result", "tables.table"], strict=True))


def __getattr__(name: str) -> Any:
    """Loads each name when it is first used: the generator's workers, for one, need none of them."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"t4sr.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
