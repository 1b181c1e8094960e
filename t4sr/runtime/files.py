"""Files: read within a limit, and written so that a reader finds either the old one or the whole new one."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yields a path to write to, which takes the place of `path` if the block ends without an error."""
    final = Path(path)
    final.parent.mkdir(parents=True, exist_ok=True)
    draft = final.with_name(f".{os.getpid()}.{final.name}")
    try:
        yield draft
        draft.replace(final)
    finally:
        draft.unlink(missing_ok=True)


def encoded(text: str) -> bytes:
    """Line ends are kept as they are: pandas has already chosen the system's, which Windows would double."""
    return text.encode("utf-8", "backslashreplace")  # a file's name in the text may not be Unicode


def write_file(path: PathLike, content: str | bytes) -> None:
    """To a path that a caller has named. A run's outputs go through `t4sr.runtime.outputs`."""
    with replacing(path) as draft:
        draft.write_bytes(encoded(content) if isinstance(content, str) else content)


def as_json(values: object) -> str:
    strict = json.loads(json.dumps(values), parse_constant=lambda _: None)  # JSON has no NaN or infinity
    return json.dumps(strict, indent=1, ensure_ascii=False) + "\n"


def read_limited(path: PathLike, what: str, most_bytes: int) -> bytes:
    file = Path(path).expanduser()
    if not file.is_file():
        raise FileNotFoundError(f"no such {what}: {file}")
    if file.stat().st_size > most_bytes:
        limit = f"{most_bytes >> 20} MiB" if most_bytes >> 20 else f"{most_bytes >> 10} KiB"
        raise ValueError(f"{file} is larger than the limit of {limit}")
    return file.read_bytes()
