"""The bundled network's encoder on NumPy. It runs once for each table, and its time goes to matrix products."""

from functools import partial

import numpy as np

from t4sr.network.checkpoint import Description, Weights
from t4sr.network.features import features
from t4sr.network.fused import Dense, Singles, folded_dense, gelu_in_place
from t4sr.runtime.arrays import FloatArray


def _standardised(x: Singles) -> Singles:
    """A layer norm without its gain and shift, which the next dense layer holds."""
    centred = x - x.mean(1, keepdims=True)
    return centred / np.sqrt((centred * centred).mean(1, keepdims=True) + np.float32(1e-5))


def _dense(x: Singles, dense: Dense, layer: int) -> Singles:
    return x @ dense.weight[layer] + dense.bias[layer]


def _mlp(x: Singles, widen: Dense, narrow: Dense, layer: int = 0) -> Singles:
    wide = _dense(x, widen, layer)
    gelu_in_place(wide)
    return _dense(wide, narrow, layer)


def _self_attention(projected: Singles, heads: int) -> Singles:
    """From the queries, keys and values side by side [token, 3 * d_model], to [token, d_model]."""
    queries, keys, values = projected.reshape(len(projected), 3, heads, -1).transpose(1, 2, 0, 3)
    scores = queries @ keys.transpose(0, 2, 1) * np.float32(keys.shape[2] ** -0.5)  # [head, token, token]
    odds = np.exp(scores - scores.max(2, keepdims=True))
    mixed = odds @ values / odds.sum(2, keepdims=True)
    return mixed.transpose(1, 0, 2).reshape(len(projected), -1)


class NumpyEncoder:
    """From the state dict of a `CompactTransformer`."""

    def __init__(self, description: Description, weights: Weights) -> None:
        sizes, dense = description.arguments, partial(folded_dense, weights)
        self.rows, self.heads, self.depth = description.rows, sizes["heads"], sizes["num_layers_enc"]
        layers = [f"encoder.{i}." for i in range(self.depth)]
        self.row_mlp = dense([""], None, "row_mlp.0"), dense([""], None, "row_mlp.2")
        self.column_mlp = dense([""], None, "column_mlp.0"), dense([""], None, "column_mlp.2")
        self.column_identity = weights["column_identity"]
        self.before_attention = dense(layers, "self_norm", *(f"self_attention.W_{role}" for role in "QKV"))
        self.after_attention = dense(layers, None, "self_attention.W_O")
        self.mlp = dense(layers, "mlp_norm", "mlp.0"), dense(layers, None, "mlp.2")
        readers = [f"decoder.{i}.cross_attention.W_{role}" for i in range(sizes["num_layers_dec"]) for role in "KV"]
        self.to_memory = dense([""], "encoder_norm", *readers)

    def __call__(self, table: FloatArray) -> Singles:
        """What the decoder attends to: [decoder layer, token, key or value, head, channel]."""
        rows, columns = features(table, self.rows)
        x = np.vstack([_mlp(columns, *self.column_mlp) + self.column_identity, _mlp(rows, *self.row_mlp)])
        for layer in range(self.depth):
            mixed = _self_attention(_dense(_standardised(x), self.before_attention, layer), self.heads)
            x += _dense(mixed, self.after_attention, layer)
            x += _mlp(_standardised(x), *self.mlp, layer)
        memory = _dense(_standardised(x), self.to_memory, 0)
        return np.ascontiguousarray(memory.reshape(len(x), -1, 2, self.heads, x.shape[1] // self.heads).swapaxes(0, 1))
