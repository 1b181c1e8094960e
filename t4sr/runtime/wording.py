"""Phrases that several messages share."""

from collections.abc import Iterable
from itertools import islice


def shortened(items: Iterable[object], shown: int = 10) -> str:
    """The first few, as in "3, 8, 21, ..."."""
    first = [str(item) for item in islice(items, shown + 1)]
    if len(first) > shown:
        first[-1] = "..."
    return ", ".join(first)


def on_lines(numbers: Iterable[int]) -> str:
    """As in "line 3" or "lines 3, 8"."""
    listed = shortened(dict.fromkeys(numbers))
    return f"lines {listed}" if "," in listed else f"line {listed}"


def listed(items: Iterable[str]) -> str:
    """As in "a, b and c"."""
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last
