"""Layers that train quickly on a CPU, and outside of training are the usual ones.

Paddle is slow there to sum over rows and to transpose, so these multiply by ones, and cut and join, instead.
They keep the usual names because Paddle keys an optimizer's saved state by the name of each layer's class.
"""

from typing import Any

from t4sr.network import attention
from t4sr.network.backend import Tensor, nn, paddle


def _column_sums(rows: Tensor) -> Tensor:
    return paddle.matmul(paddle.ones([rows.shape[0]], rows.dtype), rows)


class _Affine(paddle.autograd.PyLayer):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        context.save_for_backward(x, weight)
        context.is_input = x.stop_gradient
        return paddle.matmul(x, weight).add_(bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, Tensor]:
        x, weight = context.saved_tensor()
        rows = gradient.flatten(0, -2)
        of_x = None if context.is_input else paddle.matmul(gradient, weight, transpose_y=True)
        return of_x, paddle.matmul(x.flatten(0, -2), rows, transpose_x=True), _column_sums(rows)


class _Normalisation(paddle.autograd.PyLayer):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor, epsilon: float) -> Tensor:
        mean = paddle.full([x.shape[-1], 1], 1 / x.shape[-1], x.dtype)
        centred = x - paddle.matmul(x, mean)
        scale = paddle.rsqrt(paddle.matmul(centred * centred, mean) + epsilon)
        unit = centred * scale
        context.save_for_backward(unit, scale, weight)
        return (unit * weight).add_(bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        unit, scale, weight = context.saved_tensor()
        along, mean = gradient * unit, weight[:, None] / len(weight)
        of_x = (gradient * weight - paddle.matmul(gradient, mean) - unit * paddle.matmul(along, mean)) * scale
        return of_x, _column_sums(along.flatten(0, -2)), _column_sums(gradient.flatten(0, -2))


class Linear(attention.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return _Affine.apply(x, self.weight, self.bias) if self.training else super().forward(x)


class LayerNorm(nn.LayerNorm):
    def forward(self, x: Tensor) -> Tensor:
        return _Normalisation.apply(x, self.weight, self.bias, self._epsilon) if self.training else super().forward(x)


class Attention(attention.Attention):
    dense = Linear

    def forward(self, x: Tensor, source: Tensor, bias: Tensor | None = None) -> Tensor:
        if not self.training:
            return super().forward(x, source, bias)
        parts = self.W_Q(x), self.W_K(source), self.W_V(source)
        queries, keys, values = (paddle.stack(part.split(self.heads, -1)) for part in parts)  # [head, batch, ...]
        return self.W_O(paddle.concat(self._mix(queries, keys, values, bias).unstack(), -1))
