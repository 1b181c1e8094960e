"""The command that repeats an analysis."""

import os
import re
import shlex
import subprocess
from collections.abc import Mapping
from typing import Any

from t4sr.api.analysis import Analysis

_BARE = re.compile(r"(?!(?i:null|true|false|inf|nan)$)[A-Za-z_][\w./-]*", re.ASCII)


def _spelt(value: Any) -> str:
    """In Hydra's grammar, and such that no text is taken for an interpolation."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_spelt, value))}]"
    if not isinstance(value, str):
        return "null" if value is None else str(value).lower()
    if _BARE.fullmatch(value):
        return value
    quote, text = "'" if '"' in value else '"', re.sub(r"(\\*)\$\{", r"\1\1\\${", value)
    return quote + re.sub(rf"(\\+)(?={quote}|\Z)", r"\1\1", text).replace(quote, f"\\{quote}") + quote


def arguments(analysis: Analysis, further: Mapping[str, Any]) -> list[str]:
    """`further` are other keys of INFER."""
    found = ["mode=infer"]
    for key, value in (analysis.stated | {key: own for key, own in further.items() if own}).items():
        if isinstance(value, Mapping):
            found += [
                f"+INFER.{key}.{name if _BARE.fullmatch(name) else f'`{name}`'}={_spelt(own)}"
                for name, own in value.items()
            ]
        else:
            found.append(f"{'' if key == 'seed' else 'INFER.'}{key}={_spelt(value)}")
    return found


def command(analysis: Analysis, further: Mapping[str, Any]) -> str:
    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)(
        ["transformer4sr", *arguments(analysis, further)]
    )
