"""Which kind of experiment a table is from: as the user says, or by the columns' names and units and by the design."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from t4sr.data.dataset import Dataset
from t4sr.data.series import Series
from t4sr.model import beliefs
from t4sr.runtime.arrays import FloatArray
from t4sr.tables.names import bare

GENERAL = "general"  # none of the kinds
_KEYS = {"within", "inputs", "targets", "designs", "usual", "also", "rates", "names"}
_STEM = 5  # letters, from which a word also counts as the start of a longer one


class Kind(NamedTuple):
    name: str
    within: str  # the kind that a user would name for it
    inputs: set[str]  # quantities, or plain words
    targets: set[str]
    designs: set[str]
    usual: list[str]  # titles in the catalogue
    also: list[str]
    rates: list[str]  # titles of rate laws and of hidden states
    names: dict[str, tuple[str, dict[str, str]]]  # by title: its title in this field, and its constants' names

    def weights(self, titles: Sequence[str | None], own: Sequence[str | None]) -> FloatArray:
        """Of these models. The usual ones fall off with their rank, by Zipf's law; the user's `own` rank first."""
        ranks = {title: rank for rank, title in enumerate((title for title in self.usual if title in titles), 1)}
        return np.array(
            [
                1.0
                if title in own
                else 1 / ranks[title]
                if title in ranks
                else (title in self.also) / beliefs.STEP_IN_USE
                for title in titles
            ]
        )


def _words(value: Any) -> list[str]:
    return value.replace(",", " ").split() if isinstance(value, str) else [str(word) for word in value]


def _titles(value: Any) -> list[str]:
    return [title.strip() for title in (value.split(",") if isinstance(value, str) else map(str, value))]


def read_kinds(listed: Any, known: Mapping[str, Kind]) -> dict[str, Kind]:
    """With those that are `known`. One that is there already gains the further words and models."""
    kinds = dict(known)
    if not isinstance(listed, dict):
        raise ValueError("experiments must map each kind to its keys")
    for name, keys in listed.items():
        if not (isinstance(keys, dict) and set(keys) <= _KEYS and isinstance(keys.get("names", {}), dict)):
            raise ValueError(f"the experiment {name!r} may have the keys {', '.join(sorted(_KEYS))}")
        old, names = kinds.get(name, Kind(name, name, set(), set(), set(), [], [], [], {})), {}
        for title, text in keys.get("names", {}).items():
            own, _, constants = str(text).partition(";")
            names[title] = own.strip(), dict(re.findall(r"(\w+)=([^\W\d]\w*)", constants))
        inputs, targets, designs = (getattr(old, key) | set(_words(keys.get(key, []))) for key in Kind._fields[2:5])
        usual, also, rates = (getattr(old, key) + _titles(keys.get(key, [])) for key in ("usual", "also", "rates"))
        kinds[name] = Kind(
            name, str(keys.get("within", old.within)), inputs, targets, designs, usual, also, rates, old.names | names
        )
    return kinds


@cache
def _file() -> dict[str, Any]:
    return yaml.load(
        Path(__file__).with_name("experiments.yaml").read_bytes(), getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    )


@cache
def bundled_kinds() -> dict[str, Kind]:
    return read_kinds(_file()["kinds"], {})


def meanings(name: str, unit: str) -> set[str] | None:
    """Its own words, and the quantities that they or its unit stand for. None for a name that says nothing."""
    text = bare(name).strip("[]")
    words = {word.lower() for word in re.findall(r"[Cc][Oo]2|[A-Z]+(?![a-z])|[A-Z]?[a-z]+", text)}
    words = {text} if text == "T" else {word for word in words if len(word) > 1 or len(text) < 3}
    words |= {word[3:] for word in words if word.startswith("log")}
    found = {quantity for quantity, units in _file()["units"].items() if unit in units.split()}
    for quantity, known in _file()["quantities"].items():
        stems = tuple(word for word in known.split() if len(word) >= _STEM or word in ("conc", "dose", "root"))
        is_short_for = any(
            len(word) > 3 and stem.startswith(word) and len(stem) > 7 for word in words for stem in stems
        )
        if words.intersection(known.split()) or is_short_for or any(word.startswith(stems) for word in words):
            found.add(quantity)
    return None if not found and re.fullmatch(r"[xyzXY]\d*|value", text) else found | words


def _design(x: FloatArray) -> str:
    levels = np.unique(x)
    steps, positive = np.diff(levels), levels[levels > 0]
    if len(levels) >= 80 and np.ptp(steps) < 0.1 * steps.min():
        return "scan"
    if levels[0] >= 0 and 4 <= len(positive) <= 24 and positive[-1] > 15 * positive[0]:
        ratios, gaps = np.diff(np.log(positive)), np.diff(positive)
        if ratios.std() / ratios.mean() < 0.6 * gaps.std() / gaps.mean():
            return "dilution"
    return "scatter" if levels[0] > 0 and len(levels) > 0.8 * len(x) > 12 and steps.std() > 0.9 * steps.mean() else ""


class Experiment(NamedTuple):
    """The probability of each kind, and of `GENERAL`."""

    kinds: Mapping[str, Kind]
    chances: Mapping[str, float]
    is_stated: bool = False

    @property
    def chance_of_none(self) -> float:
        return self.chances.get(GENERAL, 0.0)

    @property
    def likely(self) -> list[Kind]:
        """The kinds that are about as likely as any, and clearly likelier than none."""
        most = max(self.chances.values())
        return [kind for name, kind in self.kinds.items() if self.chances[name] > most / 2 > self.chance_of_none]


NOT_KNOWN = Experiment({}, {GENERAL: 1.0})


def experiment_of(data: Dataset, stated: str | None, kinds: Mapping[str, Kind]) -> Experiment:
    if stated == GENERAL:
        return NOT_KNOWN
    if stated is not None:
        name = str(stated).lower().replace("_", " ")
        named = {key.replace("-", " "): key for key in kinds}.get(name.replace("-", " "))
        if named is None:
            raise ValueError(f"unknown experiment {stated!r}; choose from {', '.join([*kinds, GENERAL])}")
        kinds = {key: kind for key, kind in kinds.items() if named in (key, kind.within)}
    *inputs, target = (meanings(name, data.units.get(name, "")) for name in [*data.names, data.target])
    inputs += [{"time"}] * bool(data.clocks)
    design, root = _design(data.inputs[:5000, 0]) if len(data.names) == 1 else "", beliefs.ODDS_OF_A_WORD**0.5

    def odds(kind: Kind) -> float:
        """Against an experiment of no kind, whose names may be any."""
        said = [(set().union(*filter(None, inputs)), kind.inputs), (target, kind.targets)]
        by_names = np.prod([(root**2 if own & known else 1.0) / root**0.5 if own else 1.0 for own, known in said])
        by_design = beliefs.ODDS_OF_A_DESIGN ** (design in kind.designs)
        return float(by_names * by_design / beliefs.STEP_IN_USE ** (kind.within != kind.name))

    weights = {name: odds(kind) * (1 - beliefs.NO_KIND) / len(kinds) for name, kind in kinds.items()}
    weights |= {} if stated else {GENERAL: beliefs.NO_KIND}
    return Experiment(kinds, {name: own / sum(weights.values()) for name, own in weights.items()}, stated is not None)


def about_series(series: Series, table: Dataset) -> Dataset:
    """As `experiment_of` sees it: the states against the time."""
    target = ", ".join(map(bare, series.variables.states))
    return replace(table, names=[series.variables.time], inputs=table.inputs[:, :1], target=target)
