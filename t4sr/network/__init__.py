"""The two networks, their checkpoints and decoding. Paddle is loaded only by the modules that hold layers."""

from typing import Any

__all__ = ["Transformer"]


def __getattr__(name: str) -> Any:
    if name != "Transformer":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from t4sr.network.paper import Transformer

    return Transformer
