"""A user's own formulas with their ranges, as examples for fine-tuning. A line of their file looks like this:

v*s/(k + s) ; s = 0.1..50 ; v = 1..20, k = 0.5..5
"""

import math
from typing import NamedTuple

import numpy as np

from t4sr.expression.evaluate import evaluate
from t4sr.expression.formula import apply, constant, variable
from t4sr.expression.normal_form import loosened, to_normal_form
from t4sr.expression.numbers import decade
from t4sr.expression.operators import MAX_NETWORK_INPUTS, MUL, VOCABULARY
from t4sr.expression.parse import Parsed, parse
from t4sr.network.decoding import MAX_TOKENS
from t4sr.network.features import ROWS
from t4sr.runtime.arrays import FloatArray
from t4sr.runtime.files import PathLike, read_limited
from t4sr.synthesis.tokenize import Tokens, tokenize

MAX_BYTES = 2**20
_TRIES = 200
Ranges = dict[str, tuple[float, float]]


def _within(low: float, high: float, shares: FloatArray) -> FloatArray:
    """Evenly, or evenly in the logarithm if the range is on one side of zero and wider than a factor of 20."""
    is_wide = low * high > 0 and not 0.05 <= high / low <= 20
    return low * (high / low) ** shares if is_wide else low + (high - low) * shares


class Family(NamedTuple):
    parsed: Parsed
    inputs: Ranges
    constants: Ranges

    def _attempt(self, rng: np.random.Generator) -> tuple[Tokens, FloatArray]:
        values = {name: _within(*limits, rng.random(1))[0] for name, limits in self.constants.items()}
        formula = self.parsed.formula.with_constants(np.array([values[name] for name in self.parsed.constants]))
        spans = [(0, 1) if rng.random() < 0.5 else rng.uniform([0, 0.6], [0.4, 1]) for _ in self.inputs]
        shares = [rng.uniform(low, high, ROWS) for low, high in spans]
        x = np.column_stack([_within(*limits, own) for limits, own in zip(self.inputs.values(), shares, strict=True)])
        y = evaluate(formula, x)
        table = np.column_stack([y, x])[np.abs(y) < 1e100]
        if len(table) < ROWS // 3 or not np.ptp(table[:, 0]):
            raise ValueError("it is constant, or has no value, on most of its ranges")
        table = table[: rng.integers(20, ROWS) if rng.random() < 0.3 else ROWS]
        if rng.random() < 0.45:
            table[:, 0] *= rng.normal(1, 10 ** rng.uniform(-4, -1.3), len(table))
        order = rng.permutation(len(self.inputs))  # which input each column holds
        units = [decade(column) for column in table.T]
        rescaled = [apply(MUL, constant(units[1 + j]), variable(place)) for j, place in enumerate(order.argsort())]
        formula = apply(MUL, constant(1 / units[0]), formula.substituted(rescaled))
        spelt = tokenize(loosened(to_normal_form(formula, (x.min(0) >= 0)[order].tolist())))
        if unknown := [word for word in spelt.words if word not in VOCABULARY]:
            raise ValueError(f"the network has no word for {unknown[0]}; write it with exp")
        if len(spelt.words) > MAX_TOKENS:
            raise ValueError(f"it takes {len(spelt.words)} tokens, and the network writes at most {MAX_TOKENS}")
        return spelt, (table / units)[:, [0, *(1 + order)]]

    def draw(self, rng: np.random.Generator, tries: int = _TRIES) -> tuple[Tokens, FloatArray]:
        """With fresh constants, on a part of its ranges, in the network's units and spelling."""
        for _ in range(tries):
            try:
                with np.errstate(all="ignore"):
                    return self._attempt(rng)
            except (ArithmeticError, ValueError) as error:
                reason = str(error) or "it repeats a term or a factor"
        raise ValueError(reason)


def _ranges(text: str) -> Ranges:
    ranges: Ranges = {}
    for entry in filter(str.strip, text.split(",")):
        name, _, limits = (part.strip() for part in entry.partition("="))
        try:
            low, high = map(float, limits.split("..") if ".." in limits else [limits] * 2)
        except ValueError:
            raise ValueError(f"cannot read the range {entry.strip()!r}; write it like t = 0..10") from None
        if not -math.inf < low <= high < math.inf or name in ranges:
            raise ValueError(f"{name} needs one range, of finite numbers from low to high")
        ranges[name] = (low, high)
    return ranges


def _family(line: str) -> Family:
    text, *parts = line.split(";")
    if len(parts) not in (1, 2):
        raise ValueError("write it as: formula ; the inputs' ranges ; the constants' ranges")
    inputs, constants = _ranges(parts[0]), _ranges("".join(parts[1:]))
    if not 1 <= len(inputs) <= MAX_NETWORK_INPUTS or inputs.keys() & constants.keys():
        raise ValueError(f"it needs from 1 to {MAX_NETWORK_INPUTS} inputs, none of which is also a constant")
    text = text.split("=", 1)[-1]  # a law is often written with its left side
    parsed = parse(text.strip(), list(inputs), undeclared="constant")
    if lacking := [name for name in parsed.constants if name not in constants]:
        raise ValueError(f"unknown name {lacking[0]!r}; a constant needs a range after the second ;")
    family, rng = Family(parsed, inputs, constants), np.random.default_rng(0)
    for _ in range(3):  # so that a family which seldom works fails now, and not in the middle of a run
        family.draw(rng, _TRIES // 20)
    return family


def read_families(path: PathLike) -> list[Family]:
    try:
        lines = read_limited(path, "file", MAX_BYTES).decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    families = []
    for number, line in enumerate(lines, 1):
        try:
            families += [_family(line.partition("#")[0])] if line.partition("#")[0].strip() else []
        except ValueError as error:
            raise ValueError(f"line {number} of {path}: {error}") from None
    if not families:
        raise ValueError(f"{path} holds no formula")
    return families
