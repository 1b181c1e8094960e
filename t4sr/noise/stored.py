"""A noise from the plain values that `to_json` gave. Each is checked, so that damage shows when a file is opened."""

from dataclasses import replace
from typing import Any, get_args, get_type_hints

from t4sr.noise.by_column import ByColumn
from t4sr.noise.choice import families, structures
from t4sr.noise.noise import Noise


def _built(saved: dict[str, Any], kinds: dict[str, Any]) -> Any:
    kind, fields = kinds[saved["family"]], {}
    for key in saved.keys() - {"family", "structures"}:
        parts = get_args(wanted := get_type_hints(kind)[key])
        fields[key] = tuple(map(parts[0], saved[key])) if parts else wanted(saved[key])
    return kind(**fields)


def noise_from_json(saved: dict[str, Any], states: int = 0) -> Noise:
    if states:
        pairs = zip(saved["columns"], range(states), strict=True)
        return ByColumn(columns=tuple(noise_from_json(own) for own, _ in pairs))
    found = tuple(_built(own, structures()) for own in saved.get("structures", []))
    return replace(_built(saved, families()), structures=found)
