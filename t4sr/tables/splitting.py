"""Cuts lines into cells. A CSV library would take ditto and inch marks for quotes, and swallow the rows between."""

import re
from collections import Counter
from collections.abc import Iterator

from t4sr.tables.cells import is_comment, is_value
from t4sr.tables.grid import MAX_COLUMNS, WHITESPACE
from t4sr.tables.numbers import PLUS_MINUS, is_number
from t4sr.tables.times import is_time
from t4sr.tables.units import is_unit

_QUOTED = r'"([^"]*(?:""[^"]*)*)"'
_JOINS_BOTH = re.compile(PLUS_MINUS)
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


def _unquoted(matches: list[tuple[str, str]]) -> list[str]:
    return [(quoted.replace('""', '"') or bare).strip() for quoted, bare in matches]


class Splitter:
    def __init__(self, separator: str, with_suffixes: bool = False) -> None:
        self.separator, self.with_suffixes = separator, with_suffixes
        if separator == WHITESPACE:
            start, end, bare = r"\s*", r"(?=\s|$)", r"(\S+)"
        else:
            mark = re.escape(separator)
            start, end, bare = f"{mark} *", rf" *(?={mark}|$)", f"([^{mark}]*)"
        self._cell = re.compile(f"{start}(?:{_QUOTED}{end}|{bare})")
        self._cell_or_ditto = re.compile(f'{start}(?:(?!"{end}){_QUOTED}{end}|{bare})')

    def _literally(self, line: str) -> list[str]:
        return line.split() if self.separator == WHITESPACE else [cell.strip() for cell in line.split(self.separator)]

    def _matches(self, text: str, width: int) -> list[tuple[str, str]]:
        """The quoted or else the bare text of each cell. A quote that no quote ends is part of a bare cell."""
        text = self.separator + (text.strip() if self.separator == WHITESPACE else text)
        matches = self._cell.findall(text)
        return matches if len(matches) == width else self._cell_or_ditto.findall(text)

    def split(self, line: str, width: int = 0) -> list[str]:
        """`width` is that of the row above, which tells two ditto marks from a separator in quotes."""
        cells = _unquoted(self._matches(line, width)) if '"' in line else self._literally(line)
        if self.separator == WHITESPACE and (self.with_suffixes or re.search(rf"{PLUS_MINUS}|[<>M]", line)):
            return _joined(cells, self.with_suffixes)
        return cells

    def _has_open_quote(self, text: str, width: int) -> bool:
        return any(bare.startswith('"') for _, bare in self._matches(text, width))

    def _holds_rows(self, lines: list[str]) -> bool:
        """Whether what lies between a quote on the first line and one on the last is data, rather than a note."""
        opening = lines[0].replace('""', "").rpartition('"')[2]
        inside = [opening, *lines[1:-1], lines[-1].replace('""', "").partition('"')[0]]
        values = sum(is_value(cell) for line in inside for cell in self._literally(line))
        if not opening.strip() or opening.startswith(self.separator):  # a mark on its own
            return values > 0
        return values > 1 and len(self._literally(lines[-1])) == len(self._literally(lines[-2]))

    def _end_of_row(self, lines: list[str], first: int) -> int:
        """The last line of the row: a later one if cells in quotes hold line breaks."""
        last = first
        for later in range(first + 1, len(lines)):
            if '"' not in lines[later].replace('""', ""):
                continue
            matches = self._cell.findall(self.separator + "\n".join(lines[first : later + 1]))
            closed = sum(quoted.count("\n") for quoted, _ in matches) == later - first
            if not closed or len(matches) > MAX_COLUMNS or self._holds_rows(lines[last : later + 1]):
                break
            last = later
            if not any(bare.startswith('"') for _, bare in matches):
                return last
        return first

    def rows(self, lines: list[str], first_number: int = 1) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not blank, with the number of its first line."""
        first = width = 0
        while first < len(lines):
            last, line = first, lines[first]
            if '"' in line and self._has_open_quote(line, width) and not is_comment(line.lstrip()):
                last = self._end_of_row(lines, first)
            if last > first:
                row = _unquoted(self._cell.findall(self.separator + "\n".join(lines[first : last + 1])))
            else:
                row = self.split(line, width)
            if any(row):
                yield first + first_number, row
                width = len(row)
            first = last + 1


def _merit(lines: list[str], separator: str) -> tuple[float, int]:
    """How well it cuts lines into equally many cells with numbers among them, and how many lines it cuts so."""
    splitter = Splitter(separator)
    counts: dict[int, list[int]] = {}
    for line in lines:
        row = splitter.split(line)[:_JUDGED]
        if len(row) > 1:
            counts.setdefault(len(row), []).append(sum(map(is_value, row)))
    best = (0.0, 0)
    for width, values in counts.items():
        weight = sum(1 if count > 1 else 0.2 for count in values if count)  # a setting has one number, a row several
        if separator in (",", WHITESPACE):  # these also occur inside cells, so they must prove themselves
            weight *= 0.7 + 0.25 * sum(values) / (width * len(values))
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


def find_splitter(lines: list[str]) -> Splitter:
    """From the first lines, and from some in the middle in case the settings go on for long."""
    middle = max(300, len(lines) // 2)
    sample = [line[:1000] for line in lines[:300] + lines[middle : middle + 100] if line.strip()]
    rows = [line for line in sample if not is_comment(re.split(r"[,;\t ]", line.strip())[0])]
    merits = {separator: _merit(rows, separator) for separator in ("\t", ";", "|", ",", WHITESPACE)}
    best = max(merits, key=lambda separator: merits[separator][0])
    weight, regular = merits[best]
    is_rare = regular <= 0.3 * sum(any(map(str.isdigit, line[:20])) for line in rows[-50:])
    if is_rare and weight < 3:
        return Splitter(",")  # a single column, under a title with spaces in it
    return Splitter(best, best == WHITESPACE and _names_need_suffixes(sample))
