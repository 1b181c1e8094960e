"""Muon on stacks of like matrices. PyTorch's own takes them one by one, and a GPU would wait for its calls."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from t4sr.network.hidden_matrices import MATRIX_DECAY, MOMENTUM


def _orthogonal_steps(directions: Tensor) -> Tensor:
    """As `t4sr.network.muon.orthogonal_step`, for [matrix, output, input]."""
    is_tall = directions.shape[1] > directions.shape[2]
    x = (directions.mT if is_tall else directions).bfloat16()
    x = x / x.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.7750, alpha=2.0315), x, beta=3.4445)
    return 0.2 * max(x.shape[1:]) ** 0.5 * (x.mT if is_tall else x).float().contiguous()


class StackedMuon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor]) -> None:
        by_shape: dict[torch.Size, list[Tensor]] = {}
        for matrix in matrices:
            by_shape.setdefault(matrix.shape, []).append(matrix)
        super().__init__([{"params": alike} for alike in by_shape.values()], {"lr": 0.0, "momenta": 0.0})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:
        for group in self.param_groups:
            gradients = torch.stack([matrix.grad for matrix in group["params"]])
            group["momenta"] = MOMENTUM * group["momenta"] + gradients
            steps = _orthogonal_steps(MOMENTUM * group["momenta"] + gradients)
            torch._foreach_mul_(group["params"], 1 - group["lr"] * MATRIX_DECAY)
            torch._foreach_add_(group["params"], steps.unbind(), alpha=-group["lr"])
