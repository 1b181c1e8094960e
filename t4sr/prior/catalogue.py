"""Named models: the bundled ones, and a user's own file of the same format."""

import copy
import math
import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import permutations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from t4sr.expression.formula import variable
from t4sr.expression.parse import parse
from t4sr.model import beliefs
from t4sr.model.given import given_model
from t4sr.model.like_terms import families, family_of, form_of
from t4sr.model.model import Model, Terms
from t4sr.prior.experiments import NOT_KNOWN, Experiment, Kind, bundled_kinds, read_kinds
from t4sr.runtime.arrays import FloatArray
from t4sr.runtime.files import PathLike, read_limited

BUNDLED = Path(__file__).with_name("catalogue.yaml")
_QUICK_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # both build only texts, lists and dicts
MAX_BYTES, MAX_ENTRIES, MAX_INPUTS = 2**18, 500, 3
_DEEPEST, _MOST_USUAL = 4, 8
_USES = ("common", "usual", "rare")
_KEYS = {"formula", "inputs", "field", "positive", "negative", "order", "use", "also", "derived", "descriptive"}


class Entry(NamedTuple):
    model: Model  # in the entry's own inputs, with its constants unknown
    use: str
    inputs: tuple[str, ...]
    aliases: tuple[str, ...]
    derived: dict[str, str]  # expressions of its constants, by name
    is_descriptive: bool  # its name says only what the curve is, and so suits any field
    field: str = ""

    @property
    def width(self) -> int:
        return len(self.inputs)

    def on(self, columns: Sequence[int]) -> Iterator[Model]:
        """With these columns for its inputs, in every order."""
        for order in permutations(columns) if len(columns) == self.width else ():
            yield self.model._replace(formula=self.model.formula.substituted([variable(j) for j in order]))

    @property
    def weight(self) -> float:
        return beliefs.STEP_IN_USE ** -_USES.index(self.use)


def _entry(name: str, keys: Any) -> Entry:
    if not (isinstance(keys, dict) and {"formula", "inputs"} <= set(keys) <= _KEYS):
        raise ValueError(
            f"it needs formula and inputs, and may have {', '.join(sorted(_KEYS - {'formula', 'inputs'}))}"
        )
    texts = {key: " ".join(map(str, value)) if isinstance(value, list) else str(value) for key, value in keys.items()}
    inputs, positive, negative = (
        texts.get(key, "").replace(",", " ").split() for key in ("inputs", "positive", "negative")
    )
    if (use := texts.get("use", "common")) not in _USES:
        raise ValueError(f"use must be one of {', '.join(_USES)}")
    bounds = dict.fromkeys(positive, (0.0, math.inf)) | dict.fromkeys(negative, (-math.inf, 0.0))
    model = given_model(texts["formula"], inputs, bounds=bounds, undeclared="constant")
    if not 1 <= len(model.formula.columns) == len(inputs) <= MAX_INPUTS:
        raise ValueError(f"it needs one to {MAX_INPUTS} inputs, all of which the formula uses")
    order = (
        tuple(tuple(side.replace(",", " ").split()) for side in texts["order"].split("<")) if "order" in texts else ()
    )
    named = [own for side in order for own in side]
    is_paired = 2 <= len(order) <= 4 and len({len(side) for side in order}) == 1 and order[0]
    if order and not (is_paired and len(set(named) & set(model.names)) == len(named)):
        raise ValueError("order needs as many of its constants on either side of each <, as in k2 A2 < k1 A1")
    aliases = keys["also"] if isinstance(keys.get("also"), list) else texts.get("also", "").split(",")
    pairs = (part.partition("=") for part in texts.get("derived", "").split(";") if part.strip())
    derived = {label.strip(): text.strip() for label, _, text in pairs}
    if not all(set(parse(text, [], model.names, "constant")[1]) <= set(model.names) for text in derived.values()):
        raise ValueError("derived needs expressions of its constants, as in half-life = log(2)/k; AUC = A/k")
    known_as, is_descriptive = (
        tuple(filter(None, (str(own).strip() for own in aliases))),
        texts.get("descriptive") == "true",
    )
    model = model._replace(title=name, order=order)
    return Entry(model, use, tuple(inputs), known_as, derived, is_descriptive, texts.get("field", ""))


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


def _read(path: PathLike) -> tuple[list[Entry], Any]:
    """Its models, and what it says of kinds of experiment."""
    data = read_limited(path, "catalogue", MAX_BYTES)
    try:
        _check_structure(data)
        listed = yaml.load(data, _QUICK_LOADER)
    except (yaml.YAMLError, ValueError) as error:
        raise ValueError(f"cannot read the catalogue {path}: {' '.join(str(error).split())}") from None
    if not isinstance(listed, dict):
        raise ValueError(f"{path} must map up to {MAX_ENTRIES} names of models to their formula and inputs")
    entries, kinds = [], listed.pop("experiments", {})
    for name, keys in listed.items():
        try:
            entries.append(_entry(name, keys))
        except ValueError as error:
            raise ValueError(f"{name!r} in {path}: {error}") from None
    return entries, kinds


def read_catalogue(path: PathLike) -> list[Entry]:
    return _read(path)[0]


_bundled = cache(read_catalogue)


class Catalogue:
    """`choice` is True for the bundled entries, False for none, or a file whose entries are added to them."""

    def __init__(self, choice: bool | PathLike, bundled: Path = BUNDLED) -> None:
        self.path, self.has_bundled, self.experiment = bundled, bool(choice), NOT_KNOWN
        self._own_kinds: Any
        self.own, self._own_kinds = ([], {}) if isinstance(choice, bool) else _read(choice)
        self._chances: dict[int, dict[str | None, float]] = {}

    @property
    def kinds(self) -> dict[str, Kind]:
        kinds = read_kinds(self._own_kinds, bundled_kinds())
        for name in self._own_kinds:
            if unknown := [
                title
                for title in kinds[name].usual + kinds[name].also
                if not self.entry(title) and title not in self._of_width(1)
            ]:
                raise ValueError(f"the experiment {name!r} lists {unknown[0]!r}, which is no model of the catalogue")
        return kinds

    def expecting(self, experiment: Experiment) -> "Catalogue":
        other = copy.copy(self)
        other.experiment, other._chances = experiment, {}
        return other

    def _entries(self) -> list[Entry]:
        titles = {entry.model.title for entry in self.own}
        return [
            *self.own,
            *(own for own in (_bundled(self.path) if self.has_bundled else []) if own.model.title not in titles),
        ]

    def entry(self, title: str | None) -> Entry | None:
        return next((entry for entry in self._entries() if entry.model.title == title), None) if title else None

    def bounds_of(self, model: Model) -> FloatArray:
        """As the entry of its title has them."""
        return next(entry.model.bounds for entry in self._entries() if entry.model.title == model.title)

    def _of_width(self, width: int) -> dict[str | None, float]:
        """The chance that the law is each model with this many inputs: a mixture over the kinds of experiment."""
        if width not in self._chances:
            entries = [entry for entry in self._entries() if entry.width == width] if 1 <= width <= MAX_INPUTS else []
            titles, own = [entry.model.title for entry in entries], [entry.model.title for entry in self.own]
            sums = [family.title for family in families().values()] if self.has_bundled else []  # each is a common one
            total, weights = (
                sum(entry.weight for entry in self._entries()) + len(sums),
                [entry.weight for entry in entries],
            )
            titles, weights = ([*titles, *sums], weights + [1.0] * len(sums)) if width == 1 else (titles, weights)
            chances = beliefs.SHARE_OF_NAMED * np.array([weight / total for weight in weights])
            for name, chance in self.experiment.chances.items():
                if (kind := self.experiment.kinds.get(name)) and (listed := kind.weights(titles, own)).any():
                    chances += beliefs.SHARE_OF_FIELD * chance * listed / listed.sum()
            self._chances[width] = dict(zip(titles, chances.tolist(), strict=True))
        return self._chances[width]

    def cost(self, entry: Entry) -> float:
        """Minus the log of its chance, with one order of its inputs."""
        return math.lgamma(entry.width + 1) - math.log(self._of_width(entry.width)[entry.model.title])

    def cost_of_terms(self, terms: Terms) -> float:
        """Of the family, its shape, its baseline and the number of its terms, whose order means nothing."""
        family, further = family_of(terms), terms.number - family_of(terms).fewest + 1
        choices = len(family.shapes) * (1 + bool(form_of(terms.shape))) * len(family.baselines)
        chance = self._of_width(1)[family.title] / choices / max(further * (further + 1), 1)
        return -math.log(chance) - math.lgamma(terms.number + 1)

    def for_width(self, width: int) -> list[Entry]:
        """The user's first, then the likeliest."""
        chances, own = self._of_width(width), {entry.model.title for entry in self.own}
        entries = [entry for entry in self._entries() if entry.model.title in chances] if chances else []
        return sorted(entries, key=lambda entry: (entry.model.title not in own, -chances[entry.model.title]))

    def usual(self, width: int) -> list[Entry]:
        """Those of the likely kinds of experiment."""
        titles = {title for kind in self.experiment.likely for title in kind.usual}
        return [entry for entry in self.for_width(width) if entry.model.title in titles][:_MOST_USUAL] if titles else []

    def assumed(self, chosen: Model) -> Kind | None:
        """Of the likely kinds, the one that the chosen model speaks for."""
        titles, chances = list(self._of_width(len(chosen.formula.columns))), self.experiment.chances
        chosen = chosen._replace(title=family_of(chosen.terms).title) if chosen.terms else chosen

        def merit(kind: Kind) -> tuple[float, float]:
            weights = kind.weights(titles, [])
            return chances[kind.name] * weights[titles.index(chosen.title)] / (
                weights.sum() or 1
            ) if chosen.title in titles else 0.0, chances[kind.name]

        likely = self.experiment.likely
        if not likely:  # the columns leave it open, but the model may settle it
            hinted = [
                kind
                for kind in self.experiment.kinds.values()
                if chances[kind.name] > self.experiment.chance_of_none / 2
            ]
            return max((kind for kind in hinted if chosen.title in kind.usual), key=merit, default=None)
        best = max(likely, key=merit)
        return best if len(likely) == 1 or merit(best)[0] or self.experiment.is_stated else None

    def as_called(self, model: Model, kind: Kind | None) -> tuple[Model, dict[str, str]]:
        """With this field's names for it, or with none if it is another field's; and its derived quantities."""
        if not (entry := self.entry(model.title)):
            return model, {}
        likely, title = self.experiment.likely, str(model.title)
        is_at_home = not likely or any(title in (*own.usual, *own.also) for own in likely)
        if not (is_at_home or entry.is_descriptive or any(entry is own for own in self.own)):
            return model._replace(title=None, names=(), order=()), {}
        is_clear = kind and (len(likely) <= 1 or sum(title in (*own.usual, *own.also) for own in likely) == 1)
        title, names = kind.names.get(title, (title, {})) if kind and is_clear else (title, {})
        derived = {
            label: re.sub(r"\w+", lambda word: names.get(word[0], word[0]), text)
            for label, text in entry.derived.items()
        }
        model = model._replace(title=title, names=tuple(names.get(name, name) for name in model.names), order=())
        return model, derived if model.names else {}
