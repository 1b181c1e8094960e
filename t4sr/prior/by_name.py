"""A model of the catalogue that the user asks for by its name."""

import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from itertools import permutations

from t4sr.expression.formula import variable
from t4sr.model.given import Bounds, split_at_semicolons, with_stated_values
from t4sr.model.model import Model
from t4sr.prior.catalogue import MAX_INPUTS, Catalogue, Entry
from t4sr.runtime.wording import shortened
from t4sr.tables.names import meant


def _plain(name: str) -> str:
    return re.sub(r"[\s'’‐–_-]+", "", name.casefold())


def _entry_named(name: str, catalogue: Catalogue, columns: Sequence[str]) -> Entry | None:
    """None for what may be a formula."""
    words = re.findall(r"\w+", name)
    if len(name) > 200 or (
        len(words) < 3 and " " not in name.replace(" - ", "-") and any(word in columns for word in words)
    ):
        return None
    entries = [entry for width in range(1, MAX_INPUTS + 1) for entry in catalogue.for_width(width)]
    titled = [entry for entry in entries if _plain(str(entry.model.title)) == _plain(name)]
    found = titled or [entry for entry in entries if _plain(name) in map(_plain, entry.aliases)]
    if len(found := [entry for entry in found if entry.width == len(columns)] or found) > 1:
        raise ValueError(f"{name!r} may be {' or '.join(str(entry.model.title) for entry in found)}; name one")
    is_prose = re.fullmatch(r"[\w\s'’-]{3,}", name) and not any(
        meant(own, columns) or re.fullmatch(r"x\d+", own) for own in words
    )
    if not found and is_prose:
        known = {own: str(entry.model.title) for entry in entries for own in (str(entry.model.title), *entry.aliases)}
        holding = [own for own in known if re.search(rf"\b{re.escape(name)}\b", own, re.IGNORECASE)]
        if near := [known[own] for own in holding or get_close_matches(name, known, 3, 0.7)]:
            raise ValueError(f"no model is named {name!r}; the nearest are {shortened(dict.fromkeys(near))}")
    return next(iter(found), None)


def models_named(
    text: str,
    catalogue: Catalogue,
    columns: Sequence[str],
    start: Mapping[str, float | None] | None,
    bounds: Bounds | None,
    varying: Sequence[str],
) -> list[Model]:
    """None if the text is no name. There are several if the order of the columns is open, or if the user says
    something of constants that change places when the curve is turned."""
    name, *clauses = split_at_semicolons(text) if isinstance(text, str) else [""]
    if re.search(r"[*/+^`]", name) or not (entry := _entry_named(name.strip(), catalogue, columns)):
        return []
    model, own = entry.model, [meant(name, columns) for name in entry.inputs]
    if None not in own and len(set(own)) == entry.width:
        laid = [model._replace(formula=model.formula.substituted([variable(columns.index(str(name))) for name in own]))]
    elif not (laid := list(entry.on(range(len(columns))))):
        raise ValueError(f"{model.title} takes the inputs {', '.join(entry.inputs)}, and X has {', '.join(columns)}")
    mentioned = {*(start or ()), *(bounds or ()), *varying, *re.findall(r"\w+", " ".join(clauses))}
    if any(mentioned.intersection(side) for side in model.order):
        laid = [one.with_sets_in_order(places) for places in permutations(range(len(model.order))) for one in laid]
    return [with_stated_values(one, clauses, start, bounds) for one in laid]
