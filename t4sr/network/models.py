"""Either network as its users see it: tables go in, formulas come out. No Paddle, so that exports can use it too."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from t4sr.expression.formula import Formula, complete_length
from t4sr.expression.operators import MAX_NETWORK_INPUTS, VOCABULARY
from t4sr.network import decoding
from t4sr.network.checkpoint import Description
from t4sr.network.features import features
from t4sr.network.paper_encoding import encode_table
from t4sr.runtime.arrays import FloatArray, IntArray

_STARTS = 3  # for each formula with constants


def batch_features(tables: list[FloatArray], rows: int) -> list[NDArray[np.float32]]:
    return [np.stack(tokens) for tokens in zip(*(features(table, rows) for table in tables), strict=True)]


def shared_ids(description: Description) -> IntArray:
    """For each id of a model, the id of the same word in the package's vocabulary."""
    if unknown := [word for word in description.vocabulary if word not in VOCABULARY[2:]]:
        raise ValueError(f"unknown word {unknown[0]!r} in the vocabulary; choose from {', '.join(VOCABULARY[2:])}")
    return np.array([0, 1, *map(VOCABULARY.index, description.vocabulary)])


@dataclass
class CompactModel:
    """The bundled kind of network. It samples, and predicts its constants."""

    stepper: decoding.Stepper
    takes_batches: bool = True  # whether the stepper can start on several tables at once
    max_inputs: int = MAX_NETWORK_INPUTS

    def greedy(self, tables: list[FloatArray]) -> IntArray:
        if self.takes_batches:
            return decoding.greedy(self.stepper, tables)
        return np.vstack([decoding.greedy(self.stepper, [table]) for table in tables])

    def propose(self, table: FloatArray, count: int, rng: np.random.Generator) -> list[Formula]:
        proposals: list[Formula] = []
        for ids, logits in decoding.sample(self.stepper, table, count, rng):
            formula, odds = Formula.from_network(ids), np.exp(logits - logits.max(1, keepdims=True)).cumsum(1)
            drawn = (odds < rng.random((_STARTS - 1, len(odds), 1)) * odds[:, -1:]).sum(2)
            proposals += map(formula.with_constants, decoding.CONSTANT_SIZES[np.vstack([logits.argmax(1), drawn])])
        return proposals


@dataclass
class PaperModel:
    """The paper's kind. It decodes greedily, so its proposals differ by the rows that it is shown."""

    description: Description
    decode: Callable[[NDArray[np.float32]], NDArray[Any]]  # cells to ids, SOS first

    @property
    def max_inputs(self) -> int:
        return self.description.arguments["num_var_max"] // (2 if self.description.var_type == "both" else 1) - 1

    def greedy(self, tables: list[FloatArray]) -> IntArray:
        cells = np.zeros((len(tables), self.description.rows, self.max_inputs + 1))
        for shown, table in zip(cells, tables, strict=True):
            shown[:, : table.shape[1]] = table[np.arange(len(shown)) % len(table)]
        cells = encode_table(cells.clip(-1e12, 1e12), self.description.var_type)
        return shared_ids(self.description)[self.decode(cells[..., None].astype(np.float32))[:, 1:]]

    def propose(self, table: FloatArray, count: int, rng: np.random.Generator) -> list[Formula]:
        proposals = []
        for ids in self.greedy([rng.permutation(table) for _ in range(1 + count // 32)]):
            formula = Formula.from_network(ids[: complete_length(ids.tolist()) or 0])
            if formula.size and max(formula.columns, default=0) < table.shape[1] - 1:
                starts = rng.choice([-10, -1, -0.1, 0.1, 1, 10], (3 * _STARTS, len(formula.constants)))
                proposals += [formula, *map(formula.with_constants, starts)]
        return proposals


Model = CompactModel | PaperModel
