"""The rows that a formula is fitted to."""

from dataclasses import dataclass, replace

import numpy as np

from t4sr.arrays import BoolArray, FloatArray, IntArray


@dataclass(frozen=True)
class Dataset:
    inputs: FloatArray  # [row, column]
    y: FloatArray
    weight: FloatArray  # multiplies each residual; the median is 1
    names: list[str]  # of the input columns
    target: str
    positions: IntArray  # of these rows among the user's

    @classmethod
    def of(cls, inputs: FloatArray, y: FloatArray) -> "Dataset":
        """Without names or weights."""
        return cls(inputs, y, np.ones(len(y)), [f"x{j + 1}" for j in range(inputs.shape[1])], "y", np.arange(len(y)))

    def rows(self, which: IntArray | BoolArray) -> "Dataset":
        by_row = {name: getattr(self, name)[which] for name in ("inputs", "y", "weight", "positions")}
        return replace(self, **by_row)

    @property
    def is_weighted(self) -> bool:
        return bool(np.ptp(self.weight) > 0)


def typical_size(values: FloatArray, share: float = 0.5) -> float:
    """The size that this share of the finite values other than zero lie under; 1 if there are none."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    position = int(share * (len(sizes) - 1))
    return float(np.partition(sizes, position)[position]) if len(sizes) else 1.0


def distinct_columns(inputs: FloatArray) -> list[int]:
    """The columns that vary, without copies of earlier ones."""
    firsts = {inputs[:, j].tobytes(): j for j in reversed(range(inputs.shape[1])) if np.ptp(inputs[:, j]) > 0}
    return sorted(firsts.values())
