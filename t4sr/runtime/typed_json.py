"""Checks the values of a stored file against their types."""

from collections.abc import Mapping
from typing import Any, get_args, get_origin


def fields_from_json(saved: dict[str, Any], kinds: Mapping[str, Any]) -> dict[str, Any]:
    """Those that `kinds` names, each checked against its type, so that damage shows when a file is opened."""
    if damaged := [name for name, kind in kinds.items() if not _is_a(saved[name], kind)]:
        raise ValueError(f"its {damaged[0]} is damaged")
    return {name: saved[name] for name in kinds}


def _is_a(value: Any, kind: Any) -> bool:
    container, parts = get_origin(kind), get_args(kind)
    if container in (list, dict):
        items = value.values() if isinstance(value, dict) else value
        return isinstance(value, container) and all(_is_a(item, parts[-1]) for item in items)
    return any(_is_a(value, part) for part in parts) if parts else isinstance(value, kind)
