"""Sampling and greedy decoding of the bundled network, whether it runs eagerly or as exported graphs."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from t4sr.expression.operators import ARITY, CONSTANT, NUMBER, PAD, SOS, VARIABLE, VOCABULARY
from t4sr.runtime.arrays import FloatArray, IntArray

MAX_TOKENS = 48
#: The values that the network can predict for a constant: a tenth of a decade apart, of either sign.
CONSTANT_SIZES = np.concatenate([sign * np.logspace(-7, 5, 121) for sign in (1, -1)])
_WORDS = len(VOCABULARY)
_NEW_SLOTS = ARITY[:_WORDS] - 1


def size_class(values: FloatArray) -> IntArray:
    """The place in `CONSTANT_SIZES` that is nearest to each value."""
    tenths = np.rint(10 * np.log10(np.abs(values).clip(1e-7, 1e5))).astype(np.int64) + 70
    return tenths + len(CONSTANT_SIZES) // 2 * (values < 0)


def sinusoid_table(length: int, d_model: int) -> NDArray[np.float32]:
    angles = np.arange(length)[:, None] / 1e5 ** (np.arange(d_model) // 2 * 2 / d_model)
    return np.where(np.arange(d_model) % 2, np.cos(angles), np.sin(angles)).astype(np.float32)


class Stepper(Protocol):
    """A network that writes one token at a time. Its state is its own business."""

    def start(self, tables: list[FloatArray]) -> Any: ...

    def advance(self, state: Any, parents: IntArray, tokens: IntArray, position: int) -> tuple[NDArray[Any], Any]:
        """Logits [sequence, word + size] after `tokens`, each of which continues the sequence `parents` names."""


def _legal(logits: NDArray[Any], open_slots: IntArray, position: int, width: int) -> NDArray[Any]:
    """Word logits, without the words that name a missing column or leave no room to finish."""
    legal = np.where(open_slots[:, None] + _NEW_SLOTS < MAX_TOKENS - position, logits[:, :_WORDS], -np.inf)
    legal[:, : SOS + 1] = legal[:, VARIABLE + width : NUMBER] = -np.inf
    return legal


def sample(
    network: Stepper, table: FloatArray, count: int, rng: np.random.Generator
) -> list[tuple[IntArray, NDArray[Any]]]:
    """The distinct formulas among `count` draws, each with logits [constant, size].

    Draws that share a prefix share a row of the batch, and a row leaves it when its formula is complete.
    """
    state, finished = network.start([table]), []
    ids, sources = np.full((2, 1, MAX_TOKENS), PAD)  # `sources` says which row of each step's logits wrote a token
    parents, tokens, copies, open_slots = np.array([[0], [SOS], [count], [1]])
    size_logits = []
    for position in range(MAX_TOKENS):
        logits, state = network.advance(state, parents, tokens, position)
        size_logits.append(logits[:, _WORDS:])
        drawn_from = np.repeat(np.arange(len(copies)), copies)
        words = _legal(logits, open_slots, position, table.shape[1] - 1)[drawn_from]
        choices = (words + rng.gumbel(size=words.shape)).argmax(1)
        branches, copies = np.unique(drawn_from * _WORDS + choices, return_counts=True)
        parents, tokens = np.divmod(branches, _WORDS)
        ids, sources, open_slots = ids[parents], sources[parents], open_slots[parents] + _NEW_SLOTS[tokens]
        ids[:, position], sources[:, position] = tokens, parents
        going = open_slots > 0
        for row in np.flatnonzero(~going):
            sizes = [size_logits[at][sources[row, at]] for at in np.flatnonzero(ids[row] == CONSTANT)]
            finished.append((ids[row, : position + 1], np.reshape(sizes, (-1, len(CONSTANT_SIZES)))))
        if copies[going].sum() <= count // 12:  # a step costs nearly as much for a few stragglers as for all
            break
        ids, sources, open_slots = ids[going], sources[going], open_slots[going]
        parents, tokens, copies = parents[going], tokens[going], copies[going]
    return finished


def greedy(network: Stepper, tables: list[FloatArray]) -> IntArray:
    """The likeliest token at each step, padded [table, MAX_TOKENS]. The tables are of one width."""
    state, everyone = network.start(tables), np.arange(len(tables))
    ids, tokens, open_slots = np.full((len(tables), MAX_TOKENS), PAD), np.full(len(tables), SOS), np.ones_like(everyone)
    for position in range(MAX_TOKENS):
        logits, state = network.advance(state, everyone, tokens, position)
        tokens = _legal(logits, open_slots, position, tables[0].shape[1] - 1).argmax(1)
        going = open_slots > 0
        ids[going, position] = tokens[going]
        open_slots[going] += _NEW_SLOTS[tokens[going]]
        if not open_slots.any():
            break
    return ids
