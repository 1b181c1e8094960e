"""Named models: the bundled ones, and a user's own file of the same format."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import permutations
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from t4sr.expression.formula import variable
from t4sr.model.given import given_model
from t4sr.model.model import Model
from t4sr.prior.cost import COST_BY_USE, cost_of_named
from t4sr.runtime.arrays import FloatArray
from t4sr.runtime.files import PathLike, read_limited

BUNDLED = Path(__file__).with_name("catalogue.yaml")
_QUICK_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # both build only texts, lists and dicts
MAX_BYTES, MAX_ENTRIES, MAX_INPUTS = 2**18, 500, 3
_DEEPEST = 3
_KEYS = {"formula", "inputs", "field", "positive", "negative", "order", "use", "also"}


class Entry(NamedTuple):
    model: Model  # in the entry's own inputs, with its constants unknown
    use: str
    inputs: tuple[str, ...]
    aliases: tuple[str, ...]

    @property
    def width(self) -> int:
        return len(self.inputs)

    def on(self, columns: Sequence[int]) -> Iterator[Model]:
        """With these columns for its inputs, in every order."""
        for order in permutations(columns) if len(columns) == self.width else ():
            yield self.model._replace(formula=self.model.formula.substituted([variable(j) for j in order]))

    @property
    def cost(self) -> float:
        return cost_of_named(self.model, COST_BY_USE[self.use]) + math.lgamma(self.width + 1)


def _entry(name: str, keys: Any) -> Entry:
    if not (isinstance(keys, dict) and {"formula", "inputs"} <= set(keys) <= _KEYS):
        raise ValueError(
            f"it needs formula and inputs, and may have {', '.join(sorted(_KEYS - {'formula', 'inputs'}))}"
        )
    texts = {key: " ".join(map(str, value)) if isinstance(value, list) else str(value) for key, value in keys.items()}
    inputs, positive, negative = (
        texts.get(key, "").replace(",", " ").split() for key in ("inputs", "positive", "negative")
    )
    if (use := texts.get("use", "common")) not in COST_BY_USE:
        raise ValueError(f"use must be one of {', '.join(COST_BY_USE)}")
    bounds = dict.fromkeys(positive, (0.0, math.inf)) | dict.fromkeys(negative, (-math.inf, 0.0))
    model = given_model(texts["formula"], inputs, bounds=bounds, undeclared="constant")
    if not 1 <= len(model.formula.columns) == len(inputs) <= MAX_INPUTS:
        raise ValueError(f"it needs one to {MAX_INPUTS} inputs, all of which the formula uses")
    order = (
        tuple(tuple(side.replace(",", " ").split()) for side in texts["order"].split("<")) if "order" in texts else ()
    )
    named = [own for side in order for own in side]
    is_paired = len(order) == 2 and len(order[0]) == len(order[1]) > 0
    if order and not (is_paired and len(set(named) & set(model.names)) == len(named)):
        raise ValueError("order needs as many of its constants on either side of one <, as in k2 A2 < k1 A1")
    aliases = keys["also"] if isinstance(keys.get("also"), list) else texts.get("also", "").split(",")
    return Entry(
        model._replace(title=name, order=order),
        use,
        tuple(inputs),
        tuple(filter(None, map(str.strip, map(str, aliases)))),
    )


def _check_structure(data: bytes) -> None:
    """Before it is loaded: YAML would let the last of two equal names win, and take minutes over deep brackets."""
    opened: list[list[str] | None] = []  # the keys and values so far of each mapping; None for a list
    for event in yaml.parse(data, _QUICK_LOADER):
        if isinstance(event, yaml.AliasEvent):
            raise ValueError("a value starts with *")
        if isinstance(event, yaml.NodeEvent) and opened and (items := opened[-1]) is not None:
            text = getattr(event, "value", "")
            if len(items) % 2 == 0 and text in items[::2]:
                raise ValueError(f"{text!r} is there twice")
            items.append(text)
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append([] if isinstance(event, yaml.MappingStartEvent) else None)
        elif isinstance(event, yaml.CollectionEndEvent):
            opened.pop()
        if len(opened) > _DEEPEST or (opened and len(opened[-1] or ()) > 2 * MAX_ENTRIES):
            raise ValueError(f"it must list up to {MAX_ENTRIES} models, each with keys that hold a text or a list")


def read_catalogue(path: PathLike) -> list[Entry]:
    data = read_limited(path, "catalogue", MAX_BYTES)
    try:
        _check_structure(data)
        listed = yaml.load(data, _QUICK_LOADER)
    except (yaml.YAMLError, ValueError) as error:
        raise ValueError(f"cannot read the catalogue {path}: {' '.join(str(error).split())}") from None
    if not isinstance(listed, dict):
        raise ValueError(f"{path} must map up to {MAX_ENTRIES} names of models to their formula and inputs")
    entries = []
    for name, keys in listed.items():
        try:
            entries.append(_entry(name, keys))
        except ValueError as error:
            raise ValueError(f"{name!r} in {path}: {error}") from None
    return entries


@cache
def _bundled(path: Path) -> list[Entry]:
    return sorted(read_catalogue(path), key=lambda entry: entry.cost)


class Catalogue:
    """`choice` is True for the bundled entries, False for none, or a file whose entries are added to them."""

    def __init__(self, choice: bool | PathLike, bundled: Path = BUNDLED) -> None:
        self.path = bundled
        self.has_bundled, self.own = bool(choice), [] if isinstance(choice, bool) else read_catalogue(choice)

    def bounds_of(self, model: Model) -> FloatArray:
        """As the entry of its title has them."""
        return next(e.model.bounds for e in self.for_width(len(model.formula.columns)) if e.model.title == model.title)

    def for_width(self, width: int) -> list[Entry]:
        """The user's first, then the likeliest."""
        bundled = _bundled(self.path) if self.has_bundled and 1 <= width <= MAX_INPUTS else []
        titles = {entry.model.title for entry in self.own}
        return [e for e in [*self.own, *(e for e in bundled if e.model.title not in titles)] if e.width == width]
