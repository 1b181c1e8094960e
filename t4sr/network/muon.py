"""Muon (K. Jordan and others, 2024) on Paddle: the hidden matrices move along their orthogonalised momentum."""

from typing import Any

from t4sr.network.backend import Tensor, nn, paddle
from t4sr.network.hidden_matrices import MATRIX_DECAY, MOMENTUM, is_hidden_matrix


def orthogonal_step(direction: Tensor) -> Tensor:
    """Its singular values all brought near one size, at which a step is as long as Adam's (J. Liu and others, 2025)."""
    is_wide = direction.shape[0] <= direction.shape[1]
    x = direction / ((direction * direction).sum() ** 0.5 + 1e-7)
    for _ in range(5):  # Newton-Schulz, with Jordan's coefficients
        gram = x @ x.T if is_wide else x.T @ x
        prior_precision = 2.0315 * gram @ gram - 4.7750 * gram
        x = 3.4445 * x + (prior_precision @ x if is_wide else x @ prior_precision)
    return 0.2 * max(x.shape) ** 0.5 * x


class Muon(paddle.optimizer.Adam):
    """It is Adam for all other weights."""

    def __init__(self, network: nn.Layer, schedule: Any, clip_norm: float | None, **adam: float) -> None:
        named = dict(network.named_parameters())
        self.all_weights, self.clip_norm = list(named.values()), clip_norm
        self.matrices = {name: weight for name, weight in named.items() if is_hidden_matrix(name, weight.shape)}
        self.momenta = {name: paddle.zeros_like(matrix) for name, matrix in self.matrices.items()}
        super().__init__(schedule, parameters=[named[name] for name in named if name not in self.matrices], **adam)

    @paddle.no_grad()
    def step(self) -> None:
        if self.clip_norm:
            nn.utils.clip_grad_norm_(self.all_weights, self.clip_norm)
        super().step()
        for name, matrix in self.matrices.items():
            self.momenta[name] = MOMENTUM * self.momenta[name] + matrix.grad
            step = orthogonal_step(MOMENTUM * self.momenta[name] + matrix.grad)
            matrix.subtract_(self.get_lr() * (step + MATRIX_DECAY * matrix))

    def clear_grad(self, set_to_zero: bool = True) -> None:
        for weight in self.all_weights:
            weight.clear_gradient(set_to_zero)

    def state_dict(self) -> dict[str, Tensor]:
        return super().state_dict() | self.momenta

    def set_state_dict(self, state: dict[str, Any]) -> None:
        """From a file that holds only Adam's state, the matrices start with no momentum."""
        self.momenta |= {name: paddle.to_tensor(state[name]) for name in self.momenta if name in state}
        super().set_state_dict({key: value for key, value in state.items() if key not in self.momenta})
