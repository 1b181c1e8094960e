"""Libraries that load when first used. Together they take longer to import than a plain law takes to find."""

from importlib import import_module
from typing import TYPE_CHECKING, Any


class _OnFirstUse:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("__"):
            raise AttributeError(attribute)
        return vars(self).setdefault(attribute, getattr(import_module(self._name), attribute))


if TYPE_CHECKING:
    import pandas as pd
    from scipy import interpolate, special
    from scipy.linalg import lapack
else:
    pd, interpolate, special = map(_OnFirstUse, ("pandas", "scipy.interpolate", "scipy.special"))
    lapack = _OnFirstUse("scipy.linalg.lapack")

__all__ = ["interpolate", "lapack", "pd", "special"]
