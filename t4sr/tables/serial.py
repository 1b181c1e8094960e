"""Logs from a serial port: a monitor's stamp before each line, and a label before each value."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from t4sr.tables.cells import is_gap, is_value

Row = tuple[int, Iterable[str]]  # a line's number and its cells
_JUDGED = 200  # lines
_MOST_LABELS = 30
_CLOCK = r"(?:\d{4}-\d\d-\d\d[ T])?\d\d:\d\d:\d\d(?:[.:,]\d+)?"
_STAMP = re.compile(rf"(?:({_CLOCK}) ?-?> ?|\[({_CLOCK})\] ?)")
_LABEL = re.compile(r"(?:^\W*|[,;|\t] *| +(?=\S+ ?[:=]))([^\W\d][\w°%/()\[\]. -]{0,40}?) ?[:=] *")


def without_stamps(lines: list[str]) -> tuple[list[str], dict[int, str]]:
    """And the stamps by their lines, if most lines have one."""
    head = [line for line in lines[:_JUDGED] if line.strip()]
    if 2 * sum(bool(_STAMP.match(line)) for line in head) <= len(head):
        return lines, {}
    found = [_STAMP.match(line) for line in lines]
    stamps = {number: stamp[1] or stamp[2] for number, stamp in enumerate(found, 1) if stamp}
    return [line[stamp.end() :] if stamp else line for line, stamp in zip(lines, found, strict=True)], stamps


def with_stamps(rows: Iterable[Row], stamps: dict[int, str]) -> Iterator[Row]:
    """They become the first column, under the name `clock`."""
    if not stamps:
        yield from rows
        return
    for line, cells in rows:
        yield line, [stamps.get(line, "") if any(map(is_value, cells)) else "clock", *cells]


def _pairs(line: str) -> list[tuple[str, str]]:
    """Of a line such as "t: 13, temp=72.0 C"; none for any other."""
    first, *parts = _LABEL.split(line[:1000].strip())
    pairs = [(label.strip(), value.strip(" ,;|\t")) for label, value in zip(parts[::2], parts[1::2], strict=True)]
    return pairs if not first and all(is_value(value) or (value and is_gap(value)) for _, value in pairs) else []


def labelled_values(lines: list[str]) -> list[Row]:
    """A header and rows, if the same few labels come again and again. A row ends where one of its labels recurs."""
    head = [_pairs(line) for line in lines[:_JUDGED] if line.strip()]
    counts = Counter(label for pairs in head for label, _ in pairs)
    names = [label for label, count in counts.items() if count > max(2, max(counts.values()) / 10)]
    if not 0 < len(names) <= _MOST_LABELS or 2 * sum(bool(own) and own[0][0] in names for own in head) <= len(head):
        return []
    rows: list[tuple[int, dict[str, str]]] = []
    for number, line in enumerate(lines, 1):
        if values := {label: value for label, value in _pairs(line) if label in names}:
            if not rows or len(values) > 1 or values.keys() & rows[-1][1].keys() or names[0] in values:
                rows.append((number, {}))
            rows[-1][1].update(values)
    return [(0, names), *((number, [values.get(name, "") for name in names]) for number, values in rows)]
