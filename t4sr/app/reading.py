"""The project's data as the library reads them, or why it cannot."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar, cast

Value = TypeVar("Value")
_ADVICE_ON_KEYS = re.compile(r"(?:, as INFER\S* does)?; if (?:it|they) (?:is|are|labels)\b.*|; if names look wrong.*")
_ONLY_ON_KEYS = re.compile(r"INFER\.|inputs=\[")


class Attempt(Generic[Value]):
    """What a function gave, or the error that says why it could not."""

    def __init__(self, work: Callable[[], Value]) -> None:
        self.value: Value | None = None
        self.error: Exception | None = None
        try:
            self.value = work()
        except (ValueError, OSError) as error:
            self.error = error

    def outcome(self) -> Value:
        if self.error:
            raise self.error
        return cast(Value, self.value)


class Rows(NamedTuple):
    """They are ready to be fitted."""

    table: Any  # a `Table` or a `SeriesTable`, without the rows that were left out by hand
    data: Any  # the same as a `Dataset`
    whole: Any  # the `Dataset` with those rows too
    numbers: Any  # of the rows of `whole`


def on_screen(notes: list[str]) -> list[str]:
    """The reader's notes without their advice on the command's keys, for which the page has controls."""
    shortened = (_ADVICE_ON_KEYS.sub(".", note) for note in notes)
    return [note for note in dict.fromkeys(shortened) if not _ONLY_ON_KEYS.search(note)]
