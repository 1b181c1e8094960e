"""Which names in a typed formula stand for columns: by position, without the unit, or in another case."""

import re
from collections.abc import Collection, Sequence

from t4sr.expression.parse import names_in, quoted
from t4sr.tables.names import bare, meant

_LONG = 3  # letters. Shorter names that differ in case are different symbols, as T and t are


def _by_position(names: list[str], named: set[int], columns: Sequence[str]) -> dict[str, int]:
    """x2 is the second column, unless the formula calls that by its name."""
    places = {name: int(name[1:]) - 1 for name in names if re.fullmatch(r"x(0|[1-9]\d{0,5})", name)}
    found = {name: place for name, place in places.items() if 0 <= place < len(columns) and place not in named}
    if named and found and len(found) < len(places):
        name, column = next((name, quoted(columns[place])) for name, place in found.items())
        raise ValueError(f"{name} could be a constant or the column {column}; write {column}, or add '; {name} ~ 1'")
    return found


def spelt_columns(text: str, columns: Sequence[str], declared: Collection[str]) -> tuple[dict[str, int], list[str]]:
    """The place of the column that each such name stands for; and the names such as x1 that are constants."""
    named = {columns.index(name) for name in names_in(text) if name in columns}
    names, found = [name for name in names_in(text) if name not in (*columns, *declared, "pi", "e")], {}
    spells_units = any(bare(columns[place]) != columns[place] for place in named)

    def match(candidates: list[str]) -> None:
        places = {name: columns.index(column) for name in candidates if (column := meant(name, columns))}
        for name, place in places.items():
            if place not in named and list(places.values()).count(place) == 1:
                found[name] = place
        named.update(found.values())

    match([name for name in names if name in map(bare, columns) and (len(name) >= _LONG or not spells_units)])
    match([name for name in names if len(name) >= _LONG])
    found |= _by_position([name for name in names if name not in found], named, columns)
    if not (named or found):
        match(names)
    numbered = [name for name in names if name not in found and re.fullmatch(r"x\d+", name)]
    return found, numbered if any(f"x{place + 1}" in numbered for place in named) else []
