"""Many formulas, packed into flat arrays for compiled code."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from t4sr.expression.formula import Formula
from t4sr.runtime.arrays import FloatArray, IntArray


class Batch(NamedTuple):
    tokens: IntArray
    values: FloatArray
    bounds: IntArray  # formula i is at bounds[i]:bounds[i + 1]

    @classmethod
    def of(cls, formulas: Sequence[Formula]) -> "Batch":
        tokens = np.concatenate([np.empty(0, np.int64), *(formula.tokens for formula in formulas)])
        values = np.concatenate([np.empty(0), *(formula.values for formula in formulas)])
        return cls(tokens, values, np.cumsum([0, *(formula.size for formula in formulas)]))

    @classmethod
    def joined(cls, batches: Sequence["Batch"]) -> "Batch":
        batches = [cls.of([]), *batches]
        tokens = np.concatenate([batch.tokens[: batch.bounds[-1]] for batch in batches])
        values = np.concatenate([batch.values[: batch.bounds[-1]] for batch in batches])
        return cls(tokens, values, np.cumsum(np.concatenate([[0], *(np.diff(batch.bounds) for batch in batches)])))

    @property
    def length(self) -> int:
        return len(self.bounds) - 1

    def formula(self, position: int) -> Formula:
        span = slice(self.bounds[position], self.bounds[position + 1])
        return Formula(self.tokens[span].copy(), self.values[span].copy())
