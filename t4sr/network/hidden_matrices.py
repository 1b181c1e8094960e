"""The weights that Muon trains, on Paddle and on PyTorch alike."""

from collections.abc import Sequence

MATRIX_DECAY, MOMENTUM = 0.05, 0.95


def is_hidden_matrix(name: str, shape: Sequence[int]) -> bool:
    return len(shape) == 2 and name.startswith(("encoder.", "decoder."))
