"""The paper's three encoders. Each takes cells [batch, row, column, 1] to one vector for each column."""

from itertools import pairwise
from typing import NamedTuple

from t4sr.network.attention import Attention
from t4sr.network.backend import Tensor, nn, paddle

ACTIVATIONS = {
    "elu": nn.ELU,
    "gelu": nn.GELU,
    "identity": nn.Identity,
    "leaky_relu": nn.LeakyReLU,
    "relu": nn.ReLU,
    "selu": nn.SELU,
    "sigmoid": nn.Sigmoid,
    "silu": nn.Silu,
    "swish": nn.Swish,
    "tanh": nn.Tanh,
}


class LayerShape(NamedTuple):
    d_model: int
    heads: int
    columns: int
    act: str
    dropout: float


class MLP(nn.Layer):
    """The activation and dropout follow every layer, the last one too."""

    def __init__(self, widths: list[int], shape: LayerShape) -> None:
        super().__init__()
        stages = [(nn.Linear(*pair), ACTIVATIONS[shape.act](), nn.Dropout(shape.dropout)) for pair in pairwise(widths)]
        self.layers = nn.Sequential(*(layer for stage in stages for layer in stage))

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(x)


def _largest(x: Tensor, axis: int) -> Tensor:
    """The maximum, as an axis of length 1. On a CPU the gradient of `paddle.max` is over 100 times slower."""
    if x.stop_gradient or not paddle.in_dynamic_mode():
        return x.max(axis, keepdim=True)
    return paddle.take_along_axis(x, x.argmax(axis, keepdim=True), axis)


class MixLayer(nn.Layer):
    """Each row is made one vector; rows attend to each other; the result is added to the row's cells."""

    def __init__(self, shape: LayerShape) -> None:
        super().__init__()
        self.mlp = MLP([shape.columns * shape.d_model, shape.d_model, shape.d_model], shape)
        self.multihead_attention = Attention(shape.d_model, shape.heads)
        self.dropout, self.norm = nn.Dropout(shape.dropout), nn.LayerNorm(shape.d_model)

    def forward(self, cells: Tensor) -> Tensor:
        rows = self.mlp(cells.flatten(2))
        return self.norm(cells + self.dropout(self.multihead_attention(rows, rows)).unsqueeze(2))


class AttLayer(nn.Layer):
    """Cells attend to the cells of their row, then to those of their column."""

    def __init__(self, shape: LayerShape) -> None:
        super().__init__()
        self.attentions = nn.LayerList([Attention(shape.d_model, shape.heads) for _ in range(2)])
        self.norms = nn.LayerList([nn.LayerNorm(shape.d_model) for _ in range(2)])
        self.dropout = nn.Dropout(shape.dropout)

    def forward(self, cells: Tensor) -> Tensor:
        for axis in range(2):
            lines = cells.flatten(0, 1)
            lines = self.norms[axis](lines + self.dropout(self.attentions[axis](lines, lines)))
            cells = lines.reshape([-1, *cells.shape[1:]]).transpose([0, 2, 1, 3])
        return cells


class MLPLayer(nn.Layer):
    """Each cell is joined with the maximum over its column, then with that over its row."""

    def __init__(self, shape: LayerShape) -> None:
        super().__init__()
        if shape.d_model % 2:
            raise ValueError(f"the MLP encoder needs an even d_model, not {shape.d_model}")
        half = shape.d_model // 2
        self.mlps = nn.LayerList([MLP([shape.d_model, half, half], shape) for _ in range(2)])

    def forward(self, cells: Tensor) -> Tensor:
        for axis in (1, 2):
            halved = self.mlps[axis - 1](cells)
            cells = paddle.concat([halved, _largest(halved, axis).expand_as(halved)], -1)
        return cells


ENCODER_LAYERS = {"mix": MixLayer, "att": AttLayer, "mlp": MLPLayer}


class Encoder(nn.Layer):
    def __init__(self, kind: str, layers: int, shape: LayerShape) -> None:
        super().__init__()
        self.first_mlp = MLP([1, shape.d_model, shape.d_model], shape)
        self.layers = nn.Sequential(*(ENCODER_LAYERS[kind](shape) for _ in range(layers)))
        self.last_mlp = MLP([shape.d_model, shape.d_model], shape)

    def forward(self, cells: Tensor) -> Tensor:
        return _largest(self.last_mlp(self.layers(self.first_mlp(cells))), 1).squeeze(1)
