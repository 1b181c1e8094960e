"""Text files, as lines and then as cells."""

from pathlib import Path

from bs4.dammit import UnicodeDammit

from t4sr.tables.grid import HEAD, MAX_COLUMNS, WHITESPACE, Grid, as_cells, check_shape
from t4sr.tables.serial import labelled_values, with_stamps, without_stamps
from t4sr.tables.splitting import find_splitter


def _decoded(path: Path, encoding: str | None) -> tuple[str, tuple[str, ...]]:
    """The text, and a note if its encoding was a guess."""
    if encoding is not None:
        try:
            return path.read_bytes().decode(encoding), ()
        except (UnicodeError, LookupError) as error:
            raise ValueError(
                f"cannot read {path} as {encoding} ({error}); save it as UTF-8, or give its encoding"
            ) from None
    decoded = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"])
    note = f"Read the text as {decoded.original_encoding}; if names look wrong, set encoding."
    is_sure = decoded.original_encoding == "utf-8" and not decoded.contains_replacement_characters
    return decoded.unicode_markup or "", () if is_sure else (note,)


def _lines(path: Path, text: str) -> list[str]:
    text = text.removeprefix("\ufeff").rstrip("\x1a\0").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(
            f"line {line} of {path} holds a NUL, so it is not text; save it as UTF-8, or give its encoding"
        )
    if text.isspace() or not text:
        raise ValueError(f"{path} is empty")
    check_shape(path, text.count("\n"), 0)
    return text.split("\n")


def _width(line: str, separator: str) -> int:
    return len(line.split()) if separator == WHITESPACE else line.count(separator) + 1


def read_text(path: Path, encoding: str | None) -> Grid:
    text, notes = _decoded(path, encoding)
    lines, stamps = without_stamps(_lines(path, text))
    if rows := labelled_values(lines):
        return Grid(as_cells(path, with_stamps(rows, stamps)), "\t", (), notes)
    splitter = find_splitter(lines)
    for line in lines:
        if len(line) >= MAX_COLUMNS:  # a shorter line cannot be too wide
            check_shape(path, 0, _width(line, splitter.separator))
    cells = as_cells(path, with_stamps(splitter.rows(lines), stamps))
    return Grid(cells, splitter.separator, () if stamps else tuple(lines[:HEAD]), notes)
