"""Finds what parts the cells of a text file, and which quotes are ditto or inch marks. `csv` does the cutting."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from t4sr.tables.cells import is_comment, is_value
from t4sr.tables.grid import MAX_COLUMNS, WHITESPACE
from t4sr.tables.names import is_unit
from t4sr.tables.numbers import PLUS_MINUS, is_number
from t4sr.tables.times import is_time

_JOINS_BOTH = re.compile(PLUS_MINUS)
_MAY_JOIN = re.compile(rf"{PLUS_MINUS}|[<>M]")
_JUDGED = 40  # cells of a line, when looking for the separator


def _joined(words: list[str], with_suffixes: bool) -> list[str]:
    """Mends the cells that hold spaces: "1.2 ± 0.1", and `with_suffixes`, "3 mV" and "2024-01-31 10:00"."""
    cells = words[:1]
    for before, word in zip(words, words[1:], strict=False):
        if (
            (_JOINS_BOTH.match(word) and is_number(cells[-1]))
            or (is_number(word) and (before in ("<", ">") or (_JOINS_BOTH.fullmatch(before) and before != cells[-1])))
            or (word in ("AM", "PM") and is_time(before))
            or (with_suffixes and is_unit(word) and is_number(before) and not is_number(word))
            or (with_suffixes and ":" in word and is_time(f"{cells[-1]} {word}"))
        ):
            cells[-1] += f" {word}"
        else:
            cells.append(word)
    return cells


class Splitter(NamedTuple):
    separator: str
    with_suffixes: bool = False

    def _records(self, lines: list[str], first: int = 0, quotes: bool = True) -> Iterator[tuple[int, list[str]]]:
        """From the line `first` on: the cells of each, and the place of the line after it."""
        texts = map(lines.__getitem__, range(first, len(lines)))
        if self.separator == WHITESPACE:
            texts = map(" ".join, map(str.split, texts))
        reader = csv.reader(
            (text + "\n" for text in texts),
            delimiter=self.separator,
            skipinitialspace=True,
            quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
        )
        try:
            for cells in reader:
                yield first + reader.line_num, cells
        except csv.Error as error:  # a cell without end
            if not quotes:
                raise ValueError(f"a line cannot be cut into cells: {error}") from None
            yield first + reader.line_num, ["\n"]

    def _literally(self, line: str) -> list[str]:
        return next(self._records([line], quotes=False))[1]

    def _are_marks(self, lines: list[str], cells: list[str], width: int) -> bool:
        """Whether the quotes of a record are mere marks, so that it has swallowed cells. `width` is the last row's."""
        if not any("\n" in cell for cell in cells):
            literal = [cell.strip() for cell in self._literally(lines[0])]
            return '"' in literal and len(cells) != width and (len(literal) == width or literal.count('"') > 1)
        if cells[-1].endswith("\n") and lines[-1].rstrip()[-1:] != '"' or lines == ['"'] or len(lines) == 1:
            return True  # nothing closes it
        if len(cells) > MAX_COLUMNS or is_comment(lines[0].lstrip()):
            return True
        for text in (cell for cell in cells if "\n" in cell):
            opening = text.partition("\n")[0]
            values = sum(is_value(cell.strip()) for line in text.split("\n") for cell in self._literally(line))
            if not opening.strip() or opening.startswith(self.separator):  # a mark on its own
                if values:
                    return True
            elif values > 1 and len(self._literally(lines[-1])) == len(self._literally(lines[-2])):
                return True
        return False

    def rows(self, lines: list[str]) -> Iterator[tuple[int, tuple[str, ...]]]:
        """Each row that is not blank, with the number of its first line."""
        first, width, records = 0, 0, self._records(lines)
        while first < len(lines):
            (end, cells), line = next(records), lines[first]
            if ('"' in line or cells == ["\n"]) and self._are_marks(lines[first:end], cells, width):
                cells = [re.sub(r'^ *"(.+)" *$', r"\1", cell) for cell in self._literally(line)]
                end, records = first + 1, self._records(lines, first + 1)
            if self.separator == WHITESPACE and (self.with_suffixes or _MAY_JOIN.search(line)):
                cells = _joined(cells, self.with_suffixes)
            if any(row := tuple(map(str.strip, cells))):
                yield first + 1, row
                width = len(row)
            first = end

    def split(self, line: str) -> tuple[str, ...]:
        return next(self.rows([line]), (0, ()))[1]


def _is_torn(row: tuple[str, ...]) -> bool:
    """Whether spaces have cut through a cell of a line that commas divide, as in "1,rat 2,5"."""
    return any(re.search(r"\d,[^\W\d]|[^\W\d],\d|:\d\d,\d", cell) and not is_number(cell) for cell in row)


def _merit(lines: list[str], separator: str) -> tuple[float, int]:
    """How well it cuts lines into equally many cells with numbers among them, and how many lines it cuts so."""
    splitter = Splitter(separator)
    by_width: dict[int, list[tuple[str, ...]]] = {}
    for line in lines:
        if len(row := splitter.split(line)[:_JUDGED]) > 1:
            by_width.setdefault(len(row), []).append(row)
    best = (0.0, 0)
    for width, rows in by_width.items():
        values = [sum(map(is_value, row)) for row in rows]
        weight = sum(1 if count > 1 else 0.2 for count in values if count)  # a setting has one number, a row several
        if separator in (",", WHITESPACE):  # these also occur inside cells, so they must prove themselves
            weight *= 0.7 + 0.25 * sum(values) / (width * len(values))
        if separator == WHITESPACE and 2 * sum(map(_is_torn, rows)) > len(rows):
            is_timed = all(any(map(is_time, row)) and any(map(is_number, row)) for row in rows[-3:])  # 10:00:01,25
            weight *= 1 if is_timed else 0.1
        best = max(best, (weight, sum(map(bool, values))))
    return best


def _names_need_suffixes(lines: list[str]) -> bool:
    """Whether a header has one name for "3 mV" or "2024-01-31 10:00", and not two."""
    apart, joined = Splitter(WHITESPACE), Splitter(WHITESPACE, with_suffixes=True)
    data = [line for line in lines if any(map(is_value, line.split()[:_JUDGED]))]
    if not data:
        return False
    plain, short = (Counter(len(way.split(line)) for line in data).most_common(1)[0][0] for way in (apart, joined))
    widths = [len(line.lstrip("#%/! ").split()) for line in lines if line not in data]
    fitting = [width for width in widths if width in (plain, short)]
    return short < plain and fitting[-1:] == [short]


def _divides_every_line(lines: list[str], separator: str) -> bool:
    """Into equally many cells, from a line of names on. In "a,b" over "1,5 2,5" it does not."""
    rows = [Splitter(separator).split(line) for line in lines]
    names = [place for place, row in enumerate(rows[:-1]) if not any(map(is_value, row)) and len(row) > 1]
    below = rows[names[-1] :] if names else []
    return len(below) > max(2, len(rows) / 2) and len(set(map(len, below))) == 1


def find_splitter(lines: list[str]) -> Splitter:
    """From the first lines, and from some in the middle in case the settings go on for long."""
    middle = max(300, len(lines) // 2)
    sample = [line[:1000] for line in lines[:300] + lines[middle : middle + 100] if line.strip()]
    rows = [line for line in sample if not is_comment(re.split(r"[,;\t ]", line.strip())[0])]
    rows = rows if any(map(str.isdigit, "".join(rows[-3:]))) else sample  # labels such as #1 on every row
    merits = {separator: _merit(rows, separator) for separator in ("\t", ";", "|", ",", WHITESPACE)}
    best = max(merits, key=lambda separator: merits[separator][0])
    if best == WHITESPACE and not _divides_every_line(rows, WHITESPACE):
        best = next((own for own in merits if merits[own][0] and _divides_every_line(rows, own)), best)
    if best == "," and not _divides_every_line(rows, best):  # decimal commas, beside labels
        best = next((own for own in "\t;|" if merits[own][0] and _divides_every_line(rows, own)), best)
    weight, regular = merits[best]
    is_rare = regular <= 0.3 * sum(any(map(str.isdigit, line[:20])) for line in rows[-50:])
    if is_rare and weight < 3:
        return Splitter(",")  # a single column, under a title with spaces in it
    return Splitter(best, best == WHITESPACE and _names_need_suffixes(sample))
