"""What both networks share: attention, its key-value cache, and the table of positions."""

from t4sr.network.backend import Tensor, nn, paddle
from t4sr.network.decoding import sinusoid_table

#: Keys and values [batch, head, position, channel] of each decoder layer in turn.
KeysValues = list[Tensor]


class Linear(nn.Linear):
    """Paddle's own spends two thirds of a small call on reading flags."""

    def forward(self, x: Tensor) -> Tensor:
        return paddle.matmul(x, self.weight) + self.bias


class Attention(nn.Layer):
    """Its parameters are named as in PaddleScience's checkpoints."""

    dense = Linear

    def __init__(self, d_model: int, heads: int) -> None:
        super().__init__()
        if heads < 1 or d_model % heads:
            raise ValueError(f"d_model={d_model} cannot be split among heads={heads}")
        self.d_model, self.heads, self.channels = d_model, heads, d_model // heads
        self.W_Q, self.W_K, self.W_V, self.W_O = (self.dense(d_model, d_model) for _ in range(4))

    def _by_head(self, x: Tensor) -> Tensor:
        return x.reshape([0, 0, self.heads, self.channels]).transpose([0, 2, 1, 3])

    def keys_values(self, x: Tensor) -> KeysValues:
        return [self._by_head(self.W_K(x)), self._by_head(self.W_V(x))]

    def _mix(self, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None = None) -> Tensor:
        scores = paddle.matmul(queries, keys, transpose_y=True) * self.channels**-0.5
        return paddle.matmul(nn.functional.softmax(scores if bias is None else scores + bias), values)

    def _attend(self, x: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None = None) -> Tensor:
        mixed = self._mix(self._by_head(self.W_Q(x)), keys, values, bias)
        return self.W_O(mixed.transpose([0, 2, 1, 3]).reshape([0, 0, self.d_model]))

    def forward(self, x: Tensor, source: Tensor, bias: Tensor | None = None) -> Tensor:
        """`x` [batch, position, d_model] attends to `source`; `bias` is added to the scores."""
        keys, values = self.keys_values(source)
        return self._attend(x, keys, values, bias)

    def look_back(self, x: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """One new position [batch, d_model] attends to itself and the cache, and is added to the cache."""
        by_head = [-1, self.heads, 1, self.channels]
        keys = paddle.concat([keys, self.W_K(x).reshape(by_head)], 2)
        values = paddle.concat([values, self.W_V(x).reshape(by_head)], 2)
        mixed = self._mix(self.W_Q(x).reshape(by_head), keys, values)
        return self.W_O(mixed.reshape([-1, self.d_model])), keys, values

    def look_up(self, x: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """One position [batch, d_model] attends to encoded tables: to one each, or all to the same."""
        return self._attend(x.reshape([keys.shape[0], -1, self.d_model]), keys, values).reshape([-1, self.d_model])


def sinusoids(length: int, d_model: int) -> Tensor:
    return paddle.to_tensor(sinusoid_table(length, d_model))


def causal_bias(length: int) -> Tensor:
    return paddle.triu(paddle.full([length, length], -1e9), 1)


def empty_cache(memory: KeysValues) -> KeysValues:
    return [part[:, :, :0] for part in memory]
