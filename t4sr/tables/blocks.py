"""Finds the runs of data rows in a grid, among settings, headings and footers."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from t4sr.tables.cells import BLANK, NUMBER, WORD, kinds_of
from t4sr.tables.grid import HEAD
from t4sr.tables.header import is_units
from t4sr.tables.numbers import is_number

_FEW = 2  # rows


class Block(NamedTuple):
    """By positions among the rows."""

    start: int
    end: int  # one past its last row
    size: int  # its rows that are well filled with values


def _main_columns(is_value: np.ndarray) -> np.ndarray:
    """The columns in which most rows have their numbers or times."""
    patterns = Counter(tuple(np.flatnonzero(row)) for row in is_value[:HEAD] if row.any())
    if not patterns:
        raise ValueError("it holds no numbers")
    # Settings have one number to a line, and can outnumber the rows of a short table.
    best = max(patterns, key=lambda own: (len(own) > 1 and patterns[own] > 2, patterns[own], len(own)))
    return np.array(best)


class Rows:
    """The rows of a grid, judged by what they hold in its main columns."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self.text, self.lines = rows.to_numpy(), rows.index.to_numpy()
        self.kinds = kinds_of(self.text)
        self.main = _main_columns(self.kinds >= NUMBER)
        kinds, several = self.kinds[:, self.main], min(2, len(self.main))
        self.values, self.words = (kinds >= NUMBER).sum(axis=1), (kinds == WORD).sum(axis=1)
        self.is_full = (self.words == 0) & (self.values >= max(several, len(self.main) / 2))
        self.is_heading = (self.values == 0) & (self.words > 0) & ((kinds != BLANK).sum(axis=1) >= several)
        self.is_labelled = (self.kinds[:, : self.main[0]] == WORD).any(axis=1)

    def _is_setting(self, row: int) -> bool:
        """A word and its value, as in "Gain, 2", and not a number with a slip in it."""
        if self.kinds[row, self.main[0]] != WORD:
            return False
        key = self.text[row, self.main[0]]
        return not (key[0].isdigit() or re.fullmatch(r"[\d.,OolI]+", key) or any(map(is_number, key.split())))

    def _adjoins(self, row: int) -> bool:
        """Whether no blank line parts it from the row above."""
        return row > 0 and self.lines[row] - self.lines[row - 1] == 1

    def _start(self, top: int, first_full: int) -> int:
        """Takes in the rows with gaps or slips that stand between a heading and the first full row."""
        start = first_full
        while start > top and self.words[start - 1] == 0 and self.values[start - 1] > 0:
            start -= 1
        between = range(top, start)
        if top == 0 or not between or self.words[top - 1] < len(self.main) or not self._adjoins(top):
            return start
        settings = sum(map(self._is_setting, between))
        if settings > 1 or (settings and self._adjoins(top - 1) and self.values[top - 2] + self.words[top - 2] > 1):
            return start  # the heading is itself a setting, such as "Mode, fast"
        for row in between:
            if 2 * self.values[row] >= len(self.main) and not is_units(self.text[row].tolist()):
                return row
        return start

    def _end(self, last_full: int, bottom: int) -> int:
        for row in range(last_full + 1, bottom):
            has_no_values = self.values[row] == 0
            if self._is_setting(row) or (has_no_values and (self.words[row] or not self._adjoins(row))):
                return row
        return bottom

    def _section(self, top: int, bottom: int) -> tuple[int, int]:
        """Without the few numbers before a lone line such as "BEGIN", or after one such as "Results"."""
        complete = top + np.flatnonzero(self.values[top:bottom] == len(self.main))
        if len(complete) <= 2 * _FEW:
            return top, bottom
        markers = top + np.flatnonzero((self.values[top:bottom] == 0) & (self.words[top:bottom] > 0))
        is_under_heading = top > 0 and complete[0] - top <= 1
        opening = [] if is_under_heading else [row + 1 for row in markers if complete[0] < row < complete[_FEW]]
        closing = [row for row in markers if row > complete[-_FEW - 1] and not self._adjoins(row)]
        return max(opening, default=top), min(closing, default=bottom)

    def blocks(self) -> list[Block]:
        """One under each heading that has data under it."""
        blocks, top = [], 0
        for bottom in [*np.flatnonzero(self.is_heading), len(self.text)]:
            first, end = self._section(top, bottom)
            full = first + np.flatnonzero(self.is_full[first:end])
            if len(full):
                start = self._start(top, full[0]) if first == top else full[0]
                blocks.append(Block(start, self._end(full[-1], end), len(full)))
            top = bottom + 1
        return blocks

    def headings(self, top: int, bottom: int) -> list[tuple[str, ...]]:
        return [tuple(self.text[row]) for row in range(top, bottom) if self.is_heading[row]]

    def tables(self) -> list[Block]:
        """The blocks without those that are settings or results: single rows, and lists of labelled values."""
        blocks = self.blocks()
        tops = [0, *(block.end for block in blocks)]
        headings = [self.headings(top, block.start)[-1:] for top, block in zip(tops, blocks, strict=False)]
        are_lists = [self.is_labelled[block.start : block.end].all() for block in blocks]
        main = max(range(len(blocks)), key=lambda i: (blocks[i].size, i))
        return [
            block
            for block, heading, is_list in zip(blocks, headings, are_lists, strict=True)
            if heading == headings[main] or (block.size > 1 and (are_lists[main] or not is_list))
        ]
