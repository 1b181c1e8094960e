"""Edits written as patterns: a subtree `H` of a formula gives way to a small expression in `H` and a piece `P`."""

import re
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from t4sr.expression.batch import Batch
from t4sr.expression.evaluate import evaluate_columns, trace
from t4sr.expression.formula import Formula, constant
from t4sr.expression.operators import BY_NAME, CONSTANT, NUMBER, PAD, SOS
from t4sr.noise.kernels import Sample
from t4sr.runtime.arrays import FloatArray, IntArray
from t4sr.runtime.compiled import ZERO, compiled, inner

HOLE, PIECE = PAD, SOS  # two ids that no formula holds
_CONSTANT = re.compile(r"~(?P<value>-?[\d.]+)(?P<hole>[*/]H)?(?P<piece>[*/]P)?")


class Patterns(NamedTuple):
    batch: Batch
    powers: IntArray  # [node, 2] of the sizes of H and of P, by which a constant's value is multiplied


def _node(word: str, function: int) -> tuple[int, float, int, int]:
    if match := _CONSTANT.fullmatch(word):
        hole, piece = ({"*": 1, "/": -1}[match[part][0]] if match[part] else 0 for part in ("hole", "piece"))
        return CONSTANT, float(match["value"]), hole, piece
    if word in ("H", "P", "F"):
        return {"H": HOLE, "P": PIECE, "F": function}[word], 0.0, 0, 0
    return (BY_NAME[word].token, 0.0, 0, 0) if word in BY_NAME else (NUMBER, float(word), 0, 0)


def patterns(*texts: str, function: int = PAD) -> Patterns:
    """Reads prefix expressions such as `add H mul ~0.3*H/P P`.

    `~` marks a fitted constant; `*H` and `/P` scale its start by those subtrees' typical sizes. A word with commas,
    as in `sin,cos` or `~1,~-1`, makes one template of each choice. `F` stands for the token `function`.
    """
    choices = [product(*(word.split(",") for word in text.split())) for text in texts]
    written = [[_node(word, function) for word in words] for choice in choices for words in choice]
    batch = Batch.of([Formula.of([node[:2] for node in nodes]) for nodes in written])
    return Patterns(batch, np.array([node[2:] for nodes in written for node in nodes]))


class Parts(NamedTuple):
    """Subtrees to put in or take out, each with its typical value."""

    batch: Batch
    sizes: FloatArray


def _typical(values: FloatArray) -> FloatArray:
    """For each row of `values`, the median size, with the sign that nearly all share."""
    sizes = np.sort(np.nan_to_num(np.abs(values), posinf=0.0), axis=1)
    middle = np.where(sizes[:, sizes.shape[1] // 2] > 0, sizes[:, sizes.shape[1] // 2], sizes[:, -1])
    middle[middle == 0] = 1.0
    return np.where((values < 0).mean(axis=1) > 0.8, -middle, middle)


def typical_values(formula: Formula, sample: Sample) -> FloatArray:
    """Of each node."""
    return _typical(trace(formula, sample.columns)[0][:, : sample.rows])


def as_pieces(formulas: Sequence[Formula], sample: Sample) -> Parts:
    values = np.array([evaluate_columns(formula, sample.columns)[: sample.rows] for formula in formulas])
    return Parts(Batch.of(formulas), _typical(values.reshape(len(formulas), sample.rows)))


NO_PIECE = Parts(Batch.of([constant(1.0)]), np.ones(1))


class Sites(NamedTuple):
    """The subtrees of one formula that may be edited."""

    formula: Formula
    starts: IntArray
    ends: IntArray
    sizes: FloatArray


def as_sites(formula: Formula, nodes: Sequence[int], sample: Sample) -> Sites:
    starts = np.array(nodes, np.int64)
    ends = np.array([formula.end_of(node) for node in nodes], np.int64)
    return Sites(formula, starts, ends, typical_values(formula, sample)[starts])


@inner
def _append(batch: Batch, filled: int, tokens: IntArray, values: FloatArray, start: int, end: int) -> int:
    for node in range(start, end):
        batch.tokens[filled + node - start], batch.values[filled + node - start] = tokens[node], values[node]
    return filled + end - start


@compiled
def splice(sites: Sites, shapes: Patterns, pieces: Parts) -> Batch:
    """Every template with every piece at every site, in that order from the inside out."""
    tokens, values = sites.formula
    forms, parts = shapes.batch, pieces.batch
    holes = uses = 0
    for token in forms.tokens:
        holes, uses = holes + (token == HOLE), uses + (token == PIECE)
    form_count, part_count = len(forms.bounds) - 1, len(pieces.sizes)
    room = part_count * ((form_count + holes) * len(tokens) + len(forms.tokens)) + uses * len(parts.tokens)
    room, count = room * len(sites.starts), len(sites.starts) * part_count * form_count
    batch, filled = Batch(np.empty(room, np.int64), np.empty(room), np.empty(count + 1, np.int64)), ZERO
    for i in range(count):
        site, part, form = i // (form_count * part_count), i // form_count % part_count, i % form_count
        batch.bounds[i] = filled
        filled = _append(batch, filled, tokens, values, ZERO, sites.starts[site])
        for node in range(forms.bounds[form], forms.bounds[form + 1]):
            if forms.tokens[node] == HOLE:
                filled = _append(batch, filled, tokens, values, sites.starts[site], sites.ends[site])
            elif forms.tokens[node] == PIECE:
                filled = _append(batch, filled, parts.tokens, parts.values, parts.bounds[part], parts.bounds[part + 1])
            else:
                scale = sites.sizes[site] ** shapes.powers[node, 0] * pieces.sizes[part] ** shapes.powers[node, 1]
                batch.tokens[filled], batch.values[filled] = forms.tokens[node], forms.values[node] * scale
                filled += 1
        filled = _append(batch, filled, tokens, values, sites.ends[site], len(tokens))
    batch.bounds[count] = filled
    return batch
